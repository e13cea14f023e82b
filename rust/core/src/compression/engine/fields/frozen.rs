//! A field model that has stopped learning, read in place from a dictionary's bytes.

use std::sync::Arc;

use super::arena::{ArenaLayout, ArenaView};
use crate::compression::engine::profiles::{Profile, ProfileTables};
use crate::support::block::FrozenBytes;

/// The layout comes first in a saved model, padded to a cache line.
pub const LAYOUT_BYTES: usize = 64;

/// What the models over a dictionary share.
pub struct FrozenModel {
    bytes: Arc<FrozenBytes>,
    /// Where the arena begins in them.
    start: usize,
    pub(super) layout: ArenaLayout,
    /// Only while tuning: the constants of a profile that differs from its compiled entry.
    pub(super) trial_tables: Option<Arc<ProfileTables>>,
}

/// The layout of a saved model, if that is sound and is all of `saved`.
pub fn saved_layout(profile: &Profile, saved: &[u8]) -> Option<ArenaLayout> {
    let layout: ArenaLayout = bytemuck::pod_read_unaligned(saved.get(..size_of::<ArenaLayout>())?);
    let least = ArenaLayout::least(profile.starting_weights().len());
    (layout.is_sound(least) && saved.len() == LAYOUT_BYTES + layout.total()).then_some(layout)
}

impl FrozenModel {
    /// The model saved in a `span` of `bytes` that begins on a cache line, unless it is unsound.
    pub fn new(
        profile: &Profile,
        bytes: Arc<FrozenBytes>,
        span: std::ops::Range<usize>,
    ) -> Option<Self> {
        let start = span.start + LAYOUT_BYTES;
        let layout = saved_layout(profile, bytes.get(span)?).filter(|layout| layout.groups > 0)?;
        let trial_tables = profile.is_trial().then(|| Arc::new(ProfileTables::new(profile)));
        Some(Self { bytes, start, layout, trial_tables })
    }

    pub(super) fn arena(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    #[inline(always)]
    pub(super) fn view(&self) -> ArenaView<'_> {
        self.layout.view(self.arena())
    }
}
