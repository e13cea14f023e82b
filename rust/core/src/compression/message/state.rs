//! What the two ends of a connection keep alike, and its saved form.

use crate::compression::dictionary::Dictionary;
use crate::compression::engine::{AdaptiveBit, ByteModel};
use crate::compression::packet::MessageModel;
use crate::compression::settings::ModelSettings;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::{Error, Result};

/// Both ends' state once the connection has begun.
pub struct ConnectionState {
    pub messages: MessageModel,
    pub settings: ModelSettings,
    /// A hash of the settings and of every message so far.
    pub chain: u64,
}

impl ConnectionState {
    /// `dictionaries` must hold the one that the settings name, if any.
    pub fn new(settings: ModelSettings, dictionaries: &[Dictionary]) -> Result<Self> {
        let ending = settings.named(dictionaries).map_or(AdaptiveBit::LIKELY, Dictionary::ending);
        let messages = MessageModel { model: settings.model(dictionaries)?, ending };
        Ok(Self { messages, settings, chain: settings.seed() })
    }

    /// All but the dictionary, and whether the first packet has gone.
    pub fn save(&self, has_begun: bool) -> Result<Vec<u8>> {
        let ByteModel::Fields(model) = &self.messages.model else {
            return Err(Error::Argument(
                "a connection in format version 1, with an older encoder or dictionary, cannot be saved".into(),
            ));
        };
        let mut state = self.settings.to_bytes();
        state.push(has_begun.into());
        state.extend(self.chain.to_le_bytes().into_iter().chain(self.messages.ending.to_bytes()));
        model.save(&mut state)?;
        let mut writer = StateWriter::default();
        writer.bytes(&state);
        writer.finish()
    }

    /// Undoes [`save`](Self::save).
    pub fn restore(
        saved: &[u8],
        dictionaries: &[Dictionary],
        memory_limit: u64,
    ) -> Result<(Self, bool)> {
        let (settings, rest) =
            ModelSettings::parse(StateReader::new(saved)?.rest())?.ok_or_else(damaged)?;
        let (&[has_begun, chain @ ..], rest) = rest.split_first_chunk::<9>().ok_or_else(damaged)?;
        let (&ending, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        settings.admit(dictionaries, memory_limit)?;
        let mut state = Self::new(settings, dictionaries)?;
        let ByteModel::Fields(model) = &mut state.messages.model else { return Err(damaged()) };
        model.restore(rest)?;
        state.messages.ending = AdaptiveBit::from_bytes(ending).ok_or_else(damaged)?;
        state.chain = u64::from_le_bytes(chain);
        Ok((state, has_begun != 0))
    }
}
