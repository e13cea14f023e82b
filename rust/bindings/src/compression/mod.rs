//! Bindings for compression.

use contextree::compression::{self as core, Backend};
use pyo3::prelude::*;

mod arguments;
mod dictionaries;
mod frames;
mod messages;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(frames::decompress, module)?)?;
    module.add_function(wrap_pyfunction!(frames::model_memory, module)?)?;
    module.add_function(wrap_pyfunction!(arguments::size_of, module)?)?;
    module.add_class::<frames::Compressor>()?;
    module.add_class::<frames::Reader>()?;
    module.add_class::<frames::Survey>()?;
    module.add_class::<dictionaries::Dictionary>()?;
    module.add_class::<dictionaries::Records>()?;
    module.add_class::<messages::MessageDecoder>()?;
    module.add_class::<messages::MessageEncoder>()?;
    module.add("DEFAULT_CHECK_BITS", core::DEFAULT_CHECK_BITS)?;
    module.add("DEFAULT_CONNECTION_MEMORY", core::DEFAULT_CONNECTION_MEMORY)?;
    module.add("DEFAULT_CONNECTION_MEMORY_LIMIT", core::DEFAULT_CONNECTION_MEMORY_LIMIT)?;
    module.add("DEFAULT_DICTIONARY_SIZE", core::DEFAULT_DICTIONARY_SIZE)?;
    module.add("DEFAULT_LEVEL", core::DEFAULT_LEVEL)?;
    module.add("DEFAULT_MAX_MESSAGE", core::DEFAULT_MAX_MESSAGE)?;
    module.add("DEFAULT_MAX_OUTPUT", core::DEFAULT_MAX_OUTPUT)?;
    module.add("DEFAULT_MEMORY_LIMIT", core::DEFAULT_MEMORY_LIMIT)?;
    module.add("MAGIC", core::MAGIC)?;
    module.add("MAX_LEVEL", core::MAX_LEVEL)?;
    module.add("MAX_SEGMENT_SIZE", core::MAX_SEGMENT_SIZE)?;
    module.add("MAX_THREADS", core::MAX_THREADS)?;
    module.add("MIN_LEVEL", core::MIN_LEVEL)?;
    module.add("MIN_SEGMENT_SIZE", core::MIN_SEGMENT_SIZE)?;
    module.add("BACKEND", Backend::chosen().name())
}
