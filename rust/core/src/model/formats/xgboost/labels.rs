//! Category labels, which XGBoost keeps under `cats` from version 3.1 on.

use super::document::{Document, Width, map};
use crate::data::{Label, Labels, Schema};
use crate::{Error, Result, ensure, fail, memory};

/// XGBoost's code for 64-bit integer labels.
const INT64: i64 = 15;

pub fn write(schema: &Schema) -> Result<Document> {
    ensure!(
        schema.unplaced_labels().is_empty(),
        Model,
        "it does not record which features its category labels belong to"
    );
    let (mut columns, mut ends, mut order) = (Vec::new(), Vec::new(), Vec::new());
    if !schema.labelled_features().is_empty() {
        ends.push(0);
        for feature in 0..schema.num_features() {
            let labels = schema.labels(feature).map_or(&[][..], |labels| labels);
            let Some(column) =
                write_texts(labels, &mut order).or_else(|| write_integers(labels, &mut order))
            else {
                fail!(
                    Model,
                    "XGBoost takes only texts or integers as the categories of '{}'",
                    schema.name(feature)
                );
            };
            columns.push(column);
            ends.push(order.len() as i64);
        }
    }
    Ok(map! {
        "enc": Document::List(columns),
        "feature_segments": Document::Integers(Width::I32, ends),
        "sorted_idx": Document::Integers(Width::I32, order),
    })
}

/// Appends the positions of `keys` in ascending order of key.
fn append_order<T: Ord>(keys: &[T], order: &mut Vec<i64>) {
    let start = order.len();
    order.extend(0..keys.len() as i64);
    order[start..].sort_by_key(|&position| &keys[position as usize]);
}

fn write_texts(labels: &[Label], order: &mut Vec<i64>) -> Option<Document> {
    // XGBoost compares texts as signed bytes.
    let texts: Vec<&[i8]> = Option::from_iter(labels.iter().map(|label| match label {
        Label::Text(text) => Some(bytemuck::cast_slice(text.as_bytes())),
        _ => None,
    }))?;
    append_order(&texts, order);
    let mut offsets = Vec::from_iter((!texts.is_empty()).then_some(0));
    let mut bytes = Vec::new();
    for text in texts {
        bytes.extend(text.iter().map(|&byte| i64::from(byte)));
        offsets.push(bytes.len() as i64);
    }
    Some(map! {
        "offsets": Document::Integers(Width::I32, offsets),
        "values": Document::Integers(Width::I8, bytes),
    })
}

fn write_integers(labels: &[Label], order: &mut Vec<i64>) -> Option<Document> {
    let values: Vec<i64> = Option::from_iter(labels.iter().map(|label| match *label {
        Label::Int(value) => Some(value),
        _ => None,
    }))?;
    append_order(&values, order);
    Some(map! {
        "type": Document::Integer(INT64),
        "values": Document::Integers(Width::I64, values),
    })
}

/// Early releases measured pandas labels in characters but cut them as bytes, and the file does not
/// show whether they did.
pub fn read(cats: &Document, may_be_garbled: bool, schema: &mut Schema) -> Result<()> {
    let columns = cats.list("enc")?;
    ensure!(
        [0, schema.num_features()].contains(&columns.len()),
        Model,
        "its category labels are not one list for each feature"
    );
    for (feature, column) in columns.iter().enumerate() {
        let values = column.integer_list("values")?;
        let count = column.integer_list("offsets").unwrap_or(values).len();
        memory::expect(1, count * 4 * size_of::<Label>() + values.len())?;
        let labels = match column.find("offsets") {
            None => values.iter().copied().map(Label::Int).collect(),
            Some(_) => {
                let name = schema.name(feature);
                ensure!(
                    !may_be_garbled || values.iter().all(|&byte| (byte as u8).is_ascii()),
                    Model,
                    "'{name}' has category labels outside ASCII, which XGBoost before 3.4 can \
                     garble as it saves; train the model with a later XGBoost, or with leafwise"
                );
                read_texts(column.integer_list("offsets")?, values)
                    .ok_or_else(|| Error::Model(format!("the labels of '{name}' are corrupt")))?
            }
        };
        if !labels.is_empty() {
            schema.set_labels(feature, labels);
        }
    }
    Ok(())
}

fn read_texts(offsets: &[i64], bytes: &[i64]) -> Option<Labels> {
    let texts = offsets.windows(2).map(|ends| {
        let bytes = bytes.get(ends[0] as usize..ends[1] as usize)?;
        let text = String::from_utf8(bytes.iter().map(|&byte| byte as u8).collect());
        text.ok().map(Label::Text)
    });
    texts.collect()
}
