//! What every model has: a size, a memory cap, a copy and a saved form.
//!
//! A model supplies the parts that are its own. The check of a new cap, and the version and
//! checksum around saved bytes, are here.

use super::polling::no_poll;
use super::saving::{StateReader, StateWriter};
use crate::{Error, Poll, Result};

/// The memory cap of a model that was given none.
pub const DEFAULT_MAX_BYTES: usize = 1 << 31;

/// The size, memory cap and saved form of a model.
///
/// ```
/// use contextree::ModelState;
/// use contextree::sequences::SequenceModel;
///
/// let mut model = SequenceModel::ctw(8, 2)?;
/// model.update(&[0u8, 1, 1, 0])?;
/// assert!(model.set_max_bytes(model.nbytes() - 1).is_err());
///
/// let mut again = SequenceModel::ctw(8, 2)?;
/// again.restore(&model.save()?)?;
/// assert_eq!((again.count(), again.predict()?), (4, model.predict()?));
/// # Ok::<(), contextree::Error>(())
/// ```
pub trait ModelState: Send + Sync {
    /// How many symbols, states, images or returns the model has learned.
    fn count(&self) -> u64;
    /// The bytes that the model's nodes and counts take.
    fn nbytes(&self) -> usize;
    /// The cap on [`nbytes`](Self::nbytes).
    fn max_bytes(&self) -> usize;
    /// Moves the cap without a check.
    #[doc(hidden)]
    fn apply_cap(&mut self, max_bytes: usize);
    /// Writes all that has been learned.
    #[doc(hidden)]
    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()>;

    /// Moves the cap, but not below the memory in use.
    fn set_max_bytes(&mut self, max_bytes: usize) -> Result<()> {
        let nbytes = self.nbytes();
        if max_bytes < nbytes {
            return Err(Error::Argument(format!("max_bytes is below the {nbytes} bytes in use")));
        }
        self.apply_cap(max_bytes);
        Ok(())
    }

    /// All that has been learned, exactly, with a version and a checksum.
    fn save(&self) -> Result<Vec<u8>> {
        self.save_with(&mut no_poll)
    }

    /// Does [`save`](Self::save) under a poll.
    fn save_with(&self, poll: Poll<'_>) -> Result<Vec<u8>> {
        let mut out = StateWriter::default();
        self.write(&mut out, poll)?;
        out.finish()
    }
}

impl<M: ModelState + ?Sized> ModelState for Box<M> {
    fn count(&self) -> u64 {
        M::count(self)
    }

    fn nbytes(&self) -> usize {
        M::nbytes(self)
    }

    fn max_bytes(&self) -> usize {
        M::max_bytes(self)
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        M::apply_cap(self, max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        M::write(self, out, poll)
    }
}

/// Copying that fails with an error, not an abort, when memory runs out.
pub trait TryClone: Sized {
    /// An independent copy, with no open transaction.
    fn try_clone(&self) -> Result<Self>;
}

/// A model whose saved form holds its settings too, so that the bytes alone make it again.
pub trait Load: Sized {
    /// Reads what [`ModelState::write`] wrote.
    #[doc(hidden)]
    fn read(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self>;

    /// The model that [`ModelState::save`] saved as `data`.
    fn load(data: &[u8]) -> Result<Self> {
        Self::load_with(data, &mut no_poll)
    }

    /// Does [`load`](Self::load) under a poll.
    fn load_with(data: &[u8], poll: Poll<'_>) -> Result<Self> {
        let mut input = StateReader::new(data)?;
        let model = Self::read(&mut input, poll)?;
        input.finish().map(|()| model)
    }
}
