//! The most probable trees of a CTW.

use contextree::sequences::RankedTree;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::model::SequenceModel;
use crate::model::Holder;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Tree<'py> = (Array<'py, u32>, Array<'py, u32>, Array<'py, u64>, f64, f64);

/// Each tree's symbols, context lengths, counts in threes, log prior and log posterior. With a seed the
/// trees are drawn, and without one ranked.
#[pyfunction]
pub fn top_trees<'py>(
    model: &Bound<'py, SequenceModel>,
    k: usize,
    seed: Option<u64>,
) -> PyResult<Vec<Tree<'py>>> {
    let py = model.py();
    let trees = model.get().run(py, |model, poll| match seed {
        Some(seed) => model.sample_trees_with(k, seed, poll),
        None => model.top_trees_with(k, poll),
    })?;
    let convert = |tree: RankedTree| {
        let (symbols, lengths) = (tree.symbols.into_pyarray(py), tree.lengths.into_pyarray(py));
        let counts = tree.counts.into_flattened().into_pyarray(py);
        (symbols, lengths, counts, tree.log2_prior, tree.log2_posterior)
    };
    Ok(trees.into_iter().map(convert).collect())
}
