//! Describes frames from their headers alone.

use std::collections::BTreeSet;

use super::decompressor::DecodeOptions;
use super::scanner::{FrameCount, Scanner};
use super::tail::{self, TailRepair};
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
pub struct FrameSurvey {
    scanner: Scanner,
    summary: FrameSummary,
}

impl Default for FrameSurvey {
    fn default() -> Self {
        Self { scanner: Scanner::new(FrameCount::Many), summary: FrameSummary::default() }
    }
}

impl FrameSurvey {
    /// Takes more input.
    pub fn push(&mut self, input: &[u8]) -> Result<()> {
        self.scanner.push(input, |settings| {
            self.summary.frames += 1;
            self.summary.memory = self.summary.memory.max(settings.memory());
            self.summary.dictionaries.extend(settings.dictionary);
            Ok(())
        })?;
        self.scanner.blocks.clear();
        self.scanner.check()
    }

    /// Ends the input. A part of a header or block at its end is an error.
    pub fn finish(&mut self) -> Result<FrameSummary> {
        self.scanner.finish();
        if !self.scanner.is_unfinished() {
            self.scanner.check()?;
        }
        Ok(self.summary())
    }

    /// Describes the input up to its first fault.
    pub fn summary(&self) -> FrameSummary {
        let (content, unfinished) = (self.scanner.content(), self.scanner.is_unfinished());
        FrameSummary { content, unfinished, ..self.summary.clone() }
    }

    /// For a finished survey of `size` bytes that are not whole frames: the offset of the bytes
    /// that [`repair`](Self::repair) needs. Fails if they cannot be what a crash left.
    pub fn tail_start(&self, size: u64) -> Result<u64> {
        let is_foreign =
            self.scanner.scanned() == 0 && matches!(self.scanner.fault, Some(Error::Data(_)));
        if is_foreign || size.saturating_sub(self.scanner.scanned()) > LONGEST_TEAR {
            self.scanner.check()?;
        }
        Ok(self.scanner.last_start.input)
    }

    /// Decodes the last segment, `tail`, and says how to drop what a crash tore and end the frame.
    /// Fails if it is damaged in any other way.
    pub fn repair(&self, tail: &[u8], options: &DecodeOptions, poll: Poll) -> Result<TailRepair> {
        let start = self.scanner.last_start;
        match (tail::repair(tail, start.place, options, poll)?, &self.scanner.fault) {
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
