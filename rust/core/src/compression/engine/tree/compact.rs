//! Keeps nodes in little memory: two bytes for a context that has seen one nibble, and half a cache
//! line for one that has seen more.
//!
//! A *run* is eight bits of check, the nibble, and how often it came. A *packed line* has the check
//! in lane 0, and each node's Pe in 12 bits above its count. A context with deeper ones keeps its
//! weights in the neighbouring slot, under the complement of its check. A dictionary keeps no weights:
//! they would take a quarter of its lines, and its records come out no smaller with them.

use std::hint::select_unpredictable;

use super::lines::{LineKey, NodeSource, NodeStore};
use super::node::{NodeLine, NodeVector, RowTables};
use crate::vector::{Lanes, Vector};

/// How many prefixes a nibble can have within its byte.
pub const PREFIXES: usize = 23;

/// Stands for a run where the context has a packed line. No run has a count of 0.
const HAS_LINE: u8 = 0xf0;

const CHECK_LANE: Lanes = Lanes([-1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
const NODE_LANES: Lanes = Lanes([0, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1]);

/// Thirty-two slots of a dictionary, which stores only the lines of those that are in use.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LineGroup {
    /// A bit for each slot, set if it has a line.
    used: u32,
    /// Where the first of those lines is.
    first: u32,
}

impl LineGroup {
    /// Notes that `slot`, which comes after all that it has, has the line at `rank`.
    pub fn add(&mut self, slot: usize, rank: usize) {
        self.first = rank as u32 - self.used.count_ones();
        self.used |= 1 << (slot % 32);
    }

    #[inline(always)]
    fn has(self, slot: usize) -> bool {
        self.used >> (slot % 32) & 1 != 0
    }

    /// Where the line of `slot` is, if it has one.
    #[inline(always)]
    fn rank(self, slot: usize) -> usize {
        self.first as usize + (self.used & ((1 << (slot % 32)) - 1)).count_ones() as usize
    }
}

/// Tables that are only read. Their lengths are powers of two, but for a dictionary's lines.
#[derive(Clone, Copy)]
pub struct CompactTables<'a> {
    pub groups: &'a [LineGroup],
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

/// How often a packed line has been visited, up to 15.
#[inline(always)]
fn line_visits(line: &Lanes) -> u32 {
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

#[inline(always)]
fn unpacked<V: Vector>(line: &Lanes, weights: V) -> NodeVector<V> {
    let line = V::load(line);
    NodeVector::new(line.and(V::splat(!15)).shr::<1>(), line.and(V::splat(15)).or(weights))
}

/// The context's nibble and its count, or 0.
#[inline(always)]
fn run_in(runs: &[u16], key: LineKey) -> u8 {
    let run = runs[key.slot(runs)] ^ (key.check() as u16 & 0xff00);
    select_unpredictable(run < 256, run as u8, 0)
}

/// A dictionary's nodes, for a model that has none of its own yet.
pub struct FrozenStore<'a> {
    pub root: &'a [NodeLine; PREFIXES],
    pub tables: CompactTables<'a>,
}

impl CompactTables<'_> {
    /// A context's nodes in a dictionary. Which sort they are is too hard to predict for a branch.
    #[inline(always)]
    fn read<V: Vector>(self, key: LineKey, tables: &RowTables) -> (NodeVector<V>, u8) {
        let group = self.groups[(key.address() / 32) & (self.groups.len() - 1)];
        let line = &self.lines[group.rank(key.address()).min(self.lines.len() - 1)];
        let has_line = group.has(key.address()) & (line.0[0] == key.check());
        let line = unpacked(select_unpredictable(has_line, line, &NodeLine::NEW.pe), V::splat(0));
        let run = select_unpredictable(has_line, 0, run_in(self.runs, key));
        let other =
            NodeVector::<V>::after_run(usize::from(run >> 4), usize::from(run & 15), tables);
        let nodes = NodeVector::new(line.pe.or(other.pe), line.state.or(other.state));
        (nodes, select_unpredictable(has_line, HAS_LINE, run))
    }
}

impl NodeSource for FrozenStore<'_> {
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
    fn read<V: Vector>(&self, key: LineKey, tables: &RowTables, _: bool) -> (NodeVector<V>, u8) {
        self.tables.read(key, tables)
    }
}

impl CompactStore<'_> {
    /// The slots of a context's packed line and of its weights.
    #[inline(always)]
    fn slots(&self, key: LineKey) -> [usize; 2] {
        [key.slot(self.lines), key.moved(1).slot(self.lines)]
    }
}

impl NodeSource for CompactStore<'_> {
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
    fn read<V: Vector>(
        &self,
        key: LineKey,
        tables: &RowTables,
        has_child: bool,
    ) -> (NodeVector<V>, u8) {
        let [slot, beside] = self.slots(key);
        if self.lines[slot].0[0] == key.check() {
            let mut weights = &self.lines[beside];
            let has_weights = has_child && weights.0[0] == !key.check();
            weights = select_unpredictable(has_weights, weights, &NodeLine::NEW.pe);
            let weights = if has_child { V::load(weights).and(V::splat(!15)) } else { V::splat(0) };
            return (unpacked(&self.lines[slot], weights), HAS_LINE);
        }
        let run = run_in(self.runs, key);
        if let Some(shared) = self.shared
            && run == 0
        {
            return shared.read(key, tables);
        }
        (NodeVector::after_run(usize::from(run >> 4), usize::from(run & 15), tables), run)
    }
}

impl NodeStore for CompactStore<'_> {
    #[inline(always)]
    fn root_mut(&mut self, prefix: usize) -> &mut NodeLine {
        &mut self.root[prefix]
    }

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
        let [slot, beside] = self.slots(key);
        if found != HAS_LINE {
            // A context takes a busier one's slot only on its turn, so that chance strings do not
            // flood the tables, and a full table still adapts.
            let turn = self.clock ^ key.check() as u32;
            let run = &mut self.runs[key.slot(self.runs)];
            let first = key.check() as u16 & 0xff00 | (nibble as u16) << 4 | 1;
            if found == 0 {
                let may_take = keep & ((run_visits(run) < 2) | (turn & 7 == 0));
                *run = select_unpredictable(may_take, first, *run);
                return;
            }
            if usize::from(found >> 4) == nibble {
                *run = first + u16::from(found & 15).min(14);
                return;
            }
            if line_visits(&self.lines[slot]) >= 4 + 2 * u32::from(found & 15) && turn & 15 != 0 {
                *run = first;
                return;
            }
            *run = 0;
        }
        let pe = learned.pe.max(V::splat(-16376)).min(V::splat(16376)).add(V::splat(4));
        with_check(pe.shl::<1>().and(V::splat(!15)).or(learned.count()), key.check())
            .store(&mut self.lines[slot]);
        if has_child {
            // Weights have no visits, so they give way to any line of estimates.
            with_check(learned.state.and(V::splat(!15)), !key.check())
                .store(&mut self.lines[beside]);
        }
    }
}
