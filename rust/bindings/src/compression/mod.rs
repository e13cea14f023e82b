//! Bindings for compression.

use contextree::compression::{Backend, DEFAULT_LEVEL, MAGIC};
use pyo3::prelude::*;

mod arguments;
mod frames;
mod messages;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(frames::decompress, module)?)?;
    module.add_function(wrap_pyfunction!(frames::model_memory, module)?)?;
    module.add_function(wrap_pyfunction!(arguments::size_of, module)?)?;
    module.add_class::<frames::Compressor>()?;
    module.add_class::<frames::Reader>()?;
    module.add_class::<frames::Survey>()?;
    module.add_class::<messages::Dictionary>()?;
    module.add_class::<messages::MessageDecoder>()?;
    module.add_class::<messages::MessageEncoder>()?;
    module.add("DEFAULT_LEVEL", DEFAULT_LEVEL)?;
    module.add("MAGIC", MAGIC)?;
    module.add("BACKEND", Backend::chosen().name())
}
