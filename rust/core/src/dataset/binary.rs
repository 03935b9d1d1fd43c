//! The binary dataset. Loading checks everything that the kernels take on trust.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::encoding::{Decoder, Encoder};
use super::{BinParams, BinnedFeature, Compact, Dataset, Metadata, SourceValues};
use crate::binning::{
    Bin, BinColumn, Bins, Buffer, COLUMN_BYTES, DEFINITION_BYTES, Definition, FeatureBins,
    with_bin_type,
};
use crate::data::{MAX_CATEGORY, MAX_ROWS, MissingType};
use crate::{Error, Result, ensure, fail, files, memory, with_bins};

const MAGIC: &[u8] = b"leafwise dataset\0";
const LIGHTGBM_MAGIC: &[u8] = b"______LightGBM_Binary_File_Token______";
/// A feature in a file has at least its index, the share of its commonest bin, and its range.
const MIN_FEATURE_BYTES: usize = size_of::<u64>() + size_of::<[f64; 3]>();

/// Whether a file that starts with these bytes is a binary dataset, ours or LightGBM's.
pub(super) fn is_binary(start: &[u8]) -> bool {
    start.starts_with(MAGIC) || start.starts_with(LIGHTGBM_MAGIC)
}

impl Dataset {
    /// Writes the file whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_atomically(path, |sink| {
            Encoder::write(sink, MAGIC, |out| self.write(out))
        })
    }

    /// What [`Dataset::save`] writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Encoder::collect(MAGIC, |out| self.write(out))
    }

    pub(crate) fn load(path: &Path) -> Result<Self> {
        Self::read(&files::read(path)?)
            .map_err(|cause| unreadable(&path.display().to_string(), cause))
    }

    /// Reads what [`Dataset::to_bytes`] gives.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes).map_err(|cause| unreadable("the bytes", cause))
    }

    fn write(&self, out: &mut Encoder) -> io::Result<()> {
        out.schema(&self.schema)?;
        let categorical = self.categorical.iter().map(|&index| index as u32);
        out.list(&Vec::from_iter(categorical))?;
        out.count(self.seen_codes.len())?;
        for (&index, runs) in self.seen_codes.iter() {
            out.count(index)?;
            out.list(runs)?;
        }
        out.count(self.settings.values.len())?;
        for (name, value) in &self.settings.values {
            out.text(name)?;
            out.text(value)?;
        }
        out.value(self.settings.filtered_at)?;
        out.value(u8::from(self.settings.keeps_raw))?;
        write_metadata(&self.metadata, out)?;
        out.count(self.features.len())?;
        self.features
            .iter()
            .try_for_each(|feature| write_feature(feature, out))?;
        for source in self.sources().into_iter().filter(|_| self.num_rows() > 0) {
            let values = self.source_values(source.column(), 0..self.num_rows());
            out.list(&values.map_err(|_| io::ErrorKind::OutOfMemory)?)?;
        }
        Ok(())
    }

    fn read(bytes: &[u8]) -> Result<Self> {
        ensure!(
            !bytes.starts_with(LIGHTGBM_MAGIC),
            Data,
            "it is in LightGBM's own format; construct the dataset from the raw data"
        );
        let mut input = Decoder::open(MAGIC, bytes)?;
        let schema = input.schema()?;
        let categorical = Vec::from_iter(input.list::<u32>()?.iter().map(|&index| index as usize));
        check(
            ascend_below(&categorical, schema.num_features()),
            "the categorical features",
        )?;
        let seen_codes = read_seen_codes(&mut input)?;
        let settings = BinParams {
            values: (0..input.count()?)
                .map(|_| Ok((input.text()?, input.text()?)))
                .collect::<Result<_>>()?,
            filtered_at: input.value()?,
            keeps_raw: input.flag()?,
        };
        let metadata = read_metadata(&mut input)?;
        let (mut features, count) = (Vec::new(), input.count()?);
        // A count that the file is too short for is found out below.
        let most = count.min(bytes.len() / MIN_FEATURE_BYTES);
        memory::expect(most, DEFINITION_BYTES + COLUMN_BYTES)?;
        for _ in 0..count {
            let index = input.count()?;
            let is_categorical = categorical.binary_search(&index).is_ok();
            let bins = read_bins(&mut input, is_categorical)?;
            let column = read_column(&mut input, &bins, metadata.num_rows)?;
            let raw = input.optional::<f64>()?;
            let expected = (settings.keeps_raw && !is_categorical).then_some(metadata.num_rows);
            check(
                raw.as_ref().map(Vec::len) == expected || metadata.num_rows == 0,
                "the raw values of a feature",
            )?;
            let feature = BinnedFeature {
                index,
                bins,
                column,
                raw: raw.map(Compact::new).transpose()?,
            };
            memory::push(&mut features, feature)?;
        }
        let indices = memory::collected(features.iter().map(|feature| feature.index))?;
        check(
            ascend_below(&indices, schema.num_features()),
            "the indices of the features",
        )?;
        let mut dataset = Self {
            schema,
            features: Arc::new(features),
            categorical: Arc::new(categorical),
            seen_codes: Arc::new(seen_codes),
            counts: Arc::default(),
            metadata: Arc::new(metadata),
            settings: Arc::new(settings),
            cache_folder: None,
            warnings: Vec::new(),
            source_values: SourceValues::default(),
            derivation: None,
        };
        let (mut columns, rows) = (Vec::new(), dataset.num_rows());
        for source in dataset.sources().into_iter().filter(|_| rows > 0) {
            let values = input.list()?;
            check(values.len() == rows, "the raw values of a feature")?;
            columns.push((source.column(), values));
        }
        dataset.source_values = SourceValues::new(columns)?;
        input.close()?;
        Ok(dataset)
    }
}

