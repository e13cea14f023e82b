//! The tree's nodes: their storage, the weighting of Pe with the child's Pw, and their updates.
//!
//! A nibble is four binary decisions, out of 15 possible ones. Lane 1 is its first decision, and
//! lanes 2i and 2i + 1 follow lane i. One [`NodeLine`] holds all 15 nodes of one context.

use super::row::TreeRow;
use crate::compression::engine::logistic::CERTAIN;
use crate::vector::{Lanes, Vector};

/// The nodes of one context for one nibble, in one cache line. All zero is a new context.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct NodeLine {
    /// Each node's Pe, centred. Lane 0 holds the check that tells contexts apart.
    pub pe: Lanes,
    /// The visit count in the low four bits. Above it, how far the weight w of the deeper
    /// contexts has moved from the row's `split`.
    pub states: Lanes,
}

impl NodeLine {
    pub const NEW: Self = Self { pe: Lanes::splat(0), states: Lanes::splat(0) };
}

/// What [`Feedback`] needs of a profile, in the form that the vector code reads.
pub struct FeedbackTables {
    min_rate_share: Lanes,
    /// A multiple of 1/p, by the sixteenth that 1 − p falls in, in units of 2⁻⁵.
    slopes: [u8; 16],
}

impl FeedbackTables {
    /// The arguments are the profile's fields of the same names.
    pub const fn new(min_rate_share: i32, weight_rate: i32) -> Self {
        let mut slopes = [0; 16];
        let mut miss = 0;
        while miss < 16 {
            let slope = 4 * weight_rate / (31 - 2 * miss as i32);
            slopes[miss] = if slope > 255 { 255 } else { slope as u8 };
            miss += 1;
        }
        Self { min_rate_share: Lanes::splat((min_rate_share as i16) << 7), slopes }
    }
}

/// A [`TreeRow`]'s constants, in the form that the vector code reads.
#[derive(Clone, Copy)]
pub struct RowTables {
    /// By visit count, in 256ths.
    rates: [u8; 16],
    confidence: [u8; 16],
    /// Pe, centred, after so many visits that all saw a one.
    run_pe: [i16; 16],
    /// The starting weights of the deeper contexts and of the node itself, in units of 2⁻¹⁵.
    split: Lanes,
    stop: Lanes,
    /// How far a weight may move, in units of 2⁻¹¹. Staying off 0 and 1 lets it switch back.
    lowest: Lanes,
    highest: Lanes,
}

impl RowTables {
    pub const fn new(row: &TreeRow) -> Self {
        let TreeRow { first_rate, prior, last_rate: last, escape, .. } = *row;
        let split = row.split as i16;
        let (mut rates, mut confidence) = ([first_rate as u8; 16], [0; 16]);
        let (mut run_pe, mut visits) = ([0; 16], 1);
        while visits < 16 {
            let above_last = (255 - last) * 256 * (15 - visits) / (15 * (256 * visits + prior));
            rates[visits as usize] = (last + above_last) as u8;
            confidence[visits as usize] = (255 * 256 * visits / (256 * visits + escape)) as u8;
            let before = run_pe[visits as usize - 1];
            let rate = rates[visits as usize - 1] as i32;
            run_pe[visits as usize] = before + (((16320 - before) as i32 * rate) >> 8) as i16;
            visits += 1;
        }
        Self {
            rates,
            confidence,
            run_pe,
            split: Lanes::splat(split << 7),
            stop: Lanes::splat(i16::MAX - (split << 7)),
            lowest: Lanes::splat(24 - (split << 3)),
            highest: Lanes::splat(2023 - (split << 3)),
        }
    }
}

/// A line in registers, between predicting and learning.
#[derive(Clone, Copy)]
pub struct NodeVector<V> {
    pub pe: V,
    pub state: V,
    /// Pw − Pe: how far the deeper contexts moved the estimate.
    correction: V,
}

/// What the updates of all rows share once a nibble is known. It is zero off the nibble's path.
pub struct Feedback<V> {
    /// −1 on the path.
    path: V,
    target: V,
    /// The final estimate, from which a new node starts.
    initial_pe: V,
    /// Scales learning rates: a nibble that was well predicted says little about shallow contexts.
    rate_share: V,
    /// The slope of the log-likelihood, shared by all depths, in units of 2⁻¹¹.
    slope: V,
    /// The bit less its final estimate.
    pub error: V,
}

