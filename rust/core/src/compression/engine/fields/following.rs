//! Keeps the match and the field's last value in step with the message.

use std::hint::select_unpredictable;

use super::arena::{ArenaView, REACH};
use super::cursor::KINDS;
use super::state::{SHARED, Track, ValuePlaces, swap_value};
use super::trust::gained;
use crate::compression::engine::bits::BitCoder;
use crate::compression::engine::matching::HistoryView;
use crate::compression::engine::profiles::CompiledProfile;

/// The model's own history, which is being written at `end`, and the dictionary's.
pub struct Histories<'a> {
    pub bytes: &'a mut [u8],
    pub trust: &'a mut [u8],
    index: &'a mut [u32],
    shared: HistoryView<'a>,
    shared_trust: &'a [u8],
    pub end: usize,
    /// The last 8 bytes, the latest lowest.
    pub recent: u64,
}

/// The present field's last value, at the place that the present one has reached.
#[derive(Clone, Copy)]
pub struct LastValue {
    pub byte: u8,
    next: [u8; 3],
    /// The present value so far is 0: the same, 1: greater, or 2: less.
    pub order: u32,
}

impl LastValue {
    pub const NONE: Self = Self { byte: 0, next: [0; 3], order: 0 };

    /// How many more bytes its token has, up to 3.
    #[inline(always)]
    pub fn left(self) -> u32 {
        let [a, b, c] = self.next.map(|byte| u32::from(KINDS[usize::from(byte)] != 0));
        a + (a & b) + (a & b & c)
    }
}

impl<'a> Histories<'a> {
    #[inline(always)]
    pub fn new(
        bytes: &'a mut [u8],
        trust: &'a mut [u8],
        index: &'a mut [u32],
        shared: Option<ArenaView<'a>>,
        end: u32,
    ) -> Self {
        let nothing = (HistoryView { bytes: &[], index: &[], reach: REACH }, &[][..]);
        let (shared, shared_trust) =
            shared.map_or(nothing, |shared| (shared.history, shared.trust));
        let recent = last_8(bytes, end as usize).unwrap_or(0);
        Self { bytes, trust, index, shared, shared_trust, end: end as usize, recent }
    }

    /// The byte at a place and its trust, or zeros.
    #[inline(always)]
    pub fn at(&self, place: u32) -> (u8, u8) {
        let (own, shared) = (place as usize, (place ^ SHARED) as usize);
        if own < self.end {
            (self.bytes[own], self.trust[own])
        } else if shared < self.shared.bytes.len() {
            (self.shared.bytes[shared], self.shared_trust.get(shared).copied().unwrap_or(0))
        } else {
            (0, 0)
        }
    }

    /// The bytes from a place on, and their trust. There are none if the place is not in use.
    #[inline(always)]
    pub fn source(&self, place: u32) -> (&[u8], &[u8]) {
        let (bytes, trust) = match place & SHARED {
            0 => (&self.bytes[..self.end], &self.trust[..self.end]),
            _ => (self.shared.bytes, self.shared_trust),
        };
        let start = (place & !SHARED) as usize;
        (bytes.get(start..).unwrap_or_default(), trust.get(start..).unwrap_or_default())
    }

    /// Appends `count` bytes that the match predicts. An encoder's are there already.
    #[inline(always)]
    pub fn repeat<S: CompiledProfile, C: BitCoder>(
        &mut self,
        track: &mut Track,
        values: &mut ValuePlaces,
        count: usize,
    ) {
        let ((own, bytes), (own_trust, trust)) =
            (self.bytes.split_at_mut(self.end), self.trust.split_at_mut(self.end));
        let (source, trusts) = if track.at & SHARED == 0 {
            (&*own, &*own_trust)
        } else {
            (self.shared.bytes, self.shared_trust)
        };
        let start = (track.at & !SHARED) as usize;
        let (source, trusts) = (&source[start..], &trusts[start..]);
        copy_mapped(trusts, trust, count, gained);
        if !C::KNOWS_BYTES {
            copy_mapped(source, bytes, count, |byte| byte);
        }
        if S::NAMES_FIELDS {
            // The fields that a span covers whole have kept their values, and need no new places.
            let (mut cursor, mut field) = (track.cursor, 0);
            for (position, &byte) in (self.end + 1..).zip(&source[..count]) {
                if cursor.push(byte, track.texture.is_binary()) {
                    field = position;
                }
            }
            if field != 0 {
                track.above = swap_value(values, cursor.name, field);
            }
            track.cursor = cursor;
            track.texture.count_span(count);
        }
        self.end += count;
        self.recent = last_8(self.bytes, self.end).unwrap_or(0);
        track.at = track.at.wrapping_add(count as u32);
        track.misses = track.misses.unbounded_shl(count as u32);
    }