fn unreadable(source: &str, cause: Error) -> Error {
    match cause {
        Error::Data(cause) => {
            Error::Data(format!("cannot load {source} as a binary dataset: {cause}"))
        }
        other => other,
    }
}

fn check(is_sound: bool, part: &str) -> Result<()> {
    ensure!(is_sound, Data, "{part} are damaged");
    Ok(())
}

fn ascend_below<T: PartialOrd>(values: &[T], limit: T) -> bool {
    values.is_sorted_by(|a, b| a < b) && values.last().is_none_or(|last| *last < limit)
}

fn read_seen_codes(input: &mut Decoder) -> Result<BTreeMap<usize, Vec<[u32; 2]>>> {
    let count = if input.version < 3 { 0 } else { input.count()? };
    let lists = (0..count).map(|_| Ok((input.count()?, input.list()?)));
    let lists = lists.collect::<Result<Vec<_>>>()?;
    check(lists.is_sorted_by(|a, b| a.0 < b.0), "the category codes")?;
    Ok(lists.into_iter().collect())
}

fn write_metadata(metadata: &Metadata, out: &mut Encoder) -> io::Result<()> {
    out.count(metadata.num_rows)?;
    out.count(metadata.num_targets)?;
    out.compact(&metadata.label)?;
    out.optional(metadata.weight.as_deref())?;
    out.optional(metadata.init_score.as_deref())?;
    let group = metadata.group().map_err(|_| io::ErrorKind::OutOfMemory)?;
    out.optional(group.as_deref())?;
    out.optional(metadata.position.as_deref())?;
    out.optional(metadata.label_lower_bound.as_deref())?;
    out.optional(metadata.label_upper_bound.as_deref())
}

fn read_metadata(input: &mut Decoder) -> Result<Metadata> {
    let rows = input.count()?;
    ensure!(rows <= MAX_ROWS, Data, "it claims {rows} rows");
    let mut metadata = Metadata::new(rows);
    let (num_targets, label) = (input.count()?, input.list()?);
    if !label.is_empty() {
        metadata.set_targets(label, num_targets)?;
    }
    // A subset's weights may be all 0 or all 1, which the setter would not keep.
    metadata.weight = input.optional()?;
    if let Some(weight) = &metadata.weight {
        metadata.check_weight(weight)?;
    }
    metadata.set_init_score(input.optional()?)?;
    let group = input
        .optional::<u32>()?
        .map(|sizes| memory::collected(sizes.into_iter().map(i64::from)));
    metadata.set_group(group.transpose()?.as_deref())?;
    metadata.set_position(input.optional()?)?;
    metadata.set_label_lower_bound(input.optional()?)?;
    metadata.set_label_upper_bound(input.optional()?)?;
    Ok(metadata)
}

