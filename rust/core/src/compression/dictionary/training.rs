//! Gathers samples, picks among them if there are too many, and trains a dictionary.

use std::collections::BinaryHeap;

use xxhash_rust::xxh3::xxh3_64;

use super::samples::DictionaryHeader;
use super::trained::Dictionary;
use crate::compression::check::CheckBits;
use crate::compression::engine::Profile;
use crate::compression::limits::{
    DEFAULT_DICTIONARY_SIZE, MAX_DICTIONARY_BYTES, MIN_DICTIONARY_SIZE,
};
use crate::compression::settings::ModelSettings;
use crate::support::memory::try_copy;
use crate::{Error, Poll, Result, no_poll};

/// A dictionary takes at most this many times its samples, unless it is the smallest there is.
const SIZE_PER_BYTE: usize = 6;

/// A sample's byte takes two in the model and at worst a little over one in the samples form. With
/// this many for each, the tables get the rest.
const LEAST_SIZE_PER_BYTE: usize = 4;

/// What a model takes with no samples, at any level.
const FIXED_SIZE: usize = 40 << 10;

/// No more samples than this are kept, which bounds the memory that short ones take to hold.
const MOST_SAMPLES: usize = 1 << 20;

/// A sample is cut to fit, if dropping it would leave more than one part in this many of the room empty.
const LONG_SAMPLE_SHARE: usize = 8;

/// Takes any amount of samples, and keeps a fair choice of them that fits a dictionary's size.
///
/// ```
/// use contextree::compression::{CheckBits, Trainer};
///
/// let mut trainer = Trainer::new(5, CheckBits::Sixteen, 100_000)?;
/// for n in 0..50_000 {
///     trainer.add(format!("order {n} shipped").as_bytes())?;
/// }
/// assert!(trainer.finish(&mut contextree::no_poll)?.as_bytes().len() <= 100_000);
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct Trainer {
    settings: ModelSettings,
    level: u8,
    max_size: usize,
    /// Each sample draws a lot, and those with the highest lots go first when there are too many.
    kept: BinaryHeap<(u64, Vec<u8>)>,
    count: u64,
    /// The lengths of all that are kept, plus one for each.
    size: usize,
}

fn lot_of(number: u64) -> u64 {
    xxh3_64(&number.to_le_bytes())
}

impl Trainer {
    /// For a dictionary at `level` that takes at most `max_size` bytes, saved or loaded.
    pub fn new(level: u8, check: CheckBits, max_size: u64) -> Result<Self> {
        if max_size < MIN_DICTIONARY_SIZE {
            return Err(Error::Argument(format!(
                "max_size must be at least {MIN_DICTIONARY_SIZE}, not {max_size}"
            )));
        }
        let settings =
            ModelSettings { check, ..ModelSettings::for_profile(Profile::for_dictionary(level)?) };
        Ok(Self::from_settings(settings, level, max_size))
    }

    pub(in crate::compression) fn from_settings(
        settings: ModelSettings,
        level: u8,
        max_size: u64,
    ) -> Self {
        let max_size = max_size.min(u32::MAX.into()) as usize;
        Self { settings, level, max_size, kept: BinaryHeap::new(), count: 0, size: 0 }
    }

    /// Offers a sample. Of a long one that does not fit, the start is taken.
    pub fn add(&mut self, sample: &[u8]) -> Result<()> {
        let room = ((self.max_size - FIXED_SIZE) / LEAST_SIZE_PER_BYTE).min(MAX_DICTIONARY_BYTES);
        let sample = try_copy(&sample[..sample.len().min(room - 1)])?;
        self.size += sample.len() + 1;
        self.count += 1;
        self.kept.try_reserve(1)?;
        self.kept.push((lot_of(self.count), sample));
        while self.size > room || self.kept.len() > MOST_SAMPLES {
            let Some((lot, mut sample)) = self.kept.pop() else { break };
            self.size -= sample.len() + 1;
            let left = room.saturating_sub(self.size + 1);
            if room / LONG_SAMPLE_SHARE < left && left < sample.len() {
                sample.truncate(left);
                self.size += left + 1;
                self.kept.push((lot, sample));
            }
        }
        Ok(())
    }

    /// Trains the dictionary.
    pub fn finish(self, poll: Poll) -> Result<Dictionary> {
        let Self { settings, level, size, .. } = self;
        if size == 0 {
            return Err(Error::Argument("a dictionary needs at least one sample".into()));
        }
        // In the order of their lots, the model cannot lean on a sample's neighbours, which a
        // record will not have.
        let mut kept = self.kept.into_sorted_vec();
        // A record starts from the last one learned, and is likely to be nearest to the latest.
        if let Some(latest) = kept.iter().position(|&(lot, _)| lot == lot_of(self.count)) {
            kept[latest..].rotate_left(1);
        }
        let samples = kept.iter().map(|(_, sample)| &sample[..]);
        let budget = (SIZE_PER_BYTE * (size - kept.len()))
            .max(MIN_DICTIONARY_SIZE as usize)
            .min(self.max_size);
        let budget = settings.profile.fields.map(|_| budget as u32);
        let (learner, form) =
            DictionaryHeader { settings, level, size, budget }.learn(samples, poll)?;
        Dictionary::learned(learner, &form)
    }
}

impl Dictionary {
    /// Learns `samples` at a `level` from 1 to 9. [`Trainer`] has more options.
    pub fn train(samples: &[impl AsRef<[u8]>], level: u8) -> Result<Self> {
        let mut trainer = Trainer::new(level, CheckBits::default(), DEFAULT_DICTIONARY_SIZE)?;
        samples.iter().try_for_each(|sample| trainer.add(sample.as_ref()))?;
        trainer.finish(&mut no_poll)
    }
}
