//! Turns a connection's messages into packets.

use super::state::ConnectionState;
use crate::compression::check::CheckBits;
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::MIN_MEMORY_LOG;
use crate::compression::limits::{DEFAULT_CONNECTION_MEMORY, DEFAULT_MAX_MESSAGE};
use crate::compression::packet::LengthCap;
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
    /// Goes before the first packet.
    header: Vec<u8>,
    /// Absent once a call has failed halfway.
    state: Option<ConnectionState>,
    cap: LengthCap,
}

impl Default for MessageEncoder {
    fn default() -> Self {
        Self::new(None, CheckBits::default(), DEFAULT_CONNECTION_MEMORY, DEFAULT_MAX_MESSAGE)
            .expect("the defaults are in range")
    }
}

impl MessageEncoder {
    /// An encoder whose model takes at most `memory` bytes, rounded down to a power of two.
    pub fn new(
        dictionary: Option<&Dictionary>,
        check: CheckBits,
        memory: u64,
        max_message: u64,
    ) -> Result<Self> {
        if memory < 1 << MIN_MEMORY_LOG {
            let least = 1 << MIN_MEMORY_LOG;
            return Err(Error::Argument(format!("memory must be at least {least}, not {memory}")));
        }
        let settings = ModelSettings { check, ..ModelSettings::for_level(None, dictionary)? };
        Ok(Self::from_settings(settings, dictionary, memory, max_message))
    }

    pub(in crate::compression) fn from_settings(
        mut settings: ModelSettings,
        dictionary: Option<&Dictionary>,
        memory: u64,
        max_message: u64,
    ) -> Self {
        settings.memory_log = settings.memory_log.min(memory.ilog2() as u8);
        let state = Some(ConnectionState::new(settings, dictionary));
        Self { header: settings.to_bytes(), state, cap: LengthCap("max_message", max_message) }
    }

    /// The packet for the next message. One that is too long is refused, and changes nothing.
    pub fn encode(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        self.encode_with(message, &mut no_poll)
    }

    /// [`encode`](Self::encode) with a poll that can stop it.
    pub fn encode_with(&mut self, message: &[u8], poll: Poll) -> Result<Vec<u8>> {
        self.cap.admit("the message", message.len())?;
        let mut state = self.state.take().ok_or_else(|| {
            Error::Argument(
                "this encoder was interrupted or has failed; start a new connection".into(),
            )
        })?;
        let header = std::mem::take(&mut self.header);
        let packet = state.messages.pack(header, message, state.check, &mut state.chain, poll)?;
        self.state = Some(state);
        Ok(packet)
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
