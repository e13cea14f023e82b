//! One node's arithmetic. Coded data depends on the exact order of these operations.

use super::{Entry, Node, Outcome, Rule, Shares, Tally};
use crate::estimators::arena::Arena;

/// The pseudo-counts.
#[derive(Debug, Clone, Copy)]
pub(super) struct Prior {
    pub each: f64,
    pub total: f64,
}

impl Prior {
    /// The prediction from a node's own counts alone.
    #[inline(always)]
    pub fn own<T: Tally>(self, tally: &T, entries: &[Entry], symbol: u32) -> T::Lanes {
        let (mut lanes, total) = (tally.lanes(entries, symbol), tally.total() + self.total);
        lanes.as_mut().iter_mut().for_each(|lane| *lane = (*lane + self.each) / total);
        lanes
    }

    /// An inner node's prediction, given that of the nodes below it.
    #[inline(always)]
    pub fn mix<T: Tally, R: Rule>(
        self,
        rule: &R,
        node: &Node<T, R::Weight>,
        entries: &[Entry],
        spill: &[f64],
        symbol: u32,
        deeper: T::Lanes,
    ) -> T::Lanes {
        if node.levels == 0 || rule.is_negligible(node.weight) {
            return deeper;
        }
        let (per_count, go) =
            self.factors(&node.tally, rule.shares(node.weight, node.levels, spill));
        let mut lanes = node.tally.lanes(entries, symbol);
        for (lane, deeper) in lanes.as_mut().iter_mut().zip(deeper.as_ref()) {
            *lane = (*lane + self.each) * per_count + go * deeper;
        }
        lanes
    }

    /// What multiplies a node's counts, and what its deeper nodes' prediction, by one division.
    #[inline(always)]
    pub fn factors(self, tally: &impl Tally, shares: Shares) -> (f64, f64) {
        let total = tally.total() + self.total;
        let unit = 1.0 / (shares.sum * total);
        (shares.stop * unit, shares.go * total * unit)
    }
}

/// What the nodes of a path need to learn one symbol.
pub(super) struct Learner<'a, R> {
    pub rule: &'a R,
    pub prior: Prior,
    pub discounts: bool,
    /// The share of its counts that a node keeps.
    pub kept: f64,
    pub symbol: u32,
    pub entries: &'a mut Arena<Entry>,
    pub spill: &'a mut Arena<f64>,
}

impl<R: Rule> Learner<'_, R> {
    /// Counts the symbol, and returns its count before.
    #[inline(always)]
    pub fn count<T: Tally>(&mut self, tally: &mut T) -> f64 {
        if !self.discounts {
            return tally.add(self.entries, self.symbol, 1.0);
        }
        let old = tally.count(self.entries, self.symbol);
        tally.scale(self.entries, self.kept);
        tally.add(self.entries, self.symbol, 1.0);
        old
    }

    /// Takes a leaf's prediction through the nodes `above` it, each of which learns on the way.
    #[inline(always)]
    pub fn climb<T: Tally>(
        mut self,
        nodes: &mut [Node<T, R::Weight>],
        above: impl Iterator<Item = u32>,
        mut lanes: T::Lanes,
    ) -> T::Lanes {
        let mut deeper = T::lane(&lanes, self.symbol);
        for index in above {
            let node = &mut nodes[index as usize];
            if self.rule.is_negligible(node.weight) {
                self.learn(node, deeper);
                continue;
            }
            lanes = self.prior.mix(self.rule, node, self.entries, self.spill, self.symbol, lanes);
            self.learn(node, deeper);
            deeper = T::lane(&lanes, self.symbol);
        }
        lanes
    }

    /// Updates an inner node, given what the nodes below it gave the symbol.
    #[inline(always)]
    pub fn learn<T: Tally>(&mut self, node: &mut Node<T, R::Weight>, deeper: f64) {
        if node.levels > 0 {
            let total = node.tally.total() + self.prior.total;
            let own = self.count(&mut node.tally) + self.prior.each;
            let seen = Outcome { own, total, deeper };
            self.rule.learn(&mut node.weight, node.levels, self.spill, seen);
        }
    }
}
