//! Turns a connection's messages into packets.

use super::state::ConnectionState;
use crate::compression::check::CheckBits;
use crate::compression::dictionary::Dictionary;
use crate::compression::limits::{DEFAULT_CONNECTION_MEMORY, DEFAULT_MAX_MESSAGE};
use crate::compression::packet::{LengthCap, pack_secret};
use crate::compression::settings::ModelSettings;
use crate::{Error, Poll, Result, no_poll};

/// The sending end of a connection. Its packets must all be decoded, in order.
///
/// ```
/// use contextree::compression::{MessageDecoder, MessageEncoder};
///
/// let (mut encoder, mut decoder) = (MessageEncoder::default(), MessageDecoder::default());
/// for n in 0..100 {
///     let message = format!(r#"{{"sensor": "boiler", "reading": {n}}}"#);
///     let packet = encoder.encode(message.as_bytes())?;
///     assert!(n < 20 || packet.len() < 12);
///     assert_eq!(decoder.decode(&packet)?, message.as_bytes());
/// }
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct MessageEncoder {
    /// Whether the first packet, which carries the settings, has gone.
    has_begun: bool,
    /// Absent once a call has failed halfway.
    state: Option<ConnectionState>,
    cap: LengthCap,
}

impl Default for MessageEncoder {
    fn default() -> Self {
        Self::new(None, None, CheckBits::default(), DEFAULT_CONNECTION_MEMORY, DEFAULT_MAX_MESSAGE)
            .expect("the defaults are in range, and a new model is small")
    }
}

fn failed() -> Error {
    Error::Argument("this encoder was interrupted or has failed; start a new connection".into())
}

impl MessageEncoder {
    /// An encoder whose model takes at most `memory` bytes, rounded down to a power of two. A missing
    /// `level` is the dictionary's, or the default.
    pub fn new(
        level: Option<u8>,
        dictionary: Option<&Dictionary>,
        check: CheckBits,
        memory: u64,
        max_message: u64,
    ) -> Result<Self> {
        let settings = ModelSettings { check, ..ModelSettings::for_level(level, dictionary, 2)? };
        Self::from_settings(settings, dictionary, memory, max_message)
    }

    pub(in crate::compression) fn from_settings(
        mut settings: ModelSettings,
        dictionary: Option<&Dictionary>,
        memory: u64,
        max_message: u64,
    ) -> Result<Self> {
        let least = 1 << settings.profile.least_memory_log();
        if memory < least {
            return Err(Error::Argument(format!("memory must be at least {least}, not {memory}")));
        }
        settings.memory_log = settings.memory_log.min(memory.ilog2() as u8);
        let state = Some(ConnectionState::new(settings, dictionary.cloned().as_slice())?);
        Ok(Self { has_begun: false, state, cap: LengthCap("max_message", max_message) })
    }

    /// The packet for the next message. One that is too long is refused, and changes nothing.
    pub fn encode(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        self.encode_with(message, false, &mut no_poll)
    }

    /// [`encode`](Self::encode) with a poll that can stop it. A `secret` is sent as it is, and neither
    /// end learns it, so the sizes of other packets say nothing about it.
    pub fn encode_with(&mut self, message: &[u8], secret: bool, poll: Poll) -> Result<Vec<u8>> {
        self.cap.admit("the message", message.len())?;
        let ConnectionState { messages, settings, chain } =
            self.state.as_mut().ok_or_else(failed)?;
        if secret && !messages.keeps_secrets() {
            return Err(Error::Argument(
                "a dictionary of format version 1 cannot send secrets; train a new one".into(),
            ));
        }
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        let header = if has_begun { Vec::new() } else { settings.to_bytes() };
        let packet = if secret {
            pack_secret(header, message, settings.check, chain)
        } else {
            messages.pack(header, message, settings.check, chain, poll)
        };
        packet.inspect_err(|_| self.abandon())
    }

    /// All that the encoder knows, apart from its dictionary. It holds recent messages.
    pub fn save(&self) -> Result<Vec<u8>> {
        self.state.as_ref().ok_or_else(failed)?.save(self.has_begun)
    }

    /// An encoder that goes on where the [saved](Self::save) one was.
    pub fn resume(saved: &[u8], dictionary: Option<&Dictionary>, max_message: u64) -> Result<Self> {
        let (state, has_begun) =
            ConnectionState::restore(saved, dictionary.cloned().as_slice(), u64::MAX)?;
        Ok(Self { has_begun, state: Some(state), cap: LengthCap("max_message", max_message) })
    }

    /// Refuses all further calls. Use it when a result has been lost on its way.
    pub fn abandon(&mut self) {
        self.state = None;
    }

    /// The bytes that the model holds now, apart from the dictionary.
    pub fn nbytes(&self) -> usize {
        self.state.as_ref().map_or(0, |state| state.messages.model.nbytes())
    }
}
