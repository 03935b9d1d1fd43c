//! Responses, raw scores and leaves.

use std::ops::Range;

use super::buffers::AlignedBuffer;
use super::engine::{Block, Check, Job};
use super::options::{PredictEarlyStop, PredictKind, PredictOptions};
use super::output::OutputRows;
use crate::model::Model;
use crate::{Result, ensure, memory};

/// Columns that are gathered before they are written, so that a row-major result gets whole
/// cache lines.
const WRITTEN_TOGETHER: usize = 32;

/// The rounds used by each stage. A prediction that is not staged has one.
pub fn stage_rounds(
    model: &Model,
    options: &PredictOptions,
) -> impl ExactSizeIterator<Item = usize> + use<> {
    let rounds = model.tree_range(options.rounds).len() / model.trees_per_round();
    let (every, stages) = match options.staged_every {
        Some(every) => (every, rounds.div_ceil(every.max(1))),
        None => (rounds, 1),
    };
    (0..stages).map(move |stage| rounds.min((stage + 1).saturating_mul(every)))
}

/// A row's score before any tree or weight.
pub fn base_score(job: &Job, row: usize, output: usize) -> f64 {
    let linear = job.model.linear.as_ref();
    let bias = linear.map_or(0.0, |linear| linear.bias[output]);
    bias + match job.options.init_score {
        // A distribution has them for its mean alone.
        Some(scores) => *(scores.get(output * job.reader.num_rows() + row)).unwrap_or(&0.0),
        None => job.model.base_scores.get(output).copied().unwrap_or(0.0),
    }
}

/// Calls `add(feature, output, term)` for each term of a row's score under a linear model.
pub fn for_each_linear_term(
    job: &Job,
    block: &Block,
    position: usize,
    mut add: impl FnMut(usize, usize, f64),
) {
    let Some(linear) = &job.model.linear else {
        return;
    };
    let outputs = job.num_outputs();
    block.for_each_value(position, |feature, value| {
        if !value.is_nan() {
            let weights = &linear.weights[feature * outputs..][..outputs];
            for (output, weight) in weights.iter().enumerate() {
                add(feature, output, weight * value);
            }
        }
    });
}

pub fn add_base_scores(model: &Model, height: usize, scores: &mut [f64]) {
    for (scores, base) in scores.chunks_exact_mut(height).zip(&model.base_scores) {
        scores.iter_mut().for_each(|score| *score += base);
    }
}

/// Adds all that does not come from trees.
fn add_base(job: &Job, block: &Block, scores: &mut [f64]) {
    let (model, height) = (job.model, block.height());
    if job.options.init_score.is_none() && model.linear.is_none() {
        return add_base_scores(model, height, scores);
    }
    for (position, row) in block.rows().enumerate() {
        for output in 0..job.num_outputs() {
            scores[output * height + position] += base_score(job, row, output);
        }
        for_each_linear_term(job, block, position, |_, output, term| {
            scores[output * height + position] += term;
        });
    }
}

/// Sets the scores that trees are added to. `add_base` adds all that does not come from trees.
pub fn start(model: &Model, scores: &mut [f64], add_base: impl Fn(&mut [f64])) {
    scores.fill(0.0);
    if !model.average_output {
        add_base(scores);
    }
}

/// Turns the sums of `rounds` rounds into what was asked for.
pub fn finish(
    model: &Model,
    kind: PredictKind,
    rounds: usize,
    scores: &mut [f64],
    add_base: impl Fn(&mut [f64]),
) {
    let is_response = kind == PredictKind::Response;
    if model.average_output {
        if is_response && rounds > 0 {
            scores.iter_mut().for_each(|score| *score /= rounds as f64);
        }
        add_base(scores);
    }
    if is_response {
        model.link.transform_columns(scores);
    }
}

/// The job's trees in `rounds`, which count from its first.
fn trees_in(job: &Job, rounds: Range<usize>) -> Range<usize> {
    let tree = |round| job.trees.start + round * job.model.trees_per_round();
    tree(rounds.start)..tree(rounds.end)
}

/// A block's responses or raw scores: `scores[output * height + row]`.
pub fn score_block(job: &Job, block: &mut Block, scores: &mut [f64]) -> Result<()> {
    let rounds = job.trees.len() / job.model.trees_per_round();
    start(job.model, scores, |to| add_base(job, block, to));
    match job.options.early_stop {
        Some(rule)
            if job
                .model
                .link
                .objective
                .descriptor()
                .allows_prediction_early_stop =>
        {
            add_with_early_stop(job, block, rule, rounds, scores)?;
        }
        _ => block.add_trees(job.trees.clone(), scores)?,
    }
    finish(job.model, job.options.kind, rounds, scores, |to| {
        add_base(job, block, to)
    });
    Ok(())
}

