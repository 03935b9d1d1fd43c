//! Grown trees against a plain search and against their own constraints.

use proptest::prelude::*;

use super::*;
use crate::backend::cpu::tests::{bin, mixed_values, setup};
use crate::collective::tests::{Channels, connect};
use crate::model::{Child, Place, Tree};
use crate::params::{GrowPolicy, MonotoneMethod, TreeLearner};
use crate::tree::{
    Condition, LeafQuery, LeafSplit, LeafStats, SearchResult, SplitFinder, SplitResults, StepSize,
    missing_bin,
};

const COLUMNS: usize = 8;

struct Problem {
    values: Vec<f64>,
    gradients: Vec<f32>,
    hessians: Option<Vec<f32>>,
}

impl Problem {
    fn new(rows: usize, seed: i32, varied_hessians: bool) -> Self {
        Self::with_columns(rows, COLUMNS, seed, varied_hessians)
    }

    fn with_columns(rows: usize, columns: usize, seed: i32, varied_hessians: bool) -> Self {
        let mut random = Random::new(seed);
        let values = mixed_values(rows, columns, &mut random);
        let mut gradient = |row: &[f64]| {
            let third = if row[2].is_nan() { 9.0 } else { row[2] };
            ((9.0 * row[0]).sin() * third / 5.0 + row[1] * row[6]) as f32 + random.float()
        };
        let gradients = values.chunks(columns).map(&mut gradient).collect();
        let hessians = varied_hessians.then(|| (0..rows).map(|_| 0.1 + random.float()).collect());
        Problem {
            values,
            gradients,
            hessians,
        }
    }

    fn grow(&self, params: &Params, threads: i32) -> (Dataset, Learner, GrownTree) {
        let data = bin(
            &self.values,
            self.values.len() / self.gradients.len(),
            params,
        );
        let pool = Arc::new(ForkJoinPool::new(Threads::new(threads)));
        let mut learner = Learner::new(&data, params, pool).unwrap();
        let (gradients, hessians) = (&self.gradients, self.hessians.as_deref());
        let grown = learner
            .grow(TreeInput {
                gradients,
                hessians,
                bag: None,
            })
            .unwrap();
        (data, learner, grown)
    }
}

/// The tree of each of three workers, of which the second has a single row.
fn grow_on_workers(problem: &Problem, data: &Dataset, params: &Params) -> Vec<Tree> {
    let grow = |link: Channels| {
        let rows = match params.tree_learner {
            TreeLearner::Feature => 0..data.num_rows(),
            _ => [0..700, 700..701, 701..data.num_rows()][link.rank()].clone(),
        };
        let mut own = data
            .subset(&rows.clone().map(|row| row as u32).collect::<Vec<_>>(), 1)
            .unwrap();
        let link = Arc::new(link);
        if params.tree_learner != TreeLearner::Feature {
            own.share_rows(link.clone(), std::slice::from_ref(&rows))
                .unwrap();
        }
        let mut learner =
            Learner::new(&own, params, Arc::new(ForkJoinPool::new(Threads::ONE))).unwrap();
        learner.join(link).unwrap();
        let hessians = problem
            .hessians
            .as_ref()
            .map(|hessians| &hessians[rows.clone()]);
        learner
            .grow(TreeInput {
                gradients: &problem.gradients[rows],
                hessians,
                bag: None,
            })
            .unwrap()
            .tree
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = connect(3)
            .into_iter()
            .map(|link| scope.spawn(|| grow(link)))
            .collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap())
            .collect()
    })
}

#[test]
fn dropping_to_one_thread_and_back_changes_no_tree() {
    let problem = Problem::new(13_000, 1, true);
    let (_, mut learner, first) = problem.grow(&Params::default(), 3);
    let input = TreeInput {
        gradients: &problem.gradients,
        hessians: problem.hessians.as_deref(),
        bag: None,
    };
    for is_serial in [true, false] {
        learner.pool.set_serial(is_serial);
        let meetings = learner.pool.meetings();
        assert_eq!(learner.grow(input).unwrap().tree, first.tree);
        assert_eq!(learner.pool.meetings() == meetings, is_serial);
    }
}

#[test]
fn workers_grow_the_tree_of_one_machine() {
    for learner in [TreeLearner::Data, TreeLearner::Feature, TreeLearner::Voting] {
        for (varied, in_batches) in [(false, false), (true, false), (false, true), (true, true)] {
            let mut params = Params::default();
            (params.tree_learner, params.num_leaves) = (learner, 12);
            match in_batches {
                true => params.grow_policy = GrowPolicy::Depthwise,
                false => params.feature_fraction_bynode = 0.8,
            }
            params.extra_trees = varied && !in_batches && learner != TreeLearner::Voting;
            let problem = Problem::new(2000, 5, varied);
            let (data, _, expected) = problem.grow(&params, 2);
            // There are so few features that voting elects them all.
            let trees = grow_on_workers(&problem, &data, &params);
            assert!(
                trees.iter().all(|tree| *tree == expected.tree),
                "{learner:?}, {varied}, {in_batches}"
            );
        }
    }
}

