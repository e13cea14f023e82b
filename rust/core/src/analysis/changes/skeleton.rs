//! The contexts that any piece may use, and the cell that each symbol counts in.

use crate::Result;
use crate::analysis::context_counts::ContextCounts;
use crate::analysis::special::RisingLogs;
use crate::analysis::weighing::TreePrior;
use crate::support::memory::{try_copy, try_filled};
use crate::support::polling::Pacer;

/// A context below the least depth is kept if the whole sequence's tree has it with this chance.
const LIKELY: f64 = 0.2;
/// The counts whose terms of Pe are in a table.
const TABULATED: usize = 1 << 13;
/// A block has this many symbols for each cell, so that its tally is much shorter than it is.
const BLOCK_PER_CELL: usize = 8;

/// A context with a symbol that followed it.
#[derive(Debug, Clone, Copy)]
pub struct SkeletonCell {
    pub context: u32,
    /// The same symbol in the parent context.
    pub parent: u32,
    pub level: u32,
}

pub struct Skeleton {
    pub prior: TreePrior,
    pub terms: [RisingLogs; 2],
    /// For each context, its parent and whether it has children.
    pub contexts: Vec<(u32, bool)>,
    pub cells: Vec<SkeletonCell>,
    /// For each level, the cells down to it.
    pub cells_within: Vec<usize>,
    /// The deepest cell of each symbol.
    pub cell_of: Vec<u32>,
    /// The cells and counts of each whole block of this many symbols.
    pub block: usize,
    pub tallies: Vec<Vec<(u32, u32)>>,
}

impl Skeleton {
    /// All contexts of up to `least_depth` symbols, and the longer ones that the data wants.
    pub fn new(
        counts: &ContextCounts,
        prior: TreePrior,
        least_depth: u32,
        pacer: &mut Pacer<'_>,
    ) -> Result<Self> {
        let terms = prior.terms(counts.alphabet, TABULATED.min(counts.cell_of.len()));
        let reach = counts.reach(prior, pacer)?;
        let (mut contexts, mut cells, mut cells_within) = (Vec::new(), Vec::new(), Vec::new());
        let mut kept_context = try_filled(0, counts.contexts.len())?;
        let mut kept_cell = try_filled(0, counts.cells.len())?;
        for (at, context) in counts.contexts.iter().enumerate() {
            pacer.add(16 * context.cells.len())?;
            let (level, parent) = (context.level, kept_context[context.parent as usize]);
            let is_kept = level <= least_depth || reach[at] >= LIKELY;
            if is_kept {
                kept_context[at] = contexts.len() as u32;
                contexts.try_reserve(1)?;
                contexts.push((parent, false));
                contexts[parent as usize].1 |= at > 0;
                cells.try_reserve(context.cells.len())?;
                cells_within.resize(cells_within.len().max(level as usize + 1), 0);
                cells_within[level as usize] += context.cells.len();
            }
            for (cell, counted) in context.cells.clone().zip(counts.cells_of(context)) {
                let parent = kept_cell[counts.cell(context.parent, counted.symbol) as usize];
                kept_cell[cell as usize] = if is_kept { cells.len() as u32 } else { parent };
                cells.extend(is_kept.then_some(SkeletonCell {
                    context: kept_context[at],
                    parent,
                    level,
                }));
            }
        }
        (1..cells_within.len()).for_each(|level| cells_within[level] += cells_within[level - 1]);
        let mut cell_of = try_copy(&counts.cell_of)?;
        cell_of.iter_mut().for_each(|cell| *cell = kept_cell[*cell as usize]);

        let block = (BLOCK_PER_CELL * cells.len() / 2).next_power_of_two().max(256);
        let (mut tally, mut tallies) = (try_filled(0u32, cells.len())?, Vec::new());
        for block in cell_of.chunks_exact(block) {
            pacer.add(block.len())?;
            block.iter().for_each(|&cell| tally[cell as usize] += 1);
            let counted = (0..).zip(tally.iter_mut().map(std::mem::take));
            tallies.push(counted.filter(|&(_, count)| count > 0).collect());
        }
        Ok(Self { prior, terms, contexts, cells, cells_within, cell_of, block, tallies })
    }

    /// The symbols in the longest context.
    pub fn depth(&self) -> u32 {
        self.cells_within.len() as u32 - 1
    }

    /// The number of symbols.
    pub fn len(&self) -> usize {
        self.cell_of.len()
    }
}
