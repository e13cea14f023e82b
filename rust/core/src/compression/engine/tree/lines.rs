//! Finds a context's nodes in a direct-mapped hash table, or else in a dictionary's.

use std::hint::select_unpredictable;

use super::node::NodeLine;
use crate::compression::engine::hash::hash;
use crate::vector::prefetch;

/// A context's hash: its top 24 bits pick the slot, and the 16 below them are the check.
#[derive(Clone, Copy, Default)]
pub struct LineKey(u64);

impl LineKey {
    /// The key of a byte's high nibble in the context that is `value` in the profile's row `row`.
    #[inline(always)]
    pub fn new(value: u64, row: usize) -> Self {
        Self(hash(value, row) >> 24)
    }

    /// The key of the low nibble. It stays in the same page, which saves an address translation.
    #[inline(always)]
    pub fn after(self, high: usize) -> Self {
        Self(self.0 ^ (high as u64 + 1) << 16)
    }

    #[inline(always)]
    fn slot(self, lines: &[NodeLine]) -> usize {
        (self.0 >> 16) as usize & (lines.len() - 1)
    }

    #[inline(always)]
    fn matches(self, line: &NodeLine) -> bool {
        line.pe.0[0] == self.0 as i16
    }

    /// Writes this context's check into a line.
    #[inline(always)]
    pub fn write_check(self, line: &mut NodeLine) {
        line.pe.0[0] = self.0 as i16;
    }
}

/// The lines of a model while it codes. A new context takes over whatever slot it hashes to, so a
/// full table keeps adapting.
pub struct LineStore<'a> {
    /// The empty context's lines, by nibble prefix. They are not hashed, and never lost.
    pub root: &'a mut [NodeLine; 17],
    pub lines: &'a mut [NodeLine],
    /// A dictionary's lines. One is copied into `lines` when it first learns.
    pub shared: Option<&'a [NodeLine]>,
}

impl LineStore<'_> {
    #[inline(always)]
    pub fn prefetch(&self, key: LineKey) {
        prefetch(self.lines, key.slot(self.lines));
        if let Some(shared) = self.shared {
            prefetch(shared, key.slot(shared));
        }
    }

    /// The context's line, and whether it has been seen.
    #[inline(always)]
    pub fn find(&self, key: LineKey) -> (&NodeLine, bool) {
        let mut line = &self.lines[key.slot(self.lines)];
        if let Some(shared) = self.shared {
            line = select_unpredictable(key.matches(line), line, &shared[key.slot(shared)]);
        }
        let seen = key.matches(line);
        (select_unpredictable(seen, line, &NodeLine::NEW), seen)
    }

    /// The line to overwrite for a context, which must then get its check. One that is not to be
    /// kept goes to slot 0, which spares a branch that the CPU could not predict.
    #[inline(always)]
    pub fn claim(&mut self, key: LineKey, keep: bool) -> &mut NodeLine {
        let slot = select_unpredictable(keep, key, LineKey(0)).slot(self.lines);
        &mut self.lines[slot]
    }
}
