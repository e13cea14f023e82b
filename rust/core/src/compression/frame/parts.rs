//! The payload of a block of runs: a chain of transforms, and then each part that they leave.

use super::place::FramePosition;
use crate::compression::sorted::{RunMethod, RunProfile};
use crate::compression::transform::Chain;
use crate::support::memory::{append, try_copy};
use crate::support::varint;
use crate::{Error, Poll, Result};

// A part's method is one of these, or twice its profile's id, plus one if it is sorted.
const STORED: u64 = 0;
const CONSTANT: u64 = 1;

/// A shorter part is never coded, which bounds the share of time that making models takes.
const SHORTEST_CODED: usize = 256;

/// How much of a plane is tried before it is coded.
const TRIED: usize = 16 << 10;

/// Codes `content`, which is `offset` bytes into its frame.
pub fn encode(
    chain: &Chain,
    profile: &RunProfile,
    content: &[u8],
    offset: u64,
    poll: Poll,
) -> Result<Vec<u8>> {
    let (mut payload, mut transformed) = (chain.to_bytes(), try_copy(content)?);
    chain.apply(&mut transformed, offset)?;
    for part in chain.parts(&mut transformed) {
        if part.len() > 1 && part.iter().all(|&byte| byte == part[0]) {
            payload.extend([CONSTANT as u8, part[0]]);
            continue;
        }
        let method = match chain.makes_planes() {
            true => method_for_plane(profile, part, poll)?,
            false => Some(RunMethod { profile, sorts: true }),
        };
        let Some(method) = method.filter(|_| part.len() >= SHORTEST_CODED) else {
            payload.push(STORED as u8);
            append(&mut payload, part)?;
            continue;
        };
        let coded = method.encode(part, poll)?;
        let number = 2 * u64::from(profile.id) + u64::from(method.sorts);
        payload.extend([number, coded.len() as u64].into_iter().flat_map(varint::bytes));
        append(&mut payload, &coded)?;
    }
    Ok(payload)
}

/// The quickest way that loses next to nothing on a sample of `plane`. `None` is to store it.
fn method_for_plane<'a>(
    profile: &'a RunProfile,
    plane: &[u8],
    poll: Poll,
) -> Result<Option<RunMethod<'a>>> {
    if plane.len() < SHORTEST_CODED {
        return Ok(None);
    }
    let length = (plane.len() / 8).clamp(2 << 10, TRIED).min(plane.len());
    let mut best = (plane.len() as f64, None);
    for sorts in [false, true] {
        let (method, mut size) = (RunMethod { profile, sorts }, 0);
        // The bytes of small numbers are at one end, and those of large ones at the other.
        for quarter in [1, 3] {
            let start = (plane.len() - length / 2) * quarter / 4;
            size += method.encode(&mut plane[start..start + length / 2].to_vec(), poll)?.len();
        }
        let expected = size as f64 * plane.len() as f64 / length as f64;
        if expected < best.0 * if sorts { 0.98 } else { 1.0 } {
            best = (expected, Some(method));
        }
    }
    Ok(best.1)
}

/// Fills the `content` at `place`.
pub fn decode(
    mut payload: &[u8],
    content: &mut [u8],
    place: &FramePosition,
    poll: Poll,
) -> Result<()> {
    let damaged = || place.damaged();
    let number = |bytes: &mut &[u8]| varint::take(bytes, 4, damaged)?.ok_or_else(damaged);
    let chain = Chain::parse(&mut payload, content.len())?;
    for part in chain.parts(content) {
        match number(&mut payload)? {
            STORED => part.copy_from_slice(payload.split_off(..part.len()).ok_or_else(damaged)?),
            CONSTANT => part.fill(*payload.split_off_first().ok_or_else(damaged)?),
            method => {
                let profile = u8::try_from(method / 2).ok().and_then(RunProfile::with_id);
                let profile = profile.ok_or_else(|| {
                    Error::Data(format!(
                        "unknown method {method}: the data is damaged, or needs a newer contextree"
                    ))
                })?;
                let length = number(&mut payload)? as usize;
                let coded = payload.split_off(..length).ok_or_else(damaged)?;
                let method = RunMethod { profile, sorts: method % 2 == 1 };
                if part.len() < SHORTEST_CODED || !method.decode(coded, part, poll)? {
                    return Err(damaged());
                }
            }
        }
    }
    if !payload.is_empty() {
        return Err(damaged());
    }
    chain.undo(content, place.offset)
}
