//! What crosses between the host and the device, and how often the host waits.

use super::{Case, Problem, on_device};
use crate::backend::gpu::{TRAFFIC, Traffic};
use crate::model::{Child, Place, Tree};
use crate::train::{Set, Trainer};

const ROUNDS: usize = 4;

/// The traffic of a fit with validation after its first round, which has the upload, and its trees.
fn traffic_of(problem: &Problem, settings: &str) -> (Traffic, Vec<Tree>) {
    let params = super::params(&format!("{settings} {}", on_device()));
    let mut data = problem.dataset(&params, None);
    let weights = Vec::from_iter((0..data.num_rows()).map(|row| (1 + row % 2) as f64));
    data.set_field("weight", Some(&weights), 1).unwrap();
    let mut trainer = Trainer::new(data, params, None).unwrap();
    let valid = problem.dataset(trainer.params(), trainer.dataset(Set::Train));
    trainer.add_valid("valid", valid).unwrap();
    for round in 0..=ROUNDS {
        trainer.step().unwrap();
        trainer.evaluate_all(true).unwrap();
        if round == 0 {
            TRAFFIC.take();
        }
    }
    let first_round = trainer.num_outputs();
    (
        TRAFFIC.take(),
        trainer.into_model().trees.split_off(first_round),
    )
}

fn depth(tree: &Tree, child: Child) -> usize {
    match child.place() {
        Place::Leaf(_) => 0,
        Place::Node(node) => {
            let node = &tree.nodes[node];
            1 + depth(tree, node.left).max(depth(tree, node.right))
        }
    }
}

#[test]
fn nothing_with_a_value_for_each_row_crosses() {
    let cases: [Case; 4] = [
        (
            "objective=regression bagging_fraction=0.5 bagging_freq=1",
            |y| y,
        ),
        (
            "objective=binary metric=binary_logloss,auc neg_bagging_fraction=0.5 bagging_freq=1",
            |y| f64::from(y > 2.5),
        ),
        (
            "objective=multiclass num_class=3 feature_fraction=0.8",
            |y| (y / 2.0).floor(),
        ),
        ("objective=poisson monotone_constraints=1,0,0,0", f64::floor),
    ];
    for (settings, label) in cases {
        // Both fits have the same shape of tree, so only their rows differ.
        let [few, many] = [2_000, 20_000].map(|rows| {
            let problem = Problem::new(rows, 1).relabelled(label);
            let (traffic, trees) = traffic_of(&problem, &format!("{settings} max_depth=2"));
            assert!(trees.iter().all(|tree| tree.num_leaves() == 4));
            traffic.bytes
        });
        assert_eq!(few, many, "{settings}");
    }
}

#[test]
fn long_steps_are_checked_on_the_device() {
    let problem = Problem::new(20_000, 1).relabelled(|y| f64::from(y > 2.5));
    let (traffic, _) = traffic_of(&problem, "objective=binary max_depth=2 learning_rate=3");
    assert!(traffic.kernels.contains("leaf_losses"));
    assert!(traffic.bytes < 20_000, "{traffic:?}");
}

#[test]
fn other_objectives_send_only_scores_and_gradients() {
    let (traffic, _) = traffic_of(&Problem::new(20_000, 1), "objective=fair metric=l2");
    assert_eq!(
        traffic.bytes / (ROUNDS * 20_000),
        size_of::<(f64, [f32; 2])>()
    );
}

#[test]
fn the_host_waits_about_once_a_level() {
    let problem = Problem::new(6_000, 1);
    for shape in [
        "num_leaves=31",
        "num_leaves=127",
        "num_leaves=64 max_depth=6 grow_policy=depthwise",
    ] {
        let (traffic, trees) = traffic_of(&problem, &format!("{shape} metric=none"));
        let levels: usize = trees.iter().map(|tree| depth(tree, Child::node(0))).sum();
        // The root's sums and its search take one each, and a level may be split in vain.
        assert!(
            traffic.waits <= levels + 3 * ROUNDS,
            "{shape}: {levels} levels, {traffic:?}"
        );
    }
}