/// The entry of [`TARGETS`] that is zero everywhere.
pub const NO_NIBBLE: usize = 16;

/// For each nibble, `CERTAIN` or `-CERTAIN` at its four decisions. Its length lets a mask stand in
/// for a bounds check.
pub static TARGETS: [Lanes; 32] = {
    let mut targets = [Lanes::splat(0); 32];
    let mut nibble = 0;
    while nibble < 16 {
        let mut lane = 16 + nibble;
        while lane > 1 {
            targets[nibble].0[lane / 2] = if lane % 2 == 1 { CERTAIN } else { -CERTAIN };
            lane /= 2;
        }
        nibble += 1;
    }
    targets
};

impl<V: Vector> Feedback<V> {
    #[inline(always)]
    pub fn new(nibble: usize, estimate: V, tables: &FeedbackTables) -> Self {
        let target = V::load(&TARGETS[nibble]);
        let path = target.abs().equals(V::splat(CERTAIN));
        let initial_pe = estimate.and(path);
        let error = target.sub(initial_pe);
        let miss = error.abs();
        Self {
            path,
            target,
            initial_pe,
            rate_share: miss
                .saturating_add(miss)
                .saturating_add(V::load(&tables.min_rate_share))
                .and(path),
            slope: miss.shr::<11>().look_up(&tables.slopes).shl::<6>().signed_as(target),
            error,
        }
    }
}

impl<V: Vector> NodeVector<V> {
    #[inline(always)]
    pub fn load(line: &NodeLine) -> Self {
        Self::new(V::load(&line.pe), V::load(&line.states))
    }

    #[inline(always)]
    pub fn new(pe: V, state: V) -> Self {
        Self { pe, state, correction: V::splat(0) }
    }

    /// The nodes of a context that has seen `nibble` `count` times, and nothing else.
    #[inline(always)]
    pub fn after_run(nibble: usize, count: usize, tables: &RowTables) -> Self {
        let target = V::load(&TARGETS[nibble]);
        let visits = V::splat(count as i16).and(target.abs());
        Self::new(V::splat(tables.run_pe[count]).signed_as(target), visits)
    }

    #[inline(always)]
    pub fn store(&self, line: &mut NodeLine) {
        self.pe.store(&mut line.pe);
        self.state.store(&mut line.states);
    }

    #[inline(always)]
    pub fn count(&self) -> V {
        self.state.and(V::splat(15))
    }

    /// n / (n + escape) for n visits: from 0 for new ones to nearly 1.
    #[inline(always)]
    pub fn confidence(&self, tables: &RowTables) -> V {
        self.count().look_up(&tables.confidence).shl::<7>()
    }

    /// Pw of this context, from its child's Pw and confidence.
    #[inline(always)]
    pub fn weigh(&mut self, deeper: V, confidence: V, tables: &RowTables) -> V {
        let weight = self.state.add(V::load(&tables.split)).scale(confidence);
        self.correction = deeper.sub(self.pe).scale(weight);
        self.pe.add(self.correction)
    }

    #[inline(always)]
    pub fn learn(&self, feedback: &Feedback<V>, tables: &RowTables, has_child: bool) -> Self {
        let count = self.count();
        let pe = self.pe.add(count.equals(V::splat(0)).and(feedback.initial_pe));
        let rate = count.look_up(&tables.rates).shl::<7>().scale(feedback.rate_share);
        let pe = pe.add(feedback.target.sub(pe).scale(rate));

        let mut state = count.sub(feedback.path).min(V::splat(15));
        if has_child {
            // Bayes' rule moves w by w(1 − w)(child's Pw − Pe)/p, and `correction` has w in it.
            let rest = V::load(&tables.stop).sub(self.state);
            let weight =
                self.state.shr::<4>().add(self.correction.scale(rest).scale(feedback.slope));
            state = state
                .or(weight.max(V::load(&tables.lowest)).min(V::load(&tables.highest)).shl::<4>());
        }
        Self::new(pe, state)
    }
}
