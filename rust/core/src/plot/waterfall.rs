//! One row's SHAP values, as steps from the expected raw score to the row's own.

use super::{check_output, short_number, short_text};
use crate::data::Table;
use crate::model::Model;
use crate::predict::{PredictKind, PredictOptions, Predictor};
use crate::{Result, ensure, memory};

/// What [`Predictor::waterfall`] gives.
#[derive(Clone, Debug)]
pub struct Waterfall {
    /// The output that it explains.
    pub output: usize,
    /// The expected raw score, from which the first step starts.
    pub expected: f64,
    /// Any offset, then the features from the largest step down, and then all others as one.
    pub steps: Vec<WaterfallStep>,
    /// The row's prediction. Its raw score is the end of the last step.
    pub prediction: f64,
}

/// One bar of a [`Waterfall`].
#[derive(Clone, Debug)]
pub struct WaterfallStep {
    /// Such as `city = Oslo`, `offset` or `7 other features`.
    pub label: String,
    /// What it adds to the raw score.
    pub contribution: f64,
    /// The raw score after it.
    pub end: f64,
}

impl Predictor {
    /// Explains a table's only row by at most `top` features. `output` is by default the likeliest
    /// class, the middle quantile, or else the first.
    pub fn waterfall(
        &self,
        row: &Table,
        output: Option<usize>,
        top: usize,
        options: &PredictOptions,
    ) -> Result<Waterfall> {
        ensure!(row.num_rows() == 1, Data, "a waterfall explains one row");
        ensure!(top > 0, Parameter, "a waterfall needs at least one feature");
        let (model, features) = (self.model(), self.model().num_features());
        let predict = |kind, init_score| {
            self.predict_to_vec(
                row,
                &PredictOptions {
                    kind,
                    init_score,
                    ..*options
                },
            )
        };
        let responses = predict(PredictKind::Response, options.init_score)?;
        let output = output.unwrap_or_else(|| default_output(model, &responses));
        check_output(output, model.num_outputs())?;
        let shap = predict(PredictKind::Contributions, None)?;
        let shap = &shap[output * (features + 1)..][..=features];

        let mut parts = Vec::new();
        if options.init_score.is_some() {
            let raw =
                |init_score| Ok::<_, crate::Error>(predict(PredictKind::Raw, init_score)?[output]);
            parts.push(("offset".to_owned(), raw(options.init_score)? - raw(None)?));
        }
        let mut order = memory::collected(0..features)?;
        order.sort_by(|&a, &b| shap[b].abs().total_cmp(&shap[a].abs()));
        // One other feature takes no more room under its own name.
        let (shown, others) = order.split_at(if features - 1 > top { top } else { features });
        let reader = model.schema.bind(row)?;
        for &feature in shown {
            let value = reader.get(0, feature);
            parts.push((label(model, feature, value), shap[feature]));
        }
        if !others.is_empty() {
            let sum = others.iter().map(|&feature| shap[feature]).sum();
            parts.push((format!("{} other features", others.len()), sum));
        }

        let mut end = shap[features];
        let step = |(label, contribution)| {
            end += contribution;
            WaterfallStep {
                label,
                contribution,
                end,
            }
        };
        Ok(Waterfall {
            output,
            expected: shap[features],
            steps: parts.into_iter().map(step).collect(),
            prediction: responses[output],
        })
    }
}

fn default_output(model: &Model, responses: &[f64]) -> usize {
    if !model.objective().is_multiclass() {
        return model.quantile_levels().len() / 2;
    }
    let classes = 0..responses.len();
    (classes.min_by(|&a, &b| responses[b].total_cmp(&responses[a]))).unwrap_or(0)
}

fn label(model: &Model, feature: usize, value: f64) -> String {
    let is_number = model.labels(feature).is_none() && model.time_kind(feature).is_none();
    let text = match is_number && !value.is_nan() {
        true => short_number(value, 4),
        false => short_text(&model.value_text(feature, value)),
    };
    format!("{} = {text}", short_text(&model.schema.name(feature)))
}
