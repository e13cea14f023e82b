//! Describes frames from their headers alone.

use std::collections::BTreeSet;

use super::cursor::{ScanPosition, StartingPoints, find_mark};
use super::layout::{BlockKind, Header};
use super::options::DecodeOptions;
use super::place::Mark;
use super::tail::{self, TailRepair};
use crate::support::memory::append;
use crate::{Error, Poll, Result};

/// More bytes than this after the last whole block are never taken for a torn tail.
const LONGEST_TEAR: u64 = 256 << 20;

/// What a series of frames holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FrameSummary {
    /// How many frames there are.
    pub frames: u64,
    /// The bytes of content.
    pub content: u64,
    /// The most memory that a frame's model may take.
    pub memory: u64,
    /// The ids of the dictionaries that the frames need.
    pub dictionaries: BTreeSet<u32>,
    /// Whether the last frame stops after a whole block, as a flush leaves it.
    pub unfinished: bool,
}

/// Checks that frames are whole and sums them up. It decodes nothing, so it needs no dictionary,
/// and does not see damage inside a block.
///
/// ```
/// use contextree::compression::{FrameSurvey, compress};
///
/// let mut survey = FrameSurvey::default();
/// survey.push(&compress(b"one", 1)?)?;
/// survey.push(&compress(b"two", 9)?)?;
/// let summary = survey.finish()?;
/// assert_eq!((summary.frames, summary.content), (2, 6));
/// # Ok::<(), contextree::Error>(())
/// ```
#[derive(Default)]
pub struct FrameSurvey {
    cursor: ScanPosition,
    /// Where the mark before the cursor says that its segment ends.
    segment_end: Option<u64>,
    /// The input from the cursor on, when it is pushed.
    pushed: Vec<u8>,
    /// The bytes of input that there are, as far as is known.
    size: u64,
    fault: Option<Error>,
    summary: FrameSummary,
    pub(super) starts: StartingPoints,
    /// The last point from which decoding could start.
    last_start: ScanPosition,
}

impl FrameSurvey {
    /// A survey from the first mark in `bytes`, which are `offset` bytes into the input. Its summary
    /// leaves out the frames before that mark's.
    pub fn from_first_mark(bytes: &[u8], offset: u64) -> Option<Self> {
        let (at, mark) = find_mark(bytes, true);
        let (mark, mut survey) = (mark?, Self::default());
        let before = ScanPosition { content: mark.place.offset, ..ScanPosition::default() };
        survey.pass_mark(mark, before.after(offset + at as u64, mark));
        survey.summary.frames = 1;
        Some(survey)
    }

