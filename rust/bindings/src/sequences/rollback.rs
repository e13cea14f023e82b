//! The context manager behind `with model.rollback():`.

use std::sync::atomic::{AtomicU64, Ordering};

use contextree::Undo;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::model::Model;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// Undoes, on leaving its block, all that the model did inside it.
#[pyclass(frozen, module = "contextree._native.sequences")]
pub struct Rollback {
    model: Py<Model>,
    id: u64,
}

impl Rollback {
    pub fn new(model: Py<Model>) -> Self {
        Self { model, id: NEXT_ID.fetch_add(1, Ordering::Relaxed) }
    }
}

#[pymethods]
impl Rollback {
    fn __enter__(&self, py: Python<'_>) -> PyResult<()> {
        let mut state = self.model.get().state(py)?;
        state.model.begin();
        state.rollbacks.push(self.id);
        Ok(())
    }

    /// Generators and threads can leave blocks out of order. A block then takes the later ones
    /// with it, and they find nothing left to undo.
    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let state = &mut *self.model.get().state(py)?;
        if let Some(depth) = state.rollbacks.iter().rposition(|&id| id == self.id) {
            state.rollbacks.drain(depth..).for_each(|_| state.model.undo());
        }
        Ok(())
    }
}
