//! What people call the parts of an item, in JSON keys and in column headers alike.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Id,
    Title,
    Description,
    /// Further prose, which reaches the agent under its own name.
    Details,
    Criteria,
    Subtasks,
    Dependencies,
    /// Dependencies, or other things that it needs, such as a library.
    Needs,
    /// The items that depend on it.
    Dependents,
    Files,
    /// A word such as `pending` or `done`.
    Status,
    /// Yes or no.
    Done,
    /// A date that is filled in once it is done.
    DoneAt,
    /// Yes or no, under a name that says why it is not to be built.
    Hold,
    Owner,
    Priority,
    /// Its phase, milestone or category.
    Group,
    /// Story, bug, epic and so on.
    Kind,
}

/// A name's letters and digits in lower case, so that `dependsOn` and `Depends on` are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Name {
    letters: [u8; 24],
    length: usize,
}

impl Name {
    /// No known name is long enough to be cut short.
    pub(crate) fn of(text: &str) -> Self {
        let mut name = Self { letters: [0; 24], length: 0 };
        let kept = text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || *byte == b'#');
        for (letter, byte) in name.letters.iter_mut().zip(kept) {
            *letter = byte.to_ascii_lowercase();
            name.length += 1;
        }
        name
    }

    pub(crate) fn is_among(&self, names: &[&str]) -> bool {
        names.iter().any(|name| name.as_bytes() == &self.letters[..self.length])
    }

    /// The field, and how well the name fits it: of two that name one field, the lower is used.
    pub(crate) fn field(&self) -> Option<(Field, u8)> {
        use Field::*;
        Some(match &self.letters[..self.length] {
            b"issuekey" | b"taskid" | b"storyid" | b"featureid" | b"itemid" | b"ticketid" => {
                (Id, 1)
            }
            b"id" => (Id, 0),
            b"key" | b"identifier" | b"ref" | b"ticket" | b"workitemid" => (Id, 2),
            b"#" | b"no" | b"nr" | b"number" | b"issueid" | b"iid" | b"task#" => (Id, 3),
            b"title" => (Title, 0),
            b"name" | b"taskname" | b"featurename" | b"cardname" | b"tasktitle" => (Title, 1),
            b"summary" | b"subject" | b"task" | b"item" | b"workitem" | b"backlogitem" => {
                (Title, 2)
            }
            b"story" | b"userstory" | b"feature" | b"requirement" | b"todo" => (Title, 3),
            b"issue" | b"idea" | b"bug" | b"what" | b"action" | b"work" | b"deliverable" => {
                (Title, 4)
            }
            b"description" | b"desc" | b"taskdescription" | b"carddescription" => (Description, 0),
            b"body" | b"content" | b"text" => (Description, 1),
            b"details"
            | b"detail"
            | b"notes"
            | b"note"
            | b"comment"
            | b"comments"
            | b"goal"
            | b"context"
            | b"scope"
            | b"rationale"
            | b"why"
            | b"spec"
            | b"technicalnotes"
            | b"implementationnotes"
            | b"uservisiblebehavior"
            | b"behavior"
            | b"behaviour"
            | b"asa"
            | b"iwant"
            | b"sothat" => (Details, 0),
            b"acceptancecriteria"
            | b"criteria"
            | b"acceptance"
            | b"ac"
            | b"definitionofdone"
            | b"dod"
            | b"donewhen"
            | b"donecriteria"
            | b"successcriteria" => (Criteria, 0),
            b"teststeps" | b"steps" | b"teststrategy" | b"verification" | b"verificationsteps"
            | b"verify" | b"validation" | b"tests" | b"testcases" | b"testcriteria"
            | b"expected" | b"expectedresult" => (Criteria, 1),
            b"subtasks" => (Subtasks, 0),
            b"dependson"
            | b"dependencies"
            | b"dependency"
            | b"depends"
            | b"deps"
            | b"blockedby"
            | b"prerequisites"
            | b"predecessors"
            | b"dependenton"
            | b"dependanton"
            | b"dependsupon"
            | b"dependencyids"
            | b"dependsonids"
            | b"prerequisite"
            | b"prereqs"
            | b"predecessor"
            | b"isblockedby"
            | b"inwardissuelinkblocks" => (Dependencies, 0),
            b"requires" | b"needs" | b"after" | b"blockers" | b"waitingon" | b"waitsfor" => {
                (Needs, 0)
            }
            b"blocks"
            | b"blocking"
            | b"unblocks"
            | b"dependents"
            | b"successors"
            | b"outwardissuelinkblocks" => (Dependents, 0),
            b"files" | b"file" | b"filestomodify" | b"filestocreate" | b"targetfiles" => (Files, 0),
            b"status" | b"taskstatus" | b"currentstatus" => (Status, 0),
            b"state" | b"currentstate" | b"listname" => (Status, 1),
            b"passes" => (Done, 0),
            b"passing" | b"passed" | b"done" | b"completed" | b"complete" | b"isdone" => (Done, 1),
            b"implemented" => (Done, 2),
            b"completedat" | b"closedat" | b"resolved" | b"donedate" | b"completeddate" => {
                (DoneAt, 0)
            }
            b"blocked" | b"archived" | b"cancelled" | b"canceled" | b"deferred" | b"dropped" => {
                (Hold, 0)
            }
            b"owner" | b"assignee" | b"assignees" | b"assignedto" | b"assigned" => (Owner, 0),
            b"priority" | b"prio" | b"pri" | b"p" => (Priority, 0),
            b"phase" | b"milestone" | b"sprint" | b"epic" | b"iteration" => (Group, 0),
            b"category" | b"area" | b"section" => (Group, 1),
            b"type" | b"issuetype" | b"workitemtype" | b"kind" => (Kind, 0),
            _ => return None,
        })
    }
}

