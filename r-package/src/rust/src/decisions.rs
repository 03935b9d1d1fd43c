//! Calibration, prediction intervals, explanations and drift.

use extendr_api::prelude::*;
use leafwise_core::{Calibration, FeatureDrift, Metadata};

use crate::booster::booster;
use crate::predict::{check_interrupt, options, with_offsets};
use crate::reply::{reply, strings};
use crate::table::Source;
use crate::values::{count, mapped, number, numbers, optional, parts};

/// `fields` holds the label, the weight and the initial score. Gives the warnings.
#[extendr]
fn calibrate(model: Robj, data: Robj, request: Robj, fields: Robj, coverage: Robj) -> Robj {
    reply(|| {
        let (mut booster, source) = (booster(&model)?, Source::new(&data)?);
        let (table, [label, weight, init_score]) = (source.table()?, parts(&fields)?);
        let mut labels = Metadata::new(table.num_rows());
        for (name, values, columns) in [
            ("label", &label, label.len() / table.num_rows().max(1)),
            ("weight", &weight, 1),
            ("init_score", &init_score, 1),
        ] {
            labels.set_field(name, optional(values, numbers)?.as_deref(), columns)?;
        }
        let (coverage, options) = (optional(&coverage, number)?, options(&request)?);
        let (calibration, warnings) =
            Calibration::fit(&*booster.predictor()?, &table, &labels, coverage, &options)?;
        booster.0.edit(calibration.first_changed_tree(), |model| {
            calibration.store(model);
            Ok(())
        })?;
        Ok(strings(warnings))
    })
}

/// Every row's lower end and then every row's upper end, and the warnings.
#[extendr]
fn predict_intervals(
    model: Robj,
    data: Robj,
    request: Robj,
    offsets: Robj,
    coverage: Robj,
) -> Robj {
    reply(|| {
        let (mut booster, source) = (booster(&model)?, Source::new(&data)?);
        let (offsets, coverage) = (optional(&offsets, numbers)?, optional(&coverage, number)?);
        let options = with_offsets(&request, offsets.as_deref())?;
        let (ends, warnings) =
            Calibration::intervals(&*booster.predictor()?, &source.table()?, coverage, &options)?;
        Ok(list!(ends = ends, warnings = strings(warnings)))
    })
}

/// For a distribution, all rows' quantiles at each level in turn or, with no levels, its parameters.
#[extendr]
fn predict_distribution(
    model: Robj,
    data: Robj,
    request: Robj,
    offsets: Robj,
    levels: Robj,
) -> Robj {
    reply(|| {
        let (mut booster, source) = (booster(&model)?, Source::new(&data)?);
        let (predictor, table) = (booster.predictor()?, source.table()?);
        let offsets = optional(&offsets, numbers)?;
        let options = with_offsets(&request, offsets.as_deref())?;
        let (values, warnings) = match optional(&levels, numbers)? {
            Some(levels) => Calibration::quantiles(&*predictor, &table, &levels, &options)?,
            None => predictor.predict_parameters(&table, &options)?,
        };
        let names = predictor.model().distribution_parameters().iter();
        Ok(list!(
            values = values,
            parameters = strings(names.map(ToString::to_string)),
            warnings = strings(warnings)
        ))
    })
}

/// The fields of an `Explanation`. Features and columns count from 1.
#[extendr]
fn explain(model: Robj, data: Robj, request: Robj, top: Robj) -> Robj {
    reply(|| {
        let (predictor, options) = booster(&model)?.0.predictor_for(options(&request)?)?;
        let source = Source::new(&data)?;
        let found = predictor.explain(
            &source.table()?,
            count(&top)?,
            &options,
            &mut check_interrupt,
        )?;
        let (cells, columns) = (&found.values, found.values.columns.values());
        Ok(list!(
            outputs = found.outputs as i32,
            features = mapped(&found.features, |feature| feature as i32 + 1)?,
            contributions = &found.contributions,
            numbers = &cells.numbers,
            labels = strings(cells.labels.iter().map(ToString::to_string)),
            columns = Vec::from_iter(columns.clone().map(|&(column, _)| column as i32 + 1)),
            kinds = strings(columns.map(|(_, kind)| kind.name()))
        ))
    })
}

#[extendr]
fn drift(model: Robj, data: Robj, request: Robj) -> Robj {
    reply(|| {
        let (predictor, options) = booster(&model)?.0.predictor_for(options(&request)?)?;
        let source = Source::new(&data)?;
        let found = predictor.drift(&source.table()?, &options, &mut check_interrupt)?;
        let column = |field: fn(FeatureDrift) -> f64| mapped(&found, field);
        Ok(list!(
            psi = column(|each| each.psi)?,
            missing = column(|each| each.missing)?,
            unseen = column(|each| each.unseen)?
        ))
    })
}

extendr_module! {
    mod decisions;
    fn calibrate;
    fn predict_intervals;
    fn predict_distribution;
    fn explain;
    fn drift;
}
