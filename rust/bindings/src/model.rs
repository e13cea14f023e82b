//! What the classes of all models share: count, size, cap, copy, save and load.
//!
//! A class extends [`Model`], implements [`Holder`], and is made by [`new`].

use contextree::{DEFAULT_MAX_BYTES, Load, ModelState, Poll, TryClone};
use pyo3::PyClass;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::types::PyBytes;

use crate::calls::{detached, raise, to_bytes};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Model>()?;
    module.add("DEFAULT_MAX_BYTES", DEFAULT_MAX_BYTES)
}

/// A class that holds one of the core's models behind a lock.
pub trait Holder: PyClass<BaseType = Model, Frozen = True> + Sync {
    type Held: ModelState + TryClone;

    /// Waits for the model's turn, then runs `work` on it.
    fn with<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Self::Held) -> PyResult<T>,
    ) -> PyResult<T>;

    /// Waits for the model's turn, then runs `work` on it without the GIL.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Self::Held, Poll<'_>) -> contextree::Result<T> + Send,
    ) -> PyResult<T> {
        self.with(py, |model| detached(py, |poll| work(model, poll)))
    }

    /// A copy of the model.
    fn snapshot(&self, py: Python<'_>) -> PyResult<Self::Held> {
        self.run(py, |model, _| model.try_clone())
    }
}

/// Makes a class whose only field is a shared model a [`Holder`] of it, and buildable from it.
macro_rules! holds {
    ($class:ty, $held:ty) => {
        impl $crate::model::Holder for $class {
            type Held = $held;

            fn with<T>(
                &self,
                py: Python<'_>,
                work: impl FnOnce(&mut $held) -> PyResult<T>,
            ) -> PyResult<T> {
                work(&mut *$crate::calls::lock(py, &self.0)?)
            }
        }

        impl From<$held> for $class {
            fn from(model: $held) -> Self {
                Self(model.into())
            }
        }
    };
}
pub(crate) use holds;

/// Runs `work` without the GIL, unless it is so `brief` that taking the GIL back could cost more.
pub fn detached_unless<T: Send>(
    py: Python<'_>,
    brief: bool,
    work: impl FnOnce(Poll<'_>) -> contextree::Result<T> + Send,
) -> PyResult<T> {
    if brief { work(&mut contextree::no_poll).map_err(raise) } else { detached(py, work) }
}

type Visitor<'a> = &'a mut dyn FnMut(&mut dyn ModelState) -> PyResult<()>;

/// The base of the classes of all models.
#[pyclass(frozen, subclass, module = "contextree._native.model")]
pub struct Model {
    /// Finds the model in an object of the subclass that made this.
    visit: fn(&Bound<'_, PyAny>, Visitor<'_>) -> PyResult<()>,
}

/// An object of a model's class, ready for Python.
pub fn new<H: Holder>(holder: H) -> PyClassInitializer<H> {
    let base = Model {
        visit: |object, visitor| {
            object.cast::<H>()?.get().with(object.py(), |model| visitor(model))
        },
    };
    PyClassInitializer::from(base).add_subclass(holder)
}

/// An independent object that has learned what `holder` has.
pub fn copy<H: Holder + From<H::Held>>(py: Python<'_>, holder: &H) -> PyResult<Py<H>> {
    Py::new(py, new(H::from(holder.snapshot(py)?)))
}

/// The object that was saved as `data`.
pub fn load<H: Holder<Held: Load> + From<H::Held>>(py: Python<'_>, data: &[u8]) -> PyResult<Py<H>> {
    Py::new(py, new(H::from(detached(py, |poll| H::Held::load_with(data, poll))?)))
}

fn ask<T: Default>(
    object: &Bound<'_, Model>,
    work: impl Fn(&mut dyn ModelState) -> PyResult<T>,
) -> PyResult<T> {
    let mut answer = T::default();
    (object.get().visit)(object.as_any(), &mut |model| work(model).map(|given| answer = given))?;
    Ok(answer)
}

#[pymethods]
impl Model {
    fn _count(slf: &Bound<'_, Self>) -> PyResult<u64> {
        ask(slf, |model| Ok(model.count()))
    }

    fn _nbytes(slf: &Bound<'_, Self>) -> PyResult<usize> {
        ask(slf, |model| Ok(model.nbytes()))
    }

    /// The cap, or None if it is the largest that there is.
    fn _max_bytes(slf: &Bound<'_, Self>) -> PyResult<Option<usize>> {
        ask(slf, |model| Ok(Some(model.max_bytes()).filter(|&cap| cap < usize::MAX)))
    }

    fn _set_max_bytes(slf: &Bound<'_, Self>, max_bytes: usize) -> PyResult<()> {
        ask(slf, |model| model.set_max_bytes(max_bytes).map_err(raise))
    }

    fn _save<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyBytes>> {
        let py = slf.py();
        to_bytes(py, &ask(slf, |model| detached(py, |poll| model.save_with(poll)))?)
    }
}