/// A priority as a number, the most pressing lowest. What names none comes last.
pub(crate) fn priority(text: &str) -> i32 {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let rank = |word: &str| {
        let levels: [&[&str]; 5] = [
            &["critical", "highest", "urgent", "blocker"],
            &["high", "must", "major", "h"],
            &["medium", "med", "normal", "should", "m"],
            &["low", "could", "minor", "l"],
            &["lowest", "trivial"],
        ];
        let level = || (0..).zip(levels).find(|(_, words)| Name::of(word).is_among(words));
        word.trim_start_matches(['p', 'P']).parse().ok().or_else(|| Some(level()?.0))
    };
    words.take(3).find_map(rank).unwrap_or(i32::MAX)
}

/// Whether `text` is one of the ways to leave a cell empty.
pub(crate) fn is_blank(text: &str) -> bool {
    !text.contains(char::is_alphanumeric)
        || text.is_ascii() && Name::of(text).is_among(&["none", "na", "null", "nil", "tbd"])
}

/// The issue that a cell links its row to. Under a plain "Issue", a bare number may be any id.
pub(crate) fn issue_number(header: &str, text: &str) -> Option<u64> {
    const HEADERS: [&str; 8] =
        ["gh#", "gh", "github", "github#", "ghissue", "githubissue", "issue#", "issuenumber"];
    let number = text.trim_start_matches('#').parse().ok().filter(|number| *number > 0)?;
    let header = Name::of(header);
    (header.is_among(&HEADERS) || header.is_among(&["issue"]) && text.starts_with('#'))
        .then_some(number)
}

/// The reason not to build an item that has this owner.
pub(crate) fn hold_for_owner(owner: &str) -> Option<String> {
    let is_free = Name::of(owner).is_among(&["unassigned", "nobody", "anyone", "autoland"]);
    (!is_free && !is_blank(owner)).then(|| format!("owned by {}", owner.trim()))
}

/// Compares runs of digits as numbers, so that `M0-2` comes before `M0-10`.
pub fn natural_order(one: &str, other: &str) -> Ordering {
    fn runs(id: &str) -> impl Iterator<Item = (usize, &[u8])> {
        id.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
            let digits = &run[run.iter().take_while(|byte| **byte == b'0').count()..];
            if run[0].is_ascii_digit() { (digits.len(), digits) } else { (usize::MAX, run) }
        })
    }
    runs(one).cmp(runs(other))
}
