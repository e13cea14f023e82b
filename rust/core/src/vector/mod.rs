//! Sixteen 16-bit lanes, with one back end per instruction set. All give the same results.

#![allow(unsafe_code)]

use std::sync::LazyLock;

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

/// Lanes at rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Lanes(pub [i16; 16]);

impl Lanes {
    pub const fn splat(value: i16) -> Self {
        Self([value; 16])
    }
}

/// Lanes in registers. Arithmetic wraps unless its name says otherwise.
pub trait Vector: Copy {
    fn load(from: &Lanes) -> Self;
    fn store(self, to: &mut Lanes);
    fn splat(value: i16) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn saturating_add(self, other: Self) -> Self;
    /// `(self * other + 2¹⁴) >> 15`. The two must not both be `i16::MIN`.
    fn scale(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    /// All ones where the lanes are equal.
    fn equals(self, other: Self) -> Self;
    fn abs(self) -> Self;
    /// `self * other.signum()`.
    fn signed_as(self, other: Self) -> Self;
    fn shl<const BITS: i32>(self) -> Self;
    /// Keeps the sign.
    fn shr<const BITS: i32>(self) -> Self;
    /// `table[self]`, for lanes in `0..16`.
    fn look_up(self, table: &[u8; 16]) -> Self;
    /// The binary logarithm of positive lanes in units of 2⁻¹¹: exact at powers of two,
    /// linear between them, rounded down.
    fn log2(self) -> Self;
}

/// Work that is written once and compiled for each back end.
pub trait Job {
    type Output;
    /// Must be `#[inline(always)]`, like all it calls, to take on the back end's instruction set.
    fn run<V: Vector>(self) -> Self::Output;
}

/// An instruction set to run the engine on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    /// Plain Rust.
    Portable,
    /// AVX2 or NEON where the CPU has it, and plain Rust elsewhere.
    Native,
}

impl Backend {
    /// [`Native`](Self::Native), unless `CONTEXTREE_BACKEND` was `portable` at first use.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Backend> = LazyLock::new(|| {
            let portable = std::env::var_os("CONTEXTREE_BACKEND").is_some_and(|v| v == "portable");
            if portable { Backend::Portable } else { Backend::Native }
        });
        *CHOSEN
    }

    /// "avx2", "neon" or "portable".
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Native if avx2::available() => "avx2",
            #[cfg(target_arch = "aarch64")]
            Self::Native => "neon",
            _ => "portable",
        }
    }

    pub(crate) fn run<J: Job>(self, job: J) -> J::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the CPU has the features that `avx2::run` enables.
            Self::Native if avx2::available() => unsafe { avx2::run(job) },
            #[cfg(target_arch = "aarch64")]
            Self::Native => neon::run(job),
            _ => portable::run(job),
        }
    }
}

/// The same two numbers, but the compiler takes each to depend on both. It then cannot put work that
/// leads to one into the same instruction as work that follows from the other.
#[inline(always)]
#[allow(unused_mut)]
pub fn sequenced(mut first: f64, mut second: f64) -> (f64, f64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: there are no instructions.
    unsafe {
        std::arch::asm!("/* {} {} */", inout(xmm_reg) first, inout(xmm_reg) second, options(pure, nomem, nostack, preserves_flags));
    }
    (first, second)
}

/// Asks the CPU to fetch `items[index]` into its cache.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_line(items.as_ptr().wrapping_add(index).cast());
}

/// Does [`prefetch`] for an item that may lie in two cache lines.
#[inline(always)]
pub fn prefetch_whole<T>(items: &[T], index: usize) {
    let start = items.as_ptr().wrapping_add(index).cast::<u8>();
    prefetch_line(start);
    prefetch_line(start.wrapping_add(size_of::<T>() - 1));
}

#[inline(always)]
fn prefetch_line(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes no visible state.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy)]
    struct EveryOperation(Lanes, Lanes);

    impl Job for EveryOperation {
        type Output = Vec<Lanes>;

        #[inline(always)]
        fn run<V: Vector>(self) -> Vec<Lanes> {
            let (a, b) = (V::load(&self.0), V::load(&self.1));
            let results = [
                a.add(b),
                a.sub(b),
                a.saturating_add(b),
                a.scale(b.max(V::splat(-i16::MAX))),
                a.min(b),
                a.and(b),
                a.or(b),
                a.equals(b),
                a.abs(),
                a.signed_as(b),
                a.shl::<7>(),
                a.shr::<4>(),
                a.and(V::splat(15)).look_up(&std::array::from_fn(|i| 255 - 13 * i as u8)),
                a.max(V::splat(1)).log2(),
            ];
            let mut stored = vec![Lanes::splat(0); results.len()];
            results.iter().zip(&mut stored).for_each(|(result, to)| result.store(to));
            stored
        }
    }

    #[test]
    fn back_ends_agree_on_every_operation() {
        let mut rng = fastrand::Rng::with_seed(3);
        for first in (i16::MIN..=i16::MAX).step_by(16) {
            let a = Lanes(std::array::from_fn(|lane| first + lane as i16));
            let edges = [0, 1, -1, i16::MIN, i16::MAX, first];
            let b = Lanes(std::array::from_fn(|_| {
                edges.get(rng.usize(..12)).copied().unwrap_or(rng.i16(..))
            }));
            let job = EveryOperation(a, b);
            assert_eq!(Backend::Native.run(job), Backend::Portable.run(job));
        }
    }
}
