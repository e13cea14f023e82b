//! Spells each byte in nibbles, so that those that messages vary most take the fewest.
//!
//! A digit is one nibble, its value. Letters and common marks are two: a group from 10 to 14, and
//! the place in it. Any other byte is three: 15, and then its own two. In binary data every
//! byte is just its own two.

use crate::compression::engine::tree::NO_NIBBLE;

const GROUPS: &[u8; 80] =
    b"abcdefghijklmnopqrstuvwxyz_-/@$%ABCDEFGHIJKLMNOPQRSTUVWXYZ<>+#'; ,.:\"=\n\r{}[]()\t\xff";

const FIRST_GROUP: usize = 10;
const ESCAPE: usize = 15;

/// The prefix that follows an escape, and the first of those that follow the nibble after it.
pub const ESCAPED: usize = 6;
const LAST_NIBBLE: usize = 7;

/// A byte's nibbles, the first lowest, at eight bits each.
#[derive(Clone, Copy)]
pub struct ByteSpelling(u32);

/// Those in text, and then those in binary data.
static SPELLINGS: [u32; 512] = {
    let mut spellings = [0; 512];
    let mut byte = 0;
    while byte < 256 {
        spellings[byte] = match byte as u8 {
            b'0'..=b'9' => byte & 15,
            _ => ESCAPE | byte >> 4 << 8 | (byte & 15) << 16,
        } as u32;
        spellings[256 + byte] = (byte >> 4 | (byte & 15) << 8) as u32;
        byte += 1;
    }
    let mut place = 0;
    while place < GROUPS.len() {
        spellings[GROUPS[place] as usize] = ((FIRST_GROUP + place / 16) | (place % 16) << 8) as u32;
        place += 1;
    }
    spellings
};

impl ByteSpelling {
    const NONE: Self = Self(NO_NIBBLE as u32 * 0x01_0101);

    #[inline(always)]
    pub fn of(byte: u8, is_binary: bool) -> Self {
        Self(SPELLINGS[256 * usize::from(is_binary) + usize::from(byte)])
    }

    #[inline(always)]
    pub fn is_text(byte: u8) -> bool {
        Self::of(byte, false).next() != ESCAPE
    }

    /// The next nibble, or [`NO_NIBBLE`].
    #[inline(always)]
    pub fn next(self) -> usize {
        self.0 as usize % 32
    }

    #[inline(always)]
    pub fn rest(self) -> Self {
        Self(self.0 >> 8)
    }

    /// What is left if `nibble` was the next one, and otherwise no nibbles.
    #[inline(always)]
    pub fn after(self, nibble: usize) -> Self {
        std::hint::select_unpredictable(self.next() == nibble, self.rest(), Self::NONE)
    }
}

/// The byte that `nibble` completes after `prefix`, or else the next nibble's prefix.
#[inline(always)]
pub fn spelled(prefix: usize, nibble: usize) -> Result<u8, usize> {
    match prefix {
        0 if nibble < FIRST_GROUP => Ok(b'0' + nibble as u8),
        0 => Err(1 + nibble - FIRST_GROUP),
        1..ESCAPED => Ok(GROUPS[16 * (prefix - 1) + nibble]),
        ESCAPED => Err(LAST_NIBBLE + nibble),
        _ => Ok(((prefix - LAST_NIBBLE) << 4 | nibble) as u8),
    }
}
