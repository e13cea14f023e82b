//! Finds a context's nodes in a direct-mapped hash table, or else in a dictionary's.

use std::hint::select_unpredictable;

use super::node::{NodeLine, NodeVector, RowTables};
use crate::compression::engine::hash::hash;
use crate::vector::{Vector, prefetch};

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
        self.moved(high + 1)
    }

    /// A key with the same check, whose slot differs in the bits of `step`.
    #[inline(always)]
    pub fn moved(self, step: usize) -> Self {
        Self(self.0 ^ (step as u64) << 16)
    }

    #[inline(always)]
    pub fn slot<T>(self, table: &[T]) -> usize {
        self.address() & (table.len() - 1)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        (self.0 >> 16) as usize
    }

    #[inline(always)]
    pub fn check(self) -> i16 {
        self.0 as i16
    }

    #[inline(always)]
    fn matches(self, line: &NodeLine) -> bool {
        line.pe.0[0] == self.check()
    }
}

/// Where a model reads its contexts' nodes.
pub trait NodeSource {
    /// What a read tells the write that follows it.
    type Found: Copy;
    /// That of the empty context, which is always there.
    const ROOT: Self::Found;

    fn was_seen(found: Self::Found) -> bool;

    fn root(&self, prefix: usize) -> &NodeLine;

    fn read<V: Vector>(
        &self,
        key: LineKey,
        tables: &RowTables,
        has_child: bool,
    ) -> (NodeVector<V>, Self::Found);
}

/// Where it keeps them.
pub trait NodeStore: NodeSource {
    fn root_mut(&mut self, prefix: usize) -> &mut NodeLine;

    /// Stores nodes that have `learned` a `nibble`, if the context is one to `keep`.
    fn write<V: Vector>(
        &mut self,
        key: LineKey,
        found: Self::Found,
        keep: bool,
        learned: NodeVector<V>,
        nibble: usize,
        has_child: bool,
    );
}

/// The lines of a model while it codes. A new context takes over whatever slot it hashes to, so a
/// full table keeps adapting.
pub struct LineStore<'a> {
    /// The empty context's lines, by nibble prefix. They are not hashed, and never lost.
    pub root: &'a mut [NodeLine; 17],
    pub lines: &'a mut [NodeLine],
    /// A dictionary's lines. One is copied into `lines` when it first learns.
    pub shared: Option<&'a [NodeLine]>,
    /// If there is one, it gives a new context its turn to take a busy one's slot, once in 8 bytes.
    pub clock: Option<usize>,
}

impl LineStore<'_> {
    #[inline(always)]
    pub fn prefetch(&self, key: LineKey) {
        prefetch(self.lines, key.slot(self.lines));
        if let Some(shared) = self.shared {
            prefetch(shared, key.slot(shared));
        }
    }
}

impl NodeSource for LineStore<'_> {
    type Found = bool;
    const ROOT: bool = true;

    #[inline(always)]
    fn was_seen(found: bool) -> bool {
        found
    }

    #[inline(always)]
    fn root(&self, prefix: usize) -> &NodeLine {
        &self.root[prefix]
    }

    #[inline(always)]
    fn read<V: Vector>(&self, key: LineKey, _: &RowTables, _: bool) -> (NodeVector<V>, bool) {
        let mut line = &self.lines[key.slot(self.lines)];
        if let Some(shared) = self.shared {
            line = select_unpredictable(key.matches(line), line, &shared[key.slot(shared)]);
        }
        let seen = key.matches(line);
        (NodeVector::load(select_unpredictable(seen, line, &NodeLine::NEW)), seen)
    }
}

impl NodeStore for LineStore<'_> {
    #[inline(always)]
    fn root_mut(&mut self, prefix: usize) -> &mut NodeLine {
        &mut self.root[prefix]
    }

    /// A line that is not to be kept goes to slot 0, which spares a branch that the CPU could not
    /// predict.
    #[inline(always)]
    fn write<V: Vector>(
        &mut self,
        key: LineKey,
        found: bool,
        mut keep: bool,
        learned: NodeVector<V>,
        _: usize,
        _: bool,
    ) {
        if let Some(clock) = self.clock {
            let is_busy = self.lines[key.slot(self.lines)].states.0[1] & 15 >= 4;
            keep &= found | !is_busy | ((clock ^ key.check() as usize) & 7 == 0);
        }
        let slot = select_unpredictable(keep, key, LineKey(0)).slot(self.lines);
        let line = &mut self.lines[slot];
        learned.store(line);
        line.pe.0[0] = key.check();
    }
}
