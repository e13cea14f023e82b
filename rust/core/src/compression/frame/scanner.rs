//! Cuts incoming bytes into blocks, without decoding any.

use std::collections::VecDeque;

use super::cursor::{ScanPosition, StartingPoints, find_mark};
use super::layout::{BlockHeader, BlockKind, Header};
use crate::compression::settings::ModelSettings;
use crate::support::memory::append;
use crate::{Error, Result};

/// How many frames the input of a [`Decompressor`](crate::compression::Decompressor) may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameCount {
    /// One. Whatever follows it is left unused.
    One,
    /// One or more, and nothing else.
    Many,
}

/// Input that could not be read, and was skipped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    /// The bytes of content that were read before it.
    pub position: u64,
    /// The bytes of content that it held, if the input still tells.
    pub size: Option<u64>,
    /// Where it lies in the input.
    pub input: std::ops::Range<u64>,
}

/// A block whose payload has all arrived.
#[derive(Clone, Copy)]
pub struct ScannedBlock {
    pub header: BlockHeader,
    /// The bytes of content before it, over all frames.
    pub start: u64,
    /// Where its header begins in the input, and where its payload ends.
    input_start: u64,
    input_end: u64,
}

/// Sees the settings of each model that will be needed, and may refuse them.
pub trait Admission: FnMut(ModelSettings) -> Result<()> {}
impl<F: FnMut(ModelSettings) -> Result<()>> Admission for F {}

pub struct Scanner {
    frames: FrameCount,
    /// The input from `buffer_start` on.
    buffer: Vec<u8>,
    buffer_start: u64,
    cursor: ScanPosition,
    /// While the cursor looks for a mark: where the damage begins.
    damage: Option<ScanPosition>,
    pub starts: StartingPoints,
    /// The content before the last block that stands alone, and the most between two such.
    last_start: u64,
    pub longest_segment: u64,
    pub blocks: VecDeque<ScannedBlock>,
    pub gaps: Vec<Gap>,
    /// What is wrong with the input after the last block, and whether that is damage to it.
    pub fault: Option<Error>,
    pub is_damaged: bool,
    /// Whether no more blocks can come.
    pub done: bool,
    /// Whether the input has ended, and whether that alone is why no more can come.
    has_ended: bool,
    ran_out: bool,
}

