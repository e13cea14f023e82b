//! Keeps the match and the field's last value in step with the message.

use std::hint::select_unpredictable;

use super::arena::ArenaView;
use super::cursor::KINDS;
use super::state::{SHARED, Track, ValuePlaces, swap_value};
use super::trust::gained;
use crate::compression::engine::matching::{HistoryView, IndexKey, last_16, shared_suffix};

/// The model's own history, which is being written at `end`, and the dictionary's.
pub struct Histories<'a> {
    pub bytes: &'a mut [u8],
    pub trust: &'a mut [u8],
    index: &'a mut [u32],
    shared: HistoryView<'a>,
    shared_trust: &'a [u8],
    pub end: usize,
    /// The last 16 bytes, the latest lowest.
    pub recent: u128,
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
        let nothing = (HistoryView { bytes: &[], index: &[] }, &[][..]);
        let (shared, shared_trust) =
            shared.map_or(nothing, |shared| (shared.history, shared.trust));
        let recent = last_16(bytes, end as usize).unwrap_or(0);
        Self { bytes, trust, index, shared, shared_trust, end: end as usize, recent }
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

    /// Appends `count` bytes that the match predicts, and returns the last.
    #[inline(always)]
    pub fn repeat(&mut self, track: &mut Track, values: &mut ValuePlaces, count: usize) -> u8 {
        let ((own, bytes), (own_trust, trust)) =
            (self.bytes.split_at_mut(self.end), self.trust.split_at_mut(self.end));
        let (source, trusts) = if track.at & SHARED == 0 {
            (&*own, &*own_trust)
        } else {
            (self.shared.bytes, self.shared_trust)
        };
        let start = (track.at & !SHARED) as usize;
        let (source, trusts) = (&source[start..], &trusts[start..]);
        for done in (0..count).step_by(32) {
            // Whole chunks are quickest, and the trust past the end means nothing yet.
            match (trust[done..].first_chunk_mut::<32>(), trusts[done..].first_chunk::<32>()) {
                (Some(to), Some(from)) => *to = from.map(gained),
                _ => trust[done..count]
                    .iter_mut()
                    .zip(&trusts[done..])
                    .for_each(|(to, &from)| *to = gained(from)),
            }
        }
        let (mut cursor, mut recent) = (track.cursor, self.recent as u64);
        bytes[..count].copy_from_slice(&source[..count]);
        for (position, &byte) in (self.end + 1..).zip(&source[..count]) {
            recent = recent << 8 | u64::from(byte);
            if cursor.push(byte) {
                IndexKey::new(recent).insert(self.index, position);
                track.above = swap_value(values, cursor.name, position);
            }
        }
        let last = source[count - 1];
        track.cursor = cursor;
        self.end += count;
        self.recent = last_16(self.bytes, self.end).unwrap_or(0);
        last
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
        let (now, then) = (self.recent as u64 & mask, u64::from_be_bytes(before) & mask);
        LastValue {
            byte,
            next: [a, b, c],
            order: u32::from(now > then) + 2 * u32::from(now < then),
        }
    }

    /// Moves past a `byte` that was coded alone, and looks for a better match if this one is poor.
    #[inline(always)]
    pub fn follow(&mut self, track: &mut Track, values: &mut ValuePlaces, byte: u8, expected: u8) {
        let is_token = |byte: u8| KINDS[usize::from(byte)] != 0;
        // A token of another length must not throw the match out of step.
        let step = match (is_token(byte), is_token(expected)) {
            (true, false) if !track.cursor.is_binary() => 0,
            (false, true) if !track.cursor.is_binary() => {
                let rest = self.source(track.at).0.iter().take(24);
                1 + rest.take_while(|&&byte| is_token(byte)).count() as u32
            }
            _ => 1,
        };
        track.at = track.at.wrapping_add(step);
        track.misses = track.misses << 1 | u32::from(byte != expected);
        self.end += 1;
        self.recent = self.recent << 8 | u128::from(byte);
        let key = IndexKey::new(self.recent as u64);
        if track.cursor.push(byte) {
            track.above = swap_value(values, track.cursor.name, self.end);
        }
        if track.misses.trailing_zeros() < 16 {
            let last = self.recent;
            if !self.shared.index.is_empty() {
                consider(track, key.find(self.shared.index), SHARED, self.shared.bytes, last);
            }
            consider(track, key.find(self.index), 0, &self.bytes[..self.end - 1], last);
        }
        key.insert(self.index, self.end);
    }
}

/// Moves the match to `position` in `bytes` if more of the `last` bytes agree there.
#[inline(always)]
fn consider(track: &mut Track, position: usize, mark: u32, bytes: &[u8], last: u128) {
    let agreed = shared_suffix(bytes, position, last);
    // A short match does not displace one that has been right on most recent bytes.
    let bar = 6_u32.saturating_sub(track.misses.count_ones());
    let better = agreed > track.misses.trailing_zeros().max(bar).max(3);
    track.at = select_unpredictable(better, position as u32 | mark, track.at);
    track.misses = select_unpredictable(better, u32::MAX << agreed, track.misses);
}
