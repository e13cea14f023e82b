//! The options of compressing and decompressing frames.

use super::choice::Chooser;
use super::layout::BLOCK;
use super::place::VERSION_1_SEGMENT;
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::Profile;
use crate::compression::limits::*;
use crate::compression::settings::ModelSettings;
use crate::{Error, Result};

/// How to compress.
#[derive(Clone)]
pub struct EncodeOptions {
    /// From 1 to 9. `None` is the dictionary's level, or else the default.
    pub level: Option<u8>,
    /// Primes each segment's model.
    pub dictionary: Option<Dictionary>,
    /// How many segments to code at once; 0 is one for each core. It does not change the bytes.
    pub threads: usize,
    /// The bytes of content in each segment. `None` is the level's own.
    pub segment_size: Option<u64>,
    /// If the content is an array, the bytes in each item. It only guides the choice of transforms.
    pub item_size: Option<usize>,
    /// The format's version, for a reader that knows no later one. A dictionary may need a later.
    #[doc(hidden)]
    pub version: Option<u8>,
    /// The binary logarithm of the most memory that a model may take, if below the level's.
    #[doc(hidden)]
    pub memory_log: Option<u8>,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self {
            level: None,
            dictionary: None,
            threads: 1,
            segment_size: None,
            item_size: None,
            version: None,
            memory_log: None,
        }
    }
}

impl EncodeOptions {
    pub(super) fn chooser(&self) -> Result<Chooser> {
        let dictionary = self.dictionary.as_ref();
        let level = self.level.or(dictionary.map(Dictionary::level)).unwrap_or(DEFAULT_LEVEL);
        let oldest = ModelSettings::for_level(self.level, dictionary, 1)?;
        // Whoever holds a dictionary of version 1 may know no later one.
        let usual = if dictionary.is_some() && self.segment_size.is_none() { 1 } else { 2 };
        let version = self.version.unwrap_or(usual).max(oldest.profile.version());
        let mut settings = [oldest; 2];
        for (has_fields, settings) in [false, true].into_iter().zip(&mut settings) {
            if version > 1 && dictionary.is_none() {
                *settings = ModelSettings::for_profile(Profile::for_segment(level, has_fields)?);
            }
            if let Some(memory_log) = self.memory_log {
                let least = settings.profile.least_memory_log();
                settings.memory_log = memory_log.clamp(least, settings.memory_log);
            }
        }
        Ok(Chooser { version, level, settings, item_size: self.item_size })
    }

    pub(super) fn segment_size(&self, chooser: &Chooser) -> Result<usize> {
        const { assert!(VERSION_1_SEGMENT.is_multiple_of(BLOCK)) };
        match self.segment_size {
            _ if chooser.version == 1 => Ok(VERSION_1_SEGMENT),
            None if chooser.level >= FIRST_LONG_LEVEL => Ok(LONG_SEGMENT_SIZE as usize),
            None => Ok(DEFAULT_SEGMENT_SIZE as usize),
            Some(size @ MIN_SEGMENT_SIZE..=MAX_SEGMENT_SIZE) => Ok(size as usize),
            Some(size) => Err(Error::Argument(format!(
                "segment_size must be from {MIN_SEGMENT_SIZE} to {MAX_SEGMENT_SIZE}, not {size}"
            ))),
        }
    }
}

/// How to decompress.
#[derive(Clone)]
pub struct DecodeOptions {
    /// For frames that name one.
    pub dictionaries: Vec<Dictionary>,
    /// How many segments to decode at once; 0 is one for each core.
    pub threads: usize,
    /// Refuses frames whose model may be larger, and lowers the thread count to fit.
    pub memory_limit: u64,
    /// Refuses frames that take longer to decode than this level's.
    pub max_level: u8,
    /// Makes a [`Decompressor`](super::Decompressor) go on at the next whole segment after damage.
    pub skip_damaged: bool,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self {
            dictionaries: Vec::new(),
            threads: 1,
            memory_limit: DEFAULT_MEMORY_LIMIT,
            max_level: MAX_LEVEL,
            skip_damaged: false,
        }
    }
}
