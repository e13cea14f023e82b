//! A model's state, and the rules by which its memory grows.

use std::marker::PhantomData;
use std::sync::Arc;

use super::BitCoder;
use super::budget::Budget;
use super::chance::Chance;
use super::contexts::{Past, Records};
use super::history::{History, Probe, anchors, last_16};
use super::kernel::{Kernel, Progress};
use super::matcher::Match;
use super::mixer::weight_count;
use super::node::Line;
use super::profile::{Balanced, Best, Fast, Fastest, Profile, ShapeName};
use super::shape::Shape;
use super::table::Table;
use super::trust::Trust;
use crate::Result;
use crate::vector::{Backend, Lanes};

/// The most bytes coded between two looks at the window and the mixer's rate.
pub const STEP: usize = 256;

/// The state of fixed size. A model starts from a copy of its dictionary's.
#[derive(Clone)]
pub(super) struct Stages {
    pub root: [Line; 17],
    pub past: Past,
    pub records: Records,
    pub trust: Trust,
    pub matched: Match,
}

/// Predicts bytes and learns from them. Both ends must make the same calls in the same order.
pub struct Model {
    profile: &'static Profile,
    budget: Budget,
    /// A dictionary's model, read wherever this one knows nothing.
    shared: Option<Arc<Model>>,
    lines: Table<Line>,
    history: History,
    stages: Box<Stages>,
    weights: Vec<Lanes>,
    /// Whether the match alone coded the last step, and the chance that it then does the next.
    is_repeating: bool,
    repeats: Chance,
    backend: Backend,
}

impl Model {
    /// A model of at most `1 << memory_log` bytes, over a `shared` one of the same profile.
    pub fn new(profile: &'static Profile, memory_log: u8, shared: Option<Arc<Model>>) -> Self {
        let (stages, weights) = match &shared {
            Some(shared) => {
                let mut stages = shared.stages.clone();
                stages.matched = stages.matched.inherited();
                (stages, shared.weights.clone())
            }
            None => {
                let weights = match profile.shape {
                    ShapeName::Fastest => weight_count::<Fastest>(),
                    ShapeName::Fast => weight_count::<Fast>(),
                    ShapeName::Balanced => weight_count::<Balanced>(),
                    ShapeName::Best => weight_count::<Best>(),
                };
                let stages = Stages {
                    root: [Line::NEW; 17],
                    past: Past::default(),
                    records: Records::START,
                    trust: Trust::START,
                    matched: Match::START,
                };
                (Box::new(stages), profile.mixer.starting_weights(weights))
            }
        };
        Self {
            profile,
            budget: Budget {
                memory: 1 << memory_log,
                lines_per_quad: profile.lines_per_quad,
                coded: 0,
                weighed: 0,
            },
            shared,
            lines: Table::EMPTY,
            history: History::EMPTY,
            stages,
            weights,
            is_repeating: false,
            repeats: Chance::LIKELY,
            backend: Backend::chosen(),
        }
    }

    /// The bytes that this model holds, apart from a shared one.
    pub fn nbytes(&self) -> usize {
        size_of_val(&*self.lines)
            + size_of_val(&*self.history.index)
            + self.history.bytes.capacity()
            + size_of_val(&*self.weights)
            + size_of::<Stages>()
    }

    /// Grows the tables to suit `upcoming` more bytes, of which as many are expected to go through
    /// the tree as have so far. It must come before each step.
    pub fn reserve(&mut self, upcoming: usize) -> Result<()> {
        self.reserve_lines(self.budget.expected(upcoming))?;
        self.reserve_index(upcoming)
    }

    /// Grows the tables as if all of `upcoming` more bytes were to go through the tree.
    pub fn reserve_in_full(&mut self, upcoming: usize) -> Result<()> {
        self.reserve_lines(upcoming)?;
        self.reserve_index(upcoming)
    }

    fn reserve_lines(&mut self, expected: usize) -> Result<()> {
        self.lines.grow_to(self.budget.lines(expected), self.budget.most_lines())
    }

    fn reserve_index(&mut self, upcoming: usize) -> Result<()> {
        let slots = self.budget.index_slots(self.history.bytes.len() + upcoming);
        self.history.index.grow_to(slots, self.budget.most_index_slots())
    }

    fn make_room(&mut self, count: usize) -> Result<()> {
        let dropped = self.history.make_room(count, self.budget.window())?;
        self.stages.matched.slide(dropped);
        Ok(())
    }

    /// Codes `count` bytes, at most [`STEP`], or up to and including the first `stop`, and returns
    /// them. An encoder takes them from `given`; a decoder passes nothing.
    pub fn step<C: BitCoder>(
        &mut self,
        coder: &mut C,
        given: &[u8],
        count: usize,
        stop: Option<u8>,
    ) -> Result<&[u8]> {
        self.make_room(count)?;
        let start = self.history.bytes.len();
        self.history.bytes.extend_from_slice(given);
        self.history.bytes.resize(start + count, 0);
        let leapt = stop.is_none() && self.leap(coder, start);
        let progress = match self.profile.shape {
            _ if leapt => Progress { end: start + count, weighed: 0 },
            ShapeName::Fastest => self.run::<Fastest, C>(coder, start, stop),
            ShapeName::Fast => self.run::<Fast, C>(coder, start, stop),
            ShapeName::Balanced => self.run::<Balanced, C>(coder, start, stop),
            ShapeName::Best => self.run::<Best, C>(coder, start, stop),
        };
        self.budget.coded += (progress.end - start) as u64;
        self.budget.weighed += progress.weighed as u64;
        self.is_repeating = progress.weighed == 0;
        self.history.bytes.truncate(progress.end);
        Ok(&self.history.bytes[start..])
    }

