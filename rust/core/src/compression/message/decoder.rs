//! Turns a connection's packets back into messages.

use super::state::ConnectionState;
use crate::compression::dictionary::Dictionary;
use crate::compression::limits::{DEFAULT_CONNECTION_MEMORY_LIMIT, DEFAULT_MAX_MESSAGE};
use crate::compression::packet::LengthCap;
use crate::compression::settings::ModelSettings;
use crate::{Error, Poll, Result, no_poll};

/// The receiving end of a connection.
///
/// [`MessageEncoder`](crate::compression::MessageEncoder) has an example.
pub struct MessageDecoder {
    dictionaries: Vec<Dictionary>,
    memory_limit: u64,
    cap: LengthCap,
    begun: bool,
    /// Absent before the first packet and after a failure.
    state: Option<ConnectionState>,
}

impl Default for MessageDecoder {
    fn default() -> Self {
        Self::new(None, DEFAULT_CONNECTION_MEMORY_LIMIT, DEFAULT_MAX_MESSAGE)
    }
}

fn ended() -> Error {
    Error::Data("an earlier packet failed, so this connection cannot go on".into())
}

impl MessageDecoder {
    /// A decoder that learns the encoder's settings from the first packet, and which of
    /// `dictionaries` it uses.
    pub fn new(
        dictionaries: impl IntoIterator<Item = Dictionary>,
        memory_limit: u64,
        max_message: u64,
    ) -> Self {
        let cap = LengthCap("max_message", max_message);
        Self {
            dictionaries: Vec::from_iter(dictionaries),
            memory_limit,
            cap,
            begun: false,
            state: None,
        }
    }

    /// The message in the next packet. After any error, all further packets are refused.
    pub fn decode(&mut self, packet: &[u8]) -> Result<Vec<u8>> {
        self.decode_with(packet, &mut no_poll)
    }

    /// [`decode`](Self::decode) with a poll that can stop it.
    pub fn decode_with(&mut self, packet: &[u8], poll: Poll) -> Result<Vec<u8>> {
        let packet =
            if std::mem::replace(&mut self.begun, true) { packet } else { self.begin(packet)? };
        let ConnectionState { messages, settings, chain } =
            self.state.as_mut().ok_or_else(ended)?;
        messages
            .unpack(packet, self.cap, settings.check, chain, poll)
            .inspect_err(|_| self.abandon())
    }

    /// All that the decoder has learned, apart from its dictionaries. It holds recent messages.
    pub fn save(&self) -> Result<Vec<u8>> {
        if self.begun { self.state.as_ref().ok_or_else(ended)?.save(true) } else { Ok(Vec::new()) }
    }

    /// Makes a new decoder go on where the [saved](Self::save) one was.
    pub fn resume(mut self, saved: &[u8]) -> Result<Self> {
        if !saved.is_empty() {
            let (state, _) =
                ConnectionState::restore(saved, &self.dictionaries, self.memory_limit)?;
            (self.begun, self.state) = (true, Some(state));
        }
        Ok(self)
    }

    fn begin<'a>(&mut self, packet: &'a [u8]) -> Result<&'a [u8]> {
        let not_first = |why| Error::Data(format!("not a connection's first packet ({why})"));
        let (settings, rest) = ModelSettings::parse(packet)
            .map_err(|error| not_first(error.to_string()))?
            .ok_or_else(|| not_first("it is too short".into()))?;
        settings.admit(&self.dictionaries, self.memory_limit)?;
        self.state = Some(ConnectionState::new(settings, &self.dictionaries)?);
        Ok(rest)
    }

    /// Refuses all further calls. Use it when a result has been lost on its way.
    pub fn abandon(&mut self) {
        (self.begun, self.state) = (true, None);
    }

    /// The bytes that the model holds now, apart from the dictionary.
    pub fn nbytes(&self) -> usize {
        self.state.as_ref().map_or(0, |state| state.messages.model.nbytes())
    }
}
