//! Letting a caller stop a long call, without asking so often that it costs time.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::Result;

/// Called every few milliseconds by long calls, which stop if it returns an error.
///
/// Pass `&mut || Ok(())` to run to the end.
pub type Poll<'a> = &'a mut dyn FnMut() -> Result<()>;

/// The most steps in one piece of [`in_pieces`].
pub const LONGEST_PIECE: usize = 2048;
const PIECE_TIME: Duration = Duration::from_millis(5);

/// Calls `work` on consecutive ranges that cover `0..len`, and `poll` between them. The ranges take
/// a few milliseconds, whether a step takes nanoseconds or milliseconds.
pub fn in_pieces(
    len: usize,
    poll: Poll<'_>,
    mut work: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<()> {
    let (mut done, mut size) = (len.min(1), 4);
    work(0..done)?;
    while done < len {
        poll()?;
        let (start, end) = (Instant::now(), len.min(done + size));
        work(done..end)?;
        done = end;
        size = if start.elapsed() < PIECE_TIME {
            LONGEST_PIECE.min(4 * size)
        } else {
            size.div_ceil(4)
        };
    }
    Ok(())
}

/// Polls now and then in a loop whose turns each take up to a millisecond.
#[inline(always)]
pub fn pace(turn: usize, poll: Poll<'_>) -> Result<()> {
    if turn % 128 == 127 { poll() } else { Ok(()) }
}

/// Polls once for each million or so small operations, where turns differ in their work.
pub struct Effort<'a> {
    poll: Poll<'a>,
    work: usize,
}

impl<'a> Effort<'a> {
    pub fn new(poll: Poll<'a>) -> Self {
        Self { poll, work: 0 }
    }

    #[inline]
    pub fn add(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work < 1 << 20 {
            return Ok(());
        }
        self.work = 0;
        (self.poll)()
    }
}
