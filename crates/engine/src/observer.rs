//! What front ends hear of a run.

use autoland_model::event::Record;
use autoland_model::ids::JobId;
use autoland_model::run::Run;

/// Watches a run as it goes.
pub trait Observer: Sync {
    /// These events have been stored, and `run` is the state after them.
    fn events(&self, run: &Run, records: &[Record]);
    /// What the job `id` is doing now. This is not stored in the journal.
    fn activity(&self, id: JobId, line: &str);
}
