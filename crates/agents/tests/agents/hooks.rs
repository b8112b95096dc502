//! What hooks are told, and autoland's entries in the user's settings.

use std::path::PathBuf;

use autoland_agents::hooks::{Handler, HookCall, with_handlers};
use serde_json::{Value, json};

fn with_stop(text: &str, command: Option<&str>) -> Result<String, String> {
    let handler = |command: &str| Handler {
        event: "Stop",
        matcher: None,
        command: command.into(),
        seconds: 9,
    };
    with_handlers(text, &Vec::from_iter(command.map(handler)), |it| it.starts_with("ours"))
}

#[test]
fn a_patch_names_each_of_its_files() {
    let patch = "*** Begin Patch\n*** Update File: a b.rs\n*** Move to: c.rs\n\
                 +*** Add File: quoted\n*** Delete File: d.rs\n*** End Patch";
    let call = HookCall::read(json!({ "tool_input": { "command": patch } }).to_string().as_bytes());
    assert_eq!(call.edited, ["a b.rs", "c.rs", "d.rs"].map(PathBuf::from));
    assert_eq!(HookCall::read(b"[not json"), HookCall::default());
}

#[test]
fn an_entry_is_updated_where_it_is_and_keeps_the_users_timeout() {
    let hooks = json!([{ "command": "ours old", "timeout": 5 }, { "command": "theirs" }]);
    let text =
        json!({ "hooks": { "Stop": [{ "hooks": hooks }, { "hooks": [{ "command": "ours" }] }] } });
    let stop = |command| {
        let after: Value =
            serde_json::from_str(&with_stop(&text.to_string(), command).unwrap()).unwrap();
        after["hooks"]["Stop"].clone()
    };
    let updated = json!([{ "command": "ours new", "timeout": 5 }, { "command": "theirs" }]);
    assert_eq!(stop(Some("ours new")), json!([{ "hooks": updated }]));
    assert_eq!(stop(None), json!([{ "hooks": [{ "command": "theirs" }] }]));
}

#[test]
fn taking_the_hooks_out_again_restores_tabs_and_line_endings() {
    let text = "{\r\n\t\"z\": 1,\r\n\t\"a\": \"é\"\r\n}\r\n";
    let installed = with_stop(text, Some("ours")).unwrap();
    assert!(installed.contains("\r\n\t\"hooks\""));
    assert_eq!(with_stop(&installed, None).unwrap(), text);
    for untouched in ["", "{ \"hooks\": {} }", "{\"hooks\":{\"Stop\":[]}}"] {
        assert_eq!(with_stop(untouched, None).unwrap(), untouched);
    }
}

#[test]
fn settings_of_another_shape_are_refused() {
    for text in ["[]", "{\"hooks\": []}", "{\"hooks\": {\"Stop\": {}}}", "{ // mine\n}"] {
        assert!(with_stop(text, Some("ours")).is_err(), "{text}");
    }
}
