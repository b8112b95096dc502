//! Subscriptions: their limits, the reserve and the fallback.

use std::sync::OnceLock;
use std::time::SystemTime;

use autoland_testkit::model_server::{ModelRequest, ModelServer, Turn, Vendor};
use autoland_testkit::{Ended, Scene};
use serde_json::{Value, json};

use super::rig::{
    Program, assert_charged_for, honest, request_of, serve, shell_project, step_of, tries_spent,
};

for_both_programs![
    a_usage_limit_pauses_until_its_reset_and_spends_no_try,
    the_use_of_a_subscription_is_shown,
    the_reserve_sends_calls_to_the_fallback,
];

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// Starts the model, with Claude Code on a subscription: under an API key it reports no limits.
fn serve_subscribers(
    scene: &mut Scene,
    programs: &[Program],
    script: impl Fn(&ModelRequest) -> Turn + Send + Sync + 'static,
) -> ModelServer {
    let server = serve(scene, programs, script);
    scene.set_var("ANTHROPIC_API_KEY", "");
    scene.set_var("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    server
}

/// `turn`, with the headers that say that `percent` of the five-hour window is used.
fn at_percent(vendor: Vendor, percent: u32, reset: u64, turn: Turn) -> Turn {
    let (prefix, fields) = match vendor {
        Vendor::Anthropic => (
            "anthropic-ratelimit-unified",
            json!({
                "status": if percent < 100 { "allowed" } else { "rejected" },
                "representative-claim": "five_hour",
                "reset": reset,
                "5h-utilization": f64::from(percent) / 100.0,
                "5h-reset": reset,
                "7d-utilization": 0.1,
                "7d-reset": reset + 90_000,
            }),
        ),
        _ => (
            "x-codex",
            json!({
                "primary-used-percent": percent,
                "primary-window-minutes": 300,
                "primary-reset-at": reset,
                "secondary-used-percent": 10,
                "secondary-window-minutes": 10_080,
                "secondary-reset-at": reset + 90_000,
            }),
        ),
    };
    let header = |(name, value): (&String, &Value)| {
        (format!("{prefix}-{name}"), value.to_string().replace('"', ""))
    };
    Turn::WithHeaders(fields.as_object().unwrap().iter().map(header).collect(), Box::new(turn))
}

fn refusal(vendor: Vendor, reset: u64) -> Turn {
    let kind = if vendor == Vendor::Anthropic { "rate_limit_error" } else { "usage_limit_reached" };
    let error = json!({ "type": kind, "message": "The limit is reached", "resets_at": reset });
    let body = json!({ "type": "error", "error": error });
    at_percent(vendor, 100, reset, Turn::HttpError { status: 429, body })
}

fn build_as_json(scene: &Scene) -> Ended {
    scene.run(&["build", "--from", "features.json", "--json"])
}

/// The agent and the second at which it ends, for each pause.
fn pauses(ended: &Ended) -> Vec<(String, u64)> {
    let paused = ended.events().into_iter().filter(|event| event["event"] == "agent-paused");
    let read = |event: Value| {
        (event["agent"].as_str().unwrap().to_owned(), event["until"].as_u64().unwrap() / 1000)
    };
    paused.map(read).collect()
}

fn a_usage_limit_pauses_until_its_reset_and_spends_no_try(program: Program) {
    let mut scene =
        shell_project(&["a"], "[build]\ntries = 1\n[notify]\ncommand = 'cat >>\"$NOTES/told\"'");
    let reset = std::sync::Arc::new(OnceLock::new());
    let server = serve_subscribers(&mut scene, &[program], {
        let reset = reset.clone();
        // The limit comes in the middle of green, after a reply that must still be paid for.
        move |request| match step_of(request) {
            Some("green a") if now() < *reset.get_or_init(|| now() + 10) => {
                refusal(request.vendor, *reset.get().unwrap())
            }
            _ => honest(request),
        }
    });

    let ended = build_as_json(&scene);
    assert!(scene.note("told").contains("is paused until"));

    assert_eq!(pauses(ended.exits(0)), [(program.name().into(), *reset.get().unwrap())]);
    assert_eq!((scene.landed_on("main"), tries_spent(&scene)), (vec!["a".into()], 0));
    assert_eq!(request_of(&server, "green a").earlier_prompts, 2, "it is one conversation");
    assert_charged_for(&scene, program, 7);
}

fn the_use_of_a_subscription_is_shown(program: Program) {
    let mut scene = shell_project(&["a"], &format!("[agents.{}]\nreserve = 0.2", program.name()));
    let reset = now() + 9000;
    let _server = serve_subscribers(&mut scene, &[program], move |request| {
        let percent = if step_of(request) == Some("review a") { 42 } else { 30 };
        at_percent(request.vendor, percent, reset, honest(request))
    });

    scene.build().exits(0).says(&format!("{} at 42% of its limit (resets ", program.name()));

    let expected = json!({ program.name(): { "used": 0.42, "resets_at": reset } });
    assert_eq!(scene.status()["quotas"], expected);
}

fn the_reserve_sends_calls_to_the_fallback(program: Program) {
    let (other, own_vendor) = match program {
        Program::Claude => (Program::Codex, Vendor::Anthropic),
        _ => (Program::Claude, Vendor::OpenAi),
    };
    let (name, fallback) = (program.name(), other.name());
    let settings =
        format!("agent = {name:?}\n[agents.{name}]\nreserve = 0.2\nfallback = {fallback:?}");
    let mut scene = shell_project(&["a"], &settings);
    let reset = now() + 9000;
    let server = serve_subscribers(&mut scene, &[program, other], move |request| {
        let percent = if request.vendor == own_vendor { 80 } else { 5 };
        at_percent(request.vendor, percent, reset, honest(request))
    });

    let ended = build_as_json(&scene);

    assert_eq!(pauses(ended.exits(0)), [(name.into(), reset)]);
    let [red, green, review] =
        ["red a", "green a", "review a"].map(|step| request_of(&server, step));
    assert_eq!([&red, &green, &review].map(|one| one.vendor == own_vendor), [true, false, false]);
    assert_eq!(green.earlier_prompts, 0);
    assert!(green.prompt.contains("# Item a"), "a fresh conversation is told the item");
    assert_eq!(tries_spent(&scene), 0);
}
