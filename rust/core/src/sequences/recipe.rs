//! The estimators' settings, checked and turned into the estimator that suits them.

use std::any::Any;

use super::estimator::Estimator;
use super::estimators::context_tree::TreeModel;
use super::estimators::decomposed::Decomposed;
use super::estimators::history::SequenceRule;
use super::estimators::kt::Kt;
use super::estimators::partition::{Base, MAX_DEPTH, Partition};
use super::estimators::piecewise::{ChangePrior, Piecewise};
use crate::support::saving::Writer;
use crate::tree::{
    Binary, Deepest, Dense, MAX_CONTEXT_BITS, Settings, Sparse, Switching, Tree, Weighting,
};
use crate::{Error, Result};

/// The largest alphabet.
pub const MAX_ALPHABET: u32 = 1 << 31;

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

/// An estimator that stands alone.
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
    /// Weighting over change points.
    Piecewise {
        /// The chance of a change.
        prior: ChangePrior,
        /// How many starts of the current piece are kept.
        max_starts: usize,
    },
}

fn tree_model<R: SequenceRule>(
    settings: Settings,
    rule: R,
    depth: u32,
) -> Result<Box<dyn Estimator>> {
    Ok(match settings.alphabet {
        2 => Box::new(TreeModel::new(Tree::<Binary, R>::new(settings, rule)?, depth)),
        4 => Box::new(TreeModel::new(Tree::<Dense<4>, R>::new(settings, rule)?, depth)),
        _ => Box::new(TreeModel::new(Tree::<Sparse, R>::new(settings, rule)?, depth)),
    })
}

impl Recipe {
    pub(super) fn build(self, alphabet: u32, max_bytes: usize) -> Result<Box<dyn Estimator>> {
        if !(2..=MAX_ALPHABET).contains(&alphabet) {
            let why = format!("an alphabet has from 2 to {MAX_ALPHABET} symbols, not {alphabet}");
            return Err(Error::Argument(why));
        }
        let width = (alphabet - 1).ilog2() + 1;
        let settings = |TreeRecipe { depth, alpha, discount, .. }| {
            let most = MAX_CONTEXT_BITS / width;
            if depth > most {
                let why =
                    format!("a context of this alphabet has {most} symbols at most, not {depth}");
                return Err(Error::Argument(why));
            }
            Ok(Settings { alphabet, width, alpha, discount, max_bytes })
        };
        match self {
            Self::Markov { order: 0 } if alphabet == 2 => Ok(Box::new(Kt::<2>::new())),
            Self::Markov { order: 0 } if alphabet == 4 => Ok(Box::new(Kt::<4>::new())),
            Self::Markov { order } => {
                let plain = TreeRecipe { depth: order, alpha: 0.5, split: 1.0, discount: 0.0 };
                tree_model(settings(plain)?, Deepest, order)
            }
            Self::Weighting(tree) => {
                tree_model(settings(tree)?, Weighting::new(tree.split, tree.depth)?, tree.depth)
            }
            Self::Switching(tree) => {
                tree_model(settings(tree)?, Switching::new(tree.split)?, tree.depth)
            }
            Self::Decomposed(tree) => {
                let settings = Settings { alphabet: 2, ..settings(tree)? };
                let decisions = Tree::new(settings, Weighting::new(tree.split, tree.depth)?)?;
                Ok(Box::new(Decomposed::new(decisions, tree.depth, alphabet)))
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
                Ok(Box::new(Piecewise::new(alphabet, prior, max_starts, max_bytes)?))
            }
        }
    }

    /// Writes what sets this recipe apart from others. Coded and saved data depend on it.
    pub(super) fn describe(self, out: &mut Writer) {
        let tree = |tree: TreeRecipe| (tree.depth.into(), [tree.alpha, tree.split, tree.discount]);
        let (kind, (size, numbers)) = match self {
            Self::Markov { order } => (0u8, (u64::from(order), [0.0; 3])),
            Self::Weighting(recipe) => (1, tree(recipe)),
            Self::Switching(recipe) => (2, tree(recipe)),
            Self::Decomposed(recipe) => (3, tree(recipe)),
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
    if let Some(depth) = depth.filter(|&depth| depth > MAX_DEPTH) {
        return Err(Error::Argument(format!("depth must be at most {MAX_DEPTH}, not {depth}")));
    }
    let any: &dyn Any = &*base;
    Ok(if let Some(kt) = any.downcast_ref::<Kt<2>>() {
        Box::new(Partition::new(kt.fork()?, alphabet, depth, max_bytes)?)
    } else if let Some(kt) = any.downcast_ref::<Kt<4>>() {
        Box::new(Partition::new(kt.fork()?, alphabet, depth, max_bytes)?)
    } else {
        Box::new(Partition::new(base, alphabet, depth, max_bytes)?)
    })
}
