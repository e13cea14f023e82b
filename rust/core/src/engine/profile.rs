//! The profiles: frozen settings of the one engine. Coded data names its profile by id, so a
//! released profile never changes. A level may come to point at a new one.

use super::contexts::Context::*;
use super::mixer::MixerRule;
use super::node::{NodeRule, TreeRule};
use super::shape::{Row, Shape, child, root};
use crate::{Error, Result};

/// The level used where none is given.
pub const DEFAULT_LEVEL: u8 = 5;

/// Which compiled [`Shape`] a profile runs on.
#[derive(Clone, Copy)]
pub(super) enum ShapeName {
    Fast,
    Balanced,
    Best,
}

pub struct Profile {
    pub id: u8,
    /// The lowest level that is as slow.
    pub lowest_level: u8,
    /// The binary logarithm of the most memory that a model takes.
    pub memory_log: u8,
    pub(super) shape: ShapeName,
    /// Lines in the arena for every four bytes that have gone through the tree.
    pub(super) lines_per_quad: usize,
    /// How many bytes the match index is keyed on.
    pub(super) shortest_match: u32,
    /// From this chance of a right match, in units of 2⁻³², the tree is skipped.
    pub(super) sure: u32,
    pub(super) tree: TreeRule,
    pub(super) mixer: MixerRule,
}

impl Profile {
    pub fn for_level(level: u8) -> Result<&'static Self> {
        match level {
            1..=3 => Ok(&FAST),
            4..=6 => Ok(&BALANCED),
            7..=9 => Ok(&BEST),
            _ => Err(Error::Argument(format!("level must be from 1 to 9, not {level}"))),
        }
    }

    pub fn with_id(id: u8) -> Option<&'static Self> {
        [&FAST, &BALANCED, &BEST].into_iter().find(|profile| profile.id == id)
    }
}

const fn wrong_once_in(times: u32) -> u32 {
    u32::MAX - u32::MAX / times
}

/// Levels 1 to 3.
pub(super) struct Fast;

impl Shape for Fast {
    const ROWS: &[Row] = &[root(Order(0)), child(Order(1)), child(Order(3))];
    const SET_GROUPS: usize = 1;

    #[inline(always)]
    fn profile() -> &'static Profile {
        &FAST
    }
}

static FAST: Profile = Profile {
    id: 1, lowest_level: 1, memory_log: 25, shape: ShapeName::Fast, lines_per_quad: 4, shortest_match: 6, sure: wrong_once_in(10),
    tree: TreeRule::new(46, 83, &[NodeRule::new(92, 426, 17, 0, 218), NodeRule::new(129, 605, 22, 60, 200), NodeRule::new(178, 426, 38, 85, 200)]),
    mixer: MixerRule { weights: &[1144, 9530], rate: 210, boost: 745, boost_bytes: 2800 },
};

/// Levels 4 to 6.
pub(super) struct Balanced;

impl Shape for Balanced {
    const ROWS: &[Row] = &[root(Order(0)), child(Order(1)), child(Order(2)), child(Order(4))];
    const SET_GROUPS: usize = 2;

    #[inline(always)]
    fn profile() -> &'static Profile {
        &BALANCED
    }
}

static BALANCED: Profile = Profile {
    id: 2, lowest_level: 4, memory_log: 27, shape: ShapeName::Balanced, lines_per_quad: 8, shortest_match: 6, sure: wrong_once_in(30),
    tree: TreeRule::new(46, 83, &[NodeRule::new(130, 300, 17, 0, 218), NodeRule::new(129, 605, 31, 60, 200), NodeRule::new(178, 426, 27, 121, 200), NodeRule::new(255, 299, 34, 172, 0)]),
    mixer: MixerRule { weights: &[806, 9530], rate: 104, boost: 525, boost_bytes: 3973 },
};

/// Levels 7 to 9.
pub(super) struct Best;

impl Shape for Best {
    const ROWS: &[Row] = &[root(Order(0)), child(Order(1)), child(Order(2)).tapped(), child(Order(3)), child(Order(4)).tapped(), child(Order(6)), root(Word), child(WordPair), root(Sparse(0xff00)), child(Sparse(0xff_ff00)), root(Above), root(Expected(0x0ff))];
    const SET_GROUPS: usize = 3;

    #[inline(always)]
    fn profile() -> &'static Profile {
        &BEST
    }
}

static BEST: Profile = Profile {
    id: 3, lowest_level: 7, memory_log: 29, shape: ShapeName::Best, lines_per_quad: 48, shortest_match: 5, sure: wrong_once_in(200),
    tree: TreeRule::new(111, 90, &[NodeRule::new(184, 300, 48, 0, 200), NodeRule::new(154, 300, 88, 60, 141), NodeRule::new(178, 300, 54, 85, 200), NodeRule::new(255, 300, 16, 42, 141), NodeRule::new(226, 300, 57, 60, 250), NodeRule::new(250, 300, 12, 60, 0), NodeRule::new(250, 300, 12, 21, 200), NodeRule::new(255, 211, 17, 60, 0), NodeRule::new(250, 300, 12, 85, 200), NodeRule::new(255, 300, 48, 60, 0), NodeRule::new(250, 300, 24, 244, 0), NodeRule::new(250, 211, 17, 244, 0)]),
    mixer: MixerRule { weights: &[600, 3000, 500, 1008, 2029, 1008, 710, 1008], rate: 49, boost: 300, boost_bytes: 8000 },
};
