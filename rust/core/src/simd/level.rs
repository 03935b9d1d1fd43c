//! The choice of vector instructions, made at run time.

use std::sync::atomic::{AtomicU8, Ordering};

use crate::{Result, ensure, fail};

/// Names a level to use in place of the best one.
const LEVEL_VARIABLE: &str = "LEAFWISE_SIMD";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Portable,
    /// The vectors of 64-bit ARM.
    Neon,
    /// AVX2, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// All of `Avx2`, and AVX-512 F, BW, CD, DQ and VL.
    Avx512,
}

const LEVELS: [Level; 4] = [Level::Portable, Level::Neon, Level::Avx2, Level::Avx512];
static CHOSEN: AtomicU8 = AtomicU8::new(u8::MAX);

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Portable => "portable",
            Level::Neon => "neon",
            Level::Avx2 => "avx2",
            Level::Avx512 => "avx512",
        }
    }

    /// The level of this name, if the processor can run it.
    fn named(name: &str) -> Result<Self> {
        let Some(level) = LEVELS
            .into_iter()
            .find(|level| level.name().eq_ignore_ascii_case(name))
        else {
            fail!(
                Parameter,
                "unknown instruction level '{name}'; use portable, neon, avx2 or avx512"
            );
        };
        ensure!(
            level.is_supported(),
            Parameter,
            "this processor cannot run {name} instructions"
        );
        Ok(level)
    }

    /// The bytes that one instruction can look up in a table, if the level has such a shuffle.
    pub fn shuffled_lanes(self) -> Option<usize> {
        match self {
            Level::Portable => None,
            Level::Neon => Some(16),
            Level::Avx2 => Some(32),
            Level::Avx512 => Some(64),
        }
    }

    /// The levels that this processor can run, slowest first. Unit tests have only the level that
    /// the environment names, if it names one.
    pub fn supported() -> impl Iterator<Item = Level> {
        let only = cfg!(test).then(named_in_environment).flatten();
        let only = only.map(|name| Level::named(&name).expect(LEVEL_VARIABLE));
        let is_wanted = move |level| only.is_none_or(|only| only == level);
        (LEVELS.into_iter()).filter(move |&level| level.is_supported() && is_wanted(level))
    }

    #[cfg(target_arch = "x86_64")]
    pub fn is_supported(self) -> bool {
        macro_rules! has {
            ($($feature:tt),+) => { $(is_x86_feature_detected!($feature))&&+ };
        }
        match self {
            Level::Portable => true,
            Level::Neon => false,
            Level::Avx2 => has!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt"),
            Level::Avx512 => {
                Level::Avx2.is_supported()
                    && has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn is_supported(self) -> bool {
        // Every 64-bit ARM processor has NEON.
        let has_neon = cfg!(all(target_arch = "aarch64", target_endian = "little"));
        self == Level::Portable || self == Level::Neon && has_neon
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

/// The instruction set in use: `avx512`, `avx2`, `neon` or `portable`. Results do not depend on it.
pub fn simd_level() -> &'static str {
    level().name()
}

/// Forces a level, by name, for the whole process.
pub fn force(name: &str) -> Result<()> {
    let level = Level::named(name)?;
    CHOSEN.store(level as u8, Ordering::Relaxed);
    Ok(())
}

/// Switches to the instruction set that the environment variable `LEAFWISE_SIMD` names, if it is
/// set. The Python and R packages call this as they load.
pub fn force_simd_from_environment() -> Result<()> {
    named_in_environment().map_or(Ok(()), |name| force(&name))
}

fn named_in_environment() -> Option<String> {
    (std::env::var(LEVEL_VARIABLE).ok()).filter(|name| !name.is_empty())
}
