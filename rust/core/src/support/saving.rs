//! The byte form of saved models: a version, numbers, and a checksum.

use std::ops::RangeInclusive;

use xxhash_rust::xxh3::xxh3_64;

use super::varint;
use crate::{Error, Result};

const VERSION: u8 = 1;

/// The error for saved data that no model wrote.
pub fn damaged() -> Error {
    Error::Data("the saved model is damaged".into())
}

/// Writes a saved model. A failed allocation is reported by [`finish`](Self::finish).
#[derive(Debug)]
pub struct StateWriter(Result<Vec<u8>>);

impl Default for StateWriter {
    fn default() -> Self {
        Self(Ok(vec![VERSION]))
    }
}

impl StateWriter {
    /// Writes bytes as they are.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        if let Ok(out) = &mut self.0 {
            match out.try_reserve(bytes.len()) {
                Ok(()) => out.extend_from_slice(bytes),
                Err(cause) => self.0 = Err(cause.into()),
            }
        }
    }

    /// Writes an integer, seven bits to a byte.
    pub fn integer(&mut self, value: impl Into<u64>) {
        varint::bytes(value.into()).for_each(|byte| self.bytes(&[byte]));
    }

    /// Writes a float exactly.
    pub fn float(&mut self, value: f64) {
        self.bytes(&value.to_le_bytes());
    }

    /// Writes a count exactly, and briefly if it is a whole number.
    pub fn count(&mut self, count: f64) {
        if count < MAX_COUNT && count as u64 as f64 == count {
            self.integer(count as u64 + 1);
        } else {
            self.integer(0u8);
            self.float(count);
        }
    }

    /// Appends the checksum.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        let checksum = self.0.as_deref().map_or(0, xxh3_64);
        self.bytes(&checksum.to_le_bytes());
        self.0
    }
}

/// The bound on a model's counts, up to which floats count exactly.
pub const MAX_COUNT: f64 = (1u64 << 53) as f64;

/// Reads what a [`StateWriter`] wrote, checking each number's range.
#[derive(Debug, Clone)]
pub struct StateReader<'a>(&'a [u8]);

impl<'a> StateReader<'a> {
    /// Checks the version and the checksum.
    pub fn new(data: &'a [u8]) -> Result<Self> {
        let (body, checksum) = data.split_last_chunk().ok_or_else(damaged)?;
        match body.split_first() {
            Some((&version, _)) if version > VERSION => Err(Error::Data(format!(
                "the saved model is damaged, or its format ({version}) needs a newer contextree"
            ))),
            Some((&VERSION, rest)) if xxh3_64(body) == u64::from_le_bytes(*checksum) => {
                Ok(Self(rest))
            }
            _ => Err(damaged()),
        }
    }

    /// Reads `len` bytes.
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(damaged)
    }

    /// Reads all that is left.
    pub fn rest(self) -> &'a [u8] {
        self.0
    }

    /// Reads an integer of at most `max`.
    pub fn integer(&mut self, max: u64) -> Result<u64> {
        varint::take(&mut self.0, 10, damaged)?.filter(|&value| value <= max).ok_or_else(damaged)
    }

    /// Reads how many items follow. Each takes a byte or more, which bounds what a loader makes.
    pub fn length(&mut self) -> Result<usize> {
        Ok(self.integer(self.0.len() as u64)? as usize)
    }

    /// Reads eight bytes as a little-endian word.
    pub fn word(&mut self) -> Result<u64> {
        Ok(u64::from_le_bytes(self.bytes(8)?.try_into().map_err(|_| damaged())?))
    }

    /// Reads a float within `range`.
    pub fn float(&mut self, range: RangeInclusive<f64>) -> Result<f64> {
        Some(f64::from_bits(self.word()?)).filter(|value| range.contains(value)).ok_or_else(damaged)
    }

    /// Reads what [`StateWriter::count`] wrote.
    pub fn count(&mut self) -> Result<f64> {
        match self.integer(MAX_COUNT as u64)? {
            0 => self.float(0.0..=MAX_COUNT),
            whole => Ok((whole - 1) as f64),
        }
    }

    /// Whether nothing is left, as in data from before a part was added to the end.
    pub fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }

    /// Checks that nothing is left.
    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(damaged()) }
    }
}
