//! The context trees of a binarized estimator.

use super::bit::Bit;
use crate::Result;
use crate::distributions::recoding::Recoding;
use crate::distributions::states::space::MAX_BITS;
use crate::tree::{Binary, ContextBits, Counts, Lane, Tree, TreePath, Weighting};

/// The trees of all components, and scratch space for walking them.
pub struct Forest {
    pub tree: Tree<Binary, Weighting>,
    path: TreePath<Binary>,
    context: [u64; MAX_BITS / 64],
}

impl Forest {
    pub fn new(tree: Tree<Binary, Weighting>) -> Self {
        Self { tree, path: TreePath::default(), context: Default::default() }
    }

    #[inline(always)]
    pub fn predict(&mut self, bit: &Bit, state: &[u64]) -> [f64; 2] {
        self.tree.predict(&mut self.path, bit.root, bit.context(state, &mut self.context), 0)
    }

    /// Learns one value, and returns its probability.
    #[inline(always)]
    pub fn learn(&mut self, bit: &Bit, state: &[u64], value: u32) -> Result<f64> {
        let context = bit.context(state, &mut self.context);
        self.tree.learn(&mut self.path, bit.root, context, value)
    }

    /// Learns each lane's value.
    pub fn learn_abreast(&mut self, lanes: &mut [Lane]) -> Result<()> {
        self.tree.learn_abreast(&mut self.path, lanes)
    }

    /// Learns counts of zeros and ones, and returns log₂ of their probability. In `bulk` it only
    /// counts and returns zero, and the trees must be reweighed.
    #[inline]
    pub fn count(
        &mut self,
        root: usize,
        context: ContextBits,
        counts: [f64; 2],
        bulk: bool,
    ) -> Result<f64> {
        let Self { tree, path, .. } = self;
        let mut log2 = 0.0;
        for (value, count) in (0..).zip(counts).filter(|&(_, count)| count > 0.0) {
            if bulk {
                tree.add(path, root, context, value, count)?;
            } else if count == 1.0 {
                log2 += libm::log2(tree.learn(path, root, context, value)?);
            } else {
                log2 += tree.learn_repeated(path, root, context, value, count)?;
            }
        }
        Ok(log2)
    }

    /// The probability of `value`, and what an occurrence of it would do.
    ///
    /// An occurrence raises a mixture by the variance of its parts' predictions over their mean, so
    /// each node adds only positive terms to the rise of the nodes below it.
    pub fn recoding(&mut self, bit: &Bit, state: &[u64], value: usize) -> (f64, Recoding) {
        let Self { tree, path, context } = self;
        tree.locate(path, bit.root, bit.context(state, context));
        // An unseen context's estimate would go from 1/2 to 3/4.
        let (mut hit, mut miss, mut rise) = (0.5, 0.5, 0.25);
        for (_, counts, shares) in
            tree.shares_along(path.nodes(), path.fork(), bit.context_len).rev()
        {
            let (stop, descend) = (shares.stop / shares.sum, shares.descend / shares.sum);
            let total = counts.total() + 1.0;
            let [pe, other] = [value, 1 - value].map(|at| (counts.0[at] + 0.5) / total);
            let gap = if pe < 0.5 { pe - hit } else { miss - other };
            let scaled =
                stop * pe * other / (total + 1.0) + descend * (hit * rise + stop * gap * gap);
            (hit, miss) = (stop * pe + descend * hit, stop * other + descend * miss);
            rise = scaled / hit;
        }
        (hit, Recoding { gain: rise / hit, miss: miss - rise })
    }
}
