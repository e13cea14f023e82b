//! Reads a recipe from the name and settings that a Python class passes.

use contextree::sequences::{ChangePrior, Recipe, TreeRecipe};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub fn read(kind: &str, settings: &Bound<'_, PyAny>) -> PyResult<Recipe> {
    let tree = || {
        settings.extract().map(|(depth, alpha, split, discount)| TreeRecipe {
            depth,
            alpha,
            split,
            discount,
        })
    };
    Ok(match kind {
        "markov" => Recipe::Markov { order: settings.extract()? },
        "weighting" => Recipe::Weighting(tree()?),
        "switching" => Recipe::Switching(tree()?),
        "decomposed" => Recipe::Decomposed(tree()?),
        "hierarchical" => {
            let (depth, split) = settings.extract()?;
            Recipe::Hierarchical { depth, split }
        }
        "piecewise" => {
            let (max_starts, epsilon): (Option<usize>, Option<f64>) = settings.extract()?;
            let prior = epsilon
                .map_or(ChangePrior::Willems, |epsilon| ChangePrior::ShamirMerhav { epsilon });
            Recipe::Piecewise { prior, max_starts: max_starts.unwrap_or(usize::MAX) }
        }
        _ => return Err(PyValueError::new_err(format!("no estimator is called {kind:?}"))),
    })
}
