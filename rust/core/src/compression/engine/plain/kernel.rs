//! The byte loop, written once for every profile, back end and direction.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use crate::compression::engine::bits::BitCoder;
use crate::compression::engine::matching::{HistoryView, HitModel, MatchModel, hit_level};
use crate::compression::engine::mixing::{DIVERGED, REJECTED};
use crate::compression::engine::nibble::{NibbleHint, NibblePrediction};
use crate::compression::engine::profiles::{CompiledProfile, MAX_ROWS, ProfileTables, each_row};
use crate::compression::engine::tree::{
    ContextKind, LineKey, LineStore, NO_NIBBLE, NodeLine, RecentBytes, StrideDetector,
};
use crate::vector::{Job, Lanes, Vector, prefetch};

/// How far ahead an encoder, which knows the bytes to come, fetches what it will need.
const LOOKAHEAD: usize = 4;

/// The part of a model whose size is fixed. A model starts from a copy of its dictionary's.
#[derive(Clone)]
pub struct FixedState {
    pub root: [NodeLine; 17],
    pub past: RecentBytes,
    pub stride: StrideDetector,
    pub hits: HitModel,
    pub matched: MatchModel,
}

impl FixedState {
    pub fn new() -> Self {
        Self {
            root: [NodeLine::NEW; 17],
            past: RecentBytes::default(),
            stride: StrideDetector::START,
            hits: HitModel::START,
            matched: MatchModel::START,
        }
    }
}

/// Codes `history[start..]`. A decoder overwrites those bytes with what it decodes.
/// Without `SHARED`, the code that reads a dictionary is compiled out.
pub struct Kernel<'a, S, C, const SHARED: bool> {
    pub lines: &'a mut [NodeLine],
    pub history: &'a mut [u8],
    pub index: &'a mut [u32],
    pub shared: Option<(&'a [NodeLine], HistoryView<'a>)>,
    pub state: &'a mut FixedState,
    pub weights: &'a mut [Lanes],
    pub mixer_rate: i16,
    pub coder: &'a mut C,
    pub start: usize,
    /// Stop after this byte.
    pub stop: Option<u8>,
    /// The constants to use if `S` has none compiled in.
    pub trial_tables: Option<&'a ProfileTables>,
    pub profile: PhantomData<S>,
}

/// What a run of the kernel did.
pub struct KernelProgress {
    /// The position after the last byte coded.
    pub end: usize,
    /// How many bytes went through the tree.
    pub tree_bytes: usize,
}

