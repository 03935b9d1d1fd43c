//! The sample that bins are chosen from, gathered from batches or from several workers.

use rustc_hash::FxHashMap;

use super::build::{ABSENT_CELLS_DIFFER, FeatureSetup, check_rows, label_orders};
use super::encoding::{Decoder, Encoder};
use super::{Dataset, DatasetOptions};
use crate::binning::for_each_sampled;
use crate::data::workers::pool_for;
use crate::data::{
    ColumnKind, Floats, Label, LabelOrder, LabelUnion, Labels, Reader, Schema, Table, time,
};
use crate::params::Params;
use crate::{Error, Result, ensure, memory};

const MAGIC: &[u8] = b"leafwise sample\0";
const ORDERS: [LabelOrder; 3] = [
    LabelOrder::Declared,
    LabelOrder::Ordered,
    LabelOrder::Arbitrary,
];

/// The sampled rows of some batches, and the labels of all their rows. Merged in row order, the
/// samples of any batches give the bins that the whole table would.
pub struct Sample {
    /// The names and kinds, without labels.
    schema: Schema,
    /// How many rows were sampled.
    rows: usize,
    absent_is_missing: bool,
    /// Each feature's sampled values in any order, absent cells aside.
    values: Vec<Vec<f64>>,
    labels: FxHashMap<usize, (LabelOrder, LabelUnion)>,
}

/// Replaces each code with its entry in `codes`.
fn recode<T: Copy + Into<f64>>(values: &mut [f64], codes: &[T]) {
    for value in values.iter_mut().filter(|value| !value.is_nan()) {
        let code = codes.get(*value as usize);
        *value = code.map_or(f64::NAN, |&code| code.into());
    }
}

impl Sample {
    /// Samples a batch whose first row is row `first_row` of the whole. `chosen` is
    /// [`sample_rows`](crate::binning::sample_rows) of the whole.
    pub fn of(table: &Table, first_row: usize, chosen: &[u32], params: &Params) -> Result<Self> {
        let own = Schema::with_text_of(table)?;
        let reader = Reader::new(&own, table, false)?;
        let before = |row: usize| chosen.partition_point(|&chosen| (chosen as usize) < row);
        let inside = &chosen[before(first_row)..before(first_row + table.num_rows())];
        let rows = memory::collected(inside.iter().map(|&row| row - first_row as u32))?;
        let mut values = memory::with_capacity(own.num_features())?;
        // Only transposing a sparse table is worth threads.
        let work = reader.num_stored() * usize::from(table.is_sparse());
        let pool = pool_for(work, params.num_threads);
        for_each_sampled(&reader, &rows, &pool, |_, sampled| {
            values.push(match sampled {
                Floats::F32(sampled) => memory::collected(sampled.iter().copied().map(f64::from))?,
                Floats::F64(sampled) => memory::copied(sampled)?,
            });
            Ok(())
        })?;
        let labels = label_orders(table)
            .into_iter()
            .zip(own.labelled_features())
            .map(|((index, order), (_, labels))| {
                let mut union = LabelUnion::default();
                recode(&mut values[index], &union.codes(labels)?);
                Ok((index, (order, union)))
            });
        Ok(Self {
            labels: labels.collect::<Result<_>>()?,
            schema: own.without_labels(),
            rows: rows.len(),
            absent_is_missing: table.absent_value().is_nan(),
            values,
        })
    }

    /// A matrix's sample of `rows` rows, given each column's values other than zero.
    pub fn of_columns(values: Vec<Vec<f64>>, rows: usize) -> Result<Self> {
        ensure!(
            values.iter().all(|values| values.len() <= rows),
            Data,
            "a column of the sample has more values than the sample's {rows} rows"
        );
        Ok(Self {
            schema: Schema::of(&Table::row_major(&[0f64; 0][..], 0, values.len())?)?,
            rows,
            absent_is_missing: false,
            values,
            labels: FxHashMap::default(),
        })
    }

    pub fn num_rows(&self) -> usize {
        self.rows
    }

