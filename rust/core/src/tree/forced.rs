//! The splits that `forcedsplits_filename` puts at the top of every tree.

use std::collections::VecDeque;
use std::path::Path;

use serde_json::Value;

use super::split::Condition;
use crate::dataset::Dataset;
use crate::{Result, ensure, fail, files};

/// A split of the leaf that has this index once the splits before it are made.
#[derive(Clone, Debug)]
pub struct ForcedSplit {
    pub leaf: usize,
    pub feature: u32,
    pub condition: Condition,
}

/// The file's splits, level by level.
pub fn read(path: &str, data: &Dataset) -> Result<Vec<ForcedSplit>> {
    if path.is_empty() {
        return Ok(Vec::new());
    }
    let text = files::read(Path::new(path))?;
    let root: Value = match serde_json::from_slice(files::without_byte_order_mark(&text)) {
        Ok(root) => root,
        Err(cause) => fail!(
            Parameter,
            "forcedsplits_filename: {path} is not valid JSON: {cause}"
        ),
    };
    let is_split =
        |node: &&Value| !node.is_null() && node.as_object().is_none_or(|o| !o.is_empty());
    let mut waiting = VecDeque::from_iter(Some(&root).filter(is_split).map(|root| (root, 0)));
    let mut splits = Vec::new();
    while let Some((node, leaf)) = waiting.pop_front() {
        let (Some(column), Some(threshold)) =
            (node["feature"].as_u64(), node["threshold"].as_f64())
        else {
            fail!(
                Parameter,
                "forcedsplits_filename: each split in {path} needs a \"feature\" index and a \
                 numeric \"threshold\""
            );
        };
        let columns = data.num_features();
        ensure!(
            column < columns as u64,
            Parameter,
            "forcedsplits_filename: {path} names feature {column}, but the data has {columns}"
        );
        let Some(position) = data.position_of(column as usize) else {
            fail!(
                Parameter,
                "forcedsplits_filename: {path} names feature {column}, which has too few distinct \
                 values to be split"
            );
        };
        let bins = &data.features()[position].bins;
        let condition = match bins.bin_of(threshold) {
            0 if bins.is_categorical() => fail!(
                Parameter,
                "forcedsplits_filename: {path} names category {threshold} of feature {column}, \
                 which is absent or too rare to have a bin"
            ),
            bin if bins.is_categorical() => Condition::Categories(vec![bin]),
            bin => Condition::Threshold {
                bin,
                missing_left: true,
            },
        };
        splits.push(ForcedSplit {
            leaf,
            feature: position as u32,
            condition,
        });
        for (side, child) in [("left", leaf), ("right", splits.len())] {
            waiting.extend(node.get(side).filter(is_split).map(|node| (node, child)));
        }
    }
    Ok(splits)
}
