//! Calibrated probabilities, by a slope and a shift on the raw scores.
//!
//! A yes-or-no output gets Platt scaling, and a softmax gets one slope with a shift for each class
//! (bias-corrected temperature scaling). The shifts undo class weights, and the slope overfitting.
//! Such a map can be folded into the leaves, so nothing that reads the model need know of it.

use std::borrow::Borrow;

use super::scaling::{HeldOut, Rescaling};
use super::{NOT_FINITE, check_labels, weight_of};
use crate::data::Table;
use crate::dataset::{Compact, Metadata};
use crate::model::Model;
use crate::objective::Labels;
use crate::params::{Domain, ObjectiveKind, Transform};
use crate::predict::{Order, PredictKind, PredictOptions, Predictor};
use crate::{Result, ensure, memory};

/// The slope for scores that the rows would reverse. It keeps their order, and so any constraints.
const LEAST_SLOPE: f64 = 1e-3;

/// Whether a calibration is of probabilities, and not of intervals.
pub fn are_wanted(model: &Model, labels: &Metadata, coverage: Option<f64>) -> Result<bool> {
    let objective = model.link.objective;
    if objective.is_classification() {
        ensure!(
            coverage.is_none(),
            Parameter,
            "coverage is for a regression's intervals; leave it out to calibrate probabilities"
        );
        return Ok(true);
    }
    // Cross-entropy fits shares as well as classes.
    let is_class = |label: f64| label == 0.0 || label == 1.0;
    let fits_shares = objective.descriptor().labels == Domain::Probability;
    Ok(fits_shares && coverage.is_none() && labels.label.iter().all(is_class))
}

/// The rescaling of each output.
pub fn fit(
    predictor: &Predictor<impl Borrow<Model>>,
    table: &Table,
    metadata: &Metadata,
    options: &PredictOptions,
    warnings: &mut Vec<String>,
) -> Result<Vec<Rescaling>> {
    let (model, height) = (predictor.model(), table.num_rows());
    let (link, outputs) = (&model.link, model.trees_per_iteration);
    check_model(model, metadata)?;
    let labels = checked_labels(model, metadata, height)?;
    if let Some(offsets) = options.init_score {
        model.check_init_score(offsets, height)?;
    }
    let sums = tree_sums(predictor, table, options)?;
    let rows = memory::gathered((0..height).filter(|&row| weight_of(metadata, row) > 0.0))?;
    let weights = memory::collected(rows.iter().map(|&row| weight_of(metadata, row)))?;
    // An output's score, offset and label in one of the rows, on the scale of log odds.
    let cell = |place: usize, output: usize| {
        let (row, at) = (rows[place], output * height + rows[place]);
        let base = model.base_scores.get(output).copied().unwrap_or(0.0);
        let offset = options.init_score.map_or(base, |offsets| offsets[at]);
        let label = match link.objective.is_multiclass() {
            true => f64::from(labels.get(row) == output as f64),
            false => labels.get(at).max(0.0),
        };
        [link.sigmoid * sums[at], link.sigmoid * offset, label]
    };
    const ONE_CLASS: &str = "calibration needs held-out rows of at least two classes";

    if link.transform() == Transform::Softmax {
        let held_out = HeldOut::new(outputs, &weights, cell)?;
        let absent = held_out.absent_classes();
        ensure!(absent.len() + 2 <= outputs, Data, "{ONE_CLASS}");
        warnings.extend(absent.first().map(|class| {
            format!(
                "the calibration data has no row of class {class} (counting from 0), so the model \
                 now takes it to be very rare"
            )
        }));
        return solve(held_out, warnings);
    }
    let of_output = |output: usize| {
        let held_out = HeldOut::new(2, &weights, |place, class| match class {
            0 => [0.0, 0.0, 1.0 - cell(place, output)[2]],
            _ => cell(place, output),
        })?;
        if !held_out.absent_classes().is_empty() {
            ensure!(outputs > 1, Data, "{ONE_CLASS}");
            warnings.push(format!(
                "output {output} (counting from 0) is not calibrated, as its label is the same in \
                 all the rows"
            ));
            let (slope, shift) = (1.0, 0.0);
            return Ok(Rescaling { slope, shift });
        }
        let classes = solve(held_out, warnings)?;
        Ok(Rescaling {
            slope: classes[1].slope,
            shift: (classes[1].shift - classes[0].shift) / link.sigmoid,
        })
    };
    (0..outputs).map(of_output).collect()
}

