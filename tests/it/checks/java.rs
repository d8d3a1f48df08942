//! Maven and Gradle, with their real plugins.

use super::{assert_holds, assert_holds_for, assert_passes, with_ci};
use crate::conformance::java::with_maven_repository;
use crate::support::{Claude, Sandbox, tools_dir};

const A: &str = "a/src/main/java/A.java";
const B: &str = "b/src/main/java/B.java";
const SOURCES: &str = "
    //- .gitignore
    target
    build
    .gradle
    .kotlin
    //- a/src/main/java/A.java
    public class A {
      public static int one() { return 1; }
    }
    //- b/src/main/java/B.java
    public class B {
      int n = A.one();
    }
    ";
const WIDER: [&str; 3] = [A, "one()", "one(int n)"];
const CAST: [&str; 3] = [A, "return 1", "return (int) 1"];
const BRACELESS: [&str; 3] = [A, "{ return", "{ if (true) return 0; return"];

/// Module `b` needs module `a`. `plugins` are those of the top POM, beside the compiler.
fn maven(compiler: &str, plugins: &str) -> Sandbox {
    let sandbox = Sandbox::new(SOURCES).with_tools(&["mvn", "java"]);
    let name = "<groupId>demo</groupId><artifactId>top</artifactId><version>1</version>";
    let top = format!(
        "{name}<packaging>pom</packaging><modules><module>a</module><module>b</module></modules>
        <properties><maven.compiler.release>17</maven.compiler.release></properties>
        <build><plugins>
          <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version><configuration>{compiler}</configuration></plugin>
          <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
          {plugins}
        </plugins></build>"
    );
    let needs_a = name.replace("top", "a");
    let needs_a = format!("<dependencies><dependency>{needs_a}</dependency></dependencies>");
    for (file, body) in [
        ("pom.xml", top),
        ("a/pom.xml", format!("<parent>{name}</parent><artifactId>a</artifactId>")),
        ("b/pom.xml", format!("<parent>{name}</parent><artifactId>b</artifactId>{needs_a}")),
    ] {
        sandbox.write(file, format!("<project><modelVersion>4.0.0</modelVersion>{body}</project>"));
    }
    with_maven_repository(sandbox)
}

#[test]
fn what_a_plugin_of_verify_rejects_holds_the_turn() {
    let pinned = include_str!("../../tools/pom.xml");
    let plugins = pinned.split("<!-- They check. -->").nth(1).unwrap();
    let plugins = plugins.split("</plugins>").next().unwrap();
    let sandbox = with_ci(maven("", plugins), &["mvn -B verify"]).with_git();
    let agent = sandbox.agent(Claude).started();
    assert_holds_for(&agent, BRACELESS, &[&format!("{A}:2")]).assert_has("NeedBraces");
    assert_holds_for(&agent, [B, "one();", "one();  "], &[&format!("{B}:1")])
        .assert_has("mvn spotless:apply");
}

#[test]
fn a_warning_holds_the_turn_with_the_property_by_which_ci_makes_it_fatal() {
    let sandbox = maven("<compilerArgs><arg>-Xlint:all</arg></compilerArgs>", "");
    let sandbox = with_ci(sandbox, &["mvn -D maven.compiler.failOnWarning=true install"]);
    assert_holds(&sandbox.with_git(), CAST, &[&format!("{A}:2")]).assert_has("redundant cast");
}

#[test]
fn a_module_that_cannot_be_built_is_named_and_leaves_maven_the_last_word_on_the_others() {
    // jdtls compiles tests at the level of the main code.
    let sandbox = maven("<release>8</release><testRelease>11</testRelease>", "");
    let sandbox = sandbox.with_tools(&["jdtls", "python3"]);
    let test = "a/src/test/java/T.java";
    sandbox.write(test, "class T {\n  void two() { int n = 2; }\n}\n");
    let missing = sandbox.read("b/pom.xml").replace("<artifactId>a<", "<artifactId>gone<");
    sandbox.write("b/pom.xml", missing);
    let sandbox = sandbox.with_git();
    let agent = sandbox.agent(Claude).started();
    let told = agent.edit(test, "int n", "var n").and(agent.later());
    let stop = agent.stop();
    stop.assert_lacks("still stand");
    told.and(stop).assert_line(&["not checked", "not downloaded yet"]);
}

fn gradle(module_a: &str) -> Sandbox {
    let sandbox = Sandbox::new(SOURCES).with_tools(&["java"]);
    sandbox.write_all(
        "
        //- settings.gradle
        pluginManagement { repositories { mavenCentral() } }
        dependencyResolutionManagement { repositories { mavenCentral() } }
        include 'a', 'b'
        //- b/build.gradle
        plugins { id 'java' }
        dependencies { implementation project(':a') }
        ",
    );
    sandbox.write("a/build.gradle", module_a);
    sandbox.with_env("GRADLE_USER_HOME", tools_dir().join("further/gradle-home"))
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn further_gradle_runs_confined_through_its_wrapper_and_needs_no_ci() {
    let sandbox = gradle("plugins { id 'java' }");
    let address = "distributionUrl=https\\://gradle.invalid/distributions/gradle-9.3.1-bin.zip";
    sandbox.write("gradle/wrapper/gradle-wrapper.properties", address);
    assert_holds(&sandbox.with_git(), WIDER, &[&format!("{B}:2")]);
}

#[test]
#[ignore = "tests/conform.sh runs it"]
fn further_gradle_compiles_kotlin_and_runs_the_checks_of_ci_but_no_test() {
    let plugins = include_str!("../../tools/build.gradle").split("repositories").next().unwrap();
    let sandbox = gradle(&format!("{plugins}\ntest.doFirst {{ throw new Exception('tested') }}"));
    let rules = "<!DOCTYPE module PUBLIC '-//Checkstyle//DTD Checkstyle Configuration 1.3//EN' 'configuration_1_3.dtd'>
        <module name='Checker'><module name='TreeWalker'><module name='NeedBraces'/></module></module>";
    sandbox.write("config/checkstyle/checkstyle.xml", rules);
    let test = "a/src/test/kotlin/T.kt";
    sandbox.write(test, "val n: Int = A.one()\n");
    let sandbox = with_ci(sandbox.with_tools(&["gradle"]), &["./gradlew clean build"]).with_git();
    let agent = sandbox.agent(Claude).started();
    assert_passes(&agent, [A, "return 1", "return 2"]).assert_lacks("not checked:");
    assert_holds_for(&agent, [test, "Int", "String"], &[&format!("{test}:1")]);
    assert_holds_for(&agent, BRACELESS, &[&format!("{A}:2")]).assert_has("NeedBraces");
}
