//! Transactions, which let a failed call, or one that only asks "what if", change nothing.

use crate::Result;

/// Nested transactions. Each `begin` is ended by one `commit` or one `undo`.
pub trait Undo {
    /// Starts recording changes.
    fn begin(&mut self);
    /// Keeps the changes since the latest `begin`. An enclosing `undo` still reverts them.
    fn commit(&mut self);
    /// Reverts the changes since the latest `begin`, exactly.
    fn undo(&mut self);
}

/// Runs `work`, and undoes it if it fails.
pub(crate) fn atomically<M: Undo + ?Sized, T>(
    model: &mut M,
    work: impl FnOnce(&mut M) -> Result<T>,
) -> Result<T> {
    model.begin();
    work(model).inspect(|_| model.commit()).inspect_err(|_| model.undo())
}

/// Runs `work`, then undoes it.
pub(crate) fn try_out<M: Undo + ?Sized, T>(model: &mut M, work: impl FnOnce(&mut M) -> T) -> T {
    model.begin();
    let result = work(model);
    model.undo();
    result
}
