//! What a node may be conditioned on, kept up to date byte by byte.

use std::hint::select_unpredictable;

/// A function of the bytes so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Context {
    /// The last 0 to 8 bytes.
    Order(u32),
    /// The last 8 bytes under a mask, the latest in the lowest bits.
    Sparse(u64),
    /// The current word without case; between words, the last byte.
    Word,
    /// That and the word before.
    WordPair,
    /// That and the word two before.
    WordSkip,
    /// The byte that the match predicts, and the last bytes under a mask.
    Expected(u64),
    /// The byte one record back, and the place in the record.
    Column,
    /// The bytes around the one a record back, and the last byte.
    Above,
}

/// The state that contexts are read from.
#[derive(Clone)]
pub struct Past {
    /// The last 8 bytes, the latest in the lowest bits.
    pub recent: u64,
    /// Hashes of the current word (0 between words) and the two before.
    words: [u32; 3],
    records: Records,
}

/// Guesses a record length: a distance at which one byte value has just recurred twice running.
#[derive(Clone)]
struct Records {
    clock: u16,
    /// For each byte value, when it was last seen and how long before that.
    sightings: [(u16, u16); 256],
    candidate: u16,
    length: u16,
    column: u16,
}

impl Past {
    pub const START: Self = Self {
        recent: 0,
        words: [0; 3],
        records: Records { clock: 0, sightings: [(0, 0); 256], candidate: 0, length: 1, column: 0 },
    };

    #[inline(always)]
    pub fn push(&mut self, byte: u8, words: bool, records: bool) {
        self.recent = self.recent << 8 | u64::from(byte);
        if words {
            let [current, last, before] = self.words;
            let letter = byte.is_ascii_alphabetic() | (byte >= 128);
            let ended = !letter & (current != 0);
            let folded = if byte < 128 { byte | 32 } else { byte };
            let longer = (current.rotate_left(5) ^ u32::from(folded)).wrapping_mul(0x2f0b_4a87);
            self.words = [
                select_unpredictable(letter, longer, 0),
                select_unpredictable(ended, current, last),
                select_unpredictable(ended, last, before),
            ];
        }
        if records {
            self.records.push(byte);
        }
    }

    /// The value of `context` after `history`, where the match predicts `expected`.
    #[inline(always)]
    pub fn value(&self, context: Context, history: &[u8], expected: u16) -> u64 {
        let last = self.recent & 0xff;
        let word = select_unpredictable(self.words[0] == 0, last, self.words[0].into());
        let Records { length, column, .. } = self.records;
        let above = history.len().wrapping_sub(length.into());
        match context {
            Context::Order(bytes) => self.recent & !u64::MAX.unbounded_shl(8 * bytes),
            Context::Sparse(mask) => self.recent & mask,
            Context::Word => word,
            Context::WordPair => word | u64::from(self.words[1]) << 32,
            Context::WordSkip => word | u64::from(self.words[2]) << 32,
            Context::Expected(mask) => (self.recent & mask) << 16 | u64::from(expected),
            Context::Column => {
                byte_at(history, above) | u64::from(column) << 8 | u64::from(length) << 24
            }
            Context::Above => {
                let twice_above = byte_at(history, above.wrapping_sub(length.into()));
                byte_at(history, above)
                    | (byte_at(history, above.wrapping_add(1)) >> 6) << 8
                    | twice_above << 16
                    | (last & 15) << 24
            }
        }
    }
}

#[inline(always)]
fn byte_at(history: &[u8], at: usize) -> u64 {
    history.get(at).copied().unwrap_or(0).into()
}

impl Records {
    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.clock = self.clock.wrapping_add(1);
        let (seen, last_gap) = self.sightings[usize::from(byte)];
        let gap = self.clock.wrapping_sub(seen);
        self.sightings[usize::from(byte)] = (self.clock, gap);
        self.column = select_unpredictable(self.column + 1 >= self.length, 0, self.column + 1);
        if (gap == last_gap) & (gap > 2) {
            if gap == self.candidate && gap != self.length {
                (self.length, self.column) = (gap, 0);
            }
            self.candidate = gap;
        }
    }
}
