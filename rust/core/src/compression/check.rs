//! The width of the check that ends a packet or record.

use super::limits::DEFAULT_CHECK_BITS;
use crate::{Error, Result};

/// The width of the check on a packet or record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckBits {
    /// For transports and stores that already guarantee order and integrity.
    None = 0,
    /// Misses one fault in 65,536.
    Sixteen = 1,
    /// Misses one fault in four billion.
    ThirtyTwo = 2,
}

impl CheckBits {
    pub(super) const ALL: [Self; 3] = [Self::None, Self::Sixteen, Self::ThirtyTwo];

    /// The width for 0, 16 or 32.
    pub fn new(bits: u64) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|width| 8 * width.bytes() as u64 == bits);
        found.ok_or_else(|| Error::Argument(format!("check_bits must be 32, 16 or 0, not {bits}")))
    }

    /// The bytes that the check adds.
    pub fn bytes(self) -> usize {
        2 * self as usize
    }
}

impl Default for CheckBits {
    fn default() -> Self {
        Self::new(DEFAULT_CHECK_BITS).expect("the default is a valid width")
    }
}
