//! The most probable cut of a sequence into pieces, each with a KT estimator of its own.
//!
//! With `h` the hazard and Pe the KT probability of a piece, the best cut of `x[..t]` scores
//!
//! ```text
//! best(t) = max over s < t of best(s) · h / (1 − h) · Pe(x[s..t])
//! ```
//!
//! This is the most probable path through the transition diagram of Willems, "Coding for a binary
//! independent piecewise-identically-distributed source", 1996.
//!
//! The search keeps, for each possible start of the current piece, the best score of all before.
//! Keeping only the best starts overall would lose faint changes, whose starts path for thousands
//! of symbols before they lead. So the past is cut into cells that widen with age, and a start
//! competes only within its cell.

use crate::support::memory::try_filled;
use crate::support::polling::{Pacer, no_poll};
use crate::{Error, Poll, Result};

/// The cells for each doubling of age.
const CELLS: u32 = 8;
/// The steps between thinnings.
const BATCH: u32 = 16;
/// The most sweeps that move the cuts found.
const SWEEPS: usize = 8;
/// Scores this close are a tie.
const ROUNDING: f64 = 1e-7;

/// Where each piece but the first starts, if `hazard` is the chance of a change at each symbol.
///
/// ```
/// let symbols = [[0; 100], [1; 100]].concat();
/// assert_eq!(contextree::analysis::change_points(&symbols, 2, 0.001)?, [100]);
/// # Ok::<(), contextree::Error>(())
/// ```
pub fn change_points(symbols: &[u32], alphabet: u32, hazard: f64) -> Result<Vec<u32>> {
    change_points_with(symbols, alphabet, hazard, false, &mut no_poll)
}

/// Does [`change_points`] under a poll.
///
/// An `exact` search takes quadratic time, and any other O(n log n).
pub fn change_points_with(
    symbols: &[u32],
    alphabet: u32,
    hazard: f64,
    exact: bool,
    poll: Poll<'_>,
) -> Result<Vec<u32>> {
    check_hazard(hazard)?;
    if u32::try_from(symbols.len()).is_err() || symbols.iter().any(|&symbol| symbol >= alphabet) {
        let why = "change points take fewer than 2^32 symbols, all in the alphabet";
        return Err(Error::Argument(why.into()));
    }
    let pacer = &mut Pacer::new(poll);
    let scores = Scores {
        symbols,
        alphabet: alphabet as usize,
        change: (hazard / (1.0 - hazard)).log2(),
        log_counts: logarithms(0.5, symbols.len(), pacer)?,
        log_totals: logarithms(f64::from(alphabet) / 2.0, symbols.len(), pacer)?,
    };
    let mut cuts = scores.search(exact, pacer)?;
    for _ in 0..SWEEPS {
        if !scores.polish(&mut cuts, pacer)? {
            break;
        }
    }
    Ok(cuts)
}

pub(super) fn check_hazard(hazard: f64) -> Result<f64> {
    if hazard > 0.0 && hazard < 1.0 {
        return Ok(hazard);
    }
    Err(Error::Argument(format!("hazard must be above 0 and below 1, not {hazard}")))
}

/// log₂ of `from`, `from + 1`, and so on.
fn logarithms(from: f64, len: usize, pacer: &mut Pacer) -> Result<Vec<f64>> {
    let mut table = Vec::new();
    table.try_reserve_exact(len)?;
    for step in 0..len {
        pacer.add(4)?;
        table.push((from + step as f64).log2());
    }
    Ok(table)
}

/// The hypothesis that the current piece began at `position`.
#[derive(Debug, Clone, Copy)]
struct CandidateStart {
    score: f64,
    position: u32,
    /// Where the counts of the symbols before `position` are kept.
    row: usize,
}

/// Keeps the best start of each cell, and frees the rows of the others. The oldest are first.
fn thin(starts: &mut Vec<CandidateStart>, now: u32, free_rows: &mut Vec<usize>) {
    starts.dedup_by(|later, kept| {
        let cell_bits = ((now - later.position) / CELLS).checked_ilog2().unwrap_or(0);
        let are_rivals = later.position >> cell_bits == kept.position >> cell_bits;
        if are_rivals {
            if later.score > kept.score {
                std::mem::swap(later, kept);
            }
            free_rows.push(later.row);
        }
        are_rivals
    });
}

