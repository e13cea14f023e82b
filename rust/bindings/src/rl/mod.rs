//! Bindings for reinforcement learning.

use contextree::rl;
use pyo3::prelude::*;

mod control;
mod images;
mod transitions;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<control::Agent>()?;
    module.add_class::<images::ImageModel>()?;
    module.add_class::<transitions::Dynamics>()?;
    module.add_function(wrap_pyfunction!(images::shrink, module)?)?;
    module.add("DEFAULT_IMAGE_MAX_BYTES", rl::DEFAULT_IMAGE_MAX_BYTES)?;
    module.add("MAX_ACTIONS", rl::MAX_ACTIONS)?;
    module.add("MAX_LEVELS", rl::MAX_LEVELS)?;
    module.add("MAX_PIXELS", rl::MAX_PIXELS)
}
