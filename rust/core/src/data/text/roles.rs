//! What each column of a file is for, by the parameters and by the model.

use rustc_hash::{FxHashMap, FxHashSet};

use super::TextFile;
use crate::data::label_index::folded;
use crate::data::{ColumnChoice, ColumnKind, Labels, Schema};
use crate::params::Params;
use crate::{Result, ensure, fail};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    Number,
    Time {
        kind: ColumnKind,
        day_first: bool,
    },
    /// Category labels, with those seen in training.
    Text(Option<Labels>),
    /// A feature that is not read. It keeps its place, so that the others keep their indices.
    Ignored,
    Label,
    /// The label's column in a file for prediction.
    UnusedLabel,
    Weight,
    Query,
}

impl Role {
    pub fn is_feature(&self) -> bool {
        !matches!(self, Self::Label | Self::UnusedLabel)
    }

    pub fn has_values(&self) -> bool {
        matches!(self, Self::Number | Self::Time { .. } | Self::Text(_))
    }
}

/// What is known of a column before looking at it.
#[derive(Clone)]
pub(super) enum Expected {
    Anything,
    /// Numbers or times, of this kind if the model says.
    Values(Option<ColumnKind>),
    /// It is in `categorical_feature`: codes if it has only numbers, and otherwise labels.
    Categories,
    /// Bare numbers are these labels' codes, unless some label is a number.
    Labels {
        labels: Labels,
        has_numbers: bool,
    },
}

/// The one column that a parameter picks, if it picks any.
pub(super) fn one_choice(parameter: &str, text: &str) -> Result<Option<ColumnChoice>> {
    if let Some(name) = text.strip_prefix("name:") {
        return Ok(Some(ColumnChoice::Name(name.to_owned())));
    }
    let mut choices = ColumnChoice::parse_list(text);
    ensure!(
        choices.len() <= 1,
        Parameter,
        "{parameter} must be one column, not '{text}'"
    );
    Ok(choices.pop())
}

/// Finds a column among `count`, which have these names if the file has a header.
fn find(
    choice: &ColumnChoice,
    parameter: &str,
    names: Option<&[String]>,
    count: usize,
) -> Result<usize> {
    let ColumnChoice::Name(name) = choice else {
        return choice.find_among(&[], count, parameter);
    };
    let Some(names) = names else {
        fail!(
            Parameter,
            "{parameter} names '{name}', but the file has no header; set header=true if it has one"
        );
    };
    choice.find_among(names, count, parameter).or_else(|error| {
        let in_another_case = |other: &String| folded(other).eq(folded(name));
        names.iter().position(in_another_case).ok_or(error)
    })
}

/// The features that parameters set aside, by their index with the label left out.
pub(super) fn set_aside(
    params: &Params,
    names: Option<&[String]>,
    count: usize,
) -> Result<Vec<(usize, Role)>> {
    let mut found = Vec::new();
    for choice in ColumnChoice::parse_list(&params.ignore_column) {
        found.push((find(&choice, "ignore_column", names, count)?, Role::Ignored));
    }
    for (parameter, text, role) in [
        ("weight_column", &params.weight_column, Role::Weight),
        ("group_column", &params.group_column, Role::Query),
    ] {
        if let Some(choice) = one_choice(parameter, text)? {
            let feature = find(&choice, parameter, names, count)?;
            ensure!(
                found.last() != Some(&(feature, Role::Weight)),
                Parameter,
                "weight_column and group_column are the same column"
            );
            found.push((feature, role));
        }
    }
    Ok(found)
}

/// pandas and R head a saved row index with nothing, and pandas reads that back as `Unnamed: 0`.
fn is_unnamed(name: &str) -> bool {
    name.is_empty()
        || (name.strip_prefix("Unnamed: ")).is_some_and(|rest| rest.parse::<u32>().is_ok())
}

/// Gives the names that differ from the model's only in letter case the model's spelling.
pub(super) fn respell(names: &mut [String], schema: &Schema) {
    let column_names = schema.column_names().unwrap_or_default();
    let known = FxHashSet::from_iter(schema.names().iter().chain(column_names));
    let present = FxHashSet::from_iter(names.iter().filter_map(|name| known.get(name).copied()));
    let mut absent = FxHashMap::<String, Option<&String>>::default();
    for name in known.difference(&present) {
        let entry = absent.entry(folded(name).collect());
        entry.and_modify(|only| *only = None).or_insert(Some(name));
    }
    for name in names.iter_mut().filter(|name| !known.contains(&**name)) {
        if let Some(Some(spelling)) = absent.get(&String::from_iter(folded(name))) {
            name.clone_from(spelling);
        }
    }
}

