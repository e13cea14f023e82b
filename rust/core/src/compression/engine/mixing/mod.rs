//! Logistic mixing of the trees' predictions with the match model's.
//!
//! With inputs xᵢ = stretch(pᵢ) = log(pᵢ / (1 − pᵢ)), the final probability is p = squash(Σ wᵢ·xᵢ).
//! After the bit, each weight takes a step of gradient descent on the code length:
//! wᵢ += rate·(bit − p)·xᵢ. Each wᵢ is a sum of up to four weights, chosen by small contexts.
//!
//! See Mahoney, "Adaptive weighing of context models for lossless data compression", 2005.

use super::logistic::squash;
use super::matching::LEVELS;
use crate::vector::{Lanes, Vector};

/// The most inputs that a profile may give the mixer.
pub const MAX_INPUTS: usize = 20;

// A match state is the level of the probability of a hit, below `LEVELS`, or one of these two.
/// The match was wrong about the high nibble.
pub const DIVERGED: usize = LEVELS;
/// A decision of its own has already said that the match is wrong about this byte.
pub const REJECTED: usize = LEVELS + 1;

/// How many weight sets each group has. One set of each group is chosen, and they are added.
const GROUPS: [usize; 4] = [2 * (REJECTED + 1), 2 * 8, 17, 0];
/// The same in a mixer with all four groups.
const LARGE_GROUPS: [usize; 4] = [GROUPS[0], 2 * 256, GROUPS[2], 2 * 256];

/// Sorts bytes into letters, with all that is not ASCII; spaces and zeros; digits; and the rest.
static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0_u8);
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => 0,
            0 | b' ' => 1,
            b'0'..=b'9' => 2,
            _ => 3,
        };
        byte += 1;
    }
    classes
};

/// The classes of four bytes.
#[inline(always)]
fn shape(recent: u32) -> usize {
    let class =
        |byte: u32| usize::from(CLASSES[(recent >> (8 * byte)) as u8 as usize]) << (2 * byte);
    class(0) | class(1) | class(2) | class(3)
}

/// A profile's settings for the mixer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MixerSettings {
    /// How many groups of weight sets are added up. The first three are chosen by the match state, by
    /// the depth that the first tree reached, and by the high nibble. With four, the classes of the
    /// last four bytes stand in for the depth, and the last byte chooses the fourth. With none there
    /// is no mixer, and the first tree's Pw is the prediction.
    pub groups: usize,
    /// The match's starting weight for each level of its probability, in units of 2⁻¹³.
    pub match_weight: i32,
    /// The lasting learning rate, in units of 2⁻¹⁶.
    pub rate: i32,
    /// What is added to the rate at the start.
    pub boost: i32,
    /// After this many bytes through the trees, half of the boost is left.
    pub boost_bytes: i32,
}

impl MixerSettings {
    /// All weights of a new mixer. `row_weights` are the starting weights of the trees' inputs.
    pub fn starting_weights(&self, row_weights: impl Iterator<Item = i32> + Clone) -> Vec<Lanes> {
        let size = MixerSize { inputs: 1 + row_weights.clone().count(), groups: self.groups };
        let mut weights = vec![Lanes::splat(0); size.weight_count()];
        for (set, weights) in weights.chunks_mut(size.inputs).take(GROUPS[0]).enumerate() {
            let level = if set / 2 < LEVELS { set / 2 } else { 0 };
            let starts = [self.match_weight * level as i32].into_iter().chain(row_weights.clone());
            weights.iter_mut().zip(starts).for_each(|(to, from)| *to = Lanes::splat(from as i16));
        }
        weights
    }

    /// The learning rate once `bytes` have gone through the trees.
    pub fn rate_after(&self, bytes: u64) -> i16 {
        let [rate, boost, span] = [self.rate, self.boost, self.boost_bytes].map(|n| n as u64);
        (rate + boost * span / (span + bytes)) as i16
    }
}

/// A mixer's dimensions. The kernel passes them as constants, so that the loops over them unroll.
#[derive(Clone, Copy)]
pub struct MixerSize {
    pub inputs: usize,
    pub groups: usize,
}

impl MixerSize {
    #[inline(always)]
    pub fn weight_count(self) -> usize {
        self.sets()[..self.groups].iter().sum::<usize>() * self.inputs
    }

    #[inline(always)]
    fn sets(self) -> [usize; 4] {
        if self.groups == 4 { LARGE_GROUPS } else { GROUPS }
    }
}

/// One nibble's pass through the mixer.
pub struct MixerPass<V> {
    /// Log-odds in units of 2⁻¹¹.
    inputs: [V; MAX_INPUTS],
    /// Each group's chosen set.
    sets: [usize; GROUPS.len()],
}

impl<V: Vector> MixerPass<V> {
    /// Chooses weights as [`MixerSettings::groups`] says.
    #[inline(always)]
    pub fn new(
        size: MixerSize,
        inputs: [V; MAX_INPUTS],
        match_state: usize,
        depth: usize,
        prefix: usize,
        recent: u32,
    ) -> Self {
        let ([first, second, third, _], low) = (size.sets(), usize::from(prefix != 0));
        let sets = [
            2 * match_state + low,
            first + 2 * if size.groups == 4 { shape(recent) } else { depth } + low,
            first + second + prefix.min(16),
            first + second + third + 2 * (recent as usize % 256) + low,
        ];
        Self { inputs, sets }
    }

    #[inline(always)]
    pub fn estimate(&self, size: MixerSize, weights: &[Lanes]) -> V {
        let mut sums = [V::splat(0); MAX_INPUTS];
        for &set in &self.sets[..size.groups] {
            for (sum, weight) in sums.iter_mut().zip(&weights[set * size.inputs..][..size.inputs]) {
                *sum = sum.saturating_add(V::load(weight));
            }
        }
        let mut odds = V::splat(0);
        for (sum, input) in sums.iter().zip(&self.inputs[..size.inputs]) {
            odds = odds.saturating_add(sum.scale(*input));
        }
        squash(odds)
    }

    /// One step of gradient descent on the code length. `step` is the error times the rate.
    #[inline(always)]
    pub fn learn(&self, size: MixerSize, weights: &mut [Lanes], step: V) {
        for &set in &self.sets[..size.groups] {
            for (weight, input) in
                weights[set * size.inputs..][..size.inputs].iter_mut().zip(&self.inputs)
            {
                V::load(weight).saturating_add(input.scale(step)).store(weight);
            }
        }
    }
}
