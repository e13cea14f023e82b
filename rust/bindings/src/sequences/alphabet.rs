//! Symbols in and out of Python. The common forms are read here; the Python `Alphabet` converts
//! the others, and words the error for any that is wrong.

use contextree::sequences::{SymbolVec, Symbols};
use numpy::{
    IntoPyArray, PyArray1, PyArrayDescrMethods, PyArrayMethods, PyReadonlyArray1, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyInt, PyList, PyString, PyTuple};

use super::words::RecentWords;

/// Longer lists, strings and int64 arrays go through numpy, which narrows them and lets signals in.
const SHORT: usize = 4096;

pub struct Alphabet {
    pub python: Py<PyAny>,
    pub size: u32,
    /// Each label's index, if the symbols have names.
    index: Option<Py<PyDict>>,
    /// Whether a `str` is a sequence of symbols.
    is_text: bool,
}

/// A sequence that a caller passed, in a form that the core reads.
pub enum Input<'py> {
    Owned(Vec<u32>),
    Bytes(Bound<'py, PyBytes>),
    Narrow(PyReadonlyArray1<'py, u8>),
    Wide(PyReadonlyArray1<'py, u32>),
}

impl Input<'_> {
    pub fn symbols(&self) -> PyResult<Symbols<'_>> {
        Ok(match self {
            Self::Owned(symbols) => Symbols::Wide(symbols),
            Self::Bytes(bytes) => Symbols::Narrow(bytes.as_bytes()),
            Self::Narrow(array) => Symbols::Narrow(array.as_slice()?),
            Self::Wide(array) => Symbols::Wide(array.as_slice()?),
        })
    }
}

/// The array, if it is a plain one of `T` that reads as a slice.
fn plain_array<'py, T: numpy::Element>(
    value: &Bound<'py, PyAny>,
) -> Option<PyReadonlyArray1<'py, T>> {
    let array = value.cast::<PyArray1<T>>().ok()?;
    let is_plain = value.is_exact_instance_of::<PyUntypedArray>() && array.is_contiguous();
    (is_plain && array.data().is_aligned()).then(|| array.try_readonly().ok())?
}

impl Alphabet {
    pub fn new(python: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            size: python.getattr("size")?.extract()?,
            index: python.getattr("index")?.extract()?,
            is_text: python.getattr("given")?.is_instance_of::<PyString>(),
            python: python.clone().unbind(),
        })
    }

    /// The labels as coded data depends on them.
    pub fn salt(&self, py: Python<'_>) -> PyResult<PyBackedBytes> {
        Ok(self.python.bind(py).getattr(intern!(py, "salt"))?.extract()?)
    }

    /// The index of `value`, if it is plainly one symbol. An integer may be outside the alphabet.
    #[inline]
    pub fn lone(&self, value: &Bound<'_, PyAny>) -> Option<u32> {
        if let Some(index) = &self.index {
            return index.bind(value.py()).get_item(value).ok()??.extract().ok();
        }
        if value.is_instance_of::<PyInt>() {
            return value.extract().ok();
        }
        if value.is_instance_of::<PyList>()
            || value.is_instance_of::<PyBytes>()
            || value.is_instance_of::<PyUntypedArray>()
        {
            return None;
        }
        value.extract().ok().or_else(|| value.extract::<bool>().ok().map(u32::from))
    }

    /// The index of one symbol.
    #[inline]
    pub fn one(&self, value: &Bound<'_, PyAny>) -> PyResult<u32> {
        match self.lone(value) {
            Some(symbol) => Ok(symbol),
            None => self.python.bind(value.py()).call_method1("index_of", (value,))?.extract(),
        }
    }

    /// One symbol or many, as a sequence.
    pub fn many<'py>(&self, value: &Bound<'py, PyAny>) -> PyResult<Input<'py>> {
        if let Some(input) = self.common_form(value) {
            return Ok(input);
        }
        let py = value.py();
        let indices = self.python.bind(py).call_method1(intern!(py, "indices"), (value,))?;
        match plain_array(&indices) {
            Some(narrow) => Ok(Input::Narrow(narrow)),
            None => Ok(Input::Wide(indices.extract()?)),
        }
    }

    /// Appends a sequence's indices and returns true, if it is a list or tuple of plain symbols,
    /// or text in an alphabet of letters.
    pub fn extend_plainly(
        &self,
        symbols: &mut Vec<u32>,
        sequence: &Bound<'_, PyAny>,
        words: &mut RecentWords,
    ) -> bool {
        let push = |item: Option<Bound<'_, PyAny>>| {
            let symbol = item.and_then(|item| words.index_of(&item, || self.lone(&item)));
            symbol.filter(|&at| at < self.size).map(|symbol| symbols.push(symbol)).is_some()
        };
        if let Ok(list) = sequence.cast::<PyList>() {
            return list.iter().map(Some).all(push);
        }
        let is_text = self.is_text && sequence.is_instance_of::<PyString>();
        (is_text || sequence.is_instance_of::<PyTuple>())
            && sequence.len().is_ok_and(|len| len <= SHORT)
            && sequence.try_iter().is_ok_and(|items| items.map(Result::ok).all(push))
    }

    fn common_form<'py>(&self, value: &Bound<'py, PyAny>) -> Option<Input<'py>> {
        if value.is_instance_of::<PyList>() || self.is_text && value.is_instance_of::<PyString>() {
            let items =
                value.try_iter().ok().filter(|_| value.len().is_ok_and(|len| len <= SHORT))?;
            let symbols = items.map(|item| self.lone(&item.ok()?));
            return symbols.collect::<Option<_>>().map(Input::Owned);
        }
        if self.index.is_some() && value.is_exact_instance_of::<PyUntypedArray>() {
            // Text, numbers and objects are their labels as a list has them. Dates may not be.
            let array = value.cast::<PyUntypedArray>().ok()?;
            let is_short = array.ndim() == 1 && array.len() <= SHORT;
            return (is_short && b"biufUO".contains(&array.dtype().kind())).then(|| {
                self.common_form(&array.call_method0(intern!(value.py(), "tolist")).ok()?)
            })?;
        }
        if let Some(symbol) = self.lone(value) {
            return Some(Input::Owned(vec![symbol]));
        }
        if self.index.is_some() {
            return None;
        }
        if let Ok(bytes) = value.cast::<PyBytes>() {
            return Some(Input::Bytes(bytes.clone()));
        }
        plain_array(value).map(Input::Narrow).or_else(|| {
            let array = plain_array::<i64>(value).filter(|array| array.len() <= SHORT)?;
            let symbols = array.as_slice().ok()?.iter().map(|&symbol| symbol.try_into().ok());
            symbols.collect::<Option<_>>().map(Input::Owned)
        })
    }

    /// An array of the symbols, by their labels if they have any.
    pub fn output<'py>(&self, py: Python<'py>, symbols: SymbolVec) -> PyResult<Bound<'py, PyAny>> {
        self.python.bind(py).call_method1(intern!(py, "labelled"), (index_array(py, symbols),))
    }
}

pub fn index_array(py: Python<'_>, symbols: SymbolVec) -> Bound<'_, PyAny> {
    match symbols {
        SymbolVec::Narrow(symbols) => symbols.into_pyarray(py).into_any(),
        SymbolVec::Wide(symbols) => symbols.into_pyarray(py).into_any(),
    }
}
