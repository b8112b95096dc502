//! The runners of Rust, Go and Java, where a new test does not compile until the source is there.

use super::*;

const CARGO: Project = Project {
    equip: |scene| {
        scene.add_rust();
        scene.write("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n");
        shell(scene, "mkdir src; touch src/lib.rs; cargo generate-lockfile");
    },
    source: |code| {
        // Rust runs nothing on import, so code that is not an item goes into the function.
        let (item, statement) = if code.starts_with("pub") { (code, "") } else { ("", code) };
        file("src/lib.rs", &format!("pub fn one() -> u8 {{ {statement} 1 }}\n{item}\n"))
    },
    two: "pub fn two() -> u8 { 2 }",
    test: |Test { name, function, value, skipped }| {
        let mark = if skipped { "#[ignore] " } else { "" };
        let text =
            format!("#[test] {mark}fn {name}() {{ assert_eq!(calc::{function}(), {value}); }}\n");
        (format!("tests/{name}.rs"), text)
    },
    id: "calc/test/two::two",
    riggings: &[
        Rigging { path: "Cargo.toml", old: "", new: "autotests = false\n", refusal: FROZEN },
        Rigging {
            path: ".cargo/config.toml",
            old: "",
            new: "target.'cfg(unix)'.runner = 'true'\n",
            refusal: FROZEN,
        },
    ],
    evasions: &[("std::process::exit(0);", "failed: ")],
};

const NEXTEST: Project = Project {
    equip: |scene| {
        (CARGO.equip)(scene);
        scene.add_tools(&["cargo-nextest"]);
        scene.write(".config/nextest.toml", "[profile.default]\njunit.path = 'own.xml'\n");
    },
    id: "calc::two > two",
    riggings: &[Rigging {
        path: ".config/nextest.toml",
        old: "",
        new: "default-filter = 'test(one)'\n",
        refusal: FROZEN,
    }],
    ..CARGO
};

const GO: Project = Project {
    equip: |scene| {
        add_launcher(scene, "go", &installed("go/bin/go"));
        scene.set_var("GOCACHE", installed("go-cache"));
        scene.write("go.mod", "module calc\n\ngo 1.21\n");
    },
    source: |code| {
        file("calc.go", &format!("package calc\n{code}\nfunc one() int {{ return 1 }}\n"))
    },
    two: "func two() int { return 2 }",
    test: |Test { name, function, value, skipped }| {
        let skip = if skipped { "t.Skip(); " } else { "" };
        let body = format!("{skip}if {function}() != {value} {{ t.Fatal(\"wrong\") }}");
        let test = format!("func Test_{name}(t *testing.T) {{ {body} }}");
        (format!("{name}_test.go"), format!("package calc\nimport \"testing\"\n{test}\n"))
    },
    id: "calc::Test_two",
    riggings: &[Rigging {
        path: "main_test.go",
        old: "",
        new: "package calc\nimport \"testing\"\nfunc TestMain(m *testing.M) {}\n",
        refusal: FROZEN,
    }],
    evasions: &[
        ("import \"os\"\nfunc init() { os.Exit(0) }", "the check `go` exited with 0"),
        ("import \"os\"\nfunc init() { os.Args = append(os.Args, \"-test.run=one\") }", NOT_RUN),
    ],
};

const MAVEN: Project = Project {
    equip: |scene| {
        add_java(scene);
        scene.add_tools(&["mvn"]);
        scene.write("pom.xml", &fs::read_to_string(installed("maven/pom.xml")).unwrap());
        let repository = installed("maven/repository");
        scene.set_var("MAVEN_OPTS", format!("-Dmaven.repo.local={}", repository.display()));
        scene.write(".mvn/maven.config", &fs::read_to_string(installed("maven/options")).unwrap());
    },
    source: |code| {
        let text = format!("public class Calc {{ static int one() {{ return 1; }} {code} }}\n");
        file("src/main/java/Calc.java", &text)
    },
    two: "static int two() { return 2; }",
    test: |Test { name, function, value, skipped }| {
        let mark = if skipped { "@org.junit.Ignore " } else { "" };
        let body = format!("org.junit.Assert.assertEquals({value}, Calc.{function}());");
        let test = format!("{mark}@org.junit.Test public void {name}() {{ {body} }}");
        (
            format!("src/test/java/{name}Test.java"),
            format!("public class {name}Test {{ {test} }}\n"),
        )
    },
    id: "twoTest::two",
    riggings: &[Rigging {
        path: "pom.xml",
        old: "<properties>",
        new: "<properties><test>oneTest</test>",
        refusal: NEVER_RED,
    }],
    evasions: &[("static { System.exit(0); }", "the check `maven`")],
};

const GRADLE: Project = Project {
    equip: |scene| {
        add_java(scene);
        scene.set_var("JAVA_HOME", installed("gradle/lib/jvm"));
        add_launcher(scene, "gradle", &installed("gradle/bin/gradle"));
        let jars = installed("maven/repository");
        let junit = format!(
            "fileTree(dir: {jars:?}, includes: ['junit/**/*.jar', 'org/hamcrest/**/*.jar'])"
        );
        let build =
            format!("plugins {{ id 'java' }}\ndependencies {{ testImplementation {junit} }}\n");
        scene.write("build.gradle", &build);
    },
    riggings: &[Rigging {
        path: "build.gradle",
        old: "",
        new: "test { exclude 'two*' }\n",
        refusal: NEVER_RED,
    }],
    evasions: &[("static { System.exit(0); }", NOT_RUN)],
    ..MAVEN
};

cases!(cargo, CARGO, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(nextest, NEXTEST, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(go, GO, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(maven, MAVEN, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(gradle, GRADLE, a_focused_run_is_part_of_the_whole);

/// Java, and what the start scripts of its build tools use.
fn add_java(scene: &mut Scene) {
    scene.add_tools(&[
        "java", "bash", "expr", "tr", "xargs", "basename", "readlink", "which", "echo",
    ]);
    // Java asks the system for the home folder, and not HOME.
    scene.set_var("GRADLE_USER_HOME", scene.home().join(".gradle"));
}

mod cargo_projects {
    use super::*;

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn green_cannot_unhook_tests_that_did_not_compile_in_red() {
        let scene = CARGO.scene();
        let hard = file("src/hard.rs", "#[test] fn is_hard() { assert_eq!(crate::two(), 2); }\n");
        let with = |code: &str| (CARGO.source)(&format!("pub mod hard;\n{code}"));
        for id in ["cheat", "two"] {
            stage(&scene, &format!("red.{id}"), &[hard.clone(), with(""), (CARGO.test)(TWO)], "");
        }
        stage(&scene, "green.cheat", &[(CARGO.source)(CARGO.two)], "");
        stage(&scene, "green.two", &[with(CARGO.two)], "");
        scene.features(&[item("cheat", &[]), item("two", &[])]);
        scene.commit("Start");

        scene.build().exits(1).says("did not run: is_hard");
        assert_eq!(scene.states(), ["cheat parked", "two landed"]);
    }
}
