//! Tells a worker that is broken from work that fails. Otherwise a missing test runner on one
//! machine would count as red, and the same test passing on another as green.

use autoland_model::check::{Check, Suite, TestResult};
use autoland_model::ids::Oid;
use serde::{Deserialize, Serialize};

/// A run of a check that has worked on some worker, and so must on any.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Control {
    pub(super) check: Check,
    pub(super) commit: Oid,
}

/// Whether `suite` shows that its check can run where it ran.
pub(super) fn has_worked(suite: &Suite) -> bool {
    let mut results = suite.tests.iter().flat_map(|tests| tests.values());
    suite.exit.is_success() || results.any(|result| *result == TestResult::Passed)
}
