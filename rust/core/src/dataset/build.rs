//! Making a dataset in two steps: find the bins from a sample, then bin every row.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::settings::{BinParams, needs_raw};
use super::sources::{SourceValues, read_sources};
use super::{BinnedFeature, ColumnChoice, Compact, Dataset, DatasetOptions, Metadata};
use crate::binning::{
    Bin, BinColumn, BinFinder, BinWriter, Buffer, DEFINITION_BYTES, FeatureBins, FoundBins,
    WeightedSample, sample_rows, with_bin_type,
};
use crate::data::workers::{pool_for, share};
use crate::data::{LabelOrder, Layout, MAX_ROWS, Reader, Schema, Storage, Table};
use crate::params::Params;
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, fail, memory};

pub(super) const ABSENT_CELLS_DIFFER: &str =
    "absent cells are zero in one batch and missing in another";

pub(super) fn check_rows(num_rows: usize) -> Result<()> {
    ensure!(num_rows > 0, Data, "the data has no rows");
    ensure!(
        num_rows <= MAX_ROWS,
        Data,
        "the data has {num_rows} rows; the limit is {MAX_ROWS}"
    );
    Ok(())
}

/// The category columns of a table, ascending.
pub(super) fn label_orders(table: &Table) -> Vec<(usize, LabelOrder)> {
    let Layout::Frame(columns) = table.layout() else {
        return Vec::new();
    };
    let order = |(index, column): (usize, &crate::data::Column)| match column.storage() {
        Storage::Categories(dictionary) => Some((index, dictionary.order)),
        _ => None,
    };
    columns.iter().enumerate().filter_map(order).collect()
}

/// A dataset's names, labels and categorical features, before its bins are known.
pub(super) struct FeatureSetup {
    pub schema: Schema,
    pub categorical: Vec<usize>,
    /// The columns of strings, all of whose labels occur in the data.
    pub texts: Vec<usize>,
}

impl FeatureSetup {
    /// `own` is the table's schema, whose columns of text become categories or times here.
    pub fn new(
        own: &mut Schema,
        orders: &[(usize, LabelOrder)],
        options: DatasetOptions,
        params: &Params,
    ) -> Result<Self> {
        ensure!(
            own.num_features() > 0,
            Data,
            "the data has no feature columns"
        );
        let mut schema = match options.names {
            Some(names) => own.with_given_names(names)?,
            None => own.clone(),
        };
        let is_automatic = options.categorical.is_none();
        let from_params = || ColumnChoice::parse_list(&params.categorical_feature);
        let chosen = options.categorical.unwrap_or_else(from_params);
        let find = |choice: &ColumnChoice| {
            let find_in = |schema| choice.find(schema, "categorical_feature");
            find_in(&schema).or_else(|_| find_in(own))
        };
        let mut categorical: Vec<_> = chosen.iter().map(find).collect::<Result<_>>()?;
        own.settle_text(&categorical);
        schema.settle_text(&categorical);
        categorical.extend(orders.iter().filter_map(|&(index, order)| match order {
            LabelOrder::Arbitrary => own.labels(index).map(|_| index),
            LabelOrder::Declared => is_automatic.then_some(index),
            LabelOrder::Ordered | LabelOrder::Conflicting => None,
        }));
        categorical.sort_unstable();
        categorical.dedup();
        let texts = orders.iter().filter(|each| each.1 == LabelOrder::Arbitrary);
        Ok(Self {
            schema,
            categorical,
            texts: texts.map(|&(index, _)| index).collect(),
        })
    }

    /// `rows` are those of the sample and of the whole.
    pub fn finder<'a>(
        &'a self,
        params: &'a Params,
        rows: [usize; 2],
        absent_is_nan: bool,
    ) -> Result<BinFinder<'a>> {
        BinFinder::new(params, &self.schema, &self.categorical, rows, absent_is_nan)
    }

    /// A dataset of no rows.
    pub fn into_reference(self, found: FoundBins, params: &Params) -> Result<Dataset> {
        let mut warnings = found.warnings;
        if found.features.is_empty() {
            let cause = match found.any_filtered {
                true => "there are too few rows for min_data_in_leaf",
                false => "each is constant, or there are too few rows for min_data_in_bin",
            };
            warnings.push(format!("no feature can be split: {cause}"));
        }
        let features = found.features.into_iter().map(empty_features());
        let params = &*self.schema.with_bin_positions(params)?;
        let mut settings = BinParams::new(params, found.any_filtered);
        settings.keep_sources(params);
        let mut seen_codes = BTreeMap::from_iter(found.codes);
        for &index in &self.texts {
            // The sample may lack some.
            if let Some(count @ 1..) = self.schema.labels(index).map(|labels| labels.len()) {
                seen_codes.insert(index, vec![[0, count as u32 - 1]]);
            }
        }
        Ok(Dataset {
            schema: self.schema,
            features: Arc::new(memory::collected(features)?),
            categorical: Arc::new(self.categorical),
            seen_codes: Arc::new(seen_codes),
            counts: Arc::default(),
            metadata: Arc::new(Metadata::new(0)),
            settings: Arc::new(settings),
            source_values: SourceValues::default(),
            derivation: None,
            cache_folder: None,
            warnings,
        })
    }
}

