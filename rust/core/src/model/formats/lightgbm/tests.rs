use proptest::prelude::*;

use crate::data::{Label, MissingType, NameOrigin, Schema};
use crate::model::testing::{any_model, chain, model_of};
use crate::model::{Model, Rounds, Rule, SaveOptions};

/// A file that the first release wrote. It must load in every later one.
const VERSION_1: &str = include_str!("../fixtures/version_1.txt");
/// The layout of LightGBM 2.0: no sizes, weights, end marker or parameters.
const LIGHTGBM_2: &str = include_str!("../fixtures/lightgbm_2.txt");

fn text_of(model: &Model) -> String {
    model.to_text(SaveOptions::default()).unwrap()
}

fn load(text: &str) -> Model {
    Model::from_bytes(text.as_bytes()).unwrap()
}

fn refusal(text: &str) -> String {
    Model::from_bytes(text.as_bytes()).unwrap_err().to_string()
}

fn raw_score(model: &Model, row: &[f64]) -> f64 {
    model.trees.iter().map(|tree| tree.predict(row)).sum()
}

proptest! {
    #[test]
    fn text_restores_a_model_exactly(model in any_model()) {
        let text = text_of(&model);
        prop_assert_eq!(&load(&text), &model);
        prop_assert_eq!(&load(&text.replace('\n', "\r\n")), &model);
    }

    #[test]
    fn dumps_are_json_with_the_true_names(model in any_model()) {
        let dump = model.to_json(SaveOptions::default()).unwrap();
        let dump: serde_json::Value = serde_json::from_str(&dump).unwrap();
        prop_assert_eq!(&dump["feature_names"], &serde_json::json!(model.schema.names()));
        prop_assert_eq!(dump["tree_info"].as_array().unwrap().len(), model.trees.len());
    }
}

#[test]
fn the_first_version_of_the_format_loads_whole() {
    let model = load(VERSION_1);
    assert_eq!(model.schema.names(), ["dist, km", "a=b", "colour"]);
    assert_eq!(model.schema.name_origin(), NameOrigin::Columns);
    let labels = ["red".into(), "grün".into(), Label::Int(3)];
    assert_eq!(**model.schema.labels(2).unwrap(), labels);
    assert_eq!(model.parameter("num_leaves"), Some("3"));
    assert_eq!(model.parameter("grow_policy"), Some("depthwise"));
    assert_eq!(model.resume.last, [1, u64::MAX]);
    assert_eq!(raw_score(&model, &[0.0, 0.0, 1.0]), 0.75);
    assert_eq!(raw_score(&model, &[2.0, 0.0, 1.0]), 2.25);
    assert_eq!(raw_score(&model, &[f64::NAN, 0.0, 0.0]), -0.75);
}

#[test]
fn an_early_lightgbm_file_loads() {
    let model = load(LIGHTGBM_2);
    assert_eq!(model.schema.name_origin(), NameOrigin::Generated);
    assert_eq!(raw_score(&model, &[0.0, 9.0]), -0.25);
    assert_eq!(raw_score(&model, &[1.0, 9.0]), 0.5);
}

#[test]
fn a_truncated_file_is_refused() {
    let whole = VERSION_1.trim_end().as_bytes();
    for length in 0..whole.len() {
        assert!(Model::from_bytes(&whole[..length]).is_err(), "{length}");
    }
}

#[test]
fn damage_is_named() {
    let edits = [
        ("left_child=-1 -2", "left_child=0 -2", "tree 0: node 0"),
        ("left_child=-1 -2", "left_child=-9 -2", "out of range"),
        ("left_child=-1 -2", "left_child=-2 -2", "shared"),
        ("split_feature=2 0", "split_feature=3 0", "feature 3"),
        ("split_feature=2 0", "split_feature=-1 0", "split_feature"),
        ("threshold=0 1.5", "threshold=1 1.5", "set of categories"),
        ("threshold=0 1.5", "threshold=0 nan", "threshold"),
        ("decision_type=1 10", "decision_type=1 14", "decision_type"),
        ("num_leaves=3", "num_leaves=4000000000", "leaf_value has 3"),
        ("num_leaves=3", "num_leaves=0", "no leaves"),
        ("leaf_value=0.25", "leaf_value=inf", "not finite"),
        ("cat_boundaries=0 1", "cat_boundaries=0 9", "cat_threshold"),
        ("max_feature_idx=2", "max_feature_idx=3", "feature_names"),
        ("max_feature_idx=2", "max_feature_idx=-2", "max_feature_idx"),
        ("iteration=1", "iteration=0", "outputs"),
        ("iteration=1", "iteration=2", "outputs"),
        ("objective=regression", "objective=guess", "guess"),
        ("\"version\":1", "\"version\":3", "upgrade leafwise"),
        ("features\":[2]", "features\":[3]", "category labels"),
        ("Tree=1\n", "", "2 trees but holds 1"),
    ];
    for (sound, damaged, cause) in edits {
        assert!(VERSION_1.contains(sound), "{sound}");
        let message = refusal(&VERSION_1.replacen(sound, damaged, 1));
        assert!(message.contains(cause), "{damaged}: {message}");
    }
}

#[test]
fn nodes_out_of_order_are_renumbered_and_cycles_refused() {
    let with_children = |left: &str, right: &str| {
        text_of(&model_of(vec![chain(3)], 1))
            .replace("left_child=-1 -2 -3", &format!("left_child={left}"))
            .replace("right_child=1 2 -4", &format!("right_child={right}"))
    };
    let tree = &load(&with_children("-1 -2 -3", "2 -4 1")).trees[0];
    assert_eq!((tree.nodes[0].right.0, tree.nodes[1].right.0), (1, 2));
    assert_eq!([0.0, 1.0, 9.0].map(|x| tree.predict(&[x])), [0.0, 2.0, 3.0]);
    assert!(refusal(&with_children("-1 -2 -3", "-4 2 1")).contains("cycle"));
}

#[test]
fn a_very_deep_tree_needs_no_stack() {
    let work = || {
        let model = model_of(vec![chain(20_000)], 1);
        assert_eq!(load(&text_of(&model)), model);
        assert!(model.to_json(SaveOptions::default()).unwrap().len() > 20_000);
        let depths = model.tree_table(Rounds::ALL).map(|row| row.depth);
        assert_eq!(depths.max(), Some(20_000));
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_huge_category_code_makes_a_small_file_that_lightgbm_refuses() {
    let mut tree = chain(1);
    tree.nodes[0].rule = Rule::Categorical {
        categories: vec![1, i32::MAX as u32 - 1],
        missing: MissingType::None,
        default_left: false,
    };
    let model = model_of(vec![tree], 1);
    let text = text_of(&model);
    assert!(text.len() < 1000 && text.contains("objective=needs_leafwise"));
    assert_eq!(load(&text), model);
}

#[test]
fn header_names_are_plain_and_distinct() {
    let mut model = model_of(Vec::new(), 4);
    let names = ["a b", "a_b", "", "a:b"].map(String::from).to_vec();
    model.schema = Schema::named(names, NameOrigin::Given).unwrap();
    assert!(text_of(&model).contains("\nfeature_names=a_b_0 a_b _2 a_b_3\n"));
}

#[test]
fn infinite_labels_survive() {
    let mut model = model_of(Vec::new(), 1);
    let labels = [f64::NEG_INFINITY, 1.0, f64::INFINITY].map(Label::Float);
    model.schema.set_labels(0, labels.into_iter().collect());
    assert_eq!(load(&text_of(&model)), model);
}
