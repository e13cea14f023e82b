//! Arithmetic coding under an estimator. The Python package wraps and documents these.

use contextree::sequences::{self, SymbolDecoder, SymbolEncoder};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::alphabet::Alphabet;
use super::model::SequenceModel;
use crate::calls::{Shared, detached, lock, raise, to_bytes};
use crate::model::Holder;

#[pyfunction]
pub fn encode<'py>(
    symbols: &Bound<'py, PyAny>,
    model: &SequenceModel,
) -> PyResult<Bound<'py, PyBytes>> {
    let (py, salt) = (symbols.py(), &model.alphabet.salt(symbols.py())?);
    let input = model.alphabet.many(symbols)?;
    let symbols = input.symbols()?;
    to_bytes(py, &model.run(py, |model, poll| sequences::encode_with(model, salt, symbols, poll))?)
}

#[pyfunction]
pub fn decode<'py>(
    py: Python<'py>,
    data: &[u8],
    model: &SequenceModel,
    max_symbols: u64,
) -> PyResult<Bound<'py, PyAny>> {
    let salt = &model.alphabet.salt(py)?;
    let symbols = model
        .run(py, |model, poll| sequences::decode_with(model, salt, data, max_symbols, poll))?;
    model.alphabet.output(py, symbols)
}

#[pyclass(frozen, module = "contextree._native.sequences")]
pub struct Encoder {
    stream: Shared<SymbolEncoder>,
    alphabet: Alphabet,
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(py: Python<'_>, model: &SequenceModel) -> PyResult<Self> {
        let alphabet = Alphabet::new(model.alphabet.python.bind(py))?;
        let salt = alphabet.salt(py)?;
        let stream = model.run(py, |model, poll| SymbolEncoder::new(model, &salt, poll))?;
        Ok(Self { stream: Shared::new(stream), alphabet })
    }

    fn encode<'py>(&self, symbols: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        let (py, input) = (symbols.py(), self.alphabet.many(symbols)?);
        let (symbols, stream) = (input.symbols()?, &mut *lock(py, &self.stream)?);
        to_bytes(py, &detached(py, |poll| stream.encode(symbols, poll))?)
    }

    fn flush<'py>(&self, py: Python<'py>, last: bool) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &lock(py, &self.stream)?.flush(last).map_err(raise)?)
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.stream).map(|mut stream| stream.abandon())
    }
}

#[pyclass(frozen, module = "contextree._native.sequences")]
pub struct Decoder {
    stream: Shared<SymbolDecoder>,
    alphabet: Alphabet,
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(py: Python<'_>, model: &SequenceModel, max_symbols: u64) -> PyResult<Self> {
        let alphabet = Alphabet::new(model.alphabet.python.bind(py))?;
        let salt = alphabet.salt(py)?;
        let stream =
            model.run(py, |model, poll| SymbolDecoder::new(model, &salt, max_symbols, poll))?;
        Ok(Self { stream: Shared::new(stream), alphabet })
    }

    fn decode<'py>(&self, py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        let symbols = {
            let stream = &mut *lock(py, &self.stream)?;
            detached(py, |poll| stream.decode(data, poll))?
        };
        // Labelling runs Python code, in which a signal's handler may raise anything.
        self.alphabet.output(py, symbols).or_else(|error| self.abandon(py).and(Err(error)))
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.stream).map(|mut stream| stream.abandon())
    }

    fn trailing<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
        lock(py, &self.stream)?.trailing().map(|bytes| to_bytes(py, bytes)).transpose()
    }
}
