//! Whose turn it is, in lists whose order is kept.
//!
//! Only an item that is able to move holds up those after it. So the order is a preference: it
//! passes over an item that is parked or waits for a dependency, and can never deadlock.

use std::collections::BTreeSet;

use crate::graph::Turn;

#[derive(Clone, Debug, Default)]
pub(crate) struct Turns {
    turns: Vec<Option<Turn>>,
    able: BTreeSet<(Turn, usize)>,
}

impl Turns {
    /// Takes each item's turn, by position. At first no item is able to move.
    pub(crate) fn new(turns: impl IntoIterator<Item = Option<Turn>>) -> Self {
        Self { turns: turns.into_iter().collect(), able: BTreeSet::new() }
    }

    /// Whether no item that is able to move comes before `item`.
    pub(crate) fn has_come(&self, item: usize) -> bool {
        self.turns[item].is_none_or(|turn| self.front(turn.lane).is_none_or(|front| turn <= front))
    }

    /// Records whether `item` can move. Returns the items whose turn has come or gone by that.
    pub(crate) fn set_able(&mut self, item: usize, is_able: bool) -> Vec<usize> {
        let Some(turn) = self.turns[item] else { return Vec::new() };
        let before = self.front(turn.lane);
        match is_able {
            true => self.able.insert((turn, item)),
            false => self.able.remove(&(turn, item)),
        };
        let after = self.front(turn.lane);
        let moved = [before, after].into_iter().flatten().filter(|_| before != after);
        let sharing = moved.flat_map(|turn| self.able.range((turn, 0)..=(turn, usize::MAX)));
        sharing.map(|&(_, item)| item).collect()
    }

    fn front(&self, lane: usize) -> Option<Turn> {
        let &(first, _) = self.able.range((Turn { lane, place: 0 }, 0)..).next()?;
        (first.lane == lane).then_some(first)
    }
}
