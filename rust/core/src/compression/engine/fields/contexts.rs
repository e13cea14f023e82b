//! The value of each context that a field model's trees can be conditioned on.

use super::cursor::mix;
use super::following::LastValue;
use super::state::Track;
use crate::compression::engine::tree::{ContextKind, FieldContext, RecentBytes};

#[inline(always)]
pub fn context_value(
    context: ContextKind,
    track: &Track,
    recent: u64,
    expected: u8,
    last: LastValue,
) -> u64 {
    let cursor = &track.cursor;
    let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let offset = cursor.offset.min(255);
    let shape = offset | last.order << 8;
    let above = u32::from(last.byte);
    // Prose has no fields, so three rows turn to other contexts. The top bit keeps theirs apart.
    let in_prose =
        |prose: u64, fields: u64| if track.texture.is_prose() { prose | 1 << 63 } else { fields };
    match context {
        ContextKind::Marks => {
            // Every letter has bit 6, and every digit bit 4.
            let tokens = ((recent >> 4 | recent >> 6) & (u64::MAX / 255)) * 255;
            (recent & !tokens) << 8 | u64::from(expected)
        }
        ContextKind::Order(bytes) => RecentBytes::last_bytes(recent, bytes),
        ContextKind::Expected(mask) => (recent & mask) << 8 | u64::from(expected),
        ContextKind::Field(FieldContext::Place) => in_prose(0, pair(cursor.name, offset)),
        ContextKind::Field(FieldContext::Shape) => pair(
            cursor.name,
            shape
                | u32::from(track.misses & 255 == 0) << 10
                | u32::from(expected == last.byte) << 11,
        ),
        ContextKind::Field(FieldContext::LastValue) => {
            let value = shape | if last.order == 0 { above << 16 } else { 0 };
            in_prose(RecentBytes::last_bytes(recent, 3), pair(cursor.name, value))
        }
        ContextKind::Field(FieldContext::Values) => pair(cursor.name, cursor.token),
        ContextKind::Field(FieldContext::Skeleton) => {
            let word = if track.texture.is_binary() {
                RecentBytes::last_bytes(recent, 6)
            } else if cursor.offset == 0 {
                recent & 0xff
            } else {
                cursor.token.into()
            };
            in_prose(word, pair(cursor.skeleton, cursor.token))
        }
        ContextKind::Field(FieldContext::TokenPair) => {
            pair(cursor.previous_token, mix(cursor.token, recent as u8 as u32))
        }
        ContextKind::Field(FieldContext::Counting) => {
            pair(above << 8 | u32::from(expected), last.order << 8 | last.left())
        }
        _ => unreachable!("only the plain model has the other contexts"),
    }
}
