//! The base class of the estimators. They inherit its methods directly, since a Python wrapper
//! would double the cost of a single step.

use std::sync::{Mutex, MutexGuard};

use contextree::Poll;
use contextree::sequences;
use numpy::{PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;

use super::alphabet::Alphabet;
use super::recipe;
use super::rollback::Rollback;
use crate::calls::{detached, lock, raise, to_bytes};

/// Predicting for an alphabet of up to this size is too quick to be worth releasing the GIL.
const SMALL_ALPHABET: u32 = 1024;

pub struct State {
    pub model: sequences::Model,
    /// The open `rollback` blocks, outermost first.
    pub rollbacks: Vec<u64>,
}

#[pyclass(frozen, subclass, module = "contextree._native.sequences")]
pub struct Model {
    state: Mutex<State>,
    pub alphabet: Alphabet,
}

impl Model {
    #[inline]
    pub fn state(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, State>> {
        lock(py, &self.state)
    }

    /// Waits for the model's turn, then runs `work` on it without the GIL.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut sequences::Model, Poll<'_>) -> contextree::Result<T> + Send,
    ) -> PyResult<T> {
        let model = &mut self.state(py)?.model;
        detached(py, |poll| work(model, poll))
    }
}

/// A new array that `fill` fills. numpy allocates it, and raises `MemoryError` if it cannot.
fn filled_array<'py>(
    py: Python<'py>,
    shape: impl IntoPyObject<'py>,
    fill: impl FnOnce(&mut [f64]) -> PyResult<()>,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    static ZEROS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array =
        ZEROS.import(py, "numpy", "zeros")?.call1((shape,))?.cast_into::<PyArrayDyn<f64>>()?;
    fill(array.try_readwrite()?.as_slice_mut()?)?;
    Ok(array)
}

#[pymethods]
impl Model {
    #[new]
    fn new(
        kind: &str,
        settings: &Bound<'_, PyAny>,
        alphabet: &Bound<'_, PyAny>,
        max_bytes: usize,
    ) -> PyResult<Self> {
        let alphabet = Alphabet::new(alphabet)?;
        let model = recipe::build(kind, settings, alphabet.size, max_bytes)?;
        Ok(Self { state: Mutex::new(State { model, rollbacks: Vec::new() }), alphabet })
    }

    /// Learn one symbol or many, and return the bits that they cost.
    ///
    /// >>> import contextree as ct
    /// >>> ct.KT().update([1, 1, 0])
    /// 4.0
    fn update(&self, symbols: &Bound<'_, PyAny>) -> PyResult<f64> {
        let py = symbols.py();
        if let Some(symbol) = self.alphabet.lone(symbols) {
            return self.state(py)?.model.update_one(symbol).map_err(raise);
        }
        let input = self.alphabet.many(symbols)?;
        let symbols = input.symbols()?;
        self.run(py, |model, poll| model.update(symbols, poll))
    }

    /// The probability that `symbol` comes next.
    ///
    /// >>> import contextree as ct
    /// >>> ct.KT("ACGT").prob("G")
    /// 0.25
    fn prob(&self, symbol: &Bound<'_, PyAny>) -> PyResult<f64> {
        let index = self.alphabet.one(symbol)?;
        self.state(symbol.py())?.model.prob(index).map_err(raise)
    }

