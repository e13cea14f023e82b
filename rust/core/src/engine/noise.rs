//! A quick test for data that is not worth coding. It guides the encoder and is not in the format.

use super::contexts::Past;
use super::history::{Probe, Recall, shared_suffix};

/// Below this length the counts say too little, and coding takes little time anyway.
const SHORTEST: usize = 512;

/// A multiple of the usual sizes of numbers, so that columns of them line up at this distance.
const LAG: usize = 24;

pub fn is_noise<'a>(bytes: &[u8], histories: impl Iterator<Item = Recall<'a>>) -> bool {
    if bytes.len() < SHORTEST {
        return false;
    }
    let differences = bytes[LAG..].iter().zip(bytes).map(|(a, b)| a.wrapping_sub(*b).into());
    let pairs = bytes.windows(2).map(|pair| usize::from(pair[0]) << 8 | usize::from(pair[1]));
    is_flat(bytes.iter().map(|&byte| byte.into()), 1 << 8)
        && is_flat(differences, 1 << 8)
        && is_flat(pairs, 1 << 16)
        && !has_repeats(bytes, &Vec::from_iter(histories))
}

/// Whether two values agree at most 3% more often than chance, beyond five standard deviations.
/// A model would gain about a quarter of a percent from that much.
fn is_flat(values: impl ExactSizeIterator<Item = usize>, bins: usize) -> bool {
    let total = values.len() as u128;
    let mut counts = vec![0_u32; bins];
    let mut agreements = 0;
    for value in values {
        agreements += u64::from(counts[value]);
        counts[value] = counts[value].wrapping_add(1);
    }
    let by_chance = total * (total - 1) / 2 / bins as u128;
    u128::from(agreements) <= by_chance + by_chance / 32 + 5 * by_chance.isqrt()
}

/// Whether more than one anchor in 128 ends 16 bytes that have been seen before.
fn has_repeats(bytes: &[u8], histories: &[Recall]) -> bool {
    let mut local = vec![0; (bytes.len() / 8).next_power_of_two()];
    let (mut past, mut anchors, mut repeats) = (Past::default(), 0_usize, 0);
    for (end, &byte) in (1..).zip(bytes) {
        past.shift_in(byte);
        let probe = Probe::new(past.recent());
        if probe.is_anchor() {
            let repeats_at = |bytes: &[u8], end| shared_suffix(bytes, end, past.last) == 16;
            let in_history =
                |history: &Recall| repeats_at(history.bytes, probe.find(history.index));
            let slot = probe.slot(&local);
            let found = repeats_at(bytes, std::mem::replace(&mut local[slot], end))
                || histories.iter().filter(|history| !history.index.is_empty()).any(in_history);
            anchors += 1;
            repeats += usize::from(found);
        }
    }
    repeats * 128 > anchors
}
