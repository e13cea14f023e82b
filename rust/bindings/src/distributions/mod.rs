//! Bindings for distributions and reinforcement learning.

use pyo3::prelude::*;

mod agent;
mod convert;
mod density;
mod frames;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<agent::Agent>()?;
    module.add_class::<density::Density>()?;
    module.add_class::<frames::Frames>()?;
    module.add("MAX_BITS", contextree::distributions::MAX_BITS)
}