/// Makes features of no rows, which share their empty buffers.
fn empty_features() -> impl Fn((usize, FeatureBins)) -> BinnedFeature {
    let empty = [1, 1 << 16, usize::MAX]
        .map(|bins| with_bin_type!(bins, B => B::wrap(Buffer::from_vec(Vec::new()))));
    move |(index, bins)| {
        let size = with_bin_type!(bins.num_bins(), B => size_of::<B>());
        BinnedFeature {
            index,
            bins,
            column: BinColumn::Dense(empty[size.ilog2() as usize].clone()),
            raw: None,
        }
    }
}

impl Dataset {
    /// Bins a table. With a reference, it takes that dataset's schema and bins, and its
    /// features line up with the reference's.
    pub fn build(
        table: &Table,
        options: DatasetOptions,
        params: &Params,
        reference: Option<&Dataset>,
    ) -> Result<Self> {
        let num_rows = table.num_rows();
        check_rows(num_rows)?;
        let mut builder = match reference {
            Some(reference) => DatasetBuilder::new(reference, num_rows, params, None)?,
            None => {
                let empty = Self::define(table, None, options, params)?;
                DatasetBuilder::from_reference(empty, num_rows, params, None)?
            }
        };
        builder.push(table)?;
        builder.finish()
    }

    /// A reference of no rows, with the bins that suit a table. Given `weights`, the bins hold about
    /// equal weights: rows of weight zero move no cut, and a weight of 2 acts as a repeated row.
    pub fn define(
        table: &Table,
        weights: Option<&[f32]>,
        options: DatasetOptions,
        params: &Params,
    ) -> Result<Self> {
        check_rows(table.num_rows())?;
        let mut own = Schema::with_text_of(table)?;
        let setup = FeatureSetup::new(&mut own, &label_orders(table), options, params)?;
        let reader = Reader::new(&own, table, false)?;
        let finder = |rows| setup.finder(params, rows, table.absent_value().is_nan());
        // Sorting a value takes a few times as long as binning it.
        let pool = pool_for(reader.num_stored().saturating_mul(2), params.num_threads);
        let found = if let Some(weights) = weights {
            Metadata::new(table.num_rows()).check_weight(weights)?;
            let sample = WeightedSample::new(weights, params)?;
            sample.find_bins(&reader, &finder([sample.total_count as usize; 2])?, &pool)?
        } else {
            let rows = sample_rows(table.num_rows(), params)?;
            finder([rows.len(), table.num_rows()])?.find_in_rows(&reader, &rows, &pool)?
        };
        setup.into_reference(found, params)
    }

    /// A dataset of no rows with this one's schema and bins. It is small, it can be saved, and it
    /// serves as a reference.
    pub fn to_reference(&self) -> Result<Self> {
        memory::expect(self.features.len(), DEFINITION_BYTES)?;
        let bins_of = |feature: &BinnedFeature| (feature.index, feature.bins.clone());
        let features = self.column_features().iter().map(bins_of);
        Ok(Self {
            features: Arc::new(memory::collected(features.map(empty_features()))?),
            counts: Arc::default(),
            metadata: Arc::new(Metadata::new(0)),
            cache_folder: None,
            source_values: SourceValues::default(),
            derivation: None,
            warnings: Vec::new(),
            ..self.clone()
        })
    }
}

/// Bins rows batch by batch, with bins that are already known.
pub struct DatasetBuilder {
    dataset: Dataset,
    writer: Option<BinWriter>,
    /// Each usable feature's values, or nothing if they are not kept.
    raw: Vec<Option<Vec<f64>>>,
    /// The columns that features can be derived from, and their values.
    sources: Vec<(usize, Vec<u32>)>,
    num_rows: usize,
    written: usize,
    /// The first and the end of each run of written rows.
    runs: BTreeMap<usize, usize>,
    /// Whether the first batch's absent cells were missing, if it was sparse.
    absent_is_missing: Option<bool>,
    num_threads: i32,
    pool: ForkJoinPool,
}

fn features_of(dataset: &Dataset) -> Vec<(usize, &FeatureBins)> {
    Vec::from_iter(dataset.features.iter().map(|each| (each.index, &each.bins)))
}

impl DatasetBuilder {
    /// A builder of `num_rows` rows with the bins of `reference`. Given a folder, dense bins are
    /// kept in a mapped file there.
    pub fn new(
        reference: &Dataset,
        num_rows: usize,
        params: &Params,
        cache_folder: Option<&Path>,
    ) -> Result<Self> {
        let mut empty = reference.to_reference()?;
        // Nobody has seen the warnings of a reference that has no rows.
        if reference.num_rows() == 0 {
            empty.warnings.clone_from(&reference.warnings);
        }
        Self::from_reference(empty, num_rows, params, cache_folder)
    }

