//! Predicts a text run by run: a byte, and then how many times it comes.

use super::profiles::RunProfile;
use super::spelling::{BRANCHES, Next, Spelling};
use super::weighting::{Child, Outcome, Tree, mix, train};
use crate::Result;
use crate::compression::engine::{
    AdaptiveBit, BitCoder, CERTAIN, HALF, TARGETS, code_nibble, stretch,
};
use crate::support::memory::try_filled;
use crate::vector::{Lanes, Vector};

/// The shortest length of each class. Lane k asks whether a length is past class k.
const CLASSES: [u32; 17] = [1, 2, 3, 4, 5, 6, 7, 9, 13, 17, 25, 33, 65, 129, 257, 513, 1025];
const LONGEST_CLASS: usize = 16;

/// A coarser measure of each class, in three bits and in two.
const OCTAVES: [u8; 17] = [0, 1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 7, 7, 7];
const SIZES: [u8; 17] = [0, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3];

/// The class of each length below the longest class.
static CLASS_OF: [u8; CLASSES[LONGEST_CLASS] as usize] = {
    let (mut classes, mut length, mut class) = ([0; _], 1, 0);
    while length < classes.len() {
        class += (length as u32 >= CLASSES[class + 1]) as usize;
        classes[length] = class as u8;
        length += 1;
    }
    classes
};

/// For each class, `CERTAIN` at the classes that it is past, and `-CERTAIN` at its own.
static LADDERS: [Lanes; 17] = {
    let (mut ladders, mut at) = ([Lanes::splat(0); 17], 0);
    while at < 17 * 16 {
        let (class, lane) = (at / 16, at % 16);
        if lane <= class {
            ladders[class].0[lane] = if lane < class { CERTAIN } else { -CERTAIN };
        }
        at += 1;
    }
    ladders
};

const BYTE_INPUTS: usize = 7;
const LENGTH_INPUTS: usize = 4;
const BYTE_HISTORIES: usize = 256;
const LENGTH_HISTORIES: usize = 2048;

/// What the runs so far were like.
#[derive(Default)]
pub struct RecentRuns {
    /// The last run's byte, the one before, and the latest before those that is neither.
    bytes: [u8; 3],
    /// Where the last byte stood among those: 0 for the second, 1 for the third, or else 2.
    rank: usize,
    /// The last two lengths' sizes.
    sizes: usize,
    /// Moving averages of the ranks and of the classes, both below 1,024.
    mean_rank: usize,
    mean_class: usize,
}

pub struct RunModel<'a> {
    profile: &'a RunProfile,
    spelling: &'a Spelling,
    byte_roots: [Lanes; BRANCHES],
    /// By branch, and then by the last run's byte.
    byte_children: Vec<Child>,
    /// Forgets within a few runs.
    recent: [Lanes; BRANCHES],
    /// By branch, and then by the byte of the run before the last.
    after_second: Vec<Lanes>,
    branch_weights: [[Lanes; BYTE_INPUTS]; BRANCHES],
    history_weights: Vec<[Lanes; BYTE_INPUTS]>,
    length_root: Lanes,
    /// By the run's byte, as are the next two.
    length_children: Vec<Child>,
    length_weights: Vec<[Lanes; LENGTH_INPUTS]>,
    last_octaves: [u8; 256],
    after_history: Vec<Lanes>,
    /// By class, the two highest bits of a length within it.
    offsets: [[AdaptiveBit; 4]; 17],
}

impl<'a> RunModel<'a> {
    pub fn new(profile: &'a RunProfile, spelling: &'a Spelling) -> Result<Self> {
        const ZERO: Lanes = Lanes::splat(0);
        let if_mixed = |count| if profile.mixes { count } else { 0 };
        let [byte, length] = [profile.byte_weight, profile.length_weight].map(Lanes::splat);
        Ok(Self {
            profile,
            spelling,
            byte_roots: [ZERO; BRANCHES],
            byte_children: try_filled(profile.bytes.new_child(), spelling.branches * 256)?,
            recent: [ZERO; BRANCHES],
            after_second: try_filled(ZERO, if_mixed(spelling.branches * 256))?,
            branch_weights: [[byte, byte, byte, byte, ZERO, ZERO, ZERO]; BRANCHES],
            history_weights: try_filled([ZERO; BYTE_INPUTS], if_mixed(BYTE_HISTORIES))?,
            length_root: ZERO,
            length_children: try_filled(profile.lengths.new_child(), 256)?,
            length_weights: try_filled([length, length, length, ZERO], if_mixed(256))?,
            last_octaves: [0; 256],
            after_history: try_filled(ZERO, if_mixed(LENGTH_HISTORIES))?,
            offsets: [[AdaptiveBit::EVEN; 4]; 17],
        })
    }