    #[inline(always)]
    pub fn last_value(&self, track: &Track) -> LastValue {
        let offset = track.cursor.offset;
        let source =
            if track.above & SHARED == 0 { &self.bytes[..self.end] } else { self.shared.bytes };
        let at = (track.above & !SHARED) as usize + offset as usize;
        let Some(&[before @ .., byte, a, b, c]) =
            source.get(at.wrapping_sub(8)..).and_then(<[u8]>::first_chunk::<12>)
        else {
            return LastValue::NONE;
        };
        let mask = !u64::MAX.unbounded_shl(8 * offset.min(8));
        let (now, then) = (self.recent & mask, u64::from_be_bytes(before) & mask);
        LastValue {
            byte,
            next: [a, b, c],
            order: u32::from(now > then) + 2 * u32::from(now < then),
        }
    }

    /// Moves past a `byte` that was coded alone, and looks for a better match if this one is poor.
    #[inline(always)]
    pub fn follow<S: CompiledProfile>(
        &mut self,
        track: &mut Track,
        values: &mut ValuePlaces,
        byte: u8,
        expected: u8,
    ) {
        let is_token = |byte: u8| KINDS[usize::from(byte)] != 0;
        let is_binary = track.texture.is_binary();
        let mut step = 1;
        // A token of another length must not throw the match out of step.
        if is_token(byte) != is_token(expected) && !is_binary {
            step = 0;
            if is_token(expected) {
                let rest = self.source(track.at).0.iter().take(24);
                step = 1 + rest.take_while(|&&byte| is_token(byte)).count() as u32;
            }
        }
        track.at = track.at.wrapping_add(step);
        track.misses = track.misses << 1 | u32::from(byte != expected);
        self.end += 1;
        self.recent = self.recent << 8 | u64::from(byte);
        let key = REACH.key(self.recent);
        if S::NAMES_FIELDS && track.cursor.push(byte, is_binary) {
            track.above = swap_value(values, track.cursor.name, self.end);
        }
        if track.misses & if S::NAMES_FIELDS { 15 } else { 1 } != 0 {
            if !self.shared.index.is_empty() {
                consider(
                    track,
                    key.find(self.shared.index),
                    SHARED,
                    self.shared.bytes,
                    self.recent,
                );
            }
            consider(track, key.find(self.index), 0, &self.bytes[..self.end - 1], self.recent);
        }
        key.insert(self.index, self.end);
        if S::NAMES_FIELDS && byte == b'{' && begins_item(self.recent) {
            // No span may pass over this byte when it repeats.
            self.trust[self.end - 1] = 0;
            track.begin_item(values, self.end);
        }
    }
}

/// Whether the brace that `recent` ends with begins an object in a JSON array.
#[inline(always)]
fn begins_item(recent: u64) -> bool {
    matches!(recent.to_be_bytes(), [.., b'[', _] | [.., b'}', b',', _] | [.., b'}', b',', b' ', _])
}

/// The 8 bytes before `bytes[end]`, the latest in the lowest bits.
#[inline(always)]
fn last_8(bytes: &[u8], end: usize) -> Option<u64> {
    Some(u64::from_be_bytes(*bytes.get(..end)?.last_chunk()?))
}

/// Copies `count` bytes through `map`, and perhaps more: whole chunks are quickest.
#[inline(always)]
fn copy_mapped(from: &[u8], to: &mut [u8], count: usize, map: impl Fn(u8) -> u8) {
    let mut done = 0;
    while let (Some(from), Some(to)) =
        (from[done..].first_chunk::<32>(), to[done..].first_chunk_mut::<32>())
    {
        let chunk = *from;
        for place in 0..32 {
            to[place] = map(chunk[place]);
        }
        done += 32;
        if done >= count {
            return;
        }
    }
    to[done..count].iter_mut().zip(&from[done..]).for_each(|(to, &from)| *to = map(from));
}

/// Moves the match to `position` in `bytes` if more of the `recent` bytes agree there.
#[inline(always)]
fn consider(track: &mut Track, position: usize, mark: u32, bytes: &[u8], recent: u64) {
    let Some(earlier) = last_8(bytes, position) else { return };
    let agreed = (earlier ^ recent).trailing_zeros() / 8;
    // A short match does not displace one that has been right on most recent bytes.
    let bar = 8_u32.saturating_sub(track.misses.count_ones());
    let better = agreed > track.misses.trailing_zeros().max(bar).max(3);
    track.at = select_unpredictable(better, position as u32 | mark, track.at);
    track.misses = select_unpredictable(better, u32::MAX << agreed, track.misses);
}
