//! The 64-bit Arm back end. Every such CPU has NEON.

use std::arch::aarch64::*;

use super::{Job, Lanes, Vector};

#[inline(never)]
pub fn run<J: Job>(job: J) -> J::Output {
    job.run::<Neon>()
}

#[derive(Clone, Copy)]
struct Neon([int16x8_t; 2]);

/// Applies an expression to each half of its named operands.
macro_rules! halves {
    ($($half:ident = $whole:expr),* => $intrinsics:expr) => {
        // SAFETY: NEON is part of the target, and none of these intrinsics touches memory.
        Neon(unsafe {
            [
                { $(let $half = $whole.0[0];)* $intrinsics },
                { $(let $half = $whole.0[1];)* $intrinsics },
            ]
        })
    };
}

macro_rules! lanewise {
    ($($name:ident => $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            halves!(a = self, b = other => $intrinsic(a, b))
        }
    )*};
}

impl Vector for Neon {
    lanewise! {
        add => vaddq_s16,
        sub => vsubq_s16,
        saturating_add => vqaddq_s16,
        scale => vqrdmulhq_s16,
        min => vminq_s16,
        max => vmaxq_s16,
        and => vandq_s16,
        or => vorrq_s16,
    }

    #[inline(always)]
    fn load(from: &Lanes) -> Self {
        Self(bytemuck::cast(*from))
    }

    #[inline(always)]
    fn store(self, to: &mut Lanes) {
        *to = bytemuck::cast(self.0);
    }

    #[inline(always)]
    fn splat(value: i16) -> Self {
        halves!(=> vdupq_n_s16(value))
    }

    #[inline(always)]
    fn equals(self, other: Self) -> Self {
        halves!(a = self, b = other => vreinterpretq_s16_u16(vceqq_s16(a, b)))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        halves!(a = self => vabsq_s16(a))
    }

    #[inline(always)]
    fn signed_as(self, other: Self) -> Self {
        let sign = other.min(Self::splat(1)).max(Self::splat(-1));
        halves!(a = self, sign = sign => vmulq_s16(a, sign))
    }

    #[inline(always)]
    fn shl<const BITS: i32>(self) -> Self {
        halves!(a = self => vshlq_n_s16::<BITS>(a))
    }

    #[inline(always)]
    fn shr<const BITS: i32>(self) -> Self {
        halves!(a = self => vshrq_n_s16::<BITS>(a))
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16]) -> Self {
        // An index byte past the table gives zero, which clears each lane's high byte.
        let indices = self.or(Self::splat(i16::MIN));
        let table = bytemuck::cast(*table);
        halves!(at = indices => vreinterpretq_s16_u8(vqtbl1q_u8(table, vreinterpretq_u8_s16(at))))
    }

    #[inline(always)]
    fn log2(self) -> Self {
        let zeros = halves!(a = self => vclsq_s16(a));
        // The leading one lands on bit 11 and adds one to the exponent.
        let mantissa = halves!(a = self, zeros = zeros => vshlq_s16(a, zeros)).shr::<3>();
        Self::splat(13).sub(zeros).shl::<11>().add(mantissa)
    }
}
