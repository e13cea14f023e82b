//! One node's arithmetic. Coded data depends on the exact order of these operations.
//!
//! Division is most of the cost, and two take as long as one. So nodes go in pairs where they can.
//!
//! With the rule's shares, a node predicts Pw(x) = (stop · Pe(x) + descend · child Pw(x)) / sum.

use wide::f64x2;

use super::counts::{CountEntry, Counts};
use super::estimator::NodeEstimator;
use super::node::Node;
use crate::support::real::Real;
use crate::support::undo_vec::UndoVec;
use crate::tree::Rule;
use crate::tree::rules::rule::{Likelihoods, Shares};
use crate::vector::sequenced;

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

/// A blend's `per_count` and `descend`.
#[inline(always)]
fn factors<F: Real>(denominator: F, shares: Shares<F>) -> [F; 2] {
    let unit = F::from(1.0) / (shares.sum * denominator);
    [shares.stop * unit, shares.descend * denominator * unit]
}

impl<E: NodeEstimator> Blend<E> {
    #[inline(always)]
    pub fn new(estimator: E, counts: &impl Counts, shares: Shares) -> Self {
        let [per_count, descend] = factors(estimator.denominator(counts), shares);
        Self { estimator, pseudo_count: estimator.pseudo_count(counts), per_count, descend }
    }

    #[inline(always)]
    pub fn of_pair<T: Counts>(estimator: E, [a, b]: [&T; 2], shares: Shares<f64x2>) -> [Self; 2] {
        let denominators = f64x2::from_array([estimator.denominator(a), estimator.denominator(b)]);
        let [per_count, descend] = factors(denominators, shares);
        let (per_count, descend) = (per_count.to_array(), descend.to_array());
        let blend = |at: usize, counts| Self {
            estimator,
            pseudo_count: estimator.pseudo_count(counts),
            per_count: per_count[at],
            descend: descend[at],
        };
        [blend(0, a), blend(1, b)]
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

/// Two nodes of one path.
#[inline(always)]
pub fn pair_mut<N>(nodes: &mut [N], lower: u32, upper: u32) -> [&mut N; 2] {
    nodes.get_disjoint_mut([lower as usize, upper as usize]).expect("a path has no node twice")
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
        mut above: impl Iterator<Item = u32>,
        symbol: u32,
    ) -> Prediction<T> {
        let (estimator, before) = (self.estimator, nodes[leaf as usize].counts);
        let count = self.learn_leaf(&mut nodes[leaf as usize], symbol);
        let all = if T::DENSE { leaf_pw(estimator, &before, &[], 0) } else { Default::default() };
        let mut pw = Prediction { all, observed: pe_of(estimator, &before, count) };
        while let Some(lower) = above.next().filter(|_| R::MIXES) {
            let Some(upper) = R::CLIMBS_IN_PAIRS.then(|| above.next()).flatten() else {
                self.climb_one(&mut nodes[lower as usize], symbol, &mut pw);
                if R::CLIMBS_IN_PAIRS { break } else { continue }
            };
            let [lower, upper] = pair_mut(nodes, lower, upper);
            if T::DENSE && R::can_pair(lower.levels) & R::can_pair(upper.levels) {
                self.climb_pair([lower, upper], symbol, &mut pw);
            } else {
                self.climb_one(lower, symbol, &mut pw);
                self.climb_one(upper, symbol, &mut pw);
            }
        }
        pw
    }

    /// Takes a prediction through one inner node, which learns.
    #[inline(always)]
    pub fn climb_one<T: Counts>(
        &mut self,
        node: &mut Node<T, R::Weight>,
        symbol: u32,
        pw: &mut Prediction<T>,
    ) {
        // A node without levels may learn into inline counts, which then go unread. That spares
        // the commonest case a test.
        if self.rule.is_negligible(node.weight) && (T::DENSE || node.levels > 0) {
            self.learn(node, symbol, pw.observed);
        } else if node.levels > 0 {
            let shares = self.rule.shares(node.weight, node.levels, self.level_weights);
            let (mut blend, before) =
                (Blend::new(self.estimator, &node.counts, shares), node.counts);
            // Only the weight's division needs the child's Pw. Paired with it, the blend's would wait too.
            (blend.per_count, pw.observed) = sequenced(blend.per_count, pw.observed);
            pw.observed = blend.pw(self.learn(node, symbol, pw.observed), pw.observed);
            if T::DENSE {
                pw.all = blend.pw_each::<T>(before.per_symbol(&[], 0), pw.all);
            }
        }
    }

    #[inline(always)]
    fn climb_pair<T: Counts>(
        &mut self,
        [lower, upper]: [&mut Node<T, R::Weight>; 2],
        symbol: u32,
        pw: &mut Prediction<T>,
    ) {
        let mut child_pw = [pw.observed; 2];
        let shares = self.rule.shares_of_pair([lower.weight, upper.weight]);
        let blends = Blend::of_pair(self.estimator, [&lower.counts, &upper.counts], shares);
        for (at, counts) in [&lower.counts, &upper.counts].into_iter().enumerate() {
            child_pw[at] = pw.observed;
            pw.observed = blends[at].pw(counts.count(&[], symbol), pw.observed);
            pw.all = blends[at].pw_each::<T>(counts.per_symbol(&[], 0), pw.all);
        }
        self.learn_pair([lower, upper], symbol, child_pw);
    }

    /// Does [`learn`](Self::learn) for two nodes that can pair.
    #[inline(always)]
    pub fn learn_pair<T: Counts>(
        &mut self,
        [a, b]: [&mut Node<T, R::Weight>; 2],
        symbol: u32,
        child_pw: [f64; 2],
    ) {
        let estimator = self.estimator;
        let denominator =
            f64x2::from_array([estimator.denominator(&a.counts), estimator.denominator(&b.counts)]);
        let pseudo_counts = f64x2::from_array([
            estimator.pseudo_count(&a.counts),
            estimator.pseudo_count(&b.counts),
        ]);
        let counts = [self.count(&mut a.counts, symbol), self.count(&mut b.counts, symbol)];
        let counts = [estimator.effective_count(counts[0]), estimator.effective_count(counts[1])];
        let (numerator, child_pw) =
            (f64x2::from_array(counts) + pseudo_counts, f64x2::from_array(child_pw));
        self.rule.learn_pair(
            [&mut a.weight, &mut b.weight],
            Likelihoods { numerator, denominator, child_pw },
        );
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

    /// Does [`learn`](Self::learn) if the node has levels.
    #[inline(always)]
    pub fn learn_any<T: Counts>(
        &mut self,
        node: &mut Node<T, R::Weight>,
        symbol: u32,
        child_pw: f64,
    ) {
        if node.levels > 0 {
            self.learn(node, symbol, child_pw);
        }
    }

    /// Counts a symbol, and returns its count before.
    #[inline(always)]
    pub fn count<T: Counts>(&mut self, counts: &mut T, symbol: u32) -> f64 {
        if !self.discounts {
            return counts.add(self.entries, symbol, 1.0);
        }
        counts.discount_and_add(self.entries, symbol, self.kept)
    }
}
