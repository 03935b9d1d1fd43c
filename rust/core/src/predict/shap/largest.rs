//! Each row's largest SHAP values, chosen a block at a time so that the rest are never held.

use super::exact::{Buffers, Explainer};
use crate::data::Cells;
use crate::predict::engine::{Check, Job};
use crate::predict::options::Order;
use crate::predict::output::OutputRows;
use crate::{Result, ensure, memory};

/// The features that move each prediction most. Entries are `[row][output][rank]`, with no more
/// ranks than the model has features.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The outputs of a row.
    pub outputs: usize,
    /// Each entry's feature.
    pub features: Vec<u32>,
    /// Each entry's SHAP value.
    pub contributions: Vec<f64>,
    /// What the table holds for each entry's row and feature.
    pub values: Cells,
}

pub fn explain_largest(job: &Job, top: usize, check: Check) -> Result<Explanation> {
    ensure!(top > 0, Parameter, "top must be at least 1");
    let (explainer, top) = (Explainer::new(job)?, top.min(job.model.num_features()));
    let (rows, outputs) = (job.reader.num_rows(), job.num_outputs());
    // Pairs of a feature and its SHAP value.
    let width = 2 * outputs * top;
    let mut pairs = memory::zeroed::<f64>(rows.saturating_mul(width))?;
    let out = OutputRows::new((&mut pairs).into(), [rows, width], Order::RowMajor)?;
    type Scratch = (Buffers, Vec<[f64; 2]>);
    job.run::<Scratch>(explainer.plan, out, check, |scratch, block, mut out| {
        let (sums, ranked) = (explainer.explain(&mut scratch.0, block)?, &mut scratch.1);
        let mut position = 0;
        while let Some(mut row) = out.split_off(1) {
            for output in 0..outputs {
                let cells = explainer.columns().iter().enumerate();
                let all = cells.map(|(cell, &at)| [at as f64, sums.get(output, cell, position)]);
                ranked.clear();
                ranked.extend(all.filter(|&[_, value]| value != 0.0));
                keep_largest(ranked, top);
                let first = 2 * output * top;
                row.write(first..first + 2 * top, |at, _| ranked.as_flattened()[at]);
            }
            position += 1;
        }
        Ok(())
    })?;

    let entries = pairs.as_chunks().0.iter();
    let features = memory::collected(entries.clone().map(|&[feature, _]| feature as u32))?;
    let contributions = memory::collected(entries.map(|&[_, value]| value))?;
    drop(pairs);
    let places = features.iter().enumerate();
    let places = places.map(|(entry, &feature)| (entry / (outputs * top), feature as usize));
    Ok(Explanation {
        outputs,
        values: job.reader.cells(&job.model.schema, places)?,
        features,
        contributions,
    })
}

/// Leaves the `top` largest of some features' values, which come by ascending feature. Of equal
/// ones the first feature wins, and features that are not listed have a value of zero.
fn keep_largest(pairs: &mut Vec<[f64; 2]>, top: usize) {
    let (listed, mut feature) = (pairs.len(), 0.0);
    while pairs.len() < top {
        if (pairs[..listed].binary_search_by(|pair| pair[0].total_cmp(&feature))).is_err() {
            pairs.push([feature, 0.0]);
        }
        feature += 1.0;
    }
    let order = |a: &[f64; 2], b: &[f64; 2]| {
        (b[1].abs().total_cmp(&a[1].abs())).then(a[0].total_cmp(&b[0]))
    };
    if top < pairs.len() {
        pairs.select_nth_unstable_by(top, order);
        pairs.truncate(top);
    }
    pairs.sort_unstable_by(order);
}
