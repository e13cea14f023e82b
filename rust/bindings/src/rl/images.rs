//! The density model of images.

use contextree::Poll;
use contextree::rl::{ImageDensity, ScreenValues, image_density, shrink_screen};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::calls::{Shared, raise};
use crate::distributions::convert::owned;
use crate::model::{self, Holder, Model};

type Pixels<'py> = PyReadonlyArray1<'py, u8>;
type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Work = fn(&mut dyn ImageDensity, &[u8], Poll<'_>) -> contextree::Result<Vec<f64>>;

/// The frame for a screen of bytes or 32-bit floats, in C order.
#[pyfunction]
pub fn shrink<'py>(
    screen: &Bound<'py, PyAny>,
    white: f64,
    shape: [usize; 2],
    levels: usize,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let shrink = |values: ScreenValues<'_>, sides: &[usize]| {
        shrink_screen(values, [sides[0], sides[1], sides[2]], white, shape, levels).map_err(raise)
    };
    let frame = if let Ok(bytes) = screen.extract::<PyReadonlyArray3<'_, u8>>() {
        shrink(ScreenValues::Bytes(bytes.as_slice()?), bytes.shape())?
    } else {
        let floats: PyReadonlyArray3<'_, f32> = screen.extract()?;
        shrink(ScreenValues::Floats(floats.as_slice()?), floats.shape())?
    };
    Ok(frame.into_pyarray(screen.py()))
}

#[pyclass(frozen, extends = Model, module = "contextree._native.rl")]
pub struct ImageModel(Shared<Box<dyn ImageDensity>>);

model::holds!(ImageModel, Box<dyn ImageDensity>);

impl ImageModel {
    fn each<'py>(&self, pixels: Pixels<'py>, work: Work) -> PyResult<Floats<'py>> {
        let (py, pixels) = (pixels.py(), owned(&pixels)?);
        Ok(self.run(py, |model, poll| work(&mut **model, &pixels, poll))?.into_pyarray(py))
    }
}

#[pymethods]
impl ImageModel {
    #[new]
    fn new(
        height: usize,
        width: usize,
        levels: usize,
        max_bytes: usize,
    ) -> PyResult<PyClassInitializer<Self>> {
        Ok(model::new(image_density(height, width, levels, max_bytes).map_err(raise)?.into()))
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

    fn copy(&self, py: Python<'_>) -> PyResult<Py<Self>> {
        model::copy(py, self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, data: &[u8]) -> PyResult<Py<Self>> {
        model::load(py, data)
    }
}
