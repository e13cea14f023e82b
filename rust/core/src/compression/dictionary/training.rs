//! Trains a dictionary, and opens a saved one. The saved form is the samples, coded by the model
//! as it learned them, so decoding them trains it again.

use xxhash_rust::xxh3::xxh3_64;

use super::trained::Dictionary;
use crate::coder::{Decoder, Encoder};
use crate::compression::check::CheckBits;
use crate::compression::engine::{AdaptiveBit, ByteModel, Profile};
use crate::compression::limits::MAX_DICTIONARY_BYTES;
use crate::compression::packet::{LengthCap, MessageModel};
use crate::compression::settings::ModelSettings;
use crate::support::memory::try_copy;
use crate::{Error, Poll, Result, no_poll};

const MAGIC: [u8; 4] = *b"\x89CTD";

fn untrained(settings: ModelSettings, size: usize) -> Result<MessageModel> {
    let mut model = ByteModel::new(settings.profile, settings.memory_log, None);
    model.reserve_in_full(size)?;
    Ok(MessageModel { model, ending: AdaptiveBit::LIKELY })
}

impl Dictionary {
    /// Learns `samples` in order, at a `level` from 1 to 9.
    pub fn train(samples: &[impl AsRef<[u8]>], level: u8) -> Result<Self> {
        Self::train_with(samples.iter(), level, CheckBits::default(), &mut no_poll)
    }

    /// [`train`](Self::train) with the width of the check on its records, and a poll.
    pub fn train_with(
        samples: impl Iterator<Item = impl AsRef<[u8]>> + Clone,
        level: u8,
        check: CheckBits,
        poll: Poll,
    ) -> Result<Self> {
        let settings =
            ModelSettings { check, ..ModelSettings::for_profile(Profile::for_level(level)?) };
        Self::from_settings(settings, level, samples, poll)
    }

    pub(in crate::compression) fn from_settings(
        settings: ModelSettings,
        level: u8,
        samples: impl Iterator<Item = impl AsRef<[u8]>> + Clone,
        poll: Poll,
    ) -> Result<Self> {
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
    pub fn from_bytes(saved: &[u8]) -> Result<Self> {
        Self::from_bytes_with(saved, &mut no_poll)
    }

    /// [`from_bytes`](Self::from_bytes) with a poll that can stop it.
    pub fn from_bytes_with(saved: &[u8], poll: Poll) -> Result<Self> {
        let damaged = || Error::Data("the dictionary is damaged or cut short".into());
        let rest = saved.strip_prefix(&MAGIC);
        let rest = rest.ok_or_else(|| Error::Data("not a contextree dictionary".into()))?;
        let (settings, rest) = ModelSettings::parse(rest)?.ok_or_else(damaged)?;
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
            match learner.decode(&mut decoder, LengthCap("", left as u64 - 1), poll) {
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
}
