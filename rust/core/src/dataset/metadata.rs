//! What a dataset knows of each row besides its features.

use std::fmt::Display;
use std::ops::Range;

use super::compact::{Compact, pick};
use crate::collective::RowOwners;
use crate::{Error, Result, ensure, fail, memory};

/// Read the fields freely; write them through the setters, which validate. Passing `None`
/// clears a field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata {
    pub(crate) num_rows: usize,
    /// Target-major. Empty until a label is set.
    pub(crate) label: Compact,
    pub(crate) num_targets: usize,
    pub(crate) weight: Option<Vec<f32>>,
    /// Class-major.
    pub(crate) init_score: Option<Vec<f64>>,
    /// The first row of each query, and then `num_rows`.
    pub(crate) query_boundaries: Option<Vec<u32>>,
    /// Where each row was displayed, as the user numbered the positions.
    pub(crate) position: Option<Vec<i32>>,
    pub(crate) label_lower_bound: Option<Vec<f64>>,
    pub(crate) label_upper_bound: Option<Vec<f64>>,
    /// The other workers, if these rows are a share of a dataset.
    pub(crate) owners: RowOwners,
}

const NOT_FINITE: &str = "missing (NaN) or infinite";

impl Metadata {
    /// Fields for this many rows, with none set.
    pub fn new(num_rows: usize) -> Self {
        Self {
            num_rows,
            num_targets: 1,
            ..Self::default()
        }
    }

    pub(crate) fn has_label(&self) -> bool {
        !self.label.is_empty()
    }

    /// The number of rows in each query.
    pub(crate) fn group(&self) -> Result<Option<Vec<u32>>> {
        let sizes = |ends: &[u32]| memory::collected(ends.windows(2).map(|pair| pair[1] - pair[0]));
        self.query_boundaries.as_deref().map(sizes).transpose()
    }

    /// A clone that can fail.
    pub(super) fn copied(&self) -> Result<Self> {
        fn optional<T: Clone>(values: &Option<Vec<T>>) -> Result<Option<Vec<T>>> {
            values.as_deref().map(memory::copied).transpose()
        }
        Ok(Self {
            label: self.label.clone(),
            weight: optional(&self.weight)?,
            init_score: optional(&self.init_score)?,
            query_boundaries: optional(&self.query_boundaries)?,
            position: optional(&self.position)?,
            label_lower_bound: optional(&self.label_lower_bound)?,
            label_upper_bound: optional(&self.label_upper_bound)?,
            owners: self.owners.clone(),
            ..*self
        })
    }

    /// Fails with the count and the first row of the values that have a fault.
    fn refuse<T: Copy + Display>(
        &self,
        field: &str,
        values: &[T],
        fault: &str,
        has_it: impl Fn(T) -> bool,
    ) -> Result<()> {
        let count = crate::vectorised! { values.iter().filter(|&&value| has_it(value)).count() };
        let noun = match count {
            0 => return Ok(()),
            1 => "value that is",
            _ => "values that are",
        };
        let first = values.iter().position(|&value| has_it(value)).unwrap_or(0);
        fail!(
            Data,
            "{field} has {count} {noun} {fault}; the first is {} in row {} (counting from 0)",
            values[first],
            self.owners.number(first % self.num_rows.max(1))
        );
    }

    fn check_length(&self, field: &str, len: usize) -> Result<()> {
        ensure!(
            len == self.num_rows,
            Data,
            "the length of {field} ({len}) is not the number of rows ({})",
            self.num_rows
        );
        Ok(())
    }

    pub(crate) fn set_label(&mut self, label: Vec<f64>) -> Result<()> {
        self.set_targets(label, 1)
    }

    /// Several labels a row, target-major.
    pub(crate) fn set_targets(&mut self, label: Vec<f64>, num_targets: usize) -> Result<()> {
        ensure!(
            num_targets > 0 && label.len().is_multiple_of(num_targets),
            Data,
            "{} labels do not make {num_targets} columns",
            label.len()
        );
        self.check_length("label", label.len() / num_targets)?;
        self.refuse("label", &label, NOT_FINITE, |value| !value.is_finite())?;
        (self.label, self.num_targets) = (Compact::new(label)?, num_targets);
        Ok(())
    }

