//! Any buffer as bytes, in the order of its `tobytes()`.
//!
//! All but `bytes` are copied. Another thread could change them while the GIL is released, and a
//! block whose check saw other bytes than its coder did would never open.

use std::ops::Deref;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyMemoryView, PySlice};

/// A larger buffer is copied a piece at a time, so that compressing it takes little memory.
const PIECE: usize = 4 << 20;

/// The bytes of a buffer.
pub struct Data(PyBackedBytes);

/// The bytes of a buffer that may be too large to copy at once.
pub enum Pieces<'py> {
    Bytes(Bound<'py, PyBytes>),
    View { view: Bound<'py, PyMemoryView>, len: usize },
}

impl<'py> FromPyObject<'_, 'py> for Pieces<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Self::Bytes(bytes.to_owned()));
        }
        let py = object.py();
        let pointers = || PyTypeError::new_err("an array of objects holds pointers, not data");
        let view = match PyMemoryView::from(&object) {
            // numpy has no buffer format for dates and durations, alone or in records.
            Err(error)
                if error.is_instance_of::<PyValueError>(py) && object.hasattr("dtype")? =>
            {
                if object.getattr("dtype")?.getattr("hasobject")?.is_truthy()? {
                    return Err(pointers());
                }
                return Ok(Self::Bytes(object.call_method0("tobytes")?.extract()?));
            }
            view => view?,
        };
        let format: String = view.getattr(intern!(py, "format"))?.extract()?;
        // Names of fields stand between colons; an O elsewhere is a pointer to an object.
        if format.split(':').step_by(2).any(|codes| codes.contains('O')) {
            return Err(pointers());
        }
        let len = view.getattr(intern!(py, "nbytes"))?.extract()?;
        Ok(Self::View { view, len })
    }
}

impl Pieces<'_> {
    fn whole(self) -> PyResult<Data> {
        Ok(Data(match self {
            Self::Bytes(bytes) => bytes.into(),
            Self::View { view, .. } => {
                view.call_method0(intern!(view.py(), "tobytes"))?.extract()?
            }
        }))
    }

    /// Calls `take` with each piece, and whether it is the last. There is at least one.
    pub fn for_each(self, mut take: impl FnMut(&[u8], bool) -> PyResult<()>) -> PyResult<()> {
        match self {
            Self::View { view, len }
                if len > PIECE && view.getattr("c_contiguous")?.is_truthy()? =>
            {
                let (py, flat) = (view.py(), view.call_method1("cast", ("B",))?);
                (0..len).step_by(PIECE).try_for_each(|start| {
                    py.check_signals()?;
                    let span = PySlice::new(py, start as isize, (start + PIECE) as isize, 1);
                    take(&flat.get_item(span)?.extract::<Data>()?, start + PIECE >= len)
                })
            }
            other => take(&other.whole()?, true),
        }
    }
}

impl<'py> FromPyObject<'_, 'py> for Data {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Pieces::extract(object)?.whole()
    }
}

impl Deref for Data {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The size in bytes of what [`Data`] accepts.
#[pyfunction]
pub fn size_of(data: Pieces<'_>) -> usize {
    match data {
        Pieces::Bytes(bytes) => bytes.as_bytes().len(),
        Pieces::View { len, .. } => len,
    }
}
