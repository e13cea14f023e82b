//! Running out of memory as an error: at a cap, or where a standard allocation would abort.

use crate::{Error, Result};

/// A copy of `items` that fails with an error, not an abort, when memory runs out.
pub fn try_copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(items.len())?;
    copy.extend_from_slice(items);
    Ok(copy)
}

/// `len` copies of `item`, or an error when memory runs out.
pub fn try_filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut filled = Vec::new();
    filled.try_reserve_exact(len)?;
    filled.resize(len, item);
    Ok(filled)
}

/// Appends to `out`, reporting a failed allocation as an error.
pub fn append<T: Copy>(out: &mut Vec<T>, items: &[T]) -> Result<()> {
    out.try_reserve(items.len())?;
    out.extend_from_slice(items);
    Ok(())
}

/// The error for a model that would pass its memory cap.
#[cold]
pub(crate) fn over_cap(max_bytes: usize) -> Error {
    Error::Memory(format!("the model would grow past max_bytes={max_bytes}; raise max_bytes"))
}
