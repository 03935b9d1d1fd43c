//! The numbers and texts of plots.

use leafwise_core::{BandOptions, BandsOf, ColumnKind};
use pyo3::prelude::*;

use crate::errors::detached;
use crate::model::{Fields, PyModel, Span, metadata_of};
use crate::predict::{InitScore, options};
use crate::table::PyTable;

/// The output, the expected raw score, each step's label, size and end, and the prediction.
type Waterfall = (usize, f64, Vec<(String, f64, f64)>, f64);

/// A band's label, position, share, actual and predicted means, and margin.
type Band = (Option<String>, f64, f64, f64, f64, f64);

/// The bands, the name of their quantity, the kind of time of their positions, and the warnings.
type Bands = (Vec<Band>, &'static str, Option<String>, Vec<String>);

/// A feature's index, or a table of one column.
#[derive(FromPyObject)]
enum By<'py> {
    Feature(usize),
    Column(PyRef<'py, PyTable>),
}

#[pyfunction]
fn waterfall(
    model: &Bound<'_, PyModel>,
    row: &PyTable,
    span: Span,
    init_score: InitScore<'_>,
    output: Option<usize>,
    top: usize,
) -> PyResult<Waterfall> {
    let (predictor, options) = (
        model.get().shared(),
        options("raw", span, None, &init_score)?,
    );
    let found = detached(model.py(), || {
        predictor.waterfall(row.table(), output, top, &options)
    })?;
    let steps = (found.steps.into_iter()).map(|step| (step.label, step.contribution, step.end));
    Ok((
        found.output,
        found.expected,
        steps.collect(),
        found.prediction,
    ))
}

/// `request` is what the bands are of, their number and the output.
#[pyfunction]
fn bands(
    model: &Bound<'_, PyModel>,
    data: &PyTable,
    span: Span,
    fields: Fields<'_>,
    exposure: InitScore<'_>,
    request: (Option<By<'_>>, usize, usize),
) -> PyResult<Bands> {
    let (predictor, (by, count, output)) = (model.get().shared(), request);
    let request = BandOptions {
        by: match &by {
            None => BandsOf::Prediction,
            Some(By::Feature(feature)) => BandsOf::Feature(*feature),
            Some(By::Column(column)) => BandsOf::Column(column.table()),
        },
        count,
        output,
        exposure: exposure.as_ref().map(|all| all.as_slice()).transpose()?,
    };
    let fields = metadata_of(data.table().num_rows(), &fields)?;
    let options = options("response", span, None, &None)?;
    let found = detached(model.py(), || {
        predictor.bands(data.table(), &fields, &request, &options)
    })?;
    let bands = (found.bands.into_iter()).map(|b| {
        (
            b.label,
            b.position,
            b.share,
            b.actual,
            b.predicted,
            b.margin,
        )
    });
    let time_kind = found.time_kind.map(ColumnKind::name);
    Ok((bands.collect(), found.quantity, time_kind, found.warnings))
}

#[pyfunction]
fn best_round(metric: &str, values: Vec<f64>, higher_is_better: Option<bool>) -> Option<usize> {
    leafwise_core::best_round(metric, &values, higher_is_better)
}

#[pyfunction]
fn short_number(value: f64, digits: usize) -> String {
    leafwise_core::short_number(value, digits)
}

#[pyfunction]
fn short_text(text: &str) -> String {
    leafwise_core::short_text(text)
}

/// The label, time or number for which the trees see each of a feature's `values`.
#[pyfunction]
fn value_texts(model: &PyModel, feature: usize, values: Vec<f64>) -> Vec<String> {
    let shared = model.shared();
    Vec::from_iter(
        values
            .iter()
            .map(|&value| shared.model().value_text(feature, value)),
    )
}

/// The name of the kind of time that a feature holds, if it holds one.
#[pyfunction]
fn time_kind(model: &PyModel, feature: usize) -> Option<String> {
    (model.shared().model().time_kind(feature)).map(ColumnKind::name)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(bands, module)?)?;
    module.add_function(wrap_pyfunction!(best_round, module)?)?;
    module.add_function(wrap_pyfunction!(short_number, module)?)?;
    module.add_function(wrap_pyfunction!(short_text, module)?)?;
    module.add_function(wrap_pyfunction!(time_kind, module)?)?;
    module.add_function(wrap_pyfunction!(value_texts, module)?)?;
    module.add_function(wrap_pyfunction!(waterfall, module)?)
}
