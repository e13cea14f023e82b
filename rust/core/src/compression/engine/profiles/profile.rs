//! The fields of a profile.

use std::ops::RangeInclusive;

use crate::compression::engine::matching::Reach;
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
    pub serves: Purpose,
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
    /// Present in the profiles that know a message's fields.
    pub fields: Option<FieldSettings>,
}

/// What a profile's levels write with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Everything that no later entry serves.
    Anything,
    Dictionaries,
    /// The segments of frames in version 2.
    Segments,
}

/// What a profile that knows fields has beside the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FieldSettings {
    /// The mixer's starting weight for the field's last value, in units of 2⁻¹³. A profile with none
    /// does not follow fields by name, and has no row that needs them.
    pub above_weight: Option<i32>,
    /// From this trust on, bytes that the match predicts join a span with one decision.
    pub span_trust: u8,
}

impl Profile {
    /// The weights of a new model's mixer.
    pub fn starting_weights(&self) -> Vec<Lanes> {
        let above = self.fields.and_then(|fields| fields.above_weight).into_iter();
        self.mixer.starting_weights(above.chain(self.rows.iter().flat_map(TreeRow::input_weights)))
    }

    /// The first version of the format that has this profile.
    pub const fn version(&self) -> u8 {
        if self.id <= 4 { 1 } else { 2 }
    }

    /// Whether it is the plain profile of version 2, which is made for far more data than its tables
    /// hold: its window is longer, and a new context does not readily displace a busy one.
    pub const fn is_for_large_inputs(&self) -> bool {
        self.fields.is_none() && self.version() > 1
    }

    /// How far back its matches can reach.
    pub const fn reach(&self) -> Reach {
        if self.is_for_large_inputs() { Reach::LONG } else { Reach::SHORT }
    }

    /// The binary logarithm of the smallest memory cap.
    pub fn least_memory_log(&self) -> u8 {
        match self.fields {
            Some(_) => 16,
            None if self.is_for_large_inputs() => 22,
            None => 18,
        }
    }
}
