//! The sample that bins are chosen from, gathered from batches or from several workers.

use rustc_hash::FxHashMap;

use super::build::{Plan, check_rows, label_orders};
use super::wire::{Input, Output};
use super::{Dataset, DatasetOptions};
use crate::binning::{Rules, define_from_values, for_each_sampled};
use crate::data::workers::pool_for;
use crate::data::{Floats, LabelOrder, LabelUnion, Labels, Reader, Schema, Table};
use crate::params::Params;
use crate::{Error, Result, ensure, fail, memory};

const MAGIC: &[u8] = b"leafwise sample\0";
const ORDERS: [LabelOrder; 3] = [
    LabelOrder::Declared,
    LabelOrder::Ranked,
    LabelOrder::Arbitrary,
];

/// The sampled rows of some batches, and the labels of all their rows. Merged in row order, the
/// samples of any batches define the bins that the whole table would.
pub struct Sample {
    /// The names alone.
    schema: Schema,
    /// How many rows were sampled.
    rows: usize,
    absent_is_missing: bool,
    /// Each feature's sampled values in any order, absent cells aside.
    values: Vec<Vec<f64>>,
    labels: FxHashMap<usize, (LabelOrder, LabelUnion)>,
}

fn recode(values: &mut [f64], codes: &[u32]) {
    for value in values.iter_mut().filter(|value| !value.is_nan()) {
        *value = codes
            .get(*value as usize)
            .map_or(f64::NAN, |&code| code.into());
    }
}

impl Sample {
    /// Samples a batch whose first row is row `first_row` of the whole. `chosen` is
    /// [`sample_rows`](crate::binning::sample_rows) of the whole.
    pub fn of(table: &Table, first_row: usize, chosen: &[u32], params: &Params) -> Result<Self> {
        let own = Schema::of(table)?;
        let reader = Reader::new(&own, table, false)?;
        let before = |row: usize| chosen.partition_point(|&chosen| (chosen as usize) < row);
        let inside = &chosen[before(first_row)..before(first_row + table.num_rows())];
        let rows = memory::collected(inside.iter().map(|&row| row - first_row as u32))?;
        let mut values = memory::with_capacity(own.num_features())?;
        let pool = pool_for(
            if table.is_sparse() {
                reader.num_stored()
            } else {
                0
            },
            params.num_threads,
        );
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
                recode(&mut values[index], &union.codes(labels));
                (index, (order, union))
            });
        Ok(Self {
            labels: labels.collect(),
            schema: own.without_labels(),
            rows: rows.len(),
            absent_is_missing: table.absent_value().is_nan(),
            values,
        })
    }

    /// Adds the sample of later rows.
    pub fn merge(&mut self, mut later: Sample) -> Result<()> {
        let (ours, theirs) = (&self.schema, &later.schema);
        ensure!(
            ours.num_features() == theirs.num_features(),
            Data,
            "the first batch has {} columns, but a later one has {}",
            ours.num_features(),
            theirs.num_features()
        );
        ensure!(
            self.absent_is_missing == later.absent_is_missing,
            Data,
            "absent cells are zero in one batch and missing in another"
        );
        let mut sources = Vec::from_iter(0..self.values.len());
        if ours.is_named() && theirs.is_named() && ours != theirs {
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
            let numbers: &[f64] = match (
                self.labels.contains_key(&index),
                later.labels.contains_key(&source),
            ) {
                (true, false) => more,
                (false, true) => values,
                _ => &[],
            };
            if numbers.iter().any(|value| !value.is_nan()) {
                fail!(
                    Data,
                    "column '{}' holds numbers in one batch and categories in another",
                    ours.name(index)
                );
            }
            if let Some((order, labels)) = later.labels.get(&source) {
                let (_, union) = self
                    .labels
                    .entry(index)
                    .or_insert_with(|| (*order, LabelUnion::default()));
                recode(more, &union.codes(labels.list()));
            }
            values
                .try_reserve(more.len())
                .map_err(|_| Error::OutOfMemory {
                    bytes: size_of_val(&more[..]),
                })?;
            values.append(more);
        }
        self.rows += later.rows;
        Ok(())
    }

    /// The bins for data of `total_rows` rows, as [`Dataset::definitions`] gives them.
    pub fn define(
        mut self,
        total_rows: usize,
        options: DatasetOptions,
        params: &Params,
    ) -> Result<Dataset> {
        check_rows(total_rows)?;
        let expected = total_rows.min(params.bin_construct_sample_cnt);
        ensure!(
            self.rows == expected,
            Data,
            "the batches do not hold the {total_rows} rows expected"
        );
        let mut unions = Vec::from_iter(self.labels);
        unions.sort_by_key(|entry| entry.0);
        let orders: Vec<_> = unions
            .iter()
            .map(|(index, (order, _))| (*index, *order))
            .collect();
        for (index, (order, union)) in unions {
            let list = union.into_list();
            let labels = if order == LabelOrder::Arbitrary {
                Labels::sorted(list.clone())
            } else {
                list.clone().into()
            };
            if order == LabelOrder::Arbitrary {
                recode(
                    &mut self.values[index],
                    &Vec::from_iter(list.iter().map(|label| labels.code(label).unwrap_or(0))),
                );
            }
            self.schema.set_labels(index, labels);
        }
        let plan = Plan::new(&self.schema, &orders, options, params)?;
        let absent = if self.absent_is_missing {
            f64::NAN
        } else {
            0.0
        };
        let rules = Rules::new(
            params,
            &plan.schema,
            &plan.categorical,
            self.rows,
            total_rows,
            absent,
        )?;
        let pool = pool_for(self.values.iter().map(Vec::len).sum(), params.num_threads);
        let outcome = define_from_values(&self.values, &rules, &pool)?;
        plan.into_definitions(outcome, params)
    }

    /// For sending to a worker that runs the same release.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Output::collect(MAGIC, |out| {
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
        let mut input = Input::open(MAGIC, bytes)?;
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
            union.codes(&input.labels()?);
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
