//! Between probabilities and log-odds.
//!
//! A *lean* is a probability of a one, less a half, in units of 2⁻¹⁵. Zeroed memory is thus
//! undecided, and the difference of two leans fits a lane.

use crate::vector::Vector;

/// The largest lean.
pub const CERTAIN: i16 = HALF - 1;
pub const HALF: i16 = 1 << 14;

/// The log-odds of a lean in bits, in units of 2⁻¹¹.
#[inline(always)]
pub fn stretch<V: Vector>(lean: V) -> V {
    let size = lean.abs();
    // log₂(p/q) = log₂2p − log₂2q, and log₂2p is close to 2p − 1 for p in [½, 1].
    let rare = V::splat(HALF).sub(size).log2();
    V::splat(14 << 11).add(size.shr::<3>()).sub(rare).signed_as(lean)
}

/// The lean of log-odds given in bits, in units of 2⁻⁹.
#[inline(always)]
pub fn squash<V: Vector>(odds: V) -> V {
    const LIMIT: i16 = (15 << 9) - 1;
    let size = odds.max(V::splat(-LIMIT)).abs().min(V::splat(LIMIT));
    let (knot, fraction) = (size.shr::<9>(), size.shl::<6>().and(V::splat(i16::MAX)));
    let rare = knot.look_up(&KNOTS.high).shl::<8>().or(knot.look_up(&KNOTS.low));
    let fall = fraction.scale(knot.look_up(&KNOTS.fall).shl::<7>());
    V::splat(HALF).sub(rare).add(rare.scale(fall)).signed_as(odds)
}

/// The rarer bit's probability at whole bits of odds, and the share it loses by the next.
struct Knots {
    high: [u8; 16],
    low: [u8; 16],
    fall: [u8; 16],
}

const KNOTS: Knots = {
    let mut knots = Knots { high: [0; 16], low: [0; 16], fall: [0; 16] };
    let mut bits = 0;
    while bits < 15 {
        let odds = 1_u32 << bits;
        let rare = (32768 + odds / 2) / (1 + odds);
        knots.high[bits] = (rare >> 8) as u8;
        knots.low[bits] = rare as u8;
        knots.fall[bits] = (256 * odds / (1 + 2 * odds)) as u8;
        bits += 1;
    }
    knots
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::Lanes;

    #[test]
    fn stretch_is_near_the_log_odds() {
        for lean in -CERTAIN..=CERTAIN {
            let p = 0.5 + f64::from(lean) / 32768.0;
            let found = f64::from(stretch(Lanes::splat(lean)).0[0]) / 2048.0;
            assert!((found - (p / (1.0 - p)).log2()).abs() < 0.1, "{lean}");
        }
    }

    #[test]
    fn squash_is_near_the_logistic_and_never_certain() {
        for odds in i16::MIN..=i16::MAX {
            let lean = squash(Lanes::splat(odds)).0[0];
            let rare = 32768.0 / (1.0 + (f64::from(odds).abs() / 512.0).exp2());
            assert!(lean.abs() <= CERTAIN && lean.signum() * odds.signum() >= 0);
            assert!((f64::from(HALF - lean.abs()) - rare).abs() <= 1.0 + 0.07 * rare, "{odds}");
        }
    }
}
