//! How far the match can be trusted.
//!
//! Each byte of the history has a *trust*. A byte that the match predicted inherits the trust of the
//! byte that it repeated, and adds to it. So the fixed text of a message soon has a high trust, and
//! a place where values vary keeps a low one, however long the match before it is.

use bytemuck::{Pod, Zeroable};

use crate::compression::engine::matching::steps_reached;

/// The trust of a byte where a sound match failed. The bit stays set in those that repeat it.
pub const VARIES: u8 = 128;

const LENGTHS: usize = 4;
const GRADES: usize = 12;
const RECORDS: usize = 4;
const RECORD_BITS: u32 = 10;

/// The trust of a byte that was predicted from one with `trust`.
#[inline(always)]
pub fn gained(trust: u8) -> u8 {
    let gain = if trust >= VARIES { 1 } else { 5 };
    trust & VARIES | ((trust & !VARIES) + gain).min(127)
}

/// Probabilities in units of 2⁻³², whose low bytes count their uses.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HitTables {
    /// That the match is right about one byte.
    pub bytes: [u32; LENGTHS * GRADES * RECORDS * 4],
    /// That it is right about a whole span.
    pub spans: [u32; 32],
    /// By a place in a field: one bit for each of its last bytes, set if the match missed it.
    pub records: [u8; 1 << RECORD_BITS],
}

impl HitTables {
    pub fn start(&mut self) {
        for (slot, p_hit) in self.bytes.iter_mut().enumerate() {
            let (length, grade) = (slot / 16 / GRADES, slot / 16 % GRADES);
            // The odds of a hit, in sixteenths.
            let odds = 4_u64 << (length + grade % 6 + slot % 2) >> (grade / 6 + slot / 4 % 4);
            *p_hit = ((odds << 32) / (odds + 16)) as u32 & !0xff | 10;
        }
        self.spans.fill(0xf800_0004);
    }

    #[inline(always)]
    pub fn record_slot(place: u32) -> usize {
        (place >> (32 - RECORD_BITS)) as usize
    }

    #[inline(always)]
    pub fn byte_slot(misses: u32, trust: u8, record: u8, expected: u8, above: u8) -> usize {
        const BY_LENGTH: [u8; 33] = steps_reached(&[1, 4, 16], GRADES as u8);
        const BY_RECORD: [u8; 9] = steps_reached(&[1, 3, 6], 4);
        const BY_TRUST: [u8; 256] =
            steps_reached(&[1, 4, 9, 18, 40, 128, 129, 132, 137, 146, 168], 1);
        let class = BY_LENGTH[misses.trailing_zeros() as usize] + BY_TRUST[usize::from(trust)];
        usize::from(class) * RECORDS * 4
            + usize::from(BY_RECORD[record.count_ones() as usize])
            + 2 * usize::from(expected.is_ascii_digit())
            + usize::from(expected == above)
    }

    /// By the span's length and its first byte's trust.
    #[inline(always)]
    pub fn span_slot(length: usize, trust: u8) -> usize {
        const BY_TRUST: [u8; 128] = steps_reached(&[32, 64, 127], 1);
        length.ilog2() as usize * 4 + usize::from(BY_TRUST[usize::from(trust % 128)])
    }
}
