//! Bindings for analysis. The arrays that come in are the Python layer's own copies.

use contextree::analysis::{
    self, ChangeSearch, EntropyPosterior, FlowQuery, FlowSearch, FlowSeries, Formula,
};
use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::calls::{detached, raise};
use crate::model::Holder;
use crate::sequences::SequenceModel;

type FoundChanges = (Vec<usize>, Vec<[usize; 2]>, (u32, f64, f64));

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(directed_information, module)?)?;
    module.add_class::<Flows>()?;
    module.add("MAX_LAG", analysis::MAX_LAG)?;
    module.add_function(wrap_pyfunction!(entropy_rate, module)?)?;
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

/// Where each piece but the first starts, those positions' intervals, and the pieces' settings.
#[pyfunction]
fn change_points(
    symbols: PyReadonlyArray1<'_, u32>,
    alphabet: u32,
    depth: Option<u32>,
    hazard: Option<f64>,
    changes: Option<usize>,
    exact: bool,
) -> PyResult<FoundChanges> {
    let (py, symbols) = (symbols.py(), symbols.as_slice()?);
    let search = ChangeSearch { depth, hazard, changes, exact };
    let found = detached(py, |poll| search.run(symbols, alphabet, poll))?;
    Ok((found.positions, found.intervals, (found.depth, found.alpha, found.split)))
}

/// The posterior mean of the entropy rate. It fills `draws` from the posterior.
#[pyfunction]
fn entropy_rate(
    symbols: PyReadonlyArray1<'_, u32>,
    alphabet: u32,
    depth: Option<u32>,
    max_bytes: usize,
    mut draws: PyReadwriteArray1<'_, f64>,
    seed: u64,
) -> PyResult<f64> {
    let (py, symbols, draws) = (symbols.py(), symbols.as_slice()?, draws.as_slice_mut()?);
    detached(py, |poll| {
        let posterior = EntropyPosterior::new(symbols, alphabet, depth, max_bytes, poll)?;
        if !draws.is_empty() {
            posterior.draw(draws, seed, poll)?;
        }
        posterior.mean(poll)
    })
}

/// Series that are ready for any number of queries about the flows among them.
#[pyclass(frozen, module = "contextree._native.analysis")]
struct Flows {
    series: Vec<FlowSeries>,
    search: FlowSearch,
}

#[pymethods]
impl Flows {
    #[new]
    fn new(
        series: Vec<(PyReadonlyArray1<'_, u32>, u32)>,
        has_present: bool,
        max_lag: usize,
        max_bytes: usize,
    ) -> PyResult<Self> {
        let prepare = |(symbols, alphabet): &(PyReadonlyArray1<'_, u32>, u32)| {
            FlowSeries::new(symbols.as_slice()?, *alphabet).map_err(raise)
        };
        let series = series.iter().map(prepare).collect::<PyResult<_>>()?;
        Ok(Self { series, search: FlowSearch { has_present, max_lag, max_bytes } })
    }

    /// The rate, p-value and lag of each source of each query.
    fn measure(
        &self,
        py: Python<'_>,
        queries: Vec<FlowQuery>,
        threads: usize,
    ) -> PyResult<Vec<(f64, f64, usize)>> {
        let series = Vec::from_iter(&self.series);
        let flows = detached(py, |poll| self.search.flows_among(&series, &queries, threads, poll))?;
        Ok(flows.iter().flatten().map(|flow| (flow.rate, flow.p_value, flow.lag)).collect())
    }
}
