//! `backlog --idea`: an issue to a vision, a roadmap and rows, with a gate after each.

use crate::hub::Hub;
use crate::{assert_holds, calls_of};

const PLANNER: &str = r#"vision*) mkdir -p vision; echo "Vision $CALL for @all" >vision/issue-1.md ;;
roadmap*) mkdir -p roadmap; echo "One milestone" >roadmap/issue-1.md ;;
rows*) answer '{"milestone": "Totals", "items": [{"id": "sum", "title": "Sum | add", "criteria": ["1 and 2 give 3"]},
  {"id": "tax", "title": "Add tax", "criteria": ["A fifth"], "depends_on": ["sum"]}]}' ;;"#;

#[test]
fn each_step_is_held_until_its_approval_in_whichever_clone() {
    let hub = Hub::new(&["a||done"], "");
    hub.scene.agent(PLANNER);
    hub.github.add_issue("owner", "A till", "It should add up.");
    hub.github.add_label(1, "vision-approved");
    let command = ["backlog", "--live", "--idea", "1"];
    let night = || hub.fresh_clone().run(&command);
    hub.scene.run(&["backlog", "--idea", "1"]).exits(0).says("dry run");

    night().exits(3);
    assert_holds(&hub.said_on(1), "```\nVision 1 for @all\n```");
    hub.github.add_comment(1, "passer-by", "approve");
    hub.github.add_comment(1, "owner", "Approve?? No.");
    hub.github.add_comment(1, "owner", "Approve it only once legal has seen it");
    night().exits(3);
    assert_eq!(
        (hub.scene.calls(), hub.topic(1).comments.len()),
        (vec!["vision".into()], 4),
        "an early label approves nothing"
    );

    hub.github.add_comment(1, "owner", "Change: think of tax");
    night().exits(3).says("Vision 2");
    assert_holds(&hub.scene.prompt("vision", "", 2), "think of tax");
    hub.github.add_label(1, "vision-approved");
    night().exits(3).says("One milestone");
    hub.scene.run(&command).exits(3);
    hub.scene.run(&["answer", "1", "approve"]).exits(0);
    hub.scene.run(&command).exits(3).says("tax: Add tax (after sum)");
    assert_eq!(
        (hub.github.issues().len(), hub.git(&["diff", "main", "plan/issue-1", "--", "BACKLOG.md"])),
        (1, String::new())
    );

    hub.github.add_label(1, "backlog-approved");
    night().exits(0).says("Pull request:");
    night().exits(0);
    assert_eq!(["vision", "roadmap", "rows"].map(|step| calls_of(&hub.scene, step)), [2, 1, 1]);
    assert_eq!((hub.github.issues().len(), hub.topic(3).milestone), (3, Some("Totals".into())));
    hub.github.merge_as_person(4);
    hub.live(&["--merge"]).exits(0);
    assert_eq!(hub.landed_on("main"), ["I1-sum", "I1-tax"]);
    assert_holds(&hub.scene.prompt("red", "I1-sum", 1), "1 and 2 give 3");
    assert!(!hub.git(&["show", "main:BACKLOG.md"]).replace("\r\n", "").contains('\n'));
}
