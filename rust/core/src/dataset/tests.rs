use super::*;
use crate::binning::sample_rows;
use crate::data::{Column, Label, LabelOrder, Table, Values};
use crate::random::Random;

fn build(table: &Table, settings: &str) -> Dataset {
    Dataset::build(
        table,
        DatasetOptions::default(),
        &Params::of(settings),
        None,
    )
    .unwrap()
}

const WIDTH: usize = 6;

/// Continuous, few-valued, mostly zero, partly missing, constant and code-like features.
fn matrix(rows: usize) -> Vec<f32> {
    let mut random = Random::new(7);
    let row = |_| {
        let [a, b, c] = [(); 3].map(|()| random.float());
        [
            a * b - 0.2,
            (a * 9.0).floor() - 3.0,
            if b < 0.05 { c } else { 0.0 },
            if c < 0.3 { f32::NAN } else { b },
            1.0,
            (c * c * 40.0).floor(),
        ]
    };
    (0..rows).flat_map(row).collect()
}

fn compressed(
    lines: impl Iterator<Item = Vec<f32>>,
) -> (Values<'static>, Values<'static>, Values<'static>) {
    let (mut starts, mut cells) = (vec![0], (Vec::new(), Vec::new()));
    for line in lines {
        cells.extend(
            (0..)
                .zip(line)
                .filter(|&(_, value): &(i32, f32)| value != 0.0),
        );
        starts.push(cells.0.len() as i32);
    }
    (starts.into(), cells.0.into(), cells.1.into())
}

fn csr(values: &[f32]) -> Table<'static> {
    let (starts, indices, stored) = compressed(values.chunks(WIDTH).map(<[f32]>::to_vec));
    Table::csr(starts, indices, stored, [values.len() / WIDTH, WIDTH]).unwrap()
}

fn layouts(values: &[f32]) -> [Table<'_>; 6] {
    let rows = values.len() / WIDTH;
    let columns = || {
        (0..WIDTH).map(|column| Vec::from_iter(values.iter().copied().skip(column).step_by(WIDTH)))
    };
    let (starts, indices, stored) = compressed(columns());
    [
        Table::row_major(values, rows, WIDTH),
        Table::row_major(
            Vec::from_iter(values.iter().copied().map(f64::from)),
            rows,
            WIDTH,
        ),
        Table::column_major(Vec::from_iter(columns().flatten()), rows, WIDTH),
        Table::frame(columns().map(Column::numbers).collect()),
        Table::csc(starts, indices, stored, [rows, WIDTH]),
        Ok(csr(values)),
    ]
    .map(Result::unwrap)
}

fn assert_holds(dataset: &Dataset, value: impl Fn(usize, usize) -> f32) {
    for BinnedFeature {
        index,
        bins,
        column,
        ..
    } in dataset.features()
    {
        assert!(
            (0..dataset.num_rows())
                .all(|row| column.get(row) == bins.bin_of(value(row, *index).into()))
        );
    }
}

#[test]
fn every_layout_and_thread_count_gives_the_same_bins() {
    let values = matrix(40_001);
    for settings in [
        "subsample_for_bin=9000 categorical_feature=5",
        "max_bin=1000 zero_as_missing=true",
    ] {
        let expected = build(&layouts(&values)[0], &format!("{settings} num_threads=1"));
        assert_eq!(expected.features().len(), WIDTH - 1);
        for table in layouts(&values) {
            let dataset = build(&table, &format!("{settings} num_threads=3"));
            assert!(dataset.shares_bins_with(&expected));
            assert_holds(&dataset, |row, index| values[row * WIDTH + index]);
            assert_eq!(
                matches!(dataset.features()[2].column, BinColumn::Sparse { .. }),
                table.is_sparse()
            );
        }
    }
}

#[test]
fn absent_cells_can_be_missing() {
    let mut values = matrix(3000);
    let sparse = build(&csr(&values).with_absent_missing(), "");
    values
        .iter_mut()
        .filter(|value| **value == 0.0)
        .for_each(|value| *value = f32::NAN);
    assert!(sparse.shares_bins_with(&build(&layouts(&values)[0], "")));
    assert_holds(&sparse, |row, index| values[row * WIDTH + index]);
}

