//! Datasets made from other datasets, with no raw data.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::build::check_rows;
use super::{BinnedFeature, Dataset};
use crate::binning::{BinColumn, Selection};
use crate::binning::{COLUMN_BYTES, DEFINITION_BYTES};
use crate::data::workers::{pool_for, share};
use crate::data::{MAX_FEATURES, NameOrigin};
use crate::{Result, ensure, fail, memory};

impl Dataset {
    /// The given rows, in that order and with the same bins. Rows may repeat.
    pub fn subset(&self, rows: &[u32], num_threads: i32) -> Result<Self> {
        if self.is_derived() {
            // The statistics of these rows hold the labels of the others.
            return self.underived().subset(rows, num_threads);
        }
        check_rows(rows.len())?;
        let rows = memory::copied(rows)?;
        if let Some(row) = rows.iter().find(|&&row| row as usize >= self.num_rows()) {
            fail!(
                Data,
                "the subset has row {row} (counting from 0), but the number of rows is {}",
                self.num_rows()
            );
        }
        let is_sparse = |each: &BinnedFeature| matches!(each.column, BinColumn::Sparse { .. });
        let any_sparse = self.features.iter().any(is_sparse);
        let selection = Selection::new(&rows, self.num_rows(), any_sparse)?;
        let cells = rows.len().saturating_mul(self.features.len());
        let pool = pool_for(cells / 4, num_threads);
        memory::expect(self.features.len(), DEFINITION_BYTES + COLUMN_BYTES)?;
        let features = share(&pool, self.features.iter(), |feature| {
            let raw = (feature.raw.as_ref()).map(|raw| raw.subset(self.num_rows(), &rows));
            Ok(BinnedFeature {
                index: feature.index,
                bins: feature.bins.clone(),
                column: feature.column.subset(&selection)?,
                raw: raw.transpose()?,
            })
        })?;
        Ok(Self {
            features: Arc::new(features),
            counts: Arc::default(),
            metadata: Arc::new(self.metadata.subset(&rows)?),
            source_values: self.source_values.subset(&rows)?,
            warnings: Vec::new(),
            ..self.clone()
        })
    }

    /// Appends the features of a dataset with as many rows. A name that is taken gets a prefix
    /// such as `D2_`.
    pub fn add_features_from(&mut self, other: &Dataset) -> Result<()> {
        ensure!(
            other.num_rows() == self.num_rows(),
            Data,
            "cannot add features from a dataset with a different number of rows ({}, not {})",
            other.num_rows(),
            self.num_rows()
        );
        let offset = self.num_features();
        ensure!(
            offset + other.num_features() <= MAX_FEATURES,
            Data,
            "a dataset may have at most {MAX_FEATURES} columns"
        );
        let mut names = self.schema.names().to_vec();
        let mut taken = FxHashSet::from_iter(names.clone());
        let mut origin = match (self.schema.name_origin(), other.schema.name_origin()) {
            (NameOrigin::Columns, NameOrigin::Columns) => NameOrigin::Columns,
            _ => NameOrigin::Given,
        };
        for name in other.schema.names() {
            let (mut free, mut attempt) = (name.clone(), 1);
            while !taken.insert(free.clone()) {
                attempt += 1;
                (free, origin) = (format!("D{attempt}_{name}"), NameOrigin::Given);
            }
            if attempt > 1 && other.schema.is_named() {
                self.warnings.push(format!(
                    "the added feature '{name}' is called '{free}', as its name is taken"
                ));
            }
            names.push(free);
        }
        self.schema = self.schema.joined(&other.schema, names, origin)?;
        let moved = |feature: &BinnedFeature| BinnedFeature {
            index: feature.index + offset,
            ..feature.clone()
        };
        let features = Arc::make_mut(&mut self.features);
        features.extend(other.features.iter().map(moved));
        Arc::make_mut(&mut self.categorical)
            .extend(other.categorical.iter().map(|index| index + offset));
        let seen = other.seen_codes.iter();
        Arc::make_mut(&mut self.seen_codes)
            .extend(seen.map(|(index, runs)| (index + offset, runs.clone())));
        self.counts = Arc::default();
        let settings = Arc::make_mut(&mut self.settings);
        settings.filtered_at = settings.filtered_at.max(other.settings.filtered_at);
        settings.drop_sources();
        self.source_values = Default::default();
        settings.keeps_raw &= other.settings.keeps_raw;
        if !settings.keeps_raw {
            features.iter_mut().for_each(|feature| feature.raw = None);
        }
        Ok(())
    }
}
