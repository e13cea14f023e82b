//! Decompresses frames, at once or as a stream.

use super::batch::BlockBatch;
use super::layout::BLOCK;
use super::meter::ProgressMeter;
use super::options::DecodeOptions;
use super::scanner::{Admission, FrameCount, Gap, Scanner};
use super::survey::FrameSurvey;
use crate::compression::engine::ByteModel;
use crate::compression::limits::DEFAULT_MAX_OUTPUT;
use crate::compression::parallel;
use crate::compression::settings::ModelSettings;
use crate::support::error::within_limit;
use crate::support::memory::append;
use crate::{Error, Poll, Result, no_poll};

/// The most blocks decoded at once, which bounds the bookkeeping for tiny ones.
const BATCH_BLOCKS: usize = 1 << 16;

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
    let options = DecodeOptions { skip_damaged: false, ..options };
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
        self.scanner.push(input, admission(&self.options, &mut self.largest_model))?;
        self.skip_segments();
        Ok(())
    }

    /// Notes that the input has ended.
    pub fn finish(&mut self) {
        self.scanner.finish(admission(&self.options, &mut self.largest_model));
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

    /// What has been skipped so far, under [`skip_damaged`](DecodeOptions::skip_damaged).
    pub fn gaps(&self) -> &[Gap] {
        &self.scanner.gaps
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
        self.seek_with(target, &FrameSurvey::default())
    }

    /// [`seek`](Self::seek), from a segment that a `survey` of the same input has found if that is
    /// nearer the target.
    pub fn seek_with(&mut self, target: u64, survey: &FrameSurvey) -> Option<u64> {
        self.position = target;
        let known = [&survey.starts, &self.scanner.starts].map(|starts| starts.before(target));
        let start = known[usize::from(known[1].content >= known[0].content)];
        let ahead = start.content > self.scanner.content();
        if target >= self.ready_start && !ahead && self.scanner.fault.is_none() {
            self.skip_segments();
            return None;
        }
        self.discard(start.content);
        self.scanner.restart(start);
        Some(start.input)
    }

    /// Up to `limit` bytes of content. A fault is returned only when no verified byte is before it.
    /// After skipping damage it may give none, and need more input.
    pub fn read(&mut self, limit: usize, poll: Poll) -> Result<&[u8]> {
        // Blocks short of a seek's target wait: their whole segment may turn out to be skipped.
        let reached = self.scanner.content() >= self.position;
        while reached && self.ready() == 0 {
            if !self.is_idle() {
                self.ready_start += self.ready.len() as u64;
                self.ready.clear();
                self.decode(self.batch(), poll)?;
            } else if self.options.skip_damaged && self.scanner.is_damaged {
                self.skip_damage(None);
                poll()?;
            } else {
                break;
            }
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
            let count = self.read(limit - out.len(), poll)?.len();
            if out.is_empty() && count == self.ready.len() && count > BLOCK {
                // A long block is handed over, which spares a copy and frees its memory.
                (out, self.ready_start) = (std::mem::take(&mut self.ready), self.position);
            } else if count > 0 {
                append(
                    &mut out,
                    &self.ready[(self.position - self.ready_start) as usize - count..][..count],
                )?;
            }
            // At the limit, one more read would decode a block that nobody has asked for yet.
            if count == 0 || out.len() == limit {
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

    fn skip_damage(&mut self, failed: Option<usize>) {
        self.scanner.skip_damage(failed, admission(&self.options, &mut self.largest_model));
        self.model = None;
    }

    /// The content that one thread takes on at once.
    fn share(&self) -> u64 {
        let segments =
            self.scanner.longest_segment.saturating_mul(parallel::SEGMENTS_PER_THREAD as u64);
        segments.max(parallel::LEAST_SHARE as u64)
    }

    /// How many threads the limit has room for, with models as large as any so far.
    fn threads(&self) -> usize {
        // Beside its model a thread holds its share, coded and decoded.
        let fitting = self.options.memory_limit / (self.largest_model + 2 * self.share());
        fitting.clamp(1, self.options.threads as u64) as usize
    }

    /// How much content is worth decoding at once.
    fn batch(&self) -> u64 {
        match self.threads() {
            1 => 1,
            threads => threads as u64 * self.share(),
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
        let last_start = blocks.range(..passed).rposition(|block| block.header.stands_alone());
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
            Err(Error::Data(_)) if self.options.skip_damaged => {
                let verified = self.ready_start + self.ready.len() as u64;
                let failed = blocks
                    .partition_point(|block| block.start + block.header.content as u64 <= verified);
                self.skip_damage(Some(failed));
            }
            Err(fault) => self.fail(fault),
        }
        Ok(())
    }
}

/// Refuses the models that `options` do not allow, and notes the largest.
fn admission(options: &DecodeOptions, largest_model: &mut u64) -> impl Admission {
    |settings: ModelSettings| {
        *largest_model = settings.memory().max(*largest_model);
        let level = u64::from(*settings.profile.levels.start());
        within_limit("the frame's level", level, "max_level", options.max_level.into())?;
        settings.admit(&options.dictionaries, options.memory_limit)
    }
}
