//! Dictionaries, records and connections.

use contextree::compression::{self as core, CheckBits};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arguments::Data;
use crate::calls::{Shared, detached, lock, raise, to_bytes};
use crate::memory::append;

#[pyclass(frozen, module = "contextree._native.compression")]
pub struct Dictionary(core::Dictionary);

pub fn shared(dictionary: Option<&Dictionary>) -> Option<core::Dictionary> {
    dictionary.map(|dictionary| dictionary.0.clone())
}

#[pymethods]
impl Dictionary {
    #[staticmethod]
    fn train(samples: &Bound<'_, PyAny>, level: u8, check_bits: u64) -> PyResult<Self> {
        let check = CheckBits::new(check_bits).map_err(raise)?;
        let (mut joined, mut ends) = (Vec::new(), vec![0]);
        for sample in samples.try_iter()? {
            // Copied at once, as an iterator may reuse its buffer.
            let sample: Data = sample?.extract()?;
            append(&mut joined, &sample[..sample.len().min(core::MAX_DICTIONARY_BYTES)])
                .map_err(raise)?;
            append(&mut ends, &[joined.len()]).map_err(raise)?;
            if joined.len() + ends.len() - 1 > core::MAX_DICTIONARY_BYTES {
                break; // Enough for `train` to refuse; the iterator may be endless.
            }
        }
        let copies = ends.windows(2).map(|span| &joined[span[0]..span[1]]);
        detached(samples.py(), |poll| core::Dictionary::train_with(copies, level, check, poll))
            .map(Self)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: Data) -> PyResult<Self> {
        detached(py, |poll| core::Dictionary::from_bytes_with(&data, poll)).map(Self)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, self.0.as_bytes())
    }

    fn compress<'py>(&self, py: Python<'py>, record: Data) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &detached(py, |poll| self.0.compress_with(&record, poll))?)
    }

    fn decompress<'py>(
        &self,
        py: Python<'py>,
        data: Data,
        max_output: u64,
    ) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &detached(py, |poll| self.0.decompress_with(&data, max_output, poll))?)
    }

    #[getter]
    fn id(&self) -> u32 {
        self.0.id()
    }

    #[getter]
    fn level(&self) -> u8 {
        self.0.level()
    }

    #[getter]
    fn check_bits(&self) -> usize {
        8 * self.0.check().bytes()
    }

    #[getter]
    fn nbytes(&self) -> usize {
        self.0.nbytes()
    }
}

#[pyclass(frozen, module = "contextree._native.compression")]
pub struct MessageEncoder(Shared<core::MessageEncoder>);

#[pymethods]
impl MessageEncoder {
    #[new]
    fn new(
        dictionary: Option<&Dictionary>,
        check_bits: u64,
        memory: u64,
        max_message: u64,
    ) -> PyResult<Self> {
        let check = CheckBits::new(check_bits).map_err(raise)?;
        let encoder =
            core::MessageEncoder::new(shared(dictionary).as_ref(), check, memory, max_message);
        Ok(Self(encoder.map_err(raise)?.into()))
    }

    fn encode<'py>(&self, py: Python<'py>, message: Data) -> PyResult<Bound<'py, PyBytes>> {
        let encoder = &mut *lock(py, &self.0)?;
        to_bytes(py, &detached(py, |poll| encoder.encode_with(&message, poll))?)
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
    fn new(dictionary: Option<&Dictionary>, memory_limit: u64, max_message: u64) -> Self {
        Self(core::MessageDecoder::new(shared(dictionary), memory_limit, max_message).into())
    }

    fn decode<'py>(&self, py: Python<'py>, packet: Data) -> PyResult<Bound<'py, PyBytes>> {
        let decoder = &mut *lock(py, &self.0)?;
        to_bytes(py, &detached(py, |poll| decoder.decode_with(&packet, poll))?)
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.0).map(|mut end| end.abandon())
    }

    #[getter]
    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(lock(py, &self.0)?.nbytes())
    }
}
