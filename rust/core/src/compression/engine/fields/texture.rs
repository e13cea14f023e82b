//! What sort of data a field model has had of late: plain text or binary, and fields or prose.

/// Two levels that drift with the bytes that are hard to predict.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Texture {
    /// Rises with each byte that is not plain text, and falls with the others. The top bit is set
    /// once it is high, until it is low.
    binary: u16,
    /// Rises with each small letter that the match misses, and falls with other misses and with
    /// spans. Its top bit works alike.
    prose: u16,
}

const SET: u16 = 1 << 15;

/// The `level`, with the top bit if it is above `high`, or was set in `before` and is above 0.
#[inline(always)]
fn latched(before: u16, level: u16, high: u16) -> u16 {
    level | if level > if before >= SET { 0 } else { high } { SET } else { 0 }
}

impl Texture {
    #[inline(always)]
    pub fn is_binary(self) -> bool {
        self.binary >= SET
    }

    /// Whether so little repeats that words predict better than fields.
    #[inline(always)]
    pub fn is_prose(self) -> bool {
        self.prose >= SET
    }

    /// Counts a byte that went through the trees.
    #[inline(always)]
    pub fn count_byte(&mut self, is_text: bool) {
        if !is_text || self.binary != 0 {
            let level = self.binary % 1024;
            let level = if is_text { level.saturating_sub(1) } else { (level + 5).min(1023) };
            // A change of spelling loses all that was learned, and a few accents are no reason.
            self.binary = latched(self.binary, level, if self.is_prose() { 1000 } else { 100 });
        }
    }

    /// Counts one of those that the match had wrong, and that came after `before`.
    #[inline(always)]
    pub fn count_miss(&mut self, byte: u8, before: u8) {
        let level = self.prose % 1024;
        let level = match byte {
            b'a'..=b'z' => (level + 1).min(1023),
            // It continues a character of UTF-8.
            0x80..0xc0 if before >= 0x80 => (level + 1).min(1023),
            _ if byte == b' ' || byte.is_ascii_punctuation() => level,
            _ => level.saturating_sub(1),
        };
        self.prose = latched(self.prose, level, 300);
    }

    #[inline(always)]
    pub fn count_span(&mut self, length: usize) {
        let fall = if self.is_binary() { length } else { length / 4 };
        let level = (self.prose % 1024).saturating_sub(fall as u16);
        self.prose = latched(self.prose, level, 300);
    }
}
