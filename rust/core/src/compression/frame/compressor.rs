//! Compresses bytes to frames, at once or as a stream.

use super::choice::{Chooser, Stretch};
use super::layout::{BLOCK, EncodedBlock, LONG_SEGMENT};
use super::meter::ProgressMeter;
use super::options::EncodeOptions;
use super::place::{FramePosition, Mark};
use super::segment::SegmentEncoder;
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::ByteModel;
use crate::compression::parallel;
use crate::support::memory::append;
use crate::{Error, Poll, Result, no_poll};

/// How much of its input a [`Compressor`] must write out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    /// None of it: output comes as segments fill.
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
    chooser: Chooser,
    dictionary: Option<Dictionary>,
    threads: usize,
    segment_size: usize,
    /// Input that is not yet coded.
    pending: Vec<u8>,
    /// Absent between frames.
    place: Option<FramePosition>,
    /// The model of a segment that has begun.
    model: Option<ByteModel>,
    failed: bool,
    meter: ProgressMeter,
}

impl Compressor {
    /// Fails if the options are out of range or clash.
    pub fn new(options: EncodeOptions) -> Result<Self> {
        Self::with_chooser(options.chooser()?, options)
    }

    /// A compressor that streams everything under `settings`.
    #[cfg(feature = "tuning")]
    pub(in crate::compression) fn from_settings(
        settings: crate::compression::settings::ModelSettings,
    ) -> Result<Self> {
        let chooser = Chooser { version: 1, level: 1, settings: [settings; 2], item_size: None };
        Self::with_chooser(chooser, EncodeOptions::default())
    }

    fn with_chooser(chooser: Chooser, options: EncodeOptions) -> Result<Self> {
        Ok(Self {
            chooser,
            segment_size: options.segment_size(&chooser)?,
            threads: parallel::thread_count(options.threads)?,
            dictionary: options.dictionary,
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
        let offset = self.offset();
        let end = match self.threads {
            1 => self.stretch_around(offset).end,
            threads => {
                let size = self.segment_size as u64;
                let segments =
                    parallel::SEGMENTS_PER_THREAD.max(parallel::LEAST_SHARE / self.segment_size);
                (offset / size + (threads * segments) as u64) * size
            }
        };
        usize::try_from(end - offset).unwrap_or(usize::MAX) - self.pending.len()
    }

    /// Refuses all further calls. Use it when output has been lost on its way.
    pub fn abandon(&mut self) {
        (self.failed, self.model, self.pending) = (true, None, Vec::new());
    }

    /// Whether it refuses calls.
    pub fn has_failed(&self) -> bool {
        self.failed
    }

    /// The content that is coded together with the byte at `offset`, unless a flush cuts it.
    fn stretch_around(&self, offset: u64) -> std::ops::Range<u64> {
        let (size, longest) =
            (self.segment_size as u64, self.chooser.longest_stretch().max(BLOCK) as u64);
        let start = offset - offset % size % longest;
        start..(start + longest).min((offset + 1).next_multiple_of(size))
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
            let pending_end = self.offset() + self.pending.len() as u64;
            let end = pending_end + data.len() as u64;
            let kept = match (flush, self.threads) {
                (Flush::Continue, 1) => end - self.stretch_around(end).start,
                (Flush::Continue, _) => end % self.segment_size as u64,
                _ => 0,
            };
            let (data, rest) = data.split_at(data.len() - kept as usize);
            // Topping up the pending stretch lets the bulk of `data` be coded where it lies.
            let mut pending = std::mem::take(&mut self.pending);
            let missing = match pending.is_empty() {
                true => 0,
                false => (self.stretch_around(pending_end - 1).end - pending_end) as usize,
            };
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

    /// Cuts `parts` into stretches, and gathers those by segment.
    fn cut<'a>(&mut self, parts: [&'a [u8]; 2], flush: Flush) -> Vec<SegmentEncoder<'a>> {
        let (mut segments, mut offset) = (Vec::<SegmentEncoder>::new(), self.offset());
        for mut part in parts {
            while !part.is_empty() {
                let whole = (self.stretch_around(offset).end - offset) as usize;
                let content = part.split_off(..whole.min(part.len())).expect("it is no longer");
                let is_flushed = content.len() < whole && flush == Flush::Block;
                let begins = offset.is_multiple_of(self.segment_size as u64);
                if begins || segments.is_empty() {
                    let settings = match self.place.filter(|_| !begins) {
                        Some(place) => place.settings,
                        None => self.chooser.settings_for(content, is_flushed),
                    };
                    // A stream could not tell this of a longer one, and must write the same mark.
                    let is_one_stretch = begins
                        && (content.len() == self.segment_size
                            || content.len() < whole && !is_flushed);
                    let (model, stretches, blocks) = (self.model.take(), Vec::new(), Vec::new());
                    segments.push(SegmentEncoder {
                        settings,
                        model,
                        stretches,
                        begins,
                        ends: false,
                        is_one_stretch,
                        blocks,
                    });
                }
                let segment = segments.last_mut().expect("there is a segment");
                segment.stretches.push(Stretch { offset, content, is_flushed });
                offset += content.len() as u64;
                segment.ends = offset.is_multiple_of(self.segment_size as u64);
            }
        }
        segments.iter_mut().for_each(|segment| segment.ends |= flush == Flush::Frame);
        segments
    }

    fn write(
        &mut self,
        out: &mut Vec<u8>,
        parts: [&[u8]; 2],
        flush: Flush,
        poll: Poll,
    ) -> Result<()> {
        let mut segments = self.cut(parts, flush);
        parallel::for_each(&mut segments, self.threads, poll, |segment, poll| {
            segment.encode(&self.chooser, self.dictionary.as_slice(), &self.meter, poll)
        })?;
        let version = self.chooser.version;
        for segment in segments {
            let size = segment.blocks.iter().map(EncodedBlock::size).sum();
            let span = Some(size).filter(|&size| segment.is_one_stretch && size > LONG_SEGMENT);
            let place = match &mut self.place {
                Some(place) if segment.begins => {
                    place.write_mark(out, segment.settings, span);
                    place
                }
                Some(place) => place,
                none => none.insert(Mark::write(out, version, segment.settings, None, span)),
            };
            segment.blocks.iter().try_for_each(|block| place.write_block(out, block))?;
            self.model = segment.model;
        }
        let place = self.place.take();
        let place = place
            .unwrap_or_else(|| Mark::write(out, version, self.chooser.settings[0], None, None));
        if flush == Flush::Frame {
            self.model = None;
            return place.write_end(out);
        }
        self.place = Some(place);
        Ok(())
    }
}