    /// Takes more input, in order.
    pub fn push(&mut self, input: &[u8]) -> Result<()> {
        let (mut pushed, start) = (std::mem::take(&mut self.pushed), self.cursor.input);
        append(&mut pushed, input)?;
        self.size += input.len() as u64;
        while self.scan(&pushed[(self.cursor.input - start) as usize..]) {}
        pushed.drain(..(self.cursor.input - start) as usize);
        self.pushed = pushed;
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// For input that can be read in any order: the offset of the bytes that
    /// [`skim`](Self::skim) needs first, when there are `size` in all.
    pub fn offset_to_skim(&mut self, size: u64) -> u64 {
        self.size = size;
        self.segment_end.take_if(|&mut end| end >= size);
        self.segment_end.unwrap_or(self.cursor.input)
    }

    /// Takes a few hundred bytes or more from the offset that was asked for, and returns the next.
    /// It passes over payloads and whole segments, and stops once it is past `target` in the content.
    pub fn skim(&mut self, bytes: &[u8], target: u64) -> Option<u64> {
        let start = self.offset_to_skim(self.size);
        let mut has_moved = false;
        while self.cursor.content <= target && self.fault.is_none() {
            let at = self.offset_to_skim(self.size);
            let rest = at
                .checked_sub(start)
                .and_then(|skipped| bytes.get(usize::try_from(skipped).ok()?..));
            let is_done = match (rest, self.segment_end) {
                (None, _) => false,
                (Some(rest), Some(end)) => self.hop(rest, end, !has_moved),
                (Some(rest), None) => self.scan(rest),
            };
            if !is_done {
                return has_moved.then_some(at);
            }
            has_moved = true;
        }
        None
    }

    /// Passes one header, if it is in `bytes` and its payload is in the input.
    fn scan(&mut self, bytes: &[u8]) -> bool {
        let mut scan = || {
            let next = self.cursor.next(bytes)?.filter(|(_, after)| after.input <= self.size);
            match next {
                None => return Ok(false),
                Some((Header::Mark(mark), after)) => self.pass_mark(mark, after),
                Some((Header::Block(header), after)) => {
                    if header.stands_alone() {
                        self.starts.note(self.cursor)?;
                        self.last_start =
                            if header.kind == BlockKind::End { after } else { self.cursor };
                    }
                    (self.cursor, self.segment_end) = (after, None);
                }
            }
            Ok(true)
        };
        scan().map_err(|fault| self.fault = Some(fault)).unwrap_or(false)
    }

    /// Passes a segment, if the next one's mark is in the `bytes` at its `end`. If a crash cut it
    /// short, something else is there, and its blocks are passed one by one.
    fn hop(&mut self, bytes: &[u8], end: u64, are_all: bool) -> bool {
        let mark = match self.cursor.place.and_then(|place| place.parse_mark(bytes)) {
            Some(Ok(Some((mark, _)))) => Some(mark),
            Some(Ok(None)) | None if !are_all => return false,
            _ => None,
        };
        self.segment_end = None;
        if let Some(mark) = mark
            && let Some(content) = self.cursor.content_until(end + 1, mark)
        {
            self.fault = self.starts.note(self.cursor).err();
            self.cursor.content = self.cursor.content.saturating_add(content);
            self.pass_mark(mark, self.cursor.after(end + 1, mark));
        }
        true
    }

    fn pass_mark(&mut self, mark: Mark, after: ScanPosition) {
        self.summary.frames += u64::from(mark.input == 0);
        self.summary.memory = self.summary.memory.max(mark.place.settings.memory());
        self.summary.dictionaries.extend(mark.place.settings.dictionary);
        (self.cursor, self.last_start) = (after, after);
        self.segment_end = mark.span.map(|span| after.input + span);
    }

    /// Ends the input. A part of a header or block at its end is an error.
    pub fn finish(&mut self) -> Result<FrameSummary> {
        match &self.fault {
            Some(fault) => Err(fault.clone()),
            None if self.size == 0 || self.cursor.input != self.size => {
                Err(ScanPosition::cut_short())
            }
            None => Ok(self.summary()),
        }
    }

    /// Describes the input up to its first fault.
    pub fn summary(&self) -> FrameSummary {
        let unfinished = self.cursor.place.is_some() && self.cursor.input == self.size;
        FrameSummary { content: self.cursor.content, unfinished, ..self.summary.clone() }
    }

    /// For a finished survey of `size` bytes that are not whole frames: the offset of the bytes
    /// that [`repair`](Self::repair) needs. Fails if they cannot be what a crash left.
    pub fn tail_start(&self, size: u64) -> Result<u64> {
        match &self.fault {
            Some(fault)
                if self.cursor.input == 0
                    || size.saturating_sub(self.cursor.input) > LONGEST_TEAR =>
            {
                Err(fault.clone())
            }
            _ => Ok(self.last_start.input),
        }
    }

    /// Decodes the last segment, `tail`, and says how to drop what a crash tore and end the frame.
    /// Fails if it is damaged in any other way.
    pub fn repair(&self, tail: &[u8], options: &DecodeOptions, poll: Poll) -> Result<TailRepair> {
        let start = self.last_start;
        match (tail::repair(tail, start.place, options, poll)?, &self.fault) {
            (Some(TailRepair { keep, content, ending }), _) => Ok(TailRepair {
                keep: start.input + keep,
                content: start.content + content,
                ending,
            }),
            (None, Some(fault @ Error::Data(_))) => Err(fault.clone()),
            (None, _) => Err(Error::Data("its last frame is damaged, not just unfinished".into())),
        }
    }
}
