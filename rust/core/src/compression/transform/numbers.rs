//! The transforms for numbers of `W` bytes, each in both directions. All arithmetic wraps.

#[inline(always)]
fn read<const W: usize>(number: [u8; W]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..W].copy_from_slice(&number);
    u64::from_le_bytes(bytes)
}

#[inline(always)]
fn write<const W: usize>(value: u64) -> [u8; W] {
    *value.to_le_bytes().first_chunk().expect("no number is wider than eight bytes")
}

/// Subtracts, or adds back, what `predict` makes of the numbers before each from `first` on.
#[inline(always)]
fn subtract<const W: usize, const APPLIES: bool>(
    numbers: &mut [[u8; W]],
    first: usize,
    predict: impl Fn(&[[u8; W]], usize) -> u64,
) {
    if APPLIES {
        for at in (first..numbers.len()).rev() {
            numbers[at] = write(read(numbers[at]).wrapping_sub(predict(numbers, at)));
        }
    } else {
        for at in first..numbers.len() {
            numbers[at] = write(read(numbers[at]).wrapping_add(predict(numbers, at)));
        }
    }
}

pub fn differences<const W: usize, const APPLIES: bool>(numbers: &mut [[u8; W]], lag: usize) {
    subtract::<W, APPLIES>(numbers, lag, |numbers, at| read(numbers[at - lag]));
}

/// The median edge detector of Weinberger, Seroussi and Sapiro, "The LOCO-I lossless image
/// compression algorithm", 2000.
pub fn neighbours<const W: usize, const APPLIES: bool>(
    numbers: &mut [[u8; W]],
    lag: usize,
    row: usize,
) {
    subtract::<W, APPLIES>(numbers, lag, |numbers, at| {
        let left = read(numbers[at - lag]);
        let Some(corner) = at.checked_sub(lag + row) else { return left };
        let above = read(numbers[at - row]);
        let corner = read(numbers[corner]).clamp(left.min(above), left.max(above));
        left.wrapping_add(above).wrapping_sub(corner)
    });
}

pub fn trend<const W: usize, const APPLIES: bool>(
    numbers: &mut [[u8; W]],
    slope: u64,
    offset: u64,
) {
    subtract::<W, APPLIES>(numbers, 0, |_, at| slope.wrapping_mul(offset / W as u64 + at as u64));
}

pub fn channels<const W: usize, const APPLIES: bool>(numbers: &mut [[u8; W]], count: usize) {
    for pixel in numbers.chunks_exact_mut(count) {
        differences::<W, APPLIES>(pixel, 1);
    }
}

/// Sends `centre`, one `step` below it, one above it and so on to 0, 1, 2 and so on. Multiplying by
/// the inverse of the step's odd part divides its multiples, and loses nothing of other numbers.
pub fn residuals<const W: usize, const APPLIES: bool>(
    numbers: &mut [[u8; W]],
    centre: u64,
    step: u64,
) {
    let (twos, spare) = (step.trailing_zeros(), 64 - 8 * W as u32);
    let (odd, low_mask, kept) = (step >> twos, (1 << twos) - 1, 8 * W as u32 - twos);
    // Each of Newton's steps doubles the bits that are right.
    let inverse = (0..5).fold(odd, |x, _| x.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(x))));
    for number in numbers {
        let value = read(*number);
        *number = write(if APPLIES {
            let scaled = value.wrapping_sub(centre).wrapping_mul(inverse);
            let steps = (scaled << spare) as i64 >> (spare + twos);
            (steps << 1 ^ steps >> 63) as u64 | (scaled & low_mask).unbounded_shl(kept)
        } else {
            let folded = value & u64::MAX >> (64 - kept);
            let steps = folded >> 1 ^ (folded & 1).wrapping_neg();
            (steps << twos | value.unbounded_shr(kept)).wrapping_mul(odd).wrapping_add(centre)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn residuals_count_steps_from_the_centre() {
        let mut numbers = [5000_u32, 4000, 6000, 3000, 15_000].map(u32::to_le_bytes);
        residuals::<4, true>(&mut numbers, 5000, 1000);
        assert_eq!(numbers.map(u32::from_le_bytes), [0, 1, 2, 3, 20]);
    }
}
