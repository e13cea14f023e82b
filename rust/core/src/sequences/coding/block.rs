//! The blocks of a symbol stream, which share one estimator.
//!
//! A block is a tag (its number of symbols, whether it is the last, and the version), its coded
//! length, a check of four bytes, and the coded bytes. The check's first byte covers the block's
//! bytes, so that damage seldom gets as far as decoding; the other three cover the symbols. Both
//! are seeded with the model's fingerprint and every earlier block.

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use crate::sequences::channel::{Channel, Transcript};
use crate::sequences::estimator::Estimator;
use crate::sequences::symbols::{SymbolVec, Symbols};
use crate::support::error::within_limit;
use crate::support::polling::in_pieces;
use crate::support::varint;
use crate::{Error, Poll, Result, coder};

/// The low two bits of a tag. A whole byte would break the bound on a stream's overhead.
const VERSION: u64 = 1;
const LAST: u64 = 4;

/// A block ends once its symbols have cost this many bits, which makes headers a 0.005% overhead.
const BLOCK_BITS: u64 = 8 << 18;
/// No block is longer: a symbol takes at most 31 decisions of 32 bits.
const MAX_BLOCK_BYTES: u64 = BLOCK_BITS / 8 + 1024;

/// Rounding favours the rarer answer, to which one unit matters most.
fn quantized(chance: f64) -> u32 {
    ((chance * 4294967296.0) as u32 + u32::from(chance < 0.5)).max(1)
}

fn mismatch() -> Error {
    Error::Data("the data is damaged, or was coded under a different model".into())
}

/// A hash of symbols that costs one multiplication each.
fn hash_symbol(hash: u64, symbol: u32) -> u64 {
    (hash.rotate_left(29) ^ u64::from(symbol)).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1)
}

fn byte_check(seed: u64, header: &[u8], coded: &[u8]) -> u8 {
    let mut hasher = Xxh3::with_seed(seed);
    hasher.update(header);
    hasher.update(coded);
    hasher.digest() as u8
}

/// The seed of the next block, whose low three bytes check this one's symbols.
fn next_seed(hash: u64, header: &[u8]) -> u64 {
    xxh3_64_with_seed(header, hash)
}

/// Writes the blocks of a stream, one at a time.
#[derive(Debug)]
pub struct SymbolBlockWriter {
    coder: coder::Encoder,
    pub count: u64,
    seed: u64,
    hash: u64,
}

impl SymbolBlockWriter {
    pub fn new(seed: u64) -> Self {
        Self { coder: coder::Encoder::new(Vec::new()), count: 0, seed, hash: seed }
    }

    pub fn write(
        &mut self,
        estimator: &mut dyn Estimator,
        symbols: Symbols<'_>,
        scratch: &mut [f64],
        out: &mut Vec<u8>,
        poll: Poll<'_>,
    ) -> Result<()> {
        let mut transcript = Transcript::default();
        symbols.in_chunks(scratch.len() as u32, poll, |_, chunk| {
            transcript.decisions.clear();
            estimator.transcribe(chunk, scratch, &mut transcript)?;
            let mut decisions = transcript.decisions.iter().peekable();
            for (position, &symbol) in (0..).zip(chunk) {
                while let Some(decision) = decisions.next_if(|it| it.position == position) {
                    self.coder.encode(decision.answer, quantized(decision.chance));
                }
                (self.hash, self.count) = (hash_symbol(self.hash, symbol), self.count + 1);
                if 8 * self.coder.written() as u64 >= BLOCK_BITS {
                    self.close(false, out)?;
                }
            }
            Ok(())
        })
    }

    pub fn close(&mut self, is_last: bool, out: &mut Vec<u8>) -> Result<()> {
        let coded = std::mem::replace(&mut self.coder, coder::Encoder::new(Vec::new())).finish();
        out.try_reserve(coded.len() + 24)?;
        let start = out.len();
        for value in
            [self.count << 3 | if is_last { LAST } else { 0 } | VERSION, coded.len() as u64]
        {
            out.extend(varint::bytes(value));
        }
        let seed = next_seed(self.hash, &out[start..]);
        out.push(byte_check(self.seed, &out[start..], &coded));
        out.extend(&seed.to_le_bytes()[..3]);
        out.extend(coded);
        *self = Self::new(seed);
        Ok(())
    }
}

impl Channel for coder::Decoder<&[u8]> {
    fn at_least(&mut self, _: u32, chance: f64) -> bool {
        self.decode(quantized(chance))
    }
}

/// Reads the blocks of a stream, and remembers where it stands between them.
#[derive(Debug)]
pub struct SymbolBlockReader {
    seed: u64,
    pub ended: bool,
    max_symbols: u64,
    scratch: Vec<f64>,
}

impl SymbolBlockReader {
    pub fn new(seed: u64, scratch: Vec<f64>, max_symbols: u64) -> Self {
        Self { seed, ended: false, max_symbols, scratch }
    }

    /// Decodes the whole blocks at the front of `input`, and moves past them.
    pub fn read(
        &mut self,
        estimator: &mut dyn Estimator,
        input: &mut &[u8],
        poll: Poll,
    ) -> Result<SymbolVec> {
        let mut symbols = SymbolVec::with_capacity(self.scratch.len() as u32, 0)?;
        while !self.ended {
            let mut rest = *input;
            if let Some(version) =
                rest.first().map(|&byte| u64::from(byte) % LAST).filter(|&found| found != VERSION)
            {
                return Err(Error::unknown_version(version));
            }
            let Some(tag) = varint::take(&mut rest, 9, mismatch)? else { break };
            let Some(len) = varint::take(&mut rest, 9, mismatch)? else { break };
            if len > MAX_BLOCK_BYTES {
                return Err(mismatch());
            }
            let header = &input[..input.len() - rest.len()];
            let Some(block) = rest.split_off(..4 + len as usize) else { break };
            let (check, coded) = block.split_at(4);
            if check[0] != byte_check(self.seed, header, coded) {
                return Err(mismatch());
            }
            let hash = self.decode(estimator, tag >> 3, coded, &mut symbols, poll)?;
            self.seed = next_seed(hash, header);
            if check[1..] != self.seed.to_le_bytes()[..3] {
                return Err(mismatch());
            }
            (self.ended, *input) = (tag & LAST != 0, rest);
        }
        Ok(symbols)
    }

    /// Appends one block's symbols, and returns their hash.
    fn decode(
        &mut self,
        estimator: &mut dyn Estimator,
        count: u64,
        coded: &[u8],
        symbols: &mut SymbolVec,
        poll: Poll<'_>,
    ) -> Result<u64> {
        let needed = symbols.as_symbols().len() as u64 + count;
        within_limit("the output", needed, "max_symbols", self.max_symbols)?;
        let (mut decoder, mut hash) = (coder::Decoder::new(coded), self.seed);
        let mut piece = Vec::new();
        in_pieces(count as usize, poll, |steps| {
            symbols.reserve(steps.len())?;
            piece.resize(steps.len(), 0);
            // Symbols past the most that the model takes can only come from foreign data.
            estimator.receive(&mut decoder, &mut self.scratch, &mut piece).map_err(|error| {
                if matches!(error, Error::Argument(_)) { mismatch() } else { error }
            })?;
            for &symbol in &piece {
                hash = hash_symbol(hash, symbol);
                symbols.push(symbol);
            }
            if decoder.overran() { Err(mismatch()) } else { Ok(()) }
        })?;
        if decoder.at_exact_end() { Ok(hash) } else { Err(mismatch()) }
    }
}
