//! The choice of vector instructions, made at run time.
//!
//! Every level gives the same bits: kernels use no fused multiply-add, and sum either integers
//! or floats in an order that does not depend on the vector width.

use std::sync::atomic::{AtomicU8, Ordering};

use crate::{Result, ensure, fail};

/// Names a level to use in place of the best one.
pub const LEVEL_VARIABLE: &str = "LEAFWISE_SIMD";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Portable,
    /// AVX2, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// All of `Avx2`, and AVX-512 F, BW, CD, DQ and VL.
    Avx512,
}

const LEVELS: [Level; 3] = [Level::Portable, Level::Avx2, Level::Avx512];
static CHOSEN: AtomicU8 = AtomicU8::new(u8::MAX);

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Portable => "portable",
            Level::Avx2 => "avx2",
            Level::Avx512 => "avx512",
        }
    }

    /// The levels that this processor can run, slowest first.
    pub fn supported() -> impl Iterator<Item = Level> {
        LEVELS.into_iter().filter(|level| level.is_supported())
    }

    #[cfg(target_arch = "x86_64")]
    pub fn is_supported(self) -> bool {
        macro_rules! has {
            ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
        }
        match self {
            Level::Portable => true,
            Level::Avx2 => has!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt"),
            Level::Avx512 => {
                Level::Avx2.is_supported()
                    && has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn is_supported(self) -> bool {
        self == Level::Portable
    }

    /// Runs `kernel` compiled for this level. Mark the closure, and all that it calls,
    /// `#[inline(always)]`: only inlined code gets the level's instructions.
    #[inline(always)]
    pub fn vectorised<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn avx2<R>(kernel: impl FnOnce() -> R) -> R {
                kernel()
            }
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
            fn avx512<R>(kernel: impl FnOnce() -> R) -> R {
                kernel()
            }
            match self.min(best()) {
                // SAFETY: `best` has seen that the processor has these instructions.
                Level::Avx512 => return unsafe { avx512(kernel) },
                // SAFETY: as above.
                Level::Avx2 => return unsafe { avx2(kernel) },
                Level::Portable => {}
            }
        }
        kernel()
    }
}

/// The fastest level that this processor can run.
#[inline]
pub fn best() -> Level {
    static BEST: AtomicU8 = AtomicU8::new(u8::MAX);
    LEVELS
        .get(BEST.load(Ordering::Relaxed) as usize)
        .copied()
        .unwrap_or_else(|| {
            let level = Level::supported().last().unwrap_or(Level::Portable);
            BEST.store(level as u8, Ordering::Relaxed);
            level
        })
}

/// The level in use. The processor always supports it.
#[inline]
pub fn level() -> Level {
    LEVELS
        .get(CHOSEN.load(Ordering::Relaxed) as usize)
        .copied()
        .unwrap_or_else(best)
}

/// Forces a level, by name, for the whole process.
pub fn force(name: &str) -> Result<()> {
    let Some(level) = LEVELS
        .into_iter()
        .find(|level| level.name().eq_ignore_ascii_case(name))
    else {
        fail!(
            Parameter,
            "unknown instruction level '{name}'; use portable, avx2 or avx512"
        );
    };
    ensure!(
        level.is_supported(),
        Parameter,
        "this processor cannot run {name} instructions"
    );
    CHOSEN.store(level as u8, Ordering::Relaxed);
    Ok(())
}

/// Applies [`LEVEL_VARIABLE`]. Each host language calls this as it loads the library.
pub fn force_from_environment() -> Result<()> {
    match std::env::var(LEVEL_VARIABLE) {
        Ok(name) if !name.is_empty() => force(&name),
        _ => Ok(()),
    }
}

/// The cache that [`prefetch`] fills.
#[derive(Clone, Copy)]
pub(crate) enum Cache {
    First,
    Second,
}

/// Asks for the cache line at any address, valid or not.
#[inline(always)]
pub(crate) fn prefetch<T>(_address: *const T, _cache: Cache) {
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

/// Runs a block compiled for the level in use; see [`Level::vectorised`].
#[macro_export]
macro_rules! vectorised {
    ($($body:tt)*) => {
        $crate::simd::level().vectorised(#[inline(always)] || { $($body)* })
    };
}