    /// Adds the sample of later rows.
    pub fn merge(&mut self, mut later: Sample) -> Result<()> {
        let (ours, theirs) = (&self.schema.clone(), &later.schema);
        ensure!(
            ours.num_features() == theirs.num_features(),
            Data,
            "the first batch has {} columns, but a later one has {}",
            ours.num_features(),
            theirs.num_features()
        );
        let agree = self.absent_is_missing == later.absent_is_missing;
        ensure!(agree, Data, "{ABSENT_CELLS_DIFFER}");
        let mut sources = Vec::from_iter(0..self.values.len());
        if ours.is_named() && theirs.is_named() && ours.names() != theirs.names() {
            let positions: FxHashMap<_, _> = theirs.names().iter().zip(0..).collect();
            for (source, name) in sources.iter_mut().zip(ours.names()) {
                *source = *positions.get(name).ok_or_else(|| {
                    Error::Data(format!("a later batch lacks the column '{name}'"))
                })?;
            }
        }
        for (index, (values, source)) in self.values.iter_mut().zip(sources).enumerate() {
            let more = &mut later.values[source];
            // A column that is wholly missing in a batch has no type of its own there.
            let has_labels = self.labels.contains_key(&index);
            let numbers = if has_labels { &*more } else { &*values };
            ensure!(
                has_labels == later.labels.contains_key(&source)
                    || numbers.iter().all(|value| value.is_nan()),
                Data,
                "column '{}' holds numbers in one batch and categories in another",
                ours.name(index)
            );
            // Kinds that differ in any other way are refused when the batches are binned.
            if ours.kind(index) == Some(ColumnKind::Number) && !has_labels {
                self.schema
                    .set_kind(index, theirs.kind(source).unwrap_or(ColumnKind::Number));
            }
            if let Some((order, labels)) = later.labels.remove(&source) {
                let labels = labels.into_labels();
                let entry = self.labels.entry(index);
                let (order, union) = entry.or_insert((order, LabelUnion::default()));
                if *order == LabelOrder::Ordered && union.list() != &labels[..] {
                    let earlier = std::mem::take(union).into_labels();
                    let merged = earlier.merge_ordered(&labels)?;
                    union.codes(&merged.ok_or_else(|| ours.conflicting_order(index))?)?;
                    recode(values, &union.codes(&earlier)?);
                }
                recode(more, &union.codes(&labels)?);
            }
            memory::extend(values, std::mem::take(more).into_iter())?;
        }
        self.rows += later.rows;
        Ok(())
    }

    /// The bins for data of `total_rows` rows, as [`Dataset::to_reference`] gives them.
    pub fn define(
        mut self,
        total_rows: usize,
        options: DatasetOptions,
        params: &Params,
    ) -> Result<Dataset> {
        check_rows(total_rows)?;
        let mut unions = Vec::from_iter(self.labels);
        unions.sort_by_key(|entry| entry.0);
        let orders = Vec::from_iter(unions.iter().map(|(index, (order, _))| (*index, *order)));
        for (index, (order, mut union)) in unions {
            if order == LabelOrder::Arbitrary {
                let mut sorted = LabelUnion::default();
                sorted.codes(&Labels::sorted(union.list().iter())?)?;
                recode(&mut self.values[index], &sorted.codes(union.list())?);
                union = sorted;
            }
            self.schema.set_labels(index, union.into_labels());
        }
        let as_labels = self.schema.clone();
        let setup = FeatureSetup::new(&mut self.schema, &orders, options, params)?;
        for (index, labels) in as_labels.labelled_features() {
            // The column's text has turned out to be times.
            if setup.schema.labels(*index).is_none() {
                let parse = |label: &Label| time::parse(label.as_text()?.as_bytes());
                let seconds = |label| parse(label).map_or(f64::NAN, |(_, seconds)| seconds);
                let by_code = memory::collected(labels.iter().map(seconds))?;
                recode(&mut self.values[*index], &by_code);
            }
        }
        let finder = setup.finder(params, [self.rows, total_rows], self.absent_is_missing)?;
        let pool = pool_for(self.values.iter().map(Vec::len).sum(), params.num_threads);
        let found = finder.find_in_values(&self.values, &pool)?;
        setup.into_reference(found, params)
    }

    /// For sending to a worker that runs the same release.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Encoder::collect(MAGIC, |out| {
            out.schema(&self.schema)?;
            out.count(self.rows)?;
            out.value(u8::from(self.absent_is_missing))?;
            self.values.iter().try_for_each(|values| out.list(values))?;
            out.count(self.labels.len())?;
            self.labels.iter().try_for_each(|(&index, (order, union))| {
                out.count(index)?;
                out.value(*order as u8)?;
                out.labels(union.list())
            })
        })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut input = Decoder::open(MAGIC, bytes)?;
        let (schema, rows, absent_is_missing) = (input.schema()?, input.count()?, input.flag()?);
        let values: Vec<Vec<f64>> = (0..schema.num_features())
            .map(|_| input.list())
            .collect::<Result<_>>()?;
        ensure!(
            rows <= crate::data::MAX_ROWS && values.iter().all(|values| values.len() <= rows),
            Data,
            "the sample has more values than rows"
        );
        let mut labels = FxHashMap::default();
        for _ in 0..input.count()? {
            let (index, order) = (input.count()?, input.value::<u8>()?);
            ensure!(
                index < values.len() && usize::from(order) < ORDERS.len(),
                Data,
                "the sample has labels for no column"
            );
            let mut union = LabelUnion::default();
            union.codes(&input.labels()?)?;
            labels.insert(index, (ORDERS[usize::from(order)], union));
        }
        input.close()?;
        Ok(Self {
            schema,
            rows,
            absent_is_missing,
            values,
            labels,
        })
    }
}
