//! Owns a field model's arena, grows it, and runs the kernel over it step by step.

use std::marker::PhantomData;
use std::sync::Arc;

use super::arena::{ArenaLayout, ArenaParts, REACH};
use super::frozen::{FrozenModel, LAYOUT_BYTES, saved_layout};
use super::kernel::FieldKernel;
use super::pruning::pruned;
use super::state::{FieldState, SHARED, Track};
use crate::Result;
use crate::compression::engine::bits::{BitCoder, STEP};
use crate::compression::engine::matching::{self, PADDING, anchors};
use crate::compression::engine::profiles::{
    CompiledProfile, Profile, ProfileTables, with_compiled,
};
use crate::support::block::AlignedBlock;
use crate::support::memory::append;
use crate::support::saving::damaged;
use crate::vector::Backend;

/// A dictionary's bytes slow the mixer's learning only so far, as new data will differ from them.
const MOST_INHERITED: u32 = 16 << 10;

/// After this many bytes through the trees, few contexts are new. The tables then grow far more
/// slowly, and stay in the cache for longer.
const BRISK_GROWTH: usize = 32 << 10;

/// A record's trees learn once this many of its bytes have gone through them.
const UNLEARNED: u32 = 256;

/// Predicts bytes from their fields. Both ends must make the same calls in the same order.
pub struct FieldModel {
    profile: &'static Profile,
    /// Only while tuning: the constants of a profile that differs from its compiled entry.
    trial_tables: Option<Arc<ProfileTables>>,
    /// A dictionary's model, read wherever this one knows nothing.
    shared: Option<Arc<FrozenModel>>,
    arena: AlignedBlock,
    layout: ArenaLayout,
    most: ArenaLayout,
    /// So many of the first bytes through the trees are coded by the dictionary's alone.
    unlearned: u32,
    backend: Backend,
}

impl FieldModel {
    /// A model of at most `1 << memory_log` bytes, over a `shared` one of the same profile.
    pub fn new(
        profile: &'static Profile,
        memory_log: u8,
        shared: Option<Arc<FrozenModel>>,
    ) -> Result<Self> {
        let memory = 1 << memory_log.min(profile.memory_log);
        let (layout, mut arena, trial_tables);
        if let Some(shared) = &shared {
            layout = ArenaLayout { fixed: shared.layout.fixed, ..ArenaLayout::least(0) };
            arena = AlignedBlock::starting_with(
                &shared.arena()[..layout.fixed as usize],
                layout.total(),
                memory,
            )?;
            layout.parts(&mut arena).state.move_places(|place| place | SHARED);
            trial_tables = shared.trial_tables.clone();
        } else {
            let weights = profile.starting_weights();
            layout = ArenaLayout::least(weights.len());
            arena = AlignedBlock::starting_with(&[], layout.total(), memory)?;
            let parts = layout.parts(&mut arena);
            parts.weights[..weights.len()].copy_from_slice(&weights);
            parts.state.hits.start();
            trial_tables = profile.is_trial().then(|| Arc::new(ProfileTables::new(profile)));
        }
        let most = layout.most(memory);
        let mut model = Self {
            profile,
            trial_tables,
            shared,
            arena,
            layout,
            most,
            unlearned: 0,
            backend: Backend::chosen(),
        };
        let track = &mut model.state().track;
        (track.end, track.tree_bytes) = (PADDING as u32, 0);
        Ok(model)
    }

    /// Says that one record is all that will come. A short one has little to teach the trees, so they
    /// learn only from a long one, which halves the work.
    pub fn expect_record(&mut self) {
        self.unlearned = UNLEARNED;
    }

