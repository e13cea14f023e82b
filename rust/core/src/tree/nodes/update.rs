//! One node's arithmetic. Coded data depends on the exact order of these operations.

use crate::support::arena::Arena;
use crate::tree::{Entry, Node, Outcome, Rule, Shares, Tally};

/// What a path predicted before it learned a symbol.
#[derive(Debug, Clone, Copy)]
pub struct Prediction<T: Tally> {
    /// The probability of each symbol, if the tally is dense.
    pub lanes: T::Lanes,
    /// That of the symbol that came. Working it out beside the others is quicker than picking
    /// it from them at each node, and a caller that needs no more pays for no more.
    pub came: f64,
}

/// The pseudo-counts.
#[derive(Debug, Clone, Copy)]
pub(in crate::tree) struct Prior {
    pub each: f64,
    pub total: f64,
}

impl Prior {
    /// The prediction from a node's own counts alone.
    #[inline(always)]
    pub fn own<T: Tally>(self, tally: &T, entries: &[Entry], symbol: u32) -> T::Lanes {
        let mut lanes = tally.lanes(entries, symbol);
        lanes.as_mut().iter_mut().for_each(|lane| *lane = self.share(tally, *lane));
        lanes
    }

    #[inline(always)]
    fn share(self, tally: &impl Tally, count: f64) -> f64 {
        (count + self.each) / (tally.total() + self.total)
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
        let factors = self.factors(&node.tally, rule.shares(node.weight, node.levels, spill));
        self.blend_lanes::<T>(factors, node.tally.lanes(entries, symbol), deeper)
    }

    #[inline(always)]
    fn blend(self, (per_count, go): (f64, f64), count: f64, deeper: f64) -> f64 {
        (count + self.each) * per_count + go * deeper
    }

    #[inline(always)]
    fn blend_lanes<T: Tally>(
        self,
        factors: (f64, f64),
        mut lanes: T::Lanes,
        deeper: T::Lanes,
    ) -> T::Lanes {
        for (lane, &deeper) in lanes.as_mut().iter_mut().zip(deeper.as_ref()) {
            *lane = self.blend(factors, *lane, deeper);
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

/// What nodes need to learn.
pub(in crate::tree) struct Learner<'a, R> {
    pub rule: &'a mut R,
    pub prior: Prior,
    pub discounts: bool,
    /// The share of its counts that a node keeps.
    pub kept: f64,
    pub entries: &'a mut Arena<Entry>,
    pub spill: &'a mut [f64],
}

impl<R: Rule> Learner<'_, R> {
    /// Calls `work`, which is compiled once more for the common case of no discount.
    #[inline(always)]
    pub fn specialised<U>(self, work: impl FnOnce(Self) -> U) -> U {
        if self.discounts { work(self) } else { work(Self { discounts: false, ..self }) }
    }

    /// Takes a leaf's prediction through the nodes `above` it, each of which learns on the way.
    #[inline(always)]
    pub fn climb<T: Tally>(
        &mut self,
        nodes: &mut [Node<T, R::Weight>],
        leaf: u32,
        above: impl Iterator<Item = u32>,
        symbol: u32,
    ) -> Prediction<T> {
        let (prior, before) = (self.prior, nodes[leaf as usize].tally);
        let mut came = prior.share(&before, self.learn_leaf(&mut nodes[leaf as usize], symbol));
        let mut lanes = if T::DENSE { prior.own(&before, &[], 0) } else { T::Lanes::default() };
        for index in above.take_while(|_| R::MIXES) {
            let node = &mut nodes[index as usize];
            // A node without levels may learn into inline counts, which then go unread. That spares
            // the commonest case a test.
            if self.rule.is_negligible(node.weight) && (T::DENSE || node.levels > 0) {
                self.learn(node, symbol, came);
                continue;
            }
            if node.levels == 0 {
                continue;
            }
            let shares = self.rule.shares(node.weight, node.levels, self.spill);
            let (factors, before) = (prior.factors(&node.tally, shares), node.tally);
            came = prior.blend(factors, self.learn(node, symbol, came), came);
            if T::DENSE {
                lanes = prior.blend_lanes::<T>(factors, before.lanes(&[], 0), lanes);
            }
        }
        Prediction { lanes, came }
    }

    /// Updates a leaf, and returns the symbol's count before.
    #[inline(always)]
    pub fn learn_leaf<T: Tally>(&mut self, leaf: &mut Node<T, R::Weight>, symbol: u32) -> f64 {
        self.rule.learn_leaf(&mut leaf.weight);
        self.count(&mut leaf.tally, symbol)
    }

    /// Updates an inner node, given what the nodes below it gave the symbol. Returns the symbol's
    /// count before.
    #[inline(always)]
    pub fn learn<T: Tally>(
        &mut self,
        node: &mut Node<T, R::Weight>,
        symbol: u32,
        deeper: f64,
    ) -> f64 {
        let total = node.tally.total() + self.prior.total;
        let count = self.count(&mut node.tally, symbol);
        let seen = Outcome { own: count + self.prior.each, total, deeper };
        self.rule.learn(&mut node.weight, node.levels, self.spill, seen);
        count
    }

    #[inline(always)]
    fn count<T: Tally>(&mut self, tally: &mut T, symbol: u32) -> f64 {
        if !self.discounts {
            return tally.add(self.entries, symbol, 1.0);
        }
        let old = tally.count(self.entries, symbol);
        tally.scale(self.entries, self.kept);
        tally.add(self.entries, symbol, 1.0);
        old
    }
}
