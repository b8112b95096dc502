//! Lets the project's `pre-commit` and `commit-msg` hooks judge an item.
//!
//! A hook runs the project's code, which an agent may have changed. So it runs like a check, in the
//! sandbox on a clean checkout, and not where the engine commits.

use anyhow::Result;
use autoland_model::check::{Check, Exit};
use autoland_model::ids::Oid;
use autoland_model::ledger::{Blame, Rejection};
use autoland_model::task::{Draft, Hooked};

use super::Hand;

const PRE_COMMIT: &str = "pre-commit";
const COMMIT_MSG: &str = "commit-msg";
const ADDED: &str = "autoland-hook-added: ";

impl Hand<'_> {
    /// `message` is the commit's, so far as it is known.
    pub(super) fn ask_hooks(
        &self,
        draft: &Draft,
        message: &str,
        checks: &[Check],
    ) -> Result<Result<Hooked, Rejection>> {
        let mut hooked = Hooked::default();
        if !self.shop.session.settings.hooks {
            return Ok(Ok(hooked));
        }
        for (name, hook) in self.shop.repo.hooks(&[PRE_COMMIT, COMMIT_MSG])? {
            let run = |commit: &Oid, message: &str| -> Result<(Exit, String)> {
                let env = [
                    ("AUTOLAND_HOOK", hook.clone().into()),
                    ("AUTOLAND_BASE", draft.base.0.clone().into()),
                    ("AUTOLAND_MESSAGE", message.into()),
                ];
                let env = env.map(|(name, value)| (name.to_owned(), value)).into();
                self.command_on(commit, script(name), checks, env)
            };
            let (exit, output) = run(&draft.work, message)?;
            if exit.is_success() {
                let added = output.lines().filter_map(|line| line.strip_prefix(ADDED));
                hooked.trailers.extend(added.filter(|line| is_trailer(line)).map(str::to_owned));
            } else if is_broken(name, exit, || Ok(run(&draft.base, "")?.0))? {
                hooked.broken.push(name.to_owned());
            } else {
                let fix = if name == COMMIT_MSG {
                    "\n\nAnswer with a `subject` and a `summary` that it accepts."
                } else {
                    ""
                };
                let headline = format!("the project's {name} hook refuses the commit");
                return Ok(Err(Rejection::new(Blame::Source, headline, format!("{output}{fix}"))));
            }
        }
        Ok(Ok(hooked))
    }
}

/// A message can be wrong whatever the code, so only `pre-commit` is tried on the base.
fn is_broken(name: &str, exit: Exit, on_base: impl FnOnce() -> Result<Exit>) -> Result<bool> {
    Ok(match name {
        PRE_COMMIT => !on_base()?.is_success(),
        _ => matches!(exit, Exit::Code(126 | 127)),
    })
}

/// Stages the item's change, as `git commit` would find it, and runs the hook.
fn script(name: &str) -> String {
    let stage = r#"git reset --quiet --soft "$AUTOLAND_BASE" &&"#;
    match name {
        PRE_COMMIT => format!(r#"{stage} "$AUTOLAND_HOOK""#),
        _ => format!(
            r#"{stage} printf %s "$AUTOLAND_MESSAGE" >.git/COMMIT_EDITMSG && "$AUTOLAND_HOOK" .git/COMMIT_EDITMSG &&
            while IFS= read -r line; do
                case $AUTOLAND_MESSAGE in *"$line"*) ;; *) printf '{ADDED}%s\n' "$line" ;; esac
            done <.git/COMMIT_EDITMSG"#
        ),
    }
}

fn is_trailer(line: &str) -> bool {
    let is_key =
        |key: &str| key.contains('-') && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    line.split_once(": ")
        .is_some_and(|(key, _)| is_key(key) && !key.to_lowercase().starts_with("autoland"))
}
