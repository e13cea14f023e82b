//! States and arrays from Python.

use contextree::distributions::{Space, States};
use numpy::{Element, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PyTuple};

use crate::calls::raise;
use crate::memory::try_copy;

/// The code of each value in its field's table, if `row` is a plain tuple or list of such values.
#[pyfunction]
pub fn look_up<'py>(
    tables: &Bound<'py, PyTuple>,
    row: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyTuple>>> {
    let row = match (row.cast_exact::<PyTuple>(), row.cast_exact::<PyList>()) {
        (Ok(row), _) if row.len() == tables.len() => row.clone(),
        (_, Ok(row)) if row.len() == tables.len() => row.to_tuple(),
        _ => return Ok(None),
    };
    let mut codes = Vec::with_capacity(tables.len());
    for (table, value) in tables.iter_borrowed().zip(row.iter_borrowed()) {
        match table.cast::<PyDict>()?.get_item(value) {
            Ok(Some(code)) => codes.push(code),
            // A value that cannot be hashed is left to the general path, which says what is wrong.
            Err(error) if !error.is_instance_of::<PyException>(row.py()) => return Err(error),
            _ => return Ok(None),
        }
    }
    PyTuple::new(row.py(), codes).map(Some)
}

/// Packs one state (an integer or a tuple of codes) or an array of either, and says if it was one.
pub fn states(space: &Space, given: &Bound<'_, PyAny>) -> PyResult<(States, bool)> {
    let (states, single) = if given.is_instance_of::<PyInt>() {
        (space.adopt(vec![given.extract()?]), true)
    } else if let Ok(codes) = given.cast::<PyTuple>() {
        let codes = codes.iter_borrowed().map(|code| code.extract());
        (space.pack(&codes.collect::<PyResult<Vec<u64>>>()?), true)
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

/// One real number or an array of them.
pub fn reals(given: &Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
    given.cast::<PyFloat>().map_or_else(|_| owned(&given.extract()?), |one| Ok(vec![one.value()]))
}

/// An array's values, safe from other threads once the GIL is released.
pub fn owned<T: Element + Copy>(array: &PyReadonlyArray1<'_, T>) -> PyResult<Vec<T>> {
    try_copy(array.as_slice()?).map_err(raise)
}
