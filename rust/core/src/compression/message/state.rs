//! What the two ends of a connection keep alike.

use crate::compression::check::CheckBits;
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::AdaptiveBit;
use crate::compression::packet::MessageModel;
use crate::compression::settings::ModelSettings;

/// Both ends' state once the connection has begun.
pub struct ConnectionState {
    pub messages: MessageModel,
    pub check: CheckBits,
    /// A hash of the settings and of every message so far.
    pub chain: u64,
}

impl ConnectionState {
    pub fn new(settings: ModelSettings, dictionary: Option<&Dictionary>) -> Self {
        let ending = dictionary.map_or(AdaptiveBit::LIKELY, Dictionary::ending);
        let messages = MessageModel { model: settings.model(dictionary), ending };
        Self { messages, check: settings.check, chain: settings.seed() }
    }
}
