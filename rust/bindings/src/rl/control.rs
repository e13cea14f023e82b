//! Compress and Control.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use contextree::distributions::States;
use contextree::rl::{Bucket, CompressAndControl, Step, round_returns};
use contextree::{Error, ModelState};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::calls::{Shared, detached, lock, raise};
use crate::distributions::Density;
use crate::distributions::convert::{self, owned};
use crate::model::{self, Holder, Model, detached_unless};

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Codes<'py> = PyReadonlyArray1<'py, u64>;

/// One state takes a walk through every model, so it is brief only while they are small.
const BRIEF_BYTES: usize = 1 << 22;

#[pyclass(frozen, extends = Model, module = "contextree._native.rl")]
pub struct Agent {
    state: Shared<CompressAndControl>,
    /// The thread that is running the user's `bucket`, in the middle of its turn.
    bucketing: Mutex<Option<ThreadId>>,
}

impl Holder for Agent {
    type Held = CompressAndControl;

    fn with<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Self::Held) -> PyResult<T>,
    ) -> PyResult<T> {
        work(&mut *self.turn(py)?)
    }
}

impl From<CompressAndControl> for Agent {
    fn from(model: CompressAndControl) -> Self {
        Self { state: Shared::new(model), bucketing: Mutex::new(None) }
    }
}

impl Agent {
    fn bucketing(&self) -> MutexGuard<'_, Option<ThreadId>> {
        self.bucketing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the agent's turn, unless this thread would be waiting for itself.
    fn turn(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, CompressAndControl>> {
        if self.bucketing().is_some_and(|id| id == thread::current().id()) {
            return Err(PyRuntimeError::new_err(
                "bucket must not use the CompressAndControl that is calling it",
            ));
        }
        lock(py, &self.state)
    }

    fn apply(&self, rule: &Py<PyAny>, returns: &mut [f64]) -> PyResult<()> {
        *self.bucketing() = Some(thread::current().id());
        let result = Python::try_attach(|py| {
            for value in returns {
                *value = rule.call1(py, (*value,))?.extract(py)?;
            }
            Ok(())
        });
        *self.bucketing() = None;
        // At exit a daemon thread finds no interpreter, and nobody will see what it learns.
        result.unwrap_or(Ok(()))
    }

    /// `bucket` is a width or a function.
    fn learn(
        &self,
        states: &Bound<'_, PyAny>,
        steps: &[Step],
        bucket: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let py = states.py();
        let rule = bucket.filter(|bucket| bucket.is_callable()).map(Bound::as_unbound);
        let width = bucket.filter(|_| rule.is_none()).map(|width| width.extract()).transpose()?;
        let (mut raised, has_bucket) = (None, bucket.is_some());
        let mut bucket = |returns: &mut [f64]| {
            width.inspect(|&width| round_returns(returns, width));
            rule.map_or(Ok(()), |rule| self.apply(rule, returns)).map_err(|error| {
                raised = Some(error);
                Error::Interrupted
            })
        };
        let result = self.with_states(states, |agent, states, brief| {
            detached_unless(py, brief, |poll| {
                agent.update(states, steps, has_bucket.then_some(&mut bucket as Bucket<'_>), poll)
            })
        });
        result.map_err(|error| raised.unwrap_or(error))
    }

    fn with_states<T>(
        &self,
        states: &Bound<'_, PyAny>,
        work: impl FnOnce(&mut CompressAndControl, &States, bool) -> PyResult<T>,
    ) -> PyResult<T> {
        let agent = &mut *self.turn(states.py())?;
        let (states, single) = convert::states(agent.space(), states)?;
        let brief = single && agent.nbytes() < BRIEF_BYTES;
        work(agent, &states, brief)
    }
}

#[pymethods]
impl Agent {
    #[new]
    fn new(
        py: Python<'_>,
        model: &Density,
        actions: usize,
        horizon: usize,
        discount: f64,
    ) -> PyResult<PyClassInitializer<Self>> {
        let agent = CompressAndControl::new(model.snapshot(py)?, actions, horizon);
        Ok(model::new(agent.and_then(|agent| agent.with_discount(discount)).map_err(raise)?.into()))
    }

    /// `step` holds the action, reward, termination, truncation and stream.
    fn step(
        &self,
        state: &Bound<'_, PyAny>,
        step: (usize, f64, bool, bool, u64),
        bucket: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let (action, reward, terminated, truncated, stream) = step;
        self.learn(state, &[Step { action, reward, terminated, truncated, stream }], bucket)
    }

    /// `columns` holds an array for each part of a `step`.
    fn update(
        &self,
        states: &Bound<'_, PyAny>,
        columns: (Codes<'_>, PyReadonlyArray1<'_, f64>, Codes<'_>, Codes<'_>, Codes<'_>),
        bucket: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let (actions, rewards) = (columns.0.as_slice()?, columns.1.as_slice()?);
        let (terminated, truncated) = (columns.2.as_slice()?, columns.3.as_slice()?);
        let streams = columns.4.as_slice()?;
        if [actions, terminated, truncated, streams].iter().any(|c| c.len() != rewards.len()) {
            return Err(PyValueError::new_err("the arrays of steps differ in length"));
        }
        let mut steps = Vec::new();
        steps.try_reserve_exact(rewards.len()).map_err(|cause| raise(cause.into()))?;
        steps.extend((0..rewards.len()).map(|at| Step {
            action: actions[at] as usize,
            reward: rewards[at],
            terminated: terminated[at] == 1,
            truncated: truncated[at] == 1,
            stream: streams[at],
        }));
        self.learn(states, &steps, bucket)
    }

    fn values<'py>(&self, states: &Bound<'py, PyAny>) -> PyResult<Floats<'py>> {
        let py = states.py();
        self.with_states(states, |agent, states, brief| {
            Ok(detached_unless(py, brief, |poll| agent.values(states, poll))?.into_pyarray(py))
        })
    }

    fn return_distribution<'py>(
        &self,
        state: &Bound<'py, PyAny>,
        action: usize,
    ) -> PyResult<(Floats<'py>, Floats<'py>)> {
        let py = state.py();
        self.with_states(state, |agent, states, _| {
            let state = states.iter().next().ok_or_else(|| PyValueError::new_err("no state"))?;
            let rows = agent.return_distribution(state, action).map_err(raise)?;
            let (returns, chances): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
            Ok((returns.into_pyarray(py), chances.into_pyarray(py)))
        })
    }

    fn act(
        &self,
        state: &Bound<'_, PyAny>,
        epsilon: f64,
        draw: f64,
        allowed: Option<Vec<bool>>,
    ) -> PyResult<usize> {
        self.with_states(state, |agent, states, brief| {
            Ok(detached_unless(state.py(), brief, |poll| {
                agent.act(states, epsilon, &[draw], allowed.as_deref(), poll)
            })?[0])
        })
    }

    fn act_all<'py>(
        &self,
        states: &Bound<'py, PyAny>,
        epsilon: f64,
        draws: PyReadonlyArray1<'_, f64>,
        allowed: Option<PyReadonlyArray1<'_, bool>>,
    ) -> PyResult<Bound<'py, PyArray1<usize>>> {
        let (py, draws) = (states.py(), owned(&draws)?);
        let allowed = allowed.as_ref().map(owned).transpose()?;
        self.with_states(states, |agent, states, _| {
            Ok(detached(py, |poll| agent.act(states, epsilon, &draws, allowed.as_deref(), poll))?
                .into_pyarray(py))
        })
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Py<Self>> {
        model::copy(py, self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, data: &[u8]) -> PyResult<Py<Self>> {
        model::load(py, data)
    }
}
