//! Bindings for analysis. The arrays that come in are the Python layer's own copies.

use contextree::analysis::{self, Formula};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::calls::detached;
use crate::model::Holder;
use crate::sequences::SequenceModel;

type Array<'py, T> = Bound<'py, PyArray1<T>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(directed_information, module)?)?;
    module.add_function(wrap_pyfunction!(change_points, module)?)
}

/// The total bits by the paper's estimator of this number, as two distinct models learn.
#[pyfunction]
fn directed_information(
    joint: &Bound<'_, SequenceModel>,
    alone: &Bound<'_, SequenceModel>,
    pairs: PyReadonlyArray1<'_, u32>,
    estimator: u8,
    mut terms: PyReadwriteArray1<'_, f64>,
) -> PyResult<f64> {
    let formula = match estimator {
        1 => Formula::CodeLengths,
        2 => Formula::Entropies,
        3 => Formula::Divergence,
        4 => Formula::MeanDivergence,
        _ => return Err(PyValueError::new_err("estimator must be 1, 2, 3 or 4")),
    };
    let (py, pairs, terms) = (joint.py(), pairs.as_slice()?, terms.as_slice_mut()?);
    let alone = &mut alone.get().state(py)?.model;
    joint.get().run(py, |joint, poll| {
        analysis::directed_information([joint, alone], pairs, formula, terms, poll)
    })
}

/// Where each piece but the first starts.
#[pyfunction]
fn change_points<'py>(
    symbols: PyReadonlyArray1<'py, u32>,
    alphabet: u32,
    hazard: f64,
    exact: bool,
) -> PyResult<Array<'py, u32>> {
    let (py, symbols) = (symbols.py(), symbols.as_slice()?);
    let cuts =
        detached(py, |poll| analysis::change_points_with(symbols, alphabet, hazard, exact, poll))?;
    Ok(cuts.into_pyarray(py))
}
