//! Block sorting: the method for large texts, whose model fits the CPU's first caches.
//!
//! Sorting a tree source's symbols by their contexts makes it a piecewise i.i.d. source, with one
//! piece for each leaf, however deep. That is coded run by run, under a small weighted context tree
//! that forgets quickly.
//!
//! | Module | Job |
//! |---|---|
//! | [`sorting`] | The Burrows–Wheeler transform and its inverse |
//! | [`runs`] | Cuts a text into runs, and joins them again |
//! | [`bytes`], [`lengths`], [`profiles`] | Predict each run's byte and length |
//! | [`spelling`] | Spells bytes in nibbles |
//! | [`weighting`] | The tree and the mixer |
//!
//! See Effros, Visweswariah, Kulkarni and Verdú, "Universal lossless source coding with the Burrows
//! Wheeler transform", 2002, and Vellambi, Cameron and Hutter, "Universal compression of piecewise
//! i.i.d. sources", 2018.

mod bytes;
mod lengths;
mod profiles;
mod runs;
mod sorting;
mod spelling;
mod weighting;

pub use profiles::RunProfile;
pub use sorting::LONGEST_SORT;

use self::sorting::{Unsorter, start_count};
use crate::coder::{Decoder, Encoder};
use crate::compression::engine::BitCoder;
use crate::{Poll, Result};

/// How a text is coded as runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunMethod<'a> {
    pub profile: &'a RunProfile,
    /// Whether it is sorted first. A plane of differences is often better as it is.
    pub sorts: bool,
}

impl RunMethod<'_> {
    /// Codes `text`, of 1 to [`LONGEST_SORT`] bytes, and leaves it sorted if the method sorts.
    pub fn encode(self, text: &mut [u8], poll: Poll) -> Result<Vec<u8>> {
        let mut encoder = Encoder::new(Vec::new());
        if self.sorts {
            for row in sorting::sort(text)? {
                code_row(&mut encoder, row, text.len());
            }
        }
        runs::encode(&mut encoder, self.profile, text, poll)?;
        let mut coded = encoder.finish();
        coded.shrink_to_fit();
        Ok(coded)
    }

    /// Fills `text`, and returns whether `coded` was well formed.
    pub fn decode(self, coded: &[u8], text: &mut [u8], poll: Poll) -> Result<bool> {
        let (mut decoder, length) = (Decoder::new(coded), text.len());
        if !self.sorts {
            let fill = |at: usize, byte, count| match count {
                1 => text[at] = byte,
                _ => text[at..at + count].fill(byte),
            };
            let is_whole = runs::decode(&mut decoder, self.profile, length, fill, poll)?;
            return Ok(is_whole && decoder.at_exact_end());
        }
        let starts =
            Vec::from_iter((0..start_count(length)).map(|_| code_row(&mut decoder, 1, length)));
        if starts.iter().any(|&row| row as usize > length) {
            return Ok(false);
        }
        let mut unsorter = Unsorter::new(length)?;
        let is_whole = runs::decode(&mut decoder, self.profile, length, unsorter.sink(), poll)?;
        if !(is_whole && decoder.at_exact_end()) {
            return Ok(false);
        }
        unsorter.unsort(&starts, text);
        Ok(true)
    }
}

/// Codes a row from 1 to `length`, in as many plain bits as the last needs.
fn code_row(coder: &mut impl BitCoder, given: u32, length: usize) -> u32 {
    let shifts = (0..length.next_power_of_two().ilog2()).rev();
    1 + shifts.fold(0, |row, shift| {
        2 * row + u32::from(coder.code((given - 1) >> shift & 1 == 1, 1 << 31))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::no_poll;
    use crate::support::samples::mixed;

    fn methods() -> impl Iterator<Item = RunMethod<'static>> {
        let both = |profile| [false, true].map(|sorts| RunMethod { profile, sorts });
        [&RunProfile::QUICK, &RunProfile::MIXED].into_iter().flat_map(both)
    }

    #[test]
    fn every_method_round_trips_runs_of_every_class() {
        let mut rng = fastrand::Rng::with_seed(3);
        let runs =
            (0..3000).flat_map(|_| vec![rng.u8(..); 1 + (rng.usize(..5000) >> rng.u32(..16))]);
        for text in [runs.collect(), mixed(3, 100_000), vec![7], vec![0; 1 << 20], vec![0, 255]] {
            for method in methods() {
                let coded = method.encode(&mut text.clone(), &mut no_poll).unwrap();
                let mut decoded = vec![1; text.len()];
                assert!(method.decode(&coded, &mut decoded, &mut no_poll).unwrap());
                assert!(decoded == text, "{method:?}");
            }
        }
    }

    #[test]
    fn every_cpu_writes_the_same_bytes() {
        let text =
            Vec::from_iter((0..100_000_u32).map(|at| (at * at.isqrt() / 7 % (1 + at % 251)) as u8));
        let coded =
            methods().flat_map(|method| method.encode(&mut text.clone(), &mut no_poll).unwrap());
        assert_eq!(xxhash_rust::xxh3::xxh3_64(&Vec::from_iter(coded)), 7006862634201003076);
    }

    #[test]
    fn any_bytes_decode_without_a_panic_and_few_are_well_formed() {
        let (mut rng, mut accepted) = (fastrand::Rng::with_seed(4), 0);
        for method in methods() {
            let coded = method.encode(&mut mixed(4, 3000), &mut no_poll).unwrap();
            for _ in 0..300 {
                let mut damaged = coded.clone();
                damaged[rng.usize(3..coded.len().min(200))] ^= 1 << rng.u32(..8);
                accepted +=
                    u32::from(method.decode(&damaged, &mut [0; 3000], &mut no_poll).unwrap());
            }
        }
        assert!(accepted < 60, "{accepted}");
    }
}
