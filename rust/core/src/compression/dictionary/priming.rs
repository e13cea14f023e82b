//! Matches settings with the dictionary that they name, and starts a model from the two.

use super::trained::Dictionary;
use crate::compression::engine::{ByteModel, Profile};
use crate::compression::limits::DEFAULT_LEVEL;
use crate::compression::settings::ModelSettings;
use crate::support::error::within_limit;
use crate::{Error, Result};

impl ModelSettings {
    /// The profile's full memory and check. A missing level is the dictionary's, or the default.
    /// The format's `version` counts only where there is no dictionary, which brings its own.
    pub fn for_level(
        level: Option<u8>,
        dictionary: Option<&Dictionary>,
        version: u8,
    ) -> Result<Self> {
        let trained = dictionary.map(Dictionary::level);
        let level = level.or(trained).unwrap_or(DEFAULT_LEVEL);
        let profile = Profile::for_level(level, version)?;
        if let Some(trained) = trained.filter(|&trained| trained != level) {
            return Err(Error::Argument(format!(
                "level {level} clashes with the dictionary, which was trained at level {trained}"
            )));
        }
        // The level may have pointed at another profile when the dictionary was trained.
        let profile = dictionary.map_or(profile, |dictionary| dictionary.settings.profile);
        Ok(Self { dictionary: dictionary.map(Dictionary::id), ..Self::for_profile(profile) })
    }

    /// The one of `dictionaries` that the settings name.
    pub fn named(self, dictionaries: &[Dictionary]) -> Option<&Dictionary> {
        dictionaries.iter().find(|dictionary| Some(dictionary.id()) == self.dictionary)
    }

    /// Checks that a decoder with these dictionaries and this limit can go on.
    pub fn admit(self, dictionaries: &[Dictionary], memory_limit: u64) -> Result<()> {
        match (self.dictionary, self.named(dictionaries)) {
            // A server may pass this on, and whoever learns its ids can probe its samples.
            (Some(needed), None) => {
                Err(Error::Data(format!("the data needs dictionary {needed}, which was not given")))
            }
            (_, Some(given)) if self.profile.id != given.settings.profile.id => Err(Error::Data(
                "the header is damaged: its profile is not its dictionary's".into(),
            )),
            _ => within_limit("the model", self.memory(), "memory_limit", memory_limit),
        }
    }

    /// The model of a frame's segment, which is kept in `slot`. An empty slot gets a new one.
    pub fn model_in<'a>(
        self,
        slot: &'a mut Option<ByteModel>,
        dictionaries: &[Dictionary],
    ) -> Result<&'a mut ByteModel> {
        match slot {
            Some(model) => Ok(model),
            None => {
                let model = slot.insert(self.model(dictionaries)?);
                model.begin_message();
                Ok(model)
            }
        }
    }

    /// A new model, over the one of `dictionaries` that the settings name.
    pub fn model(self, dictionaries: &[Dictionary]) -> Result<ByteModel> {
        ByteModel::new(
            self.profile,
            self.memory_log,
            self.named(dictionaries).map(Dictionary::model),
        )
    }
}
