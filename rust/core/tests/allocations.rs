//! Refuses each large allocation of a job in turn. The job must end with an error, where an
//! unchecked allocation would abort the process. The allocator is global, so there is one test.
//! With `--nocapture`, the last name printed is that of the job that aborted.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fmt::Write;
use std::sync::atomic::{AtomicIsize, Ordering};

use leafwise_core::{
    Calibration, Column, Dataset, DatasetOptions, Error, Fold, LinearData, Metadata, Model, Params,
    PredictKind, PredictOptions, Predictor, Result, Rounds, SaveOptions, Set, Table, Trainer,
};

const ROWS: usize = 70_000;
const COLUMNS: usize = 3;
const LARGE: usize = 2 * ROWS;

/// How many more large allocations succeed before one is refused. Negative once it has been.
static ALLOWED: AtomicIsize = AtomicIsize::new(-1);

struct Refusing;

fn refuses(size: usize) -> bool {
    size >= LARGE && ALLOWED.fetch_sub(1, Ordering::Relaxed) == 0
}

// SAFETY: each call is passed on to the system's allocator, or fails with null as it may.
unsafe impl GlobalAlloc for Refusing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if refuses(layout.size()) {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: every block came from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Refusing = Refusing;

fn survives<T>(name: &str, job: impl Fn() -> Result<T>) {
    println!("{name}");
    for allowed in 0.. {
        ALLOWED.store(allowed, Ordering::Relaxed);
        let outcome = job();
        let was_refused = ALLOWED.swap(-1, Ordering::Relaxed) < 0;
        match outcome {
            Ok(_) if was_refused => {}
            Ok(_) => return assert!(allowed > 0, "{name} allocates nothing large"),
            Err(Error::OutOfMemory { .. }) if was_refused => {}
            Err(other) => panic!("{name}: {other}"),
        }
    }
}

fn params(settings: &str) -> Params {
    let words = [
        "num_threads=1",
        "num_leaves=4",
        "bin_construct_sample_cnt=2000",
    ]
    .into_iter()
    .chain(settings.split_whitespace());
    let pairs = words.filter_map(|word| word.split_once('='));
    let pairs = Vec::from_iter(pairs.map(|(name, value)| (name.to_owned(), value.into())));
    Params::parse(&pairs).unwrap().0
}

fn each_row(value: impl Fn(usize) -> f64) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    (values.try_reserve(ROWS)).map_err(|_| Error::OutOfMemory { bytes: 0 })?;
    values.extend((0..ROWS).map(value));
    Ok(values)
}

/// Distinct values, a few values, and mostly zeros.
fn cell(row: usize, column: usize) -> f64 {
    let mixed = row * 7919 % ROWS;
    [mixed, row % 5, if mixed > ROWS * 6 / 7 { mixed } else { 0 }][column] as f64
}

fn set_fields(query_rows: usize, mut set: impl FnMut(&str, &[f64]) -> Result<()>) -> Result<()> {
    let label = |row| f64::from(cell(row, 0) > 900.0 * cell(row, 1));
    set("label", &each_row(label)?)?;
    set("weight", &each_row(|row| (1 + row % 3) as f64)?)?;
    set(
        "group",
        &each_row(|_| query_rows as f64)?[..ROWS / query_rows],
    )?;
    set("position", &each_row(|row| (row % 9) as f64)?)?;
    set("label_lower_bound", &each_row(|row| 1.0 + cell(row, 1))?)?;
    set("label_upper_bound", &each_row(|row| 6.0 + cell(row, 0))?)
}

fn metadata(query_rows: usize) -> Result<Metadata> {
    let mut metadata = Metadata::new(ROWS);
    set_fields(query_rows, |name, values| {
        metadata.set_field(name, Some(values), 1)
    })?;
    Ok(metadata)
}

