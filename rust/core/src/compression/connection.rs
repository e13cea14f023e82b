//! Messages on one ordered connection: the model carries over from each to the next.

use super::Dictionary;
use super::message::{Cap, MessageModel};
use super::settings::{CheckBits, Settings};
use crate::compression::engine::{Chance, MIN_MEMORY_LOG};
use crate::{Error, Poll, Result};

/// Both ends' state once the connection has begun.
struct Link {
    messages: MessageModel,
    check: CheckBits,
    /// A hash of the settings and of every message so far.
    chain: u64,
}

impl Link {
    fn new(settings: Settings, dictionary: Option<&Dictionary>) -> Self {
        let ending = dictionary.map_or(Chance::LIKELY, Dictionary::ending);
        let messages = MessageModel { model: settings.model(dictionary), ending };
        Self { messages, check: settings.check, chain: settings.seed() }
    }
}

/// The sending end of a connection.
pub struct MessageEncoder {
    /// Goes before the first packet.
    header: Vec<u8>,
    /// Absent once a call has failed halfway.
    link: Option<Link>,
    cap: Cap,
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
        let full = Settings::for_level(None, dictionary)?;
        let memory_log = full.memory_log.min(memory.ilog2() as u8);
        let settings = Settings { memory_log, check, ..full };
        let link = Some(Link::new(settings, dictionary));
        Ok(Self { header: settings.to_bytes(), link, cap: Cap("max_message", max_message) })
    }

    /// The packet for the next message. One that is too long is refused, and changes nothing.
    pub fn encode(&mut self, message: &[u8], poll: Poll) -> Result<Vec<u8>> {
        self.cap.admit("the message", message.len())?;
        let mut link = self.link.take().ok_or_else(|| {
            Error::Argument(
                "this encoder was interrupted or has failed; start a new connection".into(),
            )
        })?;
        let header = std::mem::take(&mut self.header);
        let packet = link.messages.pack(header, message, link.check, &mut link.chain, poll)?;
        self.link = Some(link);
        Ok(packet)
    }

    /// Refuses all further calls. Use it when a result has been lost on its way.
    pub fn abandon(&mut self) {
        self.link = None;
    }

    /// The bytes that the model holds now, apart from the dictionary.
    pub fn nbytes(&self) -> usize {
        self.link.as_ref().map_or(0, |link| link.messages.model.nbytes())
    }
}

/// The receiving end of a connection.
pub struct MessageDecoder {
    dictionary: Option<Dictionary>,
    memory_limit: u64,
    cap: Cap,
    begun: bool,
    /// Absent before the first packet and after a failure.
    link: Option<Link>,
}

impl MessageDecoder {
    /// A decoder that learns the encoder's settings from the first packet.
    pub fn new(dictionary: Option<Dictionary>, memory_limit: u64, max_message: u64) -> Self {
        let cap = Cap("max_message", max_message);
        Self { dictionary, memory_limit, cap, begun: false, link: None }
    }

    /// The message in the next packet. After any error, all further packets are refused.
    pub fn decode(&mut self, packet: &[u8], poll: Poll) -> Result<Vec<u8>> {
        let (mut link, packet) = match (std::mem::replace(&mut self.begun, true), self.link.take())
        {
            (_, Some(link)) => (link, packet),
            (false, None) => self.begin(packet)?,
            (true, None) => {
                let why = "an earlier packet failed, so this connection cannot go on";
                return Err(Error::Data(why.into()));
            }
        };
        let message = link.messages.unpack(packet, self.cap, link.check, &mut link.chain, poll)?;
        self.link = Some(link);
        Ok(message)
    }

    fn begin<'a>(&self, packet: &'a [u8]) -> Result<(Link, &'a [u8])> {
        let not_first = |why| Error::Data(format!("not a connection's first packet ({why})"));
        let (settings, rest) = Settings::parse(packet)
            .map_err(|error| not_first(error.to_string()))?
            .ok_or_else(|| not_first("it is too short".into()))?;
        settings.admit(self.dictionary.as_ref(), self.memory_limit)?;
        let dictionary = self.dictionary.as_ref().filter(|_| settings.dictionary.is_some());
        Ok((Link::new(settings, dictionary), rest))
    }

    /// Refuses all further calls. Use it when a result has been lost on its way.
    pub fn abandon(&mut self) {
        (self.begun, self.link) = (true, None);
    }

    /// The bytes that the model holds now, apart from the dictionary.
    pub fn nbytes(&self) -> usize {
        self.link.as_ref().map_or(0, |link| link.messages.model.nbytes())
    }
}
