//! The transform for records that recur: a table of the distinct ones, and a number for each record.
//!
//! The number is 0 for the table's next record, and else one more than a record's place in it.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use xxhash_rust::xxh3::xxh3_64;

use super::planes;
use crate::support::memory::{try_copy, try_filled};
use crate::{Error, Result};

/// The bytes that the search for a record's length looks at, and those that must recur.
const SEARCHED: usize = 64 << 10;
const KEY: usize = 8;

/// The bytes of each number.
pub fn number_width(distinct: usize) -> usize {
    distinct.ilog2() as usize / 8 + 1
}

/// Whether the table and the numbers fit in the records of `length` bytes.
pub fn fits(length: usize, stride: usize, distinct: usize) -> bool {
    let count = length / stride;
    distinct * stride + count * number_width(distinct) <= count * stride
}

/// Calls `take` with each record and its number, while there are at most `most` distinct ones.
/// Returns how many there are.
fn number_records(
    content: &[u8],
    stride: usize,
    most: usize,
    mut take: impl FnMut(&[u8], u32),
) -> Result<Option<usize>> {
    // Each distinct record's first position, and its number.
    let mut seen = HashTable::<(u32, u32)>::new();
    let record_of = |&(start, _): &(u32, u32)| &content[start as usize..][..stride];
    let hash = |entry: &(u32, u32)| xxh3_64(record_of(entry));
    for (start, record) in (0..).step_by(stride).zip(content.chunks_exact(stride)) {
        seen.try_reserve(1, hash).map_err(|_| Error::Memory("cannot list the records".into()))?;
        let next = seen.len() + 1;
        match seen.entry(xxh3_64(record), |entry| record_of(entry) == record, hash) {
            Entry::Occupied(entry) => take(record, entry.get().1),
            Entry::Vacant(_) if next > most => return Ok(None),
            Entry::Vacant(entry) => {
                entry.insert((start, next as u32));
                take(record, 0);
            }
        }
    }
    Ok(Some(seen.len()))
}

/// Writes the table, the numbers' planes, and zeros. `distinct` must be the true count, and fit.
pub fn apply(content: &mut [u8], stride: usize, distinct: usize) -> Result<()> {
    let (count, width) = (content.len() / stride, number_width(distinct));
    let records = try_copy(&content[..count * stride])?;
    content[..records.len()].fill(0);
    let (table, numbers) = content.split_at_mut(distinct * stride);
    let numbers = &mut numbers[..count * width];
    let (mut rows, mut slots) = (table.chunks_mut(stride), numbers.chunks_mut(width));
    number_records(&records, stride, distinct, |record, number| {
        slots.next().expect("each has a slot").copy_from_slice(&number.to_le_bytes()[..width]);
        if number == 0 {
            rows.next().expect("no more are new").copy_from_slice(record);
        }
    })?;
    planes::run::<true>(numbers, width, 1)
}

/// A number that names nothing in the table gives zeros.
pub fn undo(content: &mut [u8], stride: usize, distinct: usize) -> Result<()> {
    let (count, width) = (content.len() / stride, number_width(distinct));
    let mut coded = try_copy(&content[..distinct * stride + count * width])?;
    let (table, numbers) = coded.split_at_mut(distinct * stride);
    planes::run::<false>(numbers, width, 1)?;
    let mut used = 0;
    for (record, bytes) in content.chunks_exact_mut(stride).zip(numbers.chunks(width)) {
        let number = bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte));
        used += usize::from(number == 0);
        let row = if number == 0 { used } else { number } - 1;
        match table.chunks(stride).nth(row) {
            Some(row) => record.copy_from_slice(row),
            None => record.fill(0),
        }
    }
    Ok(())
}

/// The length of records of which `content` has few distinct ones, and how many it has. The choice
/// is not part of the format.
pub fn detect(content: &[u8]) -> Result<Option<(usize, usize)>> {
    let sample = &content[..content.len().min(SEARCHED)];
    let (mut last_seen, mut distances) = (try_filled(0_u16, 1 << 16)?, Vec::new());
    for (at, key) in sample.windows(KEY).enumerate() {
        let slot = &mut last_seen[xxh3_64(key) as u16 as usize];
        let earlier = usize::from(std::mem::replace(slot, at as u16));
        if earlier < at && sample[earlier..][..KEY] == *key && at % 7 == 0 {
            distances.push((at - earlier) as u16);
        }
    }
    let divides_most = |&stride: &u16| {
        distances
            .iter()
            .filter(|&&distance| distance % stride != 0)
            .nth(distances.len() / 8)
            .is_none()
    };
    let stride = (KEY as u16..=64).rev().find(divides_most).filter(|_| distances.len() >= 8);
    let Some(stride) = stride.map(usize::from) else { return Ok(None) };
    let distinct = number_records(content, stride, content.len() / stride / 2, |_, _| {})?;
    Ok(distinct
        .filter(|&distinct| fits(content.len(), stride, distinct))
        .map(|distinct| (stride, distinct)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recurring_records_are_found_listed_and_restored() {
        let mut rng = fastrand::Rng::with_seed(7);
        for (stride, distinct) in [(8, 3), (12, 255), (16, 256), (20, 1000)] {
            let keys = Vec::from_iter((0..stride * distinct).map(|_| rng.u8(..)));
            let draws = (0..30_000).flat_map(|_| &keys[stride * rng.usize(..distinct)..][..stride]);
            let original = Vec::from_iter(draws.chain(b"end").copied());
            assert_eq!(detect(&original), Ok(Some((stride, distinct))));
            let mut content = original.clone();
            apply(&mut content, stride, distinct).unwrap();
            assert_eq!(content[..stride], original[..stride]);
            undo(&mut content, stride, distinct).unwrap();
            assert!(content == original);
            assert_eq!(detect(&keys), Ok(None));
        }
    }
}
