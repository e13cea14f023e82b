//! The best of all segmentations, by dynamic programming in quadratic time.

use super::piece::Piece;
use super::skeleton::Skeleton;
use crate::Result;
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;

/// The best cuts at `price` bits each, or the best that number exactly `changes`.
pub fn best_cuts(
    skeleton: &Skeleton,
    price: f64,
    changes: Option<usize>,
    pacer: &mut Pacer<'_>,
) -> Result<Vec<usize>> {
    // For each end and number of pieces: the best score, and where its last piece starts. Where
    // the number is free, all numbers share one layer.
    let (layers, step) = changes.map_or((1, 0), |changes| (changes + 2, 1));
    let (len, mut piece) = (skeleton.len(), Piece::new(skeleton)?);
    let mut best = try_filled((f64::NEG_INFINITY, 0), (len + 1).saturating_mul(layers))?;
    best[0].0 = 0.0;
    for start in 0..len {
        piece.clear();
        for end in start + 1..=len {
            pacer.add(64 + layers)?;
            let score = piece.add(end - 1..end) - price;
            for layer in step..layers {
                let offered = best[start * layers + layer - step].0 + score;
                if offered > best[end * layers + layer].0 {
                    best[end * layers + layer] = (offered, start);
                }
            }
        }
    }
    let (mut cuts, mut end, mut layer) = (Vec::new(), len, layers - 1);
    while let start @ 1.. = best[end * layers + layer].1 {
        cuts.push(start);
        (end, layer) = (start, layer - step);
    }
    cuts.reverse();
    Ok(cuts)
}
