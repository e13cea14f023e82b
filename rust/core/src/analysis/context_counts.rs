//! What followed each context in a whole sequence, counted once and then weighed under many priors.
//!
//! The online tree in `tree` holds weights for one prior and one depth. This one holds only counts,
//! ends where a context has had one symbol alone, and knows which leaf each symbol lies in.

use std::ops::Range;

use crate::sequences::{GAP, check_symbols};
use crate::support::memory::{append, over_cap, try_filled};
use crate::support::polling::Pacer;
use crate::{Error, Result};

/// The most bits of context and symbol that are counted in a flat table.
const MAX_FLAT_BITS: u32 = 22;

/// A context. Parents come before their children, and the children of one are together.
#[derive(Debug, Clone)]
pub struct CountedContext {
    pub parent: u32,
    pub level: u32,
    pub total: u32,
    /// Its places in `cells`.
    pub cells: Range<u32>,
    pub children: Range<u32>,
    /// Whether it stands for the symbols whose context ends here, at a gap or a start.
    pub is_start: bool,
}

/// How often a symbol followed a context. A context's cells are in order of symbol.
#[derive(Debug, Clone, Copy)]
pub struct CountedSymbol {
    pub symbol: u32,
    pub count: u32,
}

/// Symbols that are equal and have equal contexts: where one of them is, and how many there are.
#[derive(Debug, Clone, Copy)]
struct Occurrences {
    symbol: u32,
    position: u32,
    count: u32,
    /// Their number among the groups.
    group: u32,
}

pub struct ContextCounts {
    pub alphabet: u32,
    pub contexts: Vec<CountedContext>,
    pub cells: Vec<CountedSymbol>,
    /// For each symbol that is no gap, its cell in its leaf.
    pub cell_of: Vec<u32>,
}

/// The deepest tree of `alphabet` symbols that has at most `most` contexts, or depth one.
pub fn depth_within(most: usize, alphabet: u32) -> u32 {
    most.max(1).ilog(alphabet as usize).max(1)
}

/// The groups of equal symbols in equal contexts, and the group of each symbol that is no gap.
fn gather(
    symbols: &[u32],
    alphabet: u32,
    depth: u32,
    pacer: &mut Pacer<'_>,
) -> Result<(Vec<Occurrences>, Vec<u32>)> {
    let width = (alphabet - 1).ilog2() + 1;
    let bits = width.saturating_mul(depth + 1);
    let is_flat = bits <= MAX_FLAT_BITS && 1 << bits <= 16 * symbols.len();
    let mut table = try_filled(GAP, if is_flat { 1 << bits } else { 1 })?;
    let (mut groups, mut group_of) = (Vec::<Occurrences>::new(), Vec::new());
    group_of.try_reserve_exact(symbols.len())?;
    let (mut code, mut known, mask) = (0usize, 0u32, table.len() - 1);
    for (position, &symbol) in (0..).zip(symbols) {
        pacer.add(2)?;
        if symbol == GAP {
            known = 0;
            continue;
        }
        (code, known) = ((code << width | symbol as usize) & mask, known + 1);
        let mut alone = GAP;
        let group = if is_flat && known > depth { &mut table[code] } else { &mut alone };
        if *group == GAP {
            *group = groups.len() as u32;
            append(&mut groups, &[Occurrences { symbol, position, count: 0, group: *group }])?;
        }
        groups[*group as usize].count += 1;
        group_of.push(*group);
    }
    Ok((groups, group_of))
}

/// A stable sort by a symbol or a gap, with its scratch space.
struct GroupSorter {
    alphabet: u32,
    keyed: Vec<(u32, Occurrences)>,
    /// The last sort's keys in order, each with the place at which its groups end.
    runs: Vec<(u32, usize)>,
}

