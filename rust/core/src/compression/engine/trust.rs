//! Learns how often the match is right, by its class and by its record in the present context.
//!
//! In a log line, the match is nearly sure inside the fixed text and unsure where a field begins,
//! whatever its length. Where it is nearly sure, one decision codes the byte and the tree rests.

use std::hint::select_unpredictable;

use super::matcher::{CLASSES, steps_reached};

/// The number of values of [`Case::level`].
pub const LEVELS: usize = 10;

const RECORD_BITS: u32 = 14;

#[derive(Clone)]
pub struct Trust {
    /// By hashed context: the hits in a row, with the top bit set once there has been a miss.
    records: [u8; 1 << RECORD_BITS],
    /// By class and record: the chance of a hit in units of 2⁻³², its low byte a count of uses.
    chances: [u32; 16 * CLASSES],
}

/// Where one prediction's statistics are.
#[derive(Clone, Copy)]
pub struct Case {
    record: usize,
    slot: usize,
    /// The chance of a hit, for the coder.
    pub chance: u32,
}

/// A record's grade: 0 to 7 by the length of the streak, and 8 more after a miss.
const GRADES: [u8; 256] = {
    let streaks: [u8; 128] = steps_reached(&[1, 2, 4, 8, 16, 40, 127], 1);
    let mut grades = [0; 256];
    let mut record = 0;
    while record < 256 {
        grades[record] = streaks[record % 128] + (record / 128 * 8) as u8;
        record += 1;
    }
    grades
};

/// The learning rate after each number of uses, in units of 2⁻¹⁶.
const RATES: [u16; 256] = {
    let mut rates = [0; 256];
    let mut uses = 0;
    while uses < 256 {
        rates[uses] = (65536 / (uses + 3)) as u16;
        uses += 1;
    }
    rates
};

impl Trust {
    pub const START: Self = {
        let mut chances = [0; 16 * CLASSES];
        let mut class = 0;
        while class < CLASSES {
            let mut grade = 0;
            while grade < 16 {
                // The odds of a hit, in sixteenths.
                let odds = (4 + 2 * class as u64) << (grade % 8) >> (grade / 8);
                chances[16 * class + grade] = ((odds << 32) / (odds + 16)) as u32 & !0xff;
                grade += 1;
            }
            class += 1;
        }
        Self { records: [0; 1 << RECORD_BITS], chances }
    };

    #[inline(always)]
    pub fn judge(&self, class: usize, recent: u64, expected: u8) -> Case {
        let context = (recent & 0xffff) << 8 | u64::from(expected);
        let record = (super::hash(context, 0) >> (64 - RECORD_BITS)) as usize;
        let slot = 16 * class + usize::from(GRADES[usize::from(self.records[record])]);
        Case { record, slot, chance: self.chances[slot] }
    }

    #[inline(always)]
    pub fn learn(&mut self, case: Case, hit: bool) {
        let record = &mut self.records[case.record];
        *record = select_unpredictable(hit, *record + u8::from(*record % 128 < 127), 128);

        // Targets short of 0 and 1 keep the chance codable.
        let target: i64 = select_unpredictable(hit, 0xffff_f000, 0x10_0000);
        let uses = case.chance as u8;
        let step = (target - i64::from(case.chance)) * i64::from(RATES[usize::from(uses)]);
        let chance = case.chance.wrapping_add((step >> 16) as u32 & !0xff);
        self.chances[case.slot] = chance + u32::from(uses < u8::MAX);
    }
}

impl Case {
    /// The chance on a scale from 0 to 9: quarters up to a half, then halvings of the doubt.
    #[inline(always)]
    pub fn level(self) -> usize {
        let doubt = !self.chance;
        (doubt.leading_zeros().min(8) + u32::from(doubt < 3 << 30)) as usize
    }
}
