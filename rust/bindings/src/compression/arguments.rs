//! Any buffer as bytes.

use std::ops::Deref;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyMemoryView};

/// A smaller buffer is copied, so that it cannot change while the GIL is released.
const BORROW_FROM: usize = 1 << 20;

/// The bytes of any buffer, in the order of its `tobytes()`.
pub enum Data {
    Bytes(PyBackedBytes),
    Borrowed(PyUntypedBuffer),
}

impl<'py> FromPyObject<'_, 'py> for Data {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Self::Bytes(bytes.to_owned().into()));
        }
        let (py, view) = (object.py(), PyMemoryView::from(&object)?);
        let format: String = view.getattr(intern!(py, "format"))?.extract()?;
        // Names of fields stand between colons; an O elsewhere is a pointer to an object.
        if format.split(':').step_by(2).any(|codes| codes.contains('O')) {
            return Err(PyTypeError::new_err(
                "an array of Python objects holds pointers, not data",
            ));
        }
        if view.getattr(intern!(py, "nbytes"))?.extract::<usize>()? >= BORROW_FROM
            && let Ok(buffer) = PyUntypedBuffer::get(&view)
            && buffer.is_c_contiguous()
        {
            return Ok(Self::Borrowed(buffer));
        }
        Ok(Self::Bytes(view.call_method0(intern!(py, "tobytes"))?.extract()?))
    }
}

impl Deref for Data {
    type Target = [u8];

    #[allow(unsafe_code)]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            // SAFETY: the buffer is contiguous and not empty, and its owner keeps it in place until
            // it is released. As with `zlib`, the caller must not write to it during the call.
            Self::Borrowed(buffer) => unsafe {
                std::slice::from_raw_parts(buffer.buf_ptr().cast(), buffer.len_bytes())
            },
        }
    }
}

/// The size in bytes of what [`Data`] accepts.
#[pyfunction]
pub fn size_of(data: Data) -> usize {
    data.len()
}