fn solve(held_out: HeldOut, warnings: &mut Vec<String>) -> Result<Vec<Rescaling>> {
    let rescalings = held_out.fit()?;
    if rescalings[0].slope > 0.0 {
        return Ok(rescalings);
    }
    warnings.push(
        "the model does no better than chance on the calibration data, so its probabilities are \
         now nearly constant; check that the labels are coded as in training"
            .into(),
    );
    held_out.fit_with_slope(LEAST_SLOPE)
}

fn check_model(model: &Model, labels: &Metadata) -> Result<()> {
    let objective = model.link.objective;
    ensure!(
        model.link.transform() != Transform::Step,
        Parameter,
        "objective {} gives no probabilities to calibrate; train with objective binary",
        objective.name()
    );
    ensure!(
        objective != ObjectiveKind::CrossEntropyLambda || labels.weight.is_none(),
        Parameter,
        "calibration does not support the weights of {}, which are exposures",
        objective.name()
    );
    let rounds = model.num_iterations();
    ensure!(rounds > 0, Model, "the model has no rounds to calibrate");
    Ok(())
}

fn checked_labels(model: &Model, metadata: &Metadata, rows: usize) -> Result<Compact> {
    let domain = model.link.objective.descriptor().labels;
    let is_signed = metadata.label.iter().any(|label| label < 0.0);
    let (targets, domain) = match domain {
        Domain::Classes => (1, domain),
        Domain::Binary if is_signed => (model.trees_per_iteration, domain),
        _ => (model.trees_per_iteration, Domain::Probability),
    };
    check_labels(metadata, rows, targets)?;
    Labels::new(&model.training_params(), metadata, "calibration".into()).checked(domain)
}

/// What the trees add to each row's offset, output after output.
fn tree_sums(
    predictor: &Predictor<impl Borrow<Model>>,
    table: &Table,
    options: &PredictOptions,
) -> Result<Vec<f64>> {
    let model = predictor.model();
    let zeros = memory::zeroed(table.num_rows().saturating_mul(model.trees_per_iteration))?;
    let options = PredictOptions {
        kind: PredictKind::Raw,
        order: Order::ColumnMajor,
        init_score: Some(&zeros),
        ..*options
    };
    let mut sums = predictor.predict_to_vec(table, &options)?;
    ensure!(sums.iter().all(|sum| sum.is_finite()), Data, "{NOT_FINITE}");
    if model.average_output {
        let rounds = super::num_rounds(model, &options) as f64;
        sums.iter_mut().for_each(|sum| *sum /= rounds);
    }
    Ok(sums)
}

/// Folds the rescalings into the model. A shift goes where a start score does: into the first tree,
/// or into every round of a forest. The base score will not do, as an offset replaces that.
pub fn rescale(model: &mut Model, rescalings: &[Rescaling]) {
    let (width, is_forest) = (model.trees_per_round(), model.average_output);
    let each = || rescalings.iter().cycle();
    for (index, (tree, rescaling)) in model.trees.iter_mut().zip(each()).enumerate() {
        tree.shrink(rescaling.slope);
        if (if is_forest { index % width } else { index }) < rescalings.len() {
            tree.add_bias(rescaling.shift);
        }
    }
    if let Some(linear) = &mut model.linear {
        for (weight, rescaling) in linear.weights.iter_mut().zip(each()) {
            *weight *= rescaling.slope;
        }
        for (bias, rescaling) in linear.bias.iter_mut().zip(each()) {
            *bias = *bias * rescaling.slope + rescaling.shift;
        }
    }
}
