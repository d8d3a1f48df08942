//! The checks whose programs are too large or too slow for CI.

use super::{assert_holds, assert_holds_for, assert_passes, with_ci};
use crate::support::{Claude, Sandbox};

fn project(tools: &[&str], fixture: &str) -> Sandbox {
    Sandbox::new(fixture).with_tools(tools)
}

fn solution() -> Sandbox {
    project(
        &["dotnet"],
        r#"
        //- .gitignore
        bin
        obj
        //- Directory.Build.props
        <Project><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup></Project>
        //- All.slnx
        <Solution><Project Path="Shapes/Shapes.csproj" /><Project Path="Report/Report.csproj" /></Solution>
        //- Shapes/Shapes.csproj
        <Project Sdk="Microsoft.NET.Sdk" />
        //- Shapes/Square.cs
        public class Square
        {
            public static int Area(int side) { return side; }
        }
        //- Report/Report.csproj
        <Project Sdk="Microsoft.NET.Sdk">
          <ItemGroup><ProjectReference Include="../Shapes/Shapes.csproj" /></ItemGroup>
        </Project>
        //- Report/Report.cs
        public class Report
        {
            public int Size = Square.Area(2);
        }
        "#,
    )
}

const SQUARE: &str = "Shapes/Square.cs";

#[test]
#[ignore = "tests/conform.sh runs it"]
fn dotnet_builds_a_solution() {
    let wider = [SQUARE, "int side", "int side, int more"];
    assert_holds(&solution().with_git(), wider, &["Report/Report.cs:3"]).assert_has("CS7036");
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn dotnet_follows_ci_in_its_warnings_and_its_formatting() {
    let steps = [
        "dotnet restore",
        "dotnet build --no-restore -warnaserror",
        "dotnet format --verify-no-changes",
    ];
    let sandbox = with_ci(solution(), &steps).with_git();
    let agent = sandbox.agent(Claude).started();
    let unused = [SQUARE, "{ return", "{ int unused; return"];
    assert_holds_for(&agent, unused, &["Shapes/Square.cs:3"]).assert_has("CS0168");
    assert_holds_for(&agent, [SQUARE, "    public", "  public"], &["Shapes/Square.cs:1"])
        .assert_has("dotnet format");
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn dotnet_builds_only_the_projects_that_read_a_change() {
    let steps = ["dotnet build Report/Report.csproj", "dotnet build Other"];
    let sandbox = with_ci(solution(), &steps);
    let package = r#"<ItemGroup><PackageReference Include="Absent" Version="1" /></ItemGroup>"#;
    let other = format!(r#"<Project Sdk="Microsoft.NET.Sdk">{package}</Project>"#);
    sandbox.write("Other/Other.csproj", other);
    sandbox.write("Other/Other.cs", "class Other {}\n");
    let sandbox = sandbox.with_git();
    let wider = [SQUARE, "int side", "int side, int more"];
    assert_holds(&sandbox, wider, &["Report/Report.cs:3"]);
    sandbox.lsphook(&["check", "Other"]).all().assert_line(&["not checked", "`dotnet restore`"]);
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn dotnet_takes_packages_from_those_that_the_user_has_restored() {
    let sandbox = solution();
    let report = sandbox.read("Report/Report.csproj");
    let package = r#"PackageReference Include="Shapes" Version="1.0.0""#;
    let reference = r#"ProjectReference Include="../Shapes/Shapes.csproj""#;
    sandbox.write("Report/Report.csproj", report.replace(reference, package));
    let sandbox = sandbox.with_git();
    sandbox.lsphook(&["check", "Report"]).all().assert_line(&["not checked", "`dotnet restore`"]);
    let restore =
        "dotnet pack Shapes -o ~/feed --disable-build-servers && dotnet restore --source ~/feed";
    sandbox.sh(&format!("{restore} --disable-build-servers && rm -r ~/feed")).ok();
    assert_holds(&sandbox, ["Report/Report.cs", "Area(2)", "Area()"], &["Report/Report.cs:3"]);
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn dart() {
    let sandbox = project(
        &["dart"],
        "
        //- .gitignore
        .dart_tool
        //- pubspec.yaml
        { name: demo, environment: { sdk: ^3.0.0 } }
        //- analysis_options.yaml
        { linter: { rules: [avoid_print] } }
        //- lib/shapes.dart
        int area(int side) => side;
        //- lib/report.dart
        import 'package:demo/shapes.dart';
        int size() { return area(2); }
        ",
    );
    let sandbox = with_ci(sandbox, &["dart pub get", "dart analyze --fatal-infos"]);
    let sandbox = super::without_server(sandbox, "dart").with_git();
    sandbox.lsphook(&["check", "lib"]).all().assert_line(&["not checked", "`dart pub get`"]);
    sandbox.sh("dart pub get --offline").ok();
    assert_holds(
        &sandbox,
        ["lib/shapes.dart", "int side", "int side, int more"],
        &["lib/report.dart:2"],
    );
    assert_holds(
        &sandbox,
        ["lib/report.dart", "{ return", "{ print(1); return"],
        &["lib/report.dart:2"],
    );
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn elixir() {
    let sandbox = project(
        &["mix", "elixir", "erl"],
        r#"
        //- mix.exs
        defmodule Demo.MixProject do
          use Mix.Project
          def project, do: [app: :demo, version: "0.1.0"]
        end
        //- lib/shapes.ex
        defmodule Shapes do
          def area(side), do: side
        end
        //- lib/report.ex
        defmodule Report do
          def size, do: Shapes.area(2)
        end
        "#,
    );
    let renamed = ["lib/shapes.ex", "def area", "def surface"];
    let sandbox = sandbox.with_git();
    let agent = sandbox.agent(Claude).started();
    assert_holds_for(&agent, ["lib/report.ex", "(2)", "(gone)"], &["lib/report.ex:2"]);
    assert_eq!(assert_passes(&agent, renamed).warnings(), ["lib/report.ex:2"]);
    assert_passes(&agent, [renamed[0], renamed[2], renamed[1]]);
    drop(agent);
    assert_holds(
        &with_ci(sandbox, &["mix compile --warnings-as-errors"]),
        renamed,
        &["lib/report.ex:2"],
    );
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn zig() {
    let sandbox = project(
        &["zig"],
        r#"
        //- build.zig
        pub fn build(b: *@import("std").Build) void {
            const module = b.createModule(.{ .root_source_file = b.path("report.zig"), .target = b.graph.host });
            b.installArtifact(b.addLibrary(.{ .name = "report", .root_module = module }));
        }
        //- shapes.zig
        pub fn area(side: u8) u8 { return side; }
        //- report.zig
        export fn size() u8 { return @import("shapes.zig").area(2); }
        "#,
    );
    // Its first run compiles the build system.
    let sandbox = sandbox.with_git();
    sandbox.lsphook(&["--timeout", "600", "check", "report.zig"]).ok();
    assert_holds(&sandbox, ["shapes.zig", "side: u8", "side: u8, _: u8"], &["report.zig:1"]);
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn rubocop() {
    let sandbox = project(
        &["rubocop"],
        "
        //- .rubocop.yml
        { AllCops: { DisabledByDefault: true }, Style/NilComparison: { Enabled: true } }
        //- shapes.rb
        def empty?(side) = side.nil?
        //- .ruby-version
        3.1
        ",
    );
    let sandbox = with_ci(sandbox, &["bundle exec rubocop --parallel -f github"]).with_git();
    assert_holds(&sandbox, ["shapes.rb", ".nil?", " == nil"], &["shapes.rb:1"])
        .assert_has("NilComparison");
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn opentofu() {
    let sandbox = project(
        &["tofu"],
        r#"
        //- .gitignore
        .terraform
        //- main.tf
        module "shapes" {
          source = "./shapes"
          side   = 2
        }
        //- shapes/main.tf
        variable "side" { default = 1 }
        "#,
    );
    let sandbox = with_ci(sandbox, &["tofu init -backend=false", "tofu validate"]).with_git();
    sandbox.lsphook(&["check", "main.tf"]).all().assert_line(&["not checked", "`tofu init"]);
    sandbox.sh("tofu init -backend=false").ok();
    assert_holds(&sandbox, ["shapes/main.tf", "side", "width"], &["main.tf:3"]);
}
