//! Byte planes: the first bytes of all records, then all the second, and so on.
//!
//! The low byte of a small number is unlike that of a large one. So within a plane, the bytes whose
//! numbers are zero above them come first, and the others after those.

use crate::Result;
use crate::support::memory::{try_copy, try_filled};

/// Cuts records of `count` numbers of `width` bytes into planes, or joins them again.
pub fn run<const APPLIES: bool>(content: &mut [u8], width: usize, count: usize) -> Result<()> {
    let stride = width * count;
    let length = content.len() / stride;
    if stride == 1 || length == 0 {
        return Ok(());
    }
    let from = try_copy(&content[..length * stride])?;
    let mut is_large = try_filled(false, length)?;
    for number in (0..stride).step_by(width) {
        is_large.fill(false);
        let mut small_count = length;
        for plane in (number..number + width).rev() {
            let (mut small, mut large) = (plane * length, plane * length + small_count);
            small_count = 0;
            for (record, is_large) in is_large.iter_mut().enumerate() {
                let in_plane = std::hint::select_unpredictable(*is_large, large, small);
                (small, large) = (small + usize::from(!*is_large), large + usize::from(*is_large));
                let in_record = record * stride + plane;
                let (source, target) =
                    if APPLIES { (in_record, in_plane) } else { (in_plane, in_record) };
                content[target] = from[source];
                *is_large |= from[source] != 0;
                small_count += usize::from(!*is_large);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_low_bytes_of_small_numbers_come_first() {
        let mut content = [1, 9, 2, 0, 3, 8, 4, 0, 7];
        run::<true>(&mut content, 2, 1).unwrap();
        assert_eq!(content, [2, 4, 1, 3, 9, 0, 8, 0, 7]);
    }
}
