//! Matches settings with the dictionary that they name, and starts a model from the two.

use super::trained::Dictionary;
use crate::compression::engine::{ByteModel, Profile};
use crate::compression::limits::DEFAULT_LEVEL;
use crate::compression::settings::ModelSettings;
use crate::support::error::within_limit;
use crate::{Error, Result};

impl ModelSettings {
    /// The profile's full memory and check. A missing level is the dictionary's, or the default.
    pub fn for_level(level: Option<u8>, dictionary: Option<&Dictionary>) -> Result<Self> {
        let trained = dictionary.map(Dictionary::level);
        let level = level.or(trained).unwrap_or(DEFAULT_LEVEL);
        let profile = Profile::for_level(level)?;
        if let Some(trained) = trained.filter(|&trained| trained != level) {
            return Err(Error::Argument(format!(
                "level {level} clashes with the dictionary, which was trained at level {trained}"
            )));
        }
        // The level may have pointed at another profile when the dictionary was trained.
        let profile = dictionary.map_or(profile, |dictionary| dictionary.settings.profile);
        Ok(Self { dictionary: dictionary.map(Dictionary::id), ..Self::for_profile(profile) })
    }

    /// Checks that a decoder with this dictionary and limit can go on.
    pub fn admit(self, dictionary: Option<&Dictionary>, memory_limit: u64) -> Result<()> {
        match (self.dictionary, dictionary) {
            (Some(needed), None) => {
                Err(Error::Data(format!("the data needs dictionary {needed}, and none was given")))
            }
            (Some(needed), Some(given))
                if needed == given.id() && self.profile.id != given.settings.profile.id =>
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
    pub fn model(self, dictionary: Option<&Dictionary>) -> ByteModel {
        let shared = dictionary.filter(|_| self.dictionary.is_some()).map(Dictionary::model);
        ByteModel::new(self.profile, self.memory_log, shared)
    }
}
