//! The last stage: adds up the log-odds of the trees and the match, with learned weights.

use super::logistic::squash;
use super::shape::{MAX_INPUTS, Shape};
use super::trust::LEVELS;
use crate::vector::{Lanes, Vector};

/// The match's standing is its level of trust, or else this: it was wrong about the high nibble.
pub const DIVERGED: usize = LEVELS;
/// The match was sure, and the coder has said that it is wrong.
pub const REFUSED: usize = LEVELS + 1;

/// How many weight sets each group has. One set of each group is chosen, and they are added.
const GROUPS: [usize; 3] = [2 * (REFUSED + 1), 2 * 8, 17];

pub struct MixerRule {
    /// Starting weights in units of 2⁻¹³. The first is the match's, for each level of trust.
    pub weights: &'static [i16],
    /// The lasting learning rate, in units of 2⁻¹⁶.
    pub rate: u64,
    /// What is added to it at the start, and after how many bytes half of that is left.
    pub boost: u64,
    pub boost_bytes: u64,
}

impl MixerRule {
    pub fn starting_weights(&self, count: usize) -> Vec<Lanes> {
        let inputs = self.weights.len();
        let mut weights = vec![Lanes::splat(0); count];
        for (set, weights) in weights.chunks_mut(inputs).take(GROUPS[0]).enumerate() {
            weights.iter_mut().zip(self.weights).for_each(|(to, &from)| *to = Lanes::splat(from));
            let level = if set / 2 < LEVELS { set / 2 } else { 0 };
            weights[0] = Lanes::splat(self.weights[0] * level as i16);
        }
        weights
    }

    pub fn rate_after(&self, bytes: u64) -> i16 {
        (self.rate + self.boost * self.boost_bytes / (self.boost_bytes + bytes)) as i16
    }
}

/// One nibble's pass through the mixer.
pub struct Mix<V> {
    /// Log-odds in units of 2⁻¹¹.
    inputs: [V; MAX_INPUTS],
    /// Each group's chosen set.
    sets: [usize; GROUPS.len()],
}

impl<V: Vector> Mix<V> {
    /// Chooses weights by the match's standing, the depth that the first tree reached, and the
    /// nibble's prefix.
    #[inline(always)]
    pub fn new(inputs: [V; MAX_INPUTS], standing: usize, depth: usize, prefix: usize) -> Self {
        let low = usize::from(prefix != 0);
        let sets =
            [2 * standing + low, GROUPS[0] + 2 * depth + low, GROUPS[0] + GROUPS[1] + prefix];
        Self { inputs, sets }
    }

    #[inline(always)]
    pub fn estimate<S: Shape>(&self, weights: &[Lanes]) -> V {
        let mut sums = [V::splat(0); MAX_INPUTS];
        for &set in &self.sets[..S::SET_GROUPS] {
            for (sum, weight) in sums.iter_mut().zip(&weights[set * S::INPUTS..][..S::INPUTS]) {
                *sum = sum.saturating_add(V::load(weight));
            }
        }
        let mut odds = V::splat(0);
        for (sum, input) in sums.iter().zip(&self.inputs[..S::INPUTS]) {
            odds = odds.saturating_add(sum.scale(*input));
        }
        squash(odds)
    }

    /// One step of gradient descent on the code length. `step` is the error times the rate.
    #[inline(always)]
    pub fn learn<S: Shape>(&self, weights: &mut [Lanes], step: V) {
        for &set in &self.sets[..S::SET_GROUPS] {
            for (weight, input) in
                weights[set * S::INPUTS..][..S::INPUTS].iter_mut().zip(&self.inputs)
            {
                V::load(weight).saturating_add(input.scale(step)).store(weight);
            }
        }
    }
}

/// The number of weights of a shape.
pub fn weight_count<S: Shape>() -> usize {
    GROUPS[..S::SET_GROUPS].iter().sum::<usize>() * S::INPUTS
}
