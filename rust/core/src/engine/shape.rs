//! The part of a profile that the kernel is compiled for: its trees and its mixer's size.

use super::contexts::Context;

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
    const WORDS: bool =
        0 < count_rows!(Row { context: Context::Word | Context::WordPair | Context::WordSkip, .. });
    const RECORDS: bool = 0 < count_rows!(Row { context: Context::Column | Context::Above, .. });
    /// The depth of the first tree.
    const MAIN_ROWS: usize = {
        let mut rows = 1;
        while rows < Self::ROWS.len() && Self::ROWS[rows].is_child {
            rows += 1;
        }
        rows
    };

    #[inline(always)]
    fn has_child(row: usize) -> bool {
        row + 1 < Self::ROWS.len() && Self::ROWS[row + 1].is_child
    }
}