/// How far the best class leads the second. With several yes-or-no outputs, the least clear counts.
fn margin(job: &Job, scores: impl Iterator<Item = f64>) -> f64 {
    if job.num_outputs() == 1 || !job.model.link.objective.is_multiclass() {
        return scores
            .map(|score| 2.0 * score.abs())
            .fold(f64::INFINITY, f64::min);
    }
    let (mut best, mut second) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
    for score in scores {
        (best, second) = (best.max(score), second.max(best.min(score)));
    }
    best - second
}

/// A row that has stopped stays in its block, so its scores are copied out at that moment.
fn add_with_early_stop(
    job: &Job,
    block: &mut Block,
    rule: PredictEarlyStop,
    rounds: usize,
    scores: &mut [f64],
) -> Result<()> {
    let height = block.height();
    let mut running = memory::copied(scores)?;
    let mut open: Vec<usize> = (0..block.rows().len()).collect();
    for first in (0..rounds).step_by(rule.every) {
        let end = first.saturating_add(rule.every).min(rounds);
        block.add_trees(trees_in(job, first..end), &mut running)?;
        open.retain(|&row| {
            let places = || (row..running.len()).step_by(height);
            let stops =
                end == rounds || margin(job, places().map(|place| running[place])) > rule.margin;
            if stops {
                places().for_each(|place| scores[place] = running[place]);
            }
            !stops
        });
        if open.is_empty() {
            break;
        }
    }
    Ok(())
}

pub fn write_scores(job: &Job, out: OutputRows, check: Check) -> Result<()> {
    if job.options.staged_every.is_some() {
        return write_stages(job, out, check);
    }
    let (outputs, plan) = (job.num_outputs(), job.plan(1));
    job.run::<AlignedBuffer>(plan, out, check, |buffer, block, mut out| {
        let height = block.height();
        let scores = buffer.take(outputs * height)?;
        score_block(job, block, scores)?;
        out.write(0..outputs, |output, row| scores[output * height + row]);
        Ok(())
    })
}

fn write_stages(job: &Job, out: OutputRows, check: Check) -> Result<()> {
    let has_trees = job.model.linear.is_none();
    ensure!(has_trees, Model, "a gblinear model has no stages");
    let (outputs, plan) = (job.num_outputs(), job.plan(1));
    let ends = memory::collected(stage_rounds(job.model, &job.options))?;
    let together = WRITTEN_TOGETHER.div_ceil(outputs);
    job.run::<AlignedBuffer>(plan, out, check, |buffer, block, mut out| {
        let (height, size) = (block.height(), outputs * block.height());
        let (sums, finished) = buffer.take((1 + together) * size)?.split_at_mut(size);
        start(job.model, sums, |to| add_base(job, block, to));
        let mut done = 0;
        for (first, ends) in (0..).step_by(together * outputs).zip(ends.chunks(together)) {
            for (&rounds, scores) in ends.iter().zip(finished.chunks_exact_mut(size)) {
                block.add_trees(trees_in(job, done..rounds), sums)?;
                done = rounds;
                scores.copy_from_slice(sums);
                finish(job.model, job.options.kind, rounds, scores, |to| {
                    add_base(job, block, to)
                });
            }
            let columns = first..first + ends.len() * outputs;
            out.write(columns, |item, row| finished[item * height + row]);
        }
        Ok(())
    })
}

pub fn write_leaves(job: &Job, out: OutputRows, check: Check) -> Result<()> {
    let (has_trees, plan) = (job.model.linear.is_none(), job.plan(1));
    ensure!(has_trees, Model, "a gblinear model has no leaves");
    job.run::<AlignedBuffer>(plan, out, check, |buffer, block, mut out| {
        // The odd stride keeps a row's leaves from competing for one cache set.
        let stride = block.height() | 16;
        let gathered: &mut [u32] = buffer.take(WRITTEN_TOGETHER * stride)?;
        block.for_each_tree(job.trees.clone(), |_, tree, leaves| {
            let column = tree - job.trees.start;
            let item = column % WRITTEN_TOGETHER;
            gathered[item * stride..][..leaves.len()].copy_from_slice(leaves);
            if item + 1 == WRITTEN_TOGETHER || tree + 1 == job.trees.end {
                let columns = column - item..column + 1;
                out.write(columns, |item, row| gathered[item * stride + row].into());
            }
        })
    })
}