/// Asks for steps of some size, and records the size of each on its way to a back end.
struct Recorder<'a>(Box<dyn SplitFinder + 'a>, Vec<usize>, StepSize);

impl SplitFinder for Recorder<'_> {
    fn step_size(&self) -> StepSize {
        self.2
    }

    fn root(&self) -> Result<LeafStats> {
        self.0.root()
    }

    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        self.1.push(splits.len());
        self.0.split_leaves(splits)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        self.0.search_leaves(leaves)
    }

    fn left_side(&self, leaf: usize, feature: u32, condition: &Condition) -> Result<LeafStats> {
        self.0.left_side(leaf, feature, condition)
    }

    fn release(&mut self, leaf: usize) {
        self.0.release(leaf);
    }
}

/// A tree, the leaves of each step, and the rows of each of the tree's leaves.
type Recording = (Tree, Vec<usize>, Vec<Vec<u32>>);

fn record(problem: &Problem, learner: &mut Learner, size: StepSize) -> Recording {
    let input = TreeInput {
        gradients: &problem.gradients,
        hessians: problem.hessians.as_deref(),
        bag: None,
    };
    let (config, backend) = (&learner.config, &mut learner.backend);
    let finder = backend.start_tree(setup(input, config, false)).unwrap();
    let mut recorder = Recorder(finder, Vec::new(), size);
    let grown = tree::grow(
        config,
        &mut recorder,
        &mut learner.sampler,
        &mut learner.cutoff,
    );
    let (grown, steps) = (grown.unwrap(), recorder.1.clone());
    drop(recorder);
    let (tree, splits) = grown.tree.finish();
    if let Some(leaves) = grown.tree_leaves {
        backend.merge_leaves(&leaves, &BinTree::new(&tree, &splits, &config.data), None);
    }
    let rows = (0..tree.num_leaves()).map(|leaf| backend.leaf_rows(leaf).concat());
    let rows = rows.collect();
    (tree, steps, rows)
}

fn depth(tree: &Tree, child: Child) -> usize {
    match child.place() {
        Place::Leaf(_) => 0,
        Place::Node(node) => {
            1 + depth(tree, tree.nodes[node].left).max(depth(tree, tree.nodes[node].right))
        }
    }
}

#[test]
fn a_tree_takes_as_many_steps_as_it_is_deep() {
    let problem = Problem::new(4000, 3, true);
    for num_leaves in [31, 100] {
        let mut params = Params::default();
        (params.num_leaves, params.min_data_in_leaf) = (num_leaves, 5);
        let (_, mut learner, grown) = problem.grow(&params, 1);
        let one_by_one = record(&problem, &mut learner, StepSize::ONE_LEAF).1;
        assert_eq!(one_by_one, vec![1; num_leaves - 1]);
        let size = StepSize {
            max_leaves: usize::MAX,
            spare_rows: 0,
        };
        let [first, next] = [(); 2].map(|()| record(&problem, &mut learner, size).1);
        let depth = depth(&grown.tree, grown.tree.root());
        assert!(
            first.len().max(next.len()) <= depth + 1,
            "{first:?} {next:?}"
        );
        // The first tree has told the next what a split must gain.
        assert!(next.iter().sum::<usize>() <= num_leaves * 5 / 4, "{next:?}");
    }
}

#[test]
fn batches_of_leaves_grow_the_tree_of_single_leaves() {
    let problem = Problem::new(9000, 3, true);
    let grow = |tree_method, by_level| {
        let mut params = Params::default();
        (params.grow_policy, params.num_leaves) = (GrowPolicy::Depthwise, 13);
        (params.tree_method, params.feature_fraction_bylevel) = (tree_method, by_level);
        let (_, mut learner, _) = problem.grow(&params, 2);
        record(&problem, &mut learner, StepSize::ONE_LEAF)
    };
    for method in [TreeMethod::Hist, TreeMethod::Exact] {
        // A fraction that rounds to all the features still makes the grower go leaf by leaf.
        let (batched, single) = (grow(method, 1.0), grow(method, 0.999));
        assert_eq!((batched.1, single.1), (vec![1, 2, 4, 5], vec![1; 12]));
        assert_eq!(batched.0, single.0);
    }
}

