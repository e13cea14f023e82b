//! Learning in bulk. Without a discount, CTW's block probability depends on the counts alone.

use super::path::TreePath;
use crate::support::odds::{Odds, log2_sum};
use crate::support::polling::Pacer;
use crate::tree::nodes::estimator::log2_rising;
use crate::tree::{ContextBits, Counts, NodeEstimator, Rule, Tree, Weighting};
use crate::{Poll, Result};

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Adds `count` occurrences of `symbol` to the counts, and leaves the weights for `reweigh`.
    #[inline]
    pub fn add(
        &mut self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits<'_>,
        symbol: u32,
        count: f64,
    ) -> Result<()> {
        self.locate(path, root, context);
        self.complete(path, root, context)?;
        let nodes = self.nodes.edit_many(path.nodes().iter().copied());
        for &index in path.nodes() {
            let node = &mut nodes[index as usize];
            if node.levels > 0 {
                node.counts.add(&mut self.entries, symbol, count);
            }
        }
        Ok(())
    }

    /// log₂ Pe of all that a node has counted.
    pub fn log2_pe(&self, counts: &T) -> f64 {
        self.estimator.log2_pe(counts, &self.entries)
    }
}

impl<T: Counts, E: NodeEstimator> Tree<T, Weighting, E> {
    /// Sets a root's weights from its counts, and returns log₂ of its block probability.
    ///
    /// Equal counts give equal results, bit for bit, however they were learned.
    pub fn reweigh(&mut self, root: usize, poll: Poll<'_>) -> Result<f64> {
        let Some(root) = self.root(root) else { return Ok(0.0) };
        let mut pending = vec![(root.node, false)];
        let mut finished: Vec<f64> = Vec::new();
        let mut pacer = Pacer::new(poll);
        while let Some((index, children_done)) = pending.pop() {
            pacer.step()?;
            let node = self.nodes[index as usize];
            if u32::from(node.depth) == root.len {
                finished.push(self.log2_pe(&node.counts));
            } else if !children_done {
                pending.extend([
                    (index, true),
                    (node.children[1], false),
                    (node.children[0], false),
                ]);
            } else {
                let mut pw: f64 = finished.drain(finished.len() - 2..).sum();
                if node.levels > 0 {
                    let (prior, pe) = (self.rule.prior(node.levels), self.log2_pe(&node.counts));
                    self.nodes.reserve(0, 1)?;
                    self.nodes.edit(index).weight = prior * Odds::from_log2(pe - pw);
                    pw = log2_sum(pe + prior.log2(), pw) - prior.plus_one().log2();
                }
                finished.push(pw);
            }
        }
        Ok(finished[0])
    }
}

impl<T: Counts> Tree<T, Weighting> {
    /// Learns `count` occurrences of `symbol` in one pass, and returns log₂ of their probability.
    pub fn learn_repeated(
        &mut self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits<'_>,
        symbol: u32,
        count: f64,
    ) -> Result<f64> {
        self.locate(path, root, context);
        self.complete(path, root, context)?;

        let mut child_pw = None;
        for &index in path.nodes().iter().rev() {
            let node = self.nodes.edit(index);
            if node.levels == 0 {
                continue;
            }
            let total = self.estimator.denominator(&node.counts);
            let alpha = self.estimator.pseudo_count(&node.counts);
            let seen = node.counts.add(&mut self.entries, symbol, count) + alpha;
            let pe = log2_rising(seen, count) - log2_rising(total, count);
            child_pw = Some(child_pw.map_or(pe, |child_pw| {
                let odds = node.weight;
                node.weight = odds * Odds::from_log2(pe - child_pw);
                let sum = odds.plus_one();
                log2_sum(pe + (odds / sum).log2(), child_pw - sum.log2())
            }));
        }
        Ok(child_pw.unwrap_or(0.0))
    }
}
