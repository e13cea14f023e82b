//! The fields of a profile.

use std::ops::RangeInclusive;

use crate::compression::engine::mixing::MixerSettings;
use crate::compression::engine::tree::TreeRow;
use crate::vector::Lanes;

/// All that distinguishes one byte model from another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Profile {
    /// Names the profile in coded data.
    pub id: u8,
    /// The levels that write it, unless a later entry has them too. A reader's `max_level` must
    /// reach the first.
    pub levels: RangeInclusive<u8>,
    /// The binary logarithm of the most memory that a model takes.
    pub memory_log: u8,
    /// How many lines of nodes the model keeps for every four bytes that go through the trees.
    pub lines_per_4_bytes: usize,
    /// Where the match misses at most one time in this many, a hit skips the trees.
    pub skip_one_in: u32,
    /// The share of its learning rate that Pe keeps after a perfectly predicted bit, in 256ths.
    pub min_rate_share: i32,
    /// The share of Bayes' step that the trees' weights take, in 256ths.
    pub weight_rate: i32,
    pub mixer: MixerSettings,
    /// The trees, each from its root down.
    pub rows: &'static [TreeRow],
}

impl Profile {
    /// The weights of a new model's mixer.
    pub fn starting_weights(&self) -> Vec<Lanes> {
        self.mixer.starting_weights(self.rows.iter().flat_map(TreeRow::input_weights))
    }
}