impl Scanner {
    pub fn new(frames: FrameCount) -> Self {
        Self {
            frames,
            buffer: Vec::new(),
            buffer_start: 0,
            cursor: ScanPosition::default(),
            damage: None,
            starts: StartingPoints::default(),
            last_start: 0,
            longest_segment: 0,
            blocks: VecDeque::new(),
            gaps: Vec::new(),
            fault: None,
            is_damaged: false,
            done: false,
            has_ended: false,
            ran_out: false,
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

    /// Takes more input.
    pub fn push(&mut self, input: &[u8], admit: impl Admission) -> Result<()> {
        let first_needed = self.blocks.front().map_or(self.cursor.input, |block| block.input_start);
        let spent = (first_needed - self.buffer_start) as usize;
        // Waiting until half is spent keeps the copying linear.
        if spent > self.buffer.len() / 2 {
            self.buffer.drain(..spent);
            self.buffer_start = first_needed;
        }
        append(&mut self.buffer, input)?;
        self.scan_all(admit);
        Ok(())
    }

    fn scan_all(&mut self, mut admit: impl Admission) {
        while !self.done {
            match self.scan(&mut admit) {
                Ok(true) => {}
                Ok(false) => break,
                Err(fault) => (self.fault, self.done) = (Some(fault), true),
            }
        }
    }

    /// Passes one header, if it and its payload are whole.
    fn scan(&mut self, admit: &mut impl Admission) -> Result<bool> {
        if let Some(damage) = self.damage {
            return self.search(damage, admit);
        }
        let (before, bytes) = (self.cursor, self.unscanned());
        let arrived = before.input + bytes.len() as u64;
        let next = before.next(bytes).inspect_err(|_| self.is_damaged = true)?;
        let Some((header, after)) = next.filter(|(_, after)| after.input <= arrived) else {
            return Ok(false);
        };
        match header {
            Header::Mark(mark) => admit(mark.place.settings)?,
            Header::Block(header) => {
                if header.stands_alone() {
                    // A seek may have passed the mark.
                    admit(header.place.settings)?;
                    self.starts.note(before)?;
                    self.last_start = before.content;
                }
                self.longest_segment = self.longest_segment.max(after.content - self.last_start);
                // An empty frame leaves nothing to decode, and so takes no memory.
                if header.place.offset > 0 || header.content > 0 {
                    self.blocks.try_reserve(1)?;
                    let (start, input_start, input_end) =
                        (before.content, before.input, after.input);
                    self.blocks.push_back(ScannedBlock { header, start, input_start, input_end });
                }
                self.done = header.kind == BlockKind::End && self.frames == FrameCount::One;
            }
        }
        self.cursor = after;
        Ok(true)
    }

    /// Notes that the input has ended.
    pub fn finish(&mut self, admit: impl Admission) {
        self.has_ended = true;
        if self.damage.is_some() {
            self.scan_all(admit);
        }
        if std::mem::replace(&mut self.done, true) {
            return;
        }
        self.ran_out = true;
        if self.cursor.input == 0 || self.cursor.place.is_some() || !self.unscanned().is_empty() {
            (self.fault, self.is_damaged) = (Some(ScanPosition::cut_short()), true);
        }
    }

    /// Gives up the input from the block at index `failed`, or else from the cursor, up to the next
    /// mark.
    pub fn skip_damage(&mut self, failed: Option<usize>, mut admit: impl Admission) {
        if let Some(block) = failed.map(|index| self.blocks[index]) {
            let place = Some(block.header.place);
            self.cursor = ScanPosition { input: block.input_start, content: block.start, place };
        }
        self.blocks.clear();
        (self.damage, self.last_start) = (Some(self.cursor), self.cursor.content);
        (self.fault, self.is_damaged, self.done, self.ran_out) = (None, false, false, false);
        self.scan_all(&mut admit);
        if self.has_ended {
            self.finish(admit);
        }
    }

    /// Moves the cursor on from `damage`, and returns whether the gap is over.
    fn search(&mut self, damage: ScanPosition, admit: &mut impl Admission) -> Result<bool> {
        let (passed, mark) = find_mark(self.unscanned(), self.has_ended);
        let end = self.cursor.input + passed as u64;
        self.cursor = ScanPosition { input: end, place: None, ..damage };
        match mark {
            Some(mark) => {
                admit(mark.place.settings)?;
                self.cursor = damage.after(end, mark);
            }
            None if !self.has_ended => return Ok(false),
            None if damage.input == 0 => {
                return Err(Error::Data("not contextree data: it has no whole header".into()));
            }
            None => {}
        }
        let size = mark.and_then(|mark| damage.content_until(end, mark));
        self.gaps.try_reserve(1)?;
        self.gaps.push(Gap { position: damage.content, size, input: damage.input..end });
        self.damage = None;
        Ok(true)
    }

    /// Whether the input ended between two blocks of a frame, as it does after a flush.
    pub fn is_unfinished(&self) -> bool {
        self.ran_out && self.cursor.place.is_some() && self.unscanned().is_empty()
    }

    /// Takes back `finish`, and returns where in the input to go on from. A part of a block is
    /// dropped, as a writer that appends after a crash replaces it.
    pub fn resume(&mut self) -> Option<u64> {
        std::mem::take(&mut self.ran_out).then(|| {
            (self.done, self.has_ended, self.fault, self.is_damaged) = (false, false, None, false);
            self.buffer.truncate((self.cursor.input - self.buffer_start) as usize);
            self.cursor.input
        })
    }

    /// Ends the input for good.
    pub fn fail(&mut self, fault: Error) {
        self.blocks.clear();
        (self.done, self.ran_out, self.fault, self.is_damaged) = (true, false, Some(fault), false);
    }

    /// Starts again from `cursor`, which is where in the input to go on from.
    pub fn restart(&mut self, cursor: ScanPosition) {
        let (starts, buffer_start, last_start) =
            (std::mem::take(&mut self.starts), cursor.input, cursor.content);
        *self = Self { cursor, buffer_start, starts, last_start, ..Self::new(self.frames) };
    }
}
