//! Chooses arithmetic features with two short fits on a sample of rows. The first finds the pairs
//! of columns that trees split on one after the other, and the second tries their formulas.

use std::collections::BTreeMap;

use super::statistics::with_objective;
use super::{Definitions, is_unconstrained, sample};
use crate::Result;
use crate::dataset::Dataset;
use crate::derived::{Arithmetic, Operand, Operation};
use crate::model::Tree;
use crate::params::{Params, TABLE, Value};
use crate::train::Trainer;

const SAMPLE_ROWS: usize = 20_000;
/// The rounds of each fit. With several outputs there are fewer, and up to twice as many trees.
const PAIRING_ROUNDS: usize = 30;
const TRIAL_ROUNDS: usize = 50;
/// A tree of the second fit sees a sample of the features, but at least this many.
const TRIAL_FEATURES: f64 = 24.0;
/// The fewest pairs that are tried.
const MIN_PAIRS: usize = 24;
/// A split is paired with this many of those above it.
const ANCESTORS: usize = 3;

/// `categories` has the other derived features, so that arithmetic need not stand in for them.
pub(super) fn choose(
    data: &Dataset,
    categories: &Definitions,
    params: &Params,
) -> Result<Vec<Arithmetic>> {
    let operands = data.operands();
    let operands = operands.filter(|operand| is_unconstrained(params, operand.column));
    let operands = BTreeMap::from_iter(operands.map(|operand| (operand.column, operand)));
    let wanted = params.arithmetic_features;
    if wanted == 0 || operands.len() < 2 {
        return Ok(Vec::new());
    }
    let (data, params) = (&sample(data, SAMPLE_ROWS, params)?, pilot_params(params)?);
    let mut definitions = categories.clone();
    definitions.categories.retain(|each| each.replaces_column);

    let trees = boost(definitions.fit(data, &params)?, &params, PAIRING_ROUNDS)?;
    let pairs = ranked_pairs(&trees).into_iter();
    let pairs = pairs.filter_map(|(a, b)| Some([*operands.get(&a)?, *operands.get(&b)?]));
    for operands in pairs.take(MIN_PAIRS.max(wanted / 2)) {
        let [left, right] = operands.map(|operand| Spread::of(data, operand));
        let feature = |operation| Arithmetic {
            operands,
            operation,
        };
        (definitions.arithmetic).extend(operations(left?, right?).into_iter().map(feature));
    }

    let trial = definitions.fit(data, &params)?;
    let params = Params {
        feature_fraction: (TRIAL_FEATURES / trial.features().len() as f64).clamp(0.3, 1.0),
        ..params
    };
    let trees = boost(trial, &params, TRIAL_ROUNDS)?;
    let mut scored = Vec::from_iter(definitions.arithmetic.into_iter().map(|each| (each, 0.0)));
    for node in trees.iter().flat_map(|tree| &tree.nodes) {
        let place = (node.feature as usize).checked_sub(data.num_features());
        if let Some((_, score)) = place.and_then(|place| scored.get_mut(place)) {
            // The root keeps the first few splits from deciding everything.
            *score += f64::from(node.gain).max(0.0).sqrt();
        }
    }
    scored.retain(|each| each.1 > 0.0);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(scored.into_iter().take(wanted).map(|each| each.0).collect())
}

/// The user's objective and seed, with small plain trees that learn fast.
fn pilot_params(params: &Params) -> Result<Params> {
    let (params, defaults) = (with_objective(params)?, Params::default());
    let is_reset = |name, section| {
        matches!(
            section,
            "Trees" | "Sampling" | "DART" | "Constraints and costs"
        ) || matches!(name, "boosting" | "data_sample_strategy" | "snapshot_freq")
    };
    let reset = TABLE.iter().filter(|info| {
        is_reset(info.name, info.section) && info.value(&params) != info.value(&defaults)
    });
    let reset: Vec<(String, Value)> =
        (reset.map(|info| (info.name.to_owned(), info.value(&defaults)))).collect();
    Ok(Params {
        learning_rate: 0.25,
        num_leaves: 24,
        max_bin: 63,
        bin_construct_sample_cnt: 2000,
        feature_fraction_seed: params.feature_fraction_seed,
        ..params.updated(&reset)?.0
    })
}

fn boost(data: Dataset, params: &Params, rounds: usize) -> Result<Vec<Tree>> {
    let mut trainer = Trainer::new(data, params.clone(), None)?;
    for _ in 0..rounds.min((2 * rounds).div_ceil(trainer.num_outputs())) {
        trainer.step()?;
    }
    // The gains of a distribution's other trees are on another scale than its mean's.
    let model = trainer.into_model();
    Ok(model.mean_model()?.unwrap_or(model).trees)
}

/// Pairs of features, by the gain of splits on one that closely follow a split on the other.
fn ranked_pairs(trees: &[Tree]) -> Vec<(usize, usize)> {
    let mut gains = BTreeMap::<_, f64>::new();
    for tree in trees {
        let mut path = Vec::new();
        for visit in tree.preorder().filter(|visit| !visit.child.is_leaf()) {
            let node = &tree.nodes[visit.child.0 as usize];
            let feature = node.feature as usize;
            path.truncate(visit.depth);
            for (&above, distance) in path.iter().rev().zip(1..=ANCESTORS) {
                if above != feature {
                    let pair = (feature.min(above), feature.max(above));
                    *gains.entry(pair).or_default() += f64::from(node.gain) / distance as f64;
                }
            }
            path.push(feature);
        }
    }
    let mut gains = Vec::from_iter(gains);
    gains.sort_by(|a, b| b.1.total_cmp(&a.1));
    gains.into_iter().map(|(pair, _)| pair).collect()
}

/// What is known of a column's finite values.
struct Spread {
    deviation: f64,
    has_negatives: bool,
}

impl Spread {
    fn of(data: &Dataset, operand: Operand) -> Result<Self> {
        let kept = data.source_values(operand.column, 0..data.num_rows())?;
        let values = (kept.iter()).map(|&bits| operand.restore(f32::from_bits(bits)));
        let values = Vec::from_iter(values.filter(|value| value.is_finite()));
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let squares = values.iter().map(|value| (value - mean) * (value - mean));
        Ok(Self {
            deviation: (squares.sum::<f64>() / values.len() as f64).sqrt(),
            has_negatives: values.iter().any(|&value| value < 0.0),
        })
    }
}

/// The operations worth trying on two columns.
fn operations(left: Spread, right: Spread) -> Vec<Operation> {
    // Three digits, so that the feature's name is its exact formula.
    let factor = format!("{:.2e}", left.deviation / right.deviation).parse();
    let Some(factor) = factor.ok().filter(|factor: &f64| factor.is_normal()) else {
        return Vec::new();
    };
    let mut operations = vec![Operation::Sum(factor), Operation::Sum(-factor)];
    if (0.125..8.0).contains(&factor) && !(0.8..1.25).contains(&factor) {
        operations.push(Operation::Sum(-1.0));
    }
    operations.push(Operation::Product);
    if !left.has_negatives && !right.has_negatives {
        operations.push(Operation::Ratio);
    }
    operations
}
