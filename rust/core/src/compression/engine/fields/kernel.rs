//! The field model's byte loop, written once for every profile, back end and direction.

use std::marker::PhantomData;

use super::arena::{ArenaParts, ArenaView};
use super::byte::{ByteGuesses, ByteProgress};
use super::contexts::context_value;
use super::cursor::mix;
use super::following::{Histories, LastValue};
use super::span::{LONGEST_SPAN, code_span, steady};
use super::spelling::ByteSpelling;
use super::state::{FieldState, SHARED};
use super::trust::{HitTables, VARIES, gained};
use crate::compression::engine::bits::{BitCoder, END};
use crate::compression::engine::matching::{hit_level, learn_hit};
use crate::compression::engine::mixing::REJECTED;
use crate::compression::engine::profiles::{CompiledProfile, MAX_ROWS, ProfileTables, each_row};
use crate::compression::engine::tree::{CompactStore, FrozenStore, LineKey};
use crate::vector::{Job, Vector};

/// Codes the history from its end up to `limit`. An encoder has put the bytes there.
pub struct FieldKernel<'a, S, C> {
    pub parts: ArenaParts<'a>,
    pub shared: Option<ArenaView<'a>>,
    pub mixer_rate: i16,
    /// So many of the first bytes through the trees are coded by the dictionary's alone.
    pub unlearned: u32,
    pub coder: &'a mut C,
    pub limit: usize,
    /// Stop after this byte. Without one, each line is taken for a message.
    pub stop: Option<u8>,
    /// The constants to use if `S` has none compiled in.
    pub trial_tables: Option<&'a ProfileTables>,
    pub profile: PhantomData<S>,
}

impl<S: CompiledProfile, C: BitCoder> Job for FieldKernel<'_, S, C> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { parts, shared, coder, limit, .. } = self;
        let ArenaParts { state, weights, lines, runs, index, bytes, trust, .. } = parts;
        let FieldState { root, values, hits, track } = state;
        // Said once here, this spares a bounds check on every lookup.
        assert!(!lines.is_empty() && !runs.is_empty() && !index.is_empty());
        let weights = &mut weights[..S::MIXER.weight_count()];
        let tables = S::TABLES.or(self.trial_tables).expect("a trial brings its constants");
        let mut store = CompactStore {
            root,
            lines,
            runs,
            shared: shared.map(|shared| shared.tables),
            clock: 0,
        };
        let mut past =
            Histories::new(&mut bytes[..limit], &mut trust[..limit], index, shared, track.end);
        let boundary = self.stop.unwrap_or(b'\n');
        // Whether a span has just said that the match is wrong about the next byte.
        let mut rejected = false;

        while past.end < limit {
            let (mut expected, trust) = past.at(track.at);
            // A frame may hold records, with a separator of its own where the samples end.
            let has_ends = self.stop.is_none() && track.at >= SHARED;
            let at_end = has_ends && expected == END;
            if at_end {
                expected = track.separator as u8;
            }
            let may_span = !rejected && track.misses & 3 == 0 && trust % 128 >= tables.span_trust;
            let mut span = &[][..];
            if may_span {
                let (source, trusts) = past.source(track.at);
                let most = source.len().min(limit - past.end).min(LONGEST_SPAN);
                span = &source[..steady(source, trusts, most, tables.span_trust, boundary)];
                if has_ends {
                    span = span.split(|&byte| byte == END).next().unwrap_or_default();
                }
            }
            let mut byte = expected;
            if span.len() > 1 {
                let p_whole = &mut hits.spans[HitTables::span_slot(span.len(), trust)];
                let right = code_span(coder, span, &past.bytes[past.end..], p_whole);
                rejected = right < span.len();
                if right == 0 {
                    continue;
                }
                byte = span[right - 1];
                past.repeat::<S, C>(track, values, right);
            } else {
                let given = past.bytes[past.end];
                let last = if S::NAMES_FIELDS { past.last_value(track) } else { LastValue::NONE };
                let place = mix(track.cursor.name, track.cursor.offset);
                let record = &mut hits.records[HitTables::record_slot(place)];
                let lately = if S::NAMES_FIELDS { *record } else { track.misses as u8 };
                let slot = HitTables::byte_slot(track.misses, trust, lately, expected, last.byte);
                // A saved model may hold anything, and the coder takes no zero.
                let p_hit = hits.bytes[slot].max(1);
                let try_match = !rejected && p_hit >= tables.skip_threshold;
                if !(try_match && coder.code(given == expected, p_hit)) {
                    track.tree_bytes = track.tree_bytes.saturating_add(1);
                    store.clock = track.tree_bytes;
                    let match_state =
                        if try_match | rejected { REJECTED } else { hit_level(p_hit) };
                    let mut keys = [LineKey::default(); MAX_ROWS];
                    each_row!(row in S, {
                        let value = context_value(S::ROWS[row].context, track, past.recent, expected, last);
                        keys[row] = LineKey::new(value, row);
                    });
                    let field_state = match (track.cursor.offset, last.order, track.misses & 3) {
                        (0, ..) => 0,
                        (_, 0, _) => 1,
                        (.., 0) => 3,
                        _ => 2,
                    };
                    let guesses = ByteGuesses {
                        expected,
                        above: last.byte,
                        match_state,
                        field_state,
                        is_binary: track.texture.is_binary(),
                    };
                    let progress = ByteProgress::new(given, guesses);
                    byte = if let Some(shared) = store.shared
                        && track.tree_bytes <= self.unlearned
                    {
                        let frozen = FrozenStore { root: store.root, tables: shared };
                        progress.look_up::<V, S>(coder, &keys, &frozen, weights, tables)
                    } else {
                        let rate = V::splat(self.mixer_rate);
                        progress.learn::<V, S>(coder, &keys, &mut store, weights, rate, tables)
                    };
                    track.texture.count_byte(ByteSpelling::is_text(byte));
                    if S::NAMES_FIELDS && byte != expected {
                        track.texture.count_miss(byte, past.recent as u8);
                    }
                }
                if at_end && track.misses & 1 == 0 && byte != END {
                    track.separator = byte.into();
                }
                let hit = byte == expected;
                if !std::mem::take(&mut rejected) {
                    hits.bytes[slot] = learn_hit(p_hit, hit);
                }
                if S::NAMES_FIELDS {
                    *record = *record << 1 | u8::from(!hit);
                }
                past.bytes[past.end] = byte;
                past.trust[past.end] = if hit {
                    gained(trust)
                } else if track.misses & 15 == 0 {
                    VARIES
                } else {
                    0
                };
                // The place where the match failed is one that varies, too.
                if !hit && track.misses & 3 == 0 && track.at < past.end as u32 {
                    past.trust[track.at as usize] = VARIES;
                }
                past.follow::<S>(track, values, byte, expected);
            }
            if byte == boundary || at_end && byte == expected {
                if self.stop.is_some() {
                    break;
                }
                // An indented line is part of something larger, which the match should follow.
                let rematches = past.at(track.start).0 > b' ';
                track.begin_message(values, past.end, rematches);
            }
        }
        track.end = past.end as u32;
    }
}
