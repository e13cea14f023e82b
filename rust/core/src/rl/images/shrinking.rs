//! Making a frame from a screen: grey, shrunk by averaging, and cut into levels.

use wide::f32x4;

use super::building::{MAX_LEVELS, MAX_PIXELS};
use crate::support::memory::try_filled;
use crate::{Error, Result};

/// The weights of red, green, blue and alpha, from ITU-R BT.601.
const LUMA: [f32; 4] = [0.299, 0.587, 0.114, 0.0];

/// The values of a screen, row by row, with the channels of each pixel together.
#[derive(Debug, Clone, Copy)]
pub enum ScreenValues<'a> {
    /// Bytes.
    Bytes(&'a [u8]),
    /// Floats.
    Floats(&'a [f32]),
}

/// The pixels under one of `cells` along an axis, each with its share of the cell.
fn coverage(cell: usize, cells: usize, pixels: usize) -> impl Iterator<Item = (usize, f32)> {
    let (start, end) = (cell * pixels, (cell + 1) * pixels);
    (start / cells..end.div_ceil(cells)).map(move |pixel| {
        let covered = end.min((pixel + 1) * cells) - start.max(pixel * cells);
        (pixel, covered as f32 / pixels as f32)
    })
}

fn add_row<V: Copy + Into<f32>>(line: &mut [f32], row: &[V], share: f32) {
    line.iter_mut().zip(row).for_each(|(sum, &value)| *sum += share * value.into());
}

/// The frame of `shape` for a screen of `[height, width, channels]` whose values run to `white`.
///
/// ```
/// use contextree::rl::{ScreenValues, shrink_screen};
///
/// let screen = ScreenValues::Bytes(&[0, 0, 255, 255, 0, 128, 255, 255]);
/// assert_eq!(shrink_screen(screen, [2, 4, 1], 255.0, [1, 2], 8)?, [1, 7]);
/// # Ok::<(), contextree::Error>(())
/// ```
pub fn shrink_screen(
    values: ScreenValues<'_>,
    [height, width, channels]: [usize; 3],
    white: f64,
    shape: [usize; 2],
    levels: usize,
) -> Result<Vec<u8>> {
    let (row_len, pixels) = (width.saturating_mul(channels), shape[0].saturating_mul(shape[1]));
    let len = match values {
        ScreenValues::Bytes(all) => all.len(),
        ScreenValues::Floats(all) => all.len(),
    };
    let is_screen =
        len > 0 && len == height.saturating_mul(row_len) && matches!(channels, 1 | 3 | 4);
    if !is_screen || !(1..=MAX_PIXELS).contains(&pixels) || levels > MAX_LEVELS {
        return Err(Error::Argument(
            "expected a grey, RGB or RGBA screen, and a frame's shape".into(),
        ));
    }
    // Each cell of a row is a dot product over the same number of values, padded with zeros.
    let span = ((width / shape[1] + 2) * channels).next_multiple_of(4);
    let (mut weights, mut starts) = (try_filled(0.0, shape[1] * span)?, Vec::new());
    let luma = if channels == 1 { &[1.0] } else { &LUMA[..channels] };
    for (cell, weights) in weights.chunks_exact_mut(span).enumerate() {
        starts.push(cell * width / shape[1] * channels);
        for (weights, (_, share)) in
            weights.chunks_mut(channels).zip(coverage(cell, shape[1], width))
        {
            add_row(weights, luma, share);
        }
    }
    let (mut line, mut sums) = (try_filled(0.0, row_len + span)?, try_filled(0u16, row_len)?);
    let (mut frame, mut greys, mut rows) =
        (try_filled(0, pixels)?, try_filled(0.0, shape[1])?, Vec::new());
    for (cell, out) in frame.chunks_exact_mut(shape[1]).enumerate() {
        line.fill(0.0);
        rows.clear();
        rows.extend(coverage(cell, shape[0], height));
        // Adding bytes is several times as quick as converting them, and most rows weigh the same.
        for alike in rows.chunk_by(|a, b| a.1 == b.1).flat_map(|alike| alike.chunks(256)) {
            let span = alike[0].0 * row_len..(alike[0].0 + alike.len()) * row_len;
            match values {
                ScreenValues::Floats(all) => {
                    all[span]
                        .chunks_exact(row_len)
                        .for_each(|row| add_row(&mut line, row, alike[0].1));
                }
                ScreenValues::Bytes(all) => {
                    sums.fill(0);
                    for row in all[span].chunks_exact(row_len) {
                        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += u16::from(value));
                    }
                    add_row(&mut line, &sums, alike[0].1);
                }
            }
        }
        for ((grey, weights), &start) in
            greys.iter_mut().zip(weights.chunks_exact(span)).zip(&starts)
        {
            let terms = weights.as_chunks().0.iter().zip(line[start..].as_chunks().0);
            let add = |sum, (&weights, &values)| {
                sum + f32x4::from_array(weights) * f32x4::from_array(values)
            };
            let [a, b, c, d] = terms.fold(f32x4::ZERO, add).to_array();
            *grey = (a + c) + (b + d);
        }
        for (out, grey) in out.iter_mut().zip(&greys) {
            // Adding 2²³ rounds to the nearest whole number, which then fills the low bits.
            let rounded =
                ((grey * (255.0 / white) as f32).min(255.0) + 8_388_608.0).to_bits() as u8;
            *out = ((u16::from(rounded) * levels as u16) >> 8) as u8;
        }
    }
    Ok(frame)
}
