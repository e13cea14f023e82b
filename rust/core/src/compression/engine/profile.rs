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
    Fastest,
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
    /// From this chance of a right match, in units of 2⁻³², the tree is skipped.
    pub(super) sure: u32,
    pub(super) tree: TreeRule,
    pub(super) mixer: MixerRule,
}

impl Profile {
    pub fn for_level(level: u8) -> Result<&'static Self> {
        match level {
            1..=2 => Ok(&FASTEST),
            3..=4 => Ok(&FAST),
            5..=6 => Ok(&BALANCED),
            7..=9 => Ok(&BEST),
            _ => Err(Error::Argument(format!("level must be from 1 to 9, not {level}"))),
        }
    }

    pub fn with_id(id: u8) -> Option<&'static Self> {
        [&FASTEST, &FAST, &BALANCED, &BEST].into_iter().find(|profile| profile.id == id)
    }
}

const fn wrong_once_in(times: u32) -> u32 {
    u32::MAX - u32::MAX / times
}

/// Levels 1 and 2.
pub(super) struct Fastest;

impl Shape for Fastest {
    const ROWS: &[Row] = &[root(Order(1)), child(Order(3))];
    const SET_GROUPS: usize = 1;

    #[inline(always)]
    fn profile() -> &'static Profile {
        &FASTEST
    }
}

static FASTEST: Profile = Profile {
    id: 1,
    lowest_level: 1,
    memory_log: 24,
    shape: ShapeName::Fastest,
    lines_per_quad: 4,
    sure: wrong_once_in(4),
    tree: TreeRule::new(
        93,
        76,
        &[NodeRule::new(109, 507, 17, 0, 200), NodeRule::new(255, 211, 22, 143, 0)],
    ),
    mixer: MixerRule { weights: &[993, 7555], rate: 60, boost: 1430, boost_bytes: 2483 },
};

/// Levels 3 and 4.
pub(super) struct Fast;

impl Shape for Fast {
    const ROWS: &[Row] = &[root(Order(0)), child(Order(1)), child(Order(2)), child(Order(4))];
    const SET_GROUPS: usize = 1;

    #[inline(always)]
    fn profile() -> &'static Profile {
        &FAST
    }
}

static FAST: Profile = Profile {
    id: 2,
    lowest_level: 3,
    memory_log: 26,
    shape: ShapeName::Fast,
    lines_per_quad: 6,
    sure: wrong_once_in(5),
    tree: TreeRule::new(
        55,
        83,
        &[
            NodeRule::new(92, 425, 12, 0, 218),
            NodeRule::new(108, 721, 22, 60, 200),
            NodeRule::new(178, 358, 19, 121, 200),
            NodeRule::new(255, 211, 29, 121, 0),
        ],
    ),
    mixer: MixerRule { weights: &[960, 9530], rate: 104, boost: 745, boost_bytes: 3973 },
};

/// Levels 5 and 6.
pub(super) struct Balanced;

impl Shape for Balanced {
    const ROWS: &[Row] =
        &[root(Order(0)), child(Order(1)), child(Order(2)), child(Order(4)), root(Expected(0xff))];
    const SET_GROUPS: usize = 2;

    #[inline(always)]
    fn profile() -> &'static Profile {
        &BALANCED
    }
}

static BALANCED: Profile = Profile {
    id: 3,
    lowest_level: 5,
    memory_log: 27,
    shape: ShapeName::Balanced,
    lines_per_quad: 8,
    sure: wrong_once_in(16),
    tree: TreeRule::new(
        46,
        29,
        &[
            NodeRule::new(155, 300, 17, 0, 218),
            NodeRule::new(129, 605, 31, 60, 238),
            NodeRule::new(178, 426, 19, 121, 200),
            NodeRule::new(255, 299, 17, 172, 0),
            NodeRule::new(226, 300, 14, 50, 0),
        ],
    ),
    mixer: MixerRule { weights: &[806, 9530, 1000], rate: 104, boost: 525, boost_bytes: 3973 },
};

/// Levels 7 to 9.
pub(super) struct Best;

impl Shape for Best {
    const ROWS: &[Row] = &[
        root(Order(0)),
        child(Order(1)).tapped(),
        child(Order(2)).tapped(),
        child(Order(3)).tapped(),
        child(Order(4)).tapped(),
        child(Order(6)),
        root(Word).tapped(),
        child(WordPair),
        root(Sparse(0xff00)),
        child(Sparse(0xff_ff00)),
        root(Column),
        root(Above),
        root(Expected(0xff)),
    ];
    const SET_GROUPS: usize = 3;

    #[inline(always)]
    fn profile() -> &'static Profile {
        &BEST
    }
}

static BEST: Profile = Profile {
    id: 4,
    lowest_level: 7,
    memory_log: 29,
    shape: ShapeName::Best,
    lines_per_quad: 20,
    sure: wrong_once_in(200),
    tree: TreeRule::new(
        78,
        90,
        &[
            NodeRule::new(184, 300, 68, 0, 168),
            NodeRule::new(183, 426, 62, 60, 200),
            NodeRule::new(212, 300, 38, 60, 200),
            NodeRule::new(202, 357, 57, 60, 200),
            NodeRule::new(190, 300, 20, 60, 250),
            NodeRule::new(250, 300, 12, 60, 0),
            NodeRule::new(250, 300, 8, 30, 250),
            NodeRule::new(255, 211, 24, 42, 0),
            NodeRule::new(229, 300, 34, 244, 200),
            NodeRule::new(255, 211, 96, 60, 0),
            NodeRule::new(176, 300, 12, 491, 0),
            NodeRule::new(250, 275, 12, 491, 0),
            NodeRule::new(250, 252, 24, 346, 0),
        ],
    ),
    mixer: MixerRule {
        weights: &[600, 2466, 333, 333, 333, 1351, 1917, 280, 1351, 397, 952, 952],
        rate: 60,
        boost: 250,
        boost_bytes: 5000,
    },
};
