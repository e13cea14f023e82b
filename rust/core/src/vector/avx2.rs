//! The x86-64 back end.
//!
//! `Avx2` is private and is named only by [`run`], whose caller has checked the CPU.
//! That is what makes each intrinsic here sound.

use std::arch::x86_64::*;

use super::{Job, Lanes, Vector};

pub fn available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
pub fn run<J: Job>(job: J) -> J::Output {
    job.run::<Avx2>()
}

#[derive(Clone, Copy)]
struct Avx2(__m256i);

macro_rules! avx2 {
    ($intrinsics:expr) => {
        // SAFETY: the CPU has AVX2; see the top of the file.
        Avx2(unsafe { $intrinsics })
    };
}

macro_rules! lanewise {
    ($($name:ident => $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            avx2!($intrinsic(self.0, other.0))
        }
    )*};
}

impl Vector for Avx2 {
    lanewise! {
        add => _mm256_add_epi16,
        sub => _mm256_sub_epi16,
        saturating_add => _mm256_adds_epi16,
        scale => _mm256_mulhrs_epi16,
        min => _mm256_min_epi16,
        max => _mm256_max_epi16,
        and => _mm256_and_si256,
        or => _mm256_or_si256,
        equals => _mm256_cmpeq_epi16,
        signed_as => _mm256_sign_epi16,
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
        avx2!(_mm256_set1_epi16(value))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        avx2!(_mm256_abs_epi16(self.0))
    }

    #[inline(always)]
    fn shl<const BITS: i32>(self) -> Self {
        avx2!(_mm256_slli_epi16::<BITS>(self.0))
    }

    #[inline(always)]
    fn shr<const BITS: i32>(self) -> Self {
        avx2!(_mm256_srai_epi16::<BITS>(self.0))
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16]) -> Self {
        // An index byte with its top bit set gives zero, which clears each lane's high byte.
        let indices = self.or(Self::splat(i16::MIN)).0;
        avx2!(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytemuck::cast(*table)), indices))
    }

    #[inline(always)]
    fn log2(self) -> Self {
        // AVX2 cannot count leading zeros, but an exact conversion to float normalises as well.
        let biased = avx2!({
            let even = _mm256_cvtepi32_ps(_mm256_and_si256(self.0, _mm256_set1_epi32(0xffff)));
            let odd = _mm256_cvtepi32_ps(_mm256_srli_epi32::<16>(self.0));
            _mm256_blend_epi16::<0b1010_1010>(
                _mm256_srli_epi32::<12>(_mm256_castps_si256(even)),
                _mm256_slli_epi32::<4>(_mm256_castps_si256(odd)),
            )
        });
        biased.sub(Self::splat((127_i32 << 11) as i16))
    }
}
