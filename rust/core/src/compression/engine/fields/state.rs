//! The part of a field model whose size is fixed. A model starts from a copy of its dictionary's.

use bytemuck::{Pod, Zeroable};

use super::cursor::FieldCursor;
use super::texture::Texture;
use super::trust::HitTables;
use crate::compression::engine::tree::{NodeLine, PREFIXES};

/// Marks a place as one in the dictionary's history, not the model's own.
pub const SHARED: u32 = 1 << 31;

const FIELD_BITS: u32 = 9;

/// By a field's name, where its last value begins.
pub type ValuePlaces = [u32; 1 << FIELD_BITS];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FieldState {
    pub root: [NodeLine; PREFIXES],
    pub values: ValuePlaces,
    pub hits: HitTables,
    pub track: Track,
}

/// What changes with every byte.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Track {
    pub cursor: FieldCursor,
    pub texture: Texture,
    /// Where the match's next byte is.
    pub at: u32,
    /// One bit for each recent byte, the latest lowest, set if the match missed it.
    pub misses: u32,
    /// Where the present field's last value begins.
    pub above: u32,
    /// Where the present message begins.
    pub start: u32,
    /// In a frame, the byte that last stood where a sample of the dictionary ends.
    pub separator: u32,
    /// The length of the history.
    pub end: u32,
    /// How many bytes have gone through the trees, up to 2³² − 1.
    pub tree_bytes: u32,
}

/// Notes that the value of the field `name` begins at `position`, and returns where its last did.
#[inline(always)]
pub fn swap_value(values: &mut ValuePlaces, name: u32, position: usize) -> u32 {
    std::mem::replace(&mut values[(name >> (32 - FIELD_BITS)) as usize], position as u32)
}

impl Track {
    /// Begins a message at `position`. If it `rematches`, the match goes to the start of the last
    /// message, whose time and other leading fields are the nearest to its own.
    #[inline(always)]
    pub fn begin_message(&mut self, values: &mut ValuePlaces, position: usize, rematches: bool) {
        self.cursor.restart();
        self.above = swap_value(values, self.cursor.name, position);
        if rematches {
            (self.at, self.misses) = (self.start, 0);
        }
        self.start = position as u32;
    }

    /// Takes the object whose brace ends at `position` for a message, and moves the match to the last.
    pub fn begin_item(&mut self, values: &mut ValuePlaces, position: usize) {
        self.cursor.restart();
        self.cursor.push(b'{', false);
        self.above = swap_value(values, self.cursor.name, position);
        (self.at, self.misses) = (self.above, 0);
    }
}

impl FieldState {
    /// Changes every place in a history that it holds.
    pub fn move_places(&mut self, moved: impl Fn(u32) -> u32) {
        let Track { at, above, start, .. } = &mut self.track;
        self.values.iter_mut().chain([at, above, start]).for_each(|place| *place = moved(*place));
    }
}
