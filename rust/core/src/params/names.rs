//! From the names that users write to rows of the table.

use std::sync::OnceLock;

use super::by_name::ByName;
use super::{Boosting, ParamInfo, Params, SampleStrategy, TABLE, Value, catboost, xgboost};
use crate::{Result, fail};

/// The parameter that has this name or alias.
pub fn find(name: &str) -> Option<&'static ParamInfo> {
    /// Lengths are quicker to compare than text.
    type Key = (usize, &'static str);
    // A hash table that is never freed looks like a leak to valgrind, in the C library's callers.
    static BY_NAME: OnceLock<Vec<(Key, &ParamInfo)>> = OnceLock::new();
    let by_name = BY_NAME.get_or_init(|| {
        let entries = |info: &'static ParamInfo| info.names().map(move |n| ((n.len(), n), info));
        let mut all = Vec::from_iter(TABLE.iter().flat_map(entries));
        all.sort_unstable_by_key(|entry| entry.0);
        all
    });
    let position = by_name.binary_search_by(|entry| Ord::cmp(&entry.0, &(name.len(), name)));
    position.ok().map(|position| by_name[position].1)
}

/// A value for one parameter.
pub(super) struct Assignment {
    pub info: &'static ParamInfo,
    /// What the user called it.
    pub name: String,
    pub value: Value,
}

impl Assignment {
    pub fn new(info: &'static ParamInfo, name: &str, value: Value) -> Self {
        let name = name.to_owned();
        Self { info, name, value }
    }

    pub fn apply(&self, params: &mut Params) -> Result<()> {
        let Self { info, name, value } = self;
        let by_name = ByName::read(info, value);
        let unnamed = by_name.as_ref().map(ByName::without_names);
        if info.name == "boosting" && value.word() == "goss" {
            (params.boosting, params.data_sample_strategy) = (Boosting::Gbdt, SampleStrategy::Goss);
        } else if let Some(seed) = value.whole().filter(|_| info.name.ends_with("seed")) {
            // Seeds from other generators often exceed 31 bits.
            (info.access.set)(params, &(seed as i32).into(), &info.range).ok();
        } else if let Err(wanted) =
            (info.access.set)(params, unnamed.as_ref().unwrap_or(value), &info.range)
        {
            let alias = match name == info.name || params.origin.takes_xgboost_names {
                true => String::new(),
                false => format!(" (an alias of {})", info.name),
            };
            let advice = catboost::value_advice(info.name, &value.word())
                .map_or_else(String::new, |advice| format!("; {advice}"));
            fail!(
                Parameter,
                "{name}{alias} must be {wanted}, not {}{advice}",
                value.quoted()
            );
        }
        params.origin.given.retain(|given| given.0 != info.name);
        params.origin.given.push((info.name, name.clone()));
        let waiting = &mut params.origin.by_name;
        waiting.retain(|entry| entry.0 != info.name);
        waiting.extend(by_name.map(|value| (info.name, value)));
        Ok(())
    }

    /// The value in its parameter's own type, so that `"1"` equals `1.0`.
    fn typed(&self) -> Option<Value> {
        let mut params = Params::default();
        self.apply(&mut params).ok()?;
        Some(self.info.value(&params))
    }
}

/// One assignment for each parameter given, in the table's order. The canonical name beats an
/// alias, a shorter alias beats a longer, and the first beats a repeat.
pub(super) fn resolve(pairs: &[(String, Value)], warnings: &mut Vec<String>) -> Vec<Assignment> {
    let mut candidates = Vec::new();
    // A tab or a space is a value for `delimiter` alone.
    let is_given = |(name, value): &&(String, Value)| !value.is_blank() || name == "delimiter";
    for (name, value) in pairs.iter().filter(is_given) {
        match find(name.trim()) {
            Some(info) => candidates.push(Assignment::new(info, name.trim(), value.clone())),
            None => warnings.push(unknown(name)),
        }
    }
    candidates.sort_by_cached_key(|Assignment { info, name, .. }| {
        let row = std::ptr::from_ref(*info);
        (row, name != info.name, name.len(), name.clone())
    });
    candidates.dedup_by(|loser, winner| {
        let same_parameter = loser.info.name == winner.info.name;
        // Estimators pass every argument, so a default that loses is no surprise.
        if same_parameter
            && loser.typed() != winner.typed()
            && loser.typed() != Some(loser.info.value(&Params::default()))
        {
            warnings.push(format!(
                "{}={} is ignored, as {}={} sets the same parameter; remove one of them",
                loser.name, loser.value, winner.name, winner.value
            ));
        }
        same_parameter
    });
    candidates
}

fn unknown(name: &str) -> String {
    let in_xgboost = |native| format!("it is XGBoost's name for {native}");
    let advice = catboost::advice(name)
        .or_else(|| xgboost::native_name(name).map(in_xgboost))
        .or_else(|| did_you_mean(name, TABLE.iter().flat_map(ParamInfo::names)))
        .unwrap_or_else(|| "remove it, or see the parameter reference".into());
    format!("unknown parameter {name} is ignored; {advice}")
}

/// A question that offers the known name nearest to a misspelt one, if any is near.
pub(super) fn did_you_mean<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let name = name.to_lowercase().replace(['.', ' '], "_");
    let (distance, nearest) = nearest(&name, known)?;
    let nearest = find(nearest)
        .filter(|info| edit_distance(name.as_bytes(), info.name.as_bytes()) <= distance + 1)
        .map_or(nearest, |info| info.name);
    Some(format!("did you mean {nearest}?"))
}

/// The fewest edits that make `name` a known one, and that name, if they are few.
pub(super) fn nearest<'a>(
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> Option<(usize, &'a str)> {
    let tolerance = (name.len() / 3).clamp(1, 4);
    known
        .filter(|known| known.len().abs_diff(name.len()) <= tolerance)
        .map(|known| (edit_distance(name.as_bytes(), known.as_bytes()), known))
        .min_by_key(|&(distance, _)| distance)
        .filter(|&(distance, _)| distance <= tolerance)
}

fn edit_distance(from: &[u8], to: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=to.len()).collect();
    for (done, letter) in from.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (index, other) in to.iter().enumerate() {
            let replaced = diagonal + usize::from(letter != other);
            diagonal = row[index + 1];
            row[index + 1] = replaced.min(diagonal + 1).min(row[index] + 1);
        }
    }
    row[to.len()]
}
