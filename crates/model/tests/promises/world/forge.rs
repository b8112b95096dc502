//! The forge of that world: other engines, CI, reviewers and people, at random.

use autoland_model::fields::read_items;
use autoland_model::guard::Footprint;
use autoland_model::ids::Owner;
use autoland_model::job::{Job, Outcome};
use autoland_model::pull::{
    Adoption, Berth, Cap, Chore, Found, News, Offer, Opened, Picked, Remark, Station,
};
use autoland_model::task::{Conflict, Draft};
use serde_json::{Value, json};

use super::{World, judged};

pub(super) fn station() -> Station {
    Station { trunk: "main".into(), holder: "this".into(), pull: None }
}

pub(super) fn workflow(seed: u64) -> String {
    let merge = ["true", "'ask'"][seed as usize % 2];
    let items = [
        "items = \"inputs.items\"",
        "pick = { units = \"3\" }",
        "pick = { forever = \"inputs.forever\" }",
    ][seed as usize % 3];
    let inputs = "inputs.items = { type = \"items\" }\ninputs.forever = { type = \"boolean\" }";
    format!(
        "{inputs}\n[[stage]]\nname = \"build\"\ndo = \"build\"\n{items}\npull_request.merge = \"{merge}\""
    )
}

fn pull() -> Opened {
    Opened { number: 1, url: String::new(), branch: String::new() }
}

impl World {
    pub(super) fn on_forge(&mut self, job: &Job) -> Outcome {
        let news = match job {
            _ if self.run.is_in_vain(job) && self.roll(3) > 0 => return Outcome::Cancelled,
            Job::Listen { item, .. } if self.run.board.get(item).is_none() => News::Nothing,
            Job::Pick { waits, .. } => return self.pick(*waits),
            Job::Tell { .. } if self.mishap(20) => News::Found(Found::Taken("lost".into()), None),
            Job::Tell { item } => self.run.notice(item).map_or(News::Nothing, News::Told),
            Job::Listen { waits: false, .. } if self.roll(2) == 0 => News::Nothing,
            Job::Listen { item, .. } => self.take_up(&Owner::Item(item.clone()), true),
            Job::Chore { owner, chore } => self.chore(owner, *chore),
            _ => unreachable!(),
        };
        Outcome::Heard(Box::new(news))
    }

    /// A run that keeps going is paused in the end, and the next one does not keep going.
    fn pick(&mut self, waits: bool) -> Outcome {
        if waits && self.roll(40) == 0 || self.mishap(30) {
            self.inputs.insert("forever".into(), json!(false));
            return Outcome::Picked(Err(Cap::Paused("a file".into())));
        }
        let begun = self.run.submissions.keys().cloned().collect();
        Outcome::Picked(Ok((
            read_items(&self.inputs["items"]).unwrap(),
            Picked { begun, ..Picked::default() },
        )))
    }

    fn take_up(&mut self, owner: &Owner, is_aside: bool) -> News {
        let known = self.run.submission(owner).map(|it| it.berth.clone()).unwrap_or_default();
        let word = || "words".to_owned();
        match self.roll(14) {
            0 if !is_aside && self.run.sitting.deferrals < 2 => News::BaseMoved,
            1 if self.mishap(2) => News::Capped(Cap::Paused(word())),
            2 if self.mishap(1) => News::Found(Found::Taken(word()), None),
            3 if self.mishap(1) => News::Found(Found::GivenUp(word()), None),
            4 if self.mishap(1) => News::Found(Found::Asking(word()), None),
            5 if self.mishap(1) => News::Found(Found::Awaiting(word()), Some(pull())),
            6 => News::Merged { commit: self.oid(), berth: Some(known), warning: Some(word()) },
            roll => {
                let pull = if self.mishap(6) {
                    known.pull.clone().xor(Some(pull()))
                } else {
                    known.pull.clone()
                };
                let berth = Berth { tries: 0, fixes: 0, pull, ..known };
                News::Taken { is_unit: berth.pull.is_none(), berth, word: (roll > 9).then(word) }
            }
        }
    }

    fn offer(&mut self) -> Offer {
        let head = self.oid();
        Offer { tested: judged(&head).0, head, base: self.run.queue.tip.clone(), message: None }
    }

    fn chore(&mut self, owner: &Owner, chore: Chore) -> News {
        let is_allowed = self.run.submission(owner).is_some_and(|it| it.is_allowed);
        let has_pull = self.run.submission(owner).is_some_and(|it| it.berth.pull.is_some());
        let must_ask = self.run.terms(self.run.visit_of(owner)).unwrap().merge
            == autoland_model::pull::Leave::Ask;
        match (chore, self.roll(12)) {
            (Chore::TakeUp, _) => self.take_up(owner, false),
            (Chore::Offer | Chore::Adopt, 0) if self.run.sitting.deferrals < 2 => News::BaseMoved,
            (Chore::Offer, 1) => News::Offered(Err(self.rejection())),
            (Chore::Offer, 2) if self.mishap(1) => {
                let draft = Draft { conflicts: vec!["file".into()], ..self.rebased(owner) };
                News::Conflicted(Conflict { owner: owner.clone(), draft, tests: Vec::new() })
            }
            (Chore::Offer, _) => News::Offered(Ok(self.offer())),
            (Chore::Adopt, roll) => {
                let offer = self.offer();
                News::Adopted(Box::new(Adoption {
                    head: if roll == 1 { self.oid() } else { offer.head.clone() },
                    title: "Theirs".into(),
                    draft: self.rebased(owner),
                    footprint: Footprint::default(),
                    excused: Vec::new(),
                    keeps_work: roll == 1,
                    offer: if roll == 2 { Err(self.rejection()) } else { Ok(offer) },
                }))
            }
            (_, 0) if has_pull && self.mishap(1) => News::HeadMoved,
            (Chore::Push, _) => News::Pushed { pull: pull(), is_draft: false },
            (_, 1 | 2) => News::Behind,
            (_, 3) => News::CiFailed { headline: "CI fails".into(), evidence: String::new() },
            (_, 4 | 5) => News::Remarks(vec![Remark {
                id: "c1".into(),
                author: "kim".into(),
                body: self.oid().0,
                place: None,
            }]),
            (_, 6) => News::Awaits { reason: "an approval".into(), seen: String::new() },
            (_, 7) if self.mishap(1) => News::GivenUp("it is closed".into()),
            _ if must_ask && !is_allowed => News::WantsLeave,
            _ => News::Merged { commit: self.oid(), berth: None, warning: None },
        }
    }

    pub(super) fn sorting(&mut self) -> Value {
        json!({ "comments": [{ "id": "c1", "action": (["fix", "answer", "none"][self.roll(3)]), "reply": "So." }] })
    }
}
