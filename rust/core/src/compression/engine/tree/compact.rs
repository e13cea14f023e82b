//! Keeps nodes in little memory: two bytes for a context that has seen one nibble, and half a cache
//! line for one that has seen more.
//!
//! A *run* is eight bits of check, the nibble, and how often it came. A *packed line* has the check
//! in lane 0, and each node's Pe in 12 bits above its count. A context with deeper ones keeps its
//! weights in the neighbouring slot, under the complement of its check.

use std::hint::select_unpredictable;

use super::lines::{LineKey, NodeStore};
use super::node::{NodeLine, NodeVector, RowTables};
use crate::vector::{Lanes, Vector};

/// How many prefixes a nibble can have within its byte.
pub const PREFIXES: usize = 23;

/// Stands for a run where the context has a packed line. No run has a count of 0.
const HAS_LINE: u8 = 0xf0;

const CHECK_LANE: Lanes = Lanes([-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
const NODE_LANES: Lanes = Lanes([0, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1]);

/// Tables that are only read. Their lengths are powers of two, but for a dictionary's lines.
#[derive(Clone, Copy)]
pub struct CompactTables<'a> {
    pub lines: &'a [Lanes],
    pub runs: &'a [u16],
}

/// The nodes of a model while it codes.
pub struct CompactStore<'a> {
    pub root: &'a mut [NodeLine; PREFIXES],
    pub lines: &'a mut [Lanes],
    pub runs: &'a mut [u16],
    /// A dictionary's, read where the model's own know nothing.
    pub shared: Option<CompactTables<'a>>,
    /// Counts bytes, and so gives each context its turn to take a slot from a busier one.
    pub clock: u32,
}

/// The slot in a table of any even `length`: that in the next power of two, or half of that lower.
#[inline(always)]
pub fn folded_slot(address: usize, length: usize) -> usize {
    let mask = usize::MAX >> (length - 1).leading_zeros();
    select_unpredictable(address & mask < length, address & mask, address & mask >> 1)
}

/// How often a packed line has been visited, up to 15.
#[inline(always)]
pub fn line_visits(line: &Lanes) -> u32 {
    line.0[1] as u32 & 15
}

/// How often a run's nibble has come, up to 15.
#[inline(always)]
pub fn run_visits(run: &u16) -> u32 {
    u32::from(run & 15)
}

/// A whole packed line. With one store, a read of it soon after need not wait for the cache.
#[inline(always)]
fn with_check<V: Vector>(nodes: V, check: i16) -> V {
    nodes.and(V::load(&NODE_LANES)).or(V::splat(check).and(V::load(&CHECK_LANE)))
}

impl<'a> CompactTables<'a> {
    /// The context's packed line and weights, or zeros, and its run, [`HAS_LINE`] or 0.
    #[inline(always)]
    fn find(self, key: LineKey, slot: usize) -> (&'a Lanes, &'a Lanes, u8) {
        let (line, weights) =
            (&self.lines[slot], &self.lines[(slot ^ 1).min(self.lines.len() - 1)]);
        let run = self.runs[key.slot(self.runs)] ^ (key.check() as u16 & 0xff00);
        let has_line = line.0[0] == key.check();
        (
            select_unpredictable(has_line, line, &NodeLine::NEW.pe),
            select_unpredictable(weights.0[0] == !key.check(), weights, &NodeLine::NEW.pe),
            select_unpredictable(has_line, HAS_LINE, select_unpredictable(run < 256, run as u8, 0)),
        )
    }
}

impl NodeStore for CompactStore<'_> {
    type Found = u8;
    const ROOT: u8 = HAS_LINE;

    #[inline(always)]
    fn was_seen(found: u8) -> bool {
        found != 0
    }

    #[inline(always)]
    fn root(&self, prefix: usize) -> &NodeLine {
        &self.root[prefix]
    }

    #[inline(always)]
    fn root_mut(&mut self, prefix: usize) -> &mut NodeLine {
        &mut self.root[prefix]
    }

    #[inline(always)]
    fn read<V: Vector>(
        &self,
        key: LineKey,
        tables: &RowTables,
        has_child: bool,
    ) -> (NodeVector<V>, u8) {
        let mut entry =
            CompactTables { lines: self.lines, runs: self.runs }.find(key, key.slot(self.lines));
        if let Some(shared) = self.shared
            && entry.2 == 0
        {
            entry = shared.find(key, folded_slot(key.address(), shared.lines.len()));
        }
        let (line, weights, found) = (V::load(entry.0), V::load(entry.1), entry.2);
        // One of the line and the run is all zeros.
        let run =
            NodeVector::<V>::after_run(usize::from(found >> 4), usize::from(found & 15), tables);
        let mut state = line.and(V::splat(15)).or(run.state);
        if has_child {
            state = state.or(weights.and(V::splat(!15)));
        }
        (NodeVector::new(line.and(V::splat(!15)).shr::<1>().or(run.pe), state), found)
    }

    /// What is not to be stored goes to slot 0, which spares branches that the CPU could not predict.
    #[inline(always)]
    fn write<V: Vector>(
        &mut self,
        key: LineKey,
        found: u8,
        keep: bool,
        learned: NodeVector<V>,
        nibble: usize,
        has_child: bool,
    ) {
        let (differs, visits) =
            ((found != 0) & (usize::from(found >> 4) != nibble), u32::from(found & 15));
        // A context takes a busier one's slot only on its turn, so that chance strings do not flood
        // the tables, and a full table still adapts.
        let turn = self.clock ^ key.check() as u32;
        let may_take_line = (line_visits(&self.lines[key.slot(self.lines)]) < 4 + 2 * visits)
            | turn.is_multiple_of(16);
        let may_take_run = (found != 0)
            | (run_visits(&self.runs[key.slot(self.runs)]) < 2)
            | turn.is_multiple_of(8);
        let needs_line = (found == HAS_LINE) | differs & may_take_line;
        let slot = select_unpredictable(needs_line, key, LineKey::default()).slot(self.lines);
        let pe = learned.pe.max(V::splat(-16376)).min(V::splat(16376)).add(V::splat(4));
        with_check(pe.shl::<1>().and(V::splat(!15)).or(learned.count()), key.check())
            .store(&mut self.lines[slot]);
        if has_child {
            let weights = &mut self.lines[(slot ^ 1) & (self.lines.len() - 1)];
            // Weights count as one visit, so that they give way to any line of estimates.
            with_check(learned.state.and(V::splat(!15)).or(V::splat(1)), !key.check())
                .store(weights);
        }
        let count = if differs { 1 } else { (visits as u16 + 1).min(15) };
        let run = key.check() as u16 & 0xff00 | (nibble as u16) << 4 | count;
        let keep = keep & may_take_run & (found != HAS_LINE);
        let slot = select_unpredictable(keep, key, LineKey::default());
        self.runs[slot.slot(self.runs)] = select_unpredictable(needs_line, 0, run);
    }
}
