//! The distribution of a state's leading bits, from one visit to each node of their trees.
//!
//! It needs each bit's context to be all the bits before it. A prefix's place in the table is its
//! bits in reverse, so the contexts that share a node lie together, and so do their extensions.

use super::bit::Bit;
use crate::support::memory::try_filled;
use crate::tree::{Binary, Counts, Tree, Weighting};
use crate::{Poll, Result};

const EXPONENT: u64 = 0x7ff << 52;

/// The low `len` bits of `bits`, last first.
#[inline(always)]
pub fn reversed(bits: u64, len: u32) -> usize {
    bits.reverse_bits().unbounded_shr(64 - len) as usize
}

/// The probability of each value of `bits`, in the place of its reverse.
pub fn sweep(tree: &Tree<Binary, Weighting>, bits: &[Bit], poll: Poll<'_>) -> Result<Vec<f64>> {
    let mut masses = try_filled(0.0, 1 << bits.len())?;
    masses[0] = 1.0;
    for bit in bits {
        let len = bit.context_len;
        if len > 12 {
            poll()?;
        }
        let (zeros, ones) = masses.split_at_mut(1 << len);
        let mut extension = Extension { tree, len, zeros, ones };
        match tree.root(bit.root) {
            Some(root) => drop(extension.visit(root.node, 0, [0.0; 2], 1.0)),
            None => extension.split(0, len, |_| [0.5; 2]),
        }
        // After the prefix of the field's largest code, a one may be ruled out.
        let (largest, own) = (bit.slot.largest >> bit.place, bit.slot.width - 1 - bit.place);
        if largest & 1 == 0 {
            let start = reversed(largest >> 1, own) << (len - own);
            for (zero, one) in zeros[start..][..1 << (len - own)].iter_mut().zip(&mut ones[start..])
            {
                *zero += std::mem::take(one);
            }
        }
    }
    Ok(masses)
}

/// Shares each prefix's mass, which starts in `zeros`, between the two values of the next bit.
struct Extension<'a> {
    tree: &'a Tree<Binary, Weighting>,
    len: u32,
    zeros: &'a mut [f64],
    ones: &'a mut [f64],
}

impl Extension<'_> {
    /// Splits the prefixes whose places are `top` followed by any `free` bits. `chances` is asked
    /// about each value of those bits.
    #[inline(always)]
    fn split(&mut self, top: usize, free: u32, chances: impl Fn(i32) -> [f64; 2]) {
        let places = top << free..(top + 1) << free;
        let masses = self.zeros[places.clone()].iter_mut().zip(&mut self.ones[places]);
        for (at, (zero, one)) in (0..).zip(masses) {
            [*zero, *one] = chances(at).map(|chance| *zero * chance);
        }
    }

    /// Splits the prefixes that enter a node, whose first level is at depth `first`. The nodes above
    /// it predict `above`, and leave it the weight `reach`. Returns the place of a leaf below it.
    ///
    /// The prior gives each level of a run half of what the one above it has. A context that leaves
    /// the run has seen nothing below that level, and so the rest of its weight predicts a half.
    #[inline(always)]
    fn visit(&mut self, index: u32, first: u32, above: [f64; 2], reach: f64) -> usize {
        let node = &self.tree.nodes()[index as usize];
        if u32::from(node.depth) < self.len {
            return self.visit_inner(index, first, above, reach);
        }
        let (leaf, free, pe) = (reversed(node.key(), self.len), self.len - first, pe(node.counts));
        let (own, unit) = (leaf as i32 & ((1 << free) - 1), reach / f64::from(1 << free));
        self.split(leaf >> free, free, |at| {
            // The highest bit that differs is where the context leaves.
            let rest = f64::from_bits(f64::from(at ^ own).to_bits() & EXPONENT) * unit;
            [0, 1].map(|value| above[value] + (reach - rest) * pe[value] + 0.5 * rest)
        });
        leaf
    }

    fn visit_inner(&mut self, index: u32, first: u32, above: [f64; 2], reach: f64) -> usize {
        let node = &self.tree.nodes()[index as usize];
        self.tree.prefetch(node.children[1]);
        let (depth, pe) = (u32::from(node.depth), pe(node.counts));
        let with = |stop: f64, rest: f64| [0, 1].map(|at| above[at] + stop * pe[at] + 0.5 * rest);
        let descend = reach / (node.weight.value() + 1.0);
        let stop = node.weight.value() * descend;
        self.visit(node.children[0], depth + 1, with(stop, 0.0), descend);
        let leaf = self.visit(node.children[1], depth + 1, with(stop, 0.0), descend);
        let mut below = 1.0;
        for fork in first..depth {
            let (free, past) = (self.len - fork - 1, 1.0 / f64::from(2 << (depth - first)));
            let scale = stop / (1.0 - past);
            below *= 0.5;
            let chances = with(scale * (1.0 - below), descend + scale * (below - past));
            self.split(leaf >> free ^ 1, free, |_| chances);
        }
        leaf
    }
}

#[inline(always)]
fn pe(counts: Binary) -> [f64; 2] {
    counts.0.map(|count| (count + 0.5) / (counts.total() + 1.0))
}