fn write_feature(feature: &BinnedFeature, out: &mut Encoder) -> io::Result<()> {
    let bins = &feature.bins;
    out.count(feature.index)?;
    match &bins.definition {
        Definition::Bounds(bounds) => out.list(bounds)?,
        Definition::Categories { by_bin, .. } => out.list(by_bin)?,
    }
    out.value(bins.missing as u8)?;
    out.value(bins.most_frequent_bin)?;
    out.value([bins.most_frequent_share, bins.range.0, bins.range.1])?;
    let stored = match &feature.column {
        BinColumn::Dense(stored) => out.optional::<u32>(None).map(|()| stored),
        BinColumn::Sparse {
            rows,
            bins,
            default_bin,
        } => out
            .optional(Some(rows))
            .and_then(|()| out.value(*default_bin))
            .map(|()| bins),
    };
    with_bins!(stored?, stored => out.list(stored))?;
    out.value(u8::from(feature.raw.is_some()))?;
    (feature.raw.as_ref()).map_or(Ok(()), |raw| out.compact(raw))
}

fn read_bins(input: &mut Decoder, is_categorical: bool) -> Result<FeatureBins> {
    let definition = if is_categorical {
        Definition::categories(input.list()?)
    } else {
        Definition::Bounds(input.list()?)
    };
    let is_sound = match &definition {
        Definition::Bounds(bounds) => bounds.split_last().is_some_and(|(&last, rest)| {
            last == f64::INFINITY
                && ascend_below(rest, last)
                && rest.iter().all(|bound| bound.is_finite())
        }),
        Definition::Categories { by_code, .. } => {
            let codes = Vec::from_iter(by_code.iter().map(|entry| entry.0));
            ascend_below(&codes, MAX_CATEGORY + 1)
        }
    };
    let missing = MissingType::from_code(input.value()?)
        .filter(|&missing| !(is_categorical && missing == MissingType::Zero));
    let (true, Some(missing)) = (is_sound, missing) else {
        fail!(Data, "the bins of a feature are damaged");
    };
    let (most_frequent_bin, [most_frequent_share, least, greatest]) =
        (input.value()?, input.value::<[f64; 3]>()?);
    let bins = FeatureBins {
        most_frequent_bin,
        most_frequent_share,
        range: (least, greatest),
        ..FeatureBins::new(definition, missing)
    };
    let min_bins = if missing == MissingType::Zero { 3 } else { 2 };
    check(
        (min_bins..=MAX_ROWS).contains(&bins.num_bins())
            && (most_frequent_bin as usize) < bins.num_bins()
            && (0.0..=1.0).contains(&most_frequent_share)
            && least <= greatest,
        "the bins of a feature",
    )?;
    Ok(bins)
}

fn read_column(input: &mut Decoder, bins: &FeatureBins, num_rows: usize) -> Result<BinColumn> {
    let Some(rows) = input.optional::<u32>()? else {
        return read_stored(input, bins, num_rows, None).map(BinColumn::Dense);
    };
    let default_bin = input.value()?;
    check(
        ascend_below(&rows, num_rows as u32)
            && [bins.zero_bin(), bins.bin_of(f64::NAN)].contains(&default_bin),
        "the rows of a sparse feature",
    )?;
    let bins = read_stored(input, bins, rows.len(), Some(default_bin))?;
    Ok(BinColumn::Sparse {
        rows: Buffer::from_vec(rows),
        bins,
        default_bin,
    })
}

fn read_stored(
    input: &mut Decoder,
    bins: &FeatureBins,
    len: usize,
    default_bin: Option<u32>,
) -> Result<Bins> {
    with_bin_type!(bins.num_bins(), B => {
        let stored = input.list::<B>()?;
        ensure!(stored.len() == len, Data, "a feature has {} bins for {len} rows", stored.len());
        let largest = stored.iter().fold(0, |largest, &bin| bin.max(largest));
        ensure!(largest <= B::narrow(bins.num_bins() as u32 - 1) && default_bin.is_none_or(|bin| !stored.contains(&B::narrow(bin))), Data,
            "a row of a feature is in a bin that it cannot have");
        Ok(B::wrap(Buffer::from_vec(stored)))
    })
}
