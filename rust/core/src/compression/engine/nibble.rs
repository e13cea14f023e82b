//! Predicts a nibble with the trees and the mixer, codes it, and updates them.

use super::bits::{BitCoder, code_nibble};
use super::logistic::stretch;
use super::mixing::{MAX_INPUTS, MixerPass};
use super::profiles::{CompiledProfile, MAX_ROWS, ProfileTables, each_row};
use super::tree::{
    Feedback, LineKey, NO_NIBBLE, NodeLine, NodeSource, NodeStore, NodeVector, TARGETS,
};
use crate::vector::{Lanes, Vector};

/// What is known about a nibble beside its contexts.
#[derive(Clone, Copy)]
pub struct NibbleHint {
    /// 0 for a byte's first nibble; otherwise a number for the nibbles before this one.
    pub prefix: usize,
    /// The nibble that the match model predicts.
    pub expected: usize,
    /// Chooses the mixer's weights.
    pub match_state: usize,
    /// Where fields are known: the nibble of the field's last value, and a number below 4 for how
    /// the value so far compares with that one.
    pub above: usize,
    pub field_state: usize,
    /// The last four bytes, the latest lowest.
    pub recent: u32,
}

impl NibbleHint {
    /// The hint of a profile that knows no fields.
    #[inline(always)]
    pub fn plain(prefix: usize, expected: usize, match_state: usize, recent: u64) -> Self {
        Self {
            prefix,
            expected,
            match_state,
            above: NO_NIBBLE,
            field_state: 0,
            recent: recent as u32,
        }
    }
}

/// The probabilities of a nibble's 15 possible decisions, and what is needed to learn from it.
pub struct NibblePrediction<V, T: NodeSource> {
    prefix: usize,
    nodes: [NodeVector<V>; MAX_ROWS],
    found: [T::Found; MAX_ROWS],
    mix: MixerPass<V>,
    estimate: V,
}

impl<V: Vector, T: NodeSource> NibblePrediction<V, T> {
    #[inline(always)]
    pub fn predict<S: CompiledProfile>(
        store: &T,
        keys: &[LineKey; MAX_ROWS],
        weights: &[Lanes],
        hint: NibbleHint,
        tables: &ProfileTables,
    ) -> Self {
        let mut nodes = [NodeVector::<V>::load(&NodeLine::NEW); MAX_ROWS];
        let mut found = [T::ROOT; MAX_ROWS];
        let mut depth = 0;
        each_row!(row in S, {
            if S::is_empty_context(row) {
                nodes[row] = NodeVector::load(store.root(hint.prefix));
            } else {
                (nodes[row], found[row]) = store.read(keys[row], &tables.rows[row], S::has_child(row));
                depth += usize::from(T::was_seen(found[row]) & (row < S::MAIN_ROWS));
            }
        });

        let mut inputs = [V::load(&TARGETS[hint.expected]); MAX_INPUTS];
        if S::NAMES_FIELDS {
            inputs[1] = V::load(&TARGETS[hint.above]);
            depth = 2 * hint.field_state + usize::from(T::was_seen(found[S::ROWS.len() - 1]));
        }
        let mut input = S::MIXER.inputs;
        let (mut pw, mut confidence) = (V::splat(0), V::splat(0));
        each_row!(row in S, deepest first, {
            let (row_tables, nodes) = (&tables.rows[row], &mut nodes[row]);
            pw = if S::has_child(row) {
                nodes.weigh(pw, confidence, row_tables)
            } else {
                nodes.pe
            };
            confidence = nodes.confidence(row_tables);
            if S::ROWS[row].pe_weight.is_some() {
                input -= 1;
                inputs[input] = stretch(nodes.pe).scale(confidence);
            }
            if !S::ROWS[row].is_child() {
                input -= 1;
                let odds = stretch(pw);
                inputs[input] = if row == 0 { odds } else { odds.scale(confidence) };
            }
        });

        let mix =
            MixerPass::new(S::MIXER, inputs, hint.match_state, depth, hint.prefix, hint.recent);
        let estimate = if S::MIXER.groups == 0 { pw } else { mix.estimate(S::MIXER, weights) };
        Self { prefix: hint.prefix, nodes, found, mix, estimate }
    }

    /// Codes the four decisions, highest bit first, and returns the nibble.
    #[inline(always)]
    pub fn code<C: BitCoder>(&self, coder: &mut C, given: u8) -> usize {
        code_nibble(coder, self.estimate, given)
    }

    #[inline(always)]
    pub fn learn<S: CompiledProfile>(
        &self,
        nibble: usize,
        store: &mut T,
        keys: &[LineKey; MAX_ROWS],
        weights: &mut [Lanes],
        mixer_rate: V,
        tables: &ProfileTables,
    ) where
        T: NodeStore,
    {
        let feedback = Feedback::new(nibble, self.estimate, &tables.feedback);
        self.mix.learn(S::MIXER, weights, feedback.error.scale(mixer_rate));
        each_row!(row in S, {
            let learned = self.nodes[row].learn(&feedback, &tables.rows[row], S::has_child(row));
            if S::is_empty_context(row) {
                learned.store(store.root_mut(self.prefix));
            } else {
                // A context is kept only once its parent has been seen before.
                let parent_seen =
                    !S::ROWS[row].is_child() || T::was_seen(self.found[row.saturating_sub(1)]);
                let keep = parent_seen | T::was_seen(self.found[row]);
                store.write(keys[row], self.found[row], keep, learned, nibble, S::has_child(row));
            }
        });
    }
}
