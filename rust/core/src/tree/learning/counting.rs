//! Learning in bulk. Without a discount, CTW's block probability depends on the counts alone.

use std::f64::consts::LOG2_E;

use crate::support::odds::{Odds, log2_sum};
use crate::support::polling::pace;
use crate::tree::{Context, Rule, Tally, Trail, Tree, Weighting};
use crate::{Poll, Result};

/// log₂ of `from · (from + 1) · … · (from + steps - 1)`.
fn log2_rising(from: f64, steps: f64) -> f64 {
    if steps <= 8.0 && steps == f64::from(steps as u8) {
        return libm::log2((0..steps as u8).map(|step| from + f64::from(step)).product());
    }
    if from < 1e3 {
        return (libm::lgamma(from + steps) - libm::lgamma(from)) * LOG2_E;
    }
    // Stirling's series, arranged so that the two large terms do not cancel.
    let to = from + steps;
    let tail = |x: f64| (1.0 - 1.0 / (30.0 * x * x)) / (12.0 * x);
    let main = (from - 0.5) * libm::log1p(steps / from) + steps * (libm::log(to) - 1.0);
    (main + (tail(to) - tail(from))) * LOG2_E
}

impl<T: Tally, R: Rule> Tree<T, R> {
    /// Adds `count` sights of `symbol` to the counts, and leaves the weights for `reweigh`.
    #[inline]
    pub fn add(
        &mut self,
        trail: &mut Trail<T>,
        root: usize,
        context: Context<'_>,
        symbol: u32,
        count: f64,
    ) -> Result<()> {
        self.locate(trail, root, context);
        self.complete(trail, root, context)?;
        let nodes = self.nodes.edit_many(trail.path().iter().copied());
        for &index in trail.path() {
            let node = &mut nodes[index as usize];
            if node.levels > 0 {
                node.tally.add(&mut self.entries, symbol, count);
            }
        }
        Ok(())
    }

    /// log₂ of the probability that a node's own estimator gave all that it has counted.
    pub fn log2_own(&self, tally: &T) -> f64 {
        let term = |count| log2_rising(self.settings.alpha, count);
        let mut sum = 0.0;
        if tally.entries() <= 2 {
            tally.for_each(&self.entries, &mut |_, count| sum += term(count));
        } else {
            // The order of a sum shows in its rounding, and must not depend on the order of arrival.
            let mut counts = Vec::with_capacity(tally.entries());
            tally.for_each(&self.entries, &mut |_, count| counts.push(count));
            counts.sort_unstable_by(f64::total_cmp);
            sum = counts.into_iter().map(term).sum();
        }
        sum - log2_rising(self.pseudo_total(), tally.total())
    }
}

impl<T: Tally> Tree<T, Weighting> {
    /// Sets a root's weights from its counts, and returns log₂ of its block probability.
    ///
    /// Equal counts give equal results, bit for bit, however they were learned.
    pub fn reweigh(&mut self, root: usize, poll: Poll<'_>) -> Result<f64> {
        let Some(root) = self.root(root) else { return Ok(0.0) };
        let mut pending = vec![(root.node, false)];
        let mut finished: Vec<f64> = Vec::new();
        let mut visits = 0;
        while let Some((index, children_done)) = pending.pop() {
            visits += 1;
            pace(visits, poll)?;
            let node = self.nodes[index as usize];
            if u32::from(node.depth) == root.len {
                finished.push(self.log2_own(&node.tally));
            } else if !children_done {
                pending.extend([
                    (index, true),
                    (node.children[1], false),
                    (node.children[0], false),
                ]);
            } else {
                let mut block: f64 = finished.drain(finished.len() - 2..).sum();
                if node.levels > 0 {
                    let (prior, own) = (self.rule.prior(node.levels), self.log2_own(&node.tally));
                    self.nodes.reserve(0, 1)?;
                    self.nodes.edit(index).weight = prior * Odds::from_log2(own - block);
                    block = log2_sum(own + prior.log2(), block) - prior.plus_one().log2();
                }
                finished.push(block);
            }
        }
        Ok(finished[0])
    }

    /// Learns `count` sights of `symbol` in one pass, and returns log₂ of their probability.
    pub fn learn_repeated(
        &mut self,
        trail: &mut Trail<T>,
        root: usize,
        context: Context<'_>,
        symbol: u32,
        count: f64,
    ) -> Result<f64> {
        self.locate(trail, root, context);
        self.complete(trail, root, context)?;
        let (alpha, pseudo_total) = (self.settings.alpha, self.pseudo_total());
        let mut deeper = None;
        for &index in trail.path().iter().rev() {
            let node = self.nodes.edit(index);
            if node.levels == 0 {
                continue;
            }
            let total = node.tally.total() + pseudo_total;
            let seen = node.tally.add(&mut self.entries, symbol, count) + alpha;
            let own = log2_rising(seen, count) - log2_rising(total, count);
            deeper = Some(deeper.map_or(own, |deeper| {
                let odds = node.weight;
                node.weight = odds * Odds::from_log2(own - deeper);
                let sum = odds.plus_one();
                log2_sum(own + (odds / sum).log2(), deeper - sum.log2())
            }));
        }
        Ok(deeper.unwrap_or(0.0))
    }
}
