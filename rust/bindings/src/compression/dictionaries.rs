//! Dictionaries, sets of them, and records.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use contextree::compression::{self as core, CheckBits, RecordCoder};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::arguments::Data;
use crate::calls::{detached, raise, to_bytes};

/// What a dictionary and a set of them both do.
#[pyclass(frozen, subclass, module = "contextree._native.compression")]
pub struct Records(Box<dyn RecordCoder + Send>);

#[pymethods]
impl Records {
    #[staticmethod]
    fn of_set(members: BTreeMap<u8, Bound<'_, Dictionary>>, current: u8) -> PyResult<Self> {
        let members = members.into_iter().map(|(key, member)| (key, member.get().0.clone()));
        Ok(Self(Box::new(core::DictionarySet::new(members.collect(), current).map_err(raise)?)))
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

    fn compress_many<'py>(
        &self,
        records: &Bound<'py, PyAny>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        many(records, |records, poll| self.0.compress_many(records, threads, poll))
    }

    fn decompress_many<'py>(
        &self,
        records: &Bound<'py, PyAny>,
        max_output: u64,
        threads: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        many(records, |records, poll| self.0.decompress_many(records, max_output, threads, poll))
    }
}

/// Codes all `records` without the GIL. `None` stays `None`.
fn many<'py>(
    records: &Bound<'py, PyAny>,
    code: impl Fn(&[Option<&[u8]>], contextree::Poll) -> contextree::Result<Vec<Option<Vec<u8>>>> + Sync,
) -> PyResult<Bound<'py, PyList>> {
    let (py, mut held) = (records.py(), Vec::new());
    for (index, record) in records.try_iter()?.enumerate() {
        py.check_signals()?;
        let record = record?.extract::<Option<Data>>().map_err(|error| {
            match error.is_instance_of::<PyTypeError>(py) {
                true => PyTypeError::new_err(format!("record {index}: {}", error.value(py))),
                false => error,
            }
        })?;
        held.try_reserve(1).map_err(|error| raise(error.into()))?;
        held.push(record);
    }
    let slices = Vec::from_iter(held.iter().map(Option::as_deref));
    let results = PyList::empty(py);
    for result in detached(py, |poll| code(&slices, poll))? {
        results.append(result.map(|bytes| to_bytes(py, &bytes)).transpose()?)?;
    }
    Ok(results)
}

#[pyclass(frozen, extends = Records, module = "contextree._native.compression")]
pub struct Dictionary(core::Dictionary);

pub fn shared(dictionary: Option<&Dictionary>) -> Option<core::Dictionary> {
    dictionary.map(|dictionary| dictionary.0.clone())
}

/// The dictionaries that a reader may use.
pub fn all_shared(dictionaries: Vec<Bound<'_, Dictionary>>) -> Vec<core::Dictionary> {
    dictionaries.iter().map(|dictionary| dictionary.get().0.clone()).collect()
}

fn wrap(py: Python<'_>, dictionary: core::Dictionary) -> PyResult<Py<Dictionary>> {
    let records = PyClassInitializer::from(Records(Box::new(dictionary.clone())));
    Py::new(py, records.add_subclass(Dictionary(dictionary)))
}

#[pymethods]
impl Dictionary {
    #[staticmethod]
    fn train(
        samples: &Bound<'_, PyAny>,
        level: u8,
        check_bits: u64,
        max_size: u64,
    ) -> PyResult<Py<Self>> {
        let (py, check) = (samples.py(), CheckBits::new(check_bits).map_err(raise)?);
        let mut trainer = core::Trainer::new(level, check, max_size).map_err(raise)?;
        for sample in samples.try_iter()? {
            py.check_signals()?;
            if let Some(sample) = sample?.extract::<Option<Data>>()? {
                trainer.add(&sample).map_err(raise)?;
            }
        }
        wrap(py, detached(py, |poll| trainer.finish(poll))?)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: Data) -> PyResult<Py<Self>> {
        wrap(py, detached(py, |poll| core::Dictionary::from_bytes_with(&data, poll))?)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Py<Self>> {
        let file = File::open(path)?;
        let loaded = detached(py, |poll| Ok(core::Dictionary::load(&file, poll)))??;
        wrap(py, loaded.map_err(raise)?)
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, self.0.as_bytes())
    }

    fn to_compact<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, self.0.as_compact())
    }

    #[getter]
    fn digest(&self) -> u64 {
        self.0.digest()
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
