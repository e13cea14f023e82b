//! States and arrays from Python.

use contextree::distributions::{Space, States};
use numpy::{Element, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList};

use crate::calls::raise;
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

/// One code or an array of them.
pub fn codes(given: &Bound<'_, PyAny>) -> PyResult<Vec<u64>> {
    if given.is_instance_of::<PyInt>() {
        Ok(vec![given.extract()?])
    } else {
        owned(&given.extract()?)
    }
}

/// An array's values, safe from other threads once the GIL is released.
pub fn owned<T: Element + Copy>(array: &PyReadonlyArray1<'_, T>) -> PyResult<Vec<T>> {
    try_copy(array.as_slice()?).map_err(raise)
}
