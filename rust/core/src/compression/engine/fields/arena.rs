//! All of a field model in one block of memory, which is also its saved form.
//!
//! The sizes of its parts decide what is forgotten, so they are in the format.

use bytemuck::{cast_slice, cast_slice_mut, from_bytes, from_bytes_mut};

use super::state::FieldState;
use crate::compression::engine::matching::{HistoryView, Reach};
use crate::compression::engine::tree::{CompactTables, LineGroup};
use crate::vector::Lanes;

const _: () = assert!(cfg!(target_endian = "little"), "saved models are read in place");

/// That of every field model.
pub const REACH: Reach = Reach::SHORT;

const HOLDS: &str = "the arena holds its layout";

/// The sizes of a model's parts in bytes, in their order. All are multiples of 64.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ArenaLayout {
    /// The [`FieldState`], and then the mixer's weights.
    pub fixed: u32,
    /// Only in a dictionary: which slots have the lines that it has kept.
    pub groups: u32,
    /// These three are hash tables, and powers of two, but for a dictionary's lines.
    pub lines: u32,
    pub runs: u32,
    pub index: u32,
    /// The history, and then as much again for its trust, which a dictionary may leave out.
    pub window: u32,
    pub trust: u32,
}

/// A model's parts, to code with.
pub struct ArenaParts<'a> {
    pub state: &'a mut FieldState,
    pub weights: &'a mut [Lanes],
    pub groups: &'a mut [LineGroup],
    pub lines: &'a mut [Lanes],
    pub runs: &'a mut [u16],
    pub index: &'a mut [u32],
    pub bytes: &'a mut [u8],
    pub trust: &'a mut [u8],
}

/// A model's parts, to read.
#[derive(Clone, Copy)]
pub struct ArenaView<'a> {
    pub state: &'a FieldState,
    pub tables: CompactTables<'a>,
    pub history: HistoryView<'a>,
    pub trust: &'a [u8],
}

impl ArenaLayout {
    /// The smallest model whose mixer has so many `weights`.
    pub fn least(weights: usize) -> Self {
        let fixed = (size_of::<FieldState>() + weights * size_of::<Lanes>()).next_multiple_of(64);
        Self {
            fixed: fixed as u32,
            groups: 0,
            lines: 2048,
            runs: 2048,
            index: 1024,
            window: 512,
            trust: 512,
        }
    }

    /// The largest model within `memory`, a power of two.
    pub fn most(self, memory: usize) -> Self {
        let lines = if memory < 256 << 10 { memory / 4 } else { memory / 2 };
        let runs = if memory < 4 << 20 { memory / 8 } else { memory / 4 };
        let index = memory / 16;
        let window =
            ((memory - self.fixed as usize - lines - runs - index) / 2).min(REACH.window());
        let [lines, runs, index, window] =
            [lines, runs, index, window & !63].map(|size| size as u32);
        Self { fixed: self.fixed, groups: 0, lines, runs, index, window, trust: window }
    }

    /// Whether a model that starts as `least` could have this layout.
    pub fn is_sound(self, least: Self) -> bool {
        let tables = [(self.runs, least.runs), (self.index, least.index)];
        self.fixed == least.fixed
            && tables.iter().all(|&(size, least)| size.is_power_of_two() && size >= least)
            && self.lines.is_multiple_of(64)
            && match self.groups {
                0 => self.lines.is_power_of_two() && self.lines >= least.lines,
                groups => groups.is_power_of_two() && groups >= 64 && self.lines > 0,
            }
            && (self.trust == self.window || self.trust == 0 && self.groups > 0)
            && self.window.is_multiple_of(64)
            && (least.window..=REACH.window() as u32).contains(&self.window)
    }

    /// Whether it has no part larger than in `most`.
    pub fn fits(self, most: Self) -> bool {
        self.sizes().into_iter().zip(most.sizes()).all(|(size, most)| size <= most)
    }

    fn sizes(self) -> [usize; 7] {
        [self.fixed, self.groups, self.lines, self.runs, self.index, self.window, self.trust]
            .map(|size| size as usize)
    }

    pub fn total(self) -> usize {
        self.sizes().iter().sum()
    }

    #[inline(always)]
    pub fn parts(self, mut arena: &mut [u8]) -> ArenaParts<'_> {
        let mut next = |size| arena.split_off_mut(..size as usize).expect(HOLDS);
        let (state, weights) = next(self.fixed).split_at_mut(size_of::<FieldState>());
        ArenaParts {
            state: from_bytes_mut(state),
            weights: cast_slice_mut(weights),
            groups: cast_slice_mut(next(self.groups)),
            lines: cast_slice_mut(next(self.lines)),
            runs: cast_slice_mut(next(self.runs)),
            index: cast_slice_mut(next(self.index)),
            bytes: next(self.window),
            trust: next(self.trust),
        }
    }

    #[inline(always)]
    pub fn view(self, mut arena: &[u8]) -> ArenaView<'_> {
        let mut next = |size| arena.split_off(..size as usize).expect(HOLDS);
        let state: &FieldState = from_bytes(&next(self.fixed)[..size_of::<FieldState>()]);
        let end = self.window.min(state.track.end) as usize;
        ArenaView {
            state,
            tables: CompactTables {
                groups: cast_slice(next(self.groups)),
                lines: cast_slice(next(self.lines)),
                runs: cast_slice(next(self.runs)),
            },
            history: HistoryView {
                index: cast_slice(next(self.index)),
                bytes: &next(self.window)[..end],
                reach: REACH,
            },
            trust: next(self.trust).get(..end).unwrap_or_default(),
        }
    }

    /// Spreads a model over the `grown` layout, in place. A table's contents are repeated, so that
    /// every key's low bits still lead to its entry.
    pub fn grow(self, grown: Self, arena: &mut [u8]) {
        let (mut from, mut to) = (self.total(), grown.total());
        for (old, new) in self.sizes().into_iter().zip(grown.sizes()).skip(2).rev() {
            (from, to) = (from - old, to - new);
            for done in (0..new).step_by(old) {
                let source = if done == 0 { from } else { to };
                arena.copy_within(source..source + old.min(new - done), to + done);
            }
        }
    }
}
