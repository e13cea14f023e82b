//! The byte loop, written once for every profile, back end and direction.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use super::BitCoder;
use super::arena::{Arena, Key, seal};
use super::contexts::Context;
use super::history::History;
use super::logistic::{probability, stretch};
use super::matcher::NOTHING;
use super::mixer::{DIVERGED, Mix, NO_MATCH, REFUSED};
use super::model::Stages;
use super::node::{Lesson, Line, Nodes, TARGETS};
use super::profile::Profile;
use super::shape::{MAX_INPUTS, MAX_ROWS, Shape};
use super::vector::{Job, Lanes, Vector};

/// Runs the body for each row of the shape, unrolled, so that all that depends on the row is
/// settled at compile time.
macro_rules! each_row {
    ($row:ident in $shape:ty, $body:block) => {
        each_row!(@ $row, $shape, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($row:ident in $shape:ty, deepest first, $body:block) => {
        each_row!(@ $row, $shape, $body, 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0)
    };
    (@ $row:ident, $shape:ty, $body:block, $($index:literal)*) => {$(
        if const { $index < <$shape>::ROWS.len() } {
            let $row: usize = $index;
            $body
        }
    )*};
}

/// Codes `history[start..]`. A decoder overwrites those bytes with what it decodes.
pub struct Kernel<'a, S, C> {
    pub arena: Arena<'a>,
    pub history: &'a mut [u8],
    pub index: &'a mut [u32],
    pub shared: &'a History,
    pub stages: &'a mut Stages,
    pub weights: &'a mut [Lanes],
    pub profile: &'a Profile,
    pub mixer_rate: i16,
    pub coder: &'a mut C,
    pub start: usize,
    /// Stop after this byte.
    pub stop: Option<u8>,
    pub shape: PhantomData<S>,
}

/// What a run of the kernel did.
pub struct Progress {
    /// The position after the last byte coded.
    pub end: usize,
    /// How many bytes went through the tree.
    pub weighed: usize,
}

impl<S: Shape, C: BitCoder> Job for Kernel<'_, S, C> {
    type Output = Progress;

    #[inline(always)]
    fn run<V: Vector>(mut self) -> Progress {
        let mut matched = self.stages.matched;
        let (mut position, mut weighed) = (self.start, 0);
        while position < self.history.len() {
            let (seen, given) = (&self.history[..position], self.history[position]);
            let expected = matched.expected(seen, self.shared);
            let case = self.stages.trust.judge(matched.class(), self.stages.past.recent, expected);
            let sure = (case.chance >= self.profile.sure) & (expected != NOTHING);
            let byte = if sure && self.coder.code(u16::from(given) == expected, case.chance) {
                expected as u8
            } else {
                let standing = select_unpredictable(expected == NOTHING, NO_MATCH, case.level());
                weighed += 1;
                self.byte::<V>(position, expected, if sure { REFUSED } else { standing })
            };
            if expected != NOTHING {
                self.stages.trust.learn(case, u16::from(byte) == expected);
            }
            self.history[position] = byte;
            position += 1;
            self.stages.past.push(byte, S::WORDS, S::RECORDS);
            matched.follow(
                expected,
                self.stages.past.recent,
                self.index,
                self.profile.shortest_match,
            );
            matched.seek(&self.history[..position], self.index, self.shared);
            if Some(byte) == self.stop {
                break;
            }
        }
        self.stages.matched = matched;
        Progress { end: position, weighed }
    }
}