    /// Codes a run's byte. A decoder's `given` is ignored. `MIXES` must be the profile's.
    #[inline(always)]
    pub fn code_byte<V: Vector, C: BitCoder, const MIXES: bool>(
        &mut self,
        coder: &mut C,
        runs: &mut RecentRuns,
        given: u8,
    ) -> u8 {
        let (profile, [last, second, third]) = (self.profile, runs.bytes.map(usize::from));
        let mut branch = 0;
        let byte = loop {
            let nibbles = &self.spelling.nibbles[branch];
            let given = nibbles[usize::from(given)];
            let child = &mut self.byte_children[branch * 256 + last];
            let tree = Tree::<V>::weigh(&mut self.byte_roots[branch], child);
            let (nibble, outcome);
            if MIXES {
                let (recent, after_second) =
                    (&mut self.recent[branch], &mut self.after_second[branch * 256 + second]);
                let inputs = [
                    stretch(V::load(recent)),
                    stretch(tree.pe),
                    stretch(tree.pw),
                    stretch(V::load(after_second)),
                    V::load(&TARGETS[usize::from(nibbles[last])]),
                    V::load(&TARGETS[usize::from(nibbles[second])]),
                    V::load(&TARGETS[usize::from(nibbles[third])]),
                ];
                let history =
                    (runs.mean_rank >> 7 << 4 | runs.sizes) << 1 | usize::from(branch > 0);
                let sets = [&mut self.branch_weights[branch], &mut self.history_weights[history]];
                let estimate = mix(&inputs, &sets);
                nibble = code_nibble(coder, estimate, given);
                outcome = Outcome::new(&TARGETS[nibble], estimate, &profile.bytes);
                train(sets[0], &inputs, &outcome, profile.branch_mixing);
                train(sets[1], &inputs, &outcome, profile.history_mixing);
                outcome.teach(recent, profile.recent_rate);
                outcome.teach(after_second, profile.second_rate);
            } else {
                nibble = code_nibble(coder, tree.pw, given);
                outcome = Outcome::new(&TARGETS[nibble], tree.pw, &profile.bytes);
            }
            tree.learn(&outcome, &profile.bytes);
            match self.spelling.next(branch, nibble) {
                Next::Byte(byte) => break byte,
                Next::Branch(deeper) => branch = deeper,
            }
        };
        let [last, second, third] = runs.bytes;
        runs.rank = usize::from(byte != second) << usize::from(byte != third);
        runs.mean_rank = (7 * runs.mean_rank + 511 * runs.rank) / 8;
        runs.bytes = [byte, last, std::hint::select_unpredictable(byte == second, third, second)];
        byte
    }

    /// Codes the length of the run whose byte was just coded.
    #[inline(always)]
    pub fn code_length<V: Vector, C: BitCoder, const MIXES: bool>(
        &mut self,
        coder: &mut C,
        runs: &mut RecentRuns,
        given: u32,
    ) -> u32 {
        let (profile, byte) = (self.profile, usize::from(runs.bytes[0]));
        let given_class = CLASS_OF.get(given as usize).map_or(LONGEST_CLASS, |&class| class.into());
        let tree = Tree::<V>::weigh(&mut self.length_root, &mut self.length_children[byte]);
        let (class, outcome);
        if MIXES {
            let pace = (runs.mean_class >> 4).min(15);
            let octave = usize::from(self.last_octaves[byte]);
            let history = ((pace << 2 | runs.sizes & 3) << 2 | runs.rank) << 3 | octave;
            let after_history = &mut self.after_history[history];
            let inputs = [
                stretch(tree.pe),
                stretch(tree.pw),
                stretch(V::load(after_history)),
                V::splat(HALF / 2),
            ];
            let sets = [&mut self.length_weights[byte]];
            let estimate = mix(&inputs, &sets);
            class = code_class(coder, estimate, given_class);
            outcome = Outcome::new(&LADDERS[class], estimate, &profile.lengths);
            train(sets[0], &inputs, &outcome, profile.length_mixing);
            outcome.teach(after_history, profile.history_rate);
            self.last_octaves[byte] = OCTAVES[class];
            runs.sizes = (runs.sizes << 2 | usize::from(SIZES[class])) & 15;
            runs.mean_class = (3 * runs.mean_class + 48 * class) / 4;
        } else {
            class = code_class(coder, tree.pw, given_class);
            outcome = Outcome::new(&LADDERS[class], tree.pw, &profile.lengths);
        }
        tree.learn(&outcome, &profile.lengths);
        if class < 6 { class as u32 + 1 } else { self.code_offset(coder, class, given) }
    }

    /// Codes which length of its class a run has.
    #[inline(always)]
    fn code_offset(&mut self, coder: &mut impl BitCoder, class: usize, given: u32) -> u32 {
        let (mut first, mut bits) = (CLASSES[class], 10);
        if class < LONGEST_CLASS {
            bits = (CLASSES[class + 1] - first).ilog2();
        } else {
            // The longest class is cut further, into octaves.
            while bits < 24 && coder.code(given >= first + (1 << bits), 1 << 31) {
                (first, bits) = (first + (1 << bits), bits + 1);
            }
        }
        let mut node = 1;
        for shift in (0..bits).rev() {
            let bit = given.wrapping_sub(first) >> shift & 1 == 1;
            let bit = match self.offsets[class].get_mut(node) {
                Some(decision) => decision.code(coder, bit),
                None => coder.code(bit, 1 << 31),
            };
            node = 2 * node + usize::from(bit);
        }
        first + node as u32 - (1 << bits)
    }
}

/// Climbs the classes until a decision says to stop.
#[inline(always)]
fn code_class<V: Vector>(coder: &mut impl BitCoder, estimate: V, given: usize) -> usize {
    let mut probabilities = Lanes::splat(0);
    estimate.add(V::splat(HALF)).store(&mut probabilities);
    let mut class = 0;
    while class < LONGEST_CLASS
        && coder.code(class < given, u32::from(probabilities.0[class] as u16) << 17)
    {
        class += 1;
    }
    class
}
