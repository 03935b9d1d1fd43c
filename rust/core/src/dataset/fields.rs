//! The per-row fields by name, as LightGBM's `set_field` and `get_field` reach them.

use super::Metadata;
use crate::data::Table;
use crate::{Result, ensure, fail, memory};

fn converted<T: Copy, U>(values: Option<&[T]>, convert: impl Fn(T) -> U) -> Result<Option<Vec<U>>> {
    let all = |values: &[T]| memory::collected(values.iter().map(|&value| convert(value)));
    values.map(all).transpose()
}

impl Table<'_> {
    /// The `group` field for a named column of query identifiers. A query's rows must be adjacent.
    pub fn query_sizes(&self, column: &str) -> Result<Vec<f64>> {
        let ids = self.column_identifiers(column)?;
        let mut fields = Metadata::new(ids.len());
        fields.set_query_ids(&ids)?;
        Ok(fields.field("group")?.unwrap_or_default())
    }
}

impl Metadata {
    /// Sets a field, or clears it with `None`.
    ///
    /// | Name | Values |
    /// |---|---|
    /// | `label` | For each of `columns` targets, a value for each row |
    /// | `weight` | For each row, how much it counts |
    /// | `init_score` | For each output, the raw score that each row starts from |
    /// | `group` | For ranking, the number of rows in each query, in row order |
    /// | `position` | For ranking, where each row was displayed |
    /// | `label_lower_bound`, `label_upper_bound` | For `objective=aft`, each row's range |
    pub fn set_field(&mut self, name: &str, values: Option<&[f64]>, columns: usize) -> Result<()> {
        let doubles = || converted(values, |value| value);
        let is_whole = |value: &f64| value.fract() == 0.0 && value.abs() <= f64::from(i32::MAX);
        ensure!(
            !matches!(name, "group" | "position") || values.into_iter().flatten().all(is_whole),
            Data,
            "{name} must hold whole numbers, none of them missing"
        );
        match name {
            "label" => match doubles()? {
                Some(label) => self.set_targets(label, columns)?,
                None => self.clear_label(),
            },
            "weight" => self.set_weight(converted(values, |value| value as f32)?)?,
            "init_score" => self.set_init_score(doubles()?)?,
            "group" => self.set_group(converted(values, |value| value as i64)?.as_deref())?,
            "position" => self.set_position(converted(values, |value| value as i32)?)?,
            "label_lower_bound" => self.set_label_lower_bound(doubles()?)?,
            "label_upper_bound" => self.set_label_upper_bound(doubles()?)?,
            _ => fail!(Parameter, "a dataset has no field '{name}'"),
        }
        Ok(())
    }

    /// A field's values as [`Metadata::set_field`] takes them, or `None` if it is not set.
    pub fn field(&self, name: &str) -> Result<Option<Vec<f64>>> {
        match name {
            "label" if self.has_label() => converted(Some(&self.label.doubles()?), f64::from),
            "label" => Ok(None),
            "weight" => converted(self.weight.as_deref(), f64::from),
            "init_score" => converted(self.init_score.as_deref(), f64::from),
            "group" => converted(self.group()?.as_deref(), f64::from),
            "position" => converted(self.position.as_deref(), f64::from),
            "label_lower_bound" => converted(self.label_lower_bound.as_deref(), f64::from),
            "label_upper_bound" => converted(self.label_upper_bound.as_deref(), f64::from),
            _ => fail!(Parameter, "a dataset has no field '{name}'"),
        }
    }
}
