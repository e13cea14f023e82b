//! Context tree weighting in fixed point, for the 15 decisions of a nibble at once.
//!
//! # The recursion
//!
//! In textbook CTW each context s has an estimate Pe(s) of the bits that followed it, and a
//! weighted probability
//!
//! ```text
//! Pw(s) = ½·Pe(s) + ½·∏ Pw(child of s),    and Pw(s) = Pe(s) at the greatest depth.
//! ```
//!
//! Only one child, s′, lies on the path of the present context. So with the ratio
//! β(s) = Pe(s) / ∏ Pw(child of s), the next bit x has the probability
//!
//! ```text
//! Pw(x | s) = (β·Pe(x | s) + Pw(x | s′)) / (β + 1)
//!           = Pe(x | s) + w·(Pw(x | s′) − Pe(x | s)),    where w = 1 / (β + 1).
//! ```
//!
//! Once x is known, β is multiplied by Pe(x | s) / Pw(x | s′). That is Bayes' rule for w:
//!
//! ```text
//! w += w·(1 − w)·(Pw(x | s′) − Pe(x | s)) / Pw(x | s).
//! ```
//!
//! A node stores Pe(1 | s), w and a count n of its visits. In the code, `pe` and `pw` are these
//! probabilities of the next bit, and `correction` is Pw − Pe.
//!
//! # Departures from the textbook
//!
//! - A depth adds a byte or more to the context, as its [`TreeRow`] says, and not one bit. Each of
//!   a byte's binary decisions has a tree of its own.
//! - Pe is a moving average, not the Krichevsky–Trofimov estimate. Its rate starts near KT's
//!   1 / (n + 1) and falls to a floor, and is higher after a bit that was badly predicted.
//! - A new node starts from the final prediction, not from ½.
//! - w is multiplied by the child's confidence, n / (n + escape), so a new child has no effect.
//! - w takes a share of Bayes' step, and all depths divide by the final probability in place of
//!   their own Pw, which spares a division each. It stays away from 0 and 1, so it can switch back.
//! - Nodes are found by hashing, and a new context overwrites whichever had its slot.
//!
//! # Papers
//!
//! - Willems, Shtarkov and Tjalkens, "The context-tree weighting method: basic properties", 1995.
//! - Willems and Tjalkens, "Complexity reduction of the context-tree weighting algorithm", 1997,
//!   for β.
//! - Volf, "Weighting techniques in data compression", 2002, for bytes as binary decisions.
//! - Veness, Ng, Hutter and Bowling, "Context tree switching", 2012, for weights that can recover.

mod compact;
mod contexts;
mod lines;
mod node;
mod row;

pub use compact::{CompactStore, CompactTables, FrozenStore, LineGroup, PREFIXES, run_visits};
pub use contexts::{ContextKind, ContextNeeds, FieldContext, RecentBytes, StrideDetector};
pub use lines::{LineKey, LineStore, NodeSource, NodeStore};
pub use node::{Feedback, FeedbackTables, NO_NIBBLE, NodeLine, NodeVector, RowTables, TARGETS};
pub use row::{RowRole, TreeRow};
