//! The two ends of a connection.

use contextree::compression::{self as core, CheckBits};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::arguments::Data;
use super::dictionaries::{Dictionary, all_shared, shared};
use crate::calls::{Shared, detached, lock, raise, to_bytes};

#[pyclass(frozen, module = "contextree._native.compression")]
pub struct MessageEncoder(Shared<core::MessageEncoder>);

#[pymethods]
impl MessageEncoder {
    #[new]
    fn new(
        level: Option<u8>,
        dictionary: Option<&Dictionary>,
        check_bits: u64,
        memory: u64,
        max_message: u64,
    ) -> PyResult<Self> {
        let check = CheckBits::new(check_bits).map_err(raise)?;
        let encoder = core::MessageEncoder::new(
            level,
            shared(dictionary).as_ref(),
            check,
            memory,
            max_message,
        );
        Ok(Self(encoder.map_err(raise)?.into()))
    }

    #[staticmethod]
    fn resume(saved: Data, dictionary: Option<&Dictionary>, max_message: u64) -> PyResult<Self> {
        let encoder =
            core::MessageEncoder::resume(&saved, shared(dictionary).as_ref(), max_message);
        Ok(Self(encoder.map_err(raise)?.into()))
    }

    fn encode<'py>(
        &self,
        py: Python<'py>,
        message: Data,
        secret: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let encoder = &mut *lock(py, &self.0)?;
        to_bytes(py, &detached(py, |poll| encoder.encode_with(&message, secret, poll))?)
    }

    /// Appends the packet to `results`, where no signal's handler can lose it.
    fn encode_into(
        &self,
        results: &Bound<'_, PyList>,
        message: Data,
        secret: bool,
    ) -> PyResult<()> {
        results.append(self.encode(results.py(), message, secret)?)
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &lock(py, &self.0)?.save().map_err(raise)?)
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.0).map(|mut end| end.abandon())
    }

    #[getter]
    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(lock(py, &self.0)?.nbytes())
    }
}

#[pyclass(frozen, module = "contextree._native.compression")]
pub struct MessageDecoder(Shared<core::MessageDecoder>);

#[pymethods]
impl MessageDecoder {
    #[new]
    fn new(
        dictionaries: Vec<Bound<'_, Dictionary>>,
        memory_limit: u64,
        max_message: u64,
        saved: Data,
    ) -> PyResult<Self> {
        let decoder =
            core::MessageDecoder::new(all_shared(dictionaries), memory_limit, max_message);
        Ok(Self(decoder.resume(&saved).map_err(raise)?.into()))
    }

    fn decode<'py>(&self, py: Python<'py>, packet: Data) -> PyResult<Bound<'py, PyBytes>> {
        let decoder = &mut *lock(py, &self.0)?;
        to_bytes(py, &detached(py, |poll| decoder.decode_with(&packet, poll))?)
    }

    fn decode_into(&self, results: &Bound<'_, PyList>, packet: Data) -> PyResult<()> {
        results.append(self.decode(results.py(), packet)?)
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &lock(py, &self.0)?.save().map_err(raise)?)
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.0).map(|mut end| end.abandon())
    }

    #[getter]
    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(lock(py, &self.0)?.nbytes())
    }
}
