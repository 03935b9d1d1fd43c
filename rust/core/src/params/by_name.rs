//! Parameters that name features, and wait for the data to say where those are.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::nearest;
use super::{ParamInfo, Params, Value};
use crate::{Error, Result, ensure, fail};

const GROUPS: &str = "interaction_constraints";

/// What a parameter that has a value for each feature gives to those that are not named.
fn value_of_others(name: &str, max_bin: usize) -> Option<Value> {
    match name {
        "monotone_constraints" | "cegb_penalty_feature_lazy" | "cegb_penalty_feature_coupled" => {
            Some(0.into())
        }
        "feature_contri" | "feature_weights" => Some(1.into()),
        "max_bin_by_feature" => Some(Value::Int(max_bin as i64)),
        _ => None,
    }
}

impl ParamInfo {
    /// Whether it has a value for each feature. It then also takes `[feature, value]` pairs for
    /// some of them, or text such as `age:1,price:-1`.
    pub fn is_per_feature(&self) -> bool {
        value_of_others(self.name, 0).is_some()
    }
}

/// A parameter's value in which each feature is a name or a position.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum ByName {
    /// Features, each with its value.
    Values(Vec<(Value, Value)>),
    /// Groups of features.
    Groups(Vec<Vec<Value>>),
}

impl ByName {
    /// `None` for a value that needs no names.
    pub fn read(info: &ParamInfo, value: &Value) -> Option<Self> {
        if info.name == GROUPS {
            let groups = Vec::from_iter(value.items().iter().map(members));
            let is_name = |feature: &Value| matches!(feature, Value::Text(_));
            return (groups.iter().flatten().any(is_name)).then_some(Self::Groups(groups));
        }
        let items = info.is_per_feature().then(|| value.items())?;
        let pairs: Vec<_> = items.iter().map(pair).collect::<Option<_>>()?;
        (!pairs.is_empty()).then_some(Self::Values(pairs))
    }

    /// The same without its names. Ranges and conflicts with other parameters are checked on this.
    pub fn without_names(&self) -> Value {
        match self {
            Self::Values(pairs) => Value::List(pairs.iter().map(|pair| pair.1.clone()).collect()),
            Self::Groups(groups) => lists(groups.iter().map(|_| vec![0.into()])),
        }
    }

    /// A value that [`ByName::read`] takes.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Values(pairs) => lists(pairs.iter().cloned().map(|(a, b)| vec![a, b])),
            Self::Groups(groups) => lists(groups.iter().cloned()),
        }
    }
}

fn lists(items: impl Iterator<Item = Vec<Value>>) -> Value {
    Value::List(items.map(Value::List).collect())
}

/// In text that holds several features, a number is a position.
fn spelt_feature(feature: Value) -> Value {
    feature.number().map_or(feature, Value::Float)
}

fn members(group: &Value) -> Vec<Value> {
    match group {
        Value::List(features) => features.clone(),
        text => text.items().into_iter().map(spelt_feature).collect(),
    }
}

fn pair(item: &Value) -> Option<(Value, Value)> {
    match item {
        Value::List(pair) if pair.len() == 2 => Some((pair[0].clone(), pair[1].clone())),
        Value::Text(text) => {
            let (feature, value) = text.rsplit_once(':')?;
            Some((spelt_feature(feature.trim().into()), value.into()))
        }
        _ => None,
    }
}

/// Finds features by name, for one parameter.
struct Features<'a> {
    parameter: &'a str,
    names: &'a [String],
    positions: &'a FxHashMap<&'a str, usize>,
}

