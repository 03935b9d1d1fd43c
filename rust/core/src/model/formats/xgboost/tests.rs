use proptest::prelude::*;

use super::flat::threshold_below;
use super::*;
use crate::data::MissingType;
use crate::model::testing::{FEATURES, any_tree, chain, model_of};
use crate::model::{LinearLeaf, Rule, SaveOptions, Tree};

fn file_of(model: &Model, as_json: bool) -> Result<Vec<u8>> {
    write(model, &Annotations::of(model), as_json)
}

/// A stump as XGBoost 1.x wrote it: boolean flags, one base score, and a pruned pair of nodes.
const OLD_FILE: &str = include_str!("../fixtures/xgboost_1.json");

fn without_zero_missing(mut tree: Tree) -> Tree {
    for node in &mut tree.nodes {
        if let Rule::Numerical { missing, .. } = &mut node.rule
            && *missing == MissingType::Zero
        {
            *missing = MissingType::NaN;
        }
    }
    tree
}

/// Two rounds of three outputs and two parallel trees.
fn any_forest() -> impl Strategy<Value = Model> {
    prop::collection::vec(any_tree().prop_map(without_zero_missing), 12).prop_map(|trees| Model {
        link: crate::objective::Link::from_xgboost("multi:softprob", 3, &[]).unwrap(),
        trees_per_iteration: 3,
        num_class: 3,
        num_parallel_tree: 2,
        base_scores: vec![0.1, 0.2, -0.3],
        ..model_of(trees, FEATURES)
    })
}

fn refusal(model: &Model) -> String {
    file_of(model, true).unwrap_err().to_string()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_threshold_routes_as_single_precision_does(condition: f32, steps in -3..=3_i64) {
        let threshold = threshold_below(condition);
        let near = f64::from_bits(threshold.to_bits().wrapping_add_signed(steps));
        for value in [near, condition.into(), condition.next_down().into()] {
            prop_assert_eq!(value <= threshold, (value as f32) < condition);
        }
    }

    #[test]
    fn files_restore_the_rounded_model(model in any_forest()) {
        let expected = rounded(&model).unwrap();
        prop_assert_eq!(&rounded(&expected).unwrap(), &expected);
        let text = expected.to_text(SaveOptions::default()).unwrap();
        prop_assert_eq!(&Model::from_bytes(text.as_bytes()).unwrap(), &expected);
        for as_json in [true, false] {
            let loaded = Model::from_bytes(&file_of(&model, as_json).unwrap()).unwrap();
            prop_assert_eq!(&loaded.trees, &expected.trees);
            prop_assert_eq!(&loaded.base_scores, &expected.base_scores);
        }
    }

    #[test]
    fn rounding_keeps_the_route_of_single_precision_rows(
        model in any_forest(),
        row in prop::array::uniform4(prop_oneof![4 => -1.0..5.0_f32, 1 => Just(f32::NAN)]),
    ) {
        let row = row.map(f64::from);
        for (before, after) in model.trees.iter().zip(rounded(&model).unwrap().trees) {
            prop_assert_eq!(f64::from(before.predict(&row) as f32), after.predict(&row));
        }
    }

    #[test]
    fn json_dumps_parse(model in any_forest()) {
        let dump = XgboostModel::new(&model).unwrap().dump(Vec::new(), DumpFormat::Json, true, Some(0));
        let dump = dump.unwrap().remove(0);
        serde_json::from_str::<serde_json::Value>(&dump).unwrap();
        prop_assert_eq!(dump.matches("\"leaf\"").count(), model.trees[0].num_leaves());
    }
}

#[test]
fn an_old_file_loads() {
    let model = Model::from_bytes(OLD_FILE.as_bytes()).unwrap();
    let scores = [0.25, 0.5, f64::NAN].map(|value| model.trees[0].predict(&[value]));
    assert_eq!(scores, [-1.0, 2.0, -1.0]);
    assert_eq!(
        (model.base_scores[0], model.trees[0].num_leaves()),
        (0.0, 2)
    );
}

#[test]
fn dart_weights_inside_the_forest_scale_its_leaves() {
    let file = OLD_FILE.replace(r#""tree_info""#, r#""weight_drop":[5E-1],"tree_info""#);
    let model = Model::from_bytes(file.as_bytes()).unwrap();
    assert_eq!(model.trees[0].predict(&[1.0]), 1.0);
}

#[test]
fn a_short_file_with_millions_of_features_takes_no_room_for_them() {
    let file = OLD_FILE.replace(r#""num_feature":"1""#, r#""num_feature":"60000000""#);
    let model = Model::from_bytes(file.as_bytes()).unwrap();
    assert_eq!(
        (model.num_features(), model.feature_infos.len()),
        (60_000_000, 0)
    );
}

#[test]
fn damage_is_named() {
    let edits = [
        ("[1,-1,-1,-1,-1]", "[0,-1,-1,-1,-1]", "cycle"),
        ("[1,-1,-1,-1,-1]", "[9,-1,-1,-1,-1]", "out of range"),
        ("[1,-1,-1,-1,-1]", "[1,-1,-1]", "for 3 nodes"),
        ("[0,0,0,2147483647,", "[1,0,0,2147483647,", "feature 1"),
        ("[5E-1,-1E0,", "[NaN,-1E0,", "threshold"),
        ("[5E-1,-1E0,", "[5E-1,Infinity,", "not finite"),
        (r#""tree_info":[0]"#, r#""tree_info":[1]"#, "tree_info"),
        (
            r#""num_trees":"1""#,
            r#""num_trees":"2""#,
            "number of trees",
        ),
        (
            r#""base_score":"5E-1""#,
            r#""base_score":"1""#,
            "base_score",
        ),
        (
            r#"_vector":"0""#,
            r#"_vector":"2""#,
            "2 values in each leaf",
        ),
        ("binary:logistic", "binary:guess", "binary:guess"),
    ];
    for (sound, damaged, cause) in edits {
        assert!(OLD_FILE.contains(sound), "{sound}");
        let error = Model::from_bytes(OLD_FILE.replace(sound, damaged).as_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{damaged}: {error}");
    }
}

#[test]
fn a_truncated_file_is_refused() {
    for as_json in [true, false] {
        let whole = file_of(&model_of(vec![chain(2)], 1), as_json).unwrap();
        assert!((0..whole.len()).all(|length| Model::from_bytes(&whole[..length]).is_err()));
    }
}

#[test]
fn deep_nesting_is_refused() {
    for start in ["{\"a\":", "{i\x01a"] {
        assert!(Model::from_bytes((start.to_owned() + &"[".repeat(100_000)).as_bytes()).is_err());
    }
}

#[test]
fn what_xgboost_cannot_express_is_refused_by_name() {
    let mut model = model_of(vec![chain(1)], 1);
    model.trees[0].nodes[0].rule = Rule::Numerical {
        threshold: 1.0,
        default_left: false,
        missing: MissingType::Zero,
    };
    assert!(refusal(&model).contains("zero_as_missing"));
    model.trees[0].linear = Some(vec![LinearLeaf::default(); 2]);
    assert!(refusal(&model).contains("linear_tree"));
    model.link = crate::objective::Link::parse("regression sqrt").unwrap();
    assert!(refusal(&model).contains("regression sqrt"));
}
