//! The estimators of a distribution.

use std::any::Any;
use std::sync::Mutex;

use contextree::distributions::{self, BinarizedCtw, Frequency, Network, Space, load_density};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::convert::{self, owned, run};
use crate::calls::{detached, lock, raise};

type Model = Box<dyn distributions::Density>;
type Families = Vec<(usize, Vec<usize>)>;

#[pyclass(frozen, module = "contextree._native.distributions")]
pub struct Density(Mutex<Model>);

impl Density {
    pub fn snapshot(&self, py: Python<'_>) -> PyResult<Model> {
        let model = &*lock(py, &self.0)?;
        detached(py, |_| model.try_clone())
    }

    fn ask(
        &self,
        states: &Bound<'_, PyAny>,
        query: fn(&mut dyn distributions::Density, &[u64]) -> f64,
    ) -> PyResult<Py<PyAny>> {
        let py = states.py();
        let model = &mut **lock(py, &self.0)?;
        let (states, single) = convert::states(model.space(), states)?;
        let answers = run(py, single, |poll| model.each(&states, query, poll))?;
        if single { answers[0].into_py_any(py) } else { answers.into_pyarray(py).into_py_any(py) }
    }

    fn with_ctw<T>(&self, py: Python<'_>, read: impl FnOnce(&BinarizedCtw) -> T) -> PyResult<T> {
        let model: &dyn Any = &**lock(py, &self.0)?;
        model.downcast_ref().map(read).ok_or_else(|| PyTypeError::new_err("not a BinarizedCTW"))
    }
}

#[pymethods]
impl Density {
    #[staticmethod]
    fn binarized(largest: Vec<u64>, networks: Vec<Families>, max_bytes: usize) -> PyResult<Self> {
        let space = Space::new(&largest).map_err(raise)?;
        let networks = networks.into_iter().map(|families| Network::new(largest.len(), families));
        let networks = networks.collect::<Result<_, _>>().map_err(raise)?;
        let model = BinarizedCtw::new(space, networks, max_bytes).map_err(raise)?;
        Ok(Self(Mutex::new(Box::new(model))))
    }

    #[staticmethod]
    fn frequency(largest: Vec<u64>, network: Option<Families>, max_bytes: usize) -> PyResult<Self> {
        let space = Space::new(&largest).map_err(raise)?;
        let network = network.map(|families| Network::new(largest.len(), families));
        let model = Frequency::new(space, network.transpose().map_err(raise)?, max_bytes);
        Ok(Self(Mutex::new(Box::new(model.map_err(raise)?))))
    }

    fn update(
        &self,
        states: &Bound<'_, PyAny>,
        counts: Option<PyReadonlyArray1<'_, u64>>,
    ) -> PyResult<f64> {
        let py = states.py();
        let model = &mut **lock(py, &self.0)?;
        let (states, single) = convert::states(model.space(), states)?;
        let counts = counts.as_ref().map(owned).transpose()?;
        run(py, single, |poll| model.update(&states, counts.as_deref(), poll))
    }

    fn prob(&self, states: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(states, |model, state| model.prob(state))
    }

    fn log2_prob(&self, states: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(states, |model, state| model.log2_prob(state))
    }

    fn pseudo_count(&self, states: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(states, |model, state| model.pseudo_count(state))
    }

    fn marginal<'py>(
        &self,
        py: Python<'py>,
        fields: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let model = &mut **lock(py, &self.0)?;
        Ok(detached(py, |poll| model.marginal(&fields, poll))?.into_pyarray(py))
    }

    /// Draws as packed integers, or as rows of codes end to end.
    fn sample<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        seed: u64,
        packed: bool,
    ) -> PyResult<Bound<'py, PyArray1<u64>>> {
        let model = &mut **lock(py, &self.0)?;
        let draws = detached(py, |poll| {
            let states = model.sample(len, seed, poll)?;
            if packed { Ok(states.into_words()) } else { model.space().unpack(&states) }
        });
        Ok(draws?.into_pyarray(py))
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        // Holding one lock at a time lets two estimators merge each other, or one itself.
        let other = other.snapshot(py)?;
        let model = &mut **lock(py, &self.0)?;
        detached(py, |poll| model.merge(&*other, poll))
    }

    fn order_weights(&self, py: Python<'_>) -> PyResult<Vec<(Vec<usize>, f64)>> {
        self.with_ctw(py, |model| {
            model.posterior().map(|(network, weight)| (network.order().collect(), weight)).collect()
        })
    }

    #[getter]
    fn total_bits(&self, py: Python<'_>) -> PyResult<f64> {
        self.with_ctw(py, BinarizedCtw::total_bits)
    }

    #[getter]
    fn count(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(lock(py, &self.0)?.count())
    }

    #[getter]
    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(lock(py, &self.0)?.nbytes())
    }

    #[getter]
    fn max_bytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(lock(py, &self.0)?.max_bytes())
    }

    fn move_cap(&self, py: Python<'_>, max_bytes: usize) -> PyResult<()> {
        lock(py, &self.0)?.move_cap(max_bytes).map_err(raise)
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        Ok(Self(Mutex::new(self.snapshot(py)?)))
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let model = &*lock(py, &self.0)?;
        convert::save(py, |out, poll| model.save(out, poll))
    }

    #[staticmethod]
    fn load(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        Ok(Self(Mutex::new(convert::load(py, data, load_density)?)))
    }
}
