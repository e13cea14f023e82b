//! Coding whole sequences, and streams of symbols.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::block::{SymbolBlockReader, SymbolBlockWriter};
use crate::sequences::estimator::Estimator;
use crate::sequences::model::SequenceModel;
use crate::sequences::symbols::{SymbolVec, Symbols};
use crate::support::memory::append;
use crate::support::polling::no_poll;
use crate::support::undo::try_out;
use crate::{Error, Poll, Result};

/// The most symbols that one call decodes, unless its caller allows more.
pub const DEFAULT_MAX_SYMBOLS: u64 = 1 << 30;

/// Codes `symbols` in about their code length under `model`, and leaves it as it was.
pub fn encode<'a>(model: &mut SequenceModel, symbols: impl Into<Symbols<'a>>) -> Result<Vec<u8>> {
    encode_with(model, &[], symbols.into(), &mut no_poll)
}

/// The symbols, up to [`DEFAULT_MAX_SYMBOLS`], that [`encode`] coded under the same model.
pub fn decode(model: &mut SequenceModel, data: &[u8]) -> Result<SymbolVec> {
    decode_with(model, &[], data, DEFAULT_MAX_SYMBOLS, &mut no_poll)
}

fn first_seed(model: &SequenceModel, salt: &[u8]) -> u64 {
    xxh3_64_with_seed(salt, model.fingerprint())
}

/// Codes `symbols`, and leaves `model` as it was. Decoding needs the same `salt`, which stands for
/// whatever else the two ends must agree on, such as the symbols' names.
pub fn encode_with(
    model: &mut SequenceModel,
    salt: &[u8],
    symbols: Symbols,
    poll: Poll,
) -> Result<Vec<u8>> {
    symbols.check(model.alphabet())?;
    let mut scratch = model.scratch()?;
    let (mut block, mut out) = (SymbolBlockWriter::new(first_seed(model, salt)), Vec::new());
    try_out(model.canonical(poll)?, |estimator| {
        block.write(estimator, symbols, &mut scratch, &mut out, poll)
    })?;
    block.close(true, &mut out).map(|()| out)
}

/// Decodes one whole stream, and leaves `model` as it was.
pub fn decode_with(
    model: &mut SequenceModel,
    salt: &[u8],
    mut data: &[u8],
    max_symbols: u64,
    poll: Poll<'_>,
) -> Result<SymbolVec> {
    let mut blocks = SymbolBlockReader::new(first_seed(model, salt), model.scratch()?, max_symbols);
    let symbols =
        try_out(model.canonical(poll)?, |estimator| blocks.read(estimator, &mut data, poll))?;
    match (blocks.ended, data.len()) {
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
    let closed = || {
        Error::Argument(
            "this stream has finished, or an earlier call on it failed or was interrupted".into(),
        )
    };
    let mut estimator = slot.take().ok_or_else(closed)?;
    let result = work(&mut *estimator)?;
    *slot = Some(estimator);
    Ok(result)
}

/// Does [`encode`] in pieces, under its own copy of the model.
///
/// ```
/// use contextree::no_poll;
/// use contextree::sequences::{SequenceModel, SymbolDecoder, SymbolEncoder, SymbolVec};
///
/// let model = SequenceModel::ctw(4, 2)?;
/// let mut encoder = SymbolEncoder::new(&model, b"", &mut no_poll)?;
/// let mut decoder = SymbolDecoder::new(&model, b"", 1000, &mut no_poll)?;
/// let mut sent = encoder.encode((&[0u8, 1, 1]).into(), &mut no_poll)?;
/// sent.extend(encoder.flush(false)?);
/// assert_eq!(decoder.decode(&sent, &mut no_poll)?, SymbolVec::Narrow(vec![0, 1, 1]));
/// # Ok::<(), contextree::Error>(())
/// ```
#[derive(Debug)]
pub struct SymbolEncoder {
    estimator: Option<Box<dyn Estimator>>,
    block: SymbolBlockWriter,
    scratch: Vec<f64>,
}

impl SymbolEncoder {
    /// Starts a stream.
    pub fn new(model: &SequenceModel, salt: &[u8], poll: Poll<'_>) -> Result<Self> {
        let scratch = model.scratch()?;
        let estimator = Some(model.canonical_copy(poll)?);
        Ok(Self { estimator, block: SymbolBlockWriter::new(first_seed(model, salt)), scratch })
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

    /// Refuses all further calls. Use it when output has been lost on its way.
    pub fn abandon(&mut self) {
        self.estimator = None;
    }
}

/// Does [`decode`] in pieces, under its own copy of the model.
#[derive(Debug)]
pub struct SymbolDecoder {
    estimator: Option<Box<dyn Estimator>>,
    blocks: SymbolBlockReader,
    pending: Vec<u8>,
}

impl SymbolDecoder {
    /// Starts reading a stream. No one call returns more than `max_symbols`.
    pub fn new(
        model: &SequenceModel,
        salt: &[u8],
        max_symbols: u64,
        poll: Poll<'_>,
    ) -> Result<Self> {
        let blocks = SymbolBlockReader::new(first_seed(model, salt), model.scratch()?, max_symbols);
        Ok(Self { estimator: Some(model.canonical_copy(poll)?), blocks, pending: Vec::new() })
    }

    /// Takes more data, and returns the symbols of the blocks that it completes.
    pub fn decode(&mut self, data: &[u8], poll: Poll<'_>) -> Result<SymbolVec> {
        advance(&mut self.estimator, |estimator| {
            append(&mut self.pending, data)?;
            let mut rest = &self.pending[..];
            let symbols = self.blocks.read(estimator, &mut rest, poll)?;
            self.pending.drain(..self.pending.len() - rest.len());
            Ok(symbols)
        })
    }

    /// Refuses all further calls. Use it when symbols have been lost on their way.
    pub fn abandon(&mut self) {
        (self.estimator, self.blocks.ended) = (None, false);
    }

    /// The bytes after the stream, once it has ended.
    pub fn trailing(&self) -> Option<&[u8]> {
        self.blocks.ended.then_some(&self.pending)
    }
}
