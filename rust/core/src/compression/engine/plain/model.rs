//! Owns the tables, grows them, and runs the kernel over them step by step.

use std::marker::PhantomData;
use std::sync::Arc;

use super::budget::MemoryBudget;
use super::kernel::{FixedState, Kernel, KernelProgress};
use crate::Result;
use crate::compression::engine::bits::{AdaptiveBit, BitCoder, STEP};
use crate::compression::engine::growing_table::GrowingTable;
use crate::compression::engine::matching::{self, ByteHistory, MatchModel, anchors, last_16};
use crate::compression::engine::profiles::{
    CompiledProfile, Profile, ProfileTables, with_compiled,
};
use crate::compression::engine::tree::NodeLine;
use crate::vector::{Backend, Lanes};

/// Predicts bytes and learns from them. Both ends must make the same calls in the same order.
pub struct PlainModel {
    profile: &'static Profile,
    /// Only while tuning: the constants of a profile that differs from its compiled entry.
    trial_tables: Option<Arc<ProfileTables>>,
    budget: MemoryBudget,
    /// A dictionary's model, read wherever this one knows nothing.
    shared: Option<Arc<PlainModel>>,
    lines: GrowingTable<NodeLine>,
    history: ByteHistory,
    state: Box<FixedState>,
    weights: Vec<Lanes>,
    /// Whether the match alone coded the last step, and the probability that it then does the next.
    is_repeating: bool,
    repeats: AdaptiveBit,
    backend: Backend,
}

impl PlainModel {
    /// A model of at most `1 << memory_log` bytes, over a `shared` one of the same profile.
    pub fn new(profile: &'static Profile, memory_log: u8, shared: Option<Arc<PlainModel>>) -> Self {
        let (state, weights) = match &shared {
            Some(shared) => {
                let mut state = shared.state.clone();
                state.matched = state.matched.inherited();
                (state, shared.weights.clone())
            }
            None => (Box::new(FixedState::new()), profile.starting_weights()),
        };
        let trial_tables = match &shared {
            Some(shared) => shared.trial_tables.clone(),
            None => profile.is_trial().then(|| Arc::new(ProfileTables::new(profile))),
        };
        Self {
            profile,
            trial_tables,
            budget: MemoryBudget {
                memory: 1 << memory_log,
                most_window: profile.reach().window(),
                lines_per_4_bytes: profile.lines_per_4_bytes,
                coded_bytes: 0,
                tree_bytes: 0,
            },
            shared,
            lines: GrowingTable::EMPTY,
            history: ByteHistory::new(profile.reach()),
            state,
            weights,
            is_repeating: false,
            repeats: AdaptiveBit::LIKELY,
            backend: Backend::chosen(),
        }
    }

    /// The bytes that this model holds, apart from a shared one.
    pub fn nbytes(&self) -> usize {
        size_of_val(&*self.lines)
            + size_of_val(&*self.history.index)
            + self.history.bytes.capacity()
            + size_of_val(&*self.weights)
            + size_of::<FixedState>()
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
        self.state.matched.slide(dropped);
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
        let progress = if stop.is_none() && self.code_repeat(coder, start) {
            KernelProgress { end: start + count, tree_bytes: 0 }
        } else if const { cfg!(feature = "tuning") && C::KNOWS_BYTES }
            && self.trial_tables.is_some()
        {
            with_compiled!(self.profile, PLAIN_PROFILES, trial: true, S => self.run::<S, C>(coder, start, stop))
        } else {
            with_compiled!(self.profile, PLAIN_PROFILES, trial: false, S => self.run::<S, C>(coder, start, stop))
        };
        self.budget.coded_bytes += (progress.end - start) as u64;
        self.budget.tree_bytes += progress.tree_bytes as u64;
        self.is_repeating = progress.tree_bytes == 0;
        self.history.bytes.truncate(progress.end);
        Ok(&self.history.bytes[start..])
    }

    /// Inside a long repeat, one decision says whether the match predicts all from `start` on.
    fn code_repeat<C: BitCoder>(&mut self, coder: &mut C, start: usize) -> bool {
        let Some(at) = self.state.matched.unbroken().filter(|_| self.is_repeating) else {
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
        self.state.matched.skip(count);
        self.reload_recent_bytes();
        true
    }

    /// Brings the last bytes up to date after the kernel has been bypassed.
    fn reload_recent_bytes(&mut self) {
        self.state.past.last = last_16(&self.history.bytes, self.history.bytes.len()).unwrap_or(0);
    }

    fn run<S: CompiledProfile, C: BitCoder>(
        &mut self,
        coder: &mut C,
        start: usize,
        stop: Option<u8>,
    ) -> KernelProgress {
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
        let tree_bytes =
            self.budget.tree_bytes + shared.map_or(0, |shared| shared.budget.tree_bytes);
        Kernel {
            lines: &mut self.lines,
            history: &mut self.history.bytes,
            index: &mut self.history.index,
            shared: shared.map(|model| (&*model.lines, model.history.view())),
            state: &mut self.state,
            weights: &mut self.weights,
            mixer_rate: self.profile.mixer.rate_after(tree_bytes),
            coder,
            start,
            stop,
            trial_tables: self.trial_tables.as_deref(),
            profile: PhantomData,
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
                self.history.reach.key(last as u64).insert(&mut self.history.index, end);
            }
        }
        self.reload_recent_bytes();
        self.state.matched = MatchModel::START;
        Ok(())
    }

    /// Whether `bytes` look so random, and so new, that coding them would save nothing.
    pub fn is_noise(&self, bytes: &[u8]) -> Result<bool> {
        let models = [Some(self), self.shared.as_deref()].into_iter().flatten();
        let histories = models.map(|model| model.history.view());
        matching::is_noise(bytes, histories)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coder::Encoder;
    use crate::support::samples::mixed;

    fn encode(model: &mut PlainModel, data: &[u8]) -> Vec<u8> {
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
        for id in [1, 2, 3, 4, 9] {
            let [native, portable] = [Backend::Native, Backend::Portable].map(|backend| {
                let mut model = PlainModel::new(Profile::with_id(id).unwrap(), 19, None);
                model.backend = backend;
                encode(&mut model, &data)
            });
            assert_eq!(native, portable);
        }
    }

    #[test]
    fn the_large_profile_finds_a_repeat_past_the_others_reach() {
        let mut rng = fastrand::Rng::with_seed(5);
        let noise = Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(40 << 20));
        let mut model = PlainModel::new(Profile::for_segment(9, false).unwrap(), 29, None);
        noise.chunks(1 << 18).for_each(|block| model.remember(block).unwrap());
        for part in [&noise[..1 << 18], &noise[39 << 20..]] {
            assert!(!model.is_noise(part).unwrap());
            assert!(encode(&mut model, part).len() < 2000);
        }
    }

    #[test]
    fn a_full_model_stays_under_its_cap_and_keeps_adapting() {
        let mut model = PlainModel::new(Profile::for_level(5, 1).unwrap(), 18, None);
        let sample = crate::support::samples::prose(1, 50_000);
        let fresh = encode(&mut model, &sample).len();
        encode(&mut model, &mixed(2, 3_000_000));
        assert!(model.nbytes() <= 1 << 18);
        assert!(encode(&mut model, &sample).len() < fresh * 104 / 100);
    }
}
