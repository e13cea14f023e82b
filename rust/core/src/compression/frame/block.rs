//! Codes a block's content with the streaming engine, and decodes a block of any kind.

use std::borrow::Cow;

use super::layout::{BLOCK, BlockHeader, BlockKind, EncodedBlock};
use super::parts;
use crate::coder::{Decoder, Encoder};
use crate::compression::dictionary::Dictionary;
use crate::compression::engine::{ByteModel, MOST_BYTES_PER_BYTE, STEP};
use crate::compression::transform::{Transform, has_x86_calls};
use crate::support::memory::try_copy;
use crate::{Poll, Result};

/// Codes the block that is `offset` bytes into its frame.
pub fn encode<'a>(
    model: &mut ByteModel,
    content: &'a [u8],
    offset: u64,
) -> Result<EncodedBlock<'a>> {
    if model.is_noise(content)? {
        model.remember(content)?;
        return Ok(EncodedBlock {
            kind: BlockKind::Stored,
            is_filtered: false,
            content,
            coded: None,
        });
    }
    let is_filtered = has_x86_calls(content);
    let coded = Some(learn(model, content, is_filtered, offset)?);
    let coded = coded.filter(|coded| coded.len() < content.len());
    let kind = if coded.is_some() { BlockKind::Coded } else { BlockKind::Learned };
    Ok(EncodedBlock { kind, is_filtered, content, coded })
}

/// Codes the `content` at `offset`.
fn learn(model: &mut ByteModel, content: &[u8], is_filtered: bool, offset: u64) -> Result<Vec<u8>> {
    let mut content = Cow::Borrowed(content);
    if is_filtered {
        content = Cow::Owned(try_copy(&content)?);
        Transform::X86Calls.apply(content.to_mut(), offset)?;
    }
    let mut encoder = Encoder::new(Vec::new());
    for (step, part) in content.chunks(STEP).enumerate() {
        model.reserve(content.len() - step * STEP)?;
        encoder.reserve(part.len() * MOST_BYTES_PER_BYTE)?;
        model.step(&mut encoder, part, part.len(), None)?;
    }
    Ok(encoder.finish())
}

/// Fills `content` from the `bytes` after `header`, and fails unless it then passes the block's
/// check. `slot` keeps the segment's model from block to block.
pub fn decode(
    slot: &mut Option<ByteModel>,
    dictionaries: &[Dictionary],
    header: &BlockHeader,
    bytes: &[u8],
    content: &mut [u8],
    poll: Poll,
) -> Result<()> {
    let (place, payload) = (header.place, &*header.unmask(bytes)?);
    slot.take_if(|_| header.stands_alone());
    match header.kind {
        BlockKind::End => {}
        BlockKind::Runs => parts::decode(payload, content, &place, poll)?,
        BlockKind::Stored => {
            content.copy_from_slice(payload);
            let model = place.settings.model_in(slot, dictionaries)?;
            payload.chunks(BLOCK).try_for_each(|part| model.remember(part))?;
        }
        BlockKind::Learned => {
            content.copy_from_slice(payload);
            let model = place.settings.model_in(slot, dictionaries)?;
            learn(model, payload, header.is_filtered, place.offset)?;
        }
        BlockKind::Coded => {
            let (model, size) = (place.settings.model_in(slot, dictionaries)?, content.len());
            let mut decoder = Decoder::new(payload);
            for (step, part) in content.chunks_mut(STEP).enumerate() {
                model.reserve(size - step * STEP)?;
                part.copy_from_slice(model.step(&mut decoder, &[], part.len(), None)?);
            }
            if !decoder.at_exact_end() {
                return Err(place.damaged());
            }
            if header.is_filtered {
                Transform::X86Calls.undo(content, place.offset)?;
            }
        }
    }
    header.verify(content, payload)
}
