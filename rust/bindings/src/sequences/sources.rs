//! Sampling from a tree source.

use contextree::sequences;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use super::alphabet::index_array;
use crate::calls::detached;

/// Draws from the tables of a `TreeSource`.
#[pyfunction]
pub fn draw_from_contexts<'py>(
    children: PyReadonlyArray2<'py, u32>,
    distributions: PyReadonlyArray2<'py, f64>,
    n: usize,
    seed: u64,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, alphabet) = (children.py(), children.as_array().ncols() as u32);
    let (children, distributions) = (children.as_slice()?, distributions.as_slice()?);
    let drawn = detached(py, |poll| {
        sequences::draw_from_contexts(children, distributions, alphabet, n, seed, poll)
    })?;
    Ok(index_array(py, drawn))
}