fn dataset(table: &Table, params: &Params, query_rows: usize) -> Result<Dataset> {
    let mut data = Dataset::build(table, DatasetOptions::default(), params, None)?;
    set_fields(query_rows, |name, values| {
        data.set_field(name, Some(values), 1)
    })?;
    Ok(data)
}

fn fit(data: &Dataset, params: &Params) -> Result<Model> {
    let mut trainer = Trainer::new(data.clone(), params.clone(), None)?;
    let valid = trainer.add_valid("valid", data.clone())?;
    trainer.step()?;
    trainer.step()?;
    trainer.evaluate(valid)?;
    Ok(trainer.into_model())
}

const FITS: &[&str] = &[
    "objective=binary metric=auc,average_precision,aucpr,ams@0.2 bagging_fraction=0.5 bagging_freq=1",
    "objective=binary pos_bagging_fraction=0.5 bagging_freq=1 learning_rate=1 boosting=dart",
    "objective=multiclass num_class=2 metric=auc_mu,multi_logloss boosting=goss eta=1",
    "objective=quantile alpha=0.2,0.8 boosting=rf bagging_fraction=0.9 bagging_freq=1",
    "objective=mape sampling_method=gradient_based bagging_fraction=0.9 bagging_freq=1",
    "objective=cox",
    "objective=aft",
    "tree_method=exact min_data_in_leaf=0",
    "tree_method=approx",
    "linear_tree=true cegb_penalty_feature_lazy=1e-9,1e-9,1e-9",
];

const RANKINGS: &[&str] = &[
    "objective=lambdarank lambdarank_truncation_level=2 metric=ndcg,map bagging_by_query=true bagging_fraction=0.9 bagging_freq=1",
    "objective=rank_xendcg",
    "objective=rank_pairwise dialect=xgboost lambdarank_pair_method=mean metric=ndcg,map,pre,auc,aucpr",
];

fn training(table: &Table) {
    for (fits, query_sizes) in [(FITS, &[ROWS][..]), (RANKINGS, &[2, ROWS][..])] {
        for (settings, &rows) in fits
            .iter()
            .flat_map(|s| query_sizes.iter().map(move |q| (s, q)))
        {
            let params = params(settings);
            let data = dataset(table, &params, rows).unwrap();
            survives(settings, || fit(&data, &params));
        }
    }
}

fn using_a_model(name: &str, table: &Table) {
    let params = params("objective=quantile alpha=0.2,0.8");
    survives(name, || dataset(table, &params, 2));
    let data = dataset(table, &params, 2).unwrap();
    let model = fit(&data, &params).unwrap();
    survives(&format!("{name}: predicting"), || {
        let predictor = Predictor::new(&model);
        let mut options = PredictOptions::from_params(&params);
        let axis = predictor.dependence_axis(table, 0, 2)?;
        predictor.partial_dependence(table, &[axis], &options, &mut || Ok(()))?;
        predictor.sparse_contributions(table, &options, &mut || Ok(()))?;
        for kind in [
            PredictKind::Response,
            PredictKind::Leaf,
            PredictKind::Contributions,
        ] {
            options.kind = kind;
            predictor.predict_to_vec(table, &options)?;
        }
        predictor.explain(table, 3, &options, &mut || Ok(()))?;
        predictor.drift(table, &options, &mut || Ok(()))?;
        let (calibration, _) =
            Calibration::fit(&predictor, table, data.metadata(), None, &options)?;
        let mut calibrated = model.copied()?;
        calibration.store(&mut calibrated);
        Calibration::intervals(&Predictor::new(calibrated), table, None, &options)
    });
}

fn linear_booster(table: &Table) -> Result<()> {
    let data = LinearData::new(table, None, metadata(ROWS)?, 1)?;
    let mut trainer = Trainer::new(data, params("boosting=gblinear"), None)?;
    trainer.step()?;
    trainer.evaluate(Set::Train).map(drop)
}

