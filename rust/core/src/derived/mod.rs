//! Features that a model computes from the user's columns. `train::derive` chooses and fits them.
//!
//! Trees number them after the user's columns: first the arithmetic ones, then those of each table.
//! Their values are single precision, in training and in prediction alike.

mod arithmetic;
mod category_table;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use arithmetic::{Arithmetic, Operand, Operation};
pub(crate) use category_table::{CategoryTable, Key, category_of};

use crate::Result;
use crate::data::Schema;

/// A model's derived features. Cheap to clone.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct DerivedFeatures {
    pub arithmetic: Vec<Arithmetic>,
    pub tables: Vec<Arc<CategoryTable>>,
}

impl DerivedFeatures {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.arithmetic.is_empty() && self.tables.is_empty()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.arithmetic.len() + self.tables.iter().map(|table| table.width()).sum::<usize>()
    }

    /// The columns that each feature is computed from, ascending.
    pub fn sources(&self) -> Vec<Vec<usize>> {
        let arithmetic = self.arithmetic.iter().map(Arithmetic::columns);
        let of_table = |table: &Arc<CategoryTable>| vec![table.key.columns.clone(); table.width()];
        arithmetic
            .chain(self.tables.iter().flat_map(of_table))
            .collect()
    }

    /// Each feature's formula, such as `price / area` or `count(city, shop)`.
    pub fn names(&self, schema: &Schema) -> Vec<String> {
        let arithmetic = self.arithmetic.iter().map(|each| each.name(schema));
        arithmetic
            .chain(self.tables.iter().flat_map(|table| table.names(schema)))
            .collect()
    }

    /// The checks that make loaded features safe to compute.
    pub fn validate(&self, num_columns: usize) -> Result<()> {
        (self.arithmetic.iter()).try_for_each(|each| each.validate(num_columns))?;
        (self.tables.iter()).try_for_each(|table| table.validate(num_columns))
    }

    /// Sets `out[feature * rows + row]`. `column` gives the rows' values in one of the user's
    /// columns, and `keys` is scratch space with a place for each row.
    pub fn compute<'v>(
        &self,
        column: impl Fn(usize) -> &'v [f64],
        keys: &mut [u64],
        out: &mut [f64],
    ) {
        let mut outs = out.chunks_exact_mut(keys.len());
        for (feature, out) in self.arithmetic.iter().zip(&mut outs) {
            let [left, right] = feature.operands;
            let pairs = column(left.column).iter().zip(column(right.column));
            for (out, (&a, &b)) in out.iter_mut().zip(pairs) {
                *out = feature.value(left.round(a), right.round(b)).into();
            }
        }
        for table in &self.tables {
            keys.fill(0);
            for (place, &source) in table.key.columns.iter().enumerate() {
                let categories = column(source).iter().map(|&value| category_of(value));
                table.key.append(place, categories, keys);
            }
            table.find(keys);
            for (feature, out) in (0..table.width()).zip(&mut outs) {
                for (out, &entry) in out.iter_mut().zip(&*keys) {
                    *out = table.value(entry, feature).into();
                }
            }
        }
    }
}
