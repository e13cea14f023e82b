//! Where changes may be, from windows of every size that are cheaper to code as two halves.
//!
//! Narrow windows come first, and a window that holds a candidate already is passed over.
//! Baranowski, Chen and Fryzlewicz, "Narrowest-over-threshold detection of multiple change points
//! and change-point-like features", 2019.

use std::collections::BTreeSet;

use super::piece::Piece;
use super::skeleton::Skeleton;
use crate::Result;
use crate::support::polling::Pacer;

/// The symbols in half of the narrowest window.
const NARROWEST: usize = 32;
/// Half a window has this many symbols for each cell that it uses. More cells could not pay.
const SYMBOLS_PER_CELL: usize = 4;

/// The middles of the windows that gain more than `threshold` bits, in rising order.
pub fn candidates(
    skeleton: &Skeleton,
    threshold: f64,
    pacer: &mut Pacer<'_>,
) -> Result<Vec<usize>> {
    let (len, mut piece, mut found) = (skeleton.len(), Piece::new(skeleton)?, BTreeSet::new());
    let halves = std::iter::successors(Some(NARROWEST), |half| Some(2 * half));
    for half in halves.take_while(|half| 2 * half < len) {
        let fitting =
            skeleton.cells_within.partition_point(|&cells| cells * SYMBOLS_PER_CELL <= half);
        piece.set_detail((fitting as u32).saturating_sub(1).max(1).min(skeleton.depth()), true);
        let (mut left, mut gains) = (piece.of(0..half), Vec::new());
        for middle in (half..len).step_by(half) {
            pacer.add(8 * half)?;
            let right = middle..len.min(middle + half);
            let (whole, right) = (piece.add(right.clone()), piece.of(right));
            if left + right - whole > threshold {
                gains.push((left + right - whole, middle));
            }
            left = right;
        }
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, middle) in gains {
            if found.range(middle - half..=middle + half).next().is_none() {
                found.insert(middle);
            }
        }
    }
    Ok(found.into_iter().collect())
}
