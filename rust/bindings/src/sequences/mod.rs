//! Bindings for sequences.

use pyo3::prelude::*;

mod alphabet;
mod coding;
mod model;
mod recipe;
mod rollback;
mod sources;

pub use model::Model;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Model>()?;
    module.add_class::<rollback::Rollback>()?;
    module.add_class::<coding::Encoder>()?;
    module.add_class::<coding::Decoder>()?;
    module.add_function(wrap_pyfunction!(coding::encode, module)?)?;
    module.add_function(wrap_pyfunction!(coding::decode, module)?)?;
    module.add_function(wrap_pyfunction!(sources::draw_from_contexts, module)?)
}
