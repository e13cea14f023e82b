//! The distribution of an output, given inputs.

use contextree::distributions::{ConditionalCtw, Space};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::convert::{self, owned};
use crate::calls::{Shared, lock, raise};
use crate::model::{self, Holder, Model, detached_unless};

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, extends = Model, module = "contextree._native.distributions")]
pub struct Conditional(Shared<ConditionalCtw>);

model::holds!(Conditional, ConditionalCtw);

#[pymethods]
impl Conditional {
    #[new]
    fn new(
        largest: Vec<u64>,
        outputs: u64,
        max_bytes: usize,
    ) -> PyResult<PyClassInitializer<Self>> {
        let model =
            Space::new(&largest).and_then(|space| ConditionalCtw::new(space, outputs, max_bytes));
        Ok(model::new(model.map_err(raise)?.into()))
    }

    fn update(
        &self,
        inputs: &Bound<'_, PyAny>,
        outputs: &Bound<'_, PyAny>,
        counts: Option<PyReadonlyArray1<'_, f64>>,
    ) -> PyResult<f64> {
        let (outputs, counts) = (convert::codes(outputs)?, counts.as_ref().map(owned).transpose()?);
        let model = &mut *lock(inputs.py(), &self.0)?;
        let (states, single) = convert::states(model.space(), inputs)?;
        // Even one row may make a model with many inputs choose among them again.
        detached_unless(inputs.py(), single && !model.chooses(), |poll| {
            model.update_with(&states, &outputs, counts.as_deref(), poll)
        })
    }

    fn prob<'py>(
        &self,
        inputs: &Bound<'py, PyAny>,
        outputs: &Bound<'py, PyAny>,
    ) -> PyResult<Floats<'py>> {
        let (py, outputs) = (inputs.py(), convert::codes(outputs)?);
        let model = &*lock(py, &self.0)?;
        let (states, single) = convert::states(model.space(), inputs)?;
        Ok(detached_unless(py, single, |poll| model.prob(&states, &outputs, poll))?
            .into_pyarray(py))
    }

    fn predict<'py>(&self, inputs: &Bound<'py, PyAny>) -> PyResult<Floats<'py>> {
        let py = inputs.py();
        let model = &*lock(py, &self.0)?;
        let (states, single) = convert::states(model.space(), inputs)?;
        Ok(detached_unless(py, single, |poll| model.predict(&states, poll))?.into_pyarray(py))
    }

    fn relevance(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        self.run(py, |model, poll| model.relevance(poll))
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        let other = other.snapshot(py)?;
        self.run(py, |model, poll| model.merge(&other, poll))
    }

    #[getter]
    fn total(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(lock(py, &self.0)?.total())
    }

    #[getter]
    fn total_bits(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(lock(py, &self.0)?.total_bits())
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Py<Self>> {
        model::copy(py, self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, data: &[u8]) -> PyResult<Py<Self>> {
        model::load(py, data)
    }
}
