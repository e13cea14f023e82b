//! The model of an environment's steps.

use contextree::distributions::{Space, States};
use contextree::rl::{Ending, PolicyRows, SparseRows, TransitionModel, Transitions};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::calls::{Shared, lock, raise};
use crate::distributions::convert::{self, owned};
use crate::model::{self, Holder, Model, detached_unless};

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Floats<'py> = PyReadonlyArray1<'py, f64>;

#[pyclass(frozen, extends = Model, module = "contextree._native.rl")]
pub struct Dynamics(Shared<TransitionModel>);

model::holds!(Dynamics, TransitionModel);

impl Dynamics {
    fn pack(&self, states: &Bound<'_, PyAny>) -> PyResult<States> {
        Ok(convert::states(lock(states.py(), &self.0)?.space(), states)?.0)
    }
}

#[pymethods]
impl Dynamics {
    #[new]
    fn new(
        largest: Vec<u64>,
        actions: usize,
        max_bytes: usize,
    ) -> PyResult<PyClassInitializer<Self>> {
        let model =
            Space::new(&largest).and_then(|space| TransitionModel::new(space, actions, max_bytes));
        Ok(model::new(model.map_err(raise)?.into()))
    }

    /// An ending is 0 to go on, 1 to terminate in the next state, and 2 to terminate with none.
    fn update(
        &self,
        states: &Bound<'_, PyAny>,
        actions: &Bound<'_, PyAny>,
        rewards: &Bound<'_, PyAny>,
        next_states: &Bound<'_, PyAny>,
        endings: &Bound<'_, PyAny>,
        counts: Option<Floats<'_>>,
    ) -> PyResult<()> {
        let (py, states, next_states) =
            (states.py(), &self.pack(states)?, &self.pack(next_states)?);
        let (actions, rewards) = (&convert::codes(actions)?, &convert::reals(rewards)?);
        let kinds = [Ending::Continued, Ending::Terminated, Ending::TerminatedNowhere];
        let endings: Vec<_> =
            convert::codes(endings)?.into_iter().map(|code| kinds[code.min(2) as usize]).collect();
        let counts = counts.as_ref().map(owned).transpose()?;
        let steps = Transitions {
            states,
            actions,
            rewards,
            next_states,
            endings: &endings,
            weights: counts.as_deref(),
        };
        self.with(py, |model| {
            detached_unless(py, actions.len() == 1, |poll| model.update(steps, poll))
        })
    }

    fn update_starts(&self, states: &Bound<'_, PyAny>, counts: Option<Floats<'_>>) -> PyResult<()> {
        let (starts, counts) = (self.pack(states)?, counts.as_ref().map(owned).transpose()?);
        self.run(states.py(), |model, _| model.update_starts(&starts, counts.as_deref()))
    }

    fn merge(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        let other = other.snapshot(py)?;
        self.run(py, |model, _| model.merge(&other))
    }

    fn prob<'py>(
        &self,
        states: &Bound<'py, PyAny>,
        actions: &Bound<'py, PyAny>,
        next_states: &Bound<'py, PyAny>,
    ) -> PyResult<Array<'py, f64>> {
        let (py, actions) = (states.py(), convert::codes(actions)?);
        let (states, next) = (self.pack(states)?, self.pack(next_states)?);
        Ok(self.run(py, |model, poll| model.prob(&states, &actions, &next, poll))?.into_pyarray(py))
    }

    /// The next states' codes.
    fn draw<'py>(
        &self,
        states: &Bound<'py, PyAny>,
        actions: &Bound<'py, PyAny>,
        seed: u64,
    ) -> PyResult<Array<'py, u64>> {
        let (py, actions, states) = (states.py(), convert::codes(actions)?, self.pack(states)?);
        let drawn = self.run(py, |model, poll| model.draw(&states, &actions, false, seed, poll))?;
        Ok(drawn.next_states.into_pyarray(py))
    }

    /// The states, actions, rewards and terminations. `chances` has a row for each state if it
    /// `is_table`, and else for each walker.
    fn walk<'py>(
        &self,
        walkers: &Bound<'py, PyAny>,
        chances: Floats<'_>,
        is_table: bool,
        steps: usize,
        discount: f64,
        seed: u64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, walkers, rows) = (walkers.py(), self.pack(walkers)?, &owned(&chances)?);
        let policy = if is_table { PolicyRows::ByState(rows) } else { PolicyRows::ByWalker(rows) };
        let walked =
            self.run(py, |model, poll| model.walk(walkers, policy, steps, discount, seed, poll))?;
        let arrays = (
            walked.states.into_pyarray(py),
            walked.actions.into_pyarray(py),
            walked.rewards.into_pyarray(py),
            walked.terminated.into_pyarray(py),
        );
        Ok(arrays.into_pyobject(py)?.into_any())
    }

    fn draw_starts<'py>(
        &self,
        py: Python<'py>,
        len: usize,
        seed: u64,
    ) -> PyResult<Array<'py, u64>> {
        Ok(self.run(py, |model, poll| model.draw_starts(len, seed, poll))?.into_pyarray(py))
    }

    /// The codes of the distinct states, and for each distinct pair its state, action, weight and
    /// sum of rewards.
    fn visits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let visits = self.run(py, |model, _| model.visits())?;
        let (states, actions) = (visits.states.into_pyarray(py), visits.actions.into_pyarray(py));
        let arrays = (
            visits.codes.into_pyarray(py),
            states,
            actions,
            visits.weights.into_pyarray(py),
            visits.rewards.into_pyarray(py),
        );
        Ok(arrays.into_pyobject(py)?.into_any())
    }

    /// The arrays of the graph, in the order of its fields, or None if it is too large.
    fn graph<'py>(&self, py: Python<'py>, max_bytes: usize) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(graph) = self.run(py, |model, poll| model.graph(max_bytes, poll))? else {
            return Ok(None);
        };
        let matrix = |it: SparseRows| {
            (it.values.into_pyarray(py), it.columns.into_pyarray(py), it.starts.into_pyarray(py))
        };
        let (starts, chances): (Vec<_>, Vec<_>) = graph.starts.into_iter().unzip();
        let arrays = (
            graph.states.into_pyarray(py),
            graph.entries.into_pyarray(py),
            graph.stages.into_iter().map(matrix).collect::<Vec<_>>(),
            graph.exits.into_pyarray(py),
            graph.rewards.into_pyarray(py),
            (starts.into_pyarray(py), chances.into_pyarray(py)),
        );
        Ok(Some(arrays.into_pyobject(py)?.into_any()))
    }

    #[getter]
    fn total(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(lock(py, &self.0)?.total())
    }

    #[getter]
    fn has_starts(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(lock(py, &self.0)?.has_starts())
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Py<Self>> {
        model::copy(py, self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, data: &[u8]) -> PyResult<Py<Self>> {
        model::load(py, data)
    }
}
