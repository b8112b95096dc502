//! Shares a worker's slots between its queues.
//!
//! The SDK counts slots for each queue alone, so a full worker can still be handed a step that an
//! idle one could start. It gives that step back, and then holds the SDK's slot empty, so that it
//! polls no more.

/// The steps that one pool has, by the number of their queue.
#[derive(Debug)]
pub(super) struct Load {
    slots: usize,
    taken: Vec<usize>,
    held: Vec<usize>,
}

impl Load {
    pub(super) fn new(slots: usize, queues: usize) -> Self {
        Self { slots, taken: vec![0; queues], held: vec![0; queues] }
    }

    /// Takes a step from `queue` if it `must` or there is room, and otherwise holds its slot.
    pub(super) fn take(&mut self, queue: usize, must: bool) -> bool {
        let takes = must || self.taken.iter().sum::<usize>() < self.slots;
        *if takes { &mut self.taken[queue] } else { &mut self.held[queue] } += 1;
        takes
    }

    pub(super) fn finish(&mut self, queue: usize) {
        self.taken[queue] -= 1;
    }

    /// Lets one of the held slots of `queue` go, if it has more than other queues' steps call for.
    pub(super) fn release(&mut self, queue: usize) -> bool {
        let is_spare = self.held[queue] > self.taken.iter().sum::<usize>() - self.taken[queue];
        self.held[queue] -= usize::from(is_spare);
        is_spare
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_queue_polls_again_for_just_the_slots_that_are_free() {
        let (shared, own, mut load) = (0, 1, super::Load::new(2, 2));
        assert!((0..3).all(|_| load.take(own, true)));
        assert!(!load.take(shared, false) && !load.take(shared, false));
        load.finish(own);
        assert!(!load.release(shared));
        load.finish(own);
        assert!(load.release(shared) && !load.release(shared));
        assert!(load.take(shared, false));
    }
}
