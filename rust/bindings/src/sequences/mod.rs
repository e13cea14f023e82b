//! Bindings for sequences.

use contextree::sequences;
use pyo3::prelude::*;

mod alphabet;
mod coding;
mod model;
mod posterior;
mod recipe;
mod sources;
mod words;

pub use model::SequenceModel;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<SequenceModel>()?;
    module.add_class::<model::Rollback>()?;
    module.add_class::<coding::Encoder>()?;
    module.add_class::<coding::Decoder>()?;
    module.add_function(wrap_pyfunction!(coding::encode, module)?)?;
    module.add_function(wrap_pyfunction!(coding::decode, module)?)?;
    module.add_function(wrap_pyfunction!(posterior::top_trees, module)?)?;
    module.add_function(wrap_pyfunction!(sources::draw_from_contexts, module)?)?;
    module.add("DEFAULT_MAX_SYMBOLS", sequences::DEFAULT_MAX_SYMBOLS)?;
    module.add("MAX_ALPHABET", sequences::MAX_ALPHABET)?;
    module.add("GAP", sequences::GAP)?;
    module.add("MAX_HIERARCHICAL_DEPTH", sequences::MAX_HIERARCHICAL_DEPTH)?;
    module.add("MAX_DEPTH", sequences::MAX_DEPTH)?;
    module.add("MAX_PTW_DEPTH", sequences::MAX_PTW_DEPTH)
}
