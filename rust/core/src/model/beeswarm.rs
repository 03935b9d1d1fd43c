//! Where the dots of a SHAP summary plot go, and their colours.

use super::{FeatureInfo, Model};
use crate::data::Table;
use crate::{Result, ensure, memory};

/// Dots are stacked if they fall in the same one of this many slots across the plot.
const SLOTS: usize = 100;

impl Model {
    /// Lays out a dot for each of `features` and each row, given their SHAP values feature after
    /// feature. Returns each dot's offset from its feature's line, within 0.4 either way, and the
    /// rank of the row's value from 0 to 1. Missing values and categories have the rank NaN.
    pub fn beeswarm(
        &self,
        table: &Table,
        features: &[u32],
        shap: &[f64],
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let (reader, rows) = (self.schema.bind(table)?, table.num_rows());
        let exist = features.iter().all(|&f| (f as usize) < self.num_features());
        ensure!(
            exist && rows > 0 && shap.len() == rows * features.len(),
            Data,
            "a beeswarm needs a SHAP value for each row and each of the model's chosen features"
        );
        let low = shap.iter().copied().fold(f64::INFINITY, f64::min);
        let span = shap.iter().copied().fold(low, f64::max) - low;
        let mut offsets = memory::copied(shap)?;
        for line in offsets.chunks_mut(rows) {
            stack(line, |value| ((value - low) / span * SLOTS as f64) as usize);
        }
        let mut ranks = memory::filled(f64::NAN, shap.len())?;
        for (values, &feature) in ranks.chunks_mut(rows).zip(features) {
            let info = self.feature_infos.get(feature as usize);
            let has_codes = matches!(info, Some(FeatureInfo::Categories(_)));
            if !has_codes && self.schema.labels(feature as usize).is_none() {
                reader.fill_feature(feature as usize, 0, values);
                rank(values)?;
            }
        }
        Ok((offsets, ranks))
    }
}

/// Replaces values by offsets. A slot's dots go above and below the line in turn.
fn stack(values: &mut [f64], slot_of: impl Fn(f64) -> usize) {
    let mut counts = [0; SLOTS + 1];
    for value in values.iter_mut() {
        let count = &mut counts[slot_of(*value).min(SLOTS)];
        *count += 1;
        *value = f64::from(*count / 2 * (1 - *count % 2 * 2));
    }
    let tallest = counts.into_iter().fold(10, i32::max);
    (values.iter_mut()).for_each(|offset| *offset *= 0.8 / f64::from(tallest));
}

/// Replaces values by ranks from 0 to 1. Ties share their mean rank.
fn rank(values: &mut [f64]) -> Result<()> {
    let mut sorted = memory::gathered(values.iter().copied().filter(|value| !value.is_nan()))?;
    sorted.sort_unstable_by(f64::total_cmp);
    let middle = |value: f64| {
        (sorted.partition_point(|&v| v < value) + sorted.partition_point(|&v| v <= value)) as f64
    };
    for value in values.iter_mut().filter(|value| !value.is_nan()) {
        let (first, last) = (middle(sorted[0]), middle(sorted[sorted.len() - 1]));
        *value = match last > first {
            true => (middle(*value) - first) / (last - first),
            false => 0.5,
        };
    }
    Ok(())
}
