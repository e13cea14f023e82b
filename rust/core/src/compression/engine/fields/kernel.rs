//! The field model's byte loop, written once for every profile, back end and direction.

use std::marker::PhantomData;

use super::arena::{ArenaParts, ArenaView};
use super::byte::{ByteGuesses, code_byte};
use super::contexts::context_value;
use super::cursor::mix;
use super::following::Histories;
use super::span::{LONGEST_SPAN, code_span, steady};
use super::spelling::ByteSpelling;
use super::state::FieldState;
use super::trust::{HitTables, VARIES, gained};
use crate::compression::engine::bits::BitCoder;
use crate::compression::engine::matching::{hit_level, learn_hit};
use crate::compression::engine::mixing::REJECTED;
use crate::compression::engine::profiles::{CompiledProfile, MAX_ROWS, ProfileTables, each_row};
use crate::compression::engine::tree::{CompactStore, LineKey};
use crate::vector::{Job, Vector};

/// Codes the history from its end up to `limit`. An encoder has put the bytes there.
pub struct FieldKernel<'a, S, C> {
    pub parts: ArenaParts<'a>,
    pub shared: Option<ArenaView<'a>>,
    pub mixer_rate: i16,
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
        let ArenaParts { state, weights, lines, runs, index, bytes, trust } = parts;
        let FieldState { root, values, hits, track: saved } = state;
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
            Histories::new(&mut bytes[..limit], &mut trust[..limit], index, shared, saved.end);
        let (mut track, boundary) = (*saved, self.stop.unwrap_or(b'\n'));
        // Whether a span has just said that the match is wrong about the next byte.
        let mut rejected = false;

        while past.end < limit {
            let (source, trusts) = past.source(track.at);
            let (expected, trust) =
                (source.first().copied().unwrap_or(0), trusts.first().copied().unwrap_or(0));
            let may_span = !rejected && track.misses & 7 == 0 && trust % 128 >= tables.span_trust;
            let most = source.len().min(limit - past.end).min(LONGEST_SPAN);
            let span = if may_span {
                steady(source, trusts, most, tables.span_trust, boundary)
            } else {
                0
            };
            let mut byte = expected;
            if span > 1 {
                let p_whole = &mut hits.spans[HitTables::span_slot(span, trust)];
                let right = code_span(coder, &source[..span], &past.bytes[past.end..], p_whole);
                rejected = right < span;
                if right == 0 {
                    continue;
                }
                byte = past.repeat(&mut track, values, right);
                track.at = track.at.wrapping_add(right as u32);
                track.misses = track.misses.unbounded_shl(right as u32);
            } else {
                let (given, last) = (past.bytes[past.end], past.last_value(&track));
                let place = mix(track.cursor.name, track.cursor.offset);
                let record = &mut hits.records[HitTables::record_slot(place)];
                let slot = HitTables::byte_slot(track.misses, trust, *record, expected, last.byte);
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
                        let value = context_value(S::ROWS[row].context, &track, past.recent as u64, expected, last);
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
                        is_binary: track.cursor.is_binary(),
                    };
                    byte = code_byte::<V, S, C>(
                        coder,
                        given,
                        guesses,
                        &keys,
                        &mut store,
                        weights,
                        V::splat(self.mixer_rate),
                        tables,
                    );
                    track.cursor.weigh_text(ByteSpelling::is_text(byte));
                }
                let hit = byte == expected;
                if !std::mem::take(&mut rejected) {
                    hits.bytes[slot] = learn_hit(p_hit, hit);
                }
                *record = *record << 1 | u8::from(!hit);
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
                past.follow(&mut track, values, byte, expected);
            }
            if byte == boundary {
                if self.stop.is_some() {
                    break;
                }
                // An indented line is part of something larger, which the match should follow.
                let rematches =
                    past.source(track.start).0.first().is_some_and(|&first| first > b' ');
                track.begin_message(values, past.end, rematches);
            }
        }
        track.end = past.end as u32;
        *saved = track;
    }
}
