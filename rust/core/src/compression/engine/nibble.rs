//! One nibble's way through the trees and the mixer: predict, code, learn.

use std::hint::select_unpredictable;

use super::BitCoder;
use super::arena::{Arena, Key};
use super::logistic::{HALF, stretch};
use super::mixer::Mix;
use super::node::{Lesson, Line, Nodes, TARGETS};
use super::shape::{MAX_INPUTS, MAX_ROWS, Shape, each_row};
use crate::vector::{Lanes, Vector};

/// What is known about a nibble beside its contexts.
#[derive(Clone, Copy)]
pub struct Hint {
    /// 0 for a high nibble; for a low one, 1 more than the high one.
    pub prefix: usize,
    /// What the match predicts, and its standing with the mixer.
    pub expected: usize,
    pub standing: usize,
}

pub struct Nibble<V> {
    prefix: usize,
    nodes: [Nodes<V>; MAX_ROWS],
    seen: [bool; MAX_ROWS],
    mix: Mix<V>,
    estimate: V,
}

impl<V: Vector> Nibble<V> {
    #[inline(always)]
    pub fn predict<S: Shape>(
        arena: &Arena,
        keys: &[Key; MAX_ROWS],
        weights: &[Lanes],
        hint: Hint,
    ) -> Self {
        let mut nodes = [Nodes::<V>::load(&Line::NEW); MAX_ROWS];
        let mut seen = [true; MAX_ROWS];
        let mut depth = 0;
        each_row!(row in S, {
            if S::is_empty_context(row) {
                nodes[row] = Nodes::load(&arena.root[hint.prefix]);
            } else {
                let (line, found) = arena.find(keys[row]);
                (nodes[row], seen[row]) = (Nodes::load(line), found);
                depth += usize::from(found & (row < S::MAIN_ROWS));
            }
        });

        let mut inputs = [V::load(&TARGETS[hint.expected]); MAX_INPUTS];
        let mut input = S::INPUTS;
        let (mut weighted, mut confidence) = (V::splat(0), V::splat(0));
        each_row!(row in S, deepest first, {
            let (rule, nodes) = (&S::profile().tree.rows[row], &mut nodes[row]);
            weighted = if S::has_child(row) {
                nodes.weigh(weighted, confidence, rule)
            } else {
                nodes.lean
            };
            confidence = nodes.confidence(rule);
            if S::ROWS[row].tapped {
                input -= 1;
                inputs[input] = stretch(nodes.lean).scale(confidence);
            }
            if !S::ROWS[row].is_child {
                input -= 1;
                let odds = stretch(weighted);
                inputs[input] = if row == 0 { odds } else { odds.scale(confidence) };
            }
        });

        let mix = Mix::new(inputs, hint.standing, depth, hint.prefix);
        let estimate = mix.estimate::<S>(weights);
        Self { prefix: hint.prefix, nodes, seen, mix, estimate }
    }

    /// Codes the four decisions, highest bit first, and returns the nibble.
    #[inline(always)]
    pub fn code<C: BitCoder>(&self, coder: &mut C, given: u8) -> usize {
        let mut chances = Lanes::splat(0);
        self.estimate.add(V::splat(HALF)).store(&mut chances);
        let (mut lane, mut chance) = (1, chances.0[1]);
        for shift in [3, 2, 1, 0] {
            // Fetching both successors before the bit is known shortens the decoder's wait.
            let (zero, one) = (chances.0[2 * lane % 16], chances.0[(2 * lane + 1) % 16]);
            let bit = coder.code(given >> shift & 1 == 1, u32::from(chance as u16) << 17);
            lane = 2 * lane + usize::from(bit);
            if C::KNOWS_BYTES {
                lane = usize::from(16 + given) >> shift;
                chance = chances.0[lane % 16];
            } else {
                chance = select_unpredictable(bit, one, zero);
            }
        }
        lane % 16
    }

    #[inline(always)]
    pub fn learn<S: Shape>(
        &self,
        nibble: usize,
        arena: &mut Arena,
        keys: &[Key; MAX_ROWS],
        weights: &mut [Lanes],
        mixer_rate: V,
    ) {
        let lesson = Lesson::new(nibble, self.estimate, &S::profile().tree);
        self.mix.learn::<S>(weights, lesson.error.scale(mixer_rate));
        each_row!(row in S, {
            let (rule, nodes) = (&S::profile().tree.rows[row], &self.nodes[row]);
            if S::is_empty_context(row) {
                nodes.learn(&lesson, rule, S::has_child(row), &mut arena.root[self.prefix]);
            } else {
                // A context gets a line only once its parent has been seen before.
                let parent_seen = !S::ROWS[row].is_child || self.seen[row.saturating_sub(1)];
                let line = arena.claim(keys[row], parent_seen | self.seen[row]);
                nodes.learn(&lesson, rule, S::has_child(row), line);
                keys[row].seal(line);
            }
        });
    }
}
