//! Writes a model as text.

use super::additions::{self, Additions, fits_block};
use super::fields::write_line;
use super::names::{plain_names, write_labels};
use super::tree::{self, Sets};
use super::{END_OF_PARAMETERS, END_OF_TREES, LABELS, NEEDS_LEAFWISE, PARAMETERS};
use crate::Result;
use crate::model::formats::{SaveOptions, map_trees, numbers};
use crate::model::{FeatureInfo, Model, Rule, Tree, best_score};

/// The most words of category bits in a file (32 MB of text or more), unless they are well filled.
const MAX_SPARSE_WORDS: usize = 1 << 24;

pub fn write(model: &Model, options: SaveOptions) -> Result<String> {
    let trees = model.trees_of(options.rounds);
    let sets = choose_sets(trees);
    let leaves = trees.iter().map(Tree::num_leaves).sum();
    let blocks = map_trees(trees, leaves, |index, tree| {
        Ok(tree::write(index, tree, sets))
    })?;
    let names = plain_names(model.schema.names());
    let mut additions = Additions::of(model, trees.len(), sets, *names != *model.schema.names());
    if !model.has_scored_rounds(options.rounds) {
        additions.extensions.shift_remove(best_score::KEY);
    }

    let (mut head, mut tail) = (String::new(), String::new());
    write_header(&mut head, model, &names, &additions)?;
    write_line(&mut head, "tree_sizes", blocks.iter().map(String::len));
    head.push('\n');
    let out = &mut tail;
    out.extend([END_OF_TREES, "\n\nfeature_importances:\n"]);
    let mut importances = Vec::from_iter(whole_importances(model, options)?);
    importances.sort_by_key(|&(_, importance)| std::cmp::Reverse(importance));
    for (feature, importance) in importances {
        write_line(out, &names[feature], [importance]);
    }
    if model.parameters.iter().any(fits_block) {
        out.extend(["\n", PARAMETERS, "\n"]);
        for (name, value) in model.parameters.iter().filter(|pair| fits_block(pair)) {
            out.extend(["[", name, ": ", value, "]\n"]);
        }
        out.extend(["\n", END_OF_PARAMETERS, "\n"]);
    }
    out.extend(["\n", LABELS]);
    write_labels(out, &model.schema);
    out.push('\n');

    let parts = || [&head].into_iter().chain(&blocks).chain([&tail]);
    let (mut text, bytes) = (String::new(), parts().map(String::len).sum());
    text.try_reserve_exact(bytes)
        .map_err(|_| crate::Error::OutOfMemory { bytes })?;
    text.extend(parts().map(String::as_str));
    Ok(text)
}

fn choose_sets(trees: &[Tree]) -> Sets {
    let (mut words, mut codes) = (0, 0);
    for node in trees.iter().flat_map(|tree| &tree.nodes) {
        if let Rule::Categorical { categories, .. } = &node.rule {
            if node.rule.default_left() {
                return Sets::Codes;
            }
            words += tree::words_for(categories);
            codes += categories.len();
        }
    }
    if words > MAX_SPARSE_WORDS.max(codes * 1024) {
        Sets::Codes
    } else {
        Sets::Bits
    }
}

/// The features whose importance is at least 1, with its whole part.
pub fn whole_importances(
    model: &Model,
    options: SaveOptions,
) -> Result<impl Iterator<Item = (usize, i64)>> {
    let importances = model.importance(options.importance, options.rounds)?;
    let whole = importances.into_iter().map(|importance| importance as i64);
    Ok(whole.enumerate().filter(|&(_, importance)| importance > 0))
}

/// The text after `objective=`, if there is any.
pub fn objective(model: &Model, needs_leafwise: bool) -> Option<String> {
    let line = model.link.line();
    if needs_leafwise {
        let line = line.as_deref().unwrap_or("custom");
        return Some(format!("{NEEDS_LEAFWISE} {line}"));
    }
    line
}

fn write_header(
    out: &mut String,
    model: &Model,
    names: &[String],
    additions: &Additions,
) -> Result<()> {
    out.push_str("tree\nversion=v4\n");
    write_line(out, "num_class", [model.num_class]);
    write_line(out, "num_tree_per_iteration", [model.trees_per_iteration]);
    write_line(out, "label_index", [model.label_index]);
    write_line(out, "max_feature_idx", [model.num_features() as i64 - 1]);
    if let Some(objective) = objective(model, additions.change_predictions(model)) {
        out.extend(["objective=", &objective, "\n"]);
    }
    if model.average_output {
        out.push_str("average_output\n");
    }
    out.extend(["feature_names=", &names.join(" "), "\n"]);
    if !model.monotone_constraints.is_empty() {
        let constraints = model.monotone_constraints.iter().copied();
        write_line(out, "monotone_constraints", constraints);
    }
    out.push_str("feature_infos=");
    for feature in 0..model.num_features() {
        if feature > 0 {
            out.push(' ');
        }
        match model.feature_infos.get(feature) {
            Some(FeatureInfo::Range { min, max }) => {
                out.push('[');
                numbers::write_list(out, [*min, *max], ':');
                out.push(']');
            }
            Some(FeatureInfo::Categories(codes)) if !codes.is_empty() => {
                numbers::write_list(out, codes.iter().copied(), ':');
            }
            _ => out.push_str("none"),
        }
    }
    out.extend(["\n", additions::KEY, "=", &additions.to_text()?, "\n"]);
    Ok(())
}
