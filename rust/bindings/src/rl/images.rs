//! The density model of images.

use std::sync::Mutex;

use contextree::Poll;
use contextree::rl::{FrameDensity, frame_density, load_frame_density};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::calls::{detached, lock, raise};
use crate::distributions::convert::{self, owned};

type Pixels<'py> = PyReadonlyArray1<'py, u8>;
type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Work = fn(&mut dyn FrameDensity, &[u8], Poll<'_>) -> contextree::Result<Vec<f64>>;

#[pyclass(frozen, module = "contextree._native.rl")]
pub struct Frames(Mutex<Box<dyn FrameDensity>>);

impl Frames {
    fn each<'py>(&self, pixels: Pixels<'py>, work: Work) -> PyResult<Floats<'py>> {
        let (py, pixels) = (pixels.py(), owned(&pixels)?);
        let model = &mut **lock(py, &self.0)?;
        Ok(detached(py, |poll| work(model, &pixels, poll))?.into_pyarray(py))
    }
}

#[pymethods]
impl Frames {
    #[new]
    fn new(height: usize, width: usize, levels: usize, max_bytes: usize) -> PyResult<Self> {
        Ok(Self(Mutex::new(frame_density(height, width, levels, max_bytes).map_err(raise)?)))
    }

    fn update<'py>(&self, pixels: Pixels<'py>) -> PyResult<Floats<'py>> {
        self.each(pixels, |model, pixels, poll| model.update(pixels, poll))
    }

    fn pseudo_count<'py>(&self, pixels: Pixels<'py>) -> PyResult<Floats<'py>> {
        self.each(pixels, |model, pixels, poll| model.pseudo_count(pixels, poll))
    }

    fn log2_prob<'py>(&self, pixels: Pixels<'py>) -> PyResult<Floats<'py>> {
        self.each(pixels, |model, pixels, poll| model.log2_prob(pixels, poll))
    }

    #[getter]
    fn count(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(lock(py, &self.0)?.count())
    }

    #[getter]
    fn nbytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(lock(py, &self.0)?.nbytes())
    }

    #[getter]
    fn max_bytes(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(lock(py, &self.0)?.max_bytes())
    }

    fn move_cap(&self, py: Python<'_>, max_bytes: usize) -> PyResult<()> {
        lock(py, &self.0)?.move_cap(max_bytes).map_err(raise)
    }

    fn copy(&self, py: Python<'_>) -> PyResult<Self> {
        let model = &*lock(py, &self.0)?;
        Ok(Self(Mutex::new(detached(py, |_| model.try_clone())?)))
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let model = &*lock(py, &self.0)?;
        convert::save(py, |out, poll| model.save(out, poll))
    }

    #[staticmethod]
    fn load(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        Ok(Self(Mutex::new(convert::load(py, data, load_frame_density)?)))
    }
}
