//! Decompresses frames, at once or as a stream.

use super::batch::BlockBatch;
use super::layout::SEGMENT;
use super::meter::ProgressMeter;
use super::scanner::{FrameCount, ScannedBlock, Scanner};
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::ByteModel;
use crate::compression::limits::{DEFAULT_MAX_OUTPUT, DEFAULT_MEMORY_LIMIT, MAX_LEVEL};
use crate::compression::parallel;
use crate::support::error::within_limit;
use crate::support::memory::append;
use crate::{Error, Poll, Result, no_poll};

/// What a thread holds beside its model: its segments, coded and decoded.
const THREAD_BUFFERS: u64 = (2 * parallel::SEGMENTS_PER_THREAD * SEGMENT) as u64;

/// The most blocks decoded at once, which bounds the bookkeeping for tiny ones.
const BATCH_BLOCKS: usize = 1 << 16;

/// How to decompress.
#[derive(Clone)]
pub struct DecodeOptions {
    /// For frames that name one.
    pub dictionaries: Vec<Dictionary>,
    /// How many segments to decode at once; 0 is one for each core.
    pub threads: usize,
    /// Refuses frames whose model may be larger, and lowers the thread count to fit.
    pub memory_limit: u64,
    /// Refuses frames that take longer to decode than this level's.
    pub max_level: u8,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self {
            dictionaries: Vec::new(),
            threads: 1,
            memory_limit: DEFAULT_MEMORY_LIMIT,
            max_level: MAX_LEVEL,
        }
    }
}

/// Decompresses one or more frames. Their structure and size are checked before any decoding.
///
/// It refuses content of more than [`DEFAULT_MAX_OUTPUT`] bytes.
///
/// ```
/// use contextree::Error;
/// use contextree::compression::{compress, decompress};
///
/// let frame = compress(b"some bytes", 5)?;
/// assert_eq!(decompress(&frame)?, b"some bytes");
/// assert!(matches!(decompress(&frame[..12]), Err(Error::Truncated(_))));
/// # Ok::<(), Error>(())
/// ```
pub fn decompress(data: &[u8]) -> Result<Vec<u8>> {
    decompress_with(data, DecodeOptions::default(), DEFAULT_MAX_OUTPUT, &mut no_poll)
}

/// [`decompress`] with all options, a cap on the content, and a poll that can stop it.
pub fn decompress_with(
    data: &[u8],
    options: DecodeOptions,
    max_output: u64,
    poll: Poll,
) -> Result<Vec<u8>> {
    let mut reader = Decompressor::new(options, FrameCount::Many)?;
    for part in data.chunks(1 << 20) {
        reader.push(part)?;
        within_limit("the output", reader.scanner.content(), "max_output", max_output)?;
        reader.scanner.check()?;
        poll()?;
    }
    reader.finish();
    reader.scanner.check()?;
    reader.ready.try_reserve_exact(reader.waiting().try_into().unwrap_or(usize::MAX))?;
    while !reader.is_idle() {
        reader.decode(u64::MAX, poll)?;
    }
    reader.scanner.check()?;
    Ok(reader.ready)
}

/// Decompresses a stream that is pushed to it. It hands out only blocks that pass their check.
///
/// [`DecompressReader`](crate::compression::DecompressReader) does the pushing for any `io::Read`.
///
/// ```
/// use contextree::compression::{DecodeOptions, Decompressor, FrameCount, compress};
///
/// let mut decompressor = Decompressor::new(DecodeOptions::default(), FrameCount::One)?;
/// decompressor.push(&compress(b"content", 5)?)?;
/// decompressor.push(b"what follows")?;
/// assert_eq!(decompressor.read_all(100, &mut contextree::no_poll)?, b"content");
/// assert_eq!(decompressor.unused(), b"what follows");
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct Decompressor {
    options: DecodeOptions,
    scanner: Scanner,
    largest_model: u64,
    /// The model of the segment that the next block continues.
    model: Option<ByteModel>,
    /// Verified content, from `ready_start` on.
    ready: Vec<u8>,
    ready_start: u64,
    /// The next byte to hand out. A seek may put it far past `ready`.
    position: u64,
    meter: ProgressMeter,
}