impl TextFile {
    pub(super) fn assign_for_training(
        &mut self,
        params: &Params,
        categorical: &[ColumnChoice],
        schema: Option<&Schema>,
    ) -> Result<Vec<Expected>> {
        ensure!(
            self.roles.len() > 1,
            Data,
            "{} has one column, but needs a label and a feature; set delimiter if it has more",
            self.path.display()
        );
        let starts_unnamed =
            (self.layout.header.as_ref()).is_some_and(|names| is_unnamed(&names[0]));
        ensure!(
            !(starts_unnamed && params.label_column.is_empty()),
            Data,
            "the first column of {} has no name, so it is probably a row index and not the label; \
             set label_column",
            self.path.display()
        );
        let label = self.label_column(params)?;
        self.roles[label] = Role::Label;
        self.name_features(schema.is_none());
        let (names, count) = (self.feature_names.clone(), self.roles.len() - 1);
        let column_of = |feature: usize| feature + usize::from(feature >= label);
        for (feature, role) in set_aside(params, names.as_deref(), count)? {
            self.roles[column_of(feature)] = role;
        }
        if let Some(schema) = schema {
            return self.expect(schema);
        }
        let mut expected = vec![Expected::Anything; self.roles.len()];
        for choice in categorical
            .iter()
            .chain(&ColumnChoice::parse_list(&params.categorical_feature))
        {
            // A name that the file lacks may be one of the given feature names.
            if let Ok(feature) = find(choice, "categorical_feature", names.as_deref(), count) {
                expected[column_of(feature)] = Expected::Categories;
            }
        }
        Ok(expected)
    }

    pub(super) fn assign_for_prediction(
        &mut self,
        params: &Params,
        schema: &Schema,
    ) -> Result<Vec<Expected>> {
        let has_known_name =
            |names: &Vec<String>| schema.features_of(names).iter().any(Option::is_some);
        let is_by_name =
            schema.is_named() && self.layout.header.as_ref().is_some_and(has_known_name);
        if self.layout.ends_empty && self.roles.len() == schema.num_features() + 2 {
            self.roles.pop();
        } else if self.layout.ends_empty
            && self.roles.len() > schema.num_features()
            && params.label_column.is_empty()
        {
            self.warnings.push(format!(
                "{}: the first column is taken as the label, and the empty last one as a feature; \
                 set label_column if so, or else remove the delimiter that ends each row",
                self.path.display()
            ));
        }
        if !is_by_name && self.roles.len() > schema.num_features() {
            let label = self.label_column(params)?;
            self.roles[label] = Role::UnusedLabel;
        }
        self.name_features(false);
        self.keeps_empty_rows = self.roles.len() == schema.num_features();
        self.expect(schema)
    }

    fn label_column(&self, params: &Params) -> Result<usize> {
        let (names, count) = (self.layout.header.as_deref(), self.roles.len());
        let choice = one_choice("label_column", &params.label_column)?;
        choice.map_or(Ok(0), |choice| find(&choice, "label_column", names, count))
    }

    fn name_features(&mut self, ignores_unnamed: bool) {
        let Some(header) = &self.layout.header else {
            return;
        };
        let mut names = Vec::new();
        for (column, (name, role)) in header.iter().zip(&mut self.roles).enumerate() {
            if !role.is_feature() {
                continue;
            }
            if ignores_unnamed && is_unnamed(name) {
                *role = Role::Ignored;
                let path = self.path.display();
                (self.warnings).push(format!(
                    "{path}: column {column} has no name and is ignored"
                ));
            }
            names.push(match name.is_empty() {
                true => format!("Unnamed: {column}"),
                false => name.clone(),
            });
        }
        self.feature_names = Some(names.into());
    }

    /// What training says of each column. Those that it did not use are set to be ignored.
    fn expect(&mut self, schema: &Schema) -> Result<Vec<Expected>> {
        let count = schema.num_features();
        let names = self.feature_names.as_ref().filter(|_| schema.is_named());
        // With other names, binding goes by position or fails.
        let by_name = (names.map(|names| schema.features_of(names)))
            .filter(|found| found.len() != count || found.iter().all(Option::is_some));
        let mut expected = vec![Expected::Anything; self.roles.len()];
        let columns = self.roles.iter_mut().zip(&mut expected);
        for (position, (role, expected)) in
            columns.filter(|(role, _)| role.is_feature()).enumerate()
        {
            let feature = by_name
                .as_ref()
                .map_or((position < count).then_some(position), |found| {
                    found[position]
                });
            match feature.map(|feature| (schema.kind(feature), schema.labels(feature))) {
                _ if *role != Role::Number => {}
                Some((_, Some(labels))) if !labels.is_empty() => {
                    let (labels, has_numbers) = (labels.clone(), labels.index()?.has_numbers());
                    *expected = Expected::Labels {
                        labels,
                        has_numbers,
                    };
                }
                Some((kind, None)) if schema.unplaced_labels().is_empty() => {
                    *expected = Expected::Values(kind.filter(|kind| kind.is_time()));
                }
                Some((_, None)) => {}
                _ => *role = Role::Ignored,
            }
        }
        Ok(expected)
    }
}
