//! Predictions, SHAP values and partial dependence.

use extendr_api::prelude::*;
use leafwise_core::{Axis, Order, PredictKind, PredictOptions, Result};

use crate::booster::booster;
use crate::params::parsed;
use crate::reply::{fail, is_interrupt_pending, or_null, reply, strings};
use crate::table::Source;
use crate::values::{self, count, mapped, new_handle, numbers, optional, parts, path, text};

/// Ends a long call on Ctrl-C. R then finds the interrupt still pending and raises it.
pub fn check_interrupt() -> Result<()> {
    if is_interrupt_pending() {
        fail!(Data, "interrupted");
    }
    Ok(())
}

/// Reads what R's `prediction_request()` returns.
pub fn options(request: &Robj) -> Result<PredictOptions<'static>> {
    let [kind, rounds, staged_every, params] = parts(request)?;
    let mut options = match params.is_empty() {
        true => PredictOptions::default(),
        false => PredictOptions::from_params(&parsed(&params)?),
    };
    // R's other types, such as "class", are made from the response.
    options.kind = PredictKind::named(&text(&kind)?).unwrap_or(PredictKind::Response);
    options.rounds = values::rounds(&rounds)?;
    options.staged_every = optional(&staged_every, count)?;
    options.order = Order::ColumnMajor;
    Ok(options)
}

pub fn with_offsets<'a>(
    request: &Robj,
    init_score: Option<&'a [f64]>,
) -> Result<PredictOptions<'a>> {
    Ok(PredictOptions {
        init_score,
        ..options(request)?
    })
}

#[extendr]
fn predict_width(model: Robj, request: Robj) -> Robj {
    reply(|| {
        let (predictor, options) = booster(&model)?.0.predictor_for(options(&request)?)?;
        Ok(predictor.num_columns(&options)? as f64)
    })
}

/// Fills `out`, a fresh vector. R allocates it, since a failure here would skip destructors.
/// `offsets`, if given, holds each row's start score. Gives any warnings.
#[extendr]
fn predict_into(model: Robj, data: Robj, request: Robj, offsets: Robj, out: Robj) -> Robj {
    reply(|| {
        let mut out = out;
        let Some(out) = out.as_real_slice_mut() else {
            fail!(Parameter, "predictions need a vector of doubles");
        };
        let offsets = optional(&offsets, numbers)?;
        let options = with_offsets(&request, offsets.as_deref())?;
        let (predictor, options) = booster(&model)?.0.predictor_for(options)?;
        let source = Source::new(&data)?;
        let table = source.table()?;
        predictor.predict_checking(&table, &options, out, &mut check_interrupt)?;
        let warnings = predictor.model().schema().label_warnings(&table)?;
        Ok(or_null((!warnings.is_empty()).then(|| strings(warnings))))
    })
}

#[extendr]
fn predict_stage_rounds(model: Robj, request: Robj) -> Robj {
    reply(|| {
        let (predictor, options) = booster(&model)?.0.predictor_for(options(&request)?)?;
        mapped(&predictor.stage_rounds(&options), |round| round as i32)
    })
}

/// For each output, the slots of a matrix in compressed sparse rows.
#[extendr]
fn predict_sparse_contributions(model: Robj, data: Robj, request: Robj, offsets: Robj) -> Robj {
    reply(|| {
        let (mut booster, source) = (booster(&model)?, Source::new(&data)?);
        let offsets = optional(&offsets, numbers)?;
        let outputs = booster.predictor()?.sparse_contributions(
            &source.table()?,
            &with_offsets(&request, offsets.as_deref())?,
            &mut check_interrupt,
        )?;
        let stored: usize = outputs.iter().map(|rows| rows.values.len()).sum();
        if stored > i32::MAX as usize {
            fail!(
                Data,
                "{stored} contributions are more than a sparse matrix can hold; predict fewer rows"
            );
        }
        Ok(List::from_values(outputs.into_iter().map(|rows| {
            let starts = rows.starts.iter().map(|&start| start as i32).collect_robj();
            list!(p = starts, j = rows.columns, x = rows.values)
        })))
    })
}

/// The offset and the rank of each dot of a SHAP summary.
#[extendr]
fn predict_beeswarm(model: Robj, data: Robj, features: Robj, shap: Robj) -> Robj {
    reply(|| {
        let (booster, source) = (booster(&model)?, Source::new(&data)?);
        let (features, shap) = (values::rows(&features)?, values::numbers(&shap)?);
        let (offsets, ranks) = (booster.model()).beeswarm(&source.table()?, &features, &shap)?;
        Ok(list!(offsets = offsets, ranks = ranks))
    })
}

/// The grid of each feature, and the mean predictions, with the output varying fastest.
#[extendr]
fn predict_dependence(
    model: Robj,
    data: Robj,
    request: Robj,
    features: Robj,
    points: Robj,
) -> Robj {
    reply(|| {
        let (mut booster, source) = (booster(&model)?, Source::new(&data)?);
        let (predictor, table) = (booster.predictor()?, source.table()?);
        let axis =
            |&feature: &u32| predictor.dependence_axis(&table, feature as usize, count(&points)?);
        let axes: Vec<Axis> = values::rows(&features)?
            .iter()
            .map(axis)
            .collect::<Result<_>>()?;
        let options = PredictOptions {
            order: Order::RowMajor,
            ..options(&request)?
        };
        let means = predictor.partial_dependence(&table, &axes, &options, &mut check_interrupt)?;
        let described = axes.iter().map(|axis| {
            let labels = predictor
                .model()
                .schema()
                .labels(axis.feature)
                .map(|labels| {
                    let label = |&code: &f64| labels.get(code as usize).map(ToString::to_string);
                    strings(
                        axis.values
                            .iter()
                            .map(|code| label(code).unwrap_or_default()),
                    )
                });
            list!(values = &axis.values, labels = or_null(labels))
        });
        Ok(list!(axes = List::from_values(described), means = means))
    })
}

/// The features in a text file, as this model needs them.
#[extendr]
fn table_read(file: Robj, params: Robj, model: Robj) -> Robj {
    reply(|| {
        let booster = booster(&model)?;
        let (table, warnings) = (booster.model()).read_file(&path(&file)?, &parsed(&params)?)?;
        Ok(list!(
            shape = [table.num_rows() as f64, table.num_columns() as f64],
            handle = new_handle(table),
            warnings = strings(warnings)
        ))
    })
}

/// The probabilities that the predictions of the objective with this name stand for.
#[extendr]
fn predict_probabilities(objective: Robj, predictions: Robj) -> Robj {
    reply(|| leafwise_core::to_probabilities(&text(&objective)?, &numbers(&predictions)?))
}

extendr_module! {
    mod predict;
    fn table_read;
    fn predict_width;
    fn predict_into;
    fn predict_stage_rounds;
    fn predict_sparse_contributions;
    fn predict_probabilities;
    fn predict_beeswarm;
    fn predict_dependence;
}
