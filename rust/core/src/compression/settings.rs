//! The header that begins connections, dictionaries and frames of version 1: version, profile and memory.

use xxhash_rust::xxh3::xxh3_64;

use super::check::CheckBits;
use super::engine::Profile;
use crate::{Error, Result};

const LATEST_VERSION: u8 = 2;
const HAS_DICTIONARY: u8 = 0x80;

/// The model and check that coded data was written with.
#[derive(Clone, Copy)]
pub struct ModelSettings {
    pub profile: &'static Profile,
    pub memory_log: u8,
    pub check: CheckBits,
    /// The id of the dictionary that the model starts from.
    pub dictionary: Option<u32>,
}

impl ModelSettings {
    /// The profile's full memory, the widest check, and no dictionary.
    pub fn for_profile(profile: &'static Profile) -> Self {
        Self {
            profile,
            memory_log: profile.memory_log,
            check: CheckBits::ThirtyTwo,
            dictionary: None,
        }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let flag = if self.dictionary.is_some() { HAS_DICTIONARY } else { 0 };
        let version = self.profile.version();
        let mut bytes =
            vec![version, self.profile.id, flag | (self.check as u8) << 5 | self.memory_log];
        // The length of the options, of which there are none yet.
        bytes.extend((version > 1).then_some(0));
        bytes.extend(self.dictionary.iter().flat_map(|id| id.to_le_bytes()));
        bytes.extend((xxh3_64(&bytes) as u16).to_le_bytes());
        bytes
    }

    /// Where the chain of checks begins, so that each check covers the settings.
    pub fn seed(self) -> u64 {
        xxh3_64(&self.to_bytes())
    }

    /// The settings at the start of `bytes` and what follows them, or `None` if they are cut short.
    pub fn parse(bytes: &[u8]) -> Result<Option<(Self, &[u8])>> {
        let unreadable = |why: String| Err(Error::Data(why));
        if let Some(&version) =
            bytes.first().filter(|&&version| !(1..=LATEST_VERSION).contains(&version))
        {
            return Err(Error::unknown_version(version.into()));
        }
        let Some(&[version, id, packed, options]) = bytes.first_chunk() else { return Ok(None) };
        let options_end = if version > 1 { 4 + usize::from(options) } else { 3 };
        let length = options_end + if packed & HAS_DICTIONARY != 0 { 4 } else { 0 };
        let Some((fields, rest)) = bytes.split_at_checked(length) else { return Ok(None) };
        let Some((&sum, rest)) = rest.split_first_chunk() else { return Ok(None) };
        if u16::from_le_bytes(sum) != xxh3_64(fields) as u16 {
            return unreadable("the header is damaged: its checksum does not match".into());
        }
        let Some(profile) = Profile::with_id(id)
            .filter(|profile| profile.version() == version && !profile.is_for_large_inputs())
        else {
            return Err(Self::unknown_profile(id));
        };
        if options_end > 4 {
            return unreadable(format!(
                "unknown option {}: the data needs a newer contextree",
                fields[4]
            ));
        }
        let memory_log = packed & 31;
        match CheckBits::ALL.get(usize::from(packed >> 5 & 3)) {
            Some(&check) if memory_log >= profile.least_memory_log() => {
                let dictionary = fields[options_end..].try_into().ok().map(u32::from_le_bytes);
                Ok(Some((Self { profile, memory_log, check, dictionary }, rest)))
            }
            _ => unreadable(format!("the header has invalid settings {packed:#04x}")),
        }
    }

    pub fn unknown_profile(id: u8) -> Error {
        Error::Data(format!("unknown profile {id}: the data needs a newer contextree"))
    }

    pub fn memory(self) -> u64 {
        1 << self.memory_log
    }
}

/// The most memory that one model takes at `level`, and so the least `memory_limit` to read it.
pub fn model_memory(level: u8) -> Result<u64> {
    let [plain, fields] = [1, 2].map(|version| Profile::for_level(level, version));
    Ok(1 << plain?.memory_log.max(fields?.memory_log))
}
