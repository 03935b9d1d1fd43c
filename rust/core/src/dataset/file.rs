//! Datasets from files.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::{BinSampler, Dataset, DatasetBuilder, DatasetOptions, Metadata, binary};
use crate::data::text::{Extras, Rows, TextFile, blame, read_side_file, side_file};
use crate::params::Params;
use crate::{Result, ensure, fail, files};

/// The text held at a time when a file is read in batches.
const BATCH_BYTES: usize = 32 << 20;

impl Dataset {
    /// Reads a text file, with its side files, or a binary dataset. With `two_round`, text is read
    /// as [`Dataset::from_file_in_batches`] reads it.
    pub fn from_file(
        path: &Path,
        options: DatasetOptions,
        params: &Params,
        reference: Option<&Dataset>,
    ) -> Result<Self> {
        let batches = params.two_round.then_some((BATCH_BYTES, None));
        Self::read_file(path, options, params, reference, batches)
    }

    /// Gives the same dataset while holding one batch of raw values at a time, by reading the
    /// file up to three times. Given a folder, dense bins are kept in a mapped file there.
    pub fn from_file_in_batches(
        path: &Path,
        options: DatasetOptions,
        params: &Params,
        reference: Option<&Dataset>,
        cache_folder: Option<&Path>,
    ) -> Result<Self> {
        let batches = Some((BATCH_BYTES, cache_folder));
        Self::read_file(path, options, params, reference, batches)
    }

    /// `batches` has the bytes of text in each and the cache folder, to read the file in batches.
    pub(super) fn read_file(
        path: &Path,
        options: DatasetOptions,
        params: &Params,
        reference: Option<&Dataset>,
        batches: Option<(usize, Option<&Path>)>,
    ) -> Result<Self> {
        if is_binary(path)? {
            return Self::load_for(path, options, params, reference);
        }
        let categorical = options.categorical.as_deref().unwrap_or_default();
        let mut file =
            TextFile::for_training(path, params, categorical, reference.map(Dataset::schema))?;
        let has_rows = |extras: &Extras| {
            let rows = extras.label.len();
            ensure!(rows > 0, Data, "{} has no rows", path.display());
            super::build::check_rows(rows)
        };
        let (mut dataset, extras) = if let Some((batch_bytes, cache_folder)) = batches {
            let (mut extras, mut width) = (Extras::default(), 0);
            file.for_each_batch(batch_bytes, |rows| {
                width = width.max(rows.table.num_columns());
                extras.append(rows.extras)
            })?;
            has_rows(&extras)?;
            file.widen_to(width);
            let num_rows = extras.label.len();
            let empty = match reference {
                Some(reference) => reference.to_reference()?,
                None => {
                    let (mut sampler, mut end) = (BinSampler::new(num_rows, params)?, 0);
                    file.for_each_batch(batch_bytes, |Rows { table, .. }| {
                        end += table.num_rows();
                        sampler.add(&table, end - table.num_rows())
                    })?;
                    sampler.define(options)?
                }
            };
            let mut builder =
                DatasetBuilder::from_reference(empty, num_rows, params, cache_folder)?;
            file.for_each_batch(batch_bytes, |rows| builder.push(&rows.table))?;
            (builder.finish()?, extras)
        } else {
            let rows = file.read()?;
            has_rows(&rows.extras)?;
            let dataset = Self::build(&rows.table, options, params, reference)?;
            (dataset, rows.extras)
        };
        Arc::make_mut(&mut dataset.settings).set_label_index(file.label_index());
        file.warnings.extend(extras.label_warning.clone());
        dataset.warnings.splice(..0, file.warnings);
        *dataset.metadata_mut() = Metadata::from_file(path, extras)?;
        Ok(dataset)
    }

    fn load_for(
        path: &Path,
        options: DatasetOptions,
        params: &Params,
        reference: Option<&Dataset>,
    ) -> Result<Self> {
        let mut dataset = Self::load(path)?;
        if let Some(reference) = reference {
            ensure!(
                dataset.shares_bins_with(reference),
                Data,
                "{} has other bins than its reference; save a dataset that was constructed with that reference",
                path.display()
            );
        } else if let Some(conflict) = dataset.needs_rebinning(params) {
            let path = path.display();
            fail!(Parameter, "{path} is already binned: {conflict}");
        }
        for choice in options.categorical.iter().flatten() {
            let feature = choice.find(&dataset.schema, "categorical_feature")?;
            ensure!(
                dataset.categorical.contains(&feature),
                Parameter,
                "{} is already binned, with '{}' numerical, so categorical_feature cannot include it",
                path.display(),
                dataset.schema.name(feature)
            );
        }
        if let Some(names) = options.names {
            dataset.set_feature_names(names)?;
        }
        Ok(dataset)
    }
}

fn is_binary(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take(64).read_to_end(&mut start))
            .map_err(files::failure("read", path))?;
    }
    Ok(binary::is_binary(&start))
}

impl Metadata {
    /// What a text file's own columns hold and, for the rest, what the files beside it do.
    pub(crate) fn from_file(path: &Path, extras: Extras) -> Result<Self> {
        let mut metadata = Self::new(extras.label.len());
        metadata.set_label(extras.label)?;
        let side_files = [
            ("weight", "weight", extras.weight.is_empty()),
            ("query", "group", extras.query_ids.is_empty()),
            ("init", "init_score", true),
            ("position", "position", true),
        ];
        if !extras.weight.is_empty() {
            metadata.set_weight(Some(extras.weight))?;
        }
        if !extras.query_ids.is_empty() {
            (metadata.set_query_ids(&extras.query_ids)).map_err(|cause| blame(path, cause))?;
        }
        for (extension, field, is_wanted) in side_files {
            if is_wanted && let Some(side) = side_file(path, extension) {
                let values = read_side_file(&side, field)?;
                (metadata.set_field(field, Some(&values), 1))
                    .map_err(|cause| blame(&side, cause))?;
            }
        }
        Ok(metadata)
    }
}
