//! Names that stand for a content, or for nothing else.

use anyhow::Result;
use sha2::{Digest, Sha256};

/// The first `length` hex digits of a hash of `bytes`.
pub(crate) fn digest(bytes: &[u8], length: usize) -> String {
    format!("{:x}", Sha256::digest(bytes))[..length].to_owned()
}

/// Hex digits that nobody can guess.
pub(crate) fn random() -> Result<String> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}
