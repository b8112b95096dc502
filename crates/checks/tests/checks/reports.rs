//! JUnit reports, from pytest and from any command.

use autoland_model::check::{Exit, Suite};

use crate::{check, read, reason, verdicts, write};

fn suite(run: &str, reports: &[(&str, &str)]) -> Suite {
    let scratch = tempfile::tempdir().unwrap();
    write(scratch.path(), reports);
    read(&check(run), "\x1b[31mprinted\x1b[0m", Exit::Code(0), scratch.path())
}

#[test]
fn reads_pytest_under_its_own_ids() {
    let suite = suite("pytest", &[("junit.xml", include_str!("samples/pytest.xml"))]);
    let expected = [
        "UNLOADABLE tests/test_broken.py",
        "pass tests/test_calc.py::TestGroup::test_inner",
        "pass tests/test_calc.py::test_adds",
        "skip tests/test_calc.py::test_expected",
        "FAIL tests/test_calc.py::test_leaks",
        "pass tests/test_calc.py::test_text[a.b]",
        "pass tests/test_calc.py::test_text[c::d]",
        "FAIL tests/test_calc.py::test_wrong",
        "skip tests/test_later.py",
    ];
    assert_eq!(verdicts(&suite), expected);
    assert!(
        reason(&suite, "tests/test_calc.py::test_wrong").ends_with("add(1, 2)\nsum <of> parts")
    );
}

#[test]
fn reads_inherited_tests_stopped_sessions_and_second_commands() {
    let inherited = r#"<testcase classname="tests.test_a.TestA" name="test_x" file="base.py"/>"#;
    let reports = [("junit.xml", inherited), ("junit.xml.1", r#"<testcase time="0"/>"#)];
    let expected = ["UNLOADABLE (session)", "pass tests/test_a.py::TestA::test_x"];
    assert_eq!(verdicts(&suite("pytest a; pytest b", &reports)), expected);
}

#[test]
fn finds_cases_at_any_depth_and_keeps_the_worst() {
    let xml = r#"<testsuites><testcase classname="test" name="top"/>
        <testsuite name="outer"><error message="set-up broke"/><testsuite name="inner">
          <testcase classname="test" name="a &amp; b"/>
          <testcase classname="C" name="twice"><failure message="no"><![CDATA[<1>]]></failure></testcase>
          <testcase classname="C" name="twice"/>
          <testcase classname="C" name="off" status="notrun"/>
        </testsuite></testsuite></testsuites>"#;
    let suite = suite("sh run.sh", &[("junit.xml", xml)]);
    let expected =
        ["skip C::off", "FAIL C::twice", "pass inner::a & b", "UNLOADABLE outer", "pass top"];
    assert_eq!(verdicts(&suite), expected);
    assert_eq!(reason(&suite, "C::twice"), "no\n<1>");
}

#[test]
fn a_damaged_report_gives_no_results() {
    for xml in ["", "ok", r#"<a><testcase name="x"/>"#, r#"<a><testcase name="x"/></b>"#, "<a"] {
        let suite = suite("sh run.sh", &[("junit.xml", xml)]);
        assert!(verdicts(&suite).is_empty(), "{xml}");
        assert!(suite.output.starts_with("printed\nThe JUnit report cannot be used"), "{xml}");
    }
}

#[test]
fn no_report_is_a_fault_only_where_one_was_due() {
    assert_eq!(suite("make test", &[]).tests, None);
    assert!(verdicts(&suite("make test OUT=$AUTOLAND_JUNIT", &[])).is_empty());
    assert!(verdicts(&suite("pytest", &[])).is_empty());
}
