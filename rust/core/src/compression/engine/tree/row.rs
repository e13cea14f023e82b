//! The description of one depth of a context tree.

use super::contexts::ContextKind;

/// One depth of a context tree. A profile lists its trees in turn, each from the root down.
///
/// Weights in the mixer are in units of 2⁻¹³. All other numbers are in 256ths.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeRow {
    pub context: ContextKind,
    pub role: RowRole,
    /// If this row's own Pe is an input of the mixer too, that input's starting weight.
    pub pe_weight: Option<i32>,
    /// Pe's learning rate on a node's first visit.
    pub first_rate: i32,
    /// After n visits, the rate is about 1 / (n + `prior`) above `last_rate`.
    pub prior: i32,
    /// The rate from 15 visits on.
    pub last_rate: i32,
    /// After n visits, a node's confidence is n / (n + `escape`), as with PPM's escape count.
    pub escape: i32,
    /// The starting weight w of the deeper contexts: the prior probability that a node splits.
    /// It is 0 in a row with no child.
    pub split: i32,
}

/// Where a row stands in its tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowRole {
    /// It begins a tree, whose Pw is an input of the mixer with this starting weight.
    Root { pw_weight: i32 },
    /// It refines the context of the row before it.
    Child,
}

impl TreeRow {
    #[inline(always)]
    pub const fn is_child(&self) -> bool {
        matches!(self.role, RowRole::Child)
    }

    /// The starting weights of the inputs that this row gives the mixer, in their order.
    pub fn input_weights(&self) -> impl Iterator<Item = i32> + Clone {
        let pw_weight = match self.role {
            RowRole::Root { pw_weight } => Some(pw_weight),
            RowRole::Child => None,
        };
        pw_weight.into_iter().chain(self.pe_weight)
    }
}
