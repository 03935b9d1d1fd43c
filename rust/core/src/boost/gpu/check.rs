//! The check of a device's first use: tiny fits that run every kernel must give the CPU's bits.
//!
//! A driver may round differently, or compile a kernel wrongly. That must not become a wrong model.

use std::sync::Arc;

use super::{BoundMetric, Gpu};
use crate::backend::gpu::{Choice, Device};
use crate::boost::draws::Draws;
use crate::boost::{Booster, Set, TreeBooster};
use crate::data::Table;
use crate::dataset::Dataset;
use crate::model::Tree;
use crate::params::{self, Params};
use crate::{Result, ensure};

/// More than one group partitions, so that groups meet in their atomics.
const ROWS: usize = 2500;
const COLUMNS: usize = 5;
const ROUNDS: usize = 2;
const COMMON: &str = "num_threads=1 num_leaves=4 categorical_feature=3,4 min_data_per_group=30";

/// A fit's parameters, and its label for a signal from 0 to 3.
type Fit = (&'static str, fn(f64) -> f64);

const FITS: [Fit; 4] = [
    // One huge label needs the remainder layer, and 2,200 bins a histogram in global memory.
    (
        "objective=regression max_bin_by_feature=2200,255,15,255,255 min_data_in_bin=1 \
         monotone_constraints=1,0,-1,0,0 bagging_fraction=0.7 bagging_freq=1",
        |signal| if signal > 2.7 { 1e12 } else { signal },
    ),
    // Steps this long are checked against the loss.
    (
        "objective=binary metric=binary_logloss,auc learning_rate=2 neg_bagging_fraction=0.6 \
         bagging_freq=1 lambda_l1=0.5",
        |signal| f64::from(signal > 1.5),
    ),
    (
        "objective=multiclass num_class=3 metric=multi_logloss,multi_error learning_rate=1.5 \
         feature_fraction=0.6 path_smooth=2",
        f64::floor,
    ),
    ("objective=tweedie max_bin=31", |signal| signal * signal),
];

pub(crate) fn compare_with_cpu(device: &Arc<Device>) -> Result<()> {
    let draws = Draws::new(0, 0);
    let draw = |cell: usize| f64::from(draws.float(cell as u32));
    let value = |cell: usize| match cell % COLUMNS {
        1 if draw(cell) < 0.2 => f64::NAN,
        3 => (draw(cell) * 20.0).floor(),
        4 => (draw(cell) * 3.0).floor(),
        _ => draw(cell),
    };
    let values = Vec::from_iter((0..ROWS * COLUMNS).map(value));
    let signal = |x: &[f64]| x[0] + x[1].min(0.5) + x[3] % 3.0 * 0.4 + f64::from(x[4] == 1.0) * 0.6;
    let table = Table::row_major(&values[..], ROWS, COLUMNS)?;
    for (index, (settings, label)) in FITS.into_iter().enumerate() {
        let params: Params = format!("{COMMON} {settings}").parse()?;
        let labels = Vec::from_iter(values.chunks(COLUMNS).map(signal).map(label));
        let mut data = Dataset::new(&table, &labels, &params)?;
        if index % 2 == 0 {
            // Weights this uneven make histograms count rows.
            let weight = |row| if row % 16 == 0 { 99.0 } else { draw(row) };
            data.set_field("weight", Some(&Vec::from_iter((0..ROWS).map(weight))), 1)?;
        }
        ensure!(
            fit(&data, &params, Some(device))? == fit(&data, &params, None)?,
            Device,
            "{} does not give the CPU's results on a small fit of objective {}, so its models \
             cannot be trusted; update its driver, or train with device=cpu",
            device.name,
            params.objective_name()
        );
    }
    Ok(())
}

/// The trees, and the metrics of the last round.
fn fit(
    data: &Dataset,
    params: &Params,
    device: Option<&Arc<Device>>,
) -> Result<(Vec<Tree>, Vec<f64>)> {
    let mut params = params.clone();
    params.device_type = device.map_or(params::Device::Cpu, |_| params::Device::Gpu);
    let (choice, metrics) = (
        Choice::of(&params),
        BoundMetric::all(&params, data.metadata())?,
    );
    let mut booster = TreeBooster::new(data.clone(), params, None)?;
    if let Some((choice, device)) = choice.zip(device) {
        booster.gpu = Some(Gpu::new(choice, Arc::clone(device))?);
    }
    for _ in 0..ROUNDS {
        booster.step(None)?;
    }
    let mut values = Vec::new();
    for mut metric in metrics {
        values.extend(booster.evaluate(Set::Train, &mut metric)?);
    }
    Ok((booster.model.trees, values))
}
