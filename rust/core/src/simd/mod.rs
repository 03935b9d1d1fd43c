//! Vector code that is written once and runs with the best instructions that the processor has.
//!
//! A plain loop that the compiler can vectorise goes in [`vectorised!`]. Code that needs explicit
//! vectors is a [`Kernel`], generic over an [`InstructionSet`], and is run by [`dispatch`]. Each
//! instruction set has one file here.
//!
//! Every [`Level`] gives the same bits: kernels use no fused multiply-add, and sum either integers
//! or floats in an order that does not depend on the vector width.

/// Implements binary operators from one expression each.
macro_rules! operators {
    ($type:ty, |$a:ident, $b:ident| $($trait:ident $method:ident $body:expr;)+) => {$(
        impl $trait for $type {
            type Output = Self;
            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    )+};
}

/// Runs intrinsics in a method of a vector type.
#[cfg(target_arch = "x86_64")]
macro_rules! intrinsics {
    ($($body:tt)*) => {
        // SAFETY: only `dispatch` names an instruction set, once it knows that the processor has
        // it. Each pointer comes from a slice or array that was cut to the length of the access.
        unsafe { $($body)* }
    };
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod bytes;
mod doubles;
mod gather;
mod level;
mod portable;

pub use bytes::{ByteSet, SHUFFLED, U8s};
pub use doubles::{F64Array, F64x8, RECIPROCAL_ERROR, Real, WIDTH};
pub use gather::add_gathered;
#[cfg(test)]
pub use level::force;
pub use level::{Level, best, force_simd_from_environment, level, simd_level};

/// The vector types of one [`Level`].
pub trait InstructionSet {
    type F64x8: F64x8;
    type U8s: U8s;
}

/// Work that is generic over the instruction set. Mark `run`, and all that it calls with vectors,
/// `#[inline(always)]`: code that is not inlined calls each instruction as a function.
pub trait Kernel {
    type Output;
    fn run<S: InstructionSet>(self) -> Self::Output;
}

/// Runs `kernel` at `level`, or at the best level below it that the processor has. This is the
/// only way to reach the x86 vector types, which is what makes their methods safe.
#[inline(always)]
pub fn dispatch<K: Kernel>(level: Level, kernel: K) -> K::Output {
    match level.min(best()) {
        // SAFETY: `best` has seen that the processor has these instructions.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe {
            avx512::enabled(
                #[inline(always)]
                || kernel.run::<avx512::Avx512>(),
            )
        },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe {
            avx2::enabled(
                #[inline(always)]
                || kernel.run::<avx2::Avx2>(),
            )
        },
        _ => kernel.run::<portable::Portable>(),
    }
}

impl Level {
    /// Runs `work` compiled for this level. Mark the closure, and all that it calls,
    /// `#[inline(always)]`: only inlined code gets the level's instructions.
    #[inline(always)]
    pub fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        struct Plain<F>(F);
        impl<R, F: FnOnce() -> R> Kernel for Plain<F> {
            type Output = R;
            #[inline(always)]
            fn run<S: InstructionSet>(self) -> R {
                self.0()
            }
        }
        dispatch(self, Plain(work))
    }
}

/// Runs a block compiled for the level in use; see [`Level::vectorised`].
macro_rules! vectorised {
    ($($body:tt)*) => {
        $crate::simd::level().vectorised(#[inline(always)] || { $($body)* })
    };
}
pub(crate) use vectorised;

/// The cache that [`prefetch`] fills.
#[derive(Clone, Copy)]
pub enum Cache {
    First,
    Second,
}

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub fn prefetch<T>(_address: *const T, _cache: Cache) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        match _cache {
            Cache::First => _mm_prefetch::<_MM_HINT_T0>(_address.cast()),
            Cache::Second => _mm_prefetch::<_MM_HINT_T1>(_address.cast()),
        }
    }
}
