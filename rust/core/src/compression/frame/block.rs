//! Between a block's content and its payload.

use std::borrow::Cow;

use super::calls;
use super::layout::{Form, Header, Kind};
use crate::Result;
use crate::coder::{Decoder, Encoder};
use crate::compression::engine::{MOST_BYTES_PER_BYTE, Model, STEP};
use crate::support::memory::try_copy;

/// Codes the block that is `offset` bytes into its frame. The payload is empty unless coded.
pub fn encode(model: &mut Model, content: &[u8], offset: u64) -> Result<(Form, Vec<u8>)> {
    if model.is_noise(content)? {
        model.remember(content)?;
        return Ok((Form { kind: Kind::Stored, filtered: false }, Vec::new()));
    }
    let filtered = calls::helps(content);
    let coded = learn(model, content, filtered.then_some(offset))?;
    Ok(if coded.len() < content.len() {
        (Form { kind: Kind::Coded, filtered }, coded)
    } else {
        (Form { kind: Kind::Learned, filtered }, Vec::new())
    })
}

/// Codes `content`, after the filter for calls if that is given the block's offset.
fn learn(model: &mut Model, content: &[u8], filter_at: Option<u64>) -> Result<Vec<u8>> {
    let mut content = Cow::Borrowed(content);
    if let Some(offset) = filter_at {
        content = Cow::Owned(try_copy(&content)?);
        calls::apply(content.to_mut(), offset);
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
    model: &mut Model,
    header: &Header,
    payload: &[u8],
    content: &mut [u8],
) -> Result<()> {
    let filter_at = header.form.filtered.then_some(header.place.offset);
    match header.form.kind {
        Kind::End => {}
        Kind::Stored => {
            content.copy_from_slice(payload);
            model.remember(payload)?;
        }
        Kind::Learned => {
            content.copy_from_slice(payload);
            learn(model, payload, filter_at)?;
        }
        Kind::Coded => {
            let size = content.len();
            let mut decoder = Decoder::new(payload);
            for (step, part) in content.chunks_mut(STEP).enumerate() {
                model.reserve(size - step * STEP)?;
                part.copy_from_slice(model.step(&mut decoder, &[], part.len(), None)?);
            }
            if !decoder.at_exact_end() {
                return Err(header.place.damaged());
            }
            if let Some(offset) = filter_at {
                calls::undo(content, offset);
            }
        }
    }
    header.verify(content)
}
