//! Random data and parameters give the CPU's trees, scores and metrics, to the bit.

use proptest::prelude::*;

use super::{Case, on_device, pairs};
use crate::data::Table;
use crate::dataset::{Dataset, DatasetOptions};
use crate::model::Tree;
use crate::params::Params;
use crate::random::mix64;
use crate::train::{Set, Trainer};

/// Each with its metrics, and its label for a signal from 0 to 3. The host computes the gradients
/// of the last five.
const OBJECTIVES: &[Case] = &[
    ("regression metric=l2,l1,rmse,r2,huber", |signal| signal),
    ("regression reg_sqrt=true", |signal| signal * signal),
    (
        "regression",
        |signal| if signal > 2.5 { 1e13 } else { signal },
    ),
    ("binary metric=binary_logloss,binary_error,auc", |signal| {
        f64::from(signal > 1.5)
    }),
    (
        "binary sigmoid=0.7 is_unbalance=true metric=auc,l2",
        |signal| f64::from(signal > 2.3),
    ),
    ("binary neg_bagging_fraction=0.5 bagging_freq=2", |signal| {
        f64::from(signal > 2.0)
    }),
    ("cross_entropy metric=cross_entropy,auc", |signal| {
        signal / 3.0
    }),
    (
        "multiclass num_class=4 metric=multi_logloss,multi_error",
        f64::floor,
    ),
    (
        "multiclass num_class=19 metric=multi_logloss,auc_mu",
        |signal| (signal * 6.0).floor(),
    ),
    (
        "multiclassova num_class=3 metric=multi_logloss,multi_error",
        f64::floor,
    ),
    ("poisson", |signal| (signal * signal).floor()),
    ("gamma", |signal| signal + 0.1),
    ("tweedie metric=tweedie,rmse", |signal| {
        (signal - 1.0).max(0.0)
    }),
    ("l1", |signal| signal),
    ("quantile alpha=0.2,0.7", |signal| signal),
    ("huber", |signal| signal * 40.0),
    ("fair", |signal| signal * 3.0),
    ("lambdarank", f64::floor),
];

/// One of each list, or none of it, goes into a fit's parameters.
const OPTIONS: &[&[&str]] = &[
    &["dialect=xgboost", "dialect=xgboost min_data_in_leaf=0"],
    &["num_leaves=2", "num_leaves=9", "num_leaves=70"],
    &["max_depth=2", "max_depth=5", "grow_policy=depthwise"],
    &["learning_rate=0.5", "learning_rate=2.5"],
    &[
        "min_data_in_leaf=1",
        "min_data_in_leaf=5",
        "min_data_in_leaf=70",
    ],
    &["min_sum_hessian_in_leaf=0", "min_sum_hessian_in_leaf=3"],
    &[
        "max_bin=3",
        "max_bin=15",
        "max_bin=700",
        "max_bin=5000 min_data_in_bin=1",
    ],
    &["zero_as_missing=true", "use_missing=false"],
    &[
        "lambda_l1=0.4",
        "lambda_l2=3",
        "max_delta_step=0.3",
        "path_smooth=4",
    ],
    &["min_gain_to_split=0.05", "boost_from_average=false"],
    &[
        "bagging_fraction=0.6 bagging_freq=1",
        "bagging_fraction=0.002 bagging_freq=2",
    ],
    &[
        "feature_fraction=0.6",
        "feature_fraction_bynode=0.5",
        "feature_fraction_bylevel=0.6",
    ],
    &["num_parallel_tree=2", "interaction_constraints=[0]"],
    &[
        "min_data_per_group=3 cat_smooth=1",
        "min_data_per_group=20 cat_smooth=0 cat_l2=0",
    ],
    &[
        "max_cat_to_onehot=1",
        "max_cat_to_onehot=100",
        "max_cat_threshold=2",
    ],
];

struct Dice(u64);

