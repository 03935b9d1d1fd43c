//! XGBoost's dumps: each tree as indented text, as JSON, or as a Graphviz graph.

use std::fmt::Write;

use super::flat::FlatNode;
use super::flat_tree;
use crate::model::formats::json;
use crate::model::formats::numbers::{Number, write_list};
use crate::model::{Footprint, LinearModel, Model};
use crate::{Result, ensure, fail};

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

/// Writes the trees of one model.
pub struct Dumper<'a> {
    model: &'a Model,
    /// Each feature's name and type, if known.
    names: Vec<String>,
    types: Vec<String>,
    format: DumpFormat,
    with_stats: bool,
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
    /// A split's gain, or a leaf's value.
    pub gain: f32,
    /// The sum of the hessians of its training rows.
    pub cover: f32,
}

/// A split as a dump shows it.
struct Shown<'a> {
    name: String,
    test: Test<'a>,
    /// The children for yes, no and missing.
    branches: [usize; 3],
}

enum Test<'a> {
    /// Whether an indicator is set.
    Flag,
    Below(f32),
    Among(&'a [u32]),
}

impl<'a> Dumper<'a> {
    /// `features` gives each feature's name and type. One that it lacks is `f0`, `f1` and so on.
    pub fn new(
        model: &'a Model,
        features: Vec<(String, String)>,
        format: DumpFormat,
        with_stats: bool,
    ) -> Self {
        let (names, types) = features.into_iter().unzip();
        Self {
            model,
            names,
            types,
            format,
            with_stats,
        }
    }

    /// How many texts there are: one a tree, or one for a linear model.
    fn count(&self) -> usize {
        self.model
            .linear
            .as_ref()
            .map_or(self.model.trees.len(), |_| 1)
    }

    pub fn dump_all(&self) -> Result<Vec<String>> {
        (self.model).expect_room(&self.model.trees, Footprint::XGBOOST_DUMP)?;
        (0..self.count()).map(|index| self.dump(index)).collect()
    }

    pub fn dump(&self, index: usize) -> Result<String> {
        ensure!(
            index < self.count(),
            Parameter,
            "tree {index} is out of range: the model has {}",
            self.count()
        );
        if let Some(linear) = &self.model.linear {
            return self.linear(linear);
        }
        let nodes = flat_tree(self.model, index)?;
        Ok(match &self.format {
            DumpFormat::Text => self.text(&nodes),
            DumpFormat::Json => self.json(&nodes),
            DumpFormat::Dot(style) => self.dot(&nodes, style),
        })
    }

    /// Every node of every tree, as the dumps show it.
    pub fn table(&self) -> Result<Vec<NodeRow>> {
        ensure!(
            self.model.linear.is_none(),
            Parameter,
            "a gblinear model has no trees"
        );
        (self.model).expect_room(&self.model.trees, Footprint::XGBOOST_DUMP)?;
        let mut rows = Vec::new();
        for tree in 0..self.model.trees.len() {
            for (id, node) in flat_tree(self.model, tree)?.iter().enumerate() {
                let shown = self.show(node);
                rows.push(NodeRow {
                    tree,
                    id,
                    threshold: match shown.as_ref().map(|shown| &shown.test) {
                        Some(&Test::Below(limit)) => Some(limit),
                        _ => None,
                    },
                    categories: node.categories.clone(),
                    gain: shown.as_ref().map_or(node.condition, |_| node.gain),
                    cover: node.cover,
                    split: shown.map(|shown| (shown.name, shown.branches)),
                });
            }
        }
        Ok(rows)
    }

    fn linear(&self, linear: &LinearModel) -> Result<String> {
        let list = |values: &[f64], gap| {
            let mut text = String::new();
            write_list(&mut text, values.iter().map(|&value| value as f32), gap);
            text
        };
        let both = |gap| (list(&linear.bias, gap), list(&linear.weights, gap));
        match (&self.format, both('\n'), both(',')) {
            (DumpFormat::Text, (bias, weights), _) => {
                Ok(format!("bias:\n{bias}\nweight:\n{weights}\n"))
            }
            (DumpFormat::Json, _, (bias, weights)) => {
                Ok(format!(r#"{{"bias": [{bias}], "weight": [{weights}]}}"#))
            }
            _ => fail!(Parameter, "a gblinear model has no trees to draw"),
        }
    }

    fn show<'n>(&self, node: &'n FlatNode) -> Option<Shown<'n>> {
        let mut branches @ [left, right, missing] = node.branches()?;
        let feature = node.feature as usize;
        let test = match (
            &node.categories,
            self.types.get(feature).map(String::as_str),
        ) {
            (Some(codes), _) => Test::Among(codes),
            (_, Some("i")) => {
                // XGBoost reads an indicator as present or absent, so "no" is the missing branch.
                branches = [left + right - missing, missing, missing];
                Test::Flag
            }
            (_, Some("int")) => Test::Below(node.condition.ceil()),
            _ => Test::Below(node.condition),
        };
        let name = self.names.get(feature).cloned();
        Some(Shown {
            name: name.unwrap_or_else(|| format!("f{feature}")),
            test,
            branches,
        })
    }

    /// Appends the gain and cover, each after `before` and with `between` before its value.
    fn write_stats(&self, out: &mut String, node: &FlatNode, [before, between]: [&str; 2]) {
        let stats = [("gain", node.gain), ("cover", node.cover)];
        let shown = stats.iter().skip(usize::from(node.children.is_none()));
        for (name, value) in shown.filter(|_| self.with_stats) {
            out.extend([before, name, between]);
            value.write(out);
        }
    }

    fn text(&self, nodes: &[FlatNode]) -> String {
        let mut out = String::new();
        for (id, depth) in preorder(nodes) {
            let node = &nodes[id];
            out.extend(std::iter::repeat_n('\t', depth));
            let _ = match self.show(node) {
                None => write!(out, "{id}:leaf={}", number(node.condition)),
                Some(shown) => {
                    let [yes, no, missing] = shown.branches;
                    let condition = escaped(&shown.condition());
                    let _ = write!(out, "{id}:[{condition}] yes={yes},no={no}");
                    match shown.test {
                        Test::Flag => Ok(()),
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
            let shown = self.show(node);
            match &shown {
                None => json::write_field(&mut out, "leaf", node.condition),
                Some(shown) => shown.write_json(&mut out, depth),
            }
            self.write_stats(&mut out, node, [", \"", "\": "]);
            out.push_str(shown.as_ref().map_or("}", |_| ", \"children\": [\n"));
            open = depth + usize::from(shown.is_some());
        }
        out + &"]}".repeat(open)
    }

    fn dot(&self, nodes: &[FlatNode], style: &GraphStyle) -> String {
        let mut out = format!("digraph {{\n    graph [{} ]\n", attributes(&style.graph));
        for (id, _) in preorder(nodes) {
            let (node, shown) = (&nodes[id], self.show(&nodes[id]));
            let (mut label, extra) = match &shown {
                Some(shown) => (shown.condition(), &style.splits),
                None => (format!("leaf={}", number(node.condition)), &style.leaves),
            };
            self.write_stats(&mut label, node, ["\n", "="]);
            let (label, extra) = (quoted(&label), attributes(extra));
            let _ = writeln!(out, "    {id} [ label={label}{extra} ]");
            let Some(Shown { branches, .. }) = shown else {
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

impl Shown<'_> {
    fn condition(&self) -> String {
        let name = &self.name;
        match self.test {
            Test::Flag => name.clone(),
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
            Test::Flag => keys = &keys[..2],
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
