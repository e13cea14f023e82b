//! States and saved models, to and from Python.

use contextree::Poll;
use contextree::distributions::{Space, States};
use contextree::{Reader, Writer};
use numpy::{Element, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyList};

use crate::calls::{detached, raise, to_bytes};
use crate::memory::try_copy;

/// Packs one state (an integer or a list of codes) or an array of either, and says if it was one.
pub fn states(space: &Space, given: &Bound<'_, PyAny>) -> PyResult<(States, bool)> {
    let (states, single) = if given.is_instance_of::<PyInt>() {
        (space.adopt(vec![given.extract()?]), true)
    } else if given.is_instance_of::<PyList>() {
        (space.pack(&given.extract::<Vec<u64>>()?), true)
    } else {
        let array: PyReadonlyArrayDyn<'_, u64> = given.extract()?;
        let values = array.as_slice()?;
        let packed = || try_copy(values).and_then(|values| space.adopt(values));
        (if array.ndim() == 1 { packed() } else { space.pack(values) }, false)
    };
    Ok((states.map_err(raise)?, single))
}

/// An array's values, safe from other threads once the GIL is released.
pub fn owned<T: Element + Copy>(array: &PyReadonlyArray1<'_, T>) -> PyResult<Vec<T>> {
    try_copy(array.as_slice()?).map_err(raise)
}

/// Runs `work` without the GIL, unless it is so `brief` that taking the GIL back could cost more.
pub fn run<T: Send>(
    py: Python<'_>,
    brief: bool,
    work: impl FnOnce(Poll<'_>) -> contextree::Result<T> + Send,
) -> PyResult<T> {
    if brief { work(&mut || Ok(())).map_err(raise) } else { detached(py, work) }
}

/// The bytes of what `write` saves.
pub fn save<'py>(
    py: Python<'py>,
    write: impl FnOnce(&mut Writer, Poll<'_>) -> contextree::Result<()> + Send,
) -> PyResult<Bound<'py, PyBytes>> {
    let data = detached(py, |poll| {
        let mut out = Writer::default();
        write(&mut out, poll)?;
        out.finish()
    })?;
    to_bytes(py, &data)
}

/// What `read` makes of all of `data`.
pub fn load<T: Send>(
    py: Python<'_>,
    data: &[u8],
    read: impl FnOnce(&mut Reader<'_>, Poll<'_>) -> contextree::Result<T> + Send,
) -> PyResult<T> {
    detached(py, |poll| {
        let mut input = Reader::new(data)?;
        let model = read(&mut input, poll)?;
        input.finish().map(|()| model)
    })
}
