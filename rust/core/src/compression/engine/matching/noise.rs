//! A quick test for data that is not worth coding. It guides the encoder and is not in the format.

use super::history::{HistoryView, Reach, anchors, last_16};
use crate::Result;
use crate::support::memory::try_filled;

/// Below this length the counts say too little, and coding takes little time anyway.
const SHORTEST: usize = 512;

/// A multiple of the usual sizes of numbers, so that columns of them line up at this distance.
const LAG: usize = 24;

pub fn is_noise<'a>(
    bytes: &[u8],
    histories: impl Iterator<Item = HistoryView<'a>>,
) -> Result<bool> {
    // Text fails here, at a fraction of the cost.
    if bytes.len() < SHORTEST || bytes.is_ascii() {
        return Ok(false);
    }
    let differences = bytes[LAG..].iter().zip(bytes).map(|(a, b)| a.wrapping_sub(*b).into());
    let pairs = bytes.windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]));
    Ok(is_flat(bytes.iter().map(|&byte| byte.into()), 1 << 8)?
        && is_flat(differences, 1 << 8)?
        && is_flat(pairs, 1 << 16)?
        && !has_repeats(bytes, &Vec::from_iter(histories))?)
}

/// Whether two values agree at most 3% more often than chance, beyond five standard deviations.
/// A model would gain about a quarter of a percent from that much.
fn is_flat(values: impl ExactSizeIterator<Item = usize>, bins: usize) -> Result<bool> {
    let total = values.len() as u128;
    let mut counts = try_filled(0_u32, bins)?;
    let mut agreements = 0;
    for value in values {
        agreements += u64::from(counts[value]);
        counts[value] = counts[value].wrapping_add(1);
    }
    let by_chance = total * (total - 1) / 2 / bins as u128;
    Ok(u128::from(agreements) <= by_chance + by_chance / 32 + 5 * by_chance.isqrt())
}

/// Whether more than one anchor in 128 ends 16 bytes that have been seen before.
fn has_repeats(bytes: &[u8], histories: &[HistoryView]) -> Result<bool> {
    let mut local = try_filled(0, (bytes.len() / 16).next_power_of_two())?;
    let (mut total, mut repeats) = (0_usize, 0);
    for (end, last) in anchors(bytes, 0) {
        let in_history = |history: &HistoryView| {
            let index_key = history.reach.key(last as u64);
            !history.index.is_empty()
                && last_16(history.bytes, index_key.find(history.index)) == Some(last)
        };
        let slot = Reach::SHORT.key(last as u64).slot(&local);
        let in_block = last_16(bytes, std::mem::replace(&mut local[slot], end)) == Some(last);
        total += 1;
        repeats += usize::from(in_block || histories.iter().any(in_history));
    }
    Ok(repeats * 128 > total)
}
