//! The context trees of a binarized estimator.

use super::bit::Bit;
use crate::Result;
use crate::distributions::novelty::Novelty;
use crate::distributions::states::space::MAX_BITS;
use crate::tree::Probe;
use crate::tree::{Binary, Context, Rule, Tally, Tree, Weighting};

/// The trees of all components, and scratch space for walking them.
pub struct Forest {
    pub tree: Tree<Binary, Weighting>,
    probe: Probe<Binary>,
    context: [u64; MAX_BITS / 64],
}

impl Forest {
    pub fn new(tree: Tree<Binary, Weighting>) -> Self {
        Self { tree, probe: Probe::default(), context: Default::default() }
    }

    #[inline(always)]
    pub fn predict(&mut self, bit: &Bit, state: &[u64]) -> [f64; 2] {
        self.tree.predict(&mut self.probe.trail, bit.root, bit.context(state, &mut self.context), 0)
    }

    /// Learns one value, and returns its probability.
    #[inline(always)]
    pub fn learn(&mut self, bit: &Bit, state: &[u64], value: u32) -> Result<f64> {
        let context = bit.context(state, &mut self.context);
        self.tree.learn(&mut self.probe.trail, bit.root, context, value)
    }

    /// Learns counts of zeros and ones, and returns log₂ of their probability. In `bulk` it only
    /// counts and returns zero, and the trees must be reweighed.
    #[inline]
    pub fn count(
        &mut self,
        root: usize,
        context: Context,
        counts: [f64; 2],
        bulk: bool,
    ) -> Result<f64> {
        let Self { tree, probe: Probe { trail, .. }, .. } = self;
        let mut log2 = 0.0;
        for (value, count) in (0..).zip(counts).filter(|&(_, count)| count > 0.0) {
            if bulk {
                tree.add(trail, root, context, value, count)?;
            } else if count == 1.0 {
                log2 += libm::log2(tree.learn(trail, root, context, value)?);
            } else {
                log2 += tree.learn_repeated(trail, root, context, value, count)?;
            }
        }
        Ok(log2)
    }

    /// The probability of `value`, and what a sight of it would do.
    ///
    /// A sight raises a mixture by the variance of its parts' predictions over their mean, so
    /// each node adds only positive terms to the rise of the nodes below it.
    pub fn novelty(&mut self, bit: &Bit, state: &[u64], value: usize) -> (f64, Novelty) {
        let Self { tree, probe, context, .. } = self;
        let fork = probe.find(tree, bit.root, bit.gather(state, context), bit.context_len);
        // An unseen context's estimate would go from 1/2 to 3/4.
        let (mut hit, mut miss, mut rise) = (0.5, 0.5, 0.25);
        for (below, &index) in probe.trail.path().iter().rev().enumerate() {
            let node = match fork {
                Some(fork) if below == 0 => tree.cut(index, fork, bit.context_len)[0],
                _ => tree.nodes()[index as usize],
            };
            let (stop, go) = match node.levels {
                0 => continue,
                _ if u32::from(node.depth) == bit.context_len => (1.0, 0.0),
                levels => {
                    let shares = tree.rule.shares(node.weight, levels, &[]);
                    (shares.stop / shares.sum, shares.go / shares.sum)
                }
            };
            let total = node.tally.total() + 1.0;
            let [own, other] = [value, 1 - value].map(|at| (node.tally.0[at] + 0.5) / total);
            let gap = if own < 0.5 { own - hit } else { miss - other };
            let scaled = stop * own * other / (total + 1.0) + go * (hit * rise + stop * gap * gap);
            (hit, miss) = (stop * own + go * hit, stop * other + go * miss);
            rise = scaled / hit;
        }
        (hit, Novelty { gain: rise / hit, miss: miss - rise })
    }
}
