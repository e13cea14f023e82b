//! The part of a profile that the kernel is compiled for: its trees and its mixer's size.

use super::contexts::Context;
use super::profile::Profile;

pub const MAX_ROWS: usize = 16;
pub const MAX_INPUTS: usize = 20;

/// One depth of a context tree. A shape lists its trees in turn, each from the root down.
#[derive(Clone, Copy)]
pub struct Row {
    pub context: Context,
    /// Whether this context refines the row before it.
    pub is_child: bool,
    /// Whether the mixer sees this depth's own estimate, beside each tree's weighted one.
    pub tapped: bool,
}

pub const fn root(context: Context) -> Row {
    Row { context, is_child: false, tapped: false }
}

pub const fn child(context: Context) -> Row {
    Row { is_child: true, ..root(context) }
}

impl Row {
    pub const fn tapped(self) -> Self {
        Self { tapped: true, ..self }
    }
}

/// Runs the body for each row of the shape, unrolled, so that all that depends on the row is
/// settled at compile time.
macro_rules! each_row {
    ($row:ident in $shape:ty, $body:block) => {
        each_row!(@ $row, $shape, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($row:ident in $shape:ty, deepest first, $body:block) => {
        each_row!(@ $row, $shape, $body, 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0)
    };
    (@ $row:ident, $shape:ty, $body:block, $($index:literal)*) => {$(
        if const { $index < <$shape>::ROWS.len() } {
            let $row: usize = $index;
            $body
        }
    )*};
}
pub(super) use each_row;

macro_rules! count_rows {
    ($pattern:pat) => {{
        let (mut total, mut row) = (0, 0);
        while row < Self::ROWS.len() {
            total += matches!(Self::ROWS[row], $pattern) as usize;
            row += 1;
        }
        total
    }};
}

pub trait Shape {
    const ROWS: &[Row];
    /// How many groups of weight sets the mixer uses.
    const SET_GROUPS: usize;

    /// The mixer's inputs: the match, then each row's tree if it is a root and its tap if it has one.
    const INPUTS: usize =
        1 + count_rows!(Row { is_child: false, .. }) + count_rows!(Row { tapped: true, .. });
    const WORDS: bool = 0 < count_rows!(Row { context: Context::Word | Context::WordPair, .. });
    const RECORDS: bool = 0 < count_rows!(Row { context: Context::Column | Context::Above, .. });
    /// The depth of the first tree.
    const MAIN_ROWS: usize = {
        let mut rows = 1;
        while rows < Self::ROWS.len() && Self::ROWS[rows].is_child {
            rows += 1;
        }
        rows
    };

    /// The profile that runs on this shape. Its numbers are compiled in too.
    fn profile() -> &'static Profile;

    #[inline(always)]
    fn is_empty_context(row: usize) -> bool {
        matches!(Self::ROWS[row].context, Context::Order(0))
    }

    #[inline(always)]
    fn has_child(row: usize) -> bool {
        row + 1 < Self::ROWS.len() && Self::ROWS[row + 1].is_child
    }
}