    pub(crate) fn clear_label(&mut self) {
        (self.label, self.num_targets) = (Compact::default(), 1);
    }

    pub(super) fn check_weight(&self, weight: &[f32]) -> Result<()> {
        self.check_length("weight", weight.len())?;
        let too_large = "missing (NaN), infinite or above 3.4e38";
        self.refuse("weight", weight, too_large, |value| !value.is_finite())?;
        self.refuse("weight", weight, "negative", |value| value < 0.0)
    }

    /// Weights that are all 1 are the same as none.
    pub(crate) fn set_weight(&mut self, weight: Option<Vec<f32>>) -> Result<()> {
        let Some(weight) = weight else {
            self.weight = None;
            return Ok(());
        };
        self.check_weight(&weight)?;
        let any = |test: fn(&f32) -> bool| self.owners.any(weight.iter().any(test));
        ensure!(
            self.owners.total(self.num_rows) == 0 || any(|&value| value > 0.0)?,
            Data,
            "every weight is zero; at least one must be positive"
        );
        self.weight = any(|&value| value != 1.0)?.then_some(weight);
        Ok(())
    }

    /// One or more scores a row, class-major.
    pub(crate) fn set_init_score(&mut self, scores: Option<Vec<f64>>) -> Result<()> {
        if let Some(scores) = &scores {
            ensure!(
                scores.len() >= self.num_rows && scores.len().is_multiple_of(self.num_rows),
                Data,
                "the length of init_score ({}) is not a multiple of the number of rows ({})",
                scores.len(),
                self.num_rows
            );
            self.refuse("init_score", scores, NOT_FINITE, |score| !score.is_finite())?;
        }
        self.init_score = scores;
        Ok(())
    }

    /// The number of rows in each query, in row order. Empty queries are dropped.
    pub(crate) fn set_group(&mut self, sizes: Option<&[i64]>) -> Result<()> {
        let Some(sizes) = sizes else {
            self.query_boundaries = None;
            return Ok(());
        };
        let sizes = memory::copied(sizes)?;
        if let Some(query) = sizes.iter().position(|&size| size < 0) {
            fail!(Data, "group {query} has a negative size ({})", sizes[query]);
        }
        let total: i128 = sizes.iter().map(|&size| i128::from(size)).sum();
        let advice = match sizes.len() == self.num_rows {
            true => "; give each query's number of rows, not each row's query",
            false => "",
        };
        ensure!(
            total == self.num_rows as i128,
            Data,
            "the sum of the group sizes ({total}) is not the number of rows ({}){advice}",
            self.num_rows
        );
        let mut boundaries = memory::with_capacity(sizes.len() + 1)?;
        boundaries.push(0);
        for &size in sizes.iter().filter(|&&size| size > 0) {
            boundaries.push(boundaries[boundaries.len() - 1] + size as u32);
        }
        self.query_boundaries = Some(boundaries);
        Ok(())
    }

    /// Groups rows by an identifier for each. A query's rows must be adjacent.
    pub(crate) fn set_query_ids(&mut self, ids: &[i64]) -> Result<()> {
        self.check_length("the query identifiers", ids.len())?;
        let runs = || ids.chunk_by(|a, b| a == b);
        let sizes = memory::gathered(runs().map(|run| run.len() as i64))?;
        let (mut seen, mut row) = (rustc_hash::FxHashSet::default(), 0);
        let bytes = size_of_val(&sizes[..]);
        seen.try_reserve(sizes.len())
            .map_err(|_| Error::OutOfMemory { bytes })?;
        for run in runs() {
            ensure!(
                seen.insert(run[0]),
                Data,
                "the query in row {row} (counting from 0) also occurs earlier; sort the rows by query"
            );
            row += run.len();
        }
        self.set_group(Some(&sizes))
    }

    pub(crate) fn set_position(&mut self, position: Option<Vec<i32>>) -> Result<()> {
        if let Some(position) = &position {
            self.check_length("position", position.len())?;
        }
        self.position = position;
        Ok(())
    }

    pub(crate) fn set_label_lower_bound(&mut self, bounds: Option<Vec<f64>>) -> Result<()> {
        self.check_bounds("label_lower_bound", bounds.as_deref())?;
        self.label_lower_bound = bounds;
        Ok(())
    }

