//! A Makefile, which gives only an exit code.

use super::*;

#[test]
#[ignore = "needs `cargo xtask interop runners`"]
fn a_makefile_is_the_check_where_nothing_else_is() {
    let scene = empty_scene();
    scene.add_tools(&["make"]);
    scene.write("Makefile", "test:\n\tfor test in tests/*; do sh $$test || exit 1; done\n");
    scene.write("tests/one.sh", "true\n");
    scene.features(&[item("two", &[])]);
    stage(&scene, "red.two", &[file("tests/two.sh", "test -f two\n")], "");
    stage(&scene, "green.two", &[file("two", "")], "");
    scene.commit("Start");

    assert_lands(&scene, "the check `make`");
}
