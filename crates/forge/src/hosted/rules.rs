//! What GitHub's rulesets ask of a merge into a branch.

use anyhow::Result;
use serde::Deserialize;

use super::Hosted;
use crate::address::escape;

pub(super) struct Rules(Vec<Rule>);

#[derive(Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    required_status_checks: Vec<Required>,
    required_approving_review_count: usize,
    require_code_owner_review: bool,
    require_last_push_approval: bool,
    required_review_thread_resolution: bool,
}

#[derive(Deserialize)]
struct Required {
    context: String,
}

impl Rules {
    pub(super) fn read(forge: &Hosted, branch: &str) -> Result<Self> {
        let path = forge.path(format_args!("rules/branches/{}", escape(branch)));
        // Older servers have no rulesets, and nor have private repositories on the free plan.
        if matches!(forge.client.get(&path)?.status, 403 | 404) {
            return Ok(Self(Vec::new()));
        }
        forge.client.list(&path, None).map(Self)
    }

    pub(super) fn required_checks(&self) -> impl Iterator<Item = String> {
        let required = self.0.iter().flat_map(|rule| &rule.parameters.required_status_checks);
        required.map(|required| required.context.clone())
    }

    /// The approvals that a merge queue wants, if there is one and it wants only those and checks.
    pub(super) fn approvals_to_queue(&self) -> Option<usize> {
        let is_plain = |Rule { kind, parameters: it }: &Rule| match kind.as_str() {
            "pull_request" => {
                !(it.require_code_owner_review
                    || it.require_last_push_approval
                    || it.required_review_thread_resolution)
            }
            "merge_queue" | "required_status_checks" | "required_linear_history" => true,
            "creation" | "deletion" | "non_fast_forward" => true,
            _ => false,
        };
        let has_queue = self.0.iter().any(|rule| rule.kind == "merge_queue");
        let counts = self.0.iter().map(|rule| rule.parameters.required_approving_review_count);
        counts.max().filter(|_| has_queue && self.0.iter().all(is_plain))
    }
}
