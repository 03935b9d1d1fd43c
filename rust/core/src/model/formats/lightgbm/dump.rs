//! The JSON of LightGBM's `dump_model`.

use super::names::write_labels;
use super::write::whole_importances;
use crate::Result;
use crate::model::formats::SaveOptions;
use crate::model::formats::json::{write_each, write_field, write_text};
use crate::model::formats::numbers::Number;
use crate::model::table::finite;
use crate::model::{Child, FeatureInfo, Model, Place, Tree, TreeSplit};

pub fn dump(model: &Model, options: SaveOptions) -> Result<String> {
    let names = &model.split_feature_names();
    let mut text = String::from(r#"{"name": "tree", "version": "v4""#);
    let out = &mut text;
    write_field(out, "num_class", model.num_class);
    write_field(out, "num_tree_per_iteration", model.trees_per_iteration);
    write_field(out, "label_index", model.label_index);
    write_field(out, "max_feature_idx", model.num_features() as i64 - 1);
    if let Some(objective) = model.link.line() {
        out.push_str(r#", "objective": "#);
        write_text(out, &objective);
    }
    out.extend([r#", "average_output": "#, &model.average_output.to_string()]);
    if !model.base_scores.is_empty() {
        write_list(out, "base_scores", &model.base_scores);
    }
    out.push_str(r#", "feature_names": "#);
    write_each(out, "[]", names, |out, name| write_text(out, name));
    let mut constraints = model.monotone_constraints.clone();
    if !constraints.is_empty() {
        constraints.resize(names.len(), 0);
    }
    write_list(out, "monotone_constraints", &constraints);
    out.push_str(r#", "feature_infos": "#);
    let infos = names.iter().zip(&model.feature_infos);
    let used = infos.filter(|(_, info)| **info != FeatureInfo::Unused);
    write_each(out, "{}", used, write_feature_info);
    out.push_str(r#", "tree_info": "#);
    let trees = model.tree_range(options.rounds);
    write_each(out, "[]", trees, |out, index| {
        write_tree(out, index, &model.trees[index]);
    });
    out.push_str(r#", "feature_importances": "#);
    let importances = whole_importances(model, options)?;
    write_each(out, "{}", importances, |out, (feature, importance)| {
        write_text(out, &names[feature]);
        out.push_str(": ");
        importance.write(out);
    });
    out.push_str(r#", "pandas_categorical": "#);
    write_labels(out, &model.schema);
    Ok(text + "}")
}

fn write_list<T: Number>(out: &mut String, key: &str, values: &[T]) {
    out.extend([", \"", key, "\": "]);
    write_each(out, "[]", values, |out, value| value.write(out));
}

fn write_feature_info(out: &mut String, (name, info): (&String, &FeatureInfo)) {
    let (min, max, codes) = match info {
        FeatureInfo::Range { min, max } => (*min, *max, &[][..]),
        FeatureInfo::Categories(codes) => {
            let end = |code: Option<&i32>| code.copied().map_or(0.0, f64::from);
            (end(codes.iter().min()), end(codes.iter().max()), &codes[..])
        }
        FeatureInfo::Unused => (0.0, 0.0, &[][..]),
    };
    write_text(out, name);
    out.push_str(r#": {"min_value": "#);
    finite(min).write(out);
    write_field(out, "max_value", finite(max));
    write_list(out, "values", codes);
    out.push('}');
}

fn write_tree(out: &mut String, index: usize, tree: &Tree) {
    enum Step {
        Visit(Child),
        Write(&'static str),
    }
    let categorical = tree.nodes.iter().filter(|node| node.rule.is_categorical());
    out.push_str(r#"{"tree_index": "#);
    index.write(out);
    write_field(out, "num_leaves", tree.num_leaves());
    write_field(out, "num_cat", categorical.count());
    write_field(out, "shrinkage", finite(tree.shrinkage));
    out.push_str(r#", "tree_structure": "#);
    let mut steps = vec![Step::Write("}"), Step::Visit(tree.root())];
    while let Some(step) = steps.pop() {
        match step {
            Step::Write(text) => out.push_str(text),
            Step::Visit(child) => match child.place() {
                Place::Leaf(leaf) => write_leaf(out, tree, leaf),
                Place::Node(node) => {
                    open_node(out, tree, node);
                    steps.extend([
                        Step::Write("}"),
                        Step::Visit(tree.nodes[node].right),
                        Step::Write(r#", "right_child": "#),
                        Step::Visit(tree.nodes[node].left),
                    ]);
                }
            },
        }
    }
}

/// Writes a node up to the place of its left child.
fn open_node(out: &mut String, tree: &Tree, index: usize) {
    let node = &tree.nodes[index];
    let split = TreeSplit::of(node);
    out.push_str(r#"{"split_index": "#);
    index.write(out);
    write_field(out, "split_feature", node.feature);
    write_field(out, "split_gain", finite(node.gain.into()));
    if let Some(threshold) = split.threshold {
        write_field(out, "threshold", threshold);
        out.push_str(r#", "decision_type": "<=""#);
    }
    if let Some(codes) = &split.categories {
        out.extend([r#", "threshold": ""#, codes, r#"", "decision_type": "==""#]);
    }
    let default_left = split.missing_goes_left.to_string();
    out.extend([r#", "default_left": "#, &default_left]);
    out.extend([r#", "missing_type": ""#, split.missing_type, "\""]);
    write_field(out, "internal_value", finite(node.value));
    write_field(out, "internal_weight", finite(node.weight));
    write_field(out, "internal_count", node.count);
    out.push_str(r#", "left_child": "#);
}

fn write_leaf(out: &mut String, tree: &Tree, index: usize) {
    let leaf = &tree.leaves[index];
    if tree.nodes.is_empty() {
        out.push_str(r#"{"leaf_value": "#);
        finite(leaf.value).write(out);
    } else {
        out.push_str(r#"{"leaf_index": "#);
        index.write(out);
        write_field(out, "leaf_value", finite(leaf.value));
        write_field(out, "leaf_weight", finite(leaf.weight));
    }
    write_field(out, "leaf_count", leaf.count);
    if let Some(linear) = &tree.linear {
        write_field(out, "leaf_const", finite(linear[index].constant));
        write_list(out, "leaf_features", &linear[index].features);
        write_list(out, "leaf_coeff", &linear[index].coefficients);
    }
    out.push('}');
}
