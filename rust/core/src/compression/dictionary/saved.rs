//! A dictionary's *model form*: its samples form, and then its pruned model, ready to use in place.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::samples::{checked, damaged_dictionary};
use crate::Result;
use crate::compression::engine::{AdaptiveBit, FieldModel};
use crate::support::memory::append;

pub const MODEL_MAGIC: [u8; 4] = *b"\x89CTM";

/// The magic number, the samples form's length, and the state of the bit that ends messages.
const PREFIX: usize = 12;
const DIGEST: usize = 8;

/// Where the parts of a model form are.
pub struct ModelForm {
    pub samples: Range<usize>,
    pub model: Range<usize>,
    pub ending: AdaptiveBit,
    pub digest: u64,
}

impl ModelForm {
    pub fn write(
        samples: &[u8],
        model: &FieldModel,
        ending: AdaptiveBit,
        budget: usize,
    ) -> Result<Vec<u8>> {
        let mut form =
            [MODEL_MAGIC, (samples.len() as u32).to_le_bytes(), ending.to_bytes()].concat();
        append(&mut form, samples)?;
        form.resize(form.len().next_multiple_of(64), 0);
        model.save_pruned(budget.saturating_sub(form.len() + DIGEST), &mut form)?;
        let digest = xxh3_64(&form).to_le_bytes();
        append(&mut form, &digest)?;
        Ok(form)
    }

    /// Finds the parts, once all of `form` has passed its check.
    pub fn parse(form: &[u8]) -> Result<Self> {
        let (body, digest) = checked(form)?;
        let prefix: &[u8; PREFIX] = body.first_chunk().ok_or_else(damaged_dictionary)?;
        let [_, length, ending]: [[u8; 4]; 3] = bytemuck::cast(*prefix);
        let samples = PREFIX..PREFIX + u32::from_le_bytes(length) as usize;
        let model = samples.end.next_multiple_of(64)..body.len();
        match AdaptiveBit::from_bytes(ending) {
            Some(ending) if !model.is_empty() => Ok(Self { samples, model, ending, digest }),
            _ => Err(damaged_dictionary()),
        }
    }
}