impl<S: Shape, C: BitCoder> Kernel<'_, S, C> {
    /// Codes one byte through the tree.
    #[inline(always)]
    fn byte<V: Vector>(&mut self, position: usize, expected: u16, standing: usize) -> u8 {
        let given = usize::from(self.history[position]);
        let mut keys = [Key::default(); MAX_ROWS];
        each_row!(row in S, {
            let value = self.stages.past.value(S::ROWS[row].context, &self.history[..position], expected);
            keys[row] = Key::new(value, row);
        });
        let expected = usize::from(expected);
        let high = self.nibble::<V>(&keys, 0, given >> 4, expected >> 4, standing);
        each_row!(row in S, { keys[row] = keys[row].after(high); });
        let diverged = high != expected >> 4;
        let expected = select_unpredictable(diverged, 16, expected & 15);
        let standing = select_unpredictable(diverged & (standing != NO_MATCH), DIVERGED, standing);
        let low = self.nibble::<V>(&keys, 1 + high, given & 15, expected, standing);
        (high << 4 | low) as u8
    }

    /// Predicts, codes and learns one nibble. `prefix` is 0, or 1 more than the high nibble.
    #[inline(always)]
    fn nibble<V: Vector>(
        &mut self,
        keys: &[Key; MAX_ROWS],
        prefix: usize,
        given: usize,
        expected: usize,
        standing: usize,
    ) -> usize {
        let rules = &self.profile.tree.rows[..S::ROWS.len()];
        let mut nodes = [Nodes::<V>::load(&Line::NEW); MAX_ROWS];
        let mut seen = [true; MAX_ROWS];
        let mut depth = 0;
        each_row!(row in S, {
            if S::ROWS[row].context == Context::Order(0) {
                nodes[row] = Nodes::load(&self.stages.root[prefix]);
            } else {
                let (line, found) = self.arena.find(keys[row]);
                (nodes[row], seen[row]) = (Nodes::load(line), found);
                depth += usize::from(found & (row < S::MAIN_ROWS));
            }
        });

        let mut inputs = [V::splat(0); MAX_INPUTS];
        let mut input = S::INPUTS;
        let (mut deeper, mut confidence) = (V::splat(0), V::splat(0));
        each_row!(row in S, deepest first, {
            let rule = &rules[row];
            deeper = if S::has_child(row) { nodes[row].weigh(deeper, confidence, rule) } else { nodes[row].lean };
            confidence = nodes[row].confidence(rule);
            if S::ROWS[row].tapped {
                input -= 1;
                inputs[input] = stretch(nodes[row].lean).scale(confidence);
            }
            if !S::ROWS[row].is_child {
                input -= 1;
                inputs[input] = if row == 0 { stretch(deeper) } else { stretch(deeper).scale(confidence) };
            }
        });
        inputs[0] = V::load(&TARGETS[expected]);

        let mix = Mix::new::<S>(inputs, standing, depth, prefix);
        let estimate = mix.estimate::<S>(self.weights);

        let mut leans = Lanes::splat(0);
        estimate.store(&mut leans);
        let (mut lane, mut lean) = (1, leans.0[1]);
        for shift in [3, 2, 1, 0] {
            // Both successors are fetched before the bit is known, which shortens the decoder's wait.
            let next = (leans.0[2 * lane % 16], leans.0[(2 * lane + 1) % 16]);
            let bit = self.coder.code(given >> shift & 1 == 1, probability(lean));
            lane = 2 * lane + usize::from(bit);
            lean = select_unpredictable(bit, next.1, next.0);
        }
        let nibble = lane - 16;

        let lesson = Lesson::new(nibble, estimate, &self.profile.tree);
        mix.learn::<S>(self.weights, lesson.error, self.mixer_rate);
        each_row!(row in S, {
            let rule = &rules[row];
            if S::ROWS[row].context == Context::Order(0) {
                nodes[row].learn(&lesson, rule, S::has_child(row), &mut self.stages.root[prefix]);
            } else {
                // A context gets a line only once its parent has been seen before.
                let keep = !S::ROWS[row].is_child || (seen[row] | seen[row.saturating_sub(1)]);
                let line = self.arena.claim(keys[row], keep);
                nodes[row].learn(&lesson, rule, S::has_child(row), line);
                seal(line, keys[row]);
            }
        });
        nibble
    }
}
