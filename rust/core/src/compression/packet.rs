//! Coding one message of unknown length, for packets, records and a dictionary's samples.
//!
//! A message ends with the byte [`END`] and a decision that tells it from a literal one. The whole
//! model thus predicts where messages end, and sees where the next begins.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::check::CheckBits;
use super::engine::{AdaptiveBit, ByteModel, END, MOST_BYTES_PER_BYTE, STEP};
use crate::coder::{Decoder, Encoder};
use crate::support::error::within_limit;
use crate::support::memory::append;
use crate::{Error, Poll, Result};

/// The first byte of a packet that holds its message as it is.
const STORED: u8 = 0xff;

/// The same, where coding made the message no smaller. The model has learned it all the same.
const LEARNED: u8 = 0xfe;

/// From version 2 on, the same for a message that no model may see.
const SECRET: u8 = 0xfd;

/// How many bytes a message is taken to have left when the tables are sized.
const LOOKAHEAD: usize = 128;

/// A decoder stops at its cap, before it can reach the check.
const DECODED: &str = "the message, unless it is damaged or out of sequence,";

/// A model that codes whole messages.
pub struct MessageModel {
    pub model: ByteModel,
    /// Decides whether an [`END`] byte ends its message.
    pub ending: AdaptiveBit,
}

/// A cap on a message's length, and the argument that sets it.
#[derive(Clone, Copy)]
pub struct LengthCap(pub &'static str, pub u64);

impl LengthCap {
    pub fn admit(self, subject: &'static str, length: usize) -> Result<()> {
        within_limit(subject, length as u64, self.0, self.1)
    }
}

impl MessageModel {
    /// The least first byte of a packet that is not coded.
    fn least_mark(&self) -> u8 {
        if matches!(self.model, ByteModel::Plain(_)) { LEARNED } else { SECRET }
    }

    /// The first decision of a coded packet, which keeps its first byte below the marks.
    fn p_coded(&self) -> u32 {
        u32::from(self.least_mark()) << 24
    }

    pub fn keeps_secrets(&self) -> bool {
        self.least_mark() == SECRET
    }

    pub fn encode(&mut self, encoder: &mut Encoder, mut message: &[u8], poll: Poll) -> Result<()> {
        self.model.begin_message();
        loop {
            let mut given = [END; STEP];
            let length = message.len().min(STEP);
            given[..length].copy_from_slice(&message[..length]);
            self.model.reserve(LOOKAHEAD)?;
            encoder.reserve((length + 1) * MOST_BYTES_PER_BYTE)?;
            let coded = self.model.step(encoder, &given, STEP, Some(END))?;
            if coded.last() == Some(&END) && self.ending.code(encoder, coded.len() > message.len())
            {
                return Ok(());
            }
            message = &message[coded.len()..];
            poll()?;
        }
    }

    pub fn decode(
        &mut self,
        decoder: &mut Decoder<&[u8]>,
        cap: LengthCap,
        poll: Poll,
    ) -> Result<Vec<u8>> {
        let mut message = Vec::new();
        self.model.begin_message();
        loop {
            self.model.reserve(LOOKAHEAD)?;
            let coded = self.model.step(decoder, &[], STEP, Some(END))?;
            let ends = coded.last() == Some(&END) && self.ending.code(decoder, false);
            if decoder.overran() {
                return Err(mismatch("it ends too early"));
            }
            let content = &coded[..coded.len() - usize::from(ends)];
            cap.admit(DECODED, message.len() + content.len())?;
            append(&mut message, content)?;
            if ends {
                return Ok(message);
            }
            poll()?;
        }
    }

    /// Appends `message` and its check to `packet`, and adds it to the `chain` of hashes.
    pub fn pack(
        &mut self,
        mut packet: Vec<u8>,
        message: &[u8],
        check: CheckBits,
        chain: &mut u64,
        poll: Poll,
    ) -> Result<Vec<u8>> {
        if self.model.is_noise(message)? {
            self.model.remember(message)?;
            packet.push(STORED);
            append(&mut packet, message)?;
        } else {
            let start = packet.len();
            let mut encoder = Encoder::new(packet);
            encoder.encode(true, self.p_coded());
            self.encode(&mut encoder, message, poll)?;
            packet = encoder.finish();
            if packet.len() > start + 1 + message.len() {
                packet.truncate(start);
                packet.push(LEARNED);
                packet.extend_from_slice(message);
            }
        }
        sealed(packet, message, check, chain)
    }

    /// Undoes [`pack`](Self::pack).
    pub fn unpack(
        &mut self,
        packet: &[u8],
        cap: LengthCap,
        check: CheckBits,
        chain: &mut u64,
        poll: Poll,
    ) -> Result<Vec<u8>> {
        let length = packet.len().checked_sub(check.bytes());
        let (body, sum) = packet.split_at(length.ok_or_else(|| mismatch("it ends too early"))?);
        let mut message = Vec::new();
        if let [kind, stored @ ..] = body
            && *kind >= self.least_mark()
        {
            cap.admit(DECODED, stored.len())?;
            match *kind {
                STORED => self.model.remember(stored)?,
                LEARNED => self.encode(&mut Encoder::new(Vec::new()), stored, poll)?,
                _ => {}
            }
            append(&mut message, stored)?;
        } else {
            let mut decoder = Decoder::new(body);
            decoder.decode(self.p_coded());
            message = self.decode(&mut decoder, cap, poll)?;
            if !decoder.at_exact_end() {
                return Err(mismatch("it does not end with its message"));
            }
        }
        *chain = xxh3_64_with_seed(&message, *chain);
        if chain.to_le_bytes().starts_with(sum) {
            Ok(message)
        } else {
            Err(mismatch("its check fails"))
        }
    }
}

/// [`MessageModel::pack`] for a message that the model must not see.
pub fn pack_secret(
    mut packet: Vec<u8>,
    message: &[u8],
    check: CheckBits,
    chain: &mut u64,
) -> Result<Vec<u8>> {
    packet.push(SECRET);
    append(&mut packet, message)?;
    sealed(packet, message, check, chain)
}

fn sealed(
    mut packet: Vec<u8>,
    message: &[u8],
    check: CheckBits,
    chain: &mut u64,
) -> Result<Vec<u8>> {
    *chain = xxh3_64_with_seed(message, *chain);
    append(&mut packet, &chain.to_le_bytes()[..check.bytes()])?;
    Ok(packet)
}

fn mismatch(symptom: &str) -> Error {
    Error::Data(format!(
        "the message is damaged, out of sequence or for another dictionary: {symptom}"
    ))
}
