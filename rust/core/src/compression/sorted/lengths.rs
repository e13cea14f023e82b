//! Predicts how long a run is: its class, from a tree over its byte, and then its place in the class.

use super::profiles::RunProfile;
use super::weighting::{Child, Outcome, RunTree, mix, train};
use crate::Result;
use crate::compression::engine::{AdaptiveBit, BitCoder, CERTAIN, HALF, stretch};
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

const INPUTS: usize = 4;
const HISTORIES: usize = 2048;

/// What the lengths so far were like.
#[derive(Default)]
pub struct RecentLengths {
    /// The sizes of the last two.
    pub sizes: usize,
    /// A moving average of the classes, times 48.
    mean_class: usize,
}

pub struct LengthModel {
    root: Lanes,
    /// By the run's byte, as are the next two.
    children: Vec<Child>,
    weights: Vec<[Lanes; INPUTS]>,
    last_octaves: [u8; 256],
    after_history: Vec<Lanes>,
    /// By class, the two highest bits of a length within it.
    offsets: [[AdaptiveBit; 4]; 17],
}

/// The probabilities of a run's classes, and what is needed to learn from it.
pub struct LengthPrediction<V> {
    byte: usize,
    history: usize,
    tree: RunTree<V>,
    inputs: [V; INPUTS],
    estimate: V,
}

impl LengthModel {
    pub fn new(profile: &RunProfile) -> Result<Self> {
        let (weight, zero) = (Lanes::splat(profile.length_weight), Lanes::splat(0));
        Ok(Self {
            root: zero,
            children: try_filled(profile.lengths.new_child(), 256)?,
            weights: try_filled([weight, weight, weight, zero], profile.if_mixed(256))?,
            last_octaves: [0; 256],
            after_history: try_filled(zero, profile.if_mixed(HISTORIES))?,
            offsets: [[AdaptiveBit::EVEN; 4]; 17],
        })
    }

    /// Predicts a run of `byte`, which had `rank` among the recent ones.
    #[inline(always)]
    pub fn predict<V: Vector, const MIXES: bool>(
        &self,
        recent: &RecentLengths,
        byte: u8,
        rank: usize,
    ) -> LengthPrediction<V> {
        let byte = usize::from(byte);
        let tree = RunTree::<V>::weigh(&self.root, &self.children[byte]);
        if !MIXES {
            return LengthPrediction {
                byte,
                history: 0,
                tree,
                inputs: [tree.pw; INPUTS],
                estimate: tree.pw,
            };
        }
        let (pace, octave) =
            ((recent.mean_class >> 4).min(15), usize::from(self.last_octaves[byte]));
        let history = ((pace << 2 | recent.sizes & 3) << 2 | rank) << 3 | octave;
        let after_history = V::load(&self.after_history[history]);
        let inputs =
            [stretch(tree.pe), stretch(tree.pw), stretch(after_history), V::splat(HALF / 2)];
        LengthPrediction {
            byte,
            history,
            tree,
            inputs,
            estimate: mix(&inputs, [&self.weights[byte]]),
        }
    }

    /// Codes the run's length. A decoder's `given` is ignored.
    #[inline(always)]
    pub fn code<V: Vector, const MIXES: bool>(
        &mut self,
        coder: &mut impl BitCoder,
        profile: &RunProfile,
        recent: &mut RecentLengths,
        LengthPrediction { byte, history, tree, inputs, estimate }: LengthPrediction<V>,
        given: u32,
    ) -> u32 {
        let given_class = CLASS_OF.get(given as usize).map_or(LONGEST_CLASS, |&class| class.into());
        let class = code_class(coder, estimate, given_class);
        let outcome = Outcome::new(&LADDERS[class], estimate, &profile.lengths);
        tree.learn(&mut self.root, &mut self.children[byte], &outcome, &profile.lengths);
        if MIXES {
            train(&mut self.weights[byte], &inputs, &outcome, profile.length_mixing);
            outcome.teach(&mut self.after_history[history], profile.history_rate);
            self.last_octaves[byte] = OCTAVES[class];
            recent.sizes = (recent.sizes << 2 | usize::from(SIZES[class])) & 15;
            recent.mean_class = (3 * recent.mean_class + 48 * class) / 4;
        }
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
