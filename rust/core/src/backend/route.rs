//! Splits in terms of bins.

use crate::lanes::Test;

/// Which bins of a feature go left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// The bins up to `threshold`, except that `flipped` goes the other way.
    UpTo {
        threshold: u32,
        flipped: Option<u32>,
    },
    /// The bins whose bits are set.
    Among(Vec<u64>),
}

impl Route {
    pub fn up_to(threshold: u32, missing_bin: Option<u32>, missing_left: bool) -> Self {
        let flipped = missing_bin.filter(|&bin| (bin <= threshold) != missing_left);
        Route::UpTo { threshold, flipped }
    }

    pub fn among(bins: impl IntoIterator<Item = u32>) -> Self {
        let mut words = Vec::new();
        for bin in bins {
            let word = bin as usize / 64;
            words.resize(words.len().max(word + 1), 0);
            words[word] |= 1 << (bin % 64);
        }
        Route::Among(words)
    }

    #[inline(always)]
    pub fn goes_left(&self, bin: u32) -> bool {
        match self {
            Route::UpTo { threshold, flipped } => {
                (bin <= *threshold) != (bin == flipped.unwrap_or(u32::MAX))
            }
            Route::Among(words) => {
                words.get(bin as usize / 64).copied().unwrap_or(0) >> (bin % 64) & 1 != 0
            }
        }
    }

    /// The same split for a feature whose bins are bytes.
    pub(super) fn byte_test(&self) -> Test {
        let byte = |bin: u32| bin.min(u8::MAX.into()) as u8;
        match *self {
            Route::UpTo {
                threshold,
                flipped: None,
            } => Test::above(byte(threshold)),
            Route::UpTo {
                threshold,
                flipped: Some(flipped),
            } => Test::AboveExcept {
                threshold: byte(threshold),
                flipped: byte(flipped),
            },
            Route::Among(_) => {
                let right = (0..=u8::MAX).filter(|&bin| !self.goes_left(bin.into()));
                Test::InSet(Box::new(right.collect()))
            }
        }
    }
}
