//! The numbers and texts of plots.

use extendr_api::prelude::*;
use leafwise_core::{Band, BandOptions, BandsOf, ColumnKind, Metadata, PredictOptions, Result};

use crate::booster::booster;
use crate::reply::{or_null, reply, strings};
use crate::table::Source;
use crate::values::{self, count, numbers, optional, parts, texts};

/// A position that counts from 1, as one that counts from 0.
fn index(position: &Robj) -> Result<usize> {
    Ok(count(position)?.saturating_sub(1))
}

fn options(rounds: &Robj) -> Result<PredictOptions<'static>> {
    Ok(PredictOptions {
        rounds: values::rounds(rounds)?,
        ..PredictOptions::default()
    })
}

/// `choices` holds the output, or `NULL`, and the most features.
#[extendr]
fn plot_waterfall(model: Robj, row: Robj, rounds: Robj, offsets: Robj, choices: Robj) -> Robj {
    reply(|| {
        let (predictor, source) = (booster(&model)?.predictor()?, Source::new(&row)?);
        let (offsets, [output, top]) = (optional(&offsets, numbers)?, parts(&choices)?);
        let options = PredictOptions {
            init_score: offsets.as_deref(),
            ..options(&rounds)?
        };
        let (output, top) = (optional(&output, index)?, count(&top)?);
        let found = predictor.waterfall(&source.table()?, output, top, &options)?;
        let steps = || found.steps.iter();
        Ok(list!(
            output = found.output as i32 + 1,
            expected = found.expected,
            prediction = found.prediction,
            labels = strings(steps().map(|step| &step.label)),
            contributions = steps().map(|step| step.contribution).collect_robj(),
            ends = steps().map(|step| step.end).collect_robj()
        ))
    })
}

/// `fields` holds the label, weight, initial score and exposure. `choices` holds what the bands are
/// of (`NULL`, a feature's position or a table), their number and the output.
#[extendr]
fn plot_bands(model: Robj, data: Robj, rounds: Robj, fields: Robj, choices: Robj) -> Robj {
    reply(|| {
        let (predictor, source) = (booster(&model)?.predictor()?, Source::new(&data)?);
        let (table, [label, weight, init_score, exposure]) = (source.table()?, parts(&fields)?);
        let mut fields = Metadata::new(table.num_rows());
        let targets = label.len() / table.num_rows().max(1);
        for (name, values) in [
            ("label", label),
            ("weight", weight),
            ("init_score", init_score),
        ] {
            fields.set_field(name, optional(&values, numbers)?.as_deref(), targets.max(1))?;
        }
        let ([by, bands, output], exposure) = (parts(&choices)?, optional(&exposure, numbers)?);
        let other = (by.rtype() == Rtype::List)
            .then(|| Source::new(&by))
            .transpose()?;
        let column = other.as_ref().map(Source::table).transpose()?;
        let choices = BandOptions {
            by: match &column {
                Some(column) => BandsOf::Column(column),
                None => optional(&by, index)?.map_or(BandsOf::Prediction, BandsOf::Feature),
            },
            count: count(&bands)?,
            output: index(&output)?,
            exposure: exposure.as_deref(),
        };
        let found = predictor.bands(&table, &fields, &choices, &options(&rounds)?)?;
        let column = |value: fn(&Band) -> f64| found.bands.iter().map(value).collect_robj();
        Ok(list!(
            label = strings((found.bands.iter()).map(|band| band.label.as_deref().unwrap_or(""))),
            position = column(|band| band.position),
            share = column(|band| band.share),
            actual = column(|band| band.actual),
            predicted = column(|band| band.predicted),
            margin = column(|band| band.margin),
            quantity = found.quantity,
            time_kind = or_null(found.time_kind.map(ColumnKind::name)),
            warnings = strings(&found.warnings)
        ))
    })
}

/// The name of the kind of time that a feature holds, or `NULL`.
#[extendr]
fn plot_time_kind(model: Robj, feature: Robj) -> Robj {
    reply(|| {
        let kind = booster(&model)?.model().time_kind(index(&feature)?);
        Ok(or_null(kind.map(ColumnKind::name)))
    })
}

#[extendr]
fn plot_numbers(values: Robj, digits: Robj) -> Robj {
    reply(|| {
        let (values, digits) = (numbers(&values)?, count(&digits)?);
        Ok(strings(
            values
                .iter()
                .map(|&value| leafwise_core::short_number(value, digits)),
        ))
    })
}

#[extendr]
fn plot_texts(names: Robj) -> Robj {
    reply(|| {
        Ok(strings(
            texts(&names)?
                .iter()
                .map(|name| leafwise_core::short_text(name)),
        ))
    })
}

extendr_module! {
    mod plot;
    fn plot_waterfall;
    fn plot_bands;
    fn plot_time_kind;
    fn plot_numbers;
    fn plot_texts;
}
