//! The estimators' settings, checked and turned into the estimator that suits them.

use std::any::Any;

use super::estimator::Estimator;
use super::symbols::bits_per_symbol;
use crate::sequences::estimators::context_tree::ContextTreeEstimator;
use crate::sequences::estimators::decomposed::DecomposedCtw;
use crate::sequences::estimators::hierarchical::HierarchicalCtw;
use crate::sequences::estimators::kt::Kt;
use crate::sequences::estimators::partition::{BaseEstimator, MAX_PTW_DEPTH, Ptw};
use crate::sequences::estimators::piecewise::{ChangePrior, PiecewiseKt};
use crate::sequences::estimators::sequence_tree::SequenceRule;
use crate::support::saving::StateWriter;
use crate::tree::{
    Binary, Deepest, Dense, Dirichlet, LatestSymbols, MAX_CONTEXT_BITS, Sparse, Switching, Tree,
    TreeSettings, Weighting,
};
use crate::{Error, Result};

/// The largest alphabet.
pub const MAX_ALPHABET: u32 = 1 << 31;

/// The most symbols in a context. An alphabet of `b` bits allows a `b`-th of this.
pub const MAX_DEPTH: u32 = MAX_CONTEXT_BITS;

/// The settings of a weighted or switched tree.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TreeRecipe {
    /// The symbols in a context.
    pub depth: u32,
    /// Each symbol's pseudo-count.
    pub alpha: f64,
    /// The prior weight of a node's children.
    pub split: f64,
    /// The share of its counts that a node forgets at each visit.
    pub discount: f64,
}

/// Which estimator to make, with its settings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Recipe {
    /// A KT estimator for each context of `order` symbols. The first `order` symbols are uniform.
    Markov {
        /// The symbols in a context.
        order: u32,
    },
    /// Context tree weighting.
    Weighting(TreeRecipe),
    /// Context tree switching.
    Switching(TreeRecipe),
    /// Context tree weighting of each binary decision in a symbol.
    Decomposed(TreeRecipe),
    /// Weighting over depths, with nodes that back off to their parents.
    Hierarchical {
        /// The symbols in a context.
        depth: u32,
        /// The prior weight of a node's children.
        split: f64,
    },
    /// Weighting over change points.
    Piecewise {
        /// The chance of a change.
        prior: ChangePrior,
        /// How many starts of the current piece are kept.
        max_starts: usize,
    },
}

impl TreeRecipe {
    /// The textbook settings: KT estimators, an even split and no forgetting.
    pub const fn new(depth: u32) -> Self {
        Self { depth, alpha: 0.5, split: 0.5, discount: 0.0 }
    }
}

/// The context tree whose kind of counts suits the alphabet.
fn context_tree(
    settings: TreeSettings,
    rule: impl SequenceRule,
    recipe: TreeRecipe,
) -> Result<Box<dyn Estimator>> {
    let estimator = Dirichlet::new(recipe.alpha, settings.alphabet)?;
    let source = LatestSymbols::new(recipe.depth, settings.width);
    Ok(match settings.alphabet {
        2 => Box::new(ContextTreeEstimator::new(
            Tree::<Binary, _>::new(settings, rule, estimator)?,
            source,
        )),
        4 => Box::new(ContextTreeEstimator::new(
            Tree::<Dense<4>, _>::new(settings, rule, estimator)?,
            source,
        )),
        _ => Box::new(ContextTreeEstimator::new(
            Tree::<Sparse, _>::new(settings, rule, estimator)?,
            source,
        )),
    })
}

pub(super) fn check_alphabet(alphabet: u32) -> Result<()> {
    if (2..=MAX_ALPHABET).contains(&alphabet) {
        return Ok(());
    }
    Err(Error::Argument(format!(
        "an alphabet has from 2 to {MAX_ALPHABET} symbols, not {alphabet}"
    )))
}

