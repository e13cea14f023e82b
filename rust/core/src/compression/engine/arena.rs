//! Where lines live: a hashed, direct-mapped table, perhaps over a shared read-only one.

use std::hint::select_unpredictable;

use super::node::Line;
use crate::vector::prefetch;

/// A context's hash: its top 24 bits pick the slot, and the 16 below them are the check.
#[derive(Clone, Copy, Default)]
pub struct Key(u64);

impl Key {
    /// The key of a byte's high nibble in the context that is `value` in the shape's row `row`.
    #[inline(always)]
    pub fn new(value: u64, row: usize) -> Self {
        Self(super::hash(value, row) >> 24)
    }

    /// The key of the low nibble. It stays in the same page, which saves an address translation.
    #[inline(always)]
    pub fn after(self, high: usize) -> Self {
        Self(self.0 ^ (high as u64 + 1) << 16)
    }

    #[inline(always)]
    fn slot(self, lines: &[Line]) -> usize {
        (self.0 >> 16) as usize & (lines.len() - 1)
    }

    #[inline(always)]
    fn fits(self, line: &Line) -> bool {
        line.leans.0[0] == self.0 as i16
    }

    /// Marks a line as this context's.
    #[inline(always)]
    pub fn seal(self, line: &mut Line) {
        line.leans.0[0] = self.0 as i16;
    }
}

/// The lines of a model while it codes. A new context takes over whatever slot it hashes to, so a
/// full arena keeps adapting.
pub struct Arena<'a> {
    /// The empty context's lines, by nibble prefix. They are not hashed, and never lost.
    pub root: &'a mut [Line; 17],
    pub lines: &'a mut [Line],
    /// A dictionary's lines. One is copied into `lines` when it first learns.
    pub shared: Option<&'a [Line]>,
}

impl Arena<'_> {
    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch(self.lines, key.slot(self.lines));
        if let Some(shared) = self.shared {
            prefetch(shared, key.slot(shared));
        }
    }

    /// The context's line, and whether it has been seen.
    #[inline(always)]
    pub fn find(&self, key: Key) -> (&Line, bool) {
        let mut line = &self.lines[key.slot(self.lines)];
        if let Some(shared) = self.shared {
            line = select_unpredictable(key.fits(line), line, &shared[key.slot(shared)]);
        }
        let seen = key.fits(line);
        (select_unpredictable(seen, line, &Line::NEW), seen)
    }

    /// The line to overwrite for a context, which must then be sealed. One that is not to be kept
    /// goes to slot 0, which spares a branch that the CPU could not predict.
    #[inline(always)]
    pub fn claim(&mut self, key: Key, keep: bool) -> &mut Line {
        let slot = select_unpredictable(keep, key, Key(0)).slot(self.lines);
        &mut self.lines[slot]
    }
}
