//! Compresses bytes to frames, at once or as a stream.

use super::block;
use super::layout::{BLOCK, BlockForm, FramePosition, SEGMENT};
use super::meter::ProgressMeter;
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::ByteModel;
use crate::compression::parallel;
use crate::compression::settings::ModelSettings;
use crate::support::memory::append;
use crate::{Error, Poll, Result, no_poll};

/// How to compress.
#[derive(Clone)]
pub struct EncodeOptions {
    /// From 1 to 9. `None` is the dictionary's level, or else the default.
    pub level: Option<u8>,
    /// Primes each segment's model.
    pub dictionary: Option<Dictionary>,
    /// How many segments to code at once; 0 is one for each core. It does not change the bytes.
    pub threads: usize,
    /// The format's version, for a reader that knows no later one. A dictionary brings its own.
    #[doc(hidden)]
    pub version: Option<u8>,
    /// The binary logarithm of the most memory that a model may take, if below the level's.
    #[doc(hidden)]
    pub memory_log: Option<u8>,
}

impl Default for EncodeOptions {
    fn default() -> Self {
        Self { level: None, dictionary: None, threads: 1, version: None, memory_log: None }
    }
}

/// How much of its input a [`Compressor`] must write out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    /// None of it: output comes as blocks fill.
    Continue,
    /// All of it, keeping the model.
    Block,
    /// All of it, ending the frame. More input begins another.
    Frame,
}

/// Compresses `data` to one frame, at a `level` from 1 (fastest) to 9 (smallest).
///
/// ```
/// let frame = contextree::compression::compress(&b"ab".repeat(1000), 5)?;
/// assert!(frame.len() < 50);
/// # Ok::<(), contextree::Error>(())
/// ```
pub fn compress(data: &[u8], level: u8) -> Result<Vec<u8>> {
    let options = EncodeOptions { level: Some(level), ..EncodeOptions::default() };
    compress_with(data, options, &mut no_poll)
}

/// [`compress`] with all options, and a poll that can stop it.
pub fn compress_with(data: &[u8], options: EncodeOptions, poll: Poll) -> Result<Vec<u8>> {
    Compressor::new(options)?.compress_with(data, Flush::Frame, poll)
}

/// Compresses a stream. Its output depends on where it is flushed, not on how input is cut.
///
/// ```
/// use contextree::compression::{Compressor, EncodeOptions, Flush, decompress};
///
/// let mut compressor = Compressor::new(EncodeOptions::default())?;
/// let mut frame = compressor.compress(b"first, ", Flush::Continue)?;
/// frame.extend(compressor.compress(b"second", Flush::Frame)?);
/// assert_eq!(decompress(&frame)?, b"first, second");
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct Compressor {
    settings: ModelSettings,
    dictionary: Option<Dictionary>,
    threads: usize,
    /// Input that is not yet coded.
    pending: Vec<u8>,
    /// Absent between frames.
    place: Option<FramePosition>,
    /// The model of a segment that has begun.
    model: Option<ByteModel>,
    failed: bool,
    meter: ProgressMeter,
}

/// The part of one segment that a call codes.
struct SegmentToEncode<'a> {
    model: Option<ByteModel>,
    /// Each block's offset in the frame and its content.
    blocks: Vec<(u64, &'a [u8])>,
    coded: Vec<(BlockForm, Vec<u8>)>,
}

impl Compressor {
    /// Fails if the options are out of range or clash.
    pub fn new(options: EncodeOptions) -> Result<Self> {
        let version = options.version.unwrap_or(1);
        let mut settings =
            ModelSettings::for_level(options.level, options.dictionary.as_ref(), version)?;
        if let Some(memory_log) = options.memory_log {
            let least = settings.profile.least_memory_log();
            settings.memory_log = memory_log.clamp(least, settings.memory_log);
        }
        Self::from_settings(settings, options.dictionary, options.threads)
    }

    pub(in crate::compression) fn from_settings(
        settings: ModelSettings,
        dictionary: Option<Dictionary>,
        threads: usize,
    ) -> Result<Self> {
        Ok(Self {
            settings,
            dictionary,
            threads: parallel::thread_count(threads)?,
            pending: Vec::new(),
            place: None,
            model: None,
            failed: false,
            meter: ProgressMeter::default(),
        })
    }

    /// Its progress, for another thread to watch.
    pub fn meter(&self) -> ProgressMeter {
        self.meter.clone()
    }