fn dividing(table: &Table) {
    let data = dataset(table, &params(""), 2).unwrap();
    let metadata = data.metadata();
    survives("folds", || {
        let mut classes = Metadata::new(ROWS);
        classes.set_field("label", metadata.field("label")?.as_deref(), 1)?;
        Fold::split(&classes, 2, true, Some(1))?;
        data.subset(&Fold::hold_out(metadata, 0.01, false, 1)?.train, 1)
    });
    let ids = Vec::from_iter(0..ROWS as i64);
    survives("shared metadata", || data.clone().set_query_ids(&ids));
    survives("binary dataset", || Dataset::from_bytes(&data.to_bytes()?));
}

fn part_of_a_long_model() {
    let params = params("");
    let table = Table::row_major(vec![0.0, 1.0], 2, 1).unwrap();
    let data = Dataset::new(&table, &[0.0, 1.0], &params).unwrap();
    let model = fit(&data, &params).unwrap().select(&[0; ROWS]).unwrap();
    survives("every round", || model.slice(Rounds::ALL));
    survives("one round many times", || model.select(&[0; ROWS]));
    let rounds = Rounds::new(5, 2);
    let options = SaveOptions {
        rounds,
        ..SaveOptions::default()
    };
    ALLOWED.store(0, Ordering::Relaxed);
    model.slice(rounds).unwrap();
    model.select(&[6, 5]).unwrap();
    model.to_text(options).unwrap();
    model.to_json(options).unwrap();
    assert_eq!(
        ALLOWED.swap(-1, Ordering::Relaxed),
        0,
        "a few rounds asked for much room"
    );
}

fn files() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, line: &dyn Fn(usize) -> String| {
        let path = folder.path().join(name);
        let mut text = String::new();
        (0..ROWS).for_each(|row| writeln!(text, "{}", line(row)).unwrap());
        std::fs::write(&path, text).unwrap();
        path
    };
    let csv = write("csv", &|row| {
        format!("{},{},{},id{}x", row % 2, row / 2, row % 7, row % 9)
    });
    let libsvm = write("libsvm", &|row| format!("{} {}:1", row % 2, row % 3));
    for side in ["weight", "init", "position"] {
        write(&format!("libsvm.{side}"), &|row| (row % 3).to_string());
    }
    write("libsvm.query", &|_| "1".into());
    for (path, settings) in [
        (csv, "group_column=0 weight_column=1 two_round=true"),
        (libsvm, ""),
    ] {
        let params = params(settings);
        survives(&path.display().to_string(), || {
            Dataset::from_file(&path, DatasetOptions::default(), &params, None)
        });
    }
}

#[test]
fn a_refused_allocation_is_an_error() {
    part_of_a_long_model();
    let cells = Vec::from_iter((0..ROWS * COLUMNS).map(|at| cell(at / COLUMNS, at % COLUMNS)));
    let dense = Table::row_major(&cells[..], ROWS, COLUMNS).unwrap();
    let starts = Vec::from_iter((0..=ROWS as u32).map(|row| row * COLUMNS as u32));
    let indices = Vec::from_iter((0..ROWS * COLUMNS).map(|at| (at % COLUMNS) as u32));
    let csr = Table::csr(
        starts.into(),
        indices.into(),
        cells[..].into(),
        [ROWS, COLUMNS],
    )
    .unwrap();
    let names = Vec::from_iter((0..ROWS).map(|row| format!("name {}", row % 50)));
    let frame = || {
        let words = Column::strings(names.iter().map(Some))?;
        Table::frame(vec![Column::numbers(&cells[..ROWS]), words])
    };
    survives("strings", frame);
    using_a_model("dense", &dense);
    using_a_model("CSR", &csr);
    using_a_model("frame", &frame().unwrap());
    training(&dense);
    survives("dense gblinear", || linear_booster(&dense));
    survives("sparse gblinear", || linear_booster(&csr));
    dividing(&dense);
    files();
}
