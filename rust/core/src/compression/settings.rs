//! What a decoder must know before it starts. Frames, connections and dictionaries begin with it.

use xxhash_rust::xxh3::xxh3_64;

use super::{Dictionary, within_limit};
use crate::compression::engine::{MIN_MEMORY_LOG, Model, Profile};
use crate::{Error, Result};

const VERSION: u8 = 1;
const HAS_DICTIONARY: u8 = 0x80;

/// The width of the check on a packet or record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckBits {
    /// For transports and stores that already guarantee order and integrity.
    None = 0,
    /// Misses one fault in 65,536.
    Sixteen = 1,
    /// Misses one fault in four billion.
    ThirtyTwo = 2,
}

impl CheckBits {
    const ALL: [Self; 3] = [Self::None, Self::Sixteen, Self::ThirtyTwo];

    /// The width for 0, 16 or 32.
    pub fn new(bits: u64) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|width| 8 * width.bytes() as u64 == bits);
        found.ok_or_else(|| Error::Argument(format!("check_bits must be 32, 16 or 0, not {bits}")))
    }

    /// The bytes that the check adds.
    pub fn bytes(self) -> usize {
        2 * self as usize
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    pub profile: &'static Profile,
    pub memory_log: u8,
    pub check: CheckBits,
    pub dictionary: Option<u32>,
}

impl Settings {
    /// The profile's full memory and check. A missing level is the dictionary's, or the default.
    pub fn for_level(level: Option<u8>, dictionary: Option<&Dictionary>) -> Result<Self> {
        let trained = dictionary.map(Dictionary::level);
        let level = level.or(trained).unwrap_or(super::DEFAULT_LEVEL);
        let profile = Profile::for_level(level)?;
        if let Some(trained) = trained.filter(|&trained| trained != level) {
            return Err(Error::Argument(format!(
                "level {level} clashes with the dictionary, which was trained at level {trained}"
            )));
        }
        // The level may have pointed at another profile when the dictionary was trained.
        let profile = dictionary.map_or(profile, |dictionary| dictionary.settings().profile);
        Ok(Self {
            profile,
            memory_log: profile.memory_log,
            check: CheckBits::ThirtyTwo,
            dictionary: dictionary.map(Dictionary::id),
        })
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let flag = if self.dictionary.is_some() { HAS_DICTIONARY } else { 0 };
        let mut bytes =
            vec![VERSION, self.profile.id, flag | (self.check as u8) << 5 | self.memory_log];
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
        if let Some(&version) = bytes.first().filter(|&&version| version != VERSION) {
            return Err(Error::unknown_version(version.into()));
        }
        let Some(&[_, id, packed]) = bytes.first_chunk() else { return Ok(None) };
        let length = if packed & HAS_DICTIONARY != 0 { 7 } else { 3 };
        let Some((fields, rest)) = bytes.split_at_checked(length) else { return Ok(None) };
        let Some((&sum, rest)) = rest.split_first_chunk() else { return Ok(None) };
        if u16::from_le_bytes(sum) != xxh3_64(fields) as u16 {
            return unreadable("the header is damaged: its checksum does not match".into());
        }
        let Some(profile) = Profile::with_id(id) else {
            return unreadable(format!("unknown profile {id}: the data needs a newer contextree"));
        };
        let memory_log = packed & 31;
        match CheckBits::ALL.get(usize::from(packed >> 5 & 3)) {
            Some(&check) if memory_log >= MIN_MEMORY_LOG => {
                let dictionary = fields[3..].try_into().ok().map(u32::from_le_bytes);
                Ok(Some((Self { profile, memory_log, check, dictionary }, rest)))
            }
            _ => unreadable(format!("the header has invalid settings {packed:#04x}")),
        }
    }

    pub fn memory(self) -> u64 {
        1 << self.memory_log
    }

    /// Checks that a decoder with this dictionary and limit can go on.
    pub fn admit(self, dictionary: Option<&Dictionary>, memory_limit: u64) -> Result<()> {
        match (self.dictionary, dictionary) {
            (Some(needed), None) => {
                Err(Error::Data(format!("the data needs dictionary {needed}, and none was given")))
            }
            (Some(needed), Some(given))
                if needed == given.id() && self.profile.id != given.settings().profile.id =>
            {
                Err(Error::Data(
                    "the header is damaged: its profile is not its dictionary's".into(),
                ))
            }
            (Some(needed), Some(given)) if needed != given.id() => {
                Err(Error::Data(format!("the data needs dictionary {needed}, not {}", given.id())))
            }
            _ => within_limit("the model", self.memory(), "memory_limit", memory_limit),
        }
    }

    /// A new model, over the dictionary if the settings name one.
    pub fn model(self, dictionary: Option<&Dictionary>) -> Model {
        let shared = dictionary.filter(|_| self.dictionary.is_some()).map(Dictionary::model);
        Model::new(self.profile, self.memory_log, shared)
    }
}