#[test]
fn infinities_get_bins_of_their_own() {
    let values = Vec::from_iter(
        [
            f64::NEG_INFINITY,
            -1e308,
            -9e307,
            9e307,
            1e308,
            f64::INFINITY,
        ]
        .into_iter()
        .cycle()
        .take(600),
    );
    let dataset = build(&Table::row_major(&values[..], 600, 1).unwrap(), "");
    assert!(
        (0..6)
            .map(|row| dataset.features()[0].column.get(row))
            .is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn huge_category_codes_are_refused_by_name() {
    let table = Table::row_major([0.0, 2e9].repeat(50), 100, 1)
        .unwrap()
        .with_names(vec!["user".to_owned()])
        .unwrap();
    let refused = Dataset::build(
        &table,
        DatasetOptions::default(),
        &Params::of("categorical_feature=0"),
        None,
    );
    assert!(
        refused
            .unwrap_err()
            .to_string()
            .contains("categorical feature 'user'")
    );
}

#[test]
fn subsets_keep_the_bins_of_rows_in_any_order() {
    let values = matrix(2000);
    let rows = Vec::from_iter((0..900).map(|row| row * row % 1999));
    for table in layouts(&values) {
        let mut dataset = build(&table, "");
        dataset
            .metadata_mut()
            .set_label((0..2000).map(f64::from).collect())
            .unwrap();
        let subset = dataset.subset(&rows, 1).unwrap();
        assert_holds(&subset, |row, index| {
            values[rows[row] as usize * WIDTH + index]
        });
        assert!(
            subset
                .metadata()
                .label
                .iter()
                .zip(&rows)
                .all(|(label, &row)| label == f64::from(row))
        );
        assert!(dataset.subset(&[2000], 1).is_err());
    }
}

fn from_batches(batches: &[Table], params: &Params, cache: Option<&Path>) -> Result<Dataset> {
    let total = batches.iter().map(Table::num_rows).sum();
    let (chosen, mut first_row) = (sample_rows(total, params)?, 0);
    let mut samples = batches.iter().map(|batch| {
        first_row += batch.num_rows();
        Sample::from_bytes(
            &Sample::of(batch, first_row - batch.num_rows(), &chosen, params)?.to_bytes()?,
        )
    });
    let mut whole = samples.next().unwrap()?;
    samples.try_for_each(|sample| whole.merge(sample?))?;
    let definitions = Dataset::from_bytes(
        &whole
            .define(total, DatasetOptions::default(), params)?
            .to_bytes()?,
    )?;
    let mut builder = DatasetBuilder::new(&definitions, total, params, cache)?;
    batches.iter().try_for_each(|batch| builder.push(batch))?;
    builder.finish()
}

#[test]
fn batches_give_the_dataset_that_the_whole_does() {
    let (values, folder) = (matrix(5000), tempfile::tempdir().unwrap());
    let settings = "subsample_for_bin=700 categorical_feature=5 linear_tree=true";
    for layout in 0..6 {
        let parts = [0..1, 1..1, 1..1777, 1777..5000]
            .map(|rows| layouts(&values[rows.start * WIDTH..rows.end * WIDTH])[layout].clone());
        let batched = from_batches(&parts, &Params::of(settings), Some(folder.path())).unwrap();
        assert_eq!(
            batched.to_bytes().unwrap(),
            build(&layouts(&values)[layout], settings)
                .to_bytes()
                .unwrap()
        );
        // Windows shows the cache file for as long as it is mapped.
        let _mapped = cfg!(unix).then_some(batched);
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn batches_agree_on_labels() {
    let words =
        Vec::from_iter((0..900).map(|row| (row >= 100).then(|| format!("w{}", (900 - row) / 40))));
    let frame = |column| Table::frame(vec![column]).unwrap();
    let strings = |rows: std::ops::Range<usize>| {
        frame(Column::strings(words[rows].iter().map(Option::as_ref)).unwrap())
    };
    let parts = [
        frame(Column::numbers(Values::missing(100))),
        strings(100..450),
        strings(450..900),
    ];
    let batched = from_batches(&parts, &Params::of("subsample_for_bin=300"), None).unwrap();
    assert_eq!(
        batched.to_bytes().unwrap(),
        build(&strings(0..900), "subsample_for_bin=300")
            .to_bytes()
            .unwrap()
    );
}

#[test]
fn a_file_read_in_batches_gives_the_same_dataset() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let csv = |row: usize| format!("{},{},k{}\n", row % 7, row as f64 / 7.0, row / 3000);
    let libsvm = |row: usize| format!("{} qid:{} {}:{row}\n", row % 7, row / 9, row / 3000);
    for line in [&csv as &dyn Fn(usize) -> String, &libsvm] {
        std::fs::write(&file, String::from_iter((0..60_000).map(line))).unwrap();
        let read = |batches| {
            Dataset::read_file(
                file.path(),
                DatasetOptions::default(),
                &Params::of("subsample_for_bin=9000"),
                None,
                batches,
            )
        };
        assert!(
            read(None).unwrap().to_bytes().unwrap()
                == read(Some((1, None))).unwrap().to_bytes().unwrap()
        );
    }
}

#[test]
fn only_changes_that_matter_need_rebinning() {
    let values = matrix(200);
    let dataset = build(&layouts(&values)[0], "max_bin=63");
    for (settings, conflict) in [
        ("", None),
        ("max_bin=63 min_data_in_leaf=90", None),
        ("max_bin=64", Some("max_bin")),
        ("linear_tree=true", Some("linear_tree")),
        ("min_data_in_leaf=1", Some("min_data_in_leaf")),
    ] {
        let found = dataset.needs_rebinning(&Params::of(settings));
        assert_eq!(found.is_some(), conflict.is_some(), "{settings}");
        assert!(
            found
                .zip(conflict)
                .is_none_or(|(found, name)| found.contains(name))
        );
    }
}

#[test]
fn bad_metadata_is_refused_with_its_count_and_first_row() {
    let mut metadata = Metadata::new(4);
    let message = |result: Result<()>| result.unwrap_err().to_string();
    let label = message(metadata.set_label(vec![1.0, f64::NAN, 2.0, f64::INFINITY]));
    assert!(
        label.contains("2 values") && label.contains("row 1"),
        "{label}"
    );
    assert!(message(metadata.set_weight(Some(vec![1.0, 1.0, -1.0, 1.0]))).contains("negative"));
    assert!(message(metadata.set_init_score(Some(vec![0.0; 6]))).contains("length"));
    assert!(message(metadata.set_group(Some(&[2, 3]))).contains("sum"));
    assert!(message(metadata.set_query_ids(&[1, 2, 2, 1])).contains("row 3"));
    assert_eq!(metadata, Metadata::new(4));
}

/// Something of everything that the binary format holds.
fn varied() -> Dataset {
    let labels = vec![
        Label::from("né"),
        Label::Int(-4),
        Label::Float(0.5),
        Label::Bool(true),
    ];
    let columns = vec![
        Column::coded([0, 1, 2, 3].repeat(75), labels.into(), LabelOrder::Declared),
        Column::numbers(Vec::from_iter(0..300)),
    ];
    let frame = Table::frame(columns)
        .unwrap()
        .with_names(["a b".to_owned(), "c".to_owned()])
        .unwrap();
    let settings = "max_bin=400 min_data_in_bin=1 min_data_in_leaf=2 linear_tree=true";
    let mut dataset = build(&frame, settings);
    let rare = Table::csc(
        vec![0, 3].into(),
        vec![5, 50, 200].into(),
        vec![1.0, 2.0, f64::NAN].into(),
        [300, 1],
    );
    dataset
        .add_features_from(&build(&rare.unwrap(), settings))
        .unwrap();
    let metadata = dataset.metadata_mut();
    metadata
        .set_label((0..300).map(f64::from).collect())
        .unwrap();
    metadata.set_weight(Some(vec![2.0; 300])).unwrap();
    metadata.set_init_score(Some(vec![0.5; 300])).unwrap();
    metadata.set_group(Some(&[100, 200])).unwrap();
    metadata.set_position(Some((0..300).collect())).unwrap();
    dataset
}

#[test]
fn version_1_of_the_binary_format_opens_whole() {
    let (mut loaded, expected) = (
        Dataset::from_bytes(include_bytes!("../../tests/fixtures/dataset-v1.bin")).unwrap(),
        varied(),
    );
    assert!(!loaded.schema.has_kinds());
    (loaded.schema.restore(expected.schema.record().unwrap())).unwrap();
    assert_eq!(
        (loaded.schema(), loaded.metadata()),
        (expected.schema(), expected.metadata())
    );
    assert_eq!(
        (&loaded.settings, &loaded.categorical),
        (&expected.settings, &expected.categorical)
    );
    assert_eq!(
        format!("{:?}", loaded.features()),
        format!("{:?}", expected.features())
    );
}

#[test]
fn damaged_binary_datasets_are_refused_or_sound() {
    let bytes = varied().to_bytes().unwrap();
    let checked = bytes.len() - 4;
    for position in (0..checked).filter(|position| position % 5 == 0 || *position < 600) {
        assert!(Dataset::from_bytes(&bytes[..position]).is_err());
        let mut damaged = bytes.clone();
        damaged[position] ^= 0x81;
        assert!(Dataset::from_bytes(&damaged).is_err());
        // Anyone can mend the checksum, so it must not be the only check.
        let checksum = crc32fast::hash(&damaged[..checked]);
        damaged[checked..].copy_from_slice(&checksum.to_le_bytes());
        let Ok(dataset) = Dataset::from_bytes(&damaged) else {
            continue;
        };
        for feature in dataset.features() {
            assert!(
                (0..dataset.num_rows())
                    .all(|row| (feature.column.get(row) as usize) < feature.bins.num_bins())
            );
        }
    }
}
