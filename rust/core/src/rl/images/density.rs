//! The calls of a density model of images.

use crate::support::model::{ModelState, TryClone};
use crate::support::saving::StateReader;
use crate::{Poll, Result};

/// A density over images, which are passed end to end, each row by row.
pub trait ImageDensity: ModelState {
    /// Learns images in order, and returns each one's pseudo-count. A failure changes nothing.
    fn update(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// The pseudo-count that each image would get if it came next.
    fn pseudo_count(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// log₂ of each image's probability.
    fn log2_prob(&mut self, pixels: &[u8], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// Copies the model behind the trait object, for [`TryClone`].
    #[doc(hidden)]
    fn clone_boxed(&self) -> Result<Box<dyn ImageDensity>>;
    /// Fills a new model from the saved data that follows its settings.
    #[doc(hidden)]
    fn restore(&mut self, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<()>;
}

impl TryClone for Box<dyn ImageDensity> {
    fn try_clone(&self) -> Result<Self> {
        self.clone_boxed()
    }
}