    /// How many more bytes can be given before any are coded.
    pub fn room(&self) -> usize {
        let (unit, units) = self.batch();
        unit * units - (self.offset() % unit as u64) as usize - self.pending.len()
    }

    /// Refuses all further calls. Use it when output has been lost on its way.
    pub fn abandon(&mut self) {
        (self.failed, self.model, self.pending) = (true, None, Vec::new());
    }

    /// Whether it refuses calls.
    pub fn has_failed(&self) -> bool {
        self.failed
    }

    /// Input is coded when it fills this many units of this size.
    fn batch(&self) -> (usize, usize) {
        if self.threads == 1 {
            (BLOCK, 1)
        } else {
            (SEGMENT, self.threads * parallel::SEGMENTS_PER_THREAD)
        }
    }

    fn offset(&self) -> u64 {
        self.place.map_or(0, |place| place.offset)
    }

    /// Takes more input, and returns the output that is ready. After an error it refuses all calls.
    pub fn compress(&mut self, data: &[u8], flush: Flush) -> Result<Vec<u8>> {
        self.compress_with(data, flush, &mut no_poll)
    }

    /// [`compress`](Self::compress) with a poll that can stop it.
    pub fn compress_with(&mut self, data: &[u8], flush: Flush, poll: Poll) -> Result<Vec<u8>> {
        if std::mem::replace(&mut self.failed, true) {
            let why =
                "this compressor was interrupted or has failed, and its frame cannot be finished";
            return Err(Error::Argument(why.into()));
        }
        let mut out = Vec::new();
        if flush == Flush::Continue && data.len() < self.room() {
            append(&mut self.pending, data)?;
        } else {
            let (offset, total) = (self.offset(), self.pending.len() + data.len());
            let unit = self.batch().0 as u64;
            let kept = if flush == Flush::Continue {
                ((offset + total as u64) % unit) as usize
            } else {
                0
            };
            let (data, rest) = data.split_at(data.len() - kept);
            // Topping up the pending block lets the bulk of `data` be coded where it lies.
            let mut pending = std::mem::take(&mut self.pending);
            let missing = (offset + pending.len() as u64).wrapping_neg() as usize % BLOCK;
            let (top_up, data) = data.split_at(missing.min(data.len()));
            append(&mut pending, top_up)?;
            self.write(&mut out, [&pending, data], flush, poll)?;
            pending.clear();
            append(&mut pending, rest)?;
            self.pending = pending;
        }
        self.failed = false;
        Ok(out)
    }

    fn write(
        &mut self,
        out: &mut Vec<u8>,
        parts: [&[u8]; 2],
        flush: Flush,
        poll: Poll,
    ) -> Result<()> {
        let mut place =
            self.place.take().unwrap_or_else(|| FramePosition::write_start(out, self.settings));
        let mut segments = vec![SegmentToEncode {
            model: self.model.take(),
            blocks: Vec::new(),
            coded: Vec::new(),
        }];
        let mut offset = place.offset;
        for mut part in parts {
            while !part.is_empty() {
                let content = part.split_off(..part.len().min(BLOCK - offset as usize % BLOCK));
                let content = content.expect("the block lies within the part");
                segments.last_mut().expect("there is a segment").blocks.push((offset, content));
                offset += content.len() as u64;
                if offset.is_multiple_of(SEGMENT as u64) {
                    segments.push(SegmentToEncode {
                        model: None,
                        blocks: Vec::new(),
                        coded: Vec::new(),
                    });
                }
            }
        }
        parallel::for_each(&mut segments, self.threads, poll, |segment, poll| {
            for &(offset, content) in &segment.blocks {
                let model =
                    self.settings.model_in(&mut segment.model, self.dictionary.as_slice())?;
                segment.coded.push(block::encode(model, content, offset)?);
                self.meter.add(content.len(), content.len());
                if (offset + content.len() as u64).is_multiple_of(SEGMENT as u64) {
                    segment.model = None;
                }
                poll()?;
            }
            Ok(())
        })?;
        for segment in segments {
            for ((_, content), (form, coded)) in segment.blocks.into_iter().zip(segment.coded) {
                place.write_block(out, form, content, &coded)?;
            }
            self.model = segment.model;
        }
        if flush == Flush::Frame {
            self.model = None;
            return place.write_block(out, BlockForm::END, &[], &[]);
        }
        self.place = Some(place);
        Ok(())
    }
}
