//! Converts between probabilities and log-odds, in fixed point.
//!
//! The engine holds a probability p of a one as a *centred probability*: p − ½, in units of 2⁻¹⁵.
//! Zeroed memory thus means ½, and the difference of two probabilities fits a lane.

use crate::vector::Vector;

/// The largest centred probability.
pub const CERTAIN: i16 = HALF - 1;
pub const HALF: i16 = 1 << 14;

/// The log-odds of a centred probability, in bits, in units of 2⁻¹¹.
#[inline(always)]
pub fn stretch<V: Vector>(centred: V) -> V {
    let size = centred.abs();
    // log₂(p/q) = log₂2p − log₂2q, and log₂2p is close to 2p − 1 for p in [½, 1].
    let rare = V::splat(HALF).sub(size).log2();
    V::splat(14 << 11).add(size.shr::<3>()).sub(rare).signed_as(centred)
}

/// The centred probability of log-odds given in bits, in units of 2⁻⁹.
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
        for centred in -CERTAIN..=CERTAIN {
            let p = 0.5 + f64::from(centred) / 32768.0;
            let found = f64::from(stretch(Lanes::splat(centred)).0[0]) / 2048.0;
            assert!((found - (p / (1.0 - p)).log2()).abs() < 0.1, "{centred}");
        }
    }

    #[test]
    fn squash_is_near_the_logistic_and_never_certain() {
        for odds in i16::MIN..=i16::MAX {
            let centred = squash(Lanes::splat(odds)).0[0];
            let rare = 32768.0 / (1.0 + (f64::from(odds).abs() / 512.0).exp2());
            assert!(centred.abs() <= CERTAIN && centred.signum() * odds.signum() >= 0);
            assert!((f64::from(HALF - centred.abs()) - rare).abs() <= 1.0 + 0.07 * rare, "{odds}");
        }
    }
}
