//! The parts of the run models: moving averages, a context tree of depth 1, and a mixer.
//!
//! Sorted text is piecewise i.i.d., with short pieces, so every estimate forgets at a fixed rate and
//! none needs a count. The tree is that of [`engine::tree`](crate::compression::engine), with
//! Pw = Pe + w·(child's Pe − Pe). Each lane is one binary decision.

use crate::compression::engine::{CERTAIN, squash};
use crate::vector::{Lanes, Vector};

/// A tree's weight stays this far from 0 and 1, in units of 2⁻¹⁵, so that it can switch back.
const WEIGHT_MARGIN: i16 = 400;

/// A node below the root: its Pe, centred, and the weight w that the root gives it.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Child {
    pub pe: Lanes,
    pub weight: Lanes,
}

/// A tree's constants, in units of 2⁻¹⁵.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeRates {
    pub root: i16,
    pub child: i16,
    pub first_weight: i16,
    pub weight: i16,
    /// The share of its rate that an estimate keeps after a perfectly predicted decision.
    pub least_share: i16,
}

impl TreeRates {
    pub fn new_child(&self) -> Child {
        Child { pe: Lanes::splat(0), weight: Lanes::splat(self.first_weight) }
    }
}

/// The decisions that were taken, and how they surprised. It is zero in the other lanes.
pub struct Outcome<V> {
    target: V,
    error: V,
    /// Scales the rates: a surprise suggests that a new piece has begun.
    share: V,
}

impl<V: Vector> Outcome<V> {
    #[inline(always)]
    pub fn new(target: &Lanes, estimate: V, rates: &TreeRates) -> Self {
        let target = V::load(target);
        let path = target.abs().equals(V::splat(CERTAIN));
        let error = target.sub(estimate.and(path));
        let miss = error.abs();
        let share = miss.saturating_add(miss).saturating_add(V::splat(rates.least_share));
        Self { target, error, share: share.and(path) }
    }

    /// Moves a centred probability towards the decisions.
    #[inline(always)]
    pub fn teach(&self, pe: &mut Lanes, rate: i16) {
        let old = V::load(pe);
        old.add(self.target.sub(old).scale(V::splat(rate).scale(self.share))).store(pe);
    }
}

/// The estimates of a root, alone and weighted with one of its children.
#[derive(Clone, Copy)]
pub struct RunTree<V> {
    pub pe: V,
    pub pw: V,
}

impl<V: Vector> RunTree<V> {
    #[inline(always)]
    pub fn weigh(root: &Lanes, child: &Child) -> Self {
        let pe = V::load(root);
        Self { pe, pw: pe.add(V::load(&child.pe).sub(pe).scale(V::load(&child.weight))) }
    }

    #[inline(always)]
    pub fn learn(
        self,
        root: &mut Lanes,
        child: &mut Child,
        outcome: &Outcome<V>,
        rates: &TreeRates,
    ) {
        // Bayes' rule moves w by w(1 − w)(child's Pe − Pe)/p. A constant stands in for 1/p.
        let weight = V::load(&child.weight);
        let step = self.pw.sub(self.pe).scale(V::splat(i16::MAX).sub(weight));
        let step = step.scale(V::splat(rates.weight)).signed_as(outcome.target);
        let weight = weight.saturating_add(step).max(V::splat(WEIGHT_MARGIN));
        weight.min(V::splat(i16::MAX - WEIGHT_MARGIN)).store(&mut child.weight);
        outcome.teach(root, rates.root);
        outcome.teach(&mut child.pe, rates.child);
    }
}

/// The centred probability of the inputs' sum, each under the sum of its weights in the `sets`.
#[inline(always)]
pub fn mix<V: Vector, const N: usize, const SETS: usize>(
    inputs: &[V; N],
    sets: [&[Lanes; N]; SETS],
) -> V {
    // Two sums halve the decoder's wait.
    let mut sums = [V::splat(0); 2];
    // The first inputs take longest, so they are added last.
    for input in (0..N).rev() {
        let mut weight = V::splat(0);
        for set in sets {
            weight = weight.saturating_add(V::load(&set[input]));
        }
        sums[input % 2] = sums[input % 2].saturating_add(weight.scale(inputs[input]));
    }
    squash(sums[0].saturating_add(sums[1]))
}

/// One step of gradient descent on the code length, for one set of weights.
#[inline(always)]
pub fn train<V: Vector, const N: usize>(
    weights: &mut [Lanes; N],
    inputs: &[V; N],
    outcome: &Outcome<V>,
    rate: i16,
) {
    let step = outcome.error.scale(V::splat(rate));
    for input in 0..N {
        V::load(&weights[input])
            .saturating_add(inputs[input].scale(step))
            .store(&mut weights[input]);
    }
}
