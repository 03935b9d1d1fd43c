//! Reads the text of any LightGBM from 2.0 on, and our own.

use memchr::memmem;

use super::additions::{self, Additions};
use super::fields::{Fields, lines};
use super::names::read_labels;
use super::{END_OF_PARAMETERS, END_OF_TREES, LABELS, NEEDS_LEAFWISE, PARAMETERS, tree};
use crate::data::{Labels, MAX_FEATURES};
use crate::model::formats::map_trees;
use crate::model::formats::numbers::read_one;
use crate::model::{FeatureInfo, Model};
use crate::objective::Link;
use crate::params::ObjectiveKind;
use crate::{Result, ensure, fail};

/// Roughly the length of a leaf and its node in a file.
const BYTES_PER_LEAF: usize = 100;

pub fn read(text: &[u8]) -> Result<Model> {
    ensure!(
        memmem::find(text, b"num_class=").is_some(),
        Model,
        "it is in neither LightGBM's text format nor XGBoost's JSON or UBJSON"
    );
    let (header, blocks, tail) = split(text)?;
    let header = Fields::parse(header);
    let tail = Tail::parse(tail)?;
    let is_ours = header.get(additions::KEY).is_some();
    let mut additions = match header.get(additions::KEY) {
        Some(line) => Additions::parse(line)?,
        None => Additions::implied(tail.labels.is_some()),
    };
    let num_features = (header.number::<i64>("max_feature_idx")?).saturating_add(1) as usize;
    ensure!(
        num_features <= MAX_FEATURES,
        Model,
        "max_feature_idx must be below {MAX_FEATURES}"
    );
    let names = words(&header, "feature_names", num_features)?;
    let names = names
        .iter()
        .map(|name| String::from_utf8_lossy(name).into());
    let schema = additions.schema(names.collect(), tail.labels.unwrap_or_default())?;
    let num_class = header.number("num_class")?;
    let outputs = header.number_or("num_tree_per_iteration", num_class)?;
    let mut model = Model::new(schema, read_link(&header, outputs, is_ours)?, outputs);
    model.num_class = num_class;
    model.label_index = header.number_or("label_index", 0)?;
    model.average_output = header.get("average_output").is_some();
    model.feature_infos = read_feature_infos(&header, num_features)?;
    if header.get("monotone_constraints").is_some() {
        model.monotone_constraints = header.list("monotone_constraints", num_features)?;
    }
    if let Some(sizes) = header.get("tree_sizes") {
        // The sizes themselves are not used: a change of line ends spoils them.
        let (listed, found) = (split_words(sizes).count(), blocks.len());
        ensure!(
            listed == found,
            Model,
            "it lists {listed} trees but holds {found}"
        );
    }
    additions.derived.validate(num_features)?;
    let (sets, split_features) = (additions.sets(), num_features + additions.derived.len());
    model.trees = map_trees(&blocks, text.len() / BYTES_PER_LEAF, |_, block| {
        tree::read(block, sets)?.validated(split_features)
    })?;
    model.parameters = tail.parameters;
    additions.apply(&mut model);
    model.check_shape()?;
    let mut nodes = model.trees.iter().flat_map(|tree| &tree.nodes);
    ensure!(
        !(tail.is_cut_short && nodes.any(|node| node.rule.is_categorical())),
        Model,
        "it is truncated after its trees, so its category labels may be lost"
    );
    Ok(model)
}

type Sections<'a> = (&'a [u8], Vec<&'a [u8]>, &'a [u8]);

/// The header, each tree's block, and what follows the trees.
fn split(text: &[u8]) -> Result<Sections<'_>> {
    // Files before LightGBM 2.2 go straight on to the importances.
    let markers = [END_OF_TREES, "feature importances:"];
    let find = |marker| memmem::find(text, format!("\n{marker}").as_bytes());
    let Some(end) = markers.into_iter().find_map(find) else {
        fail!(Model, "it is truncated: it has no '{END_OF_TREES}' line");
    };
    let mut start = 0;
    let starts = memmem::find_iter(&text[..end], b"\nTree=").chain([end]);
    let mut parts = starts.map(|next| &text[std::mem::replace(&mut start, next)..next]);
    let header = parts.next().unwrap_or_default();
    Ok((header, parts.collect(), &text[end..]))
}

fn split_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b' ')
        .filter(|word| !word.is_empty())
}

fn words<'a>(header: &Fields<'a>, key: &str, num_features: usize) -> Result<Vec<&'a [u8]>> {
    let words = Vec::from_iter(split_words(header.get(key).unwrap_or_default()));
    ensure!(
        words.len() == num_features,
        Model,
        "{key} has {} entries for {num_features} features",
        words.len()
    );
    Ok(words)
}

fn read_link(header: &Fields, outputs: usize, is_ours: bool) -> Result<Link> {
    let line = match header.get("objective") {
        Some(_) => header.text("objective")?,
        None => "custom",
    };
    let own_line = line.strip_prefix(NEEDS_LEAFWISE).filter(|_| is_ours);
    let mut link = Link::parse(own_line.unwrap_or(line))?;
    if link.objective == ObjectiveKind::Custom {
        link.outputs = outputs;
    }
    Ok(link)
}

fn read_feature_infos(header: &Fields, num_features: usize) -> Result<Vec<FeatureInfo>> {
    let is_colon = |byte: &u8| *byte == b':';
    let read = |word: &[u8]| match word {
        b"none" => Some(FeatureInfo::Unused),
        [b'[', range @ .., b']'] => {
            let mut ends = range.splitn(2, is_colon).map(read_one);
            let (min, max) = (ends.next()??, ends.next()??);
            Some(FeatureInfo::Range { min, max })
        }
        codes => {
            Option::from_iter(codes.split(is_colon).map(read_one)).map(FeatureInfo::Categories)
        }
    };
    // Predictions do not depend on these, so one that other tools wrote oddly is no fault.
    let infos = words(header, "feature_infos", num_features)?.into_iter();
    Ok(infos.map(|word| read(word).unwrap_or_default()).collect())
}

#[derive(Default)]
struct Tail {
    parameters: Vec<(String, String)>,
    labels: Option<Vec<Labels>>,
    /// Whether the text stops among the importances, or as the labels begin.
    is_cut_short: bool,
}

impl Tail {
    fn parse(text: &[u8]) -> Result<Self> {
        let mut tail = Self::default();
        let mut in_parameters = false;
        for line in lines(text).filter(|line| !line.is_empty()) {
            if line == PARAMETERS.as_bytes() {
                in_parameters = true;
            } else if line == END_OF_PARAMETERS.as_bytes() {
                (in_parameters, tail.is_cut_short) = (false, false);
            } else if let Some(labels) = line.strip_prefix(LABELS.as_bytes()) {
                // LightGBM's Python package adds a line of its own to what the C library writes.
                tail.labels = read_labels(labels)?.or(tail.labels);
                tail.is_cut_short = false;
            } else if in_parameters {
                tail.parameters.extend(read_parameter(line));
            } else if line == b"feature_importances:" || LABELS.as_bytes().starts_with(line) {
                tail.is_cut_short = true;
            }
        }
        ensure!(
            !in_parameters,
            Model,
            "it is truncated: it has no '{END_OF_PARAMETERS}' line"
        );
        Ok(tail)
    }
}

fn read_parameter(line: &[u8]) -> Option<(String, String)> {
    let line = String::from_utf8_lossy(line.strip_prefix(b"[")?.strip_suffix(b"]")?);
    let (name, text) = line.split_once(": ")?;
    Some((name.to_owned(), text.to_owned()))
}
