//! The commands with which a tester uses the app.

use anyhow::Result;
use autoland_model::qa::{Action, Flow, View};
use autoland_qa::Order;
use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub(crate) enum UseApp {
    /// Start the app afresh, and begin a flow. The same name replaces one
    Flow {
        name: String,
        /// The ids of the features that it shows
        #[arg(long, value_delimiter = ',', num_args = 1..)]
        covers: Vec<String>,
        /// It repeats actions and piles up state
        #[arg(long)]
        soak: bool,
    },
    /// Go to a page
    Open { path: String },
    /// Click a control
    Click {
        #[arg(allow_hyphen_values = true)]
        label: String,
        #[arg(long, default_value_t = 1)]
        times: u32,
    },
    /// Type into a field, or where the focus is
    Type {
        #[arg(allow_hyphen_values = true)]
        text: String,
        #[arg(long, default_value = "", value_name = "LABEL")]
        into: String,
    },
    /// Press a key
    Press {
        key: String,
        #[arg(long, default_value_t = 1)]
        times: u32,
    },
    /// Run a shell command in the terminal
    Run { command: String },
    /// Send a request
    Request {
        method: String,
        path: String,
        #[arg(default_value = "", allow_hyphen_values = true)]
        body: String,
        #[arg(long, short = 'H')]
        header: Vec<String>,
    },
    /// Check that the app shows a text
    Expect {
        #[arg(allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        text: String,
        /// Look in this field, or in the download of this name
        #[arg(long = "in", value_name = "LABEL")]
        target: Option<String>,
        /// Check that it does not
        #[arg(long)]
        absent: bool,
    },
    /// Take a picture, to be judged and to become a golden image
    Screenshot {
        name: String,
        /// What it should show
        #[arg(long)]
        expect: String,
        /// A line of the app's log that proves it
        #[arg(long, default_value = "")]
        log: String,
    },
    /// Change the size or the colours: usual, dark, narrow or landscape
    View {
        #[arg(value_parser = view)]
        view: View,
    },
    /// Restart the app, with its data kept
    Restart,
    /// Say what the app shows
    Read,
}

fn view(typed: &str) -> Result<View, serde_json::Error> {
    serde_json::from_value(typed.into())
}

impl From<UseApp> for Order {
    fn from(command: UseApp) -> Self {
        Self::Perform(match command {
            UseApp::Flow { name, covers, soak } => {
                return Self::Begin(Flow { name, features: covers, soak, actions: Vec::new() });
            }
            UseApp::Open { path } => Action::Open { path },
            UseApp::Click { label, times } => Action::Click { target: label, times },
            UseApp::Type { text, into } => Action::Type { target: into, text },
            UseApp::Press { key, times } => Action::Press { key, times },
            UseApp::Run { command } => Action::Run { command },
            UseApp::Request { method, path, body, header } => {
                Action::Request { method: method.to_uppercase(), path, headers: header, body }
            }
            UseApp::Expect { text, target: None, absent } => Action::Expect { text, absent },
            UseApp::Expect { text, target: Some(target), absent } => {
                Action::ExpectIn { target, text, absent }
            }
            UseApp::Screenshot { name, expect, log } => {
                Action::Screenshot { name, expected: expect, log }
            }
            UseApp::View { view } => Action::View { view },
            UseApp::Restart => Action::Restart,
            UseApp::Read => Action::Read,
        })
    }
}
