//! The objective's name and parameters, which XGBoost needs to carry on training a model.

use super::document::Document;
use crate::model::Model;
use crate::params::ObjectiveKind;
use crate::{Result, fail};

/// The key of an objective's parameters, and each one's name in XGBoost, name here and default.
fn group_of(objective: &str) -> Option<(&'static str, &'static [[&'static str; 3]])> {
    ObjectiveKind::from_name(objective)?
        .descriptor()
        .xgboost_group
}

pub fn name_of(model: &Model) -> Result<&'static str> {
    match model.link.xgboost_name() {
        Some(name) => Ok(name),
        None => fail!(
            Model,
            "XGBoost has no objective like '{}'",
            model.link.line().unwrap_or_default()
        ),
    }
}

/// The objective's parameters, under XGBoost's names.
pub fn parameters(model: &Model) -> Result<Vec<(&'static str, String)>> {
    let rows = group_of(name_of(model)?).map_or(&[][..], |(_, rows)| rows);
    let pairs = rows.iter().map(|&[theirs, ours, default]| {
        let text = model.parameter(ours).unwrap_or(default);
        match theirs {
            "num_class" => (theirs, model.trees_per_iteration.to_string()),
            _ if ours == "alpha" => (theirs, format!("[{text}]")),
            _ => (theirs, text.to_owned()),
        }
    });
    Ok(pairs.collect())
}

pub fn write(model: &Model) -> Result<Document> {
    let name = name_of(model)?;
    let mut entries = vec![("name".to_owned(), name.into())];
    if let Some((key, _)) = group_of(name) {
        let pairs = parameters(model)?.into_iter();
        let pairs = pairs.map(|(name, text)| (name.to_owned(), Document::Text(text)));
        entries.push((key.to_owned(), Document::Map(pairs.collect())));
    }
    Ok(Document::Map(entries))
}

/// The objective's parameters, under our names.
pub fn read(objective: &Document) -> Result<Vec<(String, String)>> {
    let Some((key, rows)) = group_of(objective.text("name")?) else {
        return Ok(Vec::new());
    };
    let pairs = rows.iter().filter_map(|&[theirs, ours, _]| {
        let text = objective.find(key)?.find(theirs)?.as_text()?;
        Some((ours.to_owned(), unbracketed(text).to_owned()))
    });
    Ok(pairs.collect())
}

/// The inside of a list such as `[0.1,0.9]`.
pub fn unbracketed(text: &str) -> &str {
    text.trim_matches(['[', ']', '(', ')', ' '])
}
