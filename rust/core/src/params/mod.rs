//! Parameters: one table, read through LightGBM's names or XGBoost's.

mod choices;
mod info;
mod table;
mod value;

pub use choices::*;
pub use info::Info;
use info::parameters;
pub use table::{Params, TABLE};
pub use value::Value;

use crate::{Result, fail};

/// The most leaves in a tree.
pub const MAX_LEAVES: usize = 131_072;
/// The most classes, targets or quantile levels.
pub const MAX_OUTPUTS: usize = 100_000;

/// How a [`Params`] came about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    /// The canonical names of the parameters that the user gave.
    given: Vec<&'static str>,
    /// Whether the objective was named `multi:softmax`.
    pub(crate) predicts_class: bool,
}

/// The parameter that has this name or alias.
pub fn find(name: &str) -> Option<&'static Info> {
    TABLE
        .iter()
        .find(|info| info.name == name || info.other_names().any(|alias| alias == name))
}

impl Params {
    /// Reads parameters under any of their names. Also returns warnings for the host to show.
    pub fn parse(pairs: &[(String, Value)]) -> Result<(Params, Vec<String>)> {
        Params::default().updated(pairs)
    }

    /// Reads XGBoost's parameters, with XGBoost's meanings and defaults. [`Params::updated`] on
    /// the result takes XGBoost's names too.
    pub fn parse_xgboost(_pairs: &[(String, Value)]) -> Result<(Params, Vec<String>)> {
        todo!()
    }

    /// A copy with some parameters changed, and the warnings that the change adds.
    pub fn updated(&self, pairs: &[(String, Value)]) -> Result<(Params, Vec<String>)> {
        let mut params = self.clone();
        for (name, value) in pairs.iter().filter(|(_, value)| !value.is_blank()) {
            if let Some(info) = find(name) {
                if let Err(wanted) = (info.access.set)(&mut params, value, &info.range) {
                    fail!(Parameter, "{name} must be {wanted}, not {value}");
                }
                params.origin.given.push(info.name);
            }
        }
        Ok((params, Vec::new()))
    }

    /// Whether the user gave this parameter, under any of its names.
    pub fn was_given(&self, name: &str) -> bool {
        find(name).is_some_and(|info| self.origin.given.contains(&info.name))
    }

    /// The names and texts that a model file records. Our own appear only when they are set.
    pub fn listing(&self) -> Vec<(String, String)> {
        let defaults = Params::default();
        TABLE
            .iter()
            .filter(|info| info.is_saved)
            .filter(|info| !info.is_ours || info.value(self) != info.value(&defaults))
            .map(|info| (info.name.to_owned(), info.value(self).to_string()))
            .collect()
    }

    /// The parameters in a model file's listing. What cannot be read keeps its default.
    pub fn from_listing(listing: &[(String, String)]) -> Params {
        let mut params = Params::default();
        for (name, text) in listing {
            if let Some(info) = find(name)
                && (info.access.set)(&mut params, &text.as_str().into(), &info.range).is_ok()
            {
                params.origin.given.push(info.name);
            }
        }
        params
    }
}
