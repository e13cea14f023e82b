//! A dictionary's *samples form*: its samples, coded by the model as it learned them, so that
//! decoding them trains it again. It is all that version 1 saves, and is what a pickle holds.

use xxhash_rust::xxh3::xxh3_64;

use crate::coder::{Decoder, Encoder};
use crate::compression::engine::{AdaptiveBit, ByteModel};
use crate::compression::limits::{MAX_DICTIONARY_BYTES, MAX_LEVEL, MIN_LEVEL};
use crate::compression::packet::{LengthCap, MessageModel};
use crate::compression::settings::ModelSettings;
use crate::{Error, Poll, Result};

const MAGIC: [u8; 4] = *b"\x89CTD";

pub fn damaged_dictionary() -> Error {
    Error::Data("the dictionary is damaged or cut short".into())
}

/// The hash that `bytes` end with, and what comes before it, if the two agree.
pub fn checked(bytes: &[u8]) -> Result<(&[u8], u64)> {
    match bytes.split_last_chunk() {
        Some((body, &sum)) if u64::from_le_bytes(sum) == xxh3_64(body) => {
            Ok((body, u64::from_le_bytes(sum)))
        }
        _ => Err(damaged_dictionary()),
    }
}

/// What the samples form says before its samples.
#[derive(Clone, Copy)]
pub struct DictionaryHeader {
    pub settings: ModelSettings,
    pub level: u8,
    /// The samples' lengths, plus one for each.
    pub size: usize,
    /// The most that the model form may take. Version 1 has none.
    pub budget: Option<u32>,
}

impl DictionaryHeader {
    /// The header at the start of `bytes`, and what follows it.
    pub fn parse(bytes: &[u8]) -> Result<(Self, &[u8])> {
        let rest = bytes.strip_prefix(&MAGIC);
        let rest = rest.ok_or_else(|| Error::Data("not a contextree dictionary".into()))?;
        let (settings, rest) = ModelSettings::parse(rest)?.ok_or_else(damaged_dictionary)?;
        let (&[level, size @ ..], mut rest) =
            rest.split_first_chunk::<5>().ok_or_else(damaged_dictionary)?;
        let (size, mut budget) = (u32::from_le_bytes(size) as usize, None);
        if settings.profile.version() > 1 {
            let (&bytes, after) = rest.split_first_chunk().ok_or_else(damaged_dictionary)?;
            (budget, rest) = (Some(u32::from_le_bytes(bytes)), after);
        }
        let sound = (1..=MAX_DICTIONARY_BYTES).contains(&size)
            && (MIN_LEVEL..=MAX_LEVEL).contains(&level)
            && settings.memory_log == settings.profile.memory_log
            && settings.dictionary.is_none();
        if sound {
            Ok((Self { settings, level, size, budget }, rest))
        } else {
            Err(damaged_dictionary())
        }
    }

    fn untrained(self) -> Result<MessageModel> {
        let mut model = ByteModel::new(self.settings.profile, self.settings.memory_log, None)?;
        model.reserve_in_full(self.size)?;
        Ok(MessageModel { model, ending: AdaptiveBit::LIKELY })
    }

    /// Learns `samples`, whose size is this header's, and returns the model and the samples form.
    pub fn learn<'a>(
        self,
        samples: impl Iterator<Item = &'a [u8]>,
        poll: Poll,
    ) -> Result<(MessageModel, Vec<u8>)> {
        let mut form = [
            &MAGIC[..],
            &self.settings.to_bytes(),
            &[self.level],
            &(self.size as u32).to_le_bytes(),
        ]
        .concat();
        form.extend(self.budget.iter().flat_map(|budget| budget.to_le_bytes()));
        let (mut encoder, mut learner) = (Encoder::new(form), self.untrained()?);
        for sample in samples {
            learner.encode(&mut encoder, sample, poll)?;
            poll()?;
        }
        let mut form = encoder.finish();
        form.extend(xxh3_64(&form).to_le_bytes());
        Ok((learner, form))
    }
}

/// Learns the samples in a samples form again.
pub fn relearn(form: &[u8], poll: Poll) -> Result<MessageModel> {
    // The header comes first, as it can say that the data is foreign or newer.
    DictionaryHeader::parse(form)?;
    let (header, coded) = DictionaryHeader::parse(checked(form)?.0)?;
    let (mut learner, mut decoder, mut left) =
        (header.untrained()?, Decoder::new(coded), header.size);
    while left > 0 {
        match learner.decode(&mut decoder, LengthCap("", left as u64 - 1), poll) {
            Ok(sample) => left -= sample.len() + 1,
            Err(Error::Data(_) | Error::Limit { .. }) => return Err(damaged_dictionary()),
            Err(other) => return Err(other),
        }
        poll()?;
    }
    if decoder.at_exact_end() { Ok(learner) } else { Err(damaged_dictionary()) }
}