    pub fn profile(&self) -> &'static Profile {
        self.profile
    }

    fn state(&mut self) -> &mut FieldState {
        bytemuck::from_bytes_mut(&mut self.arena[..size_of::<FieldState>()])
    }

    fn parts(&mut self) -> ArenaParts<'_> {
        self.layout.parts(&mut self.arena)
    }

    /// The bytes that this model holds, apart from a shared one.
    pub fn nbytes(&self) -> usize {
        self.layout.total()
    }

    /// Grows the tables at once to suit `upcoming` bytes through the trees. Unlike growth on the way,
    /// that leaves no stray copies in them.
    pub fn reserve_in_full(&mut self, upcoming: usize) -> Result<()> {
        self.grow(upcoming, upcoming)
    }

    /// Grows to suit so many bytes through the trees, and a history of `length` bytes.
    fn grow(&mut self, tree_bytes: usize, length: usize) -> Result<()> {
        let (now, most) = (self.layout, self.most);
        let size = |wanted: usize, now: u32, most: u32| match wanted <= now as usize {
            true => now,
            false => wanted.min(most as usize).next_power_of_two().min(most as usize) as u32,
        };
        // A model over a dictionary copies every line that it uses, which fills its table far sooner.
        let copies = if self.shared.is_some() { 7 * tree_bytes.min(2048) } else { 0 };
        let lines = (tree_bytes + copies) * self.profile.lines_per_4_bytes * 8;
        let window = size(length, now.window, most.window);
        let grown = ArenaLayout {
            lines: size(lines, now.lines, most.lines),
            runs: size(lines / 2, now.runs, most.runs),
            index: size((2 * length).min(8 * tree_bytes).max(length / 4), now.index, most.index),
            window,
            trust: window,
            ..now
        };
        if grown != now {
            self.arena.reserve(grown.total(), most.total())?;
            self.arena.populate(now.total()..grown.total());
            now.grow(grown, &mut self.arena);
            self.layout = grown;
        }
        Ok(())
    }

    /// Makes room for `count` more bytes, at most [`STEP`], and returns where they will begin. A full
    /// window drops its first quarter.
    fn make_room(&mut self, count: usize) -> Result<usize> {
        let Track { end, tree_bytes, .. } = self.state().track;
        let end = end as usize;
        let learned = tree_bytes.saturating_sub(self.unlearned) as usize;
        self.grow(learned.min(BRISK_GROWTH.max(learned / 64)), end + count)?;
        if end + count <= self.layout.window as usize {
            return Ok(end);
        }
        let ArenaParts { state, index, bytes, trust, .. } = self.parts();
        let dropped = bytes.len() / 4;
        bytes.copy_within(dropped..end, 0);
        trust.copy_within(dropped..end, 0);
        REACH.slide(index, dropped);
        state.move_places(|place| {
            if place & SHARED == 0 { place.saturating_sub(dropped as u32) } else { place }
        });
        state.track.end -= dropped as u32;
        Ok(end - dropped)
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
        let start = self.make_room(count)?;
        if const { cfg!(feature = "tuning") && C::KNOWS_BYTES } && self.trial_tables.is_some() {
            with_compiled!(self.profile, FIELD_PROFILES, trial: true, S => self.run::<S, C>(coder, given, count, stop));
        } else {
            with_compiled!(self.profile, FIELD_PROFILES, trial: false, S => self.run::<S, C>(coder, given, count, stop));
        }
        let end = self.state().track.end as usize;
        Ok(&self.arena[self.layout.total() - 2 * self.layout.window as usize..][start..end])
    }

    fn run<S: CompiledProfile, C: BitCoder>(
        &mut self,
        coder: &mut C,
        given: &[u8],
        count: usize,
        stop: Option<u8>,
    ) {
        let shared = self.shared.as_deref().map(FrozenModel::view);
        let parts = self.layout.parts(&mut self.arena);
        let Track { end, tree_bytes, .. } = parts.state.track;
        parts.bytes[end as usize..][..given.len()].copy_from_slice(given);
        let learned = shared.map_or(0, |shared| shared.state.track.tree_bytes.min(MOST_INHERITED));
        self.backend.run(FieldKernel::<S, C> {
            parts,
            shared,
            mixer_rate: self.profile.mixer.rate_after(u64::from(tree_bytes) + u64::from(learned)),
            unlearned: self.unlearned,
            coder,
            limit: end as usize + count,
            stop,
            trial_tables: self.trial_tables.as_deref(),
            profile: PhantomData,
        });
    }

    /// Says that the next byte is a message's first.
    pub fn begin_message(&mut self) {
        let FieldState { track, values, .. } = self.state();
        track.begin_message(values, track.end as usize, true);
    }

    /// Lets later matches find `bytes`, without the trees learning them.
    pub fn remember(&mut self, bytes: &[u8]) -> Result<()> {
        for part in bytes.chunks(STEP) {
            let start = self.make_room(part.len())?;
            let ArenaParts { state, index, bytes, trust, .. } = self.parts();
            let end = start + part.len();
            bytes[start..end].copy_from_slice(part);
            trust[start..end].fill(0);
            for (end, last) in anchors(&bytes[..end], start) {
                REACH.key(last as u64).insert(index, end);
            }
            (state.track.end, state.track.misses) = (end as u32, u32::MAX);
        }
        Ok(())
    }

    /// Whether `bytes` look so random, and so new, that coding them would save nothing.
    pub fn is_noise(&self, bytes: &[u8]) -> Result<bool> {
        let own = std::iter::once_with(|| self.layout.view(&self.arena));
        let views = own.chain(self.shared.iter().map(|shared| shared.view()));
        matching::is_noise(bytes, views.map(|view| view.history))
    }

    /// Appends the whole model, apart from a shared one.
    pub fn save(&self, out: &mut Vec<u8>) -> Result<()> {
        save(self.layout, &self.arena, out)
    }

    /// Appends the most of it that fits `budget` bytes, for a [`FrozenModel`].
    pub fn save_pruned(&self, budget: usize, out: &mut Vec<u8>) -> Result<()> {
        let (layout, arena) =
            pruned(self.layout, &self.arena, budget.saturating_sub(LAYOUT_BYTES))?;
        save(layout, &arena, out)
    }

    /// Makes a new model what [`save`](Self::save) wrote.
    pub fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let layout = saved_layout(self.profile, saved)
            .filter(|layout| layout.fits(self.most))
            .ok_or_else(damaged)?;
        self.arena.reserve(layout.total(), self.most.total())?;
        self.arena[..layout.total()].copy_from_slice(&saved[LAYOUT_BYTES..]);
        self.layout = layout;
        let is_sound = (PADDING as u32..=layout.window).contains(&self.state().track.end);
        if is_sound { Ok(()) } else { Err(damaged()) }
    }
}

fn save(layout: ArenaLayout, arena: &[u8], out: &mut Vec<u8>) -> Result<()> {
    append(out, bytemuck::bytes_of(&layout))?;
    append(out, &[0; LAYOUT_BYTES - size_of::<ArenaLayout>()])?;
    append(out, &arena[..layout.total()])
}