/// A sequence, and the terms of log₂ of a segmentation's probability.
struct Scores<'a> {
    symbols: &'a [u32],
    alphabet: usize,
    /// The log odds of a change.
    change: f64,
    log_counts: Vec<f64>,
    log_totals: Vec<f64>,
}

impl Scores<'_> {
    /// The score of a symbol that has come `count` times in a piece of `total` symbols.
    #[inline(always)]
    fn step(&self, count: u32, total: u32) -> f64 {
        self.log_counts[count as usize] - self.log_totals[total as usize]
    }

    fn search(&self, exact: bool, pacer: &mut Pacer) -> Result<Vec<u32>> {
        // Where the last piece starts, in the best segmentation up to each symbol.
        let mut last_starts = try_filled(0, self.symbols.len())?;
        let mut counts = try_filled(0u32, self.alphabet)?;
        let (mut starts, mut rows, mut free_rows) = (Vec::new(), Vec::new(), Vec::new());
        let mut opening = 0.0;
        for (now, &symbol) in (0u32..).zip(self.symbols) {
            pacer.add(starts.len() + self.alphabet)?;
            if !exact && now.is_multiple_of(BATCH) {
                thin(&mut starts, now, &mut free_rows);
            }
            let row = free_rows.pop().unwrap_or(rows.len());
            if row == rows.len() {
                rows.try_reserve(self.alphabet)?;
                rows.resize(row + self.alphabet, 0);
            }
            rows[row..][..self.alphabet].copy_from_slice(&counts);
            starts.try_reserve(1)?;
            starts.push(CandidateStart { score: opening, position: now, row });

            let (count, before) = (counts[symbol as usize], &rows[symbol as usize..]);
            let (mut best, mut last_start) = (f64::NEG_INFINITY, 0);
            for start in &mut starts {
                start.score += self.step(count - before[start.row], now - start.position);
                if start.score > best {
                    (best, last_start) = (start.score, start.position);
                }
            }
            counts[symbol as usize] += 1;
            (opening, last_starts[now as usize]) = (best + self.change, last_start);
        }
        let earlier = |&cut: &u32| Some(last_starts[cut.checked_sub(1)? as usize]);
        let mut cuts: Vec<u32> =
            std::iter::successors(last_starts.last().copied(), earlier).collect();
        cuts.pop();
        cuts.reverse();
        Ok(cuts)
    }

    /// Moves each cut to its best place between its neighbours, or drops it. Says if any changed.
    fn polish(&self, cuts: &mut Vec<u32>, pacer: &mut Pacer) -> Result<bool> {
        let mut left = try_filled(0u32, self.alphabet)?;
        let mut right = try_filled(0u32, self.alphabet)?;
        let (mut kept, mut changed) = (0, false);
        for at in 0..cuts.len() {
            let from = cuts[..kept].last().copied().unwrap_or(0);
            let to = cuts.get(at + 1).copied().unwrap_or(self.symbols.len() as u32);
            let span = &self.symbols[from as usize..to as usize];
            left.fill(0);
            right.fill(0);
            span.iter().for_each(|&symbol| right[symbol as usize] += 1);
            // Gains are over one piece for the whole span. Symbols cross the cut one at a time.
            let (mut gain, mut best, mut place) = (self.change, 0.0, None);
            for (cut, &symbol) in (from + 1..to).zip(span) {
                pacer.add(4)?;
                let (left, right) = (&mut left[symbol as usize], &mut right[symbol as usize]);
                *right -= 1;
                gain += self.step(*left, cut - from - 1) - self.step(*right, to - cut);
                *left += 1;
                if gain > best + ROUNDING {
                    (best, place) = (gain, Some(cut));
                }
            }
            changed |= place != Some(cuts[at]);
            if let Some(cut) = place {
                cuts[kept] = cut;
                kept += 1;
            }
        }
        cuts.truncate(kept);
        Ok(changed)
    }
}
