//! The hash of contexts and strings. It decides which of them collide, so it is in the format.

/// A folded multiplication. A plain one is cheaper, but crowds some sets of contexts together.
#[inline(always)]
pub fn hash(value: u64, salt: usize) -> u64 {
    let salt = (salt as u32 + 1).wrapping_mul(0x6659_fd93) >> 1;
    let product = u128::from(value ^ u64::from(salt)) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
