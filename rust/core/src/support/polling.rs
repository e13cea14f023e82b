//! Letting a caller stop a long call, without asking so often that it costs time.
//!
//! A loop counts its work on a [`Pacer`]. Work that is done in batches goes through [`in_pieces`].

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::Result;

/// Called every few milliseconds by long calls, which stop if it returns an error.
///
/// Pass `&mut` [`no_poll`] to run to the end. A model whose call was stopped is left as it was.
///
/// ```
/// use contextree::sequences::SequenceModel;
/// use contextree::{Error, ModelState};
///
/// let mut model = SequenceModel::ctw(48, 2)?;
/// let symbols = vec![1u8; 100_000];
/// let stopped = model.update_with((&symbols).into(), &mut || Err(Error::Interrupted));
/// assert_eq!((stopped, model.count()), (Err(Error::Interrupted), 0));
/// # Ok::<(), Error>(())
/// ```
pub type Poll<'a> = &'a mut dyn FnMut() -> Result<()>;

/// A [`Poll`] that never stops a call.
pub fn no_poll() -> Result<()> {
    Ok(())
}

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

/// Polls once for each million or so small operations.
pub struct Pacer<'a> {
    /// The caller's poll, to pass on to other long calls.
    pub poll: Poll<'a>,
    work: usize,
}

impl<'a> Pacer<'a> {
    pub fn new(poll: Poll<'a>) -> Self {
        Self { poll, work: 0 }
    }

    /// Counts one turn of a loop whose turns take up to a millisecond.
    #[inline(always)]
    pub fn step(&mut self) -> Result<()> {
        self.add(1 << 13)
    }

    /// Counts `work` small operations.
    #[inline(always)]
    pub fn add(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work < 1 << 20 {
            return Ok(());
        }
        self.work = 0;
        (self.poll)()
    }
}
