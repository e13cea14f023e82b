//! Bindings for distributions .

use pyo3::prelude::*;

pub mod convert;
mod density;

pub use density::Density;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Density>()?;

    module.add("MAX_COUNT", contextree::MAX_COUNT as u64)?;
    module.add("MAX_BITS", contextree::distributions::MAX_BITS)
}
