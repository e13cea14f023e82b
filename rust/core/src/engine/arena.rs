//! Where lines live: a hashed, direct-mapped table, perhaps over a shared read-only one.

use std::hint::select_unpredictable;

use super::node::Line;
use super::vector::prefetch;

/// A context's hash: its high half picks the slot, and its low 16 bits are the check.
#[derive(Clone, Copy, Default)]
pub struct Key {
    slot: u32,
    check: i16,
}

impl Key {
    /// The key of a byte's high nibble in the context that is `value` in the profile's row `row`.
    #[inline(always)]
    pub fn new(value: u64, row: usize) -> Self {
        let hash = super::hash(value, row);
        Self { slot: (hash >> 32) as u32, check: (hash >> 16) as i16 }
    }

    /// The key of the low nibble. It stays in the same page, which saves an address translation.
    #[inline(always)]
    pub fn after(self, high: usize) -> Self {
        Self { slot: self.slot ^ (high as u32 + 1), check: self.check }
    }
}

/// The lines of a model while it codes. A new context takes over whatever slot it hashes to, so a
/// full arena keeps adapting.
pub struct Arena<'a> {
    pub lines: &'a mut [Line],
    /// A dictionary's lines, or none. One is copied into `lines` when it first learns.
    pub shared: &'a [Line],
}

impl Arena<'_> {
    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch(self.lines, slot(self.lines, key));
    }

    /// The context's line, and whether it has been seen.
    #[inline(always)]
    pub fn find(&self, key: Key) -> (&Line, bool) {
        let mut line = &self.lines[slot(self.lines, key)];
        if !self.shared.is_empty() {
            let shared = &self.shared[slot(self.shared, key)];
            line = select_unpredictable(line.leans.0[0] == key.check, line, shared);
        }
        let seen = line.leans.0[0] == key.check;
        (select_unpredictable(seen, line, &Line::NEW), seen)
    }

    /// The line to overwrite for a context, which must then be [`seal`]ed. One that is not to be
    /// kept goes to slot 0, which spares a branch that the CPU could not predict.
    #[inline(always)]
    pub fn claim(&mut self, key: Key, keep: bool) -> &mut Line {
        let slot = select_unpredictable(keep, slot(self.lines, key), 0);
        &mut self.lines[slot]
    }
}

#[inline(always)]
pub fn seal(line: &mut Line, key: Key) {
    line.leans.0[0] = key.check;
}

#[inline(always)]
fn slot(lines: &[Line], key: Key) -> usize {
    key.slot as usize & (lines.len() - 1)
}
