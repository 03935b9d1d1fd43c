//! Fits on workers that are threads, against the same fits on one machine.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::collective::tests::{Channels, connect};
use crate::data::Table;
use crate::dataset::Dataset;
use crate::model::{Model, Tree};
use crate::params::Params;
use crate::random::Random;
use crate::train::{Evaluation, Set, Trainer};

const COLUMNS: usize = 3;
const QUERY: usize = 10;

/// Features, and the fields that are set.
struct Problem {
    data: Dataset,
    fields: Vec<(&'static str, Vec<f64>)>,
}

impl Problem {
    /// `label` turns a noisy function of the features into a label. `weight` takes a row's number
    /// and a uniform draw.
    fn new(rows: usize, label: fn(f64) -> f64, weight: Option<fn(usize, f64) -> f64>) -> Self {
        let mut random = Random::new(7);
        let mut draw = || f64::from(random.float()) + f64::from(random.float()) / 32768.0;
        let cells = Vec::from_iter((0..rows * COLUMNS).map(|_| draw()));
        let noisy = |x: &[f64]| label(4.0 * x[0] * x[1] - x[2] + 2.0 * draw() - 1.5);
        let labels = Vec::from_iter(cells.chunks(COLUMNS).map(noisy));
        let table = Table::row_major(&cells[..], rows, COLUMNS).unwrap();
        let data = Dataset::new(&table, &labels, &Params::of("max_bin=15")).unwrap();
        let mut fields = vec![("label", labels)];
        fields.extend(weight.map(|of| ("weight", (0..rows).map(|row| of(row, draw())).collect())));
        Self { data, fields }
    }

    /// Some of the rows, which are a share if there is a `link`.
    fn rows(&self, spans: &[Range<usize>], link: Option<&Arc<Channels>>) -> Dataset {
        let rows = Vec::from_iter(spans.iter().cloned().flatten().map(|row| row as u32));
        let mut data = match rows.is_empty() {
            true => self.data.to_reference().unwrap(),
            false => self.data.subset(&rows, 1).unwrap(),
        };
        if let Some(link) = link {
            data.share_rows(link.clone(), spans).unwrap();
        }
        for (name, values) in &self.fields {
            let own = Vec::from_iter(rows.iter().map(|&row| values[row as usize]));
            data.set_field(name, Some(&own), 1).unwrap();
        }
        let sizes = vec![QUERY as f64; rows.len() / QUERY];
        data.set_field("group", Some(&sizes), 1).unwrap();
        data
    }
}

/// What each of three workers returns.
fn on_workers<R: Send>(work: impl Fn(usize, &Arc<Channels>) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let (work, links) = (&work, connect(3).into_iter().map(Arc::new).enumerate());
        let workers =
            Vec::from_iter(links.map(|(rank, link)| scope.spawn(move || work(rank, &link))));
        workers
            .into_iter()
            .map(|each| each.join().unwrap())
            .collect()
    })
}

fn fit(params: &Params, train: Dataset, valid: Dataset) -> (Vec<Tree>, Vec<Evaluation>) {
    let (mut trainer, mut scores) = (
        Trainer::new(train, params.clone(), None).unwrap(),
        Vec::new(),
    );
    let valid = trainer.add_valid("valid", valid).unwrap();
    for _ in 0..3 {
        trainer.step().unwrap();
        for set in [Set::Train, valid] {
            scores.append(&mut trainer.evaluate(set).unwrap());
        }
    }
    (trainer.into_model().trees, scores)
}

/// With equal weights; uneven ones, and none at all on the second worker; and a few heavy rows.
#[expect(
    clippy::single_range_in_vec_init,
    reason = "a worker has a list of ranges"
)]
fn assert_same_as_one_machine(label: fn(f64) -> f64, settings: &[&str]) {
    const ROWS: usize = 4500;
    type Weight = fn(usize, f64) -> f64;
    let train = [
        vec![0..30, 50..1210, 3000..4490],
        vec![30..50, 4490..ROWS],
        vec![1210..3000],
    ];
    let valid = [vec![2500..ROWS], Vec::new(), vec![0..2500]];
    let weights: [Option<Weight>; 3] = [
        None,
        Some(|row, draw| {
            if (30..50).contains(&row) || row >= 4490 {
                0.0
            } else {
                draw * draw
            }
        }),
        Some(|row, draw| if row % 50 == 0 { 1e3 * draw } else { 1.0 }),
    ];
    for problem in weights.map(|weight| Problem::new(ROWS, label, weight)) {
        for text in settings {
            let params = match text.strip_prefix("xgboost ") {
                Some(text) => {
                    Params::of(&format!("xgboost max_bin=15 max_depth=3 nthread=1 {text}"))
                }
                None => Params::of(&format!("max_bin=15 num_leaves=6 num_threads=1 {text}")),
            };
            let whole = || problem.rows(std::slice::from_ref(&(0..ROWS)), None);
            let expected = fit(&params, whole(), whole());
            assert!(
                expected.0.iter().any(|tree| tree.num_leaves() > 2),
                "{text}"
            );
            for found in on_workers(|rank, link| {
                let [train, valid] =
                    [&train, &valid].map(|all| problem.rows(&all[rank], Some(link)));
                fit(&params, train, valid)
            }) {
                assert!(found.0 == expected.0, "{text}");
                assert_eq!(found.1, expected.1, "{text}");
            }
        }
    }
}

