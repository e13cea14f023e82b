//! The Burrows–Wheeler transform, and undoing it from several starting points at once.
//!
//! The *rows* are the text's suffixes in order, with the empty one as row 0. The sorted text is the
//! byte before each suffix. The whole text has none, so its row, the *primary* one, is left out.

use libsais::BwtConstruction;
use libsais::bwt::AuxIndicesSamplingRate;

use crate::support::block::AlignedBlock;
use crate::vector::prefetch;
use crate::{Error, Result};

/// The longest text. A rank and a byte then share 32 bits.
pub const LONGEST_SORT: usize = 1 << 24;

/// Each step of undoing waits for memory, and this many waits can overlap.
const MOST_STARTS: usize = 64;

/// A run is written this many entries at a time, so the table has as many to spare.
const SPARE: usize = 8;

/// The distance between the starting points of a text of `length` bytes.
fn spacing(length: usize) -> usize {
    length.div_ceil(MOST_STARTS).next_power_of_two().max(32 << 10)
}

/// How many starting points a text of `length` bytes has.
pub fn start_count(length: usize) -> usize {
    length.div_ceil(spacing(length))
}

/// Sorts `text` in place, and returns the row of the suffix at each starting point.
pub fn sort(text: &mut [u8]) -> Result<Vec<u32>> {
    let length = text.len();
    let mut suffixes = AlignedBlock::for_random_access(4 * length)?;
    let sorted = BwtConstruction::replace_text(text)
        .with_borrowed_temporary_array_buffer::<i32>(bytemuck::cast_slice_mut(&mut suffixes))
        .single_threaded()
        .with_aux_indices(AuxIndicesSamplingRate::from(spacing(length) as i32))
        .run()
        .map_err(|cause| Error::Memory(format!("cannot sort {length} bytes: {cause}")))?;
    Ok(sorted.aux_indices()[..start_count(length)].iter().map(|&row| row as u32).collect())
}

/// Takes a sorted text run by run, and gives back the text.
pub struct Unsorter {
    /// For each sorted byte, how many equal ones come before it, and in the low bits the byte.
    table: AlignedBlock,
    counts: [u32; 256],
}

impl Unsorter {
    pub fn new(length: usize) -> Result<Self> {
        Ok(Self { table: AlignedBlock::for_random_access(4 * (length + SPARE))?, counts: [0; 256] })
    }

    /// What takes each run's position, byte and length, in order.
    #[inline(always)]
    pub fn sink(&mut self) -> impl FnMut(usize, u8, usize) {
        let table: &mut [u32] = bytemuck::cast_slice_mut(&mut self.table);
        let counts = &mut self.counts;
        #[inline(always)]
        move |at, byte, length| {
            let count = &mut counts[usize::from(byte)];
            let first = *count << 8 | u32::from(byte);
            *count += length as u32;
            let mut done = 0;
            loop {
                let entries: [u32; SPARE] =
                    std::array::from_fn(|next| first.wrapping_add(((done + next) as u32) << 8));
                table[at + done..][..SPARE].copy_from_slice(&entries);
                done += SPARE;
                if done >= length {
                    break;
                }
            }
        }
    }

    /// Fills `text`, in linear time whatever the `starts` are. Each must be from 1 to its length.
    pub fn unsort(&self, starts: &[u32], text: &mut [u8]) {
        let table: &[u32] = bytemuck::cast_slice(&self.table);
        let mut smaller = [0; 256];
        for byte in 1..256 {
            smaller[byte] = smaller[byte - 1] + self.counts[byte - 1];
        }
        let primary = starts[0];
        // Gives the byte before a suffix, and moves to the suffix that begins with that byte.
        let step = |index: &mut u32| {
            let entry = table[*index as usize];
            let row_less_1 = smaller[usize::from(entry as u8)] + (entry >> 8);
            *index = row_less_1 + u32::from(row_less_1 < primary);
            prefetch(table, *index as usize);
            entry as u8
        };
        // Each piece is written backwards, from the start of the next.
        let ends = starts[1..].iter().chain([&0]);
        let mut indices = Vec::from_iter(ends.map(|&row| row - u32::from(row > primary)));
        let spacing = spacing(text.len());
        let mut pieces = Vec::from_iter(text.chunks_mut(spacing));
        // The pieces lie a power of two apart, where single bytes would evict each other's lines.
        const GROUP: usize = 16;
        while let Some(shortest) = pieces.last().map(|piece| piece.len()) {
            let mut groups = [[0; GROUP]; MOST_STARTS];
            let count = shortest.min(GROUP);
            for at in (GROUP - count..GROUP).rev() {
                for (group, index) in groups.iter_mut().zip(&mut indices) {
                    group[at] = step(index);
                }
            }
            for (piece, group) in pieces.iter_mut().zip(&groups) {
                let end = piece.split_off_mut(piece.len() - count..).expect("none is shorter");
                match end.first_chunk_mut() {
                    Some(whole) => *whole = *group,
                    None => end.copy_from_slice(&group[GROUP - count..]),
                }
            }
            pieces.retain(|piece| !piece.is_empty());
            indices.truncate(pieces.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorting_agrees_with_the_definition_and_is_undone() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in (1..200).chain([32_767, 32_768, 32_769, 100_000]) {
            let values = if length < 200 { rng.u8(1..5) } else { 200 };
            let text = Vec::from_iter((0..length).map(|_| rng.u8(..values)));
            let mut rows = Vec::from_iter(0..=length);
            rows.sort_by_key(|&start| &text[start..]);

            let mut sorted = text.clone();
            let starts = sort(&mut sorted).unwrap();
            let before = rows.iter().filter(|&&start| start > 0).map(|start| text[start - 1]);
            assert!(sorted.iter().copied().eq(before));
            for (point, &row) in starts.iter().enumerate() {
                assert_eq!(rows[row as usize], point * spacing(length));
            }

            let mut unsorter = Unsorter::new(length).unwrap();
            let (mut at, mut sink) = (0, unsorter.sink());
            for run in sorted.chunk_by(|a, b| a == b) {
                sink(at, run[0], run.len());
                at += run.len();
            }
            drop(sink);
            let mut undone = vec![0; length];
            unsorter.unsort(&starts, &mut undone);
            assert_eq!(undone, text);
            let false_starts = Vec::from_iter(starts.iter().map(|_| rng.u32(1..=length as u32)));
            unsorter.unsort(&false_starts, &mut undone);
        }
    }
}
