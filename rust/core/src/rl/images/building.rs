//! Making the model that suits a number of levels, and loading one.

use super::counts::InlineCounts;
use super::density::ImageDensity;
use super::pixels::PixelTrees;
use crate::support::model::Load;
use crate::support::saving::{StateReader, damaged};
use crate::tree::{Sparse, TreeSettings};
use crate::{Error, Poll, Result};

/// The most pixels in an image.
pub const MAX_PIXELS: usize = 1 << 18;
/// The most values that a pixel can take.
pub const MAX_LEVELS: usize = 256;
/// A memory cap that suits images, whose models go on learning once they reach it.
pub const DEFAULT_IMAGE_MAX_BYTES: usize = 1 << 28;

/// A model of images whose pixels are below `levels`.
///
/// Near `max_bytes`, a new context is treated as the known one that shares most of it. With more
/// than eight levels counts take memory too, so contexts stop at half the cap, and an update
/// fails if counts fill the rest.
///
/// ```
/// use contextree::no_poll;
/// use contextree::rl::{DEFAULT_IMAGE_MAX_BYTES, image_density};
///
/// let mut model = image_density(2, 2, 8, DEFAULT_IMAGE_MAX_BYTES)?;
/// let pseudo_counts = model.update(&[0, 7, 7, 0].repeat(20), &mut no_poll)?;
/// assert!(pseudo_counts[0] < pseudo_counts[19]);
/// # Ok::<(), contextree::Error>(())
/// ```
pub fn image_density(
    height: usize,
    width: usize,
    levels: usize,
    max_bytes: usize,
) -> Result<Box<dyn ImageDensity>> {
    if !(1..=MAX_PIXELS).contains(&height.saturating_mul(width))
        || !(2..=MAX_LEVELS).contains(&levels)
    {
        return Err(Error::Argument(format!(
            "a frame has 1 to {MAX_PIXELS} pixels of 2 to {MAX_LEVELS} levels, \
             not {height} by {width} of {levels}"
        )));
    }
    let settings = TreeSettings {
        alphabet: levels as u32,
        width: (levels - 1).ilog2() + 2,

        discount: 0.0,
        max_bytes,
    };
    let make = match levels {
        2 => PixelTrees::<InlineCounts<2>>::boxed,
        3 => PixelTrees::<InlineCounts<3>>::boxed,
        4 => PixelTrees::<InlineCounts<4>>::boxed,
        5 => PixelTrees::<InlineCounts<5>>::boxed,
        6 => PixelTrees::<InlineCounts<6>>::boxed,
        7 => PixelTrees::<InlineCounts<7>>::boxed,
        8 => PixelTrees::<InlineCounts<8>>::boxed,
        _ => PixelTrees::<Sparse>::boxed,
    };
    make(height, width, settings)
}

impl Load for Box<dyn ImageDensity> {
    fn read(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        let mut size = || input.integer(usize::MAX as u64).map(|size| size as usize);
        let mut model = image_density(size()?, size()?, size()?, size()?).map_err(|_| damaged())?;
        model.restore(input, poll)?;
        Ok(model)
    }
}