/// The best gain of any threshold with unit hessians, trying each in turn.
fn plain_best_gain(data: &Dataset, gradients: &[f32], params: &Params) -> f64 {
    let gain = |rows: &[usize]| {
        let sum: f64 = rows.iter().map(|&row| f64::from(gradients[row])).sum();
        (sum.abs() - params.lambda_l1).max(0.0).powi(2) / (rows.len() as f64 + params.lambda_l2)
    };
    let all: Vec<usize> = (0..gradients.len()).collect();
    let mut best = 0.0f64;
    for feature in data.features() {
        for threshold in 0..feature.bins.num_bins() as u32 - 1 {
            for missing_left in [true, false] {
                let goes_left = |&&row: &&usize| match feature.column.get(row) {
                    bin if Some(bin) == missing_bin(&feature.bins) => missing_left,
                    bin => bin <= threshold,
                };
                let (left, right): (Vec<usize>, Vec<usize>) = all.iter().partition(goes_left);
                if left.len().min(right.len()) >= params.min_data_in_leaf {
                    best = best.max(gain(&left) + gain(&right) - gain(&all));
                }
            }
        }
    }
    best
}

/// Sweeps each constrained feature of some rows, and checks the direction of every step.
fn assert_monotone(tree: &Tree, leaf_values: &[f64], rows: &[f64], directions: &[i8]) {
    for (column, &direction) in directions.iter().enumerate() {
        let mut sweep: Vec<f64> = rows.iter().skip(column).step_by(COLUMNS).copied().collect();
        sweep.retain(|value| !value.is_nan());
        sweep.sort_by(f64::total_cmp);
        sweep.dedup();
        for row in rows.chunks(COLUMNS).take(150).filter(|_| direction != 0) {
            let output = |&value: &f64| {
                let leaf = tree.leaf_of(|other| if other == column { value } else { row[other] });
                leaf_values[leaf] * f64::from(direction)
            };
            assert!(
                sweep.iter().map(output).is_sorted(),
                "feature {column} at {row:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, failure_persistence: None, ..Default::default() })]

    #[test]
    fn speculation_changes_no_tree(
        (seed, varied, has_ties, is_monotone) in any::<(i32, bool, bool, bool)>(),
        (num_leaves, max_depth) in (2..70usize, prop::sample::select(vec![-1, 5])),
        max_leaves in prop::sample::select(vec![2, 7, usize::MAX]),
        spare_rows in prop::sample::select(vec![0, 100, usize::MAX]),
    ) {
        let mut params = Params::default();
        (params.num_leaves, params.max_depth, params.min_data_in_leaf) = (num_leaves, max_depth, 1);
        params.monotone_constraints = vec![i8::from(is_monotone); COLUMNS];
        let mut problem = Problem::new(if has_ties { 200 } else { 900 }, seed, varied && !has_ties);
        let (_, mut learner, _) = problem.grow(&params, 1);
        // Each tree's cutoff misleads the next.
        for scale in [1.0, 8.0, 1.0 / 64.0] {
            for gradient in &mut problem.gradients {
                *gradient = scale * if has_ties { (*gradient - 0.5).signum() } else { *gradient };
            }
            let (tree, _, rows) = record(&problem, &mut learner, StepSize::ONE_LEAF);
            let got = record(&problem, &mut learner, StepSize { max_leaves, spare_rows });
            prop_assert!(got.1.iter().sum::<usize>() < 4 * num_leaves);
            prop_assert_eq!((got.0, got.2), (tree, rows));
        }
    }

    #[test]
    fn the_root_takes_the_best_threshold(
        seed: i32,
        lambda_l1 in prop::sample::select(vec![0.0, 2.0]),
        lambda_l2 in 0.0..5.0,
        min_data_in_leaf in 1..60usize,
    ) {
        let mut params = Params::default();
        (params.lambda_l1, params.lambda_l2) = (lambda_l1, lambda_l2);
        params.min_data_in_leaf = min_data_in_leaf;
        let problem = Problem::new(300, seed, false);
        let (data, _, grown) = problem.grow(&params, 1);
        let expected = plain_best_gain(&data, &problem.gradients, &params);
        prop_assert!((f64::from(grown.tree.nodes[0].gain) / expected - 1.0).abs() < 1e-6);
    }

    #[test]
    fn estimates_change_no_tree(
        seed: i32,
        (varied, zero_as_missing) in any::<(bool, bool)>(),
        penalties in prop::sample::select(vec![(0.0, 0.0), (0.0, 3.0), (0.7, 0.5)]),
        (min_rows, min_gain) in (0..30usize, prop::sample::select(vec![0.0, 0.4])),
    ) {
        let mut params = Params::default();
        (params.lambda_l1, params.lambda_l2) = penalties;
        (params.min_data_in_leaf, params.min_gain_to_split) = (min_rows, min_gain);
        (params.zero_as_missing, params.num_leaves) = (zero_as_missing, 60);
        let mut problem = Problem::new(1500, seed, varied);
        // Three flags, each of which ties with the others.
        for row in problem.values.chunks_mut(COLUMNS) {
            let flag = f64::from(row[6] > 0.3);
            (row[3], row[5], row[7]) = (flag, 1.0 - flag, flag);
        }
        let estimated = problem.grow(&params, 1).2.tree;
        // Weights on features, even of 1, send each through the full search.
        params.feature_contri = vec![1.0; COLUMNS];
        prop_assert_eq!(estimated, problem.grow(&params, 1).2.tree);
    }

    #[test]
    fn feature_blocks_and_unkept_sums_change_no_tree(
        seed: i32,
        columns in prop::sample::select(vec![40, 400]),
        (varied, zero_as_missing) in any::<(bool, bool)>(),
        (lambda_l2, by_node) in prop::sample::select(vec![(0.0, 1.0), (2.0, 1.0), (0.0, 0.6)]),
        (min_rows, min_gain) in (0..30usize, prop::sample::select(vec![0.0, 0.4])),
        threads in 1..3,
    ) {
        let mut params = Params::default();
        (params.lambda_l2, params.feature_fraction_bynode) = (lambda_l2, by_node);
        (params.min_data_in_leaf, params.min_gain_to_split) = (min_rows, min_gain);
        (params.zero_as_missing, params.num_leaves) = (zero_as_missing, 12);
        let problem = Problem::with_columns(700, columns, seed, varied);
        let in_blocks = problem.grow(&params, threads).2.tree;
        params.feature_contri = vec![1.0; columns];
        prop_assert_eq!(in_blocks, problem.grow(&params, 3).2.tree);
    }

    #[test]
    fn exact_and_approximate_trees_route_rows_as_they_were_grown(seed: i32, is_exact: bool) {
        let tree_method = if is_exact { TreeMethod::Exact } else { TreeMethod::Approx };
        let mut params = Params::default();
        (params.tree_method, params.num_leaves) = (tree_method, 20);
        let problem = Problem::new(900, seed, true);
        let (data, mut learner, grown) = problem.grow(&params, 2);
        learner.merge_leaves(&grown.bin_tree, None);
        let mut leaves = vec![0; 900];
        grown.bin_tree.leaves(&data, &mut leaves, &learner.pool);
        for leaf in 0..grown.tree.num_leaves() {
            for row in learner.leaf_rows(leaf).flatten().map(|&row| row as usize) {
                let by_value = grown.tree.leaf_of(|column| problem.values[row * COLUMNS + column]);
                prop_assert_eq!((by_value, leaves[row] as usize), (leaf, leaf));
            }
        }
    }

    #[test]
    fn threads_layout_and_pool_size_change_nothing(seed: i32, varied: bool, zero_as_missing: bool) {
        let mut params = Params::default();
        (params.zero_as_missing, params.num_leaves) = (zero_as_missing, 40);
        let problem = Problem::new(13_000, seed, varied);
        let (data, mut learner, expected) = problem.grow(&params, 1);
        (params.enable_bundle, params.histogram_pool_size) = (false, 0.03);
        prop_assert_eq!(&problem.grow(&params, 3).2.tree, &expected.tree);

        let bin_tree = BinTree::from_tree(&expected.tree, &data).unwrap();
        let (mut leaves, mut scores) = (vec![0; 13_000], vec![0.0; 13_000]);
        bin_tree.leaves(&data, &mut leaves, &learner.pool);
        let numbers: Vec<f64> = (0..expected.tree.num_leaves()).map(|leaf| leaf as f64).collect();
        learner.add_leaf_values(&numbers, &mut scores);
        for (row, values) in problem.values.chunks(COLUMNS).enumerate() {
            let leaf = expected.tree.leaf_of(|column| values[column]);
            prop_assert_eq!((leaves[row] as usize, scores[row]), (leaf, leaf as f64));
        }
    }

    #[test]
    fn monotone_constraints_hold_with_missing_values(
        seed: i32,
        directions in prop::collection::vec(-1..=1i8, COLUMNS),
        method in prop::sample::select(
            vec![MonotoneMethod::Basic, MonotoneMethod::Intermediate, MonotoneMethod::Advanced]
        ),
    ) {
        let mut params = Params::default();
        (params.num_leaves, params.min_data_in_leaf) = (80, 3);
        params.monotone_constraints.clone_from(&directions);
        params.monotone_constraints_method = method;
        let problem = Problem::new(1200, seed, true);
        let (_, learner, grown) = problem.grow(&params, 2);
        let grown_values: Vec<f64> = grown.tree.leaves.iter().map(|leaf| leaf.value).collect();
        assert_monotone(&grown.tree, &grown_values, &problem.values, &directions);

        let mut values = grown_values.clone();
        learner.enforce_monotone(&grown, &mut values);
        prop_assert_eq!(&values, &grown_values);
        values.reverse();
        learner.enforce_monotone(&grown, &mut values);
        assert_monotone(&grown.tree, &values, &problem.values, &directions);
    }
}
