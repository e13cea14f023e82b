//! The base class of the estimators. They inherit its methods directly, since a Python wrapper
//! would double the cost of a single step.

use std::sync::MutexGuard;
use std::sync::atomic::{AtomicU64, Ordering};

use contextree::{Undo, sequences};
use numpy::{IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyTuple};

use super::alphabet::Alphabet;
use super::recipe;
use super::words::RecentWords;
use crate::calls::{Shared, lock, raise};
use crate::model::{self, Holder, Model};

/// Predicting for an alphabet of up to this size is too quick to be worth releasing the GIL.
const SMALL_ALPHABET: u32 = 1024;

/// Sequences end to end, and where each ends.
type Joined<'py> = (Bound<'py, PyArray1<u32>>, Vec<usize>);

pub struct State {
    pub model: sequences::SequenceModel,
    /// The open `rollback` blocks, outermost first.
    pub rollbacks: Vec<u64>,
}

#[pyclass(frozen, subclass, extends = Model, module = "contextree._native.sequences")]
pub struct SequenceModel {
    state: Shared<State>,
    pub alphabet: Alphabet,
}

impl SequenceModel {
    #[inline]
    pub fn state(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, State>> {
        lock(py, &self.state)
    }
}

impl Holder for SequenceModel {
    type Held = sequences::SequenceModel;

    fn with<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Self::Held) -> PyResult<T>,
    ) -> PyResult<T> {
        work(&mut self.state(py)?.model)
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
impl SequenceModel {
    #[new]
    fn new(
        kind: &str,
        settings: &Bound<'_, PyAny>,
        alphabet: &Bound<'_, PyAny>,
        max_bytes: usize,
    ) -> PyResult<PyClassInitializer<Self>> {
        let alphabet = Alphabet::new(alphabet)?;
        let py = settings.py();
        let model = match kind {
            "copy" => settings.cast::<Self>()?.get().snapshot(py)?,
            "partition" => {
                let (base, depth): (Bound<'_, Self>, Option<u32>) = settings.extract()?;
                base.get().run(py, |base, poll| {
                    sequences::SequenceModel::partitioned_with(base, depth, max_bytes, poll)
                })?
            }
            _ => sequences::SequenceModel::new(
                recipe::read(kind, settings)?,
                alphabet.size,
                max_bytes,
            )
            .map_err(raise)?,
        };
        Ok(model::new(Self {
            state: Shared::new(State { model, rollbacks: Vec::new() }),
            alphabet,
        }))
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
        self.run(py, |model, poll| model.update_with(symbols, poll))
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
                model.predict_into(out)
            } else {
                py.detach(|| model.predict_into(out))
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
            self.run(py, |model, poll| model.trace_with(symbols, rows, poll).map(drop))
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
            self.run(py, |model, poll| model.surprisal_with(symbols, costs, poll).map(drop))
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
        self.run(py, |model, poll| model.code_length_with(symbols, poll))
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
            return self.state(py)?.model.observe(symbols).map_err(raise);
        }
        self.run(py, |model, poll| model.observe_with(symbols, poll))
    }

    /// Start a new sequence: the context is forgotten, and what was learned stays.
    ///
    /// >>> import contextree as ct
    /// >>> model = ct.CTW(2, "ab")
    /// >>> _ = model.update_many(["baaa"] * 50)
    /// >>> model.restart()
    /// >>> model.prob("b") > 0.95
    /// True
    fn restart(&self, py: Python<'_>) -> PyResult<()> {
        self.state(py)?.model.restart().map_err(raise)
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
        Rollback { model: slf, id: NEXT_ID.fetch_add(1, Ordering::Relaxed) }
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

    fn _sample<'py>(&self, py: Python<'py>, n: usize, seed: u64) -> PyResult<Bound<'py, PyAny>> {
        self.alphabet.output(py, self.run(py, |model, poll| model.sample_with(n, seed, poll))?)
    }

    /// Learns the sequences, or scores them on so many `threads`.
    fn _many<'py>(
        &self,
        symbols: PyReadonlyArray1<'py, u32>,
        ends: Vec<usize>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        // Python may have passed a caller's own array, which another thread can overwrite.
        let (py, symbols) = (symbols.py(), symbols.to_vec()?);
        let many = sequences::Sequences::new(&symbols, &ends).map_err(raise)?;
        let costs = self.run(py, |model, poll| match threads {
            Some(threads) => model.score_many_with(many, threads, poll),
            None => model.update_many_with(many, poll),
        })?;
        Ok(costs.into_pyarray(py))
    }

    /// The indices of lists or tuples of plain symbols, end to end, and where each ends.
    fn _plain_many<'py>(&self, sequences: &Bound<'py, PyList>) -> PyResult<Option<Joined<'py>>> {
        let (py, mut symbols, mut ends) = (sequences.py(), Vec::new(), Vec::new());
        let mut words =
            RecentWords::new((4 * self.alphabet.size as usize).min(16 * sequences.len()));
        for sequence in sequences {
            py.check_signals()?;
            if !self.alphabet.extend_plainly(&mut symbols, &sequence, &mut words) {
                return Ok(None);
            }
            ends.push(symbols.len());
        }
        Ok(Some((symbols.into_pyarray(py), ends)))
    }

    fn _top<'py>(
        &self,
        py: Python<'py>,
        k: usize,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyArray1<f64>>)> {
        let (symbols, chances): (_, Vec<_>) =
            self.state(py)?.model.top(k).map_err(raise)?.into_iter().unzip();
        Ok((
            self.alphabet.output(py, sequences::SymbolVec::Wide(symbols))?,
            chances.into_pyarray(py),
        ))
    }

    fn _load(&self, py: Python<'_>, data: &[u8]) -> PyResult<()> {
        self.run(py, |model, poll| model.restore_with(data, poll))
    }
}

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// Undoes, on leaving its block, all that the model did inside it.
#[pyclass(frozen, module = "contextree._native.sequences")]
pub struct Rollback {
    model: Py<SequenceModel>,
    id: u64,
}

#[pymethods]
impl Rollback {
    fn __enter__(&self, py: Python<'_>) -> PyResult<()> {
        let mut state = self.model.get().state(py)?;
        state.model.begin();
        state.rollbacks.push(self.id);
        Ok(())
    }

    /// Generators and threads can leave blocks out of order. A block then takes the later ones
    /// with it, and they find nothing left to undo.
    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let state = &mut *self.model.get().state(py)?;
        if let Some(depth) = state.rollbacks.iter().rposition(|&id| id == self.id) {
            state.rollbacks.drain(depth..).for_each(|_| state.model.undo());
        }
        Ok(())
    }
}