    pub(super) fn from_reference(
        mut dataset: Dataset,
        num_rows: usize,
        params: &Params,
        cache_folder: Option<&Path>,
    ) -> Result<Self> {
        check_rows(num_rows.max(1))?;
        dataset.cache_folder = cache_folder.map(Path::to_owned);
        if needs_raw(params) {
            Arc::make_mut(&mut dataset.settings).keeps_raw = true;
        }
        Arc::make_mut(&mut dataset.settings).keep_sources(params);
        let sources = dataset.sources().into_iter();
        let sources = sources.map(|source| Ok((source.column(), memory::zeroed(num_rows)?)));
        let kept = (dataset.features.iter()).filter(|_| dataset.settings.keeps_raw);
        let raw = kept.map(|feature| match feature.bins.is_categorical() {
            true => Ok(None),
            false => memory::zeroed(num_rows).map(Some),
        });
        Ok(Self {
            raw: raw.collect::<Result<_>>()?,
            sources: sources.collect::<Result<_>>()?,
            dataset,
            writer: None,
            num_rows,
            written: 0,
            runs: BTreeMap::new(),
            absent_is_missing: None,
            num_threads: params.num_threads,
            pool: ForkJoinPool::new(Threads::ONE),
        })
    }

    /// Bins the next rows. Their columns are matched as they are in prediction.
    pub fn push(&mut self, table: &Table) -> Result<()> {
        self.push_at(table, self.written)
    }

    /// Bins a batch as the rows from `first_row` on. Batches may come in any order.
    pub fn push_at(&mut self, table: &Table, first_row: usize) -> Result<()> {
        let reader = Reader::new(&self.dataset.schema, table, false)?;
        for warning in self.dataset.schema.label_warnings(table)? {
            if !self.dataset.warnings.contains(&warning) {
                self.dataset.warnings.push(warning);
            }
        }
        let rows = first_row..first_row.saturating_add(table.num_rows());
        ensure!(
            rows.end <= self.num_rows,
            Data,
            "the batches hold more rows than the {} expected",
            self.num_rows
        );
        let run = self.run_with(&rows)?;
        if self.pool.size() == 1 {
            self.pool = pool_for(reader.num_stored() / 4, self.num_threads);
        }
        let features = features_of(&self.dataset);
        let absent_is_missing = table.is_sparse().then(|| table.absent_value().is_nan());
        let writer = match &mut self.writer {
            Some(writer) => writer,
            writer => {
                self.absent_is_missing = absent_is_missing;
                let folder = self.dataset.cache_folder.as_deref();
                writer.insert(BinWriter::new(&features, self.num_rows, &reader, folder)?)
            }
        };
        if let (Some(first), Some(this)) = (self.absent_is_missing, absent_is_missing) {
            ensure!(first == this, Data, "{ABSENT_CELLS_DIFFER}");
        }
        writer.write(&features, &reader, rows.start, self.num_rows, &self.pool)?;
        let tasks = self.raw.iter_mut().zip(&features);
        share(&self.pool, tasks, |(raw, &(index, _))| {
            if let Some(raw) = raw {
                reader.fill_feature(index, 0, &mut raw[rows.clone()]);
            }
            Ok(())
        })?;
        let sources = self.dataset.sources();
        read_sources(&sources, &reader, &mut self.sources, rows.start, &self.pool)?;
        self.written += rows.len();
        if !rows.is_empty() {
            self.runs.insert(run, rows.end);
        }
        Ok(())
    }

    /// The first row of the run that these rows start or continue. Fails if any is written.
    fn run_with(&self, rows: &Range<usize>) -> Result<usize> {
        match self.runs.range(..rows.end).next_back() {
            Some((&first, &end)) if end > rows.start && !rows.is_empty() => fail!(
                Data,
                "row {} (counting from 0) is in more than one batch",
                first.max(rows.start)
            ),
            Some((&first, &end)) if end == rows.start => Ok(first),
            _ => Ok(rows.start),
        }
    }

    /// How many rows have yet to come.
    pub fn missing_rows(&self) -> usize {
        self.num_rows - self.written
    }

    /// The dataset, with no label yet.
    pub fn finish(self) -> Result<Dataset> {
        let (mut dataset, written, num_rows) = (self.dataset, self.written, self.num_rows);
        ensure!(
            written == num_rows,
            Data,
            "the batches hold {written} rows, but {num_rows} were expected"
        );
        let finish =
            |writer: BinWriter| writer.finish(&features_of(&dataset), num_rows, &self.pool);
        let columns = self.writer.map(finish).transpose()?;
        let features = Arc::make_mut(&mut dataset.features);
        for (feature, column) in features.iter_mut().zip(columns.into_iter().flatten()) {
            feature.column = column;
        }
        let narrowed = share(&self.pool, self.raw.into_iter(), |raw| {
            raw.map(Compact::new).transpose()
        })?;
        for (feature, raw) in features.iter_mut().zip(narrowed) {
            feature.raw = raw;
        }
        dataset.source_values = SourceValues::new(self.sources)?;
        dataset.metadata = Arc::new(Metadata::new(num_rows));
        Ok(dataset)
    }
}
