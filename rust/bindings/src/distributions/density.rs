//! The estimators of a distribution.

use contextree::Poll;
use contextree::distributions::field_density;
use contextree::distributions::{
    self, BinarizedCtw, Forgetting, Frequency, Network, Space, States,
};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::convert::{self, owned};
use crate::calls::{Shared, detached, lock, raise};
use crate::model::{self, Holder, Model, detached_unless};

type AnyDensity = Box<dyn distributions::Density>;
type BatchQuery =
    fn(&mut dyn distributions::Density, &States, Poll<'_>) -> contextree::Result<Vec<f64>>;
type Families = Vec<(usize, Vec<usize>)>;

#[pyclass(frozen, extends = Model, module = "contextree._native.distributions")]
pub struct Density(Shared<AnyDensity>);

model::holds!(Density, AnyDensity);

impl Density {
    fn holding(
        py: Python<'_>,
        empty: contextree::Result<AnyDensity>,
        half_life: Option<f64>,
        is_scaled: bool,
    ) -> PyResult<Py<Self>> {
        let density = empty.and_then(|empty| match half_life {
            Some(half_life) => {
                Ok(Box::new(Forgetting::new(empty, half_life, is_scaled)?) as AnyDensity)
            }
            None => Ok(empty),
        });
        Py::new(py, model::new(Self::from(density.map_err(raise)?)))
    }

    fn ask(
        &self,
        states: &Bound<'_, PyAny>,
        query: fn(&mut dyn distributions::Density, &[u64]) -> f64,
        query_batch: Option<BatchQuery>,
    ) -> PyResult<Py<PyAny>> {
        let py = states.py();
        let model = &mut **lock(py, &self.0)?;
        let (states, single) = convert::states(model.space(), states)?;
        if let Some(state) = states.iter().next().filter(|_| single) {
            return query(model, state).into_py_any(py);
        }
        let answers = detached(py, |poll| match query_batch {
            Some(query) => query(model, &states, poll),
            None => model.each(&states, query, poll),
        });
        answers?.into_pyarray(py).into_py_any(py)
    }
}

#[pymethods]
impl Density {
    #[staticmethod]
    fn binarized(
        py: Python<'_>,
        largest: Vec<u64>,
        networks: Vec<Families>,
        with_chain: bool,
        half_life: Option<f64>,
        max_bytes: usize,
    ) -> PyResult<Py<Self>> {
        let space = Space::new(&largest).map_err(raise)?;
        let networks = networks.into_iter().map(|families| Network::new(largest.len(), families));
        let networks = networks.collect::<Result<_, _>>().map_err(raise)?;
        if with_chain {
            return Self::holding(py, field_density(space, networks, max_bytes), half_life, true);
        }
        let model = BinarizedCtw::new(space, networks, max_bytes);
        Self::holding(py, model.map(|model| Box::new(model) as AnyDensity), half_life, false)
    }

    #[staticmethod]
    fn frequency(
        py: Python<'_>,
        largest: Vec<u64>,
        network: Option<Families>,
        half_life: Option<f64>,
        max_bytes: usize,
    ) -> PyResult<Py<Self>> {
        let space = Space::new(&largest).map_err(raise)?;
        let network = network.map(|families| Network::new(largest.len(), families));
        let model = Frequency::new(space, network.transpose().map_err(raise)?, max_bytes);
        Self::holding(py, model.map(|model| Box::new(model) as AnyDensity), half_life, false)
    }

    fn update(
        &self,
        states: &Bound<'_, PyAny>,
        counts: Option<PyReadonlyArray1<'_, f64>>,
    ) -> PyResult<f64> {
        let py = states.py();
        let model = &mut **lock(py, &self.0)?;
        let (states, single) = convert::states(model.space(), states)?;
        let counts = counts.as_ref().map(owned).transpose()?;
        detached_unless(py, single, |poll| model.update_with(&states, counts.as_deref(), poll))
    }

    fn prob(&self, states: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(
            states,
            |model, state| model.prob(state),
            Some(<dyn distributions::Density>::probs),
        )
    }

    fn log2_prob(&self, states: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(states, |model, state| model.log2_prob(state), None)
    }

    fn pseudo_count(&self, states: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        self.ask(states, |model, state| model.pseudo_count(state), None)
    }

    fn marginal<'py>(
        &self,
        py: Python<'py>,
        fields: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.run(py, |model, poll| model.marginal(&fields, poll))?.into_pyarray(py))
    }

    /// Draws as packed integers, or as rows of codes end to end.
    fn sample<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        seed: u64,
        packed: bool,
    ) -> PyResult<Bound<'py, PyArray1<u64>>> {
        let draws = self.run(py, |model, poll| {
            let states = model.sample(len, seed, poll)?;
            if packed { Ok(states.into_words()) } else { model.space().unpack(&states) }
        });
        Ok(draws?.into_pyarray(py))
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        // Holding one lock at a time lets two estimators merge each other, or one itself.
        let other = other.snapshot(py)?;
        self.run(py, |model, poll| model.merge(&*other, poll))
    }

    fn order_weights(&self, py: Python<'_>) -> PyResult<Vec<(Vec<usize>, f64)>> {
        let model = lock(py, &self.0)?;
        Ok(model
            .order_weights()
            .into_iter()
            .map(|(it, weight)| (it.order().collect(), weight))
            .collect())
    }

    #[getter]
    fn total(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(lock(py, &self.0)?.total())
    }

    #[getter]
    fn total_bits(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(lock(py, &self.0)?.total_bits().unwrap_or(f64::NAN))
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Py<Self>> {
        model::copy(py, self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, data: &[u8]) -> PyResult<Py<Self>> {
        model::load(py, data)
    }
}
