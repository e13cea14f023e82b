//! Frames: one-shot calls and streams.

use contextree::compression::{self as core, DecodeOptions, EncodeOptions, Flush, FrameCount};
use contextree::no_poll;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::arguments::{Data, Pieces};
use super::dictionaries::{Dictionary, all_shared, shared};
use crate::calls::{Shared, detached, lock, raise, to_bytes};

#[pyfunction]
pub fn model_memory(level: u8) -> PyResult<u64> {
    core::model_memory(level).map_err(raise)
}

#[pyfunction]
pub fn decompress<'py>(
    py: Python<'py>,
    data: Data,
    dictionaries: Vec<Bound<'_, Dictionary>>,
    threads: usize,
    max_output: u64,
    memory_limit: u64,
) -> PyResult<Bound<'py, PyBytes>> {
    let options = DecodeOptions {
        dictionaries: all_shared(dictionaries),
        threads,
        memory_limit,
        ..Default::default()
    };
    to_bytes(py, &detached(py, |poll| core::decompress_with(&data, options, max_output, poll))?)
}

#[pyclass(frozen, module = "contextree._native.compression")]
pub struct Compressor(Shared<core::Compressor>, core::ProgressMeter);

#[pymethods]
impl Compressor {
    #[new]
    #[pyo3(signature = (level, dictionary, threads, version=None, memory_log=None, *, segment_size=None, item_size=None))]
    fn new(
        level: Option<u8>,
        dictionary: Option<&Dictionary>,
        threads: usize,
        version: Option<u8>,
        memory_log: Option<u8>,
        segment_size: Option<u64>,
        item_size: Option<usize>,
    ) -> PyResult<Self> {
        let options = EncodeOptions {
            level,
            dictionary: shared(dictionary),
            threads,
            segment_size,
            item_size,
            version,
            memory_log,
        };
        let compressor = core::Compressor::new(options).map_err(raise)?;
        let meter = compressor.meter();
        Ok(Self(compressor.into(), meter))
    }

    fn compress<'py>(
        &self,
        py: Python<'py>,
        data: Pieces<'py>,
        mode: i64,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let flush = match mode {
            0 => Flush::Continue,
            1 => Flush::Block,
            2 => Flush::Frame,
            _ => {
                return Err(PyValueError::new_err(
                    "mode must be CONTINUE, FLUSH_BLOCK or FLUSH_FRAME",
                ));
            }
        };
        let compressor = &mut *lock(py, &self.0)?;
        let mut out = Vec::new();
        let mut code = |piece: &[u8], flush| {
            // Winning the GIL back can take milliseconds: too much for a call that only copies.
            let coded = if flush == Flush::Continue && piece.len() < compressor.room() {
                compressor.compress(piece, flush).map_err(raise)?
            } else {
                detached(py, |poll| compressor.compress_with(piece, flush, poll))?
            };
            if out.is_empty() {
                out = coded;
                return Ok(());
            }
            out.try_reserve(coded.len()).map_err(|error| raise(error.into()))?;
            out.extend(coded);
            Ok(())
        };
        data.for_each(|piece, is_last| code(piece, if is_last { flush } else { Flush::Continue }))
            .inspect_err(|_| compressor.abandon())?;
        to_bytes(py, &out)
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.0).map(|mut compressor| compressor.abandon())
    }

    fn progress(&self) -> (u64, u64) {
        self.1.read()
    }

    #[getter]
    fn failed(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(lock(py, &self.0)?.has_failed())
    }
}

type GapFields = (u64, Option<u64>, u64, u64);

#[pyclass(frozen, module = "contextree._native.compression")]
pub struct Reader(Shared<core::Decompressor>, core::ProgressMeter);

#[pymethods]
impl Reader {
    #[new]
    fn new(
        dictionaries: Vec<Bound<'_, Dictionary>>,
        threads: usize,
        memory_limit: u64,
        max_level: u8,
        many: bool,
        skip_damaged: bool,
    ) -> PyResult<Self> {
        let options = DecodeOptions {
            dictionaries: all_shared(dictionaries),
            threads,
            memory_limit,
            max_level,
            skip_damaged,
        };
        let frames = if many { FrameCount::Many } else { FrameCount::One };
        let reader = core::Decompressor::new(options, frames).map_err(raise)?;
        let meter = reader.meter();
        Ok(Self(reader.into(), meter))
    }

