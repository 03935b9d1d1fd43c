//! A few columns of gradients that stand in for many outputs while a tree's splits are searched, as
//! in SketchBoost (Iosipoi and Vakhrushev, 2022).
//!
//! The random projection is a sparse one. For each tree, the outputs are dealt among the columns,
//! each with a random weight. A column then has a hessian too, and its gain is that of a Newton step
//! which moves its outputs in proportion to their weights.

use super::draws::Draws;
use super::gradients::Gradients;
use crate::threads::ForkJoinPool;
use crate::{Result, vectorised};

/// Rows to a task. A block of every column stays in cache.
const BLOCK_ROWS: usize = 2048;

/// Fills `sketch` from the gradients of all outputs.
pub fn project(
    all: &Gradients,
    draws: Draws,
    sketch: &mut Gradients,
    pool: &ForkJoinPool,
) -> Result<()> {
    let mut outputs = Vec::from_iter(0..all.num_outputs());
    let weights =
        Vec::from_iter((outputs.len()..2 * outputs.len()).map(|i| weight(draws, i as u32)));
    outputs.sort_by_key(|&output| draws.at(output as u32));
    // This makes the columns' gains estimate those of all outputs, as `min_gain_to_split` expects.
    let scale = (outputs.len() as f32 / sketch.num_outputs() as f32).sqrt();
    sketch.store_hessians(pool)?;
    pool.for_each(&mut sketch.blocks(BLOCK_ROWS), |block, columns| {
        let (first, width) = (block * BLOCK_ROWS, columns.len());
        for (column, (gradients, hessians)) in columns.iter_mut().enumerate() {
            gradients.fill(0.0);
            hessians.fill(0.0);
            for &output in outputs[column..].iter().step_by(width) {
                let (weight, (own, own_hessians)) = (weights[output], all.of(output));
                add(gradients, &own[first..], scale * weight);
                match own_hessians {
                    Some(own) => add(hessians, &own[first..], weight * weight),
                    None => hessians.iter_mut().for_each(|sum| *sum += weight * weight),
                }
            }
        }
    });
    Ok(())
}

/// A random sign, and a size whose square is 1 on average. With signs alone, gradients that add up to
/// zero, as those of classes do, would often cancel.
fn weight(draws: Draws, index: u32) -> f32 {
    let size = (0.25 + 1.5 * draws.float(index)).sqrt();
    if draws.at(index) & 1 == 0 {
        size
    } else {
        -size
    }
}

fn add(sums: &mut [f32], values: &[f32], factor: f32) {
    vectorised! {
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum += factor * value;
        }
    }
}
