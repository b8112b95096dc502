//! What the engine's threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The data behind these locks is whole at every moment, so a panic elsewhere does not spoil it.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, thiserror::Error)]
#[error("the job was cancelled")]
pub(crate) struct Cancelled;
