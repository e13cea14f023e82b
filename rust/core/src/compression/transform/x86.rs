//! The transform for x86 machine code. Calls to one function all differ, because each gives its
//! distance from the caller. The transform rewrites them to give the function's place.

const ADDRESS_MASK: u32 = (1 << 25) - 1;

/// Where the four-byte operand of the next near call or jump begins, from `at` on. Operands of
/// other opcodes that look alike are passed over whole, so both directions find the same ones.
fn next_operand(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += 1 + bytes.get(at..)?.iter().position(|byte| byte & 0xfe == 0xe8)?;
        if matches!(*bytes.get(at + 3)?, 0 | 255) {
            return Some(at);
        }
        at += 4;
    }
}

fn rewrite(bytes: &mut [u8], offset: u64, convert: impl Fn([u8; 4], u32) -> [u8; 4]) {
    let mut from = 0;
    while let Some(at) = next_operand(bytes, from) {
        from = at + 4;
        let operand = bytes[at..].first_chunk_mut().expect("an operand has four bytes");
        *operand = convert(*operand, (offset + from as u64) as u32);
    }
}

fn sign_extended(address: u32) -> [u8; 4] {
    ((address << 7) as i32 >> 7).to_le_bytes()
}

/// Rewrites a block that is `offset` bytes into its frame.
pub fn apply(bytes: &mut [u8], offset: u64) {
    rewrite(bytes, offset, |operand, place| {
        // The high bytes predict the low ones, so they go first.
        let [low, middle, high, sign] =
            sign_extended(u32::from_le_bytes(operand).wrapping_add(place));
        [high, middle, low, sign]
    });
}

pub fn undo(bytes: &mut [u8], offset: u64) {
    rewrite(bytes, offset, |[high, middle, low, sign], place| {
        sign_extended(u32::from_le_bytes([low, middle, high, sign]).wrapping_sub(place))
    });
}

/// Whether operands repeat clearly more often with the transform than without.
pub fn helps(bytes: &[u8]) -> bool {
    let mut seen = [[u32::MAX; 1024]; 2];
    let mut repeats = [0; 2];
    let mut from = 0;
    while let Some(at) = next_operand(bytes, from) {
        from = at + 4;
        let distance =
            u32::from_le_bytes(*bytes[at..].first_chunk().expect("an operand has four bytes"));
        for (form, value) in [distance, distance.wrapping_add(from as u32)].into_iter().enumerate()
        {
            let value = value & ADDRESS_MASK;
            let slot = &mut seen[form][(value.wrapping_mul(0x9e37_79b1) >> 22) as usize];
            repeats[form] += usize::from(std::mem::replace(slot, value) == value);
        }
    }
    repeats[1] > repeats[0] + 4 + bytes.len() / 2048
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undo_restores_any_bytes() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..20_000 {
            let likely = [0, 255, 0xe8, 0xe9, rng.u8(..)];
            let original: Vec<u8> = (0..rng.usize(..30)).map(|_| likely[rng.usize(..5)]).collect();
            let (mut bytes, offset) = (original.clone(), rng.u64(..1 << 40));
            apply(&mut bytes, offset);
            undo(&mut bytes, offset);
            assert_eq!(bytes, original);
        }
    }

    #[test]
    fn helps_only_where_calls_share_targets() {
        let code = |target: fn(i32) -> i32| -> Vec<u8> {
            (1..500)
                .flat_map(|n| [&[0x90, 0xe8][..], &target(6 * n).to_le_bytes()].concat())
                .collect()
        };
        assert!(helps(&code(|place| 100 - place)));
        assert!(!helps(&code(|_| 100)));
    }
}