    pub(crate) fn set_label_upper_bound(&mut self, bounds: Option<Vec<f64>>) -> Result<()> {
        self.check_bounds("label_upper_bound", bounds.as_deref())?;
        self.label_upper_bound = bounds;
        Ok(())
    }

    fn check_bounds(&self, field: &str, bounds: Option<&[f64]>) -> Result<()> {
        let Some(bounds) = bounds else { return Ok(()) };
        self.check_length(field, bounds.len())?;
        self.refuse(field, bounds, "missing (NaN)", f64::is_nan)
    }

    /// The given rows, which must exist. Each run of rows from one query becomes a query.
    pub(crate) fn subset(&self, rows: &[u32]) -> Result<Self> {
        let mut query_boundaries = None;
        if let Some(boundaries) = &self.query_boundaries {
            let (starts, mut query) = (query_boundaries.insert(Vec::new()), 0..0);
            for (position, row) in rows.iter().enumerate() {
                if !query.contains(row) {
                    let next = boundaries.partition_point(|start| start <= row);
                    query = boundaries[next - 1]..boundaries[next];
                    memory::push(starts, position as u32)?;
                }
            }
            memory::push(starts, rows.len() as u32)?;
        }
        Ok(Self {
            num_rows: rows.len(),
            label: self.label.subset(self.num_rows, rows)?,
            num_targets: self.num_targets,
            weight: self.pick_optional(&self.weight, rows)?,
            init_score: self.pick_optional(&self.init_score, rows)?,
            query_boundaries,
            position: self.pick_optional(&self.position, rows)?,
            label_lower_bound: self.pick_optional(&self.label_lower_bound, rows)?,
            label_upper_bound: self.pick_optional(&self.label_upper_bound, rows)?,
            owners: RowOwners::default(),
        })
    }

    /// Which worker holds each query.
    pub(crate) fn query_owners(&self) -> Result<RowOwners> {
        let boundaries = self.query_boundaries.as_deref().unwrap_or_default();
        (self.owners).of_items(|end| boundaries.partition_point(|&row| (row as usize) < end))
    }

    /// The fields but `init_score` of the rows that this worker has `wanted` from the others.
    pub(crate) fn transferred(&self, wanted: &[Range<usize>]) -> Result<Self> {
        fn optional<T: bytemuck::Pod>(
            owners: &RowOwners,
            field: &Option<Vec<T>>,
            wanted: &[Range<usize>],
        ) -> Result<Option<Vec<T>>> {
            let moved = field.as_ref().map(|values| owners.transfer(values, wanted));
            moved.transpose()
        }
        let owners = &self.owners;
        let num_rows = (owners.link()).map_or(self.num_rows, |link| wanted[link.rank()].len());
        let mut query_boundaries = None;
        if let Some([firsts @ .., _]) = self.query_boundaries.as_deref() {
            // Queries travel as a column that marks the first row of each.
            let mut is_first = memory::zeroed(self.num_rows)?;
            firsts.iter().for_each(|&row| is_first[row as usize] = 1u8);
            let is_first = owners.transfer(&is_first, wanted)?;
            let firsts = (0..num_rows as u32).filter(|&row| is_first[row as usize] == 1);
            query_boundaries = Some(memory::gathered(firsts.chain([num_rows as u32]))?);
        }
        Ok(Self {
            num_rows,
            label: Compact::new(owners.transfer(&self.label.doubles()?, wanted)?)?,
            num_targets: self.num_targets,
            weight: optional(owners, &self.weight, wanted)?,
            init_score: None,
            query_boundaries,
            position: optional(owners, &self.position, wanted)?,
            label_lower_bound: optional(owners, &self.label_lower_bound, wanted)?,
            label_upper_bound: optional(owners, &self.label_upper_bound, wanted)?,
            owners: RowOwners::default(),
        })
    }

    fn pick_optional<T: Copy>(
        &self,
        field: &Option<Vec<T>>,
        rows: &[u32],
    ) -> Result<Option<Vec<T>>> {
        let picked = |values| pick(values, self.num_rows, rows);
        field.as_deref().map(picked).transpose()
    }
}
