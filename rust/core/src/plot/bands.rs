//! Actual against predicted values, in bands of the prediction, of a feature or of another column.

use super::{check_output, short_text};
use crate::data::{ColumnKind, Schema, Table};
use crate::dataset::Metadata;
use crate::model::Model;
use crate::objective::Link;
use crate::params::ObjectiveKind;
use crate::predict::{Order, PredictKind, PredictOptions, Predictor};
use crate::{Result, ensure, memory};

/// What rows are put in bands by.
#[derive(Clone, Copy)]
pub enum BandsOf<'a> {
    /// The prediction, for each unit of any exposure.
    Prediction,
    /// The model's feature with this index.
    Feature(usize),
    /// The first column of another table with the same rows.
    Column(&'a Table<'a>),
}

/// How [`Predictor::bands`] groups rows.
#[derive(Clone, Copy)]
pub struct BandOptions<'a> {
    /// What the bands are of.
    pub by: BandsOf<'a>,
    /// The most bands, besides those for missing values and for the lighter categories.
    pub count: usize,
    /// The class, target or quantile level.
    pub output: usize,
    /// What each row's label is a total over, such as years insured. Means are then for one unit of
    /// it. Without an `init_score`, predictions are taken to be for one unit already.
    pub exposure: Option<&'a [f64]>,
}

/// What [`Predictor::bands`] gives.
#[derive(Clone, Debug)]
pub struct Bands {
    /// Ranges ascend, and unordered categories ascend by prediction. The others and `missing` are last.
    pub bands: Vec<Band>,
    /// What the means are of, as the title of an axis.
    pub quantity: &'static str,
    /// The kind of time that positions are the seconds of, if any.
    pub time_kind: Option<ColumnKind>,
    /// What the user should be told.
    pub warnings: Vec<String>,
}

/// Some rows, and their weighted means.
#[derive(Clone, Debug)]
pub struct Band {
    /// A category, `7 others` or `missing`. A range of numbers has none.
    pub label: Option<String>,
    /// A range's mean value, and otherwise NaN.
    pub position: f64,
    /// Its share of the weight times the exposure.
    pub share: f64,
    /// The mean label.
    pub actual: f64,
    /// The mean prediction.
    pub predicted: f64,
    /// Half the width of a 95% interval for the difference between them, if rows are independent.
    /// NaN for a single row.
    pub margin: f64,
}

/// One row. The last three fields include its weight.
#[derive(Clone, Copy)]
struct Row {
    key: f64,
    exposure: f64,
    actual: f64,
    predicted: f64,
}

fn exposure_of(rows: &[Row]) -> f64 {
    rows.iter().map(|row| row.exposure).sum()
}