    /// Inside a long repeat, one decision says whether the match predicts all from `start` on.
    fn leap<C: BitCoder>(&mut self, coder: &mut C, start: usize) -> bool {
        let Some(at) = self.stages.matched.unbroken().filter(|_| self.is_repeating) else {
            return false;
        };
        let bytes = &mut self.history.bytes;
        let count = bytes.len() - start;
        if !self.repeats.code(coder, C::KNOWS_BYTES && bytes[at..at + count] == bytes[start..]) {
            return false;
        }
        // The source may overlap what it predicts. Each copy doubles what is there to copy.
        let mut done = 0;
        while done < count {
            let length = (start - at + done).min(count - done);
            bytes.copy_within(at..at + length, start + done);
            done += length;
        }
        self.stages.matched.leap(count);
        self.catch_up();
        true
    }

    /// Brings the last bytes up to date after the kernel has been bypassed.
    fn catch_up(&mut self) {
        self.stages.past.last = last_16(&self.history.bytes, self.history.bytes.len()).unwrap_or(0);
    }

    fn run<S: Shape, C: BitCoder>(
        &mut self,
        coder: &mut C,
        start: usize,
        stop: Option<u8>,
    ) -> Progress {
        match self.shared {
            Some(_) => self.backend.run(self.kernel::<S, C, true>(coder, start, stop)),
            None => self.backend.run(self.kernel::<S, C, false>(coder, start, stop)),
        }
    }

    fn kernel<'a, S, C, const SHARED: bool>(
        &'a mut self,
        coder: &'a mut C,
        start: usize,
        stop: Option<u8>,
    ) -> Kernel<'a, S, C, SHARED> {
        let shared = self.shared.as_deref();
        let weighed = self.budget.weighed + shared.map_or(0, |shared| shared.budget.weighed);
        Kernel {
            lines: &mut self.lines,
            history: &mut self.history.bytes,
            index: &mut self.history.index,
            shared: shared.map(|model| (&*model.lines, model.history.recall())),
            stages: &mut self.stages,
            weights: &mut self.weights,
            mixer_rate: self.profile.mixer.rate_after(weighed),
            coder,
            start,
            stop,
            shape: PhantomData,
        }
    }

    /// Lets later matches find `bytes`, without the tree learning them.
    pub fn remember(&mut self, bytes: &[u8]) -> Result<()> {
        self.reserve_index(bytes.len())?;
        for part in bytes.chunks(STEP) {
            self.make_room(part.len())?;
            let start = self.history.bytes.len();
            self.history.bytes.extend_from_slice(part);
            // Not the very end: the next byte would find it there, and match itself.
            for (end, last) in anchors(&self.history.bytes[..start + part.len() - 1], start - 1) {
                Probe::new(last as u64).insert(&mut self.history.index, end);
            }
        }
        self.catch_up();
        self.stages.matched = Match::START;
        Ok(())
    }

    /// Whether `bytes` look so random, and so new, that coding them would save nothing.
    pub fn is_noise(&self, bytes: &[u8]) -> Result<bool> {
        let models = [Some(self), self.shared.as_deref()].into_iter().flatten();
        let histories = models.map(|model| model.history.recall());
        super::noise::is_noise(bytes, histories)
    }
}

#[cfg(test)]
mod tests {
    use super::super::MIN_MEMORY_LOG;
    use super::*;
    use crate::coder::Encoder;
    use crate::support::samples::mixed;

    fn encode(model: &mut Model, data: &[u8]) -> Vec<u8> {
        let mut encoder = Encoder::new(Vec::new());
        for part in data.chunks(STEP) {
            model.reserve(part.len()).unwrap();
            model.step(&mut encoder, part, part.len(), None).unwrap();
        }
        encoder.finish()
    }

    #[test]
    fn back_ends_give_the_same_bytes() {
        let data = mixed(7, 150_000);
        for level in [1, 3, 5, 9] {
            let [native, portable] = [Backend::Native, Backend::Portable].map(|backend| {
                let mut model = Model::new(Profile::for_level(level).unwrap(), 19, None);
                model.backend = backend;
                encode(&mut model, &data)
            });
            assert_eq!(native, portable);
        }
    }

    #[test]
    fn a_full_model_stays_under_its_cap_and_keeps_adapting() {
        let mut model = Model::new(Profile::for_level(5).unwrap(), MIN_MEMORY_LOG, None);
        let sample = crate::support::samples::prose(1, 50_000);
        let fresh = encode(&mut model, &sample).len();
        encode(&mut model, &mixed(2, 3_000_000));
        assert!(model.nbytes() <= 1 << MIN_MEMORY_LOG);
        assert!(encode(&mut model, &sample).len() < fresh * 104 / 100);
    }
}
