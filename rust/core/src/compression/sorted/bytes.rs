//! Predicts a run's byte, nibble by nibble, from a tree over the last run's byte.

use std::hint::select_unpredictable;

use super::profiles::RunProfile;
use super::spelling::{BRANCHES, Next, NibbleCode};
use super::weighting::{Child, Outcome, RunTree, mix, train};
use crate::Result;
use crate::compression::engine::{BitCoder, TARGETS, code_nibble, stretch};
use crate::support::memory::try_filled;
use crate::vector::{Lanes, Vector};

const INPUTS: usize = 7;
const HISTORIES: usize = 256;

/// What the runs' bytes so far were like.
#[derive(Default)]
pub struct RecentRunBytes {
    /// The last byte, the one before, and the latest before those that is neither.
    pub bytes: [u8; 3],
    /// Where the last byte stood among those: 0 for the second, 1 for the third, or else 2.
    pub rank: usize,
    /// A moving average of the ranks, times 511.
    mean_rank: usize,
}

pub struct RunByteModel {
    spelling: NibbleCode,
    roots: [Lanes; BRANCHES],
    /// By branch, and then by the last run's byte.
    children: Vec<Child>,
    /// Forgets within a few runs.
    fleeting: [Lanes; BRANCHES],
    /// By branch, and then by the byte of the run before the last.
    after_second: Vec<Lanes>,
    branch_weights: [[Lanes; INPUTS]; BRANCHES],
    history_weights: Vec<[Lanes; INPUTS]>,
}

impl RunByteModel {
    pub fn new(profile: &RunProfile, spelling: NibbleCode) -> Result<Self> {
        let (weight, zero) = (Lanes::splat(profile.byte_weight), Lanes::splat(0));
        Ok(Self {
            roots: [zero; BRANCHES],
            children: try_filled(profile.bytes.new_child(), spelling.branches * 256)?,
            fleeting: [zero; BRANCHES],
            after_second: try_filled(zero, profile.if_mixed(spelling.branches * 256))?,
            branch_weights: [[weight, weight, weight, weight, zero, zero, zero]; BRANCHES],
            history_weights: try_filled([zero; INPUTS], profile.if_mixed(HISTORIES))?,
            spelling,
        })
    }

    /// Codes a run's byte, given the `sizes` of the last lengths that were coded. A decoder's `given`
    /// is ignored.
    #[inline(always)]
    pub fn code<V: Vector, const MIXES: bool>(
        &mut self,
        coder: &mut impl BitCoder,
        profile: &RunProfile,
        recent: &mut RecentRunBytes,
        sizes: usize,
        given: u8,
    ) {
        let [last, second, third] = recent.bytes.map(usize::from);
        let mut branch = 0;
        let byte = loop {
            let nibbles = &self.spelling.nibbles[branch];
            let given = nibbles[usize::from(given)];
            let (root, child) = (&mut self.roots[branch], &mut self.children[branch * 256 + last]);
            let tree = RunTree::<V>::weigh(root, child);
            let (nibble, outcome);
            if MIXES {
                let fleeting = &mut self.fleeting[branch];
                let after_second = &mut self.after_second[branch * 256 + second];
                let inputs = [
                    stretch(V::load(fleeting)),
                    stretch(tree.pe),
                    stretch(tree.pw),
                    stretch(V::load(after_second)),
                    V::load(&TARGETS[usize::from(nibbles[last])]),
                    V::load(&TARGETS[usize::from(nibbles[second])]),
                    V::load(&TARGETS[usize::from(nibbles[third])]),
                ];
                let history = (recent.mean_rank >> 7 << 4 | sizes) << 1 | usize::from(branch > 0);
                let by_branch = &mut self.branch_weights[branch];
                let by_history = &mut self.history_weights[history];
                let estimate = mix(&inputs, [by_branch, by_history]);
                nibble = code_nibble(coder, estimate, given);
                outcome = Outcome::new(&TARGETS[nibble], estimate, &profile.bytes);
                train(by_branch, &inputs, &outcome, profile.branch_mixing);
                train(by_history, &inputs, &outcome, profile.history_mixing);
                outcome.teach(fleeting, profile.fleeting_rate);
                outcome.teach(after_second, profile.second_rate);
            } else {
                nibble = code_nibble(coder, tree.pw, given);
                outcome = Outcome::new(&TARGETS[nibble], tree.pw, &profile.bytes);
            }
            tree.learn(root, child, &outcome, &profile.bytes);
            match self.spelling.next(branch, nibble) {
                Next::Byte(byte) => break byte,
                Next::Branch(deeper) => branch = deeper,
            }
        };
        let [last, second, third] = recent.bytes;
        recent.rank = usize::from(byte != second) << usize::from(byte != third);
        recent.mean_rank = (7 * recent.mean_rank + 511 * recent.rank) / 8;
        recent.bytes = [byte, last, select_unpredictable(byte == second, third, second)];
    }
}
