//! Follows a message's fields, with no schema.
//!
//! A *token* is a run of letters and digits, and any other byte ends one. A *word* is a token of two
//! or more bytes with no digit. A field is named by the last word and the marks since, which makes
//! it a JSON key, a log's fixed text or a key before `=`. In a table it is named by its column.

/// The kinds of byte that tokens are made of.
pub const LETTER: u8 = 1;
pub const DIGIT: u8 = 2;

/// Each byte's kind, or 0 for one that ends a token.
pub static KINDS: [u8; 256] = {
    let (mut kinds, mut byte) = ([0; 256], 0_u8);
    while byte < 128 {
        kinds[byte as usize] =
            LETTER * byte.is_ascii_alphabetic() as u8 + DIGIT * byte.is_ascii_digit() as u8;
        byte += 1;
    }
    kinds
};

/// Where a message has got to. Names and tokens are hashes.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct FieldCursor {
    pub name: u32,
    /// The message's last 32 words and marks, the older ones in ever fewer bits.
    pub skeleton: u32,
    pub token: u32,
    pub previous_token: u32,
    /// The token's length, and the kinds of byte in it.
    pub offset: u32,
    pub kinds: u32,
    /// How many separators this message has had, and the last one had.
    column: u16,
    columns: u16,
    /// 1 if the last two messages had as many, and two or more.
    is_table: u32,
}

#[inline(always)]
pub fn mix(hash: u32, value: u32) -> u32 {
    (hash.rotate_left(13) ^ value).wrapping_mul(0x9e37_79b1)
}

impl FieldCursor {
    /// Takes the next byte, and says whether a field begins after it.
    #[inline(always)]
    pub fn push(&mut self, byte: u8, is_binary: bool) -> bool {
        let kind = KINDS[usize::from(byte)];
        if is_binary {
            return self.push_binary(byte, kind == LETTER);
        }
        // A number's sign must not rename the fields after it.
        if kind != 0 || (byte == b'-' && self.offset == 0) {
            self.token = mix(self.token, byte.into());
            self.offset = self.offset.wrapping_add(1);
            self.kinds |= u32::from(kind);
            return false;
        }
        let mark = if (b' '..=b'~').contains(&byte) { byte.into() } else { 1 };
        let is_word = (self.kinds == u32::from(LETTER)) & (self.offset >= 2);
        self.name = mix(if is_word { self.token } else { self.name }, mark);
        self.extend_skeleton(if is_word { self.name } else { mark });
        if matches!(byte, b',' | b'\t' | b';' | b'|') {
            self.column = self.column.wrapping_add(1);
            if self.is_table != 0 {
                self.name = mix(self.column.into(), 0);
            }
        }
        if self.offset != 0 {
            self.previous_token = self.token;
        }
        (self.token, self.offset, self.kinds) = (0, 0, 0);
        true
    }

    /// In binary data, a field is all that follows a run of two or more letters, such as a key. Here
    /// `kinds` is the length of the present run, and `previous_token` its hash.
    #[inline(always)]
    fn push_binary(&mut self, byte: u8, is_letter: bool) -> bool {
        let begins_field = !is_letter && self.kinds >= 2;
        if begins_field {
            self.name = mix(self.previous_token, 1);
            self.extend_skeleton(self.name);
            (self.token, self.offset) = (byte.into(), 0);
        } else {
            (self.token, self.offset) = (mix(self.token, byte.into()), self.offset.wrapping_add(1));
        }
        let longer = (self.kinds.wrapping_add(1), mix(self.previous_token, byte.into()));
        (self.kinds, self.previous_token) = if is_letter { longer } else { (0, 0) };
        begins_field
    }

    #[inline(always)]
    fn extend_skeleton(&mut self, part: u32) {
        self.skeleton = (self.skeleton << 1).wrapping_add(mix(0, part) >> 8);
    }

    /// Begins the next message.
    #[inline(always)]
    pub fn restart(&mut self) {
        let is_table = u32::from(self.column == self.columns && self.column >= 2);
        *self = Self { columns: self.column, is_table, ..bytemuck::Zeroable::zeroed() };
    }
}
