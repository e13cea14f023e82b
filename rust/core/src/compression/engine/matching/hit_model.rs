//! Estimates the probability that the match model is right, from the match's class and from its
//! streak of hits in the present context.
//!
//! In a log line, a match is nearly always right inside the fixed text and often wrong where a
//! field begins, whatever its length. Where a hit is likely enough, the trees are skipped.

use std::hint::select_unpredictable;

use super::match_model::{CLASSES, steps_reached};
use crate::compression::engine::hash::hash;

/// The number of values of [`hit_level`].
pub const LEVELS: usize = 10;

const STREAK_BITS: u32 = 14;

#[derive(Clone)]
pub struct HitModel {
    /// By hashed context: the hits in a row, with the top bit set once there has been a miss.
    streaks: [u8; 1 << STREAK_BITS],
    /// By class and grade: the probability of a hit in units of 2⁻³², its low byte a count of uses.
    probabilities: [u32; 16 * CLASSES],
}

/// The probability of one hit, and where to update its statistics.
#[derive(Clone, Copy)]
pub struct HitEstimate {
    streak: usize,
    slot: usize,
    /// The probability of a hit, for the coder.
    pub p_hit: u32,
}

/// A streak's grade: 0 to 7 by its length, and 8 more after a miss.
const GRADES: [u8; 256] = {
    let by_length: [u8; 128] = steps_reached(&[1, 2, 4, 8, 16, 40, 127], 1);
    let mut grades = [0; 256];
    let mut streak = 0;
    while streak < 256 {
        grades[streak] = by_length[streak % 128] + (streak / 128 * 8) as u8;
        streak += 1;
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

impl HitModel {
    pub const START: Self = {
        let mut probabilities = [0; 16 * CLASSES];
        let mut class = 0;
        while class < CLASSES {
            let mut grade = 0;
            while grade < 16 {
                // The odds of a hit, in sixteenths.
                let odds = (4 + 2 * class as u64) << (grade % 8) >> (grade / 8);
                probabilities[16 * class + grade] = ((odds << 32) / (odds + 16)) as u32 & !0xff;
                grade += 1;
            }
            class += 1;
        }
        Self { streaks: [0; 1 << STREAK_BITS], probabilities }
    };

    #[inline(always)]
    pub fn estimate(&self, class: usize, recent: u64, expected: u8) -> HitEstimate {
        let context = (recent & 0xffff) << 8 | u64::from(expected);
        let streak = (hash(context, 0) >> (64 - STREAK_BITS)) as usize;
        let slot = 16 * class + usize::from(GRADES[usize::from(self.streaks[streak])]);
        HitEstimate { streak, slot, p_hit: self.probabilities[slot] }
    }

    #[inline(always)]
    pub fn learn(&mut self, estimate: HitEstimate, hit: bool) {
        let streak = &mut self.streaks[estimate.streak];
        *streak = select_unpredictable(hit, *streak + u8::from(*streak % 128 < 127), 128);
        self.probabilities[estimate.slot] = learn_hit(estimate.p_hit, hit);
    }
}

/// Moves a probability, whose low byte counts its uses, toward what happened.
#[inline(always)]
pub fn learn_hit(p_hit: u32, hit: bool) -> u32 {
    // Targets short of 0 and 1 keep the probability codable.
    let target: i64 = select_unpredictable(hit, 0xffff_f000, 0x10_0000);
    let uses = p_hit as u8;
    let step = (target - i64::from(p_hit)) * i64::from(RATES[usize::from(uses)]);
    p_hit.wrapping_add((step >> 16) as u32 & !0xff) + u32::from(uses < u8::MAX)
}

/// `p_hit` on a scale from 0 to 9: quarters up to a half, then halvings of 1 − `p_hit`.
#[inline(always)]
pub fn hit_level(p_hit: u32) -> usize {
    let p_miss = !p_hit;
    (p_miss.leading_zeros().min(8) + u32::from(p_miss < 3 << 30)) as usize
}
