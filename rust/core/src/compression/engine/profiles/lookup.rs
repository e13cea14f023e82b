//! Finds a profile by its level or its id.

use super::entries::{FIELD_PROFILES, PLAIN_PROFILES};
use super::profile::{Profile, Purpose};
use crate::compression::limits::{MAX_LEVEL, MIN_LEVEL};
use crate::{Error, Result};

impl Profile {
    fn all() -> impl DoubleEndedIterator<Item = &'static Self> {
        PLAIN_PROFILES.iter().chain(FIELD_PROFILES)
    }

    /// The last of `entries` that has `level` and serves `purpose`.
    fn chosen(entries: &'static [Self], level: u8, purpose: Purpose) -> Result<&'static Self> {
        let serves = |profile: &Self| [purpose, Purpose::Anything].contains(&profile.serves);
        let found =
            entries.iter().rfind(|profile| profile.levels.contains(&level) && serves(profile));
        found.ok_or_else(|| {
            Error::Argument(format!("level must be from {MIN_LEVEL} to {MAX_LEVEL}, not {level}"))
        })
    }

    /// The profile that `level` writes today in a `version` of the format, with no dictionary.
    pub fn for_level(level: u8, version: u8) -> Result<&'static Self> {
        let entries = if version == 1 { PLAIN_PROFILES } else { FIELD_PROFILES };
        Self::chosen(entries, level, Purpose::Anything)
    }

    /// The profile of a dictionary trained at `level`.
    pub fn for_dictionary(level: u8) -> Result<&'static Self> {
        Self::chosen(FIELD_PROFILES, level, Purpose::Dictionaries)
    }

    /// The profile with which `level` codes a segment of a frame in version 2.
    pub fn for_segment(level: u8, has_fields: bool) -> Result<&'static Self> {
        Self::chosen(
            if has_fields { FIELD_PROFILES } else { PLAIN_PROFILES },
            level,
            Purpose::Segments,
        )
    }

    pub fn with_id(id: u8) -> Option<&'static Self> {
        Self::all().find(|profile| profile.id == id)
    }

    /// Whether this is a copy of an entry whose constants the tuner has changed.
    pub fn is_trial(&self) -> bool {
        cfg!(feature = "tuning") && Self::with_id(self.id) != Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_distinct_and_exactly_the_levels_have_profiles() {
        assert!(Profile::all().all(|profile| Profile::with_id(profile.id) == Some(profile)));
        for level in 0..=u8::MAX {
            for version in [1, 2] {
                assert_eq!(
                    Profile::for_level(level, version).is_ok(),
                    (MIN_LEVEL..=MAX_LEVEL).contains(&level)
                );
            }
        }
    }
}
