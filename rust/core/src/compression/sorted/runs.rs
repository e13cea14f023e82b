//! Codes a whole text as runs, in either direction.

use super::model::{RecentRuns, RunModel};
use super::profiles::RunProfile;
use super::spelling::{CodeLengths, Spelling};
use crate::coder::{Decoder, Encoder};
use crate::vector::{Backend, Job, Vector};
use crate::{Poll, Result};

/// How many runs are coded between two polls.
const BATCH: usize = 1 << 14;

/// A run is at most 17 nibbles and 16 classes at 15 bits a decision, and 68 bits more.
const MOST_BYTES_PER_RUN: usize = 170;

/// Codes `text`, which must not be empty.
pub fn encode(encoder: &mut Encoder, profile: &RunProfile, text: &[u8], poll: Poll) -> Result<()> {
    let lengths = CodeLengths::of_runs(text).code(encoder);
    let spelling = Spelling::new(&lengths).expect("a Huffman code exists");
    let mut model = RunModel::new(profile, &spelling)?;
    let (mut recent, mut rest) = (RecentRuns::default(), text);
    while !rest.is_empty() {
        encoder.reserve(BATCH.min(rest.len()) * MOST_BYTES_PER_RUN)?;
        let (model, recent, rest) = (&mut model, &mut recent, &mut rest);
        match profile.mixes {
            true => Backend::chosen().run(EncodeBatch::<true> { encoder, model, recent, rest }),
            false => Backend::chosen().run(EncodeBatch::<false> { encoder, model, recent, rest }),
        }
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
    mut sink: impl FnMut(usize, u8, usize),
    poll: Poll,
) -> Result<bool> {
    let Some(spelling) = Spelling::new(&CodeLengths::UNKNOWN.code(decoder)) else {
        return Ok(false);
    };
    let mut model = RunModel::new(profile, &spelling)?;
    let (mut recent, mut at) = (RecentRuns::default(), 0);
    while at < length && !decoder.overran() {
        let (model, recent, sink, span) = (&mut model, &mut recent, &mut sink, at..length);
        at = match profile.mixes {
            true => {
                Backend::chosen().run(DecodeBatch::<_, true> { decoder, model, recent, sink, span })
            }
            false => Backend::chosen().run(DecodeBatch::<_, false> {
                decoder,
                model,
                recent,
                sink,
                span,
            }),
        };
        poll()?;
    }
    Ok(at == length)
}

struct EncodeBatch<'a, 'm, 't, const MIXES: bool> {
    encoder: &'a mut Encoder,
    model: &'a mut RunModel<'m>,
    recent: &'a mut RecentRuns,
    rest: &'a mut &'t [u8],
}

impl<const MIXES: bool> Job for EncodeBatch<'_, '_, '_, MIXES> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        // Copies of its own let the compiler keep these in registers.
        let mut encoder = std::mem::replace(self.encoder, Encoder::new(Vec::new()));
        let (mut recent, mut rest) = (std::mem::take(self.recent), *self.rest);
        for _ in 0..BATCH {
            let Some(&byte) = rest.first() else { break };
            let length = run_length(rest, byte);
            self.model.code_byte::<V, _, MIXES>(&mut encoder, &mut recent, byte);
            self.model.code_length::<V, _, MIXES>(&mut encoder, &mut recent, length as u32);
            rest = &rest[length..];
        }
        (*self.encoder, *self.recent, *self.rest) = (encoder, recent, rest);
    }
}

#[inline(always)]
fn run_length(text: &[u8], byte: u8) -> usize {
    let (words, tail) = text.as_chunks();
    for (at, word) in words.iter().enumerate() {
        let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([byte; 8]);
        if others != 0 {
            return 8 * at + others.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + tail.iter().take_while(|&&next| next == byte).count()
}

struct DecodeBatch<'a, 'm, 'i, S, const MIXES: bool> {
    decoder: &'a mut Decoder<&'i [u8]>,
    model: &'a mut RunModel<'m>,
    recent: &'a mut RecentRuns,
    sink: &'a mut S,
    /// What is left of the text.
    span: std::ops::Range<usize>,
}

impl<S: FnMut(usize, u8, usize), const MIXES: bool> Job for DecodeBatch<'_, '_, '_, S, MIXES> {
    /// Where the last run ended. The sink does not get a run that passes the text's end.
    type Output = usize;

    #[inline(always)]
    fn run<V: Vector>(self) -> usize {
        let (mut decoder, mut recent) = (self.decoder.clone(), std::mem::take(self.recent));
        let mut at = self.span.start;
        for _ in 0..BATCH {
            let byte = self.model.code_byte::<V, _, MIXES>(&mut decoder, &mut recent, 0);
            let length =
                self.model.code_length::<V, _, MIXES>(&mut decoder, &mut recent, 0) as usize;
            if at + length <= self.span.end {
                (self.sink)(at, byte, length);
            }
            at += length;
            if at >= self.span.end {
                break;
            }
        }
        (*self.decoder, *self.recent) = (decoder, recent);
        at
    }
}
