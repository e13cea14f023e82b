//! The CTW probability of a piece, to which stretches of symbols can be added in any order.

use std::ops::Range;

use super::skeleton::Skeleton;
use crate::Result;
use crate::analysis::special::log2_add;
use crate::support::memory::try_filled;

#[derive(Debug, Clone, Copy, Default)]
struct PieceContext {
    total: u32,
    is_stale: bool,
    /// The symbols' terms of log₂ Pe, the sum of the children's log₂ Pw, and log₂ Pw.
    terms: f64,
    below: f64,
    pw: f64,
}

pub struct Piece<'a> {
    skeleton: &'a Skeleton,
    /// The depth in use, and for each cell the one that stands for it within that depth.
    depth: u32,
    lifted: Vec<u32>,
    /// Whether it takes the best tree in place of the mixture, which needs no logarithms.
    is_rough: bool,
    counts: Vec<u32>,
    /// What each cell has yet to take in, and for each level the cells that have any.
    arriving: Vec<u32>,
    waiting: Vec<Vec<u32>>,
    contexts: Vec<PieceContext>,
    stale: Vec<u32>,
    used_cells: Vec<u32>,
    log2_prior: (f64, f64),
}

impl<'a> Piece<'a> {
    pub fn new(skeleton: &'a Skeleton) -> Result<Self> {
        let (cells, split) = (skeleton.cells.len(), skeleton.prior.split);
        let mut piece = Self {
            skeleton,
            depth: 0,
            lifted: try_filled(0, cells)?,
            is_rough: false,
            counts: try_filled(0, cells)?,
            arriving: try_filled(0, cells)?,
            waiting: vec![Vec::new(); skeleton.depth() as usize + 1],
            contexts: try_filled(PieceContext::default(), skeleton.contexts.len())?,
            stale: Vec::new(),
            used_cells: Vec::new(),
            log2_prior: ((1.0 - split).log2(), split.log2()),
        };
        piece.set_detail(skeleton.depth(), false);
        Ok(piece)
    }

    /// Empties the piece, and sets its depth and whether it is rough.
    pub fn set_detail(&mut self, depth: u32, is_rough: bool) {
        self.clear();
        (self.depth, self.is_rough) = (depth, is_rough);
        for (at, cell) in self.skeleton.cells.iter().enumerate() {
            self.lifted[at] =
                if cell.level > depth { self.lifted[cell.parent as usize] } else { at as u32 };
        }
    }

    pub fn clear(&mut self) {
        for cell in self.used_cells.drain(..) {
            self.counts[cell as usize] = 0;
            self.contexts[self.skeleton.cells[cell as usize].context as usize] =
                PieceContext::default();
        }
    }

    /// log₂ Pw of these symbols alone.
    pub fn of(&mut self, span: Range<usize>) -> f64 {
        self.clear();
        self.add(span)
    }

    /// Takes in more symbols, and returns log₂ Pw of all.
    pub fn add(&mut self, span: Range<usize>) -> f64 {
        let Skeleton { block, tallies, .. } = self.skeleton;
        let blocks = span.start.div_ceil(*block)..span.end / block;
        if blocks.is_empty() {
            self.count(span);
        } else {
            self.count(span.start..blocks.start * block);
            self.count(blocks.end * block..span.end);
            for &(cell, count) in tallies[blocks].iter().flatten() {
                self.arrive(self.lifted[cell as usize], count);
            }
        }
        (0..=self.depth).rev().for_each(|level| self.settle(level));
        self.contexts[0].pw
    }

    #[inline(always)]
    fn count(&mut self, span: Range<usize>) {
        for &cell in &self.skeleton.cell_of[span] {
            self.arrive(self.lifted[cell as usize], 1);
        }
    }

    #[inline(always)]
    fn arrive(&mut self, cell: u32, count: u32) {
        let arriving = &mut self.arriving[cell as usize];
        if *arriving == 0 {
            self.waiting[self.skeleton.cells[cell as usize].level as usize].push(cell);
        }
        *arriving += count;
    }

    /// Brings one level up to date, and passes its changes to the level above.
    #[inline(always)]
    fn settle(&mut self, level: u32) {
        let Skeleton { cells, contexts, terms: [of_count, of_total], .. } = self.skeleton;
        while let Some(at) = self.waiting[level as usize].pop() {
            let (cell, more) =
                (cells[at as usize], std::mem::take(&mut self.arriving[at as usize]));
            let (count, context) =
                (&mut self.counts[at as usize], &mut self.contexts[cell.context as usize]);
            if *count == 0 {
                self.used_cells.push(at);
            }
            context.terms += of_count.of(*count + more) - of_count.of(*count);
            *count += more;
            context.total += more;
            if !std::mem::replace(&mut context.is_stale, true) {
                self.stale.push(cell.context);
            }
            if level > 0 {
                self.arrive(cell.parent, more);
            }
        }
        for at in self.stale.drain(..) {
            let ((parent, is_inner), context) =
                (contexts[at as usize], &mut self.contexts[at as usize]);
            let mut pw = context.terms - of_total.of(context.total);
            if is_inner && level < self.depth {
                let (stop, split) = (self.log2_prior.0 + pw, self.log2_prior.1 + context.below);
                pw = if self.is_rough { stop.max(split) } else { log2_add(stop, split) };
            }
            let change = pw - std::mem::replace(&mut context.pw, pw);
            context.is_stale = false;
            if level > 0 {
                self.contexts[parent as usize].below += change;
            }
        }
    }
}
