//! The fake GitHub's rules for merging.

use std::collections::BTreeMap;

use super::world::{Thread, Topic, World};

impl World {
    fn sides(&self, pull: &Topic) -> (String, String) {
        (self.tip(&pull.base).unwrap_or_default(), self.head_of(pull))
    }

    fn trial(&mut self, sides: &(String, String)) -> Option<String> {
        if !self.trials.contains_key(sides) {
            let tree = self.git(&["merge-tree", "--write-tree", &sides.0, &sides.1]);
            self.trials.insert(sides.clone(), tree);
        }
        self.trials[sides].clone()
    }

    /// GitHub works this out in the background, so the first to ask after a push is not told.
    pub(super) fn mergeable_state(&mut self, pull: &Topic) -> &'static str {
        self.note_head(pull);
        let sides = self.sides(pull);
        let is_held = self.calls_queues_blocked && self.queued_branches.contains(&pull.base);
        if !pull.is_open || self.asked.insert(sides.clone()) {
            "unknown"
        } else if self.trial(&sides).is_none() {
            "dirty"
        } else if is_held || self.objection(pull).is_some() {
            "blocked"
        } else {
            "clean"
        }
    }

    fn objection(&self, pull: &Topic) -> Option<String> {
        let (protection, head) = (self.protections.get(&pull.base)?, self.head_of(pull));
        let has_passed = |name: &String| {
            let mut checks = self.checks.iter().filter(|it| it.commit == head && it.name == *name);
            checks.any(|check| matches!(&*check.state, "success" | "neutral" | "skipped"))
        };
        if let Some(name) = protection.checks.iter().find(|name| !has_passed(name)) {
            return Some(format!("The required check {name} has not passed"));
        }
        let is_unresolved = |thread: &Thread| thread.number == pull.number && !thread.is_resolved;
        if protection.wants_resolved && self.threads.iter().any(is_unresolved) {
            return Some("All comments must be resolved".into());
        }
        let can_write =
            |login| matches!(self.users.get(login).map(|it| &**it), Some("write" | "admin"));
        let verdicts = self.reviews.iter().filter(|review| {
            review.number == pull.number && review.state != "COMMENTED" && can_write(&review.author)
        });
        let last: BTreeMap<_, _> = verdicts.map(|it| (&it.author, it.state.as_str())).collect();
        let stands = |state| last.values().any(|last| *last == state);
        (protection.wants_approval && (!stands("APPROVED") || stands("CHANGES_REQUESTED")))
            .then(|| "An approval is required".into())
    }

    pub(super) fn is_queued(&self, pull: &Topic) -> bool {
        pull.is_open && self.queue.contains(&(pull.number, self.head_of(pull)))
    }

    pub(super) fn enqueue(&mut self, pull: &Topic, head: &str) -> Result<(), String> {
        if self.head_of(pull) != head {
            return Err("The head is not the expected one".into());
        } else if self.is_queued(pull) {
            return Err("Pull request is already in the queue".into());
        }
        self.merged_tree(pull)?;
        self.objection(pull).map_or(Ok(()), Err)?;
        self.queue.push((pull.number, head.into()));
        Ok(())
    }

    fn merged_tree(&mut self, pull: &Topic) -> Result<String, String> {
        let tree = self.trial(&self.sides(pull)).filter(|_| pull.is_open && !pull.is_draft);
        tree.ok_or("Pull Request is not mergeable".into())
    }

    /// The new tip, or why there is none. A rebase is given one commit, as a squash is.
    pub(super) fn merge(
        &mut self,
        pull: &Topic,
        method: &str,
        message: Option<String>,
    ) -> Result<String, String> {
        self.merged_tree(pull)?;
        self.objection(pull).map_or_else(|| self.land(pull, method, message), Err)
    }

    /// The same, whatever protects the base.
    pub(super) fn land(
        &mut self,
        pull: &Topic,
        method: &str,
        message: Option<String>,
    ) -> Result<String, String> {
        let (tree, (tip, head)) = (self.merged_tree(pull)?, self.sides(pull));
        let message = message.unwrap_or(format!("{} (#{})", pull.title, pull.number));
        let mut args = vec!["commit-tree", &tree, "-m", &message, "-p", &tip];
        if method == "merge" {
            args.extend(["-p", &head]);
        }
        let commit = self.git(&args).expect("git makes the commit");
        let base = format!("refs/heads/{}", pull.base);
        self.git(&["update-ref", &base, &commit, &tip]).ok_or("The base moved; try again")?;
        let pull = self.topic(pull.number).expect("it exists");
        (pull.is_open, pull.merged) = (false, Some((head, commit.clone())));
        Ok(commit)
    }
}
