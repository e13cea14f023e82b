//! Finding the rows of a batch that ask what an earlier row did.

use super::space::States;
use crate::Result;
use crate::support::key_set::hash;
use crate::support::memory::try_filled;

/// So many rows are remembered at most, which keeps the look-ups in the cache.
const MOST_PLACES: usize = 1 << 16;

/// For each row, an earlier one with the same state and tag, if that is still remembered.
/// Rows past the end of `tags` have none.
pub fn repeats(states: &States, tags: &[u64]) -> Result<impl Iterator<Item = Option<usize>>> {
    let size = (4 * states.iter().len()).min(MOST_PLACES).next_power_of_two();
    let mut places = try_filled(usize::MAX, size)?;
    Ok(states.iter().enumerate().map(move |(at, state)| {
        let tag = tags.get(at);
        let place = &mut places[(hash(state) ^ tag.unwrap_or(&0)) as usize & (size - 1)];
        let earlier = std::mem::replace(place, at);
        let is_same = |other: &[u64]| other.iter().zip(state).all(|(a, b)| a == b);
        (earlier < at && tags.get(earlier) == tag && is_same(states.get(earlier)))
            .then_some(earlier)
    }))
}
