//! Columns that a parameter or argument picks.

use std::borrow::Cow;

use super::Schema;
use crate::params::Params;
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

impl Schema {
    /// `params` with positions in place of the features that they name.
    pub(crate) fn with_positions<'p>(&self, params: &'p Params) -> Result<Cow<'p, Params>> {
        params.with_positions(|_| true, || self.both_names())
    }

    /// The same for the parameters that shape bins. Features can be added or renamed after binning.
    pub(crate) fn with_bin_positions<'p>(&self, params: &'p Params) -> Result<Cow<'p, Params>> {
        params.with_positions(|info| info.shapes_dataset, || self.both_names())
    }

    fn both_names(&self) -> [&[String]; 2] {
        [self.names(), self.column_names().unwrap_or_default()]
    }
}
