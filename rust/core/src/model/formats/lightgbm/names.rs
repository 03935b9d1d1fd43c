//! Feature names and category labels, in the forms that LightGBM reads.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::data::{Label, Labels, NameOrigin, Schema};
use crate::model::formats::json;
use crate::{Result, fail, memory};

fn is_unsafe(character: char) -> bool {
    character.is_whitespace() || character.is_control() || "\"\\,:[]{}=".contains(character)
}

/// Distinct names that LightGBM's header and dumps can hold. Plain names stay as they are.
pub fn plain_names(names: &[String]) -> Cow<'_, [String]> {
    let is_plain = |name: &&String| !name.is_empty() && !name.contains(is_unsafe);
    if names.iter().all(|name| is_plain(&name)) {
        return names.into();
    }
    let mut taken: FxHashSet<String> = names.iter().filter(is_plain).cloned().collect();
    let plain = names.iter().enumerate().map(|(feature, name)| {
        if is_plain(&name) {
            return name.clone();
        }
        let mut name = name.replace(is_unsafe, "_");
        while name.is_empty() || !taken.insert(name.clone()) {
            name = format!("{name}_{feature}");
        }
        name
    });
    plain.collect()
}

/// The value of `pandas_categorical`: the labels of each column that has any, in column order.
pub fn write_labels(out: &mut String, schema: &Schema) {
    let placed = schema.labelled_features().iter().map(|(_, labels)| labels);
    let placed = placed.filter(|labels| !labels.is_empty());
    let lists: Vec<&Labels> = placed.chain(schema.unplaced_labels()).collect();
    if lists.is_empty() && schema.name_origin() != NameOrigin::Columns {
        return out.push_str("null");
    }
    json::write_each(out, "[]", lists, |out, labels| {
        json::write_each(out, "[]", labels.iter(), write_label);
    });
}

fn write_label(out: &mut String, label: &Label) {
    match label {
        Label::Text(text) => json::write_text(out, text),
        Label::Float(f64::INFINITY) => out.push_str("Infinity"),
        Label::Float(f64::NEG_INFINITY) => out.push_str("-Infinity"),
        Label::Float(number) => out.push_str(&Value::from(*number).to_string()),
        Label::Bool(_) | Label::Int(_) => out.push_str(&label.to_string()),
    }
}

/// `None` for `null`: the model was not trained on a frame.
pub fn read_labels(text: &[u8]) -> Result<Option<Vec<Labels>>> {
    // Each label is a `Value` in a growing list before it is a `Label`.
    const LABEL_BYTES: usize = 4 * size_of::<Value>();
    memory::expect(memchr::memchr_iter(b',', text).count(), LABEL_BYTES)?;
    let lists: Option<Vec<Vec<Value>>> = match serde_json::from_slice(&json::standard(text)) {
        Ok(lists) => lists,
        Err(cause) => fail!(
            Model,
            "its category labels are cut short or corrupt: {cause}"
        ),
    };
    let labels = |list: Vec<Value>| list.into_iter().map(read_label).collect();
    Ok(lists.map(|lists| lists.into_iter().map(labels).collect()))
}

fn read_label(value: Value) -> Label {
    match (value.as_i64(), value.as_f64(), value) {
        (Some(whole), ..) => Label::Int(whole),
        (_, Some(number @ (f64::MAX | f64::MIN)), _) => Label::Float(f64::INFINITY * number),
        (_, Some(number), _) => Label::Float(number),
        (.., Value::Null) => Label::Float(f64::NAN),
        (.., Value::Bool(flag)) => Label::Bool(flag),
        (.., Value::String(text)) => Label::Text(text),
        (.., other) => Label::Text(other.to_string()),
    }
}
