//! Bags that favour rows with large gradients: GOSS, and XGBoost's `gradient_based`.
//!
//! A kept row is weighted by the inverse of its chance, so sums stay unbiased wherever the
//! threshold falls. The threshold can thus come from a sample, leaving one pass over the rows.

use super::{WORD, pack, task_words};
use crate::boost::draws::Draws;
use crate::boost::gradients::Gradients;
use crate::collective::RowOwners;
use crate::threads::ForkJoinPool;
use crate::{Result, vectorised};

/// Rows that set the threshold. The share above it is then right to about 0.5% of all rows.
const SAMPLE: usize = 8192;
/// The weight of the hessian in a row's size, for `gradient_based`.
const HESSIAN_WEIGHT: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheme {
    /// Keep the `top` share by |g h|, and an `other` share drawn from the rest.
    Goss { top: f64, other: f64 },
    /// Keep `share` of the rows, each with a chance proportional to its size, up to 1.
    Proportional { share: f64 },
}

/// Draws a bag into `words`, and reweights `gradients`, whose hessians must be stored.
pub fn draw(
    scheme: Scheme,
    draws: [Draws; 2],
    gradients: &mut Gradients,
    owners: &RowOwners,
    words: &mut [u64],
    pool: &ForkJoinPool,
) -> Result<()> {
    let [sample_draws, draws] = draws;
    match scheme {
        Scheme::Goss { top, other } => {
            let size = |g: f32, h: f32| (g * h).abs();
            let mut sizes = sample_sizes(gradients, owners, sample_draws, size)?;
            let kept = ((sizes.len() as f64 * top) as usize).max(1);
            let rank = sizes.len() - kept;
            let threshold = *sizes
                .select_nth_unstable_by_key(rank, |size| size.to_bits())
                .1;
            let rest = (other * sizes.len() as f64 / rank.max(1) as f64).min(1.0) as f32;
            let chance = |size| if size >= threshold { 1.0 } else { rest };
            keep(gradients, owners, draws, words, pool, size, chance);
        }
        Scheme::Proportional { share } => {
            let size = |g: f32, h: f32| (g * g + HESSIAN_WEIGHT * h * h).sqrt();
            let threshold =
                certain_size(sample_sizes(gradients, owners, sample_draws, size)?, share);
            let chance = |size| {
                if size >= threshold {
                    1.0
                } else {
                    size / threshold
                }
            };
            keep(gradients, owners, draws, words, pool, size, chance);
        }
    }
    Ok(())
}

/// The sizes, summed over outputs, of one row from each of [`SAMPLE`] equal blocks.
fn sample_sizes(
    gradients: &Gradients,
    owners: &RowOwners,
    draws: Draws,
    size: impl Fn(f32, f32) -> f32,
) -> Result<Vec<f32>> {
    let rows = owners.total(gradients.num_rows());
    let count = rows.min(SAMPLE);
    let mut sizes = vec![0.0; count];
    // Rows per block, with 32 fractional bits.
    let stride = ((rows as u64) << 32) / count as u64;
    for output in 0..gradients.num_outputs() {
        let (g, h) = gradients.of(output);
        for (block, total) in sizes.iter_mut().enumerate() {
            let offset = (stride >> 16) * u64::from(draws.at(block as u32) >> 16);
            if let Some(row) = owners.place(((stride * block as u64 + offset) >> 32) as usize) {
                *total += size(g[row], h.map_or(1.0, |h| h[row]));
            }
        }
    }
    owners.reduce(&mut sizes, |a, b| a + b)?;
    Ok(sizes)
}

/// The size from which a row is certain to be kept, such that the chances average `share`.
fn certain_size(mut sizes: Vec<f32>, share: f64) -> f32 {
    sizes.sort_unstable_by_key(|size| size.to_bits());
    let left_out = sizes.len() as f64 * (1.0 - share);
    let (mut total, mut threshold) = (0.0, 0.0);
    for (smaller, &size) in sizes.iter().enumerate() {
        // The rows so far must supply `wanted` of the bag; all larger ones are certain.
        let wanted = (smaller + 1) as f64 - left_out;
        total += f64::from(size);
        if wanted > 0.0 && f64::from(size) * wanted <= total {
            threshold = total / wanted;
        }
    }
    threshold as f32
}

