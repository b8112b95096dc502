//! The graphs that the benchmark builds, and the least time that each could take.

use std::f64::consts::TAU;

use autoland_testkit::Dice;
use serde_json::{Value, json};

/// What an item's agent does besides honest work. `agent.sh` knows these by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trait {
    Plain,
    /// Its first green is wrong.
    FailsOnce,
    /// It appends a line to a file that others append to.
    Shares,
    /// It prints a gigabyte.
    Floods,
}

/// What the test suite can do.
#[derive(Clone, Copy, Debug)]
pub(super) enum Suite {
    /// It runs all of its cases, and reports each.
    Whole,
    /// It can also run single cases.
    Selects,
    /// It gives only an exit code.
    ExitOnly,
}

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub(super) layer: usize,
    /// Positions of earlier items.
    pub(super) needs: Vec<usize>,
    /// Its agent's time for red and green together.
    pub(super) seconds: f64,
    pub(super) kind: Trait,
}

#[derive(Clone, Debug)]
pub(super) struct Workload {
    pub(super) items: Vec<Item>,
    pub(super) jobs: usize,
    pub(super) check_jobs: usize,
    pub(super) suite_seconds: f64,
    pub(super) suite: Suite,
    pub(super) is_reviewed: bool,
    /// Files in the repository that no item touches.
    pub(super) files: usize,
}

pub(super) fn id(position: usize) -> String {
    format!("item-{position:05}")
}

/// Log-normal, with a median of 1 s and a sigma of 0.8.
fn agent_seconds(dice: &mut Dice) -> f64 {
    const SIDES: usize = 1 << 30;
    let mut uniform = || (dice.roll(SIDES) + 1) as f64 / SIDES as f64;
    let normal = (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
    (0.8 * normal).exp()
}

impl Workload {
    /// `count` items in `layers` of even size. Each depends on one item of the layer before, and on
    /// up to two of any earlier layer.
    pub(super) fn layered(count: usize, layers: usize, seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let first_of = |layer: usize| (layer * count).div_ceil(layers);
        let item = |position: usize| {
            let layer = position * layers / count;
            let mut needs = Vec::new();
            if layer > 0 {
                let (before, own) = (first_of(layer - 1), first_of(layer));
                needs.push(before + dice.roll(own - before));
                for _ in 0..dice.roll(3) {
                    needs.push(dice.roll(own));
                }
                needs.sort_unstable();
                needs.dedup();
            }
            Item { layer, needs, seconds: agent_seconds(&mut dice), kind: Trait::Plain }
        };
        Self {
            items: (0..count).map(item).collect(),
            jobs: 8,
            check_jobs: 8,
            suite_seconds: 0.2,
            suite: Suite::Whole,
            is_reviewed: false,
            files: 0,
        }
    }

    pub(super) fn main(seed: u64) -> Self {
        Self::layered(186, 14, seed)
    }

    /// The same, with agents and a suite that take no time.
    pub(super) fn instant(mut self) -> Self {
        self.items.iter_mut().for_each(|item| item.seconds = 0.0);
        Self { suite_seconds: 0.0, ..self }
    }

    /// The same, with one item in `every` of this `kind`.
    pub(super) fn with(mut self, kind: Trait, every: usize) -> Self {
        self.items.iter_mut().skip(every / 2).step_by(every).for_each(|item| item.kind = kind);
        self
    }

    /// The larger of the critical path and the agents' time over their number. A second green and
    /// a review count; resolving a conflict does not, since another order might avoid it.
    pub(super) fn lower_bound(&self) -> f64 {
        let halves =
            |item: &Item| 2 + u8::from(item.kind == Trait::FailsOnce) + u8::from(self.is_reviewed);
        let cost = |item: &Item| item.seconds * f64::from(halves(item)) / 2.0;
        let mut ends: Vec<f64> = Vec::new();
        for item in &self.items {
            ends.push(item.needs.iter().map(|&need| ends[need]).fold(0.0, f64::max) + cost(item));
        }
        let shared = self.items.iter().map(cost).sum::<f64>() / self.jobs as f64;
        ends.into_iter().fold(shared, f64::max)
    }

    /// The items as a feature list.
    pub(super) fn features(&self) -> Vec<Value> {
        let feature = |(position, item): (usize, &Item)| {
            json!({
                "id": id(position),
                "description": format!("Add {}, so that its case passes", id(position)),
                "depends_on": item.needs.iter().map(|&need| id(need)).collect::<Vec<_>>(),
                "passes": false,
            })
        };
        self.items.iter().enumerate().map(feature).collect()
    }
}

impl Item {
    /// The line that `agent.sh` reads.
    pub(super) fn plan(&self) -> String {
        let kind = match self.kind {
            Trait::Plain => "plain",
            Trait::FailsOnce => "fails-once",
            Trait::Shares => "shares",
            Trait::Floods => "floods",
        };
        let needs: Vec<_> = self.needs.iter().map(|&need| id(need)).collect();
        format!("{:.3} {:.3} {kind} {}\n", self.seconds, self.seconds / 2.0, needs.join(" "))
    }
}