impl Predictor {
    /// The mean label and prediction in bands of about equal weight. Equal values share a band.
    /// For a classifier they are the share and the probability of a class, and for a quantile the
    /// share of labels at or below it and its level.
    pub fn bands(
        &self,
        table: &Table,
        fields: &Metadata,
        request: &BandOptions,
        options: &PredictOptions,
    ) -> Result<Bands> {
        let (model, count) = (self.model(), table.num_rows());
        check(model, fields, request, count)?;
        let options = PredictOptions {
            kind: PredictKind::Response,
            order: Order::ColumnMajor,
            init_score: fields.init_score.as_deref(),
            ..*options
        };
        let output = check_output(request.output, model.num_outputs())?;
        let mut predictions = self.predict_to_vec(table, &options)?;
        let predictions = &mut predictions[output * count..][..count];
        let objective = model.objective();
        if objective.is_classification() {
            model.link.to_probabilities(predictions);
        }

        let other;
        let column = match request.by {
            BandsOf::Prediction => None,
            BandsOf::Feature(feature) => Some((model, table, feature)),
            BandsOf::Column(column) => {
                other = Model::new(Schema::of(column)?, Link::default(), 1);
                Some((&other, column, 0))
            }
        };
        let mut keys = memory::zeroed(count)?;
        if let Some((owner, table, feature)) = column {
            owner.check_feature(feature)?;
            let length = table.num_rows();
            ensure!(
                length == count,
                Data,
                "by has {length} values for {count} rows"
            );
            owner
                .schema
                .bind(table)?
                .fill_feature(feature, 0, &mut keys);
        }

        let level = quantile_level(model, output);
        let first_label = if fields.num_targets > 1 {
            output * count
        } else {
            0
        };
        let row = |row: usize| {
            let exposure = request.exposure.map_or(1.0, |all| all[row]);
            let scale = if options.init_score.is_some() {
                1.0
            } else {
                exposure
            };
            let (label, total) = (
                fields.label.get(first_label + row),
                predictions[row] * scale,
            );
            let (actual, predicted) = match level {
                Some(level) => (f64::from(label <= total) * exposure, level * exposure),
                None if objective.is_multiclass() => (f64::from(label == output as f64), total),
                None => (label, total),
            };
            let weight = (fields.weight.as_ref()).map_or(1.0, |all| all[row].into());
            Row {
                key: column.map_or(total / exposure, |_| keys[row]),
                exposure: weight * exposure,
                actual: weight * actual,
                predicted: weight * predicted,
            }
        };
        let rows = memory::gathered((0..count).map(row).filter(|row| row.exposure > 0.0))?;
        ensure!(!rows.is_empty(), Data, "no row has any weight or exposure");

        let feature = column.map(|(owner, _, feature)| (owner, feature));
        let mut warnings = model.schema.label_warnings(table)?;
        if request.exposure.is_none() {
            warnings.extend(model.init_score_warning(fields, "data to plot"));
        }
        Ok(Bands {
            bands: group(rows, feature, request.count)?,
            quantity: match (level, request.exposure) {
                (Some(_), _) => "Share at or below the quantile",
                (_, Some(_)) => "Mean per unit of exposure",
                _ if objective.is_classification() => "Share in the class",
                _ => "Mean",
            },
            time_kind: feature.and_then(|(owner, feature)| owner.time_kind(feature)),
            warnings,
        })
    }
}

fn check(model: &Model, fields: &Metadata, request: &BandOptions, rows: usize) -> Result<()> {
    let objective = model.objective();
    ensure!(
        !objective.is_ranking() && objective != ObjectiveKind::Cox,
        Parameter,
        "the predictions of objective {} are not on the scale of its labels",
        objective.name()
    );
    ensure!(request.count > 0, Parameter, "bands must be at least 1");
    ensure!(
        fields.has_label() && fields.num_rows == rows,
        Data,
        "the label must have a value for each of the {rows} rows"
    );
    let has_one_label = objective.is_multiclass() || !model.quantile_levels().is_empty();
    let targets = if has_one_label {
        1
    } else {
        model.num_outputs()
    };
    ensure!(
        fields.num_targets == targets,
        Data,
        "the label has {} column(s), but the model has {targets} target(s)",
        fields.num_targets
    );
    let is_sound =
        |all: &[f64]| all.len() == rows && all.iter().all(|e| (0.0..f64::INFINITY).contains(e));
    ensure!(
        request.exposure.is_none_or(is_sound),
        Data,
        "exposure must have a finite value of 0 or more for each of the {rows} rows"
    );
    Ok(())
}

/// The level that an output is the quantile of, if it is one.
fn quantile_level(model: &Model, output: usize) -> Option<f64> {
    let only = || model.parameter("alpha")?.parse().ok();
    let level = (model.quantile_levels().get(output).copied()).or_else(only);
    level.filter(|_| model.objective() == ObjectiveKind::Quantile)
}

