//! Finds a profile by its level or its id.

use super::entries::PROFILES;
use super::profile::Profile;
use crate::compression::limits::{MAX_LEVEL, MIN_LEVEL};
use crate::{Error, Result};

impl Profile {
    /// The profile that `level` writes today.
    pub fn for_level(level: u8) -> Result<&'static Self> {
        PROFILES.iter().rfind(|profile| profile.levels.contains(&level)).ok_or_else(|| {
            Error::Argument(format!("level must be from {MIN_LEVEL} to {MAX_LEVEL}, not {level}"))
        })
    }

    pub fn with_id(id: u8) -> Option<&'static Self> {
        PROFILES.iter().find(|profile| profile.id == id)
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
        assert!(PROFILES.iter().all(|profile| Profile::with_id(profile.id) == Some(profile)));
        for level in 0..=u8::MAX {
            assert_eq!(Profile::for_level(level).is_ok(), (MIN_LEVEL..=MAX_LEVEL).contains(&level));
        }
    }
}
