//! Makes a model from the name and settings that a Python class passes.

use contextree::sequences::{ChangePrior, Model, Recipe, TreeRecipe};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::model;
use crate::calls::{detached, raise};

pub fn build(
    kind: &str,
    settings: &Bound<'_, PyAny>,
    alphabet: u32,
    max_bytes: usize,
) -> PyResult<Model> {
    let py = settings.py();
    let tree = || {
        settings.extract().map(|(depth, alpha, split, discount)| TreeRecipe {
            depth,
            alpha,
            split,
            discount,
        })
    };
    let recipe = match kind {
        "markov" => Recipe::Markov { order: settings.extract()? },
        "weighting" => Recipe::Weighting(tree()?),
        "switching" => Recipe::Switching(tree()?),
        "decomposed" => Recipe::Decomposed(tree()?),
        "piecewise" => {
            let (max_starts, epsilon): (Option<usize>, Option<f64>) = settings.extract()?;
            let prior = epsilon
                .map_or(ChangePrior::Willems, |epsilon| ChangePrior::ShamirMerhav { epsilon });
            Recipe::Piecewise { prior, max_starts: max_starts.unwrap_or(usize::MAX) }
        }
        "partition" => {
            let (base, depth): (Bound<'_, model::Model>, Option<u32>) = settings.extract()?;
            let base = &base.get().state(py)?.model;
            return detached(py, |poll| Model::partitioned(base, depth, max_bytes, poll));
        }
        "copy" => {
            let original = &settings.cast::<model::Model>()?.get().state(py)?.model;
            return detached(py, |_| original.try_clone());
        }
        _ => return Err(PyValueError::new_err(format!("no estimator is called {kind:?}"))),
    };
    Model::new(recipe, alphabet, max_bytes).map_err(raise)
}
