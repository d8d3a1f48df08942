//! Java in depth: a Maven build of two modules, with Lombok.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Droid, Sandbox, tools_dir};

const MODULES: &str = r#"
    //- pom.xml
    <project>
      <modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>top</artifactId><version>1</version>
      <packaging>pom</packaging><modules><module>shapes</module><module>report</module></modules>
      <properties><maven.compiler.release>17</maven.compiler.release></properties>
      <build><plugins>
        <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
        <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      </plugins></build>
    </project>
    //- shapes/pom.xml
    <project>
      <modelVersion>4.0.0</modelVersion><artifactId>shapes</artifactId>
      <parent><groupId>demo</groupId><artifactId>top</artifactId><version>1</version></parent>
      <dependencies><dependency>
        <groupId>org.projectlombok</groupId><artifactId>lombok</artifactId><version>1.18.48</version><scope>provided</scope>
      </dependency></dependencies>
    </project>
    //- report/pom.xml
    <project>
      <modelVersion>4.0.0</modelVersion><artifactId>report</artifactId>
      <parent><groupId>demo</groupId><artifactId>top</artifactId><version>1</version></parent>
      <dependencies><dependency><groupId>demo</groupId><artifactId>shapes</artifactId><version>1</version></dependency></dependencies>
    </project>
    //- shapes/src/main/java/shapes/Square.java
    package shapes;

    public class Square {
      @lombok.Getter private int side;

      public int area(int scale) {
        return getSide() * side * scale;
      }
    }
    //- report/src/main/java/report/Report.java
    package report;

    public class Report {
      public int size = new shapes.Square().area(2);
      public int side = new shapes.Square().getSide();
    }
    "#;
const SQUARE: &str = "shapes/src/main/java/shapes/Square.java";
const REPORT: &str = "report/src/main/java/report/Report.java";

pub fn with_maven_repository(sandbox: Sandbox) -> Sandbox {
    fs::create_dir(sandbox.home.join(".m2")).unwrap();
    symlink(tools_dir().join("maven"), sandbox.home.join(".m2/repository")).unwrap();
    sandbox
}

fn project(tools: &[&str]) -> Sandbox {
    with_maven_repository(Sandbox::new(MODULES).with_tools(tools).with_git())
}

#[test]
fn the_first_build_has_the_old_warnings_so_that_no_edit_is_blamed_for_them() {
    let sandbox = project(&["jdtls", "python3", "mvn", "java"]);
    sandbox.write("shapes/src/main/java/shapes/Old.java", "package shapes;\nimport java.io.File;");
    let agent = sandbox.agent(Droid).started();
    agent.edit(SQUARE, "side * scale", "scale * side").and(agent.later()).assert_silent();
    sandbox.lsphook(&["check", "shapes"]).ok().assert_has("Old.java:2");
    sandbox.lsphook(&["logs"]).ok().assert_lacks("done loading");
}

#[test]
fn the_server_alone_tells_a_deletion_that_comes_behind_many_other_changes() {
    let sandbox = project(&["jdtls", "python3"]).with_config("[checks.maven]\nenabled = false");
    let agent = sandbox.agent(Droid).started();
    let many =
        "for n in $(seq 300); do echo \"class A$n {}\" > report/src/main/java/A$n.java; done";
    let told = agent.shell(&format!("{many}; rm {SQUARE}")).and(agent.later());
    told.assert_errors(&[&format!("{REPORT}:4"), &format!("{REPORT}:5")]);
}

#[test]
fn callers_in_another_module_are_told_found_and_renamed_and_nothing_is_written() {
    let sandbox = project(&["jdtls", "python3", "mvn", "java"]);
    let agent = sandbox.agent(Droid).started();
    let edit = |old, new| agent.edit(SQUARE, old, new).and(agent.later());
    edit("side * scale", "scale * side").assert_errors(&[]);
    // An error in a body is told from its own file's compilation, and not again by the build.
    agent.edit(SQUARE, "scale * side", "scale * gone").assert_errors(&[&format!("{SQUARE}:7")]);
    agent.later().assert_errors(&[]);
    edit("scale * gone", "scale * side").assert_has("fixed");
    edit("int scale", "int scale, int more").assert_errors(&[&format!("{REPORT}:4")]);
    agent.stop().assert_errors(&[&format!("{REPORT}:4")]);
    edit("int scale, int more", "int scale").assert_has("fixed");
    agent.stop().assert_silent();
    // jdtls and Maven mark this on different lines, and it is told once.
    edit("  public int area", "  @Override\n  public int area")
        .assert_errors(&[&format!("{SQUARE}:6")]);
    agent.stop().assert_errors(&[&format!("{SQUARE}:6")]);
    edit("  @Override\n", "").assert_has("fixed");

    sandbox.lsphook(&["references", "Square.area"]).ok().assert_has(&format!("{REPORT}:4"));
    sandbox
        .lsphook(&["rename", "Square.area", "surface", "--apply"])
        .ok()
        .assert_has("no new errors");
    assert!(sandbox.read(REPORT).contains(".surface(2)"));
    sandbox.sh("git status --short --ignored").ok().assert_lacks("??");
}

#[test]
fn a_project_that_fails_to_import_is_not_called_clean() {
    let sandbox = project(&["jdtls", "python3"]);
    sandbox.write("pom.xml", sandbox.read("pom.xml").replace("</packaging>", ""));
    sandbox
        .lsphook(&["check", REPORT])
        .assert_code(1)
        .stdout
        .assert_has("Non-parseable POM")
        .assert_line(&["not checked", REPORT]);
}

fn gradle_project() -> Sandbox {
    let sandbox = project(&["jdtls", "python3"]);
    sandbox.sh("rm pom.xml */pom.xml").ok();
    sandbox.write_all(
        "
        //- settings.gradle
        include 'shapes', 'report'
        //- gradle.properties
        org.gradle.daemon.idletimeout=5000
        //- shapes/build.gradle
        plugins { id 'java' }
        //- report/build.gradle
        plugins { id 'java' }
        dependencies { implementation project(':shapes') }
        ",
    );
    let plain = "private int side;\n  public int getSide() { return side; }";
    sandbox.write(SQUARE, sandbox.read(SQUARE).replace("@lombok.Getter private int side;", plain));
    sandbox
}

#[test]
fn without_gradle_its_project_is_not_checked_until_the_user_frees_the_server() {
    let sandbox = gradle_project().with_config("confine = true");
    let said = sandbox.lsphook(&["check", REPORT]).assert_code(3).all();
    said.assert_line(&["not checked", REPORT, "`confine = false` under [servers.jdtls]"]);
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn further_callers_in_another_gradle_module_are_told_and_nothing_is_written() {
    let sandbox =
        gradle_project().with_tools(&["gradle"]).with_config("[servers.jdtls]\nconfine = false");
    sandbox.sh("git add -A && git commit -qm gradle").ok();
    let agent = sandbox.agent(Droid).started();
    let edit = |old, new| agent.edit(SQUARE, old, new).and(agent.later());
    edit("side * scale", "scale * side").assert_errors(&[]).assert_lacks("not checked:");
    edit("int scale", "int scale, int more").assert_errors(&[&format!("{REPORT}:4")]);
    agent.stop().assert_errors(&[&format!("{REPORT}:4")]);
    sandbox.sh("git status --short --ignored").ok().assert_lacks("??");
}
