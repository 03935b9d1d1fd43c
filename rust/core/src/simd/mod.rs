//! Vector code that is written once and runs with the best instructions that the processor has.
//!
//! A plain loop that the compiler can vectorise goes in [`vectorised!`]. Code that needs explicit
//! vectors is a [`Kernel`], generic over an [`InstructionSet`], and is run by [`dispatch`]. Each
//! instruction set has one file here. A kernel that rests on one set's shuffles lies beside its
//! portable form instead.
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
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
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
#[cfg(target_arch = "aarch64")]
pub mod neon;
mod portable;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod search;

pub use bytes::{ByteSet, SHUFFLED, U8s};
pub use doubles::{F64Array, F64x8, RECIPROCAL_ERROR, Real, WIDTH};
pub use gather::add_gathered;
#[cfg(test)]
pub use level::force;
pub use level::{Level, best, force_simd_from_environment, level, simd_level};
#[cfg(target_arch = "aarch64")]
pub use search::PlanarTree;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub use search::fill_search_tree;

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
/// only way to reach the other vector types, which is what makes their methods safe.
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
        #[cfg(target_arch = "aarch64")]
        Level::Neon => kernel.run::<neon::Neon>(),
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
        // On ARM the compiler may use NEON anywhere, so a second copy would be the same.
        match cfg!(target_arch = "x86_64") {
            true => dispatch(self, Plain(work)),
            false => work(),
        }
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
pub fn prefetch<T>(address: *const T, cache: Cache) {
    prefetch_at(address, 0, cache);
}

/// Asks for what a loop that has come to `value` will soon read. The processor's own prefetching
/// starts late, and stops at each page.
#[inline(always)]
pub fn prefetch_ahead<T>(value: &T) {
    const BYTES: usize = 2048;
    prefetch_at(std::ptr::from_ref(value).cast::<u8>(), BYTES, Cache::First);
}

/// Asks for as much again as `values`, from where they end.
#[inline(always)]
pub fn prefetch_next<T>(values: &[T]) {
    let end = values.as_ptr_range().end.cast::<u8>();
    for offset in (0..size_of_val(values)).step_by(64) {
        prefetch_at(end, offset, Cache::Second);
    }
}

/// [`prefetch`] for element `index` of an array. ARM then adds the two in the instruction.
#[inline(always)]
pub fn prefetch_at<T>(_first: *const T, _index: usize, _cache: Cache) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let address = _first.wrapping_add(_index).cast();
        match _cache {
            Cache::First => _mm_prefetch::<_MM_HINT_T0>(address),
            Cache::Second => _mm_prefetch::<_MM_HINT_T1>(address),
        }
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe {
        // The intrinsic is not yet stable.
        macro_rules! request {
            ($instruction:literal) => {
                std::arch::asm!(
                    $instruction,
                    in(reg) _first.addr(),
                    in(reg) _index.wrapping_mul(size_of::<T>()),
                    options(nomem, nostack, preserves_flags),
                )
            };
        }
        match _cache {
            Cache::First => request!("prfm pldl1keep, [{}, {}]"),
            Cache::Second => request!("prfm pldl2keep, [{}, {}]"),
        }
    }
}
