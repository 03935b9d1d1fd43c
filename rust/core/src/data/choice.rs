//! Columns that a parameter or argument picks.

use super::Schema;
use crate::{Result, fail};

/// A column, as the user picks it.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnChoice {
    /// Counting from 0.
    Index(usize),
    /// Its name.
    Name(String),
}

impl ColumnChoice {
    /// Reads a parameter such as `0,2` or `name:city,shop`.
    pub(crate) fn parse_list(text: &str) -> Vec<Self> {
        let (by_name, list) = text
            .strip_prefix("name:")
            .map_or((false, text), |list| (true, list));
        let items = list
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty());
        let choice = |item: &str| match item.parse() {
            Ok(index) if !by_name => Self::Index(index),
            _ => Self::Name(item.strip_prefix("name:").unwrap_or(item).to_owned()),
        };
        items.map(choice).collect()
    }

    /// The chosen column's position. `parameter` is for the message.
    pub(crate) fn find(&self, schema: &Schema, parameter: &str) -> Result<usize> {
        // Generated names are costly to list, and an index needs none.
        let names = matches!(self, Self::Name(_)).then(|| schema.names());
        self.find_among(names.unwrap_or_default(), schema.num_features(), parameter)
    }

    pub(super) fn find_among(
        &self,
        names: &[String],
        count: usize,
        parameter: &str,
    ) -> Result<usize> {
        match self {
            &Self::Index(index) if index < count => Ok(index),
            Self::Index(index) => fail!(
                Parameter,
                "{parameter} has the index {index}, but the number of columns is {count}"
            ),
            Self::Name(name) => match names.iter().position(|other| other == name) {
                Some(index) => Ok(index),
                None => fail!(
                    Parameter,
                    "{parameter} names '{name}', but the data has no such column"
                ),
            },
        }
    }
}
