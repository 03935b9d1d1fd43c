//! The back end against plain loops over the rows.

use proptest::prelude::*;

use super::histogram::{BlockHistogram, FeatureHistogram, HistogramPart, Visitor};
use super::*;
use crate::backend::{BinRule, TreeInput, set_bits};
use crate::data::Table;
use crate::dataset::{Dataset, DatasetOptions};
use crate::params::Params;
use crate::random::Random;
use crate::simd::Level;
use crate::threads::Threads;
use crate::tree::missing_bin;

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
    gradients: &'a RoundedGradients<'a>,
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

    fn block(&mut self, histogram: BlockHistogram<'_>, kept: u8) -> u8 {
        for lane in set_bits(kept) {
            let position = histogram.block.features[lane];
            let num_bins = self.data.features()[position as usize].bins.num_bins() as u32;
            self.single(position, histogram.extract(lane, num_bins, &mut Vec::new()));
        }
        kept
    }
}

fn check(part: &mut HistogramPart, data: &Dataset, gradients: &RoundedGradients<'_>, rows: &[u32]) {
    part.visit_and_retain(
        gradients.layers(),
        &mut Checker {
            data,
            gradients,
            rows,
        },
    );
}

fn backend_for(config: &TreeConfig, threads: i32) -> CpuBackend {
    let pool = Arc::new(ForkJoinPool::new(Threads::new(threads)));
    let layout = Arc::new(Layout::new(config, &pool).unwrap());
    CpuBackend::new(config, &layout, &pool).unwrap()
}

pub fn setup<'a>(input: TreeInput<'a>, config: &'a TreeConfig, counts_rows: bool) -> TreeSetup<'a> {
    TreeSetup {
        input,
        config,
        features: vec![true; config.features.len()].into(),
        costs: None,
        counts_rows,
        histogram_bytes: usize::MAX,
    }
}

/// Builds the root's histogram, and checks it against these rows.
fn checked_root(tree: &mut CpuTree<'_>, rows: &[u32]) -> Histogram {
    let (build, data) = (
        Build::new(tree.cpu.partition.rows(0), &tree.gradients, tree.root.sums),
        &tree.setup.config.data,
    );
    let (mut built, mut features) = (
        Histogram::default(),
        tree.cpu.builder.all_features().without_sums(),
    );
    let check = |part: &mut _, _: &mut _| check(part, data, build.gradients, rows);
    (tree
        .cpu
        .builder
        .build(&build, &mut built, &mut features, check))
    .unwrap();
    built
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn histograms_equal_plain_sums(
        (rows, columns) in prop::sample::select(vec![(40, 7), (900, 150), (9000, 4), (13_000, 60), (2000, 400), (140_000, 3)]),
        max_bin in prop::sample::select(vec![15, 255, 700]),
        (bundle, zero_as_missing, uses_blocks, keeps_sums) in any::<(bool, bool, bool, bool)>(),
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
        (params.min_data_in_leaf, params.enable_bundle, params.num_leaves) = (1, bundle, 2);
        let data = bin(&mixed_values(rows, columns, &mut random), columns, &params);
        let [gradients, hessians] = [0.5, 0.0].map(|centre| {
            (0..rows).map(|_| (random.float() - centre) / 3.0).collect::<Vec<f32>>()
        });
        let mut bag = Bag::empty(rows).unwrap();
        (0..rows).filter(|_| random.float() < 0.7).for_each(|row| bag.insert(row));
        let in_use: Arc<[bool]> = data.features().iter().map(|_| random.float() < 0.8).collect();

        let config = TreeConfig::new(&data, &params, rows, None).unwrap();
        let mut backend = backend_for(&config, threads);
        let input = TreeInput { gradients: &gradients, hessians: Some(&hessians), bag: Some(&bag) };
        let mut tree = CpuTree::start(&mut backend, setup(input, &config, counts_rows), None).unwrap();
        let rows_of = |tree: &CpuTree, leaf| tree.cpu.partition.rows(leaf).flatten().copied().collect();
        let all: Vec<u32> = rows_of(&tree, 0);
        prop_assert!(all.iter().map(|&r| r as usize).eq((0..rows).filter(|&r| bag.contains(r))));

        tree.cpu.builder.use_features(&in_use, uses_blocks && tree.gradients.layers().len() == 1);
        let mut parent = checked_root(&mut tree, &all);
        prop_assert_eq!(parent.features().count(), in_use.iter().filter(|&&used| used).count());

        let rule = SplitRule::Bins(BinRule::Threshold { threshold: 3, flipped: None });
        tree.cpu.partition.split([(0, 0, rule)].into_iter());
        let (left, right): (Vec<u32>, Vec<u32>) = (rows_of(&tree, 0), rows_of(&tree, 1));
        let mut build = Build::new(tree.cpu.partition.rows(0), &tree.gradients, tree.gradients.total(&left));
        (build.subtracts, build.keeps_sums) = (true, keeps_sums);
        let both = |built: &mut HistogramPart, sibling: &mut HistogramPart| {
            check(built, &data, build.gradients, &left);
            check(sibling, &data, build.gradients, &right);
        };
        tree.cpu.builder.build(&build, &mut Histogram::default(), &mut parent, both).unwrap();
    }
}

#[test]
fn a_sparse_group_may_have_more_cells_than_two_bytes_can_name() {
    let (rows, columns, mut random) = (2000, 600, Random::new(1));
    let values =
        Vec::from_iter((0..rows * columns).map(|_| f64::from(random.float() - 0.93).max(0.0)));
    let mut params = Params::default();
    (
        params.min_data_in_bin,
        params.min_data_in_leaf,
        params.num_leaves,
    ) = (1, 1, 2);
    let config = TreeConfig::new(&bin(&values, columns, &params), &params, rows, None).unwrap();
    let layout = Layout::new(&config, &ForkJoinPool::new(Threads::ONE)).unwrap();
    let layout::Storage::Sparse(group) = &layout.groups.last().unwrap().storage else {
        panic!("the columns are not sparse");
    };
    assert!(matches!(group.quads, layout::Quads::Wide(_)));

    let gradients = &Vec::from_iter((0..rows).map(|_| random.float()));
    let input = TreeInput {
        gradients,
        hessians: None,
        bag: None,
    };
    let mut backend = backend_for(&config, 1);
    let mut tree = CpuTree::start(&mut backend, setup(input, &config, false), None).unwrap();
    let histogram = checked_root(&mut tree, &Vec::from_iter(0..rows as u32));
    assert_eq!(histogram.features().count(), columns);
}
