//! The contexts that a tree can be conditioned on, and the state from which they are computed.

use std::hint::select_unpredictable;

/// A function of the bytes so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContextKind {
    /// The last 0 to 6 bytes.
    Order(u32),
    /// The last 6 bytes under a mask, the latest in the lowest bits.
    Sparse(u64),
    /// The current word without case; between words, the last byte.
    Word,
    /// That and the word before.
    WordPair,
    /// The byte that the match predicts, and the last 5 bytes under a mask.
    Expected(u64),
    /// The byte one record back, and the place in the record.
    Column,
    /// The bytes one and two records back, and parts of their neighbours.
    Above,
    /// The byte that the match predicts, and the last 7 without their letters and digits. Only the
    /// field model has it.
    Marks,
    /// Something about the present field, which only version 2's profiles follow.
    Field(FieldContext),
}

/// A context that knows a message's fields. A *token* is a run of letters and digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldContext {
    /// The field's name, and the place in its value.
    Place,
    /// Those, and how the value compares with the field's last one and with the match.
    Shape,
    /// Those, and the byte at this place in the last value.
    LastValue,
    /// The field's name, and the token so far.
    Values,
    /// The message so far without its numbers, and the token so far.
    Skeleton,
    /// The token so far, and the one before.
    TokenPair,
    /// The last value's byte and how many follow it, in any field.
    Counting,
}

impl ContextKind {
    /// Whether [`RecentBytes`] alone decides it, so that its lines can be fetched early.
    pub const fn is_known_early(self) -> bool {
        !matches!(self, Self::Expected(_) | Self::Column | Self::Above)
    }
}

/// Which of the optional state a profile's contexts need, so that the rest is not kept up.
#[derive(Clone, Copy)]
pub struct ContextNeeds {
    words: bool,
    stride: bool,
}

impl ContextNeeds {
    pub const NONE: Self = Self { words: false, stride: false };

    /// These needs and those of `context`.
    pub const fn and(self, context: ContextKind) -> Self {
        Self {
            words: self.words || matches!(context, ContextKind::Word | ContextKind::WordPair),
            stride: self.stride || matches!(context, ContextKind::Column | ContextKind::Above),
        }
    }
}

/// The state that most contexts are read from. It is small enough to stay in registers.
#[derive(Clone, Copy, Default)]
pub struct RecentBytes {
    /// The last 16 bytes, the latest in the lowest bits.
    pub last: u128,
    /// Hashes of the current word (0 between words) and of the one before.
    word: u32,
    previous_word: u32,
}

impl RecentBytes {
    #[inline(always)]
    pub fn recent(&self) -> u64 {
        self.last as u64
    }

    #[inline(always)]
    pub fn last_bytes(recent: u64, count: u32) -> u64 {
        recent & ((1 << (8 * count)) - 1)
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8, stride: &mut StrideDetector, needs: ContextNeeds) {
        self.last = self.last << 8 | u128::from(byte);
        if needs.words {
            let letter = LETTERS[usize::from(byte)];
            let longer = (self.word.rotate_left(5) ^ u32::from(letter)).wrapping_mul(0x2f0b_4a87);
            let ended = (letter == 0) & (self.word != 0);
            self.previous_word = select_unpredictable(ended, self.word, self.previous_word);
            self.word = select_unpredictable(letter == 0, 0, longer);
        }
        if needs.stride {
            stride.push(byte);
        }
    }

    /// The value of `context` after `history`, where the match predicts `expected`.
    #[inline(always)]
    pub fn value(
        &self,
        context: ContextKind,
        stride: &StrideDetector,
        history: &[u8],
        expected: u8,
    ) -> u64 {
        let recent = self.recent();
        let word = select_unpredictable(self.word == 0, recent & 0xff, self.word.into());
        let length = usize::from(stride.length);
        match context {
            ContextKind::Order(bytes) => Self::last_bytes(recent, bytes),
            ContextKind::Sparse(mask) => recent & mask,
            ContextKind::Word => word,
            ContextKind::WordPair => word ^ u64::from(self.previous_word) << 8,
            ContextKind::Expected(mask) => (recent & mask) << 8 | u64::from(expected),
            ContextKind::Column => {
                back(history, length) | u64::from(stride.column) << 8 | (length as u64) << 24
            }
            ContextKind::Above => {
                let neighbours = back(history, length.wrapping_sub(1)) >> 6 | (recent & 15) << 2;
                back(history, length) | back(history, 2 * length) << 8 | neighbours << 16
            }
            ContextKind::Marks | ContextKind::Field(_) => {
                unreachable!("only the field model has these")
            }
        }
    }
}

/// Each letter in lower case, and 0 for other bytes. All that is not ASCII counts as a letter.
static LETTERS: [u8; 256] = {
    let mut letters = [0; 256];
    let mut byte = u8::MAX;
    while byte > 0 {
        if byte.is_ascii_alphabetic() || !byte.is_ascii() {
            letters[byte as usize] = byte.to_ascii_lowercase();
        }
        byte -= 1;
    }
    letters
};

/// The byte `distance` back from the end, or 0.
#[inline(always)]
fn back(history: &[u8], distance: usize) -> u64 {
    history.get(history.len().wrapping_sub(distance)).copied().unwrap_or(0).into()
}

/// Guesses a record length: a distance at which byte values keep recurring.
#[derive(Clone)]
pub struct StrideDetector {
    clock: u16,
    /// For each byte value, when it was last seen and how long before that.
    occurrences: [(u16, u16); 256],
    candidate: u16,
    length: u16,
    column: u16,
}

impl StrideDetector {
    pub const START: Self =
        Self { clock: 0, occurrences: [(0, 0); 256], candidate: 0, length: 1, column: 0 };

    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.clock = self.clock.wrapping_add(1);
        let (seen, last_gap) = self.occurrences[usize::from(byte)];
        let gap = self.clock.wrapping_sub(seen);
        self.occurrences[usize::from(byte)] = (self.clock, gap);
        self.column = select_unpredictable(self.column + 1 >= self.length, 0, self.column + 1);
        if (gap == last_gap) & (gap > 2) {
            if gap == self.candidate && gap != self.length {
                (self.length, self.column) = (gap, 0);
            }
            self.candidate = gap;
        }
    }
}