impl Dice {
    fn float(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(1);
        (mix64(self.0) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[(self.float() * among.len() as f64) as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Uniform,
    Missing,
    MostlyZero,
    Few,
    Constant,
    Categories(f64),
}

const COLUMNS: &[Column] = &[
    Column::Uniform,
    Column::Missing,
    Column::MostlyZero,
    Column::Few,
    Column::Constant,
    Column::Categories(3.0),
    Column::Categories(25.0),
    Column::Categories(400.0),
];

impl Column {
    /// A value, and its part of the signal.
    fn draw(self, dice: &mut Dice) -> (f64, f64) {
        let (x, y) = (dice.float(), dice.float());
        match self {
            Column::Missing | Column::Categories(_) if y < 0.15 => (f64::NAN, 0.8),
            Column::MostlyZero if y < 0.8 => (0.0, 0.3),
            Column::MostlyZero if y < 0.85 => (f64::NAN, 0.6),
            Column::Uniform | Column::Missing => (x - 0.5, x),
            Column::MostlyZero => (x, x),
            Column::Few => ((x * 2.2).floor(), x),
            Column::Constant => (1.0, x),
            Column::Categories(count) => {
                let category = (x * x * count).floor();
                (category, category * 0.37 % 1.0)
            }
        }
    }
}

/// What a fit gave, or its error.
type Outcome = Result<(Vec<Tree>, Vec<u64>), String>;

fn dataset(
    dice: &mut Dice,
    columns: &[Column],
    label: fn(f64) -> f64,
    (params, reference): (&Params, Option<&Dataset>),
) -> Dataset {
    let rows = dice.pick(&[3, 90, 400, 1024, 1500, 2048, 5000]);
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    for _ in 0..rows {
        let (own, parts): (Vec<_>, Vec<_>) = columns.iter().map(|each| each.draw(dice)).unzip();
        values.extend(own);
        labels.push(label(
            0.9 * parts.iter().cycle().take(3).sum::<f64>() + 0.29 * dice.float(),
        ));
    }
    let table = Table::row_major(&values[..], rows, columns.len()).unwrap();
    let mut data = Dataset::build(&table, DatasetOptions::default(), params, reference).unwrap();
    data.set_field("label", Some(&labels), 1).unwrap();
    data.set_query_ids(&Vec::from_iter((0..rows as i64).map(|row| row / 20)))
        .unwrap();
    let weights: [fn(f64) -> f64; 3] = [|x| x + 0.5, |x| (3.0 * x).floor(), |x| (40.0 * x).exp2()];
    if dice.float() < 0.5 {
        let weight = dice.pick(&weights);
        let weights =
            Vec::from_iter((0..rows).map(|row| weight(if row == 0 { 0.5 } else { dice.float() })));
        data.set_field("weight", Some(&weights), 1).unwrap();
    }
    if params.num_class == 1 && params.alpha.len() == 1 && dice.float() < 0.2 {
        let scores = Vec::from_iter((0..rows).map(|_| dice.float()));
        data.set_field("init_score", Some(&scores), 1).unwrap();
    }
    data
}

fn parse(settings: &str) -> Params {
    Params::parse(&pairs(settings)).unwrap().0
}

fn fit(train: &Dataset, valid: &Dataset, settings: &str) -> Outcome {
    let fit = || {
        let mut trainer = Trainer::new(train.clone(), parse(settings), None)?;
        let (sets, mut numbers) = (
            [Set::Train, trainer.add_valid("valid", valid.clone())?],
            vec![],
        );
        for _ in 0..3 {
            trainer.step()?;
            numbers.extend(trainer.evaluate_all(true)?.iter().map(|each| each.value));
        }
        for set in sets {
            numbers.extend(trainer.raw_scores(set)?);
        }
        // Devices differ in the bits of a NaN.
        let bits = |number: f64| {
            if number.is_nan() {
                u64::MAX
            } else {
                number.to_bits()
            }
        };
        Ok((
            trainer.into_model().trees,
            numbers.into_iter().map(bits).collect(),
        ))
    };
    fit().map_err(|error: crate::Error| error.to_string())
}

fn draw_settings(dice: &mut Dice, objective: &str, columns: &[Column]) -> String {
    let seed = dice.0 % 1000;
    let mut words = vec![format!("num_threads=1 seed={seed} objective={objective}")];
    for options in OPTIONS {
        words.extend((dice.float() < 0.35).then(|| dice.pick(options).to_owned()));
    }
    let is_categorical = |column: &Column| matches!(column, Column::Categories(_));
    let categorical = (0..columns.len()).filter(|&index| is_categorical(&columns[index]));
    let categorical = Vec::from_iter(categorical.map(|index| index.to_string()));
    words.push(format!("categorical_feature={}", categorical.join(",")));
    if dice.float() < 0.3 {
        let sign = |column| match is_categorical(column) {
            true => "0",
            false => dice.pick(&["0", "1", "-1"]),
        };
        let signs = Vec::from_iter(columns.iter().map(sign));
        words.push(format!("monotone_constraints={}", signs.join(",")));
        words.push(format!("monotone_penalty={}", dice.pick(&[0.0, 0.5, 2.0])));
    }
    if dice.float() < 0.1 {
        let factors = Vec::from_iter(columns.iter().map(|_| dice.pick(&["1", "0.5", "0"])));
        words.push(format!("feature_contri={}", factors.join(",")));
    }
    words.join(" ")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn fits_equal_the_cpus(seed: u64) {
        let dice = &mut Dice(seed);
        let columns = Vec::from_iter((0..dice.pick(&[1, 3, 6, 6, 20])).map(|_| dice.pick(COLUMNS)));
        let (objective, label) = dice.pick(OBJECTIVES);
        let settings = draw_settings(dice, objective, &columns);
        let params = parse(&settings);
        let train = dataset(dice, &columns, label, (&params, None));
        let valid = dataset(dice, &columns, label, (&params, Some(&train)));
        let on_cpu = fit(&train, &valid, &settings);
        let on_gpu = fit(&train, &valid, &format!("{settings} {}", on_device()));
        if let (Ok((expected, _)), Ok((trees, _))) = (&on_cpu, &on_gpu) {
            for (index, (tree, expected)) in trees.iter().zip(expected).enumerate() {
                prop_assert_eq!(tree, expected, "tree {} of {}", index, settings);
            }
        }
        prop_assert_eq!(on_gpu.as_ref().err(), on_cpu.as_ref().err(), "{}", settings);
        prop_assume!(on_cpu.is_ok());
        prop_assert!(on_gpu == on_cpu, "the scores or metrics of {} differ", settings);
    }
}
