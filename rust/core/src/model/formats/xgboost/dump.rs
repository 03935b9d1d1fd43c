//! XGBoost's dumps: each tree as indented text, as JSON, or as a Graphviz graph.

use std::fmt::Write;

use super::flat::FlatNode;
use super::write::leaf_scale;
use super::{XgboostModel, trees_by_id, vector};
use crate::model::formats::json;
use crate::model::formats::numbers::{Number, write_list};
use crate::model::{Footprint, LinearModel};
use crate::{Result, ensure, fail, memory};

/// A format of XGBoost's dumps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DumpFormat {
    /// An indented line for each node.
    Text,
    /// Nested JSON objects.
    Json,
    /// A Graphviz graph.
    Dot(GraphStyle),
}

/// Graphviz attributes, as names and values.
pub type Attributes = Vec<(String, String)>;

/// How [`DumpFormat::Dot`] draws a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphStyle {
    /// The colour of "yes" edges.
    pub yes_color: String,
    /// The colour of "no" edges.
    pub no_color: String,
    /// The attributes of the graph.
    pub graph: Attributes,
    /// The attributes of each split.
    pub splits: Attributes,
    /// The attributes of each leaf.
    pub leaves: Attributes,
}

/// One row of `trees_to_dataframe`.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeRow {
    /// The tree's number.
    pub tree: usize,
    /// The node's number in its tree.
    pub id: usize,
    /// The feature's name, and the children for yes, no and missing. `None` in a leaf.
    pub split: Option<(String, [usize; 3])>,
    /// What a value must be below. Categorical features and indicators have none.
    pub threshold: Option<f32>,
    /// The codes that a categorical split lists.
    pub categories: Option<Vec<u32>>,
    /// A split's gain, or a leaf's value. NaN in a leaf that holds a vector.
    pub gain: f32,
    /// That vector.
    pub vector: Option<Vec<f32>>,
    /// The sum of the hessians of its training rows.
    pub cover: f32,
}

/// A split as a dump shows it.
struct Split<'a> {
    name: String,
    test: Test<'a>,
    /// The children for yes, no and missing.
    branches: [usize; 3],
}

enum Test<'a> {
    /// Whether an indicator is set.
    Indicator,
    Below(f32),
    Among(&'a [u32]),
}

impl XgboostModel {
    /// A text for each tree, or for one. `features` gives each feature's name and type; one that it
    /// lacks is `f0`, `f1` and so on. A linear model has one text.
    pub fn dump(
        &self,
        features: Vec<(String, String)>,
        format: DumpFormat,
        with_stats: bool,
        tree: Option<usize>,
    ) -> Result<Vec<String>> {
        let (model, all) = (self.model(), trees_by_id(self.model()));
        if let Some(linear) = &model.linear {
            return Ok(vec![dump_linear(linear, &format)?]);
        }
        let count = all.len();
        let trees = match tree {
            Some(tree) if tree < count => &all[tree..=tree],
            Some(tree) => fail!(Parameter, "tree {tree} is out of range: there are {count}"),
            None => &all,
        };
        let trees = trees.iter().map(|&(_, trees)| trees);
        model.expect_memory(trees.clone().flatten(), Footprint::XGBOOST_DUMP)?;
        let dumper = Dumper {
            features,
            with_stats,
        };
        let text = |nodes: Vec<FlatNode>| match &format {
            DumpFormat::Text => dumper.text(&nodes),
            DumpFormat::Json => dumper.json(&nodes),
            DumpFormat::Dot(style) => dumper.dot(&nodes, style),
        };
        let flat = trees.map(|trees| vector::flatten(trees, leaf_scale(model)));
        flat.map(|nodes| nodes.map(text)).collect()
    }

