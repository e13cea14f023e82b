//! Codes a block's content to its payload, and decodes it.

use std::borrow::Cow;

use super::layout::{BlockForm, BlockHeader, BlockKind};
use crate::Result;
use crate::coder::{Decoder, Encoder};
use crate::compression::engine::{ByteModel, MOST_BYTES_PER_BYTE, STEP};
use crate::compression::transform::Transform;
use crate::support::memory::try_copy;

/// Codes the block that is `offset` bytes into its frame. The payload is empty unless coded.
pub fn encode(model: &mut ByteModel, content: &[u8], offset: u64) -> Result<(BlockForm, Vec<u8>)> {
    if model.is_noise(content)? {
        model.remember(content)?;
        return Ok((BlockForm { kind: BlockKind::Stored, transform: None }, Vec::new()));
    }
    let transform = Transform::choose(content);
    let coded = learn(model, content, transform, offset)?;
    Ok(if coded.len() < content.len() {
        (BlockForm { kind: BlockKind::Coded, transform }, coded)
    } else {
        (BlockForm { kind: BlockKind::Learned, transform }, Vec::new())
    })
}

/// Codes the `content` at `offset`, after its transform.
fn learn(
    model: &mut ByteModel,
    content: &[u8],
    transform: Option<Transform>,
    offset: u64,
) -> Result<Vec<u8>> {
    let mut content = Cow::Borrowed(content);
    if let Some(transform) = transform {
        content = Cow::Owned(try_copy(&content)?);
        transform.apply(content.to_mut(), offset);
    }
    let mut encoder = Encoder::new(Vec::new());
    for (step, part) in content.chunks(STEP).enumerate() {
        model.reserve(content.len() - step * STEP)?;
        encoder.reserve(part.len() * MOST_BYTES_PER_BYTE)?;
        model.step(&mut encoder, part, part.len(), None)?;
    }
    Ok(encoder.finish())
}

/// Fills `content`, and fails unless it then passes the block's check.
pub fn decode(
    model: &mut ByteModel,
    header: &BlockHeader,
    payload: &[u8],
    content: &mut [u8],
) -> Result<()> {
    let (transform, offset) = (header.form.transform, header.place.offset);
    match header.form.kind {
        BlockKind::End => {}
        BlockKind::Stored => {
            content.copy_from_slice(payload);
            model.remember(payload)?;
        }
        BlockKind::Learned => {
            content.copy_from_slice(payload);
            learn(model, payload, transform, offset)?;
        }
        BlockKind::Coded => {
            let size = content.len();
            let mut decoder = Decoder::new(payload);
            for (step, part) in content.chunks_mut(STEP).enumerate() {
                model.reserve(size - step * STEP)?;
                part.copy_from_slice(model.step(&mut decoder, &[], part.len(), None)?);
            }
            if !decoder.at_exact_end() {
                return Err(header.place.damaged());
            }
            if let Some(transform) = transform {
                transform.undo(content, offset);
            }
        }
    }
    header.verify(content)
}
