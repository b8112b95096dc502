//! What a person who has walked away is told, and the shape in which each service takes it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::problem::Problem;
use crate::spanned::Spanned;
use crate::text::inert;

/// `[notify]`. `docs/dashboard.md` describes each key. It stays out of the journal, since a
/// webhook's address is its password.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    pub desktop: Option<bool>,
    pub webhook: Option<Spanned<String>>,
    pub format: Option<Format>,
    pub command: Option<String>,
}

impl NotifySettings {
    /// The variable that holds the webhook's address, if one does.
    pub fn variable(&self) -> Option<&str> {
        Some(self.webhook.as_ref()?.get_ref().strip_prefix('$')?.trim_matches(['{', '}']))
    }

    pub(crate) fn problem(&self) -> Option<Problem> {
        let webhook = self.webhook.as_ref()?;
        let is_fit =
            ["$", "https://", "http://"].iter().any(|start| webhook.get_ref().starts_with(start));
        (!is_fit).then(|| {
            Problem::new(
                "this must be an address, or a variable that holds one, such as \"$SLACK_URL\"",
                webhook.span(),
            )
        })
    }
}

/// What a webhook expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Slack,
    Discord,
    Ntfy,
    /// The [`Alert`] itself.
    Json,
}

impl Format {
    /// That of the service at `address`.
    pub fn of(address: &str) -> Self {
        match address.split('/').nth(2).unwrap_or_default() {
            "hooks.slack.com" => Self::Slack,
            "discord.com" | "discordapp.com" => Self::Discord,
            host if host.starts_with("ntfy.") => Self::Ntfy,
            _ => Self::Json,
        }
    }
}

/// One notification.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// `question`, `limit`, `ended` or `test`.
    pub event: String,
    /// The run's name.
    pub run: String,
    /// One line.
    pub title: String,
    /// A few more.
    pub text: String,
}

impl Alert {
    /// The media type and the body of its request. Its words mention nobody and link nothing.
    pub fn body(&self, format: Format) -> (&'static str, String) {
        let Self { title, text, .. } = self;
        let body = match format {
            Format::Ntfy => return ("text/plain; charset=utf-8", format!("{title}\n{text}")),
            Format::Slack => {
                json!({ "text": without_markup(&format!("{title}\n{text}")), "mrkdwn": false, "unfurl_links": false })
            }
            Format::Discord => {
                let lines: Vec<String> = text.lines().map(inert).collect();
                let content = format!("**{}**\n{}", inert(title), lines.join("\n"));
                json!({ "content": content.chars().take(2000).collect::<String>(), "allowed_mentions": { "parse": [] } })
            }
            Format::Json => json!(self),
        };
        ("application/json", body.to_string())
    }
}

/// Slack and Linux desktops both read `<...>` as markup.
pub fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_picks_the_format_and_no_format_mentions_anyone() {
        let hosts = ["hooks.slack.com", "discord.com", "ntfy.sh", "hooks.slack.com.example.org"];
        let formats = hosts.map(|host| Format::of(&format!("https://{host}/a")));
        assert_eq!(formats, [Format::Slack, Format::Discord, Format::Ntfy, Format::Json]);

        let [event, run, title] = ["ended", "r", "Done"].map(String::from);
        let alert = Alert { event, run, title, text: "<!channel> @everyone".into() };
        assert!(alert.body(Format::Slack).1.contains("Done\\n&lt;!channel&gt;"));
        assert!(!alert.body(Format::Discord).1.contains("@everyone"));
        assert_eq!(alert.body(Format::Ntfy).1, "Done\n<!channel> @everyone");
    }
}