#[test]
fn regressions_are_those_of_one_machine() {
    let settings = [
        "metric=l2,r2 bagging_fraction=0.5 bagging_freq=1",
        "data_sample_strategy=goss learning_rate=0.9",
        "objective=quantile alpha=0.1,0.999",
        "objective=mape",
        "objective=huber alpha=0.01",
        "objective=cox",
        "objective=aft",
        "xgboost objective=reg:absoluteerror subsample=0.5 sampling_method=gradient_based",
        "xgboost objective=reg:pseudohubererror",
    ];
    assert_same_as_one_machine(|y| y, &settings);
    assert_same_as_one_machine(f64::round, &["objective=l1"]);
}

#[test]
fn classifiers_are_those_of_one_machine() {
    let binary = [
        "objective=binary is_unbalance=true learning_rate=3 metric=auc,binary_logloss",
        "objective=binary neg_bagging_fraction=0.3 bagging_freq=1 metric=average_precision",
        "xgboost objective=binary:logistic scale_pos_weight=3 eval_metric=ams@0.2",
    ];
    assert_same_as_one_machine(|y| f64::from(y > 1.5), &binary);
    let classes = ["objective=multiclass num_class=3 learning_rate=2 metric=multi_logloss,auc_mu"];
    assert_same_as_one_machine(|y| y.clamp(0.0, 2.0).floor(), &classes);
}

#[test]
fn rankers_are_those_of_one_machine() {
    let settings = [
        "objective=lambdarank bagging_by_query=true bagging_fraction=0.5 bagging_freq=1",
        "objective=rank_xendcg metric=map",
        "xgboost objective=rank:ndcg lambdarank_pair_method=mean",
        "xgboost objective=rank:ndcg lambdarank_unbiased=true",
    ];
    assert_same_as_one_machine(|y| y.clamp(0.0, 3.0).floor(), &settings);
}

/// The bytes that a worker of 1,000 rows receives, to the end of its second round.
fn traffic(text: &str, rows_of_others: usize) -> usize {
    let problem = Problem::new(
        1000 + 2 * rows_of_others,
        f64::abs,
        Some(|_, draw| draw + 0.5),
    );
    let ends = [0, 1000, 1000 + rows_of_others, 1000 + 2 * rows_of_others];
    let params = Params::of(&format!("max_bin=15 num_leaves=4 num_threads=1 {text}"));
    on_workers(|rank, link| {
        let data = problem.rows(
            std::slice::from_ref(&(ends[rank]..ends[rank + 1])),
            Some(link),
        );
        let mut trainer = Trainer::new(data, params.clone(), None).unwrap();
        assert!(trainer.step().unwrap() && trainer.step().unwrap());
        link.bytes_received.load(Ordering::Relaxed)
    })[0]
}

#[test]
fn what_a_worker_receives_does_not_grow_with_the_rows_of_others() {
    for text in [
        "objective=l1",
        "objective=poisson data_sample_strategy=goss learning_rate=0.9",
        "objective=huber alpha=0.01 bagging_fraction=0.5 bagging_freq=1",
    ] {
        // The others gain 30,000 rows, so this allows a byte for each: one more pass of percentiles.
        let [few, many] = [5_000, 20_000].map(|rows| traffic(text, rows));
        assert!(many < few + 30_000, "{text}: {few} and then {many}");
    }
}

#[test]
fn a_trainer_that_takes_over_can_undo_the_rounds_before() {
    let problem = Problem::new(500, |y| y, None);
    let text = "max_bin=15 learning_rate=1 bagging_fraction=0.3 bagging_freq=1 min_gain_to_split=3";
    let start = |init| Trainer::new(problem.data.clone(), Params::of(text), init).unwrap();
    let mut first = start(None);
    let splits = Vec::from_iter((0..30).map(|_| first.step().unwrap()));
    let saved = first.model().to_text(Default::default()).unwrap();
    let mut second = start(Some(Model::from_bytes(saved.as_bytes()).unwrap()));
    second.take_over(first.progress()).unwrap();
    assert!(
        splits.windows(2).any(|two| two == [false, true]),
        "a split must follow a round with none"
    );
    for best in (1..30).rev() {
        let [ours, theirs] = [&mut first, &mut second].map(|trainer| {
            trainer.rewind(best).unwrap();
            trainer.model().to_text(Default::default()).unwrap()
        });
        assert!(ours == theirs, "{best}");
    }
}
