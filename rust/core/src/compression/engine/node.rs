//! The tree's nodes: what they hold, how they are weighted and how they learn.
//!
//! A nibble is four binary decisions, out of 15 possible ones. Lane 1 is its first decision, and
//! lanes 2i and 2i + 1 follow lane i. One [`Line`] holds all 15 nodes of one context.

use super::logistic::CERTAIN;
use crate::vector::{Lanes, Vector};

/// The nodes of one context for one nibble, in one cache line. All zero is a new context.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line {
    /// Each node's own estimate. Lane 0 holds the check that tells contexts apart.
    pub leans: Lanes,
    /// The visit count in the low four bits. Above it, how far the weight of the deeper
    /// contexts has moved from the rule's starting weight.
    pub states: Lanes,
}

impl Line {
    pub const NEW: Self = Self { leans: Lanes::splat(0), states: Lanes::splat(0) };
}

/// The constants of a profile's trees.
pub struct TreeRule {
    pub rows: &'static [NodeRule],
    least_surprise: Lanes,
    /// A multiple of 1/p, by the sixteenth that 1 − p falls in, in units of 2⁻⁵.
    slopes: [u8; 16],
}

impl TreeRule {
    /// `least_surprise` is the share of its learning rate that a node keeps when a bit was fully
    /// foreseen. `step` is the share of Bayes' step that weights take. Both are in 256ths.
    pub const fn new(least_surprise: i16, step: usize, rows: &'static [NodeRule]) -> Self {
        let mut slopes = [0; 16];
        let mut miss = 0;
        while miss < 16 {
            let slope = 4 * step / (31 - 2 * miss);
            slopes[miss] = if slope > 255 { 255 } else { slope as u8 };
            miss += 1;
        }
        Self { rows, least_surprise: Lanes::splat(least_surprise << 7), slopes }
    }
}

/// The constants of one depth of a tree.
pub struct NodeRule {
    /// By visit count, in 256ths.
    rates: [u8; 16],
    confidence: [u8; 16],
    /// The starting weights of the deeper contexts and of the node itself, in units of 2⁻¹⁵.
    split: Lanes,
    stop: Lanes,
    /// How far a weight may move, in units of 2⁻¹¹. Staying off 0 and 1 lets it switch back.
    lowest: Lanes,
    highest: Lanes,
}

impl NodeRule {
    /// All in 256ths. A node learns at the rate `first` on its first visit, then at about
    /// 1/(visits + `prior`), falling to `last`. It is believed by visits/(visits + `doubt`).
    /// `split` is the starting weight of the deeper contexts.
    pub const fn new(first: u8, prior: i32, last: i32, doubt: i32, split: i16) -> Self {
        let (mut rates, mut confidence) = ([first; 16], [0; 16]);
        let mut visits = 1;
        while visits < 16 {
            let above_last = (255 - last) * 256 * (15 - visits) / (15 * (256 * visits + prior));
            rates[visits as usize] = (last + above_last) as u8;
            confidence[visits as usize] = (255 * 256 * visits / (256 * visits + doubt)) as u8;
            visits += 1;
        }
        Self {
            rates,
            confidence,
            split: Lanes::splat(split << 7),
            stop: Lanes::splat(i16::MAX - (split << 7)),
            lowest: Lanes::splat(24 - (split << 3)),
            highest: Lanes::splat(2023 - (split << 3)),
        }
    }
}

/// A line in registers, between predicting and learning.
#[derive(Clone, Copy)]
pub struct Nodes<V> {
    pub lean: V,
    state: V,
    /// How far the deeper contexts moved the weighted estimate from `lean`.
    pull: V,
}

/// What a coded nibble teaches every line. All but `target` are zero off the nibble's path.
pub struct Lesson<V> {
    /// −1 on the path.
    path: V,
    target: V,
    /// The final estimate, from which a new node starts.
    inherited: V,
    /// Scales learning rates: a nibble that was foreseen says little about shallow contexts.
    surprise: V,
    /// The slope of the log-likelihood, shared by all depths, in units of 2⁻¹¹.
    slope: V,
    /// The bit less its final estimate.
    pub error: V,
}

/// The entry of [`TARGETS`] that is zero everywhere.
pub const NO_NIBBLE: usize = 16;

/// For each nibble, `CERTAIN` or `-CERTAIN` at its four decisions.
pub static TARGETS: [Lanes; 17] = {
    let mut targets = [Lanes::splat(0); 17];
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

impl<V: Vector> Lesson<V> {
    #[inline(always)]
    pub fn new(nibble: usize, estimate: V, rule: &TreeRule) -> Self {
        let target = V::load(&TARGETS[nibble]);
        let path = target.abs().equals(V::splat(CERTAIN));
        let inherited = estimate.and(path);
        let error = target.sub(inherited);
        let miss = error.abs();
        Self {
            path,
            target,
            inherited,
            surprise: miss
                .saturating_add(miss)
                .saturating_add(V::load(&rule.least_surprise))
                .and(path),
            slope: miss.shr::<11>().look_up(&rule.slopes).shl::<6>().signed_as(target),
            error,
        }
    }
}

impl<V: Vector> Nodes<V> {
    #[inline(always)]
    pub fn load(line: &Line) -> Self {
        Self { lean: V::load(&line.leans), state: V::load(&line.states), pull: V::splat(0) }
    }

    #[inline(always)]
    fn count(&self) -> V {
        self.state.and(V::splat(15))
    }

    /// How far to believe these nodes, from 0 for new ones to nearly 1.
    #[inline(always)]
    pub fn confidence(&self, rule: &NodeRule) -> V {
        self.count().look_up(&rule.confidence).shl::<7>()
    }

    /// The weighted estimate of this context, from its child's and the child's confidence.
    #[inline(always)]
    pub fn weigh(&mut self, deeper: V, confidence: V, rule: &NodeRule) -> V {
        let weight = self.state.add(V::load(&rule.split)).scale(confidence);
        self.pull = deeper.sub(self.lean).scale(weight);
        self.lean.add(self.pull)
    }

    #[inline(always)]
    pub fn learn(&self, lesson: &Lesson<V>, rule: &NodeRule, has_child: bool, line: &mut Line) {
        let count = self.count();
        let lean = self.lean.add(count.equals(V::splat(0)).and(lesson.inherited));
        let rate = count.look_up(&rule.rates).shl::<7>().scale(lesson.surprise);
        lean.add(lesson.target.sub(lean).scale(rate)).store(&mut line.leans);

        let mut state = count.sub(lesson.path).min(V::splat(15));
        if has_child {
            // Bayes' rule moves a weight w by w(1 − w)(deeper − own)/p, and `pull` has w in it.
            let rest = V::load(&rule.stop).sub(self.state);
            let weight = self.state.shr::<4>().add(self.pull.scale(rest).scale(lesson.slope));
            state =
                state.or(weight.max(V::load(&rule.lowest)).min(V::load(&rule.highest)).shl::<4>());
        }
        state.store(&mut line.states);
    }
}