impl Decompressor {
    /// Fails if the options are out of range.
    pub fn new(options: DecodeOptions, frames: FrameCount) -> Result<Self> {
        Ok(Self {
            options: DecodeOptions { threads: parallel::thread_count(options.threads)?, ..options },
            scanner: Scanner::new(frames),
            largest_model: 0,
            model: None,
            ready: Vec::new(),
            ready_start: 0,
            position: 0,
            meter: ProgressMeter::default(),
        })
    }

    /// Its progress, for another thread to watch.
    pub fn meter(&self) -> ProgressMeter {
        self.meter.clone()
    }

    /// Takes more input. Faults in it are reported when reading reaches them.
    pub fn push(&mut self, input: &[u8]) -> Result<()> {
        self.scanner.push(input, |settings| {
            self.largest_model = self.largest_model.max(settings.memory());
            let level = u64::from(*settings.profile.levels.start());
            within_limit("the frame's level", level, "max_level", self.options.max_level.into())?;
            settings.admit(&self.options.dictionaries, self.options.memory_limit)
        })?;
        self.skip_segments();
        Ok(())
    }

    /// Notes that the input has ended.
    pub fn finish(&mut self) {
        self.scanner.finish();
        self.skip_segments();
    }

    /// Takes back [`finish`](Self::finish) once all before the end has been decoded, for input
    /// that may have grown. Returns the offset to push it from.
    pub fn resume(&mut self) -> Option<u64> {
        if !self.is_idle() && self.waiting() > 0 {
            return None;
        }
        let offset = self.scanner.resume()?;
        // A seek past the end stops at the end.
        self.position = self.position.min(self.scanner.content());
        Some(offset)
    }

    /// Whether the input ended between two blocks of a frame, as it does after a flush.
    pub fn is_unfinished(&self) -> bool {
        self.scanner.is_unfinished()
    }

    /// The bytes that can be read without decoding.
    pub fn ready(&self) -> usize {
        (self.ready_start + self.ready.len() as u64).saturating_sub(self.position) as usize
    }

    /// The bytes of content that have arrived, decoded or not, and have not been read.
    pub fn waiting(&self) -> u64 {
        self.scanner.content().saturating_sub(self.position)
    }

    /// Whether reading would give nothing, or would leave threads idle, without more input.
    pub fn needs_input(&self) -> bool {
        let wanted = if self.scanner.blocks.len() < BATCH_BLOCKS { self.batch() } else { 1 };
        !self.scanner.done && self.ready() == 0 && self.waiting() < wanted
    }

    /// Whether no block is waiting to be decoded.
    pub fn is_idle(&self) -> bool {
        self.scanner.blocks.is_empty()
    }

    /// Whether all the content has been read, and the input ended where it should.
    pub fn at_end(&self) -> bool {
        self.scanner.done && self.scanner.fault.is_none() && self.waiting() == 0
    }

    /// The input that follows the frame, once a reader of one frame is at its end.
    pub fn unused(&self) -> &[u8] {
        if self.at_end() { self.scanner.unscanned() } else { &[] }
    }

    /// The offset in the content of the next byte to be read. After a seek, it is known once no
    /// input is needed: the target, the end if that comes first, or the fault on the way.
    pub fn position(&self) -> Result<u64> {
        match &self.scanner.fault {
            Some(fault) if self.position > self.scanner.content() => Err(fault.clone()),
            _ => Ok(self.position.min(self.scanner.content())),
        }
    }

    /// Moves to `target`, without decoding the segments before its own. If that needs input other
    /// than what comes next, returns the offset to push it from.
    pub fn seek(&mut self, target: u64) -> Option<u64> {
        self.position = target;
        let ahead = self.scanner.mark_before(target) > self.scanner.content();
        if target >= self.ready_start && !ahead && self.scanner.fault.is_none() {
            self.skip_segments();
            return None;
        }
        self.discard(self.scanner.mark_before(target));
        Some(self.scanner.restart(target))
    }