impl GroupSorter {
    fn sort(
        &mut self,
        groups: &mut [Occurrences],
        key: impl Fn(&Occurrences) -> u32,
    ) -> Result<()> {
        let Self { alphabet, keyed, runs } = self;
        keyed.clear();
        keyed.try_reserve(groups.len())?;
        keyed.extend(groups.iter().map(|group| (key(group), *group)));
        runs.clear();
        if *alphabet as usize > 4 * groups.len() {
            keyed.sort_by_key(|&(key, _)| key);
            groups.iter_mut().zip(&*keyed).for_each(|(group, keyed)| *group = keyed.1);
            let mut end = 0;
            for same in keyed.chunk_by(|a, b| a.0 == b.0) {
                end += same.len();
                append(runs, &[(same[0].0, end)])?;
            }
            return Ok(());
        }
        runs.try_reserve(*alphabet as usize + 1)?;
        runs.extend((0..*alphabet).chain([GAP]).map(|key| (key, 0)));
        keyed.iter().for_each(|&(key, _)| runs[key.min(*alphabet) as usize].1 += 1);
        runs.iter_mut().fold(0, |start, run| start + std::mem::replace(&mut run.1, start));
        for &(key, group) in &*keyed {
            let place = &mut runs[key.min(*alphabet) as usize].1;
            groups[*place] = group;
            *place += 1;
        }
        let mut last = 0;
        runs.retain(|&(_, end)| std::mem::replace(&mut last, end) < end);
        Ok(())
    }
}

impl ContextCounts {
    /// Counts contexts of up to `depth` symbols. One that came fewer than `rare` times is a leaf.
    pub fn new(
        symbols: &[u32],
        (alphabet, depth, rare): (u32, u32, u32),
        max_bytes: usize,
        pacer: &mut Pacer<'_>,
    ) -> Result<Self> {
        if alphabet < 2 || symbols.len() >= 1 << 31 || symbols.iter().all(|&symbol| symbol == GAP) {
            let why = "this takes from 1 to 2^31 symbols, of an alphabet of two or more";
            return Err(Error::Argument(why.into()));
        }
        check_symbols(symbols, alphabet)?;
        let (mut groups, mut cell_of) = gather(symbols, alphabet, depth, pacer)?;
        let mut cell_of_group = try_filled(0, groups.len())?;
        let mut sorter = GroupSorter { alphabet, keyed: Vec::new(), runs: Vec::new() };
        // Stable sorts then keep each context's groups in order of symbol.
        sorter.sort(&mut groups, |group| group.symbol)?;
        let root = CountedContext {
            parent: 0,
            level: 0,
            total: 0,
            cells: 0..0,
            children: 0..0,
            is_start: false,
        };
        let (mut contexts, mut cells) = (vec![root.clone()], Vec::new());
        let mut pending = vec![(0, 0..groups.len())];
        while let Some((at, span)) = pending.pop() {
            pacer.add(16 * span.len() + 64)?;
            let (groups, first_child) = (&mut groups[span.clone()], contexts.len() as u32);
            let (context, first_cell) = (&mut contexts[at as usize], cells.len() as u32);
            cells.try_reserve(groups.len().min(alphabet as usize))?;
            for same in groups.chunk_by(|a, b| a.symbol == b.symbol) {
                let mut count = 0;
                for group in same {
                    count += group.count;
                    cell_of_group[group.group as usize] = cells.len() as u32;
                }
                cells.push(CountedSymbol { symbol: same[0].symbol, count });
                context.total += count;
            }
            context.cells = first_cell..cells.len() as u32;
            let level = context.level + 1;
            if level > depth || context.is_start || context.cells.len() == 1 || context.total < rare
            {
                continue;
            }
            let earlier = |group: &Occurrences| {
                group.position.checked_sub(level).map_or(GAP, |at| symbols[at as usize])
            };
            sorter.sort(groups, earlier)?;
            contexts.try_reserve(sorter.runs.len())?;
            let mut from = span.start;
            for &(symbol, end) in &sorter.runs {
                pending.push((contexts.len() as u32, from..span.start + end));
                let is_start = symbol == GAP;
                contexts.push(CountedContext { parent: at, level, is_start, ..root.clone() });
                from = span.start + end;
            }
            contexts[at as usize].children = first_child..contexts.len() as u32;
            if size_of_val(&contexts[..]) + size_of_val(&cells[..]) > max_bytes {
                return Err(over_cap(max_bytes));
            }
        }
        cell_of.iter_mut().for_each(|place| *place = cell_of_group[*place as usize]);
        Ok(Self { alphabet, contexts, cells, cell_of })
    }

    pub fn cells_of(&self, context: &CountedContext) -> &[CountedSymbol] {
        &self.cells[context.cells.start as usize..context.cells.end as usize]
    }

    /// The cell of a symbol that followed a context.
    pub fn cell(&self, context: u32, symbol: u32) -> u32 {
        let context = &self.contexts[context as usize];
        context.cells.start + self.cells_of(context).partition_point(|it| it.symbol < symbol) as u32
    }
}
