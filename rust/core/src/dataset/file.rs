//! Datasets from files.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::{Dataset, DatasetBuilder, DatasetOptions, Metadata, Sample, binary};
use crate::binning::sample_rows;
use crate::data::text::{Extras, SideFile, TextFile, blame};
use crate::params::Params;
use crate::{Error, Result, ensure, files, memory};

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
        Self::read_file(
            path,
            options,
            params,
            reference,
            params.two_round.then_some((BATCH_BYTES, None)),
        )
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
        Self::read_file(
            path,
            options,
            params,
            reference,
            Some((BATCH_BYTES, cache_folder)),
        )
    }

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
            ensure!(
                !extras.label.is_empty(),
                Data,
                "{} has no rows",
                path.display()
            );
            super::build::check_rows(extras.label.len())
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
            let definitions = match reference {
                Some(reference) => reference.definitions()?,
                None => sample(&file, batch_bytes, num_rows, params)?
                    .define(num_rows, options, params)?,
            };
            let mut builder =
                DatasetBuilder::from_definitions(definitions, num_rows, params, cache_folder)?;
            file.for_each_batch(batch_bytes, |rows| builder.push(&rows.table))?;
            (builder.finish()?, extras)
        } else {
            let rows = file.read()?;
            has_rows(&rows.extras)?;
            (
                Self::build(&rows.table, options, params, reference)?,
                rows.extras,
            )
        };
        Arc::make_mut(&mut dataset.settings).set_label_index(file.label_index());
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
            return Err(Error::Parameter(format!(
                "{} is already binned: {conflict}",
                path.display()
            )));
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

fn sample(file: &TextFile, batch_bytes: usize, num_rows: usize, params: &Params) -> Result<Sample> {
    let (chosen, mut first_row, mut whole) = (sample_rows(num_rows, params)?, 0, None::<Sample>);
    file.for_each_batch(batch_bytes, |rows| {
        let part = Sample::of(&rows.table, first_row, &chosen, params)?;
        first_row += rows.table.num_rows();
        match &mut whole {
            Some(whole) => whole.merge(part)?,
            None => whole = Some(part),
        }
        Ok(())
    })?;
    whole.ok_or_else(|| Error::Data("the data has no rows".into()))
}

impl Metadata {
    /// What a text file's own columns hold and, for the rest, what the files beside it do.
    pub(crate) fn from_file(path: &Path, extras: Extras) -> Result<Self> {
        let mut metadata = Self::new(extras.label.len());
        metadata.set_label(extras.label)?;
        if extras.weight.is_empty() {
            let read = |file: &SideFile| {
                memory::collected(file.numbers(false)?.into_iter().map(|weight| weight as f32))
            };
            SideFile::beside(path, "weight", read, |weight| {
                metadata.set_weight(Some(weight))
            })?;
        } else {
            metadata.set_weight(Some(extras.weight))?;
        }
        if extras.query_ids.is_empty() {
            SideFile::beside(
                path,
                "query",
                |file| file.counts(),
                |sizes| metadata.set_group(Some(&sizes)),
            )?;
        } else {
            (metadata.set_query_ids(&extras.query_ids)).map_err(|cause| blame(path, cause))?;
        }
        SideFile::beside(
            path,
            "init",
            |file| file.numbers(true),
            |scores| metadata.set_init_score(Some(scores)),
        )?;
        SideFile::beside(
            path,
            "position",
            |file| file.identifiers(),
            |position| metadata.set_position(Some(position)),
        )?;
        Ok(metadata)
    }
}