impl Recipe {
    pub(super) fn build(self, alphabet: u32, max_bytes: usize) -> Result<Box<dyn Estimator>> {
        check_alphabet(alphabet)?;
        let width = bits_per_symbol(alphabet);
        let settings = |TreeRecipe { depth, discount, .. }| {
            let most = MAX_DEPTH / width;
            if depth > most {
                let why =
                    format!("a context of this alphabet has {most} symbols at most, not {depth}");
                return Err(Error::Argument(why));
            }
            Ok(TreeSettings { alphabet, width, discount, max_bytes })
        };
        match self {
            Self::Markov { order: 0 } if alphabet == 2 => Ok(Box::new(Kt::<2>::new())),
            Self::Markov { order: 0 } if alphabet == 4 => Ok(Box::new(Kt::<4>::new())),
            Self::Markov { order } => {
                let plain = TreeRecipe::new(order);
                context_tree(settings(plain)?, Deepest, plain)
            }
            Self::Weighting(tree) => {
                context_tree(settings(tree)?, Weighting::new(tree.split, tree.depth)?, tree)
            }
            Self::Switching(tree) => {
                context_tree(settings(tree)?, Switching::new(tree.split)?, tree)
            }
            Self::Decomposed(tree) => {
                let settings = TreeSettings { alphabet: 2, ..settings(tree)? };
                let decisions = Tree::new(
                    settings,
                    Weighting::new(tree.split, tree.depth)?,
                    Dirichlet::new(tree.alpha, 2)?,
                )?;
                Ok(Box::new(DecomposedCtw::new(decisions, tree.depth, alphabet)))
            }
            Self::Hierarchical { depth, split } => {
                Ok(Box::new(HierarchicalCtw::new(depth, alphabet, split, max_bytes)?))
            }
            Self::Piecewise { max_starts: 0, .. } => {
                Err(Error::Argument("max_starts must be at least 1".into()))
            }
            Self::Piecewise { prior: ChangePrior::ShamirMerhav { epsilon }, .. }
                if !(1e-9..=10.0).contains(&epsilon) =>
            {
                Err(Error::Argument(format!("epsilon must be from 1e-9 to 10, not {epsilon}")))
            }
            Self::Piecewise { prior, max_starts } => {
                Ok(Box::new(PiecewiseKt::new(alphabet, prior, max_starts, max_bytes)?))
            }
        }
    }

    /// Writes what sets this recipe apart from others. Coded and saved data depend on it.
    pub(super) fn describe(self, out: &mut StateWriter) {
        let tree = |tree: TreeRecipe| (tree.depth.into(), [tree.alpha, tree.split, tree.discount]);
        let (kind, (size, numbers)) = match self {
            Self::Markov { order } => (0u8, (u64::from(order), [0.0; 3])),
            Self::Weighting(recipe) => (1, tree(recipe)),
            Self::Switching(recipe) => (2, tree(recipe)),
            Self::Decomposed(recipe) => (3, tree(recipe)),
            Self::Hierarchical { depth, split } => (5, (depth.into(), [0.0, split, 0.0])),
            Self::Piecewise { prior, max_starts } => {
                let epsilon =
                    if let ChangePrior::ShamirMerhav { epsilon } = prior { epsilon } else { 0.0 };
                (4, (max_starts as u64, [epsilon, 0.0, 0.0]))
            }
        };
        out.integer(kind);
        out.integer(size);
        // Adding zero turns -0.0 into 0.0.
        numbers.into_iter().for_each(|number| out.float(number + 0.0));
    }
}

/// Partition tree weighting over copies of `base`.
pub(super) fn partition(
    base: Box<dyn Estimator>,
    alphabet: u32,
    depth: Option<u32>,
    max_bytes: usize,
) -> Result<Box<dyn Estimator>> {
    if let Some(depth) = depth.filter(|&depth| depth > MAX_PTW_DEPTH) {
        return Err(Error::Argument(format!("depth must be at most {MAX_PTW_DEPTH}, not {depth}")));
    }
    let any: &dyn Any = &*base;
    Ok(if let Some(kt) = any.downcast_ref::<Kt<2>>() {
        Box::new(Ptw::new(kt.fork()?, alphabet, depth, max_bytes)?)
    } else if let Some(kt) = any.downcast_ref::<Kt<4>>() {
        Box::new(Ptw::new(kt.fork()?, alphabet, depth, max_bytes)?)
    } else {
        Box::new(Ptw::new(base, alphabet, depth, max_bytes)?)
    })
}
