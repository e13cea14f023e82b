//! Predicting and learning where each node's estimate backs off to its parent's.
//!
//! ```text
//! Pe(x) = (effective_count(n[x]) + pseudo_count(n) · alphabet · parent's Pe(x)) / denominator(n)
//! ```
//!
//! The root backs off to the uniform distribution. The levels of a run have seen the same symbols,
//! so they back off as one and share their Pe. Estimates thus flow from the root down, before
//! weights are updated from the leaf up.

use super::path::TreePath;
use crate::tree::rules::rule::Likelihoods;
use crate::tree::{Counts, NodeEstimator, Rule, Tree};

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// The share of a node's Pe that comes from its parent's.
    fn escape(&self, counts: &T) -> f64 {
        self.estimator.pseudo_count(counts) * f64::from(self.settings.alphabet)
            / self.estimator.denominator(counts)
    }

    /// Pw of `symbol` along a located path. It leaves each node's Pe in the path.
    pub(super) fn predict_backing_off(
        &self,
        path: &mut TreePath<T>,
        len: u32,
        symbol: u32,
    ) -> T::PerSymbol {
        let (mut pe, mut reaching, mut pw) = (1.0 / f64::from(self.settings.alphabet), 1.0, 0.0);
        path.inner = 0;
        for (index, counts, shares) in self.shares_along(&path.nodes[..path.len], path.fork, len) {
            if counts.total() > 0.0 {
                let count = self.estimator.effective_count(counts.count(&self.entries, symbol));
                pe = count / self.estimator.denominator(&counts) + self.escape(&counts) * pe;
            }
            path.mixed[path.inner] = (index, T::filled(pe));
            path.inner += 1;
            pw += reaching * shares.stop / shares.sum * pe;
            reaching *= shares.descend / shares.sum;
        }
        T::filled(pw + reaching * pe)
    }

    /// Learns the symbol that was just predicted along a complete path.
    pub(super) fn update_backing_off(&mut self, path: &TreePath<T>, symbol: u32) {
        let Some(((leaf, pe), above)) = path.mixed[..path.inner].split_last() else { return };
        let (nodes, mut updater) = self.updater(path.nodes().iter().copied());
        updater.learn_leaf(&mut nodes[*leaf as usize], symbol);
        let mut child_pw = T::pick(pe, symbol);
        for (index, pe) in above.iter().rev() {
            let (node, pe) = (&mut nodes[*index as usize], T::pick(pe, symbol));
            let shares = updater.rule.shares(node.weight, node.levels, updater.level_weights);
            let seen = Likelihoods { numerator: pe, denominator: 1.0, child_pw };
            updater.rule.learn(&mut node.weight, node.levels, updater.level_weights, seen);
            updater.count(&mut node.counts, symbol);
            child_pw = (shares.stop * pe + shares.descend * child_pw) / shares.sum;
        }
    }

    /// Adds each symbol's Pw along a located path to `out`.
    pub(super) fn distribution_backing_off(&self, path: &TreePath<T>, len: u32, out: &mut [f64]) {
        let nodes = Vec::from_iter(self.shares_along(path.nodes(), path.fork, len));
        // How much of Pw is the Pe of each node, and last how much passes them all.
        let (mut parts, mut reaching) = (Vec::new(), 1.0);
        for (_, _, shares) in &nodes {
            parts.push(reaching * shares.stop / shares.sum);
            reaching *= shares.descend / shares.sum;
        }
        // From the leaf up, each node hands its parent the part that escapes.
        let mut escaped = reaching;
        for ((_, counts, _), part) in nodes.iter().zip(parts).rev() {
            self.add_counts(counts, (part + escaped) / self.estimator.denominator(counts), out);
            escaped = (part + escaped) * self.escape(counts);
        }
        let common = escaped / f64::from(self.settings.alphabet);
        out.iter_mut().for_each(|probability| *probability += common);
    }
}
