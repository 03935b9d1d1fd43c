//! Every processor gives the trees and predictions that x86-64 gave, to the bit.
//!
//! `LEAFWISE_SIMD` picks the instruction set. After a change that is meant to alter results, copy
//! the new checksums from this test's failure on x86-64.

use leafwise_core::{
    Dataset, Model, Params, PredictKind, PredictOptions, Predictor, Result, SaveOptions, Session,
    Table, force_simd_from_environment, simd_level,
};

const ROWS: usize = 3000;
const COLUMNS: usize = 20;
const QUERY_ROWS: usize = 30;
const COMMON: &str = "num_iterations=6 num_threads=2 categorical_feature=2,3";

/// On each line: the checksums of the trees and of the predictions, and then the parameters.
const CASES: &str = "\
338a58b1 5647c84a objective=regression
d0fc39d7 7d61515c num_iterations=70 num_leaves=12 max_bin=63
57d9d158 2b48b582 num_leaves=60 min_data_in_leaf=5 enable_bundle=false
62c666bd 43c56779 num_leaves=400 min_data_in_leaf=2 max_bin=1000
eb16932d b7d667d8 lambda_l1=1 lambda_l2=2 max_delta_step=0.5 path_smooth=3
2f99ad3b f00ad923 bagging_fraction=0.6 bagging_freq=1 feature_fraction=0.7
61e9c397 055aef4a data_sample_strategy=goss learning_rate=0.5 extra_trees=true
d054f0bb 51e76f05 boosting=dart skip_drop=0 zero_as_missing=true
c83da4e9 3a9628e1 grow_policy=symmetric
aab0aafb 6af15d99 linear_tree=true
2b13246a e3cb8ca6 monotone_constraints=1,-1,0,0,1,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0
6ec56dd5 1309e4ee objective=binary
b8a97232 ff3627d1 objective=multiclass num_class=4
6e2bf599 3c223487 objective=multiclass num_class=4 multi_strategy=multi_output_tree
238912ba 9dda27da objective=quantile alpha=0.8
8bb8d5d1 eb4a42d8 objective=huber
02ec6084 c9cfdad3 objective=poisson
0e3e10e8 9b4514f3 objective=tweedie
44540f7e 1d8a1836 objective=lambdarank
c5ba2cc8 c3b13383 objective=rank_xendcg
";

/// A number in [0, 1), from integer arithmetic.
fn draw(row: usize, column: usize) -> f64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix((row * 100 + column + 1) as u64))) >> 11) as f64 / (1u64 << 53) as f64
}

/// Columns with missing values, few and many categories, few values, mostly zeros, and plain ones.
fn cell(row: usize, column: usize) -> f64 {
    let value = draw(row, column);
    match column {
        1 if value < 0.2 => f64::NAN,
        2 => (value * 12.0).floor(),
        3 => (value * value * 300.0).floor(),
        4..8 => (value * column as f64).floor() - 2.0,
        8..11 if value < 0.9 => 0.0,
        _ => 2.0 * value - 1.0,
    }
}

/// A whole number from 0 to 3.
fn label(row: usize) -> f64 {
    let at = |column| cell(row, column);
    let signal =
        at(0) + draw(row, 1) + at(2) % 3.0 / 3.0 + at(3) % 2.0 / 2.0 + at(4) * at(11) / 2.0;
    (signal + at(8) + draw(row, COLUMNS))
        .floor()
        .clamp(0.0, 3.0)
}

fn fit(table: &Table, settings: &str) -> Result<Model> {
    let is_overridden = |word: &&str| settings.contains(word.split('=').next().unwrap_or(word));
    let common = Vec::from_iter(COMMON.split(' ').filter(|word| !is_overridden(word)));
    let params: Params = format!("{} {settings}", common.join(" ")).parse()?;
    let most = if settings.contains("binary") {
        1.0
    } else {
        3.0
    };
    let labels = Vec::from_iter((0..ROWS).map(|row| label(row).min(most)));
    let mut data = Dataset::new(table, &labels, &params)?;
    if settings.contains("rank") {
        let sizes = [QUERY_ROWS as f64; ROWS / QUERY_ROWS];
        data.set_field("group", Some(&sizes), 1)?;
    }
    let mut session = Session::new(data, params)?;
    session.run()?;
    session.into_model()
}

fn checksums(settings: &str) -> Result<[u32; 2]> {
    let cells = Vec::from_iter((0..ROWS * COLUMNS).map(|at| cell(at / COLUMNS, at % COLUMNS)));
    let singles = Vec::from_iter(cells.iter().map(|&cell| cell as f32));
    let first = |rows: usize| Table::row_major(&cells[..rows * COLUMNS], rows, COLUMNS);
    let (mut trees, mut predictions) = (crc32fast::Hasher::new(), crc32fast::Hasher::new());
    for table in [first(ROWS)?, Table::row_major(&singles[..], ROWS, COLUMNS)?] {
        let model = fit(&table, settings)?;
        let text = model.to_text(SaveOptions::default())?;
        let [start, end] = ["Tree=0", "end of trees"].map(|mark| text.find(mark).unwrap());
        trees.update(&text.as_bytes()[start..end]);

        // Each engine has its own sizes of batch.
        let mut calls = vec![(PredictKind::Response, ROWS), (PredictKind::Response, 1)];
        calls.extend([(PredictKind::Leaf, 100), (PredictKind::Raw, 5)]);
        if !settings.contains("linear_tree") {
            calls.extend([40, 1].map(|rows| (PredictKind::Contributions, rows)));
            calls.push((PredictKind::Interactions, 9));
        }
        let predictor = Predictor::new(model);
        for (kind, rows) in calls {
            let options = PredictOptions {
                kind,
                ..PredictOptions::default()
            };
            for value in predictor.predict_to_vec(&first(rows)?, &options)? {
                predictions.update(&value.to_le_bytes());
            }
        }
    }
    Ok([trees.finalize(), predictions.finalize()])
}

#[test]
fn trees_and_predictions_are_those_of_x86() {
    force_simd_from_environment().unwrap();
    let run = |case: &str| {
        let settings = case.splitn(3, ' ').last().unwrap();
        let [trees, predictions] = checksums(settings).expect(settings);
        format!("{trees:08x} {predictions:08x} {settings}\n")
    };
    let found = String::from_iter(CASES.lines().map(run));
    assert!(found == CASES, "{} gives\n{found}", simd_level());
}
