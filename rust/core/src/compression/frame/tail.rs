//! Tells a tail that a crash tore from damage, so that a file can be appended to again.
//!
//! A crash leaves the start of a header or block, and a power cut may leave zeros after that.
//! Anything else is damage, behind which there may be data that must not be dropped.

use super::block;
use super::cursor::find_mark;
use super::layout::{BlockHeader, BlockKind, Header};
use super::options::DecodeOptions;
use super::place::{FramePosition, Mark};
use crate::support::memory::{try_copy, try_filled};
use crate::{Error, Poll, Result};

/// The most bytes that the lengths in a block's header take.
const LENGTH_BYTES: usize = 8;

/// How to make a file end with a whole frame.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TailRepair {
    /// The bytes of the file to keep.
    pub keep: u64,
    /// The bytes of content in them.
    pub content: u64,
    /// What to write after them.
    pub ending: Vec<u8>,
}

/// The repair for `tail`, which runs from a segment's start at `place` to the end of the file, or
/// from between two frames if there is no place. `None` means that it is damaged.
pub fn repair(
    tail: &[u8],
    place: Option<FramePosition>,
    options: &DecodeOptions,
    poll: Poll,
) -> Result<Option<TailRepair>> {
    let Some(start) = place else {
        let is_torn = matches!(Mark::parse(without_zeros(tail), false), Ok(None));
        return Ok(is_torn.then_some(TailRepair { keep: 0, content: 0, ending: Vec::new() }));
    };
    start.settings.admit(&options.dictionaries, options.memory_limit)?;
    let (end, keep) = verify(tail, start, options, poll)?;
    let torn = without_zeros(&tail[keep..]);
    if !matches!(parse_whole(&mut { end }, torn), Ok(None)) || find_mark(torn, true).1.is_some() {
        return Ok(None);
    }
    // A damaged length makes whole blocks look like the start of one long block.
    let mut mended = try_copy(tail)?;
    for at in keep..tail.len().min(keep + LENGTH_BYTES) {
        for byte in 0..=u8::MAX {
            mended[at] = byte;
            if holds_blocks(&mended[keep..], end) && verify(&mended, start, options, poll)?.1 > keep
            {
                return Ok(None);
            }
        }
        mended[at] = tail[at];
    }
    let (content, mut ending) = (end.offset - start.offset, Vec::new());
    end.write_end(&mut ending)?;
    Ok(Some(TailRepair { keep: keep as u64, content, ending }))
}

fn without_zeros(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// Decodes blocks while they pass their checks. Returns the place after them, and their bytes.
fn verify(
    bytes: &[u8],
    mut place: FramePosition,
    options: &DecodeOptions,
    poll: Poll,
) -> Result<(FramePosition, usize)> {
    let (mut rest, mut model) = (bytes, None);
    loop {
        let mut next = place;
        let Ok(Some((Header::Block(header), after))) = parse_whole(&mut next, rest) else { break };
        let end = rest.len() - after.len();
        let (payload, mut content) =
            (&rest[end - header.payload..end], try_filled(0, header.content)?);
        match block::decode(&mut model, &options.dictionaries, &header, payload, &mut content, poll)
        {
            Ok(()) => (place, rest) = (next, after),
            Err(Error::Data(_)) => break,
            Err(error) => return Err(error),
        }
        poll()?;
    }
    Ok((place, bytes.len() - rest.len()))
}

/// The next header, and what follows its payload. `None` means that `bytes` end before that does.
fn parse_whole<'a>(
    place: &mut FramePosition,
    bytes: &'a [u8],
) -> Result<Option<(Header, &'a [u8])>> {
    Ok(place.parse_next(bytes)?.and_then(|(header, length)| Some((header, bytes.get(length..)?))))
}

/// Whether `bytes` look like two or more blocks that run to their end, or to their frame's.
fn holds_blocks(mut bytes: &[u8], mut place: FramePosition) -> bool {
    let mut count = 0;
    while let Ok(Some((header, after))) = parse_whole(&mut place, bytes) {
        (bytes, count) = (after, count + 1);
        if bytes.is_empty()
            || matches!(header, Header::Block(BlockHeader { kind: BlockKind::End, .. }))
        {
            return count >= 2;
        }
    }
    false
}
