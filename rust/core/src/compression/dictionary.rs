//! A model that has learned samples, shared read-only by whatever codes with it.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::message::{Cap, MessageModel};
use super::settings::{CheckBits, Settings};
use crate::coder::{Decoder, Encoder};
use crate::compression::engine::{Chance, Model, Profile};
use crate::support::memory::try_copy;
use crate::{Error, Poll, Result};

const MAGIC: [u8; 4] = *b"\x89CTD";

/// The most that the samples may hold, counting one byte for the end of each.
pub const MAX_DICTIONARY_BYTES: usize = 16 << 20;

/// The binary logarithm of the most memory that coding one record takes.
const RECORD_MEMORY_LOG: u8 = 24;

/// A trained model. Clones share it.
#[derive(Clone)]
pub struct Dictionary {
    model: Arc<Model>,
    ending: Chance,
    settings: Settings,
    level: u8,
    /// The samples, coded by the model as it learned them. Decoding them learns them again.
    saved: Arc<Vec<u8>>,
    /// The hash that `saved` ends with.
    digest: u64,
}

fn untrained(settings: Settings, size: usize) -> Result<MessageModel> {
    let mut model = settings.model(None);
    model.reserve_in_full(size)?;
    Ok(MessageModel { model, ending: Chance::LIKELY })
}

impl Dictionary {
    /// Learns `samples` in order. `check` is the width of the check on its records.
    pub fn train(
        samples: impl Iterator<Item = impl AsRef<[u8]>> + Clone,
        level: u8,
        check: CheckBits,
        poll: Poll,
    ) -> Result<Self> {
        let settings = Settings { check, ..Settings::for_level(Some(level), None)? };
        let size: usize = samples.clone().map(|sample| sample.as_ref().len() + 1).sum();
        if size == 0 || size > MAX_DICTIONARY_BYTES {
            return Err(Error::Argument(format!(
                "a dictionary needs at least one sample, and at most {MAX_DICTIONARY_BYTES} bytes \
                 of them, counting one more for each"
            )));
        }
        let header = [&MAGIC[..], &settings.to_bytes(), &[level], &(size as u32).to_le_bytes()];
        let mut encoder = Encoder::new(header.concat());
        let mut learner = untrained(settings, size)?;
        for sample in samples {
            learner.encode(&mut encoder, sample.as_ref(), poll)?;
            poll()?;
        }
        let mut saved = encoder.finish();
        saved.extend(xxh3_64(&saved).to_le_bytes());
        Ok(Self::new(learner, settings, level, saved))
    }

    /// Opens what [`as_bytes`](Self::as_bytes) gave. It takes as long as training did.
    pub fn from_bytes(saved: &[u8], poll: Poll) -> Result<Self> {
        let damaged = || Error::Data("the dictionary is damaged or cut short".into());
        let rest = saved.strip_prefix(&MAGIC);
        let rest = rest.ok_or_else(|| Error::Data("not a contextree dictionary".into()))?;
        let (settings, rest) = Settings::parse(rest)?.ok_or_else(damaged)?;
        let (&[level, size @ ..], rest) = rest.split_first_chunk::<5>().ok_or_else(damaged)?;
        let (coded, &digest) = rest.split_last_chunk().ok_or_else(damaged)?;
        let mut left = u32::from_le_bytes(size) as usize;
        let sound = u64::from_le_bytes(digest) == xxh3_64(&saved[..saved.len() - 8])
            && (1..=MAX_DICTIONARY_BYTES).contains(&left)
            && Profile::for_level(level).is_ok()
            && settings.memory_log == settings.profile.memory_log
            && settings.dictionary.is_none();
        if !sound {
            return Err(damaged());
        }
        let mut learner = untrained(settings, left)?;
        let mut decoder = Decoder::new(coded);
        while left > 0 {
            match learner.decode(&mut decoder, Cap("", left as u64 - 1), poll) {
                Ok(sample) => left -= sample.len() + 1,
                Err(Error::Data(_) | Error::Limit { .. }) => return Err(damaged()),
                Err(other) => return Err(other),
            }
            poll()?;
        }
        if !decoder.at_exact_end() {
            return Err(damaged());
        }
        Ok(Self::new(learner, settings, level, try_copy(saved)?))
    }

    fn new(learner: MessageModel, settings: Settings, level: u8, saved: Vec<u8>) -> Self {
        let MessageModel { model, ending } = learner;
        let digest = xxh3_64(&saved[..saved.len() - 8]);
        Self { model: Arc::new(model), ending, settings, level, saved: Arc::new(saved), digest }
    }

    /// The saved form: versioned, checksummed, and about as large as the compressed samples.
    pub fn as_bytes(&self) -> &[u8] {
        &self.saved
    }

    /// Names this dictionary in frames and on connections.
    pub fn id(&self) -> u32 {
        self.digest as u32
    }

    /// The level that it was trained at.
    pub fn level(&self) -> u8 {
        self.level
    }

    /// The width of the check on its records.
    pub fn check(&self) -> CheckBits {
        self.settings.check
    }

    /// The bytes of memory that it holds.
    pub fn nbytes(&self) -> usize {
        self.model.nbytes() + self.saved.len()
    }

    /// Codes a record that stands alone.
    pub fn compress(&self, record: &[u8], poll: Poll) -> Result<Vec<u8>> {
        self.overlay().pack(Vec::new(), record, self.check(), &mut { self.digest }, poll)
    }

    /// Undoes [`compress`](Self::compress).
    pub fn decompress(&self, coded: &[u8], max_output: u64, poll: Poll) -> Result<Vec<u8>> {
        let cap = Cap("max_output", max_output);
        self.overlay().unpack(coded, cap, self.check(), &mut { self.digest }, poll)
    }

    fn overlay(&self) -> MessageModel {
        let model = Model::new(self.settings.profile, RECORD_MEMORY_LOG, Some(self.model()));
        MessageModel { model, ending: self.ending }
    }

    pub(super) fn model(&self) -> Arc<Model> {
        Arc::clone(&self.model)
    }

    pub(super) fn ending(&self) -> Chance {
        self.ending
    }

    pub(super) fn settings(&self) -> Settings {
        self.settings
    }
}
