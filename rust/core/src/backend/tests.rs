//! The back end against plain loops over the rows.

use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::data::Table;
use crate::dataset::DatasetOptions;
use crate::params::Params;
use crate::random::Random;
use crate::simd::Level;
use crate::threads::Threads;

/// Columns of every kind that the layout treats differently.
pub fn mixed_values(rows: usize, columns: usize, random: &mut Random) -> Vec<f64> {
    let mut level = 0;
    let mut value = |column: usize| {
        let (chance, real) = (random.short() % 100, f64::from(random.float()) - 0.3);
        if column.is_multiple_of(12) {
            level = random.short() as usize % 5;
        }
        match column % 12 {
            // Mutually exclusive columns.
            8.. if level + 8 == column % 12 => (real * 4.0).round(),
            8.. => 0.0,
            6 => real,
            7 => (real * 2.0).round(),
            0 => real,
            1 => (real * 3.0).round(),
            2 if chance < 15 => f64::NAN,
            2 => (real * 20.0).round(),
            3 if chance < 3 => real,
            4 if chance < 2 => f64::NAN,
            4 if chance < 5 => real,
            4 => 0.25,
            5 if chance < 4 => -real.abs(),
            _ => 0.0,
        }
    };
    (0..rows * columns)
        .map(|cell| value(cell % columns))
        .collect()
}

pub fn bin(values: &[f64], columns: usize, params: &Params) -> Dataset {
    let table = Table::row_major(values, values.len() / columns, columns).unwrap();
    Dataset::build(&table, DatasetOptions::default(), params, None).unwrap()
}

struct Checker<'a> {
    data: &'a Dataset,
    gradients: &'a Gradients<'a>,
    rows: &'a [u32],
}

impl Visitor<'_> for Checker<'_> {
    fn single(&mut self, position: u32, histogram: FeatureHistogram<'_>) -> bool {
        let feature = &self.data.features()[position as usize];
        let mut by_bin = vec![Vec::new(); feature.bins.num_bins()];
        for &row in self.rows {
            by_bin[feature.column.get(row as usize) as usize].push(row);
        }
        if let Some(missing) = missing_bin(&feature.bins) {
            by_bin[missing as usize].clear();
        }
        for (bin, rows) in by_bin.iter().enumerate() {
            assert_eq!(
                histogram.bin(bin),
                self.gradients.total(rows),
                "feature {position}, bin {bin}"
            );
        }
        true
    }

    fn bunch(&mut self, histogram: BunchHistogram<'_>, kept: u8) -> u8 {
        for place in places(kept) {
            let position = histogram.bunch.features[place];
            let num_bins = self.data.features()[position as usize].bins.num_bins() as u32;
            self.single(
                position,
                histogram.extract(place, num_bins, &mut Vec::new()),
            );
        }
        kept
    }
}

