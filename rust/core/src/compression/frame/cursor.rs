//! A point in a series of frames, and the points from which decoding can start.

use super::layout::{BlockKind, Header};
use super::place::{FramePosition, MAGIC, Mark};
use crate::{Error, Result};

/// Starting points are remembered for seeking, but no closer than this many bytes of content.
const START_SPACING: u64 = 1 << 20;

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

impl ScanPosition {
    /// The header in the `bytes` that come next, and the point after it and its payload, which need
    /// not have arrived. `None` asks for more bytes.
    pub fn next(self, bytes: &[u8]) -> Result<Option<(Header, Self)>> {
        let Some(mut place) = self.place else {
            return match Mark::parse(bytes, self.input == 0)? {
                Some((mark, _)) if mark.input > 0 => Err(Error::Data(
                    "the start of a frame is missing: this is a later segment".into(),
                )),
                parsed => {
                    Ok(parsed.map(|(mark, _)| (Header::Mark(mark), self.after(self.input, mark))))
                }
            };
        };
        let Some((header, length)) = place.parse_next(bytes)? else { return Ok(None) };
        let (content, ends) = match header {
            Header::Block(block) => (block.content as u64, block.kind == BlockKind::End),
            Header::Mark(_) => (0, false),
        };
        let (input, content) = (self.input + length as u64, self.content.saturating_add(content));
        Ok(Some((header, Self { input, content, place: (!ends).then_some(place) })))
    }

    /// The point after a `mark` that begins at `input`, with no more content before it than here.
    pub fn after(self, input: u64, mark: Mark) -> Self {
        Self { input: input + mark.place.input - mark.input, place: Some(mark.place), ..self }
    }

    /// The content between here and a later `mark` at `input`, if both are in one frame.
    pub fn content_until(self, input: u64, mark: Mark) -> Option<u64> {
        let (into_frame, offset) = self.place.map_or((0, 0), |place| (place.input, place.offset));
        let is_same_frame = mark.input > 0 && mark.input == into_frame + (input - self.input);
        mark.place.offset.checked_sub(offset).filter(|_| is_same_frame)
    }

    pub fn cut_short() -> Error {
        let why = "the data ends before its frame does: it is cut short or still being written";
        Error::Truncated(why.into())
    }
}

/// Where the first mark in `bytes` begins, and that mark. Without one, how many of them hold none.
pub fn find_mark(bytes: &[u8], is_all: bool) -> (usize, Option<Mark>) {
    for at in memchr::memmem::find_iter(bytes, &MAGIC) {
        match Mark::parse(&bytes[at..], false) {
            Ok(Some((mark, _))) => return (at, Some(mark)),
            Ok(None) if !is_all => return (at, None),
            _ => {}
        }
    }
    (bytes.len().saturating_sub(if is_all { 0 } else { MAGIC.len() - 1 }), None)
}

/// Points from which decoding can start, in order.
#[derive(Default)]
pub struct StartingPoints(Vec<ScanPosition>);

impl StartingPoints {
    pub fn note(&mut self, point: ScanPosition) -> Result<()> {
        let last = self.0.last().map_or(0, |last| last.content);
        if point.content.saturating_sub(last) >= START_SPACING {
            self.0.try_reserve(1)?;
            self.0.push(point);
        }
        Ok(())
    }

    /// The last at or before `target`.
    pub fn before(&self, target: u64) -> ScanPosition {
        let passed = &self.0[..self.0.partition_point(|point| point.content <= target)];
        passed.last().copied().unwrap_or_default()
    }
}
