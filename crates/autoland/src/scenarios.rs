//! The demos, as data.

use autoland_engine::CONFIG_FILE;

const WORK_FILE: &str = "features.json";

/// What one workflow's demo has besides the settings, the test runner and the start of its script.
pub(crate) struct Scenario {
    pub(crate) workflow: &'static str,
    /// What to watch for.
    pub(crate) plot: &'static str,
    pub(crate) goal: Option<&'static str>,
    pub(crate) script: &'static str,
    pub(crate) files: &'static [(&'static str, &'static str)],
    /// Its `--from` and `--set`.
    pub(crate) from: Option<&'static str>,
    pub(crate) set: &'static [(&'static str, &'static str)],
    /// The branch of the pull request that it leaves open.
    pub(crate) proposed: Option<&'static str>,
}

const BLANK: Scenario = Scenario {
    workflow: "",
    plot: "",
    goal: None,
    script: "",
    files: &[],
    from: None,
    set: &[],
    proposed: None,
};

pub(crate) const SCENARIOS: [Scenario; 6] = [
    Scenario {
        workflow: "build",
        plot: "The script gets `tax` wrong at first, and tries to cheat on `discount`.",
        script: include_str!("../demo/build/agent.sh"),
        files: &[
            (WORK_FILE, include_str!("../demo/build/features.json")),
            ("lib/line.sh", include_str!("../demo/build/lib/line.sh")),
            ("tests/line.sh", include_str!("../demo/build/tests/line.sh")),
        ],
        from: Some(WORK_FILE),
        ..BLANK
    },
    Scenario {
        workflow: "project",
        plot: "The script fits `tip` to the one test that it sees, and hidden tests catch that.",
        goal: Some("a calculator for tips and shared bills"),
        script: include_str!("../demo/project/agent.sh"),
        ..BLANK
    },
    Scenario {
        workflow: "evolve",
        plot: "The script forgets what an empty list shows, and QA finds that in a terminal.",
        goal: Some("a to-do list for the terminal"),
        script: include_str!("../demo/evolve/agent.sh"),
        set: &[("cycles", "2")],
        ..BLANK
    },
    Scenario {
        workflow: "change",
        plot: "The script overlooks old orders in dollars, so the first deploy is rolled back.",
        goal: Some("add a daily summary of the orders"),
        script: include_str!("../demo/change/agent.sh"),
        files: &[
            (
                CONFIG_FILE,
                concat!(
                    include_str!("../demo/autoland.toml"),
                    include_str!("../demo/change/deploy.toml")
                ),
            ),
            (".gitignore", "/production/\n"),
            ("lib/orders.sh", include_str!("../demo/change/orders.sh")),
            ("ops/release.sh", include_str!("../demo/change/release.sh")),
            ("production/app.sh", include_str!("../demo/change/orders.sh")),
            ("production/orders", "monday 1200\nmonday 1.50\ntuesday 300\n"),
            ("production/version", "v1\n"),
            ("tests/orders.sh", "expect counts 0 count_orders /dev/null\n"),
        ],
        set: &[("feature", "daily-summary")],
        ..BLANK
    },
    Scenario {
        workflow: "backlog",
        plot: "Issues and pull requests are files here. One row is a person's, and one waits for another's merge.",
        script: include_str!("../demo/backlog/agent.sh"),
        files: &[
            ("BACKLOG.md", include_str!("../demo/backlog/BACKLOG.md")),
            ("PROJECT.md", include_str!("../demo/backlog/PROJECT.md")),
            ("ROADMAP.md", include_str!("../demo/backlog/ROADMAP.md")),
            (".autoland/forge/issues/1.md", "# Add up a cart\n\nAn empty cart costs 0.\n"),
            ("lib/line.sh", include_str!("../demo/build/lib/line.sh")),
            ("tests/line.sh", include_str!("../demo/build/tests/line.sh")),
        ],
        set: &[("merge", "true"), ("units", "0")],
        ..BLANK
    },
    Scenario {
        workflow: "story",
        plot: "Issues and pull requests are files here, and the demo answers for you. The first draft misses a boundary, and its review finds that.",
        goal: Some("free shipping for large orders"),
        script: include_str!("../demo/story/agent.sh"),
        set: &[("slug", "free-shipping")],
        proposed: Some("atdd/free-shipping/integration"),
        ..BLANK
    },
];