fn check(part: &mut HistogramPart, data: &Dataset, gradients: &Gradients<'_>, rows: &[u32]) {
    part.retain(
        gradients.layers(),
        &mut Checker {
            data,
            gradients,
            rows,
        },
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn histograms_equal_plain_sums(
        (rows, columns) in prop::sample::select(vec![(40, 7), (900, 150), (9000, 4), (13_000, 60), (2000, 400), (140_000, 3)]),
        max_bin in prop::sample::select(vec![15, 255, 700]),
        (bundle, zero_as_missing, bunched, keeps_sums) in any::<(bool, bool, bool, bool)>(),
        counts_rows in prop::bool::weighted(0.25),
        threads in 1..5,
        level in prop::sample::select(Level::supported().collect::<Vec<_>>()),
        seed: i32,
    ) {
        // Other tests may run meanwhile, but no result depends on the level.
        crate::simd::force(level.name()).unwrap();
        let mut random = Random::new(seed);
        let mut params = Params::default();
        (params.max_bin, params.zero_as_missing) = (max_bin, zero_as_missing);
        params.min_data_in_leaf = 1;
        let data = bin(&mixed_values(rows, columns, &mut random), columns, &params);
        let [gradients, hessians] = [0.5, 0.0].map(|centre| {
            (0..rows).map(|_| (random.float() - centre) / 3.0).collect::<Vec<f32>>()
        });
        let mut bag = Bag::empty(rows).unwrap();
        (0..rows).filter(|_| random.float() < 0.7).for_each(|row| bag.insert(row));
        let in_use: Vec<bool> = data.features().iter().map(|_| random.float() < 0.8).collect();

        let pool = Arc::new(ForkJoinPool::new(Threads::new(threads)));
        let options = LayoutOptions { bundle, num_leaves: 2 };
        let mut backend = Backend::new(&data, &options, pool).unwrap();
        let mut gradients = backend.prepare(&gradients, Some(&hessians), 0.0, None).unwrap();
        if counts_rows {
            gradients.count_rows();
        }
        let totals = backend.start_tree(&gradients, Some(&bag)).unwrap();
        let rows_of = |backend: &Backend, leaf| backend.rows(leaf).flatten().copied().collect();
        let all: Vec<u32> = rows_of(&backend, 0);
        prop_assert!(all.len() == bag.count() && all.iter().all(|&r| bag.contains(r as usize)));

        let parent = &mut backend.use_features(&in_use, bunched && gradients.layers().len() == 1);
        let (mut root, totals) = (Histogram::default(), &totals);
        let build =
            Build { leaf: 0, totals, into: &mut root, parent, subtract: false, keeps_sums: true };
        backend.build(&gradients, build, |part, _| check(part, &data, &gradients, &all)).unwrap();
        prop_assert_eq!(root.features().count(), in_use.iter().filter(|&&used| used).count());

        backend.split(0, 0, &Fork::Bins(Route::up_to(3, None, true)));
        let (left, right): (Vec<u32>, Vec<u32>) = (rows_of(&backend, 0), rows_of(&backend, 1));
        let (totals, into) = (&gradients.total(&left), &mut Histogram::default());
        let build = Build { leaf: 0, totals, into, parent: &mut root, subtract: true, keeps_sums };
        let both = |built: &mut HistogramPart, sibling: &mut HistogramPart| {
            check(built, &data, &gradients, &left);
            check(sibling, &data, &gradients, &right);
        };
        backend.build(&gradients, build, both).unwrap();
    }
}

#[test]
fn a_list_may_have_more_cells_than_two_bytes_can_name() {
    let (rows, columns, mut random) = (2000, 600, Random::new(1));
    let value = |_| f64::from(random.float() - 0.93).max(0.0);
    let mut params = Params::default();
    (params.min_data_in_bin, params.min_data_in_leaf) = (1, 1);
    let data = bin(
        &Vec::from_iter((0..rows * columns).map(value)),
        columns,
        &params,
    );
    let options = LayoutOptions {
        bundle: true,
        num_leaves: 2,
    };
    let mut backend =
        Backend::new(&data, &options, Arc::new(ForkJoinPool::new(Threads::ONE))).unwrap();
    let layout::Storage::List(list) = &backend.layout.units.last().unwrap().storage else {
        panic!("the columns are not listed");
    };
    assert!(matches!(list.quads, layout::Quads::Wide(_)));

    let values: Vec<f32> = (0..rows).map(|_| random.float()).collect();
    let gradients = backend.prepare(&values, None, 0.0, None).unwrap();
    let build = Build {
        leaf: 0,
        totals: &backend.start_tree(&gradients, None).unwrap(),
        into: &mut Histogram::default(),
        parent: &mut backend.use_features(&vec![true; columns], true),
        subtract: false,
        keeps_sums: true,
    };
    let all = Vec::from_iter(0..rows as u32);
    let inspect = |part: &mut _, _: &mut _| check(part, &data, &gradients, &all);
    assert!(
        !backend
            .build(&gradients, build, inspect)
            .unwrap()
            .is_empty()
    );
}

#[test]
fn runs_are_balanced_and_never_empty() {
    assert_eq!(balanced_runs(&[1.0; 6], 3), [0..2, 2..4, 4..6]);
    assert_eq!(balanced_runs(&[9.0, 1.0, 1.0], 2), [0..1, 1..3]);
    assert_eq!(balanced_runs(&[1.0, 1.0], 5), [0..1, 1..2]);
}