    /// Up to `limit` bytes of content. A fault is returned only when no verified byte is before it.
    pub fn read(&mut self, limit: usize, poll: Poll) -> Result<&[u8]> {
        // Blocks short of a seek's target wait: their whole segment may turn out to be skipped.
        let reached = self.scanner.content() >= self.position;
        while reached && self.ready() == 0 && !self.scanner.blocks.is_empty() {
            self.ready_start += self.ready.len() as u64;
            self.ready.clear();
            self.decode(self.batch(), poll)?;
        }
        match (&self.scanner.fault, self.ready()) {
            (Some(fault), 0) => Err(fault.clone()),
            (_, 0) => Ok(&[]),
            (_, ready) => {
                let (start, count) = (self.ready.len() - ready, ready.min(limit));
                self.position += count as u64;
                Ok(&self.ready[start..start + count])
            }
        }
    }

    /// All the content that has arrived, up to `limit` bytes. Any fault on the way is an error.
    pub fn read_all(&mut self, limit: usize, poll: Poll) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        let mut gather = || loop {
            let part = self.read(limit - out.len(), poll)?;
            append(&mut out, part)?;
            // At the limit, one more read would decode a block that nobody has asked for yet.
            if part.is_empty() || out.len() == limit {
                return Ok(());
            }
            poll()?;
        };
        gather().inspect_err(|_: &Error| self.abandon())?;
        Ok(out)
    }

    /// Ends the stream with an error. Use it when content has been lost on its way.
    pub fn abandon(&mut self) {
        let fault = self.scanner.fault.take();
        self.fail(
            fault.unwrap_or(Error::Argument("this stream was interrupted or has failed".into())),
        );
        self.discard(self.position);
    }

    fn fail(&mut self, fault: Error) {
        self.scanner.fail(fault);
        self.model = None;
    }

    /// How many threads the limit has room for, with models as large as any so far.
    fn threads(&self) -> usize {
        let fitting = self.options.memory_limit / (self.largest_model + THREAD_BUFFERS);
        fitting.clamp(1, self.options.threads as u64) as usize
    }

    /// How much content is worth decoding at once.
    fn batch(&self) -> u64 {
        match self.threads() {
            1 => 1,
            threads => (threads * parallel::SEGMENTS_PER_THREAD * SEGMENT) as u64,
        }
    }

    fn discard(&mut self, start: u64) {
        (self.model, self.ready_start) = (None, start);
        self.ready.clear();
    }

    /// Drops the segments that end at or before the position.
    fn skip_segments(&mut self) {
        let blocks = &mut self.scanner.blocks;
        if blocks.front().is_none_or(|block| block.start >= self.position) {
            return;
        }
        let passed = blocks.partition_point(|block| block.start <= self.position);
        let last_start = blocks.range(..passed).rposition(ScannedBlock::stands_alone);
        if let Some(first_kept @ 1..) = last_start {
            blocks.drain(..first_kept);
            let start = blocks[0].start;
            self.discard(start);
        }
    }

    /// Adds to `ready` the content of the next blocks: about `wanted` bytes, if they have arrived.
    /// A fault in them becomes the scanner's, and ends the stream there.
    fn decode(&mut self, wanted: u64, poll: Poll) -> Result<()> {
        let threads = self.threads();
        self.scanner.blocks.make_contiguous();
        let blocks = self.scanner.blocks.as_slices().0;
        let end = blocks[0].start.saturating_add(wanted);
        let count = blocks.partition_point(|block| block.start < end).min(BATCH_BLOCKS);
        // An end marker goes with its last block, so that the model is freed at once.
        let count =
            count + usize::from(blocks.get(count).is_some_and(|next| next.header.content == 0));
        let dictionaries = &self.options.dictionaries;
        let batch = BlockBatch {
            blocks: &blocks[..count],
            scanner: &self.scanner,
            dictionaries,
            threads,
            meter: &self.meter,
        };
        match batch.decode(&mut self.model, &mut self.ready, poll) {
            Ok(()) => drop(self.scanner.blocks.drain(..count)),
            Err(Error::Interrupted) => {
                self.abandon();
                return Err(Error::Interrupted);
            }
            Err(fault) => self.fail(fault),
        }
        Ok(())
    }
}
