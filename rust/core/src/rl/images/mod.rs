//! A density model of images with a CTS for each pixel (Bellemare et al., 2016).

mod counts;
mod pixels;

use self::counts::Shades;
use self::pixels::Pixels;
use crate::support::saving::{Reader, Writer, damaged};
use crate::tree::{Settings, Sparse};
use crate::{Error, Poll, Result};

const MAX_PIXELS: usize = 1 << 18;

/// A density over frames, which are passed end to end, each row by row.
pub trait FrameDensity: Send + Sync {
    /// Learns frames in order, and returns each one's pseudo-count. A failure changes nothing.
    fn update(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// The pseudo-count that each frame would get if it came next.
    fn pseudo_count(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// log₂ of each frame's probability.
    fn log2_prob(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// How many frames were learned.
    fn count(&self) -> u64;
    /// The bytes that the trees take.
    fn nbytes(&self) -> usize;
    /// The cap on [`nbytes`](Self::nbytes).
    fn max_bytes(&self) -> usize;
    /// Moves the cap, but not below the memory in use.
    fn move_cap(&mut self, max_bytes: usize) -> Result<()>;
    /// An independent copy.
    fn try_clone(&self) -> Result<Box<dyn FrameDensity>>;
    /// Writes what [`load_frame_density`] reads.
    fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()>;
    /// Fills a new model from the saved data that follows its settings.
    fn restore(&mut self, input: &mut Reader<'_>, poll: Poll<'_>) -> Result<()>;
}

/// A model of frames whose pixels are below `levels`.
///
/// Near `max_bytes`, a new context is treated as the known one that shares most of it. With more
/// than eight levels counts take memory too, so contexts stop at half the cap, and an update
/// fails if counts fill the rest.
pub fn frame_density(
    height: usize,
    width: usize,
    levels: usize,
    max_bytes: usize,
) -> Result<Box<dyn FrameDensity>> {
    if !(1..=MAX_PIXELS).contains(&height.saturating_mul(width)) || !(2..=256).contains(&levels) {
        return Err(Error::Argument(format!(
            "a frame has 1 to {MAX_PIXELS} pixels of 2 to 256 levels, \
             not {height} by {width} of {levels}"
        )));
    }
    let settings = Settings {
        alphabet: levels as u32,
        width: (levels - 1).ilog2() + 2,
        alpha: 1.0 / levels as f64,
        discount: 0.0,
        max_bytes,
    };
    let make = match levels {
        2 => Pixels::<Shades<2>>::boxed,
        3 => Pixels::<Shades<3>>::boxed,
        4 => Pixels::<Shades<4>>::boxed,
        5 => Pixels::<Shades<5>>::boxed,
        6 => Pixels::<Shades<6>>::boxed,
        7 => Pixels::<Shades<7>>::boxed,
        8 => Pixels::<Shades<8>>::boxed,
        _ => Pixels::<Sparse>::boxed,
    };
    make(height, width, settings)
}

/// Reads what [`FrameDensity::save`] wrote.
pub fn load_frame_density(input: &mut Reader<'_>, poll: Poll) -> Result<Box<dyn FrameDensity>> {
    let mut size = || input.integer(usize::MAX as u64).map(|size| size as usize);
    let mut model = frame_density(size()?, size()?, size()?, size()?).map_err(|_| damaged())?;
    model.restore(input, poll)?;
    Ok(model)
}
