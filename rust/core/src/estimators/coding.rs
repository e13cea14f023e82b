//! Arithmetic coding under any estimator.
//!
//! A stream is a series of blocks that share the model. A block is its number of symbols (doubled,
//! plus one in the last block) and its coded length as base-128 integers, a check of four bytes,
//! and the coded bytes. The check's first byte covers the block's bytes, so that damage seldom gets
//! as far as decoding; the other three cover the symbols. Both are seeded with the model's
//! fingerprint and every earlier block.

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::channel::Channel;
use super::estimator::Estimator;
use super::model::{Model, try_out};
use super::symbols::{Pace, SymbolVec, Symbols};
use crate::{Error, Poll, Result, coder};

/// A block ends once its symbols have cost this many bits, which makes headers a 0.005% overhead.
const BLOCK_BITS: u64 = 8 << 18;
/// No block is longer: a symbol takes at most 31 decisions of 32 bits.
const MAX_BLOCK_BYTES: u64 = BLOCK_BITS / 8 + 1024;

fn quantized(chance: f64) -> u32 {
    ((chance * 4294967296.0 + 0.5) as u32).max(1)
}

fn mismatch() -> Error {
    Error::Data("the data is damaged, or was coded under a different model".into())
}

/// A hash of symbols that costs one multiplication each.
fn stir(hash: u64, symbol: u32) -> u64 {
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

/// The block being written.
#[derive(Debug)]
struct Block {
    coder: coder::Encoder,
    symbol: u32,
    count: u64,
    seed: u64,
    hash: u64,
}

impl Channel for Block {
    fn at_least(&mut self, threshold: u32, chance: f64) -> bool {
        self.coder.encode(self.symbol >= threshold, quantized(chance));
        self.symbol >= threshold
    }
}

impl Block {
    fn new(seed: u64) -> Self {
        Self { coder: coder::Encoder::new(Vec::new()), symbol: 0, count: 0, seed, hash: seed }
    }

    fn write(
        &mut self,
        estimator: &mut dyn Estimator,
        symbols: Symbols<'_>,
        scratch: &mut [f64],
        out: &mut Vec<u8>,
        poll: Poll<'_>,
    ) -> Result<()> {
        symbols.in_chunks(scratch.len() as u32, poll, |_, chunk| {
            for &symbol in chunk {
                (self.symbol, self.count) = (symbol, self.count + 1);
                self.hash = stir(self.hash, symbol);
                estimator.transmit(self, scratch)?;
                if 8 * self.coder.written() as u64 >= BLOCK_BITS {
                    self.close(false, out)?;
                }
            }
            Ok(())
        })
    }

    fn close(&mut self, is_last: bool, out: &mut Vec<u8>) -> Result<()> {
        let coded = std::mem::replace(&mut self.coder, coder::Encoder::new(Vec::new())).finish();
        out.try_reserve(coded.len() + 24)?;
        let start = out.len();
        for value in [2 * self.count + u64::from(is_last), coded.len() as u64] {
            out.extend(super::wire::base128(value));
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

/// Where a decoder stands between blocks.
#[derive(Debug)]
struct Cursor {
    seed: u64,
    ended: bool,
    max_symbols: u64,
    scratch: Vec<f64>,
}

/// Reads a base-128 integer, unless the input ends first.
fn take_integer(input: &mut &[u8]) -> Result<Option<u64>> {
    let Some(last) = input.iter().take(9).position(|&byte| byte < 0x80) else {
        return if input.len() < 9 { Ok(None) } else { Err(mismatch()) };
    };
    let digits = input.split_off(..=last).unwrap_or_default();
    Ok(Some(digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))))
}

impl Cursor {
    fn new(model: &Model, salt: &[u8], max_symbols: u64) -> Result<Self> {
        let scratch = model.scratch()?;
        Ok(Self { seed: first_seed(model, salt), ended: false, max_symbols, scratch })
    }

    /// Decodes the whole blocks at the front of `input`, and moves past them.
    fn read(
        &mut self,
        estimator: &mut dyn Estimator,
        input: &mut &[u8],
        poll: Poll,
    ) -> Result<SymbolVec> {
        let mut symbols = SymbolVec::with_capacity(self.scratch.len() as u32, 0)?;
        while !self.ended {
            let mut rest = *input;
            let Some(marked_count) = take_integer(&mut rest)? else { break };
            let Some(len) = take_integer(&mut rest)? else { break };
            if len > MAX_BLOCK_BYTES {
                return Err(mismatch());
            }
            let header = &input[..input.len() - rest.len()];
            let Some(block) = rest.split_off(..4 + len as usize) else { break };
            let (check, coded) = block.split_at(4);
            if check[0] != byte_check(self.seed, header, coded) {
                return Err(mismatch());
            }
            let hash = self.decode(estimator, marked_count / 2, coded, &mut symbols, poll)?;
            self.seed = next_seed(hash, header);
            if check[1..] != self.seed.to_le_bytes()[..3] {
                return Err(mismatch());
            }
            (self.ended, *input) = (marked_count % 2 == 1, rest);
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
        let (needed, limit) = (symbols.as_symbols().len() as u64 + count, self.max_symbols);
        if needed > limit {
            return Err(Error::Limit {
                subject: "the output",
                needed,
                limit,
                argument: "max_symbols",
            });
        }
        let (mut decoder, mut hash) = (coder::Decoder::new(coded), self.seed);
        Pace::run(count as usize, poll, |steps| {
            symbols.reserve(steps.len())?;
            for _ in steps {
                // Symbols past the most that the model takes can only come from foreign data.
                let symbol =
                    estimator.transmit(&mut decoder, &mut self.scratch).map_err(|error| {
                        if matches!(error, Error::Argument(_)) { mismatch() } else { error }
                    })?;
                hash = stir(hash, symbol);
                symbols.push(symbol);
            }
            if decoder.overran() { Err(mismatch()) } else { Ok(()) }
        })?;
        if decoder.at_exact_end() { Ok(hash) } else { Err(mismatch()) }
    }
}

fn first_seed(model: &Model, salt: &[u8]) -> u64 {
    xxh3_64_with_seed(salt, model.fingerprint())
}

/// Codes `symbols`, and leaves `model` as it was. Decoding needs the same `salt`, which stands for
/// whatever else the two ends must agree on, such as the symbols' names.
pub fn encode(model: &mut Model, salt: &[u8], symbols: Symbols, poll: Poll) -> Result<Vec<u8>> {
    symbols.check(model.alphabet())?;
    let mut scratch = model.scratch()?;
    let (mut block, mut out) = (Block::new(first_seed(model, salt)), Vec::new());
    try_out(model.canonical(poll)?, |estimator| {
        block.write(estimator, symbols, &mut scratch, &mut out, poll)
    })?;
    block.close(true, &mut out).map(|()| out)
}

/// Decodes one whole stream, and leaves `model` as it was.
pub fn decode(
    model: &mut Model,
    salt: &[u8],
    mut data: &[u8],
    max_symbols: u64,
    poll: Poll<'_>,
) -> Result<SymbolVec> {
    let mut cursor = Cursor::new(model, salt, max_symbols)?;
    let symbols =
        try_out(model.canonical(poll)?, |estimator| cursor.read(estimator, &mut data, poll))?;
    match (cursor.ended, data.len()) {
        (false, _) => Err(Error::Truncated("the coded data ends too early".into())),
        (true, 0) => Ok(symbols),
        (true, extra) => Err(Error::Data(format!("{extra} bytes follow the coded data"))),
    }
}

/// Runs `work` on a stream's estimator. A failure leaves the stream half advanced, so it ends it.
fn advance<T>(
    slot: &mut Option<Box<dyn Estimator>>,
    work: impl FnOnce(&mut dyn Estimator) -> Result<T>,
) -> Result<T> {
    let closed =
        || Error::Argument("this stream has finished, or an earlier call on it failed".into());
    let mut estimator = slot.take().ok_or_else(closed)?;
    let result = work(&mut *estimator)?;
    *slot = Some(estimator);
    Ok(result)
}

/// [`encode`] in pieces, under its own copy of the model.
#[derive(Debug)]
pub struct SymbolEncoder {
    estimator: Option<Box<dyn Estimator>>,
    block: Block,
    scratch: Vec<f64>,
}

impl SymbolEncoder {
    /// Starts a stream.
    pub fn new(model: &Model, salt: &[u8], poll: Poll<'_>) -> Result<Self> {
        let scratch = model.scratch()?;
        let estimator = Some(model.canonical_copy(poll)?);
        Ok(Self { estimator, block: Block::new(first_seed(model, salt)), scratch })
    }

    /// Codes symbols, and returns the blocks that they complete.
    pub fn encode(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<Vec<u8>> {
        symbols.check(self.scratch.len() as u32)?;
        let mut out = Vec::new();
        advance(&mut self.estimator, |estimator| {
            self.block.write(estimator, symbols, &mut self.scratch, &mut out, poll)
        })?;
        Ok(out)
    }

    /// Returns the bytes that make all symbols so far decodable, and ends the stream if asked.
    pub fn flush(&mut self, is_last: bool) -> Result<Vec<u8>> {
        let (mut out, is_due) = (Vec::new(), is_last || self.block.count > 0);
        advance(&mut self.estimator, |_| {
            if is_due { self.block.close(is_last, &mut out) } else { Ok(()) }
        })?;
        self.estimator.take_if(|_| is_last);
        Ok(out)
    }
}

/// [`decode`] in pieces, under its own copy of the model.
#[derive(Debug)]
pub struct SymbolDecoder {
    estimator: Option<Box<dyn Estimator>>,
    cursor: Cursor,
    pending: Vec<u8>,
}

impl SymbolDecoder {
    /// Starts reading a stream. No one call returns more than `max_symbols`.
    pub fn new(model: &Model, salt: &[u8], max_symbols: u64, poll: Poll<'_>) -> Result<Self> {
        let cursor = Cursor::new(model, salt, max_symbols)?;
        Ok(Self { estimator: Some(model.canonical_copy(poll)?), cursor, pending: Vec::new() })
    }

    /// Takes more data, and returns the symbols of the blocks that it completes.
    pub fn decode(&mut self, data: &[u8], poll: Poll<'_>) -> Result<SymbolVec> {
        advance(&mut self.estimator, |estimator| {
            self.pending.try_reserve(data.len())?;
            self.pending.extend_from_slice(data);
            let mut rest = &self.pending[..];
            let symbols = self.cursor.read(estimator, &mut rest, poll)?;
            self.pending.drain(..self.pending.len() - rest.len());
            Ok(symbols)
        })
    }

    /// The bytes after the stream, once it has ended.
    pub fn trailing(&self) -> Option<&[u8]> {
        self.cursor.ended.then_some(&self.pending)
    }
}
