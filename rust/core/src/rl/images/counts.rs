//! A pixel's counts, small enough that a node fits a cache line.

use crate::support::undo_vec::UndoVec;
use crate::tree::{CountEntry, Counts, Sparse};

/// Counts from which a pass works out the probability of one value, and of all the others.
pub trait PixelCounts: Counts {
    /// The probability of the value asked about, and one minus it.
    fn chances(pw: &Self::PerSymbol) -> [f64; 2];
}

impl PixelCounts for Sparse {
    #[inline(always)]
    fn chances(&[hit]: &[f64; 1]) -> [f64; 2] {
        [hit, 1.0 - hit]
    }
}

/// Counts of exactly `N` values, for a tree with a pseudo-count of `1/N` and no discount.
///
/// The second result of a pass lumps the other values together. Most pixels are all but certain,
/// and there only that result keeps its digits.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(8))]
pub struct InlineCounts<const N: usize> {
    total: u32,
    counts: [u32; N],
}

impl<const N: usize> PixelCounts for InlineCounts<N> {
    #[inline(always)]
    fn chances(pw: &[f64; 2]) -> [f64; 2] {
        *pw
    }
}

impl<const N: usize> Counts for InlineCounts<N> {
    type PerSymbol = [f64; 2];
    const DENSE: bool = false;
    const EMPTY: Self = Self { total: 0, counts: [0; N] };

    #[inline(always)]
    fn total(&self) -> f64 {
        self.total.into()
    }

    #[inline(always)]
    fn per_symbol(&self, _: &[CountEntry], symbol: u32) -> [f64; 2] {
        let count = f64::from(self.counts[symbol as usize % N]);
        // The tree adds one pseudo-count to each result, and the others have N - 1 between them.
        [count, self.total() - count + (N - 2) as f64 / N as f64]
    }

    #[inline(always)]
    fn add(&mut self, _: &mut UndoVec<CountEntry>, symbol: u32, amount: f64) -> f64 {
        let count = &mut self.counts[symbol as usize % N];
        self.total = self.total.saturating_add(amount as u32);
        std::mem::replace(count, count.saturating_add(amount as u32)).into()
    }

    fn scale(&mut self, _: &mut UndoVec<CountEntry>, factor: f64) {
        self.counts = self.counts.map(|count| (f64::from(count) * factor) as u32);
        self.total = self.counts.iter().sum();
    }

    fn for_each(&self, _: &[CountEntry], visit: &mut impl FnMut(u32, f64)) {
        let seen = (0..).zip(self.counts).filter(|&(_, count)| count > 0);
        seen.for_each(|(symbol, count)| visit(symbol, count.into()));
    }

    #[inline(always)]
    fn pick(pw: &[f64; 2], _: u32) -> f64 {
        pw[0]
    }
}
