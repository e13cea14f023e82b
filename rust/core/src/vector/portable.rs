//! The back end for any CPU, and the definition of what the others compute.

use super::{Job, Lanes, Vector};

#[inline(never)]
pub fn run<J: Job>(job: J) -> J::Output {
    job.run::<Lanes>()
}

impl Lanes {
    #[inline(always)]
    fn zip(mut self, other: Self, operation: impl Fn(i16, i16) -> i16) -> Self {
        for lane in 0..16 {
            self.0[lane] = operation(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    fn map(self, operation: impl Fn(i16) -> i16) -> Self {
        self.zip(self, |lane, _| operation(lane))
    }
}

macro_rules! lanewise {
    ($($name:ident => $operation:expr,)*) => {$(
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            self.zip(other, $operation)
        }
    )*};
}

impl Vector for Lanes {
    lanewise! {
        add => i16::wrapping_add,
        sub => i16::wrapping_sub,
        saturating_add => i16::saturating_add,
        scale => |a, b| ((i32::from(a) * i32::from(b) + (1 << 14)) >> 15) as i16,
        min => Ord::min,
        max => Ord::max,
        and => |a, b| a & b,
        or => |a, b| a | b,
        equals => |a, b| -i16::from(a == b),
        signed_as => |a, b| a.wrapping_mul(b.signum()),
    }

    #[inline(always)]
    fn load(from: &Lanes) -> Self {
        *from
    }

    #[inline(always)]
    fn store(self, to: &mut Lanes) {
        *to = self;
    }

    #[inline(always)]
    fn splat(value: i16) -> Self {
        Lanes::splat(value)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.map(i16::wrapping_abs)
    }

    #[inline(always)]
    fn shl<const BITS: i32>(self) -> Self {
        self.map(|lane| lane << BITS)
    }

    #[inline(always)]
    fn shr<const BITS: i32>(self) -> Self {
        self.map(|lane| lane >> BITS)
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16]) -> Self {
        self.map(|lane| table[lane as usize & 15].into())
    }

    #[inline(always)]
    fn log2(self) -> Self {
        // The conversion is exact, and its exponent and mantissa are the two parts of the answer.
        self.map(|lane| ((f32::from(lane).to_bits() >> 12) as i32 - (127 << 11)) as i16)
    }
}