    /// The next symbol's distribution, in the order of the alphabet.
    ///
    /// >>> import contextree as ct
    /// >>> model = ct.KT()
    /// >>> _ = model.update(1)
    /// >>> model.predict()
    /// array([0.25, 0.75])
    fn predict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        filled_array(py, self.alphabet.size, |out| {
            let model = &mut self.state(py)?.model;
            if self.alphabet.size <= SMALL_ALPHABET {
                model.predict(out)
            } else {
                py.detach(|| model.predict(out))
            }
            Ok(())
        })
    }

    /// Learn symbols, and return the distribution before each, in shape (n, alphabet).
    ///
    /// >>> import contextree as ct
    /// >>> ct.KT().trace([1, 0]).tolist()
    /// [[0.5, 0.5], [0.25, 0.75]]
    fn trace<'py>(&self, symbols: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let (py, input) = (symbols.py(), self.alphabet.many(symbols)?);
        let symbols = input.symbols()?;
        filled_array(py, (symbols.len(), self.alphabet.size), |rows| {
            self.run(py, |model, poll| model.trace(symbols, rows, poll).map(drop))
        })
    }

    /// Learn symbols, and return each one's cost in bits.
    ///
    /// >>> import contextree as ct
    /// >>> ct.KT().surprisal([1, 0])
    /// array([1., 2.])
    fn surprisal<'py>(&self, symbols: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let (py, input) = (symbols.py(), self.alphabet.many(symbols)?);
        let symbols = input.symbols()?;
        filled_array(py, symbols.len(), |costs| {
            self.run(py, |model, poll| model.surprisal(symbols, costs, poll).map(drop))
        })
    }

    /// What `update` would return, leaving the model as it was.
    ///
    /// >>> import contextree as ct
    /// >>> model = ct.KT()
    /// >>> model.code_length([1, 1, 0]), model.count
    /// (4.0, 0)
    fn code_length(&self, symbols: &Bound<'_, PyAny>) -> PyResult<f64> {
        let (py, input) = (symbols.py(), self.alphabet.many(symbols)?);
        let symbols = input.symbols()?;
        self.run(py, |model, poll| model.code_length(symbols, poll))
    }

    /// Enter symbols in the context without learning them, such as an agent's own actions.
    ///
    /// >>> import contextree as ct
    /// >>> model = ct.MarkovKT(1)
    /// >>> _ = model.update([0, 1])
    /// >>> model.observe(0)
    /// >>> model.prob(1), model.count
    /// (0.75, 2)
    fn observe(&self, symbols: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, input) = (symbols.py(), self.alphabet.many(symbols)?);
        let symbols = input.symbols()?;
        if symbols.len() == 1 {
            return self.state(py)?.model.observe(symbols, &mut || Ok(())).map_err(raise);
        }
        self.run(py, |model, poll| model.observe(symbols, poll))
    }

    /// A `with` block that undoes, exactly, what happens inside it. Blocks nest.
    ///
    /// >>> import contextree as ct
    /// >>> model = ct.CTW(8)
    /// >>> with model.rollback():
    /// ...     _ = model.update([1, 1, 1])
    /// >>> model.prob(1), model.count
    /// (0.5, 0)
    fn rollback(slf: Py<Self>) -> Rollback {
        Rollback::new(slf)
    }

    /// The cost in bits of all that has been learned.
    ///
    /// >>> import contextree as ct
    /// >>> model = ct.KT()
    /// >>> _ = model.update([1, 0])
    /// >>> model.total_bits
    /// 3.0
    #[getter]
    fn total_bits(&self, py: Python<'_>) -> PyResult<f64> {
        Ok(self.state(py)?.model.total_bits())
    }

    /// The number of symbols learned.
    ///
    /// >>> import contextree as ct
    /// >>> ct.KT().count
    /// 0
    #[getter]
    fn count(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(self.state(py)?.model.count())
    }

    /// The bytes that the model's nodes and counts take, which `max_bytes` caps.
    ///
    /// >>> import contextree as ct
    /// >>> ct.KT().nbytes
    /// 16
    #[getter]
    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.state(py)?.model.estimator().nbytes())
    }

    fn _get_max_bytes(&self, py: Python<'_>) -> PyResult<Option<usize>> {
        Ok(Some(self.state(py)?.model.max_bytes()).filter(|&cap| cap < usize::MAX))
    }

    fn _set_max_bytes(&self, py: Python<'_>, max_bytes: usize) -> PyResult<()> {
        self.state(py)?.model.set_max_bytes(max_bytes).map_err(raise)
    }

    fn _sample<'py>(&self, py: Python<'py>, n: usize, seed: u64) -> PyResult<Bound<'py, PyAny>> {
        self.alphabet.output(py, self.run(py, |model, poll| model.sample(n, seed, poll))?)
    }

    fn _save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, &self.run(py, |model, poll| model.save(poll))?)
    }

    fn _load(&self, py: Python<'_>, data: &[u8]) -> PyResult<()> {
        self.run(py, |model, poll| model.load(data, poll))
    }
}