fn group(mut rows: Vec<Row>, feature: Option<(&Model, usize)>, count: usize) -> Result<Vec<Band>> {
    let has_categories = |&(model, feature): &(&Model, usize)| {
        model.labels(feature).is_some() || model.is_categorical(feature)
    };
    let (categorical, total) = (feature.filter(has_categories), exposure_of(&rows));
    let is_missing = |row: &Row| !row.key.is_finite() || categorical.is_some() && row.key < 0.0;
    // A stable sort keeps sums in row order.
    rows.sort_by(|a, b| (is_missing(a).cmp(&is_missing(b))).then(a.key.total_cmp(&b.key)));
    let (known, missing) = rows.split_at(rows.partition_point(|row| !is_missing(row)));
    let runs = memory::gathered(known.chunk_by(|a, b| a.key == b.key))?;
    let mut bands = match categorical {
        Some((model, feature)) => categories(runs, model, feature, count, total)?,
        None if runs.len() <= count => runs.iter().map(|run| band(run, None, total)).collect(),
        None => ranges(known, &runs, count, total),
    };
    bands.extend((!missing.is_empty()).then(|| band(missing, Some("missing".into()), total)));
    Ok(bands)
}

/// Each band takes runs until it has its share of the rows that are left, so that one very common
/// value costs only one band.
fn ranges(mut rows: &[Row], runs: &[&[Row]], count: usize, total: f64) -> Vec<Band> {
    let (mut bands, mut left) = (Vec::new(), exposure_of(rows));
    let (mut length, mut held) = (0, 0.0);
    for run in runs {
        let (more, open) = (exposure_of(run), count - bands.len());
        if length > 0 && open > 1 && held + more / 2.0 > left / open as f64 {
            bands.push(band(&rows[..length], None, total));
            (rows, left, length, held) = (&rows[length..], left - held, 0, 0.0);
        }
        (length, held) = (length + run.len(), held + more);
    }
    bands.push(band(rows, None, total));
    bands
}

fn categories(
    runs: Vec<&[Row]>,
    model: &Model,
    feature: usize,
    count: usize,
    total: f64,
) -> Result<Vec<Band>> {
    let mut runs = memory::collected(runs.into_iter().map(|run| (exposure_of(run), run)))?;
    runs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shown = if runs.len() > count.saturating_add(1) {
        count
    } else {
        runs.len()
    };
    let (heavy, light) = runs.split_at_mut(shown);
    heavy.sort_by(|a, b| a.1[0].key.total_cmp(&b.1[0].key));
    let label = |run: &[Row]| Some(short_text(&model.value_text(feature, run[0].key)));
    let mut bands = Vec::from_iter(heavy.iter().map(|(_, run)| band(run, label(run), total)));
    if model.is_categorical(feature) {
        bands.sort_by(|a, b| a.predicted.total_cmp(&b.predicted));
    }
    if !light.is_empty() {
        let others = memory::gathered(light.iter().flat_map(|(_, run)| run.iter().copied()))?;
        bands.push(band(
            &others,
            Some(format!("{} others", light.len())),
            total,
        ));
    }
    Ok(bands)
}

fn band(rows: &[Row], label: Option<String>, total: f64) -> Band {
    const NORMAL_97_5: f64 = 1.959_963_984_540_054;
    let (exposure, count) = (exposure_of(rows), rows.len() as f64);
    let mean = |value: &dyn Fn(&Row) -> f64| rows.iter().map(value).sum::<f64>() / exposure;
    let (actual, predicted) = (mean(&|row| row.actual), mean(&|row| row.predicted));
    let residual = |row: &Row| row.actual - row.predicted - row.exposure * (actual - predicted);
    let variance = mean(&|row| residual(row) * residual(row)) / exposure * count / (count - 1.0);
    // Measured from the first value, so that a band of one value lies exactly at it.
    let first = rows[0].key;
    Band {
        position: match label {
            Some(_) => f64::NAN,
            None => first + mean(&|row| row.exposure * (row.key - first)),
        },
        label,
        share: exposure / total,
        actual,
        predicted,
        margin: if rows.len() > 1 {
            NORMAL_97_5 * variance.sqrt()
        } else {
            f64::NAN
        },
    }
}