    /// Every node of every tree, as the dumps show it.
    pub fn nodes(&self, features: Vec<(String, String)>) -> Result<Vec<NodeRow>> {
        ensure!(!self.is_linear(), Parameter, "gblinear has no trees");
        let (model, mut rows) = (self.model(), Vec::new());
        model.expect_memory(&model.trees, Footprint::XGBOOST_DUMP)?;
        for (tree, (_, trees)) in trees_by_id(model).into_iter().enumerate() {
            for (id, node) in vector::flatten(trees, leaf_scale(model))?
                .iter()
                .enumerate()
            {
                let split = Split::of(node, &features);
                let (gain, vector) = match (&split, trees) {
                    (Some(_), _) => (node.gain, None),
                    (None, [_]) => (node.condition, None),
                    (None, _) => (f32::NAN, Some(node.vector.clone())),
                };
                rows.push(NodeRow {
                    tree,
                    id,
                    threshold: match split.as_ref().map(|split| &split.test) {
                        Some(&Test::Below(limit)) => Some(limit),
                        _ => None,
                    },
                    categories: node.categories.clone(),
                    gain,
                    vector,
                    cover: node.cover,
                    split: split.map(|split| (split.name, split.branches)),
                });
            }
        }
        Ok(rows)
    }
}

fn dump_linear(linear: &LinearModel, format: &DumpFormat) -> Result<String> {
    // Each weight is written three times, in strings that grow by doubling.
    memory::expect(linear.weights.len(), 96)?;
    let list = |values: &[f64], gap| {
        let mut text = String::new();
        write_list(&mut text, values.iter().map(|&value| value as f32), gap);
        text
    };
    let both = |gap| (list(&linear.bias, gap), list(&linear.weights, gap));
    match (format, both('\n'), both(',')) {
        (DumpFormat::Text, (bias, weights), _) => {
            Ok(format!("bias:\n{bias}\nweight:\n{weights}\n"))
        }
        (DumpFormat::Json, _, (bias, weights)) => {
            Ok(format!(r#"{{"bias": [{bias}], "weight": [{weights}]}}"#))
        }
        _ => fail!(Parameter, "a gblinear model has no trees to draw"),
    }
}

/// Writes trees.
struct Dumper {
    /// Each feature's name and type, if known.
    features: Vec<(String, String)>,
    with_stats: bool,
}

impl Dumper {
    /// Appends the gain and cover, each after `before` and with `between` before its value.
    fn write_stats(&self, out: &mut String, node: &FlatNode, [before, between]: [&str; 2]) {
        let stats = [("gain", node.gain), ("cover", node.cover)];
        let wanted = stats.iter().skip(usize::from(node.children.is_none()));
        for (name, value) in wanted.filter(|_| self.with_stats) {
            out.extend([before, name, between]);
            value.write(out);
        }
    }

    fn text(&self, nodes: &[FlatNode]) -> String {
        let mut out = String::new();
        for (id, depth) in preorder(nodes) {
            let node = &nodes[id];
            out.extend(std::iter::repeat_n('\t', depth));
            let _ = match Split::of(node, &self.features) {
                None => write!(out, "{id}:leaf={}", leaf_value(node)),
                Some(split) => {
                    let [yes, no, missing] = split.branches;
                    let condition = escaped(&split.condition());
                    let _ = write!(out, "{id}:[{condition}] yes={yes},no={no}");
                    match split.test {
                        Test::Indicator => Ok(()),
                        _ => write!(out, ",missing={missing}"),
                    }
                }
            };
            self.write_stats(&mut out, node, [",", "="]);
            out.push('\n');
        }
        out
    }

    fn json(&self, nodes: &[FlatNode]) -> String {
        let (mut out, mut open) = (String::new(), 0);
        for (id, depth) in preorder(nodes) {
            let node = &nodes[id];
            out.extend(std::iter::repeat_n("]}", open - depth));
            if out.ends_with('}') {
                out.push_str(",\n");
            }
            let _ = write!(out, r#"{{"nodeid": {id}"#);
            let split = Split::of(node, &self.features);
            match &split {
                None => out.extend([r#", "leaf": "#, &leaf_value(node)]),
                Some(split) => split.write_json(&mut out, depth),
            }
            self.write_stats(&mut out, node, [", \"", "\": "]);
            out.push_str(split.as_ref().map_or("}", |_| ", \"children\": [\n"));
            open = depth + usize::from(split.is_some());
        }
        out + &"]}".repeat(open)
    }

    fn dot(&self, nodes: &[FlatNode], style: &GraphStyle) -> String {
        let mut out = format!("digraph {{\n    graph [{} ]\n", attributes(&style.graph));
        for (id, _) in preorder(nodes) {
            let (node, split) = (&nodes[id], Split::of(&nodes[id], &self.features));
            let (mut label, extra) = match &split {
                Some(split) => (split.condition(), &style.splits),
                None => (format!("leaf={}", leaf_value(node)), &style.leaves),
            };
            self.write_stats(&mut label, node, ["\n", "="]);
            let (label, extra) = (quoted(&label), attributes(extra));
            let _ = writeln!(out, "    {id} [ label={label}{extra} ]");
            let Some(Split { branches, .. }) = split else {
                continue;
            };
            let answers = [("yes", &style.yes_color), ("no", &style.no_color)];
            for (child, (answer, color)) in branches.into_iter().zip(answers) {
                let also = if child == branches[2] {
                    ", missing"
                } else {
                    ""
                };
                let edge = format!(r#"label="{answer}{also}" color={}"#, quoted(color));
                let _ = writeln!(out, "    {id} -> {child} [{edge}]");
            }
        }
        out + "}\n"
    }
}

impl<'a> Split<'a> {
    /// `None` for a leaf.
    fn of(node: &'a FlatNode, features: &[(String, String)]) -> Option<Self> {
        let mut branches @ [left, right, missing] = node.branches()?;
        let known = features.get(node.feature as usize);
        let test = match (&node.categories, known.map(|(_, kind)| kind.as_str())) {
            (Some(codes), _) => Test::Among(codes),
            (_, Some("i")) => {
                // XGBoost reads an indicator as present or absent, so "no" is the missing branch.
                branches = [left + right - missing, missing, missing];
                Test::Indicator
            }
            (_, Some("int")) => Test::Below(node.condition.ceil()),
            _ => Test::Below(node.condition),
        };
        Some(Self {
            name: known.map_or_else(|| format!("f{}", node.feature), |(name, _)| name.clone()),
            test,
            branches,
        })
    }

    fn condition(&self) -> String {
        let name = &self.name;
        match self.test {
            Test::Indicator => name.clone(),
            Test::Below(limit) => format!("{name}<{}", number(limit)),
            Test::Among(codes) => {
                let mut text = format!("{name}:{{");
                write_list(&mut text, codes.iter().copied(), ',');
                text + "}"
            }
        }
    }

    fn write_json(&self, out: &mut String, depth: usize) {
        json::write_field(out, "depth", depth);
        out.push_str(r#", "split": "#);
        json::write_text(out, &self.name);
        let mut keys = &["yes", "no", "missing"][..];
        match self.test {
            Test::Indicator => keys = &keys[..2],
            Test::Below(limit) => json::write_field(out, "split_condition", limit),
            Test::Among(codes) => {
                out.push_str(r#", "split_condition": "#);
                json::write_each(out, "[]", codes, |out, code| code.write(out));
            }
        }
        for (key, child) in keys.iter().zip(self.branches) {
            json::write_field(out, key, child);
        }
    }
}

fn number(value: f32) -> String {
    let mut text = String::new();
    value.write(&mut text);
    text
}

fn leaf_value(leaf: &FlatNode) -> String {
    let values = Vec::from_iter(leaf.vector.iter().map(|&value| number(value)));
    match values.is_empty() {
        true => number(leaf.condition),
        false => format!("[{}]", values.join(", ")),
    }
}

/// JSON's escapes, which keep a node on one line whatever its feature's name.
fn escaped(text: &str) -> String {
    let mut quoted = String::new();
    json::write_text(&mut quoted, text);
    quoted[1..quoted.len() - 1].to_owned()
}

/// Graphviz reads backslashes and HTML entities inside quotes.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{}\"", text.replace('&', "&amp;").replace('\n', r"\n"))
}

fn attributes(pairs: &Attributes) -> String {
    let each = pairs.iter();
    String::from_iter(each.map(|(name, value)| format!(" {}={}", quoted(name), quoted(value))))
}

/// Each node's id and depth, parents first and left before right.
fn preorder(nodes: &[FlatNode]) -> impl Iterator<Item = (usize, usize)> {
    let mut pending = vec![(0, 0)];
    std::iter::from_fn(move || {
        let (id, depth): (usize, usize) = pending.pop()?;
        let children = nodes[id].children.into_iter().flatten();
        pending.extend(children.rev().map(|child| (child, depth + 1)));
        Some((id, depth))
    })
}
