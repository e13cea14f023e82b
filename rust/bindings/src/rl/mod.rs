//! Bindings for reinforcement learning.

use pyo3::prelude::*;

mod control;
mod images;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<control::Agent>()?;
    module.add_class::<images::Frames>()
}
