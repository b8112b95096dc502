//! The visual ladder: who decides whether a picture is right.

use serde::Serialize;

use super::account::{Account, Impression};
use super::{Action, App, GOLDEN, PENDING, SCREENSHOTS, Take};
use crate::text::some_of;

/// How a picture compares with those that are stored under its name.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Likeness {
    /// There is no golden image.
    #[default]
    New,
    /// It is within the tolerance of the golden image.
    Golden,
    /// It is within the tolerance of one that waits for a sign-off.
    Pending,
    /// This share of it differs from the golden image.
    Changed(f64),
}

/// Where on the ladder a picture was settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rung {
    /// It matches the golden image.
    Golden,
    /// The app's log has the expected line, or an error.
    Logs,
    /// A model looked at it.
    Model,
    /// Only a person can say.
    Person,
}

/// One picture that a flow asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Look<'a> {
    /// Its flow's performance.
    pub take: &'a Take,
    /// The position of its step.
    pub step: usize,
    /// Its name in the flow.
    pub name: &'a str,
    /// What it should show.
    pub expected: &'a str,
    /// The recorded file.
    pub picture: &'a str,
    /// How it compares.
    pub likeness: Likeness,
    /// Who settled it.
    pub rung: Rung,
    /// Why it is wrong, if it is.
    pub fault: Option<&'a str>,
}

impl<'a> Look<'a> {
    /// The pictures that `take` asks for, before any is judged. A name's last picture counts.
    pub fn all_in(take: &'a Take) -> Vec<Self> {
        let mut looks: Vec<Self> = Vec::new();
        for (step, performed) in take.steps.iter().enumerate() {
            if let (Action::Screenshot { name, expected, .. }, Some(picture)) =
                (&performed.action, &performed.picture)
            {
                looks.retain(|earlier| earlier.name != name);
                looks.push(Self {
                    take,
                    step,
                    name,
                    expected,
                    picture,
                    likeness: Likeness::New,
                    rung: Rung::Person,
                    fault: None,
                });
            }
        }
        looks
    }

    /// The name of its golden image. No slug holds two hyphens in a row, so no two share one.
    pub fn file(&self) -> String {
        format!("qa-{}--{}.png", self.take.flow.name, self.name)
    }

    /// The name of the picture of its difference from that.
    pub fn difference_file(&self) -> String {
        format!("qa-{}--{}--difference.png", self.take.flow.name, self.name)
    }

    pub(super) fn judge(self, likeness: Likeness, account: Option<&'a Account>) -> Self {
        let step = &self.take.steps[self.step];
        let is_logged = matches!(&step.action, Action::Screenshot { log, .. } if !log.is_empty() && step.output.contains(log));
        let mut opinions = account.into_iter().flat_map(|account| &account.pictures);
        let opinion = opinions.find(|it| it.flow == self.take.flow.name && it.name == self.name);
        let (rung, fault) = match (likeness, opinion.map(|it| (it.verdict, &*it.why))) {
            (Likeness::Golden, _) => (Rung::Golden, None),
            _ if !step.faults.is_empty() => (Rung::Logs, Some(&*step.faults[0].what)),
            (_, Some((Impression::Wrong, why))) => (Rung::Model, Some(why)),
            (Likeness::New | Likeness::Pending, _) if is_logged => (Rung::Logs, None),
            (_, Some((Impression::Right, _))) => (Rung::Model, None),
            _ => (Rung::Person, None),
        };
        Self { likeness, rung, fault, ..self }
    }

    /// Whether a model has yet to see it.
    pub(super) fn needs_eyes(&self) -> bool {
        self.rung == Rung::Person && self.likeness != Likeness::Pending
    }

    /// Whether it is to become a golden image, once a person agrees.
    pub fn awaits_sign_off(&self) -> bool {
        self.rung != Rung::Golden
            && self.fault.is_none()
            && self.take.steps[..self.step].iter().all(|step| step.miss.is_none())
    }

    /// Its entry in the visual queue.
    pub fn for_person(&self, app: &App) -> String {
        let steps = &self.take.steps[..self.step];
        let address =
            app.address(steps.first().map_or("", |step| &step.address)).or(app.instructions());
        let actions = steps.iter().map(|step| &step.action).filter(|action| action.is_input());
        let actions = some_of(actions.map(ToString::to_string), 12);
        let mut lines = vec![
            format!("Address:  {}", address.unwrap_or_default()),
            format!("Action:   {}", if actions.is_empty() { "start the app" } else { &actions }),
            format!("Expected: {}", self.expected),
            format!("Picture:  {PENDING}/{}", self.file()),
        ];
        if let Likeness::Changed(share) = self.likeness {
            let (percent, file, difference) = (share * 100.0, self.file(), self.difference_file());
            lines.push(format!(
                "Changed:  {percent:.2}% from {GOLDEN}/{file}; see {SCREENSHOTS}/{difference}"
            ));
        }
        lines.push(match self.rung {
            Rung::Logs => "Judged:   the log has the expected line".into(),
            Rung::Model => "Judged:   it looks right to a model".into(),
            Rung::Golden | Rung::Person => "Judged:   only you can say".into(),
        });
        lines.join("\n")
    }
}