impl Features<'_> {
    fn position(&self, feature: &Value) -> Result<usize> {
        let (parameter, count) = (self.parameter, self.names.len());
        if let Value::Text(name) = feature
            && let Some(&position) = self.positions.get(name.as_str())
        {
            return Ok(position);
        }
        match (feature.whole().map(usize::try_from), feature) {
            (Some(Ok(position)), _) if position < count => Ok(position),
            (_, Value::Text(name)) => Err(self.unknown(name)),
            _ => fail!(
                Parameter,
                "{parameter} names feature {feature}, but the data has {count} features"
            ),
        }
    }

    fn unknown(&self, name: &str) -> Error {
        const LISTED: usize = 8;
        let names = self.names.iter().map(String::as_str);
        let advice = match nearest(name, names.clone()) {
            Some((_, nearest)) => format!("did you mean '{nearest}'?"),
            None => {
                let more = if names.len() > LISTED { ", ..." } else { "" };
                let first = Vec::from_iter(names.take(LISTED)).join("', '");
                format!("the features are '{first}'{more}")
            }
        };
        let parameter = self.parameter;
        Error::Parameter(format!(
            "{parameter} names '{name}', which is not a feature; {advice}"
        ))
    }

    fn groups(&self, groups: &[Vec<Value>]) -> Result<Value> {
        let position = |feature| Ok(Value::Int(self.position(feature)? as i64));
        let groups = (groups.iter()).map(|group| group.iter().map(position).collect());
        Ok(lists(groups.collect::<Result<Vec<_>>>()?.into_iter()))
    }

    fn values(&self, pairs: &[(Value, Value)], others: Value) -> Result<Value> {
        let (mut values, mut seen) = (vec![others; self.names.len()], FxHashSet::default());
        for (feature, value) in pairs {
            let position = self.position(feature)?;
            ensure!(
                seen.insert(position),
                Parameter,
                "{} names '{}' twice",
                self.parameter,
                self.names[position]
            );
            values[position] = value.clone();
        }
        Ok(Value::List(values))
    }
}

impl Params {
    /// These parameters, with positions in place of the feature names in the `wanted` ones. `names`
    /// gives each feature's name, and then its other name if it has one.
    pub(crate) fn with_positions<'a>(
        &self,
        wanted: impl Fn(&ParamInfo) -> bool,
        names: impl FnOnce() -> [&'a [String]; 2],
    ) -> Result<Cow<'_, Params>> {
        let named = |info: &'static ParamInfo| Some((info, self.by_name(info.name)?));
        let all = ParamInfo::all().iter().filter(|info| wanted(info));
        let waiting = Vec::from_iter(all.filter_map(named));
        if waiting.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let ([names, other_names], mut params) = (names(), self.clone());
        let numbered = |names: &'a [String]| names.iter().map(String::as_str).zip(0..);
        let positions = &numbered(other_names).chain(numbered(names)).collect();
        for (info, by_name) in waiting {
            let features = Features {
                parameter: self.name_used(info.name),
                names,
                positions,
            };
            let value = match (by_name, value_of_others(info.name, self.max_bin)) {
                (ByName::Values(pairs), Some(others)) => features.values(pairs, others)?,
                (ByName::Groups(groups), _) => features.groups(groups)?,
                (ByName::Values(_), None) => continue,
            };
            (info.access.set)(&mut params, &value, &info.range).map_err(Error::Parameter)?;
            params.origin.by_name.retain(|entry| entry.0 != info.name);
        }
        Ok(Cow::Owned(params))
    }

    pub(super) fn by_name(&self, parameter: &str) -> Option<&ByName> {
        let entry = (self.origin.by_name.iter()).find(|entry| entry.0 == parameter);
        entry.map(|entry| &entry.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn placed(text: &str) -> Result<Params> {
        let names = ["age", "a:b", "price"].map(String::from);
        let params: Params = text.parse()?;
        Ok((params.with_positions(|_| true, || [&names, &[]])?).into_owned())
    }

    #[test]
    fn names_and_positions_give_the_same_parameters() {
        let named = "mc=price:-1,a:b:1 interaction_constraints=[price,0],[a:b] max_bin=9 \
                     max_bin_by_feature=age:4 feature_contri=1:0.5";
        let numbered = "mc=0,1,-1 interaction_constraints=[2,0],[1] max_bin=9 \
                        max_bin_by_feature=4,9,9 feature_contri=1,0.5,1";
        assert_eq!(placed(named).unwrap(), placed(numbered).unwrap());
    }

    #[test]
    fn faults_are_named() {
        for (text, message) in [
            (
                "mc=prise:1",
                "mc names 'prise', which is not a feature; did you mean 'price'?",
            ),
            (
                "interaction_constraints=[x]",
                "the features are 'age', 'a:b', 'price'",
            ),
            ("mc=age:1,0:1", "names 'age' twice"),
            ("mc=3:1", "names feature 3, but the data has 3"),
            ("mc=age:2", "at most 1"),
        ] {
            let error = placed(text).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