impl<S: CompiledProfile, C: BitCoder, const SHARED: bool> Job for Kernel<'_, S, C, SHARED> {
    type Output = KernelProgress;

    #[inline(always)]
    fn run<V: Vector>(self) -> KernelProgress {
        let Self { lines, history, index, state, weights, coder, .. } = self;
        let shared = SHARED.then(|| self.shared.expect("a shared kernel is given a dictionary"));
        let (shared_lines, shared) = shared.unzip();
        // Said once here, this spares a bounds check on every lookup.
        assert!(!lines.is_empty() && !index.is_empty());
        assert!(
            shared_lines.is_none_or(|lines| !lines.is_empty())
                && shared.is_none_or(|shared| !shared.index.is_empty())
        );
        let weights = &mut weights[..S::MIXER.weight_count()];
        let tables = S::TABLES.or(self.trial_tables).expect("a trial brings its constants");
        let mut store =
            LineStore { root: &mut state.root, lines, shared: shared_lines, clock: None };
        let rate = V::splat(self.mixer_rate);
        let stop = self.stop.map_or(u32::MAX, u32::from);
        let (mut past, mut matched) = (state.past, state.matched);
        let (mut position, mut tree_bytes) = (self.start, 0);

        while position < history.len() {
            let (before, given) = (&history[..position], history[position]);
            let expected = matched.expected(before, shared);
            let hit = state.hits.estimate(matched.class(), past.recent(), expected);
            let try_match = hit.p_hit >= tables.skip_threshold;
            // The key leaves out this byte, so that its slot is fetched while the byte is coded.
            let index_key = S::REACH.key(past.recent());
            let mut byte = expected;
            if try_match && coder.code(given == expected, hit.p_hit) {
                past.push(byte, &mut state.stride, S::NEEDS);
            } else {
                tree_bytes += 1;
                store.clock = S::PROFILE.is_for_large_inputs().then_some(position);
                if C::KNOWS_BYTES {
                    fetch_ahead::<S>(&store, index, &history[position + LOOKAHEAD - 8..]);
                }
                let mut keys = [LineKey::default(); MAX_ROWS];
                each_row!(row in S, {
                    let value = past.value(S::ROWS[row].context, &state.stride, before, expected);
                    keys[row] = LineKey::new(value, row);
                });
                let match_state = if try_match { REJECTED } else { hit_level(hit.p_hit) };
                let hint =
                    NibbleHint::plain(0, usize::from(expected >> 4), match_state, past.recent());
                let nibble =
                    NibblePrediction::<V, _>::predict::<S>(&store, &keys, weights, hint, tables);
                let high = nibble.code(coder, given >> 4);

                // Each nibble learns while the lines of the next are on their way.
                let mut low_keys = keys;
                each_row!(row in S, {
                    low_keys[row] = keys[row].after(high);
                    if needs_late_fetch::<S, C>(row) {
                        store.prefetch(low_keys[row]);
                    }
                });
                nibble.learn::<S>(high, &mut store, &keys, weights, rate, tables);
                prefetch(before, index_key.find(index));

                let diverged = high != hint.expected;
                let hint = NibbleHint::plain(
                    1 + high,
                    select_unpredictable(diverged, NO_NIBBLE, usize::from(expected & 15)),
                    select_unpredictable(diverged, DIVERGED, match_state),
                    past.recent(),
                );
                let nibble = NibblePrediction::<V, _>::predict::<S>(
                    &store, &low_keys, weights, hint, tables,
                );
                let low = nibble.code(coder, given & 15);
                byte = (high << 4 | low) as u8;

                past.push(byte, &mut state.stride, S::NEEDS);
                prefetch(index, S::REACH.key(past.recent()).slot(index));
                each_row!(row in S, {
                    let context = S::ROWS[row].context;
                    if needs_late_fetch::<S, C>(row) && context.is_known_early() {
                        let key = LineKey::new(past.value(context, &state.stride, before, 0), row);
                        store.prefetch(key);
                        if row + 1 == S::MAIN_ROWS {
                            store.prefetch(key.after(high)); // high nibbles often repeat
                        }
                    }
                });
                nibble.learn::<S>(low, &mut store, &low_keys, weights, rate, tables);
            }
            state.hits.learn(hit, byte == expected);
            history[position] = byte;
            matched.advance(byte == expected);
            matched.seek(
                index_key,
                past.last,
                HistoryView { bytes: &history[..=position], index, reach: S::REACH },
                shared,
            );
            index_key.insert(index, position);
            position += 1;
            if u32::from(byte) == stop {
                break;
            }
        }
        (state.past, state.matched) = (past, matched);
        KernelProgress { end: position, tree_bytes }
    }
}

/// Whether a row's lines are hashed, and are not among those that [`fetch_ahead`] asks for.
#[inline(always)]
fn needs_late_fetch<S: CompiledProfile, C: BitCoder>(row: usize) -> bool {
    match S::ROWS[row].context {
        ContextKind::Order(order) => order > 0 && !C::KNOWS_BYTES,
        ContextKind::Sparse(_) => !C::KNOWS_BYTES,
        _ => true,
    }
}

/// Fetches what the ninth of `bytes` will need, as far as the eight before it decide that.
#[inline(always)]
fn fetch_ahead<S: CompiledProfile>(store: &LineStore, index: &[u32], bytes: &[u8]) {
    if let Some(&[before @ .., byte]) = bytes.first_chunk::<9>() {
        let recent = u64::from_be_bytes(before);
        prefetch(index, S::REACH.key(recent).slot(index));
        each_row!(row in S, {
            let value = match S::ROWS[row].context {
                ContextKind::Order(order @ 1..) => Some(RecentBytes::last_bytes(recent, order)),
                ContextKind::Sparse(mask) => Some(recent & mask),
                _ => None,
            };
            if let Some(value) = value {
                let key = LineKey::new(value, row);
                store.prefetch(key);
                store.prefetch(key.after(usize::from(byte >> 4)));
            }
        });
    }
}
