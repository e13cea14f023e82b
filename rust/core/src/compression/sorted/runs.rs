//! Codes a whole text as runs, in either direction.
//!
//! A run's length is coded after the next run's byte. The two predictions then do not wait for
//! each other, and the CPU works on both at once.

use super::bytes::{RecentRunBytes, RunByteModel};
use super::lengths::{LengthModel, RecentLengths};
use super::profiles::RunProfile;
use super::spelling::{CodeLengths, NibbleCode};
use crate::coder::{Decoder, Encoder};
use crate::compression::engine::BitCoder;
use crate::vector::{Backend, Job, Vector};
use crate::{Poll, Result};

/// How many runs are coded between two polls.
const BATCH: usize = 1 << 14;

/// A run is at most 17 nibbles and 16 classes at 15 bits a decision, and 68 bits more.
const MOST_BYTES_PER_RUN: usize = 170;

/// Codes `text`, which must not be empty.
pub fn encode(encoder: &mut Encoder, profile: &RunProfile, text: &[u8], poll: Poll) -> Result<()> {
    let lengths = CodeLengths::of_runs(text).code(encoder);
    let mut model =
        RunModel::new(profile, NibbleCode::new(&lengths).expect("a Huffman code exists"))?;
    let mut rest = text;
    while !rest.is_empty() {
        encoder.reserve((BATCH.min(rest.len()) + 1) * MOST_BYTES_PER_RUN)?;
        let mut owned = std::mem::replace(encoder, Encoder::new(Vec::new()));
        (owned, rest) = model.code_batch(owned, rest);
        *encoder = owned;
        poll()?;
    }
    Ok(())
}

/// Gives `sink` the position, byte and length of each run of a text of `length` bytes. Returns
/// whether the runs added up to that.
pub fn decode(
    decoder: &mut Decoder<&[u8]>,
    profile: &RunProfile,
    length: usize,
    sink: impl FnMut(usize, u8, usize),
    poll: Poll,
) -> Result<bool> {
    let Some(spelling) = NibbleCode::new(&CodeLengths::UNKNOWN.code(decoder)) else {
        return Ok(false);
    };
    let (mut model, mut text) =
        (RunModel::new(profile, spelling)?, Unknown { at: 0, length, sink });
    while text.at < length && !decoder.overran() {
        (*decoder, text) = model.code_batch(decoder.clone(), text);
        poll()?;
    }
    Ok(text.at == length)
}

/// What is left of a text.
trait Text {
    /// The byte and the length of its first run, and the byte of the next. A decoder gets zeros.
    fn peek(&self) -> (u8, u32, u8);

    /// Passes a run, and returns whether there are more.
    fn pass(&mut self, byte: u8, length: usize) -> bool;
}

impl Text for &[u8] {
    #[inline(always)]
    fn peek(&self) -> (u8, u32, u8) {
        let length = run_length(self);
        // Any byte that occurs can stand after the last run.
        (self[0], length as u32, *self.get(length).unwrap_or(&self[0]))
    }

    #[inline(always)]
    fn pass(&mut self, _byte: u8, length: usize) -> bool {
        *self = &self[length..];
        !self.is_empty()
    }
}

#[inline(always)]
fn run_length(text: &[u8]) -> usize {
    let (words, tail) = text.as_chunks();
    for (at, word) in words.iter().enumerate() {
        let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([text[0]; 8]);
        if others != 0 {
            return 8 * at + others.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + tail.iter().take_while(|&&next| next == text[0]).count()
}

/// A text that is being decoded. The sink does not get a run that passes its end.
struct Unknown<S> {
    at: usize,
    length: usize,
    sink: S,
}

impl<S: FnMut(usize, u8, usize)> Text for Unknown<S> {
    #[inline(always)]
    fn peek(&self) -> (u8, u32, u8) {
        (0, 0, 0)
    }

    #[inline(always)]
    fn pass(&mut self, byte: u8, length: usize) -> bool {
        if self.at + length <= self.length {
            (self.sink)(self.at, byte, length);
        }
        self.at += length;
        self.at < self.length
    }
}

struct RunModel<'a> {
    profile: &'a RunProfile,
    bytes: RunByteModel,
    lengths: LengthModel,
    /// Absent until the first byte has been coded.
    recent: Option<(RecentRunBytes, RecentLengths)>,
}

impl<'a> RunModel<'a> {
    fn new(profile: &'a RunProfile, spelling: NibbleCode) -> Result<Self> {
        let (bytes, lengths) = (RunByteModel::new(profile, spelling)?, LengthModel::new(profile)?);
        Ok(Self { profile, bytes, lengths, recent: None })
    }

    /// Taking the coder and the text by value lets the compiler keep them in registers.
    fn code_batch<C: BitCoder, T: Text>(&mut self, coder: C, text: T) -> (C, T) {
        match self.profile.mixes {
            true => Backend::chosen().run(Batch::<_, _, true> { model: self, coder, text }),
            false => Backend::chosen().run(Batch::<_, _, false> { model: self, coder, text }),
        }
    }
}

struct Batch<'m, 'a, C, T, const MIXES: bool> {
    model: &'m mut RunModel<'a>,
    coder: C,
    text: T,
}

impl<C: BitCoder, T: Text, const MIXES: bool> Job for Batch<'_, '_, C, T, MIXES> {
    type Output = (C, T);

    #[inline(always)]
    fn run<V: Vector>(self) -> (C, T) {
        let Self { model: RunModel { profile, bytes, lengths, recent }, mut coder, mut text } =
            self;
        let is_first = recent.is_none();
        let (mut past_bytes, mut past_lengths) = recent.take().unwrap_or_default();
        if is_first {
            bytes.code::<V, MIXES>(&mut coder, profile, &mut past_bytes, 0, text.peek().0);
        }
        for _ in 0..BATCH {
            let (byte, (_, length, next)) = (past_bytes.bytes[0], text.peek());
            let prediction = lengths.predict::<V, MIXES>(&past_lengths, byte, past_bytes.rank);
            bytes.code::<V, MIXES>(&mut coder, profile, &mut past_bytes, past_lengths.sizes, next);
            let length = lengths.code::<V, MIXES>(
                &mut coder,
                profile,
                &mut past_lengths,
                prediction,
                length,
            );
            if !text.pass(byte, length as usize) {
                break;
            }
        }
        *recent = Some((past_bytes, past_lengths));
        (coder, text)
    }
}
