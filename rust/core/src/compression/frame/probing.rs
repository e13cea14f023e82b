//! Quick looks for what the streaming engine does better than a sort. They guide the encoder and
//! are not in the format.

use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::compression::engine::is_noise;
use crate::support::memory::try_filled;

const PROBES: usize = 16;

/// One place in this many is indexed, by the `KEY` bytes there. A probe tries twice as many.
const SPACING: usize = 256;
const KEY: usize = 16;

const LONG_REPEAT: usize = 2048;
const NOISE_WINDOW: usize = 4096;

/// Whether about an eighth of `content` is noise, or a quarter repeats something long. The engine
/// passes those at next to no cost.
pub fn is_largely_noise_or_repeats(content: &[u8]) -> Result<bool> {
    let Some(starts) = content.len().checked_sub(NOISE_WINDOW + 2 * SPACING) else {
        return Ok(false);
    };
    let mut first_seen = try_filled(u32::MAX, (2 * content.len() / SPACING).next_power_of_two())?;
    let mask = first_seen.len() - 1;
    let slot = |at: usize| xxh3_64(&content[at..at + KEY]) as usize & mask;
    for at in (0..starts).step_by(SPACING).rev() {
        first_seen[slot(at)] = at as u32;
    }
    let mut count = 0;
    for probe in 0..PROBES {
        let start = starts * (2 * probe + 1) / (2 * PROBES);
        let (mut is_new, mut is_long_repeat) = (true, false);
        for at in start..start + 2 * SPACING {
            let earlier = first_seen[slot(at)] as usize;
            let agree = |length| content[earlier..][..length] == content[at..][..length];
            if earlier < at && agree(KEY) {
                is_new = false;
                is_long_repeat = is_long_repeat || agree(LONG_REPEAT);
            }
        }
        let window = &content[start..start + NOISE_WINDOW];
        count += usize::from(is_long_repeat)
            + 2 * usize::from(is_new && is_noise(window, std::iter::empty())?);
    }
    Ok(4 * count > PROBES)
}

/// Whether what has just been predicts `content` clearly better than what was a little earlier, as in
/// an archive of many files. A sort forgets which came last, and then loses a tenth or more.
pub fn is_local(content: &[u8]) -> bool {
    const WINDOW: usize = 1024;
    const TESTED: usize = 256;
    const DISTANCE: usize = 4096;
    fn slots(bytes: &[u8]) -> impl Iterator<Item = usize> {
        let words = bytes.windows(8).filter_map(|word| word.first_chunk().copied());
        words.map(|word| {
            (u64::from_le_bytes(word).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize
        })
    }
    let Some(starts) = content.len().checked_sub(DISTANCE + WINDOW + TESTED) else { return false };
    let probes = (content.len() >> 13).clamp(128, 512);
    let mut misses = [0; 2];
    for probe in 0..probes {
        let start = DISTANCE + WINDOW + starts / (2 * probes) * (2 * probe + 1);
        for (misses, end) in misses.iter_mut().zip([start, start - DISTANCE]) {
            let mut seen = [0_u8; 1 << 13];
            slots(&content[end - WINDOW..end]).for_each(|slot| seen[slot / 8] |= 1 << (slot % 8));
            let tested = slots(&content[start..start + TESTED]);
            *misses += tested.filter(|slot| seen[slot / 8] >> (slot % 8) & 1 == 0).count();
        }
    }
    100 * misses[1] > 110 * misses[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_keep_changing_are_local() {
        let mut rng = fastrand::Rng::with_seed(2);
        let words = Vec::from_iter((0..40_000).map(|_| rng.u128(..).to_le_bytes()));
        let mut text = |drift: usize| {
            Vec::from_iter((0..60_000).flat_map(|at| words[at / 2 * drift + rng.usize(..50)]))
        };
        assert!(is_local(&text(1)) && !is_local(&text(0)));
    }

    #[test]
    fn noise_and_repeats_are_told_from_words_and_keys() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter((0..1 << 20).map(|_| rng.u8(..)));
        let letters = Vec::from_iter(noise.iter().map(|byte| b'a' + byte % 26));
        let keys = (0..1 << 16).flat_map(|_| &noise[16 * rng.usize(..3000)..][..16]).copied();
        for (content, expected) in [
            (noise.clone(), true),
            (vec![0; 1 << 20], true),
            (letters[..300_001].repeat(2), true),
            (letters, false),
            (keys.collect(), false),
        ] {
            assert_eq!(is_largely_noise_or_repeats(&content), Ok(expected));
        }
    }
}
