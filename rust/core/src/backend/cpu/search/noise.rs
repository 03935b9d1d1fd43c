//! `random_strength`: noise on the scores of a symmetric tree's splits.
//!
//! A score is the square root of the whole tree's gain, so chance alone moves it by about the
//! gradients' spread. Noise of that size leaves clear splits alone, and scatters the rest.

use std::sync::LazyLock;

use crate::backend::TreeInput;
use crate::random::mix64;

const DRAWS: usize = 2048;

/// Nearly normal draws: each is a sum of four uniform ones, with a mean of 0 and a variance of 1.
static NORMAL: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let normal = |index: u64| {
        let parts: [u16; 4] = bytemuck::cast(mix64(index + 1));
        (parts.map(f64::from).iter().sum::<f64>() / 65535.0 - 2.0) * 3f64.sqrt()
    };
    (0..DRAWS as u64).map(normal).collect()
});

/// The square root of the gain that a split has by chance.
pub fn gradient_spread(input: &TreeInput<'_>) -> f64 {
    let squares = input.gradients.iter().map(|&g| f64::from(g) * f64::from(g));
    let hessian = match input.hessians {
        Some(hessians) => hessians.iter().copied().map(f64::from).sum(),
        None => input.gradients.len() as f64,
    };
    (squares.sum::<f64>() / hessian.max(f64::MIN_POSITIVE)).sqrt()
}

/// One level's noise.
#[derive(Clone, Copy)]
pub struct Noise {
    pub seed: u64,
    pub deviation: f64,
    /// The gain of the leaves as they are.
    pub base: f64,
}

impl Noise {
    /// The noisy score of a feature whose split has this gain.
    pub fn score(self, feature: u32, gain: f64) -> f64 {
        let draw = NORMAL[(self.bits(feature) >> 32) as usize % DRAWS];
        (self.base + gain).sqrt() + self.deviation * draw
    }

    /// The threshold with the best noisy score, among those that gain.
    #[inline(always)]
    pub fn best_threshold(self, feature: u32, gains: &[f64]) -> usize {
        let draws = &NORMAL[self.bits(feature) as usize % (DRAWS / 2)..][..DRAWS / 2];
        let (mut best, mut scores) = ((f64::MIN, 0), [0.0; 64]);
        let chunks = gains.chunks(64).zip(draws.chunks(64).cycle());
        for (chunk, (gains, draws)) in chunks.enumerate() {
            for ((score, &gain), draw) in scores.iter_mut().zip(gains).zip(draws) {
                let noisy = (self.base + gain).sqrt() + self.deviation * draw;
                *score = if gain > 0.0 { noisy } else { f64::MIN };
            }
            for (place, &score) in scores[..gains.len()].iter().enumerate() {
                if score > best.0 {
                    best = (score, 64 * chunk + place);
                }
            }
        }
        best.1
    }

    fn bits(self, feature: u32) -> u64 {
        mix64(self.seed.wrapping_add(feature.into()))
    }
}
