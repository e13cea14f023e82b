//! The byte loop, written once for every profile, back end and direction.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use super::BitCoder;
use super::arena::{Arena, Key};
use super::contexts::{Context, Past};
use super::history::{Probe, Recall};
use super::mixer::{DIVERGED, REFUSED, weight_count};
use super::model::Stages;
use super::nibble::{Hint, Nibble};
use super::node::{Line, NO_NIBBLE};
use super::shape::{MAX_ROWS, Shape, each_row};
use crate::vector::{Job, Lanes, Vector, prefetch};

/// How far ahead an encoder, which knows the bytes to come, fetches what it will need.
const LOOKAHEAD: usize = 4;

/// Codes `history[start..]`. A decoder overwrites those bytes with what it decodes.
/// Without `SHARED`, the code that reads a dictionary is compiled out.
pub struct Kernel<'a, S, C, const SHARED: bool> {
    pub lines: &'a mut [Line],
    pub history: &'a mut [u8],
    pub index: &'a mut [u32],
    pub shared: Option<(&'a [Line], Recall<'a>)>,
    pub stages: &'a mut Stages,
    pub weights: &'a mut [Lanes],
    pub mixer_rate: i16,
    pub coder: &'a mut C,
    pub start: usize,
    /// Stop after this byte.
    pub stop: Option<u8>,
    pub shape: PhantomData<S>,
}

/// What a run of the kernel did.
pub struct Progress {
    /// The position after the last byte coded.
    pub end: usize,
    /// How many bytes went through the tree.
    pub weighed: usize,
}

impl<S: Shape, C: BitCoder, const SHARED: bool> Job for Kernel<'_, S, C, SHARED> {
    type Output = Progress;

    #[inline(always)]
    fn run<V: Vector>(self) -> Progress {
        let Self { lines, history, index, stages, weights, coder, .. } = self;
        let shared = SHARED.then(|| self.shared.expect("a shared kernel is given a dictionary"));
        let (shared_lines, shared) = shared.unzip();
        // Said once here, this spares a bounds check on every lookup.
        assert!(!lines.is_empty() && !index.is_empty());
        assert!(
            shared_lines.is_none_or(|lines| !lines.is_empty())
                && shared.is_none_or(|shared| !shared.index.is_empty())
        );
        let weights = &mut weights[..weight_count::<S>()];
        let mut arena = Arena { root: &mut stages.root, lines, shared: shared_lines };
        let rate = V::splat(self.mixer_rate);
        let stop = self.stop.map_or(u32::MAX, u32::from);
        let (mut past, mut matched) = (stages.past, stages.matched);
        let (mut position, mut weighed) = (self.start, 0);

        while position < history.len() {
            let (seen, given) = (&history[..position], history[position]);
            let expected = matched.expected(seen, shared);
            let case = stages.trust.judge(matched.class(), past.recent(), expected);
            let sure = case.chance >= S::profile().sure;
            // The index is asked about the bytes before this one, so it has a byte's time to answer.
            let probe = Probe::new(past.recent());
            let mut byte = expected;
            if sure && coder.code(given == expected, case.chance) {
                past.push::<S>(byte, &mut stages.records);
            } else {
                weighed += 1;
                if C::KNOWS_BYTES {
                    fetch_ahead::<S>(&arena, index, &history[position + LOOKAHEAD - 8..]);
                }
                let mut keys = [Key::default(); MAX_ROWS];
                each_row!(row in S, {
                    let value = past.value(S::ROWS[row].context, &stages.records, seen, expected);
                    keys[row] = Key::new(value, row);
                });
                let standing = if sure { REFUSED } else { case.level() };
                let hint = Hint { prefix: 0, expected: usize::from(expected >> 4), standing };
                let nibble = Nibble::<V>::predict::<S>(&arena, &keys, weights, hint);
                let high = nibble.code(coder, given >> 4);

                // Each nibble learns while the lines of the next are on their way.
                let mut low_keys = keys;
                each_row!(row in S, {
                    low_keys[row] = keys[row].after(high);
                    if is_unforeseen::<S, C>(row) {
                        arena.prefetch(low_keys[row]);
                    }
                });
                nibble.learn::<S>(high, &mut arena, &keys, weights, rate);
                prefetch(seen, probe.find(index));

                let diverged = high != hint.expected;
                let hint = Hint {
                    prefix: 1 + high,
                    expected: select_unpredictable(diverged, NO_NIBBLE, usize::from(expected & 15)),
                    standing: select_unpredictable(diverged, DIVERGED, standing),
                };
                let nibble = Nibble::<V>::predict::<S>(&arena, &low_keys, weights, hint);
                let low = nibble.code(coder, given & 15);
                byte = (high << 4 | low) as u8;

                past.push::<S>(byte, &mut stages.records);
                prefetch(index, Probe::new(past.recent()).slot(index));
                each_row!(row in S, {
                    let context = S::ROWS[row].context;
                    if is_unforeseen::<S, C>(row) && context.is_plain() {
                        let key = Key::new(past.value(context, &stages.records, seen, 0), row);
                        arena.prefetch(key);
                        if row + 1 == S::MAIN_ROWS {
                            arena.prefetch(key.after(high)); // high nibbles often repeat
                        }
                    }
                });
                nibble.learn::<S>(low, &mut arena, &low_keys, weights, rate);
            }
            stages.trust.learn(case, byte == expected);
            history[position] = byte;
            matched.follow(byte == expected);
            matched.seek(probe, past.last, Recall { bytes: &history[..=position], index }, shared);
            probe.insert(index, position);
            position += 1;
            if u32::from(byte) == stop {
                break;
            }
        }
        (stages.past, stages.matched) = (past, matched);
        Progress { end: position, weighed }
    }
}

/// Whether a row's lines are hashed, and are not among those that [`fetch_ahead`] asks for.
#[inline(always)]
fn is_unforeseen<S: Shape, C: BitCoder>(row: usize) -> bool {
    match S::ROWS[row].context {
        Context::Order(order) => order > 0 && !C::KNOWS_BYTES,
        _ => true,
    }
}

/// Fetches what the ninth of `bytes` will need, as far as the eight before it decide that.
#[inline(always)]
fn fetch_ahead<S: Shape>(arena: &Arena, index: &[u32], bytes: &[u8]) {
    if let Some(&[before @ .., byte]) = bytes.first_chunk::<9>() {
        let recent = u64::from_be_bytes(before);
        prefetch(index, Probe::new(recent).slot(index));
        each_row!(row in S, {
            if let Context::Order(order @ 1..) = S::ROWS[row].context {
                let key = Key::new(Past::last_bytes(recent, order), row);
                arena.prefetch(key);
                arena.prefetch(key.after(usize::from(byte >> 4)));
            }
        });
    }
}
