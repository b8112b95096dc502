//! A run that is limited to one test file, beside the whole run.

use autoland_checks::focused;

use super::*;

impl Project {
    pub(super) fn a_focused_run_is_part_of_the_whole(&self) {
        let scene = self.scene();
        let (path, text) = (self.test)(TWO);
        let run_focused = |(file, text): File| {
            scene.write(&file, &text);
            scene.commit("Change");
            run_by_hand(&scene, |check, files| focused(check, files, &[&path], &[]))
        };

        // Without `two`, some runners cannot compile or import the test, and the others fail it.
        let red = run_focused((path.clone(), text));
        let mut results = red.tests.iter().flatten();
        assert!(!red.exit.is_success(), "{red:#?}");
        assert!(results.all(|(_, result)| *result != TestResult::Passed), "{red:#?}");

        let green = run_focused((self.source)(self.two));
        let whole = run_by_hand(&scene, |check, files| {
            focused(check, files, &[&path], &[]).map(|_| check.clone())
        });
        let (part, all) = (green.tests.as_ref().unwrap(), whole.tests.as_ref().unwrap());
        assert!(green.exit.is_success(), "{green:#?}");
        assert_eq!(Vec::from_iter(part), [(&self.id.to_owned(), &TestResult::Passed)]);
        assert!(all.len() == 2 && all[self.id] == part[self.id], "{whole:#?}");

        // A runner that so much as loaded the other file would fail. Go and Java compile it.
        let (other, _) = (self.test)(ONE);
        if !other.ends_with(".go") && !other.ends_with(".java") {
            let beside_broken = run_focused((other, "this is ( no program".into()));
            assert_eq!((beside_broken.exit, beside_broken.tests), (green.exit, green.tests));
        }
    }
}
