//! The steps from features to predictions: the sums of trees, and the link.
//!
//! They follow `predict` operation for operation, so that a host with our `exp` gets the same bits.

use super::features::Features;
use super::program::{Function, Program, Step, Value};
use super::trees::Tree;
use super::{ExportKind, ExportOptions};
use crate::Result;
use crate::model::Model;
use crate::objective::Link;
use crate::params::{ObjectiveKind, Transform};

pub fn program_of(model: &Model, options: &ExportOptions) -> Result<Program> {
    let mut features = Features::new(model, options.missing)?;
    let scores =
        (0..model.num_outputs()).map(|output| score(model, options, output, &mut features));
    let mut values = scores.collect::<Result<Vec<_>>>()?;
    let (mut program, link) = (features.program, &model.link);
    if options.kind != ExportKind::Raw {
        transform(&mut program, link, &mut values);
    }
    program.outputs = match options.kind {
        ExportKind::Response | ExportKind::Raw => values,
        ExportKind::Probability => (values.into_iter())
            .map(|value| probability(&mut program, link, value))
            .collect(),
        ExportKind::Class => vec![likeliest(&mut program, &values)],
    };
    Ok(program)
}

/// One output's score before the link.
fn score(
    model: &Model,
    options: &ExportOptions,
    output: usize,
    features: &mut Features,
) -> Result<Value> {
    let (all, outputs) = (model.trees_of(options.rounds), model.num_outputs());
    let own = all.iter().skip(output).step_by(outputs);
    let mut trees = own
        .map(|tree| Tree::new(tree, features))
        .collect::<Result<Vec<_>>>()?;
    let mut start = model.base_scores.get(output).copied().unwrap_or(0.0);
    if let Some(linear) = &model.linear {
        start += linear.bias[output];
        for (feature, &weight) in linear
            .weights
            .iter()
            .skip(output)
            .step_by(outputs)
            .enumerate()
        {
            trees.push(Tree::of_weight(feature, weight, features)?);
        }
    }
    let program = &mut features.program;
    if !model.average_output {
        return Ok(program.push(Step::Trees { start, trees }));
    }
    let mut score = program.push(Step::Trees { start: 0.0, trees });
    if options.kind != ExportKind::Raw && !all.is_empty() {
        score = program.divide(score, (all.len() / model.trees_per_round()) as f64);
    }
    Ok(program.add(score, start))
}

/// As [`Link::transform_columns`].
fn transform(program: &mut Program, link: &Link, values: &mut [Value]) {
    if link.transform() == Transform::Softmax {
        return softmax(program, values);
    }
    if let Some(least_gap) = link.least_gap() {
        for output in 1..values.len() {
            let gap = softplus(program, values[output]);
            values[output] = program.sum([values[output - 1], least_gap.into(), gap]);
        }
    } else if !link.levels.is_empty() {
        sort(program, values);
    }
    for value in values {
        let score = *value;
        *value = match link.transform() {
            Transform::Identity | Transform::Softmax => score,
            Transform::Logistic => sigmoid(program, score, link.sigmoid),
            Transform::Exp => program.apply(Function::Exp, score),
            Transform::ExpMinusOne => {
                let power = program.apply(Function::Exp, score);
                program.add(power, -1.0)
            }
            Transform::Softplus => softplus(program, score),
            Transform::SignedSquare => {
                let size = program.apply(Function::Abs, score);
                program.multiply(score, size)
            }
            Transform::Step => program.if_at_most(f64::MIN_POSITIVE, score, 1.0, 0.0),
        };
    }
}

/// As [`Link::to_probabilities`].
fn probability(program: &mut Program, link: &Link, prediction: Value) -> Value {
    match link.transform() {
        Transform::Logistic | Transform::Softmax | Transform::Step => prediction,
        _ if link.objective == ObjectiveKind::Custom => prediction,
        Transform::Softplus => {
            let no_event = exp_of_multiple(program, prediction, -1.0);
            program.subtract(1.0, no_event)
        }
        _ if link.objective.is_classification() => sigmoid(program, prediction, 1.0),
        _ => program.clamp(prediction, 0.0, 1.0),
    }
}

fn exp_of_multiple(program: &mut Program, value: Value, factor: f64) -> Value {
    let multiple = program.multiply(value, factor);
    program.apply(Function::Exp, multiple)
}

fn sigmoid(program: &mut Program, score: Value, slope: f64) -> Value {
    let odds_against = exp_of_multiple(program, score, -slope);
    let total = program.add(odds_against, 1.0);
    program.divide(1.0, total)
}

fn softplus(program: &mut Program, score: Value) -> Value {
    let size = program.apply(Function::Abs, score);
    let small = exp_of_multiple(program, size, -1.0);
    // As `ln_1p`: the logarithm of a sum, plus what that sum lost to rounding.
    let sum = program.add(small, 1.0);
    let kept = program.add(sum, -1.0);
    let lost = program.subtract(small, kept);
    let correction = program.divide(lost, sum);
    let logarithm = program.apply(Function::Ln, sum);
    let positive_part = program.if_at_most(score, 0.0, 0.0, score);
    program.sum([logarithm, correction, positive_part])
}

fn softmax(program: &mut Program, values: &mut [Value]) {
    let highest = highest(program, values);
    for value in values.iter_mut() {
        let gap = program.subtract(*value, highest);
        *value = program.apply(Function::Exp, gap);
    }
    let total = program.sum(&*values);
    for value in values {
        *value = program.divide(*value, total);
    }
}

/// Halves are compared, since a chain of comparisons would nest as deep as there are values.
fn highest(program: &mut Program, values: &[Value]) -> Value {
    if let [only] = *values {
        return only;
    }
    let (left, right) = values.split_at(values.len() / 2);
    let (left, right) = (highest(program, left), highest(program, right));
    program.if_at_most(left, right, right, left)
}

/// The place of the first of the values that are highest in single precision.
fn likeliest(program: &mut Program, values: &[Value]) -> Value {
    let rounded = Vec::from_iter(
        values
            .iter()
            .map(|&value| program.apply(Function::Single, value)),
    );
    let top = highest(program, &rounded);
    // Places are negated, so that the highest is the first.
    let negated = (rounded.iter().zip(0..))
        .map(|(&value, place)| program.if_at_most(top, value, -f64::from(place), f64::MIN));
    let negated = Vec::from_iter(negated);
    let first = highest(program, &negated);
    program.apply(Function::Abs, first)
}

/// Batcher's merge exchange, a network whose depth is the square of a logarithm.
fn sort(program: &mut Program, values: &mut [Value]) {
    let count = values.len();
    let halvings = |from: usize| std::iter::successors(Some(from), |size| Some(size / 2));
    let top = count.next_power_of_two() / 2;
    for bit in halvings(top).take_while(|&bit| bit > 0) {
        let merges = halvings(top).take_while(|&size| size > bit);
        for (distance, wanted) in [(bit, 0)]
            .into_iter()
            .chain(merges.map(|size| (size - bit, bit)))
        {
            for place in (0..count - distance).filter(|place| place & bit == wanted) {
                let (low, high) = (values[place], values[place + distance]);
                values[place] = program.if_at_most(low, high, low, high);
                values[place + distance] = program.if_at_most(low, high, high, low);
            }
        }
    }
}
