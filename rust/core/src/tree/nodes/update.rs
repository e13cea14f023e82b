//! One node's arithmetic. Coded data depends on the exact order of these operations.
//!
//! With the rule's shares, a node predicts Pw(x) = (stop · Pe(x) + descend · child Pw(x)) / sum.

use super::counts::{CountEntry, Counts};
use super::estimator::NodeEstimator;
use super::node::Node;
use crate::support::undo_vec::UndoVec;
use crate::tree::Rule;
use crate::tree::rules::rule::{Likelihoods, Shares};

/// What a path predicted before it learned a symbol.
#[derive(Debug, Clone, Copy)]
pub struct Prediction<T: Counts> {
    /// The probability of each symbol, if the counts are dense.
    pub all: T::PerSymbol,
    /// That of the symbol observed. Working it out beside the others is quicker than picking
    /// it from them at each node, and a caller that needs no more pays for no more.
    pub observed: f64,
}

/// Pe of a symbol that has occurred `count` times among `counts`.
#[inline(always)]
fn pe_of(estimator: impl NodeEstimator, counts: &impl Counts, count: f64) -> f64 {
    (estimator.effective_count(count) + estimator.pseudo_count(counts))
        / estimator.denominator(counts)
}

/// A leaf's prediction, which is its Pe.
#[inline(always)]
pub fn leaf_pw<T: Counts>(
    estimator: impl NodeEstimator,
    counts: &T,
    entries: &[CountEntry],
    symbol: u32,
) -> T::PerSymbol {
    let mut values = counts.per_symbol(entries, symbol);
    values.as_mut().iter_mut().for_each(|value| *value = pe_of(estimator, counts, *value));
    values
}

/// An inner node's Pw(x) in the form `(count + pseudo_count) · per_count + descend · child Pw(x)`,
/// which takes one division for all symbols.
#[derive(Debug, Clone, Copy)]
pub struct Blend<E> {
    estimator: E,
    pub pseudo_count: f64,
    pub per_count: f64,
    pub descend: f64,
}

impl<E: NodeEstimator> Blend<E> {
    #[inline(always)]
    pub fn new(estimator: E, counts: &impl Counts, shares: Shares) -> Self {
        let denominator = estimator.denominator(counts);
        let unit = 1.0 / (shares.sum * denominator);
        Self {
            estimator,
            pseudo_count: estimator.pseudo_count(counts),
            per_count: shares.stop * unit,
            descend: shares.descend * denominator * unit,
        }
    }

    #[inline(always)]
    fn pw(self, count: f64, child_pw: f64) -> f64 {
        let numerator = self.estimator.effective_count(count) + self.pseudo_count;
        numerator * self.per_count + self.descend * child_pw
    }

    /// Turns each of a node's counts into its symbol's Pw.
    #[inline(always)]
    pub fn pw_each<T: Counts>(
        self,
        mut values: T::PerSymbol,
        child_pw: T::PerSymbol,
    ) -> T::PerSymbol {
        for (value, &child_pw) in values.as_mut().iter_mut().zip(child_pw.as_ref()) {
            *value = self.pw(*value, child_pw);
        }
        values
    }
}

/// The parts of a tree that its nodes need in order to learn.
pub struct NodeUpdater<'a, R, E> {
    pub rule: &'a mut R,
    pub estimator: E,
    pub discounts: bool,
    /// The share of its counts that a node keeps.
    pub kept: f64,
    pub entries: &'a mut UndoVec<CountEntry>,
    pub level_weights: &'a mut [f64],
}

impl<R: Rule, E: NodeEstimator> NodeUpdater<'_, R, E> {
    /// Calls `work`, which is compiled once more for the common case of no discount.
    #[inline(always)]
    pub fn specialised<U>(self, work: impl FnOnce(Self) -> U) -> U {
        if self.discounts { work(self) } else { work(Self { discounts: false, ..self }) }
    }

    /// Takes a leaf's prediction through the nodes `above` it, each of which learns on the way.
    #[inline(always)]
    pub fn climb<T: Counts>(
        &mut self,
        nodes: &mut [Node<T, R::Weight>],
        leaf: u32,
        above: impl Iterator<Item = u32>,
        symbol: u32,
    ) -> Prediction<T> {
        let (estimator, before) = (self.estimator, nodes[leaf as usize].counts);
        let count = self.learn_leaf(&mut nodes[leaf as usize], symbol);
        let mut observed = pe_of(estimator, &before, count);
        let mut all =
            if T::DENSE { leaf_pw(estimator, &before, &[], 0) } else { T::PerSymbol::default() };
        for index in above.take_while(|_| R::MIXES) {
            let node = &mut nodes[index as usize];
            // A node without levels may learn into inline counts, which then go unread. That spares
            // the commonest case a test.
            if self.rule.is_negligible(node.weight) && (T::DENSE || node.levels > 0) {
                self.learn(node, symbol, observed);
                continue;
            }
            if node.levels == 0 {
                continue;
            }
            let shares = self.rule.shares(node.weight, node.levels, self.level_weights);
            let (blend, before) = (Blend::new(estimator, &node.counts, shares), node.counts);
            observed = blend.pw(self.learn(node, symbol, observed), observed);
            if T::DENSE {
                all = blend.pw_each::<T>(before.per_symbol(&[], 0), all);
            }
        }
        Prediction { all, observed }
    }

    /// Updates a leaf, and returns the symbol's count before.
    #[inline(always)]
    pub fn learn_leaf<T: Counts>(&mut self, leaf: &mut Node<T, R::Weight>, symbol: u32) -> f64 {
        self.rule.learn_leaf(&mut leaf.weight);
        self.count(&mut leaf.counts, symbol)
    }

    /// Updates an inner node, given what the nodes below it gave the symbol. Returns the symbol's
    /// count before.
    #[inline(always)]
    pub fn learn<T: Counts>(
        &mut self,
        node: &mut Node<T, R::Weight>,
        symbol: u32,
        child_pw: f64,
    ) -> f64 {
        let denominator = self.estimator.denominator(&node.counts);
        let pseudo_count = self.estimator.pseudo_count(&node.counts);
        let count = self.count(&mut node.counts, symbol);
        let numerator = self.estimator.effective_count(count) + pseudo_count;
        let seen = Likelihoods { numerator, denominator, child_pw };
        self.rule.learn(&mut node.weight, node.levels, self.level_weights, seen);
        count
    }

    /// Counts a symbol, and returns its count before.
    #[inline(always)]
    pub fn count<T: Counts>(&mut self, counts: &mut T, symbol: u32) -> f64 {
        if !self.discounts {
            return counts.add(self.entries, symbol, 1.0);
        }
        let old = counts.count(self.entries, symbol);
        counts.scale(self.entries, self.kept);
        counts.add(self.entries, symbol, 1.0);
        old
    }
}