fn keep(
    gradients: &mut Gradients,
    owners: &RowOwners,
    draws: Draws,
    words: &mut [u64],
    pool: &ForkJoinPool,
    size: impl Fn(f32, f32) -> f32 + Sync,
    chance: impl Fn(f32) -> f32 + Sync,
) {
    let task_words = task_words(gradients.num_rows(), pool);
    let blocks = gradients.blocks(task_words * WORD);
    let mut tasks: Vec<_> = words.chunks_mut(task_words).zip(blocks).collect();
    pool.for_each(&mut tasks, |task, (words, outputs)| {
        let len = outputs[0].0.len();
        vectorised! {
            for (index, word) in words.iter_mut().enumerate() {
                let rows = index * WORD..len.min((index + 1) * WORD);
                let numbers = row_numbers(owners, (task * task_words + index) * WORD, rows.len());
                let mut weights = [0.0; WORD];
                for (g, h) in outputs.iter() {
                    let values = g[rows.clone()].iter().zip(&h[rows.clone()]);
                    for (total, (&g, &h)) in weights.iter_mut().zip(values) {
                        *total += size(g, h);
                    }
                }
                for (weight, number) in weights.iter_mut().zip(numbers) {
                    let chance = chance(*weight);
                    let draw = draws.float(number);
                    // The least draw stands for a chance of 2^-24, which bounds the weight.
                    let is_kept = draw + f32::EPSILON / 2.0 <= chance;
                    *weight = if is_kept { 1.0 / chance } else { 0.0 };
                }
                for (g, h) in outputs.iter_mut() {
                    let values = g[rows.clone()].iter_mut().zip(&mut h[rows.clone()]);
                    for ((g, h), weight) in values.zip(&weights) {
                        (*g, *h) = (*g * weight, *h * weight);
                    }
                }
                *word = pack(&weights, #[inline(always)] |weight| weight > 0.0)
                    & u64::MAX >> (WORD - rows.len());
            }
        }
    });
}

/// The numbers in the whole of `len` rows from the row `first`.
#[inline(always)]
fn row_numbers(owners: &RowOwners, first: usize, len: usize) -> [u32; WORD] {
    let start = owners.number(first);
    match owners.number(first + len - 1) == start + len - 1 {
        true => std::array::from_fn(|place| (start + place) as u32),
        false => std::array::from_fn(|place| owners.number(first + place.min(len - 1)) as u32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::threads::Threads;

    const ROWS: usize = 100_003;

    /// The bag and the reweighted values, for gradients that rise with the row.
    fn sample(scheme: Scheme, threads: i32) -> (Vec<u64>, Vec<f32>, Vec<f32>) {
        let ramp: Vec<f32> = (0..ROWS).map(|row| row as f32).collect();
        let mut gradients = Gradients::new(ROWS, 1).unwrap();
        gradients.copy(&ramp, &vec![1.0; ROWS]).unwrap();
        let mut words = vec![0; ROWS.div_ceil(WORD)];
        let draws = [Draws::new(1, 0), Draws::new(1, 1)];
        let pool = ForkJoinPool::new(Threads::new(threads));
        draw(
            scheme,
            draws,
            &mut gradients,
            &RowOwners::default(),
            &mut words,
            &pool,
        )
        .unwrap();
        let (g, h) = gradients.of(0);
        (words, g.to_vec(), h.unwrap().to_vec())
    }

    #[test]
    fn bags_have_their_size_unbiased_sums_and_no_trace_of_threads() {
        let goss = Scheme::Goss {
            top: 0.2,
            other: 0.1,
        };
        for scheme in [goss, Scheme::Proportional { share: 0.3 }] {
            let (words, g, h) = sample(scheme, 1);
            let kept: u32 = words.iter().map(|word| word.count_ones()).sum();
            assert!(kept.abs_diff(30_000) < 600, "{scheme:?} kept {kept}");
            let mean = |values: &[f32]| values.iter().map(|&v| f64::from(v)).sum::<f64>() / 1e5;
            assert!((mean(&g) / 5e4 - 1.0).abs() < 0.03 && (mean(&h) - 1.0).abs() < 0.03);
            assert_eq!(sample(scheme, 3), (words, g, h));
        }
    }

    #[test]
    fn goss_keeps_the_largest_gradients_unweighted() {
        let (_, _, h) = sample(
            Scheme::Goss {
                top: 0.2,
                other: 0.1,
            },
            2,
        );
        assert!(h[80_100..].iter().all(|&weight| weight == 1.0));
        assert!(
            h[..79_900]
                .iter()
                .all(|&w| w == 0.0 || (w - 8.0).abs() < 0.01)
        );
    }
}
