//! Bindings for distributions.

use pyo3::prelude::*;

mod conditional;
pub mod convert;
mod density;

pub use density::Density;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Density>()?;
    module.add_class::<conditional::Conditional>()?;
    module.add_function(wrap_pyfunction!(convert::look_up, module)?)?;
    module.add("MAX_FIELDS", contextree::distributions::MAX_FIELDS)?;
    module.add("MAX_OUTPUTS", contextree::distributions::MAX_OUTPUTS)?;
    module.add("MAX_BITS", contextree::distributions::MAX_BITS)
}
