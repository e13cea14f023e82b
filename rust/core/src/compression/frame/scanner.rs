//! Cuts incoming bytes into blocks, without decoding any.

use std::collections::VecDeque;

use super::layout::{BlockHeader, BlockKind, FramePosition};
use crate::compression::settings::ModelSettings;
use crate::support::memory::append;
use crate::{Error, Result};

/// Segment starts are remembered for seeking, but no closer than this many bytes of content.
const MARK_SPACING: u64 = 1 << 20;

/// How many frames the input of a [`Decompressor`](crate::compression::Decompressor) may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameCount {
    /// One. Whatever follows it is left unused.
    One,
    /// One or more, and nothing else.
    Many,
}

/// A point between two headers of the input.
#[derive(Clone, Copy, Default)]
pub struct ScanPosition {
    /// The bytes of input before it.
    pub input: u64,
    /// The bytes of content before it, over all frames.
    pub content: u64,
    /// Absent between frames.
    pub place: Option<FramePosition>,
}

/// A block whose payload has all arrived.
#[derive(Clone, Copy)]
pub struct ScannedBlock {
    pub header: BlockHeader,
    /// The bytes of content before it, over all frames.
    pub start: u64,
    /// Where its payload ends in the input.
    input_end: u64,
}

impl ScannedBlock {
    /// Whether it can be decoded without the blocks before it.
    pub fn stands_alone(&self) -> bool {
        self.header.place.starts_segment() || self.header.form.kind == BlockKind::End
    }
}

pub struct Scanner {
    frames: FrameCount,
    /// The input from `buffer_start` on.
    buffer: Vec<u8>,
    buffer_start: u64,
    cursor: ScanPosition,
    marks: Vec<ScanPosition>,
    /// The last point from which decoding could start.
    pub last_start: ScanPosition,
    pub blocks: VecDeque<ScannedBlock>,
    /// What is wrong with the input after the last block.
    pub fault: Option<Error>,
    /// Whether no more blocks can come.
    pub done: bool,
    /// Whether that is only because the input ended.
    ran_out: bool,
}

impl Scanner {
    pub fn new(frames: FrameCount) -> Self {
        Self {
            frames,
            buffer: Vec::new(),
            buffer_start: 0,
            cursor: ScanPosition::default(),
            marks: vec![ScanPosition::default()],
            blocks: VecDeque::new(),
            fault: None,
            done: false,
            ran_out: false,
            last_start: ScanPosition::default(),
        }
    }

    /// The bytes of content in all blocks so far.
    pub fn content(&self) -> u64 {
        self.cursor.content
    }

    pub fn check(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    pub fn payload(&self, block: &ScannedBlock) -> &[u8] {
        let end = (block.input_end - self.buffer_start) as usize;
        &self.buffer[end - block.header.payload..end]
    }

    /// The input after the last whole block.
    pub fn unscanned(&self) -> &[u8] {
        &self.buffer[(self.cursor.input - self.buffer_start) as usize..]
    }

    /// Takes more input. `admit` sees each frame's settings, and may refuse them.
    pub fn push(
        &mut self,
        input: &[u8],
        mut admit: impl FnMut(ModelSettings) -> Result<()>,
    ) -> Result<()> {
        let first_needed = self
            .blocks
            .front()
            .map_or(self.cursor.input, |block| block.input_end - block.header.payload as u64);
        let spent = (first_needed - self.buffer_start) as usize;
        // Waiting until half is spent keeps the copying linear.
        if spent > self.buffer.len() / 2 {
            self.buffer.drain(..spent);
            self.buffer_start = first_needed;
        }
        append(&mut self.buffer, input)?;
        while !self.done {
            match self.scan(&mut admit) {
                Ok(true) => {}
                Ok(false) => break,
                Err(fault) => (self.fault, self.done) = (Some(fault), true),
            }
        }
        Ok(())
    }

    /// Passes one header, if it and its payload are whole.
    fn scan(&mut self, admit: impl FnOnce(ModelSettings) -> Result<()>) -> Result<bool> {
        self.blocks.try_reserve(1)?;
        self.marks.try_reserve(1)?;
        let (before, bytes) = (self.cursor, self.unscanned());
        let Some(mut place) = before.place else {
            let Some((place, rest)) = FramePosition::parse_start(bytes, before.input == 0)? else {
                return Ok(false);
            };
            admit(place.settings)?;
            let input = before.input + (bytes.len() - rest.len()) as u64;
            self.cursor = ScanPosition { input, place: Some(place), ..before };
            self.last_start = self.cursor;
            return Ok(true);
        };
        let Some((header, rest)) = place.parse_block(bytes)? else { return Ok(false) };
        let ends = header.form.kind == BlockKind::End;
        self.cursor = ScanPosition {
            input: before.input + (bytes.len() - rest.len()) as u64,
            content: before.content + header.content as u64,
            place: (!ends).then_some(place),
        };
        // An empty frame leaves nothing to decode, and so takes no memory.
        if place.offset > 0 {
            self.blocks.push_back(ScannedBlock {
                header,
                start: before.content,
                input_end: self.cursor.input,
            });
        }
        let marked = self.marks.last().map_or(0, |mark| mark.content);
        if header.place.starts_segment() && before.content >= marked + MARK_SPACING {
            self.marks.push(before);
        }
        if ends {
            self.last_start = self.cursor;
        } else if header.place.starts_segment() {
            self.last_start = before;
        }
        self.done = ends && self.frames == FrameCount::One;
        Ok(true)
    }

    /// Notes that the input has ended.
    pub fn finish(&mut self) {
        let whole =
            self.cursor.input > 0 && self.cursor.place.is_none() && self.unscanned().is_empty();
        if std::mem::replace(&mut self.done, true) {
            return;
        }
        self.ran_out = true;
        if !whole {
            let why = "the data ends before its frame does: it is cut short or still being written";
            self.fault = Some(Error::Truncated(why.into()));
        }
    }

    /// Whether the input ended between two blocks of a frame, as it does after a flush.
    pub fn is_unfinished(&self) -> bool {
        self.ran_out && self.cursor.place.is_some() && self.unscanned().is_empty()
    }

    /// The bytes of input in whole headers and blocks.
    pub fn scanned(&self) -> u64 {
        self.cursor.input
    }

    /// Takes back `finish`, and returns where in the input to go on from. A part of a block is
    /// dropped, as a writer that appends after a crash replaces it.
    pub fn resume(&mut self) -> Option<u64> {
        std::mem::take(&mut self.ran_out).then(|| {
            (self.done, self.fault) = (false, None);
            self.buffer.truncate((self.cursor.input - self.buffer_start) as usize);
            self.cursor.input
        })
    }

    /// Ends the input for good.
    pub fn fail(&mut self, fault: Error) {
        self.blocks.clear();
        (self.done, self.ran_out, self.fault) = (true, false, Some(fault));
    }

    /// The content offset of the last known segment start at or before `target`.
    pub fn mark_before(&self, target: u64) -> u64 {
        self.mark(target).content
    }

    fn mark(&self, target: u64) -> ScanPosition {
        self.marks[self.marks.partition_point(|mark| mark.content <= target) - 1]
    }

    /// Starts again from that segment, and returns where in the input to go on from.
    pub fn restart(&mut self, target: u64) -> u64 {
        let cursor = self.mark(target);
        let marks = std::mem::take(&mut self.marks);
        *self = Self { cursor, buffer_start: cursor.input, marks, ..Self::new(self.frames) };
        cursor.input
    }
}
