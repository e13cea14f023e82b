//! What followed each context in a whole sequence, counted once and then weighed under many priors.
//!
//! The online tree in `tree` holds weights for one prior and one depth. This one holds only counts,
//! ends where a context has had one symbol alone, and knows which leaf each symbol lies in.

use std::borrow::Borrow;
use std::ops::Range;

use super::special::{RisingLogs, log2_add};
use crate::sequences::{GAP, check_symbols};
use crate::support::memory::{append, over_cap, try_filled};
use crate::support::polling::Pacer;
use crate::{Error, Result};

/// The deepest tree that is chosen by itself.
const MAX_CHOSEN_DEPTH: u32 = 256;
/// A tree is deepened while more than this share of the data wants a longer context.
const DEEPENING_SHARE: f64 = 0.01;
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

/// A prior over trees and their distributions.
#[derive(Debug, Clone, Copy)]
pub struct TreePrior {
    pub alpha: f64,
    pub split: f64,
}

/// Symbols that are equal and have equal contexts: where one of them is, and how many there are.
#[derive(Debug, Clone, Copy)]
struct Occurrences {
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
            append(&mut groups, &[Occurrences { position, count: 0, group: *group }])?;
        }
        groups[*group as usize].count += 1;
        group_of.push(*group);
    }
    Ok((groups, group_of))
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
        let symbol_of = |group: &Occurrences| symbols[group.position as usize];
        // Stable sorts then keep each context's groups in order of symbol.
        groups.sort_by_key(symbol_of);
        let root = CountedContext {
            parent: 0,
            level: 0,
            total: 0,
            cells: 0..0,
            children: 0..0,
            is_start: false,
        };
        let (mut contexts, mut cells, mut keyed) = (vec![root.clone()], Vec::new(), Vec::new());
        let mut pending = vec![(0, 0..groups.len())];
        while let Some((at, span)) = pending.pop() {
            pacer.add(16 * span.len() + 64)?;
            let (groups, first_child) = (&mut groups[span.clone()], contexts.len() as u32);
            let (context, first_cell) = (&mut contexts[at as usize], cells.len() as u32);
            for same in groups.chunk_by(|a, b| symbol_of(a) == symbol_of(b)) {
                let count = same.iter().map(|group| group.count).sum();
                same.iter().for_each(|it| cell_of_group[it.group as usize] = cells.len() as u32);
                append(&mut cells, &[CountedSymbol { symbol: symbol_of(&same[0]), count }])?;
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
            keyed.clear();
            keyed.try_reserve(groups.len())?;
            keyed.extend(groups.iter().map(|group| (earlier(group), *group)));
            keyed.sort_by_key(|&(key, _)| key);
            groups.iter_mut().zip(&keyed).for_each(|(group, keyed)| *group = keyed.1);
            let mut from = span.start;
            for same in keyed.chunk_by(|a, b| a.0 == b.0) {
                pending.push((contexts.len() as u32, from..from + same.len()));
                contexts.try_reserve(1)?;
                contexts.push(CountedContext {
                    parent: at,
                    level,
                    is_start: same[0].0 == GAP,
                    ..root.clone()
                });
                from += same.len();
            }
            contexts[at as usize].children = first_child..contexts.len() as u32;
            if size_of_val(&contexts[..]) + size_of_val(&cells[..]) > max_bytes {
                return Err(over_cap(max_bytes));
            }
        }
        cell_of.iter_mut().for_each(|place| *place = cell_of_group[*place as usize]);
        Ok(Self { alphabet, contexts, cells, cell_of })
    }

    /// Doubles the depth for as long as the data wants longer contexts under the best of `priors`.
    /// `count` does [`new`](Self::new) for some settings.
    pub fn deepened<C: Borrow<Self>>(
        (alphabet, mut depth, rare): (u32, u32, u32),
        priors: &[TreePrior],
        pacer: &mut Pacer<'_>,
        mut count: impl FnMut((u32, u32, u32), &mut Pacer<'_>) -> Result<C>,
    ) -> Result<C> {
        loop {
            let counted = count((alphabet, depth, rare), pacer)?;
            let counts = counted.borrow();
            let reach = counts.reach(&counts.weigh(counts.best_prior(priors, pacer)?)?.1)?;
            let is_cut_off = |it: &CountedContext| {
                it.level == depth && it.cells.len() > 1 && it.total >= rare.max(4) && !it.is_start
            };
            let cut_off = counts.contexts.iter().zip(reach).filter(|(it, _)| is_cut_off(it));
            let wanting: f64 = cut_off.map(|(it, reach)| reach * f64::from(it.total)).sum();
            if depth >= MAX_CHOSEN_DEPTH || wanting <= DEEPENING_SHARE * counts.cell_of.len() as f64
            {
                return Ok(counted);
            }
            depth = MAX_CHOSEN_DEPTH.min(2 * depth);
        }
    }

    pub fn cells_of(&self, context: &CountedContext) -> &[CountedSymbol] {
        &self.cells[context.cells.start as usize..context.cells.end as usize]
    }

    /// The cell of a symbol that followed a context.
    pub fn cell(&self, context: u32, symbol: u32) -> u32 {
        let context = &self.contexts[context as usize];
        context.cells.start + self.cells_of(context).partition_point(|it| it.symbol < symbol) as u32
    }

    /// The terms of log₂ Pe, for a symbol's count and for a context's total.
    pub fn terms(&self, alpha: f64, most_tabulated: usize) -> [RisingLogs; 2] {
        let tabulated = most_tabulated.min(self.cell_of.len() + 1);
        [alpha, alpha * f64::from(self.alphabet)].map(|from| RisingLogs::new(from, tabulated))
    }

    /// log₂ Pw of all symbols, and each context's posterior chance to split if it is in the tree.
    pub fn weigh(&self, TreePrior { alpha, split }: TreePrior) -> Result<(f64, Vec<f64>)> {
        let [of_count, of_total] = self.terms(alpha, self.contexts.len().min(1024));
        let (stop, split, mut pw) = ((1.0 - split).log2(), split.log2(), 0.0);
        // A place holds the sum of the children's log₂ Pw until its context's turn comes.
        let mut chances = try_filled(0.0, self.contexts.len())?;
        for (at, context) in self.contexts.iter().enumerate().rev() {
            pw = self.cells_of(context).iter().map(|cell| of_count.of(cell.count)).sum::<f64>()
                - of_total.of(context.total);
            if !context.children.is_empty() {
                let below = split + chances[at];
                pw = log2_add(stop + pw, below);
                chances[at] = (below - pw).exp2();
            }
            if at > 0 {
                chances[context.parent as usize] += pw;
            }
        }
        Ok((pw, chances))
    }

    /// log₂ Pw under each prior.
    pub fn evidence(&self, priors: &[TreePrior], pacer: &mut Pacer<'_>) -> Result<Vec<f64>> {
        let work = 16 * self.contexts.len();
        priors
            .iter()
            .map(|&prior| pacer.add(work).and_then(|()| Ok(self.weigh(prior)?.0)))
            .collect()
    }

    pub fn best_prior(&self, priors: &[TreePrior], pacer: &mut Pacer<'_>) -> Result<TreePrior> {
        let scored = self.evidence(priors, pacer)?.into_iter().zip(priors);
        Ok(scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(priors[0], |best| *best.1))
    }

    /// Each context's posterior chance to be in the tree, from the chances to split.
    pub fn reach(&self, chances: &[f64]) -> Result<Vec<f64>> {
        let mut reach = try_filled(1.0, chances.len())?;
        for (at, context) in self.contexts.iter().enumerate().skip(1) {
            reach[at] = reach[context.parent as usize] * chances[context.parent as usize];
        }
        Ok(reach)
    }
}
