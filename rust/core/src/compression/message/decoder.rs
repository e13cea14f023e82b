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
    dictionary: Option<Dictionary>,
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

impl MessageDecoder {
    /// A decoder that learns the encoder's settings from the first packet.
    pub fn new(dictionary: Option<Dictionary>, memory_limit: u64, max_message: u64) -> Self {
        let cap = LengthCap("max_message", max_message);
        Self { dictionary, memory_limit, cap, begun: false, state: None }
    }

    /// The message in the next packet. After any error, all further packets are refused.
    pub fn decode(&mut self, packet: &[u8]) -> Result<Vec<u8>> {
        self.decode_with(packet, &mut no_poll)
    }

    /// [`decode`](Self::decode) with a poll that can stop it.
    pub fn decode_with(&mut self, packet: &[u8], poll: Poll) -> Result<Vec<u8>> {
        let (mut state, packet) =
            match (std::mem::replace(&mut self.begun, true), self.state.take()) {
                (_, Some(state)) => (state, packet),
                (false, None) => self.begin(packet)?,
                (true, None) => {
                    let why = "an earlier packet failed, so this connection cannot go on";
                    return Err(Error::Data(why.into()));
                }
            };
        let message =
            state.messages.unpack(packet, self.cap, state.check, &mut state.chain, poll)?;
        self.state = Some(state);
        Ok(message)
    }

    fn begin<'a>(&self, packet: &'a [u8]) -> Result<(ConnectionState, &'a [u8])> {
        let not_first = |why| Error::Data(format!("not a connection's first packet ({why})"));
        let (settings, rest) = ModelSettings::parse(packet)
            .map_err(|error| not_first(error.to_string()))?
            .ok_or_else(|| not_first("it is too short".into()))?;
        settings.admit(self.dictionary.as_ref(), self.memory_limit)?;
        let dictionary = self.dictionary.as_ref().filter(|_| settings.dictionary.is_some());
        Ok((ConnectionState::new(settings, dictionary), rest))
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