    fn push(&self, py: Python<'_>, data: Data) -> PyResult<()> {
        lock(py, &self.0)?.push(&data).map_err(raise)
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.0).map(|mut reader| reader.finish())
    }

    fn resume(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        Ok(lock(py, &self.0)?.resume())
    }

    #[getter]
    fn unfinished(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(lock(py, &self.0)?.is_unfinished())
    }

    /// Up to `limit` bytes, from as few blocks as give any.
    fn read<'py>(&self, py: Python<'py>, limit: usize) -> PyResult<Bound<'py, PyBytes>> {
        let reader = &mut *lock(py, &self.0)?;
        if reader.ready() == 0 {
            detached(py, |poll| reader.read(0, poll).map(drop))?;
        }
        to_bytes(py, reader.read(limit, &mut no_poll).map_err(raise)?)
    }

    /// Pushes `data` and reads all that it can up to `limit`, in one turn.
    fn decompress<'py>(
        &self,
        py: Python<'py>,
        data: Data,
        limit: u64,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let reader = &mut *lock(py, &self.0)?;
        if reader.at_end() {
            return Err(pyo3::exceptions::PyEOFError::new_err("the frame has already ended"));
        }
        reader.push(&data).map_err(raise)?;
        let limit = limit.try_into().unwrap_or(usize::MAX);
        let out = if reader.is_idle() || reader.ready() > limit {
            reader.read_all(limit, &mut no_poll).map_err(raise)?
        } else {
            detached(py, |poll| reader.read_all(limit, poll))?
        };
        to_bytes(py, &out)
    }

    fn abandon(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.0).map(|mut reader| reader.abandon())
    }

    fn progress(&self) -> (u64, u64) {
        self.1.read()
    }

    fn seek(&self, py: Python<'_>, target: u64, survey: &Survey) -> PyResult<Option<u64>> {
        Ok(lock(py, &self.0)?.seek_with(target, &*lock(py, &survey.0)?))
    }

    /// Each gap's position and size in the content, and its start and end in the input.
    fn gaps(&self, py: Python<'_>) -> PyResult<Vec<GapFields>> {
        let fields = |gap: &core::Gap| (gap.position, gap.size, gap.input.start, gap.input.end);
        Ok(lock(py, &self.0)?.gaps().iter().map(fields).collect())
    }

    #[getter]
    fn position(&self, py: Python<'_>) -> PyResult<u64> {
        lock(py, &self.0)?.position().map_err(raise)
    }

    #[getter]
    fn waiting(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(lock(py, &self.0)?.waiting())
    }

    #[getter]
    fn needs_input(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(lock(py, &self.0)?.needs_input())
    }

    #[getter]
    fn at_end(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(lock(py, &self.0)?.at_end())
    }

    #[getter]
    fn unused<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        to_bytes(py, lock(py, &self.0)?.unused())
    }
}

#[pyclass(frozen, module = "contextree._native.compression")]
pub struct Survey(Shared<core::FrameSurvey>);

#[pymethods]
impl Survey {
    #[new]
    fn new() -> Self {
        Self(Shared::default())
    }

    fn push(&self, py: Python<'_>, data: Data) -> PyResult<()> {
        lock(py, &self.0)?.push(&data).map_err(raise)
    }

    #[staticmethod]
    fn from_first_mark(data: Data, offset: u64) -> Option<Self> {
        core::FrameSurvey::from_first_mark(&data, offset).map(|survey| Self(survey.into()))
    }

    fn offset_to_skim(&self, py: Python<'_>, size: u64) -> PyResult<u64> {
        Ok(lock(py, &self.0)?.offset_to_skim(size))
    }

    fn skim(&self, py: Python<'_>, data: Data, target: u64) -> PyResult<Option<u64>> {
        Ok(lock(py, &self.0)?.skim(&data, target))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        lock(py, &self.0)?.finish().map(drop).map_err(raise)
    }

    /// The frames, the bytes of content, the largest model, the dictionaries' ids, and whether the
    /// last frame is unfinished.
    fn summary(&self, py: Python<'_>) -> PyResult<(u64, u64, u64, Vec<u32>, bool)> {
        let core::FrameSummary { frames, content, memory, dictionaries, unfinished } =
            lock(py, &self.0)?.summary();
        Ok((frames, content, memory, Vec::from_iter(dictionaries), unfinished))
    }

    fn tail_start(&self, py: Python<'_>, size: u64) -> PyResult<u64> {
        lock(py, &self.0)?.tail_start(size).map_err(raise)
    }

    /// The bytes to keep, the content in them, and what to write after them.
    fn repair(
        &self,
        py: Python<'_>,
        tail: Data,
        dictionaries: Vec<Bound<'_, Dictionary>>,
        memory_limit: u64,
    ) -> PyResult<(u64, u64, Vec<u8>)> {
        let options = DecodeOptions {
            dictionaries: all_shared(dictionaries),
            memory_limit,
            ..Default::default()
        };
        let survey = &*lock(py, &self.0)?;
        let repair = detached(py, |poll| survey.repair(&tail, &options, poll))?;
        Ok((repair.keep, repair.content, repair.ending))
    }
}
