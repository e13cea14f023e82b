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
    match context {
        ContextKind::Order(bytes) => RecentBytes::last_bytes(recent, bytes),
        ContextKind::Expected(mask) => (recent & mask) << 8 | u64::from(expected),
        ContextKind::Field(FieldContext::Place) => pair(cursor.name, offset),
        ContextKind::Field(FieldContext::Shape) => pair(
            cursor.name,
            shape
                | u32::from(track.misses & 255 == 0) << 10
                | u32::from(expected == last.byte) << 11,
        ),
        ContextKind::Field(FieldContext::LastValue) => {
            pair(cursor.name, shape | if last.order == 0 { above << 16 } else { 0 })
        }
        ContextKind::Field(FieldContext::Values) => pair(cursor.name, cursor.token),
        ContextKind::Field(FieldContext::Skeleton) => pair(cursor.skeleton, cursor.token),
        ContextKind::Field(FieldContext::TokenPair) => {
            pair(cursor.previous_token, mix(cursor.token, recent as u8 as u32))
        }
        ContextKind::Field(FieldContext::Counting) => {
            pair(above << 8 | u32::from(expected), last.order << 8 | last.left())
        }
        _ => unreachable!("only the plain model has the other contexts"),
    }
}
