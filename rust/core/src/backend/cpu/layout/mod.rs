//! A row-major copy of the bins, arranged so that a histogram takes the fewest adds.
//!
//! Features are stored in groups, as in LightGBM. A *dense* group is one *field*, of one or two
//! bytes, in every row's *record*. The value of the field, its *code*, gives the bins of all the
//! group's features: those that exclude each other form a bundle, and bundles with few bins are
//! combined like the digits of a number. A *sparse* group lists, for each row, only the features
//! that are not in their default bin. No value is lost, so the layout never affects the model.

mod bundles;
mod dense;
mod plan;
mod slot;
mod sparse;

use std::ops::Range;

use bundles::{Bundle, default_bin};
pub use dense::{CACHE_LINE, Field, RecordTable};
pub use plan::MAX_FIELD_CODES;
pub use slot::Slot;
pub use sparse::{QUAD, Quads, SHORT_ROW_QUADS, SparseRows};

use crate::Result;
use crate::dataset::Dataset;
use crate::simd::WIDTH;
use crate::threads::ForkJoinPool;
use crate::tree::{TreeConfig, missing_bin};

pub enum Storage {
    Dense(Field, Vec<Bundle>),
    Sparse(SparseRows),
}

/// Features that are stored and added up together. Dense groups come first, and the groups follow
/// each other in the scratch histogram.
pub struct FeatureGroup {
    pub storage: Storage,
    /// Positions among the dataset's usable features, in the order of their slots.
    pub features: Vec<u32>,
    /// Its part of the scratch, in chunks of eight cells. The cells that its codes index come
    /// first.
    pub chunks: Range<usize>,
    pub adds_per_row: f32,
}

/// The default is empty: `exact` needs no layout, and `approx` makes one for each tree.
#[derive(Default)]
pub struct Layout {
    pub tables: Vec<RecordTable>,
    pub groups: Vec<FeatureGroup>,
    pub slots: Vec<Slot>,
    pub num_rows: usize,
    /// What one row takes in all the tables.
    pub record_bytes: usize,
}

impl Layout {
    pub fn new(config: &TreeConfig, pool: &ForkJoinPool) -> Result<Self> {
        let (data, plan) = (&config.data, plan::Plan::new(config, pool.size())?);
        let (tables, fields) = dense::build(data, &plan.dense, pool)?;
        let mut layout = Layout {
            record_bytes: tables.iter().map(|table| table.stride).sum(),
            tables,
            groups: Vec::new(),
            slots: vec![Slot::default(); data.features().len()],
            num_rows: data.num_rows(),
        };
        for (field, bundles) in fields.into_iter().zip(plan.dense) {
            let features: Vec<u32> = bundles.iter().flat_map(|b| &b.features).copied().collect();
            let joint_cells = field.num_codes * usize::from(features.len() > 1);
            let chunks = layout.add_slots(data, &features, joint_cells);
            for bundle in bundles.iter().filter(|bundle| bundle.features.len() > 1) {
                layout.omit_default_bins(data, &bundle.features);
            }
            let storage = Storage::Dense(field, bundles);
            layout.groups.push(FeatureGroup {
                storage,
                features,
                chunks,
                adds_per_row: 1.0,
            });
        }
        for features in plan.sparse {
            let chunks = layout.add_slots(data, &features, sparse::PADDING_CELLS);
            layout.omit_default_bins(data, &features);
            let rows = SparseRows::build(data, &features, &layout.slots, chunks.start, pool)?;
            let adds_per_row = rows.adds_per_row();
            layout.groups.push(FeatureGroup {
                storage: Storage::Sparse(rows),
                features,
                chunks,
                adds_per_row,
            });
        }
        Ok(layout)
    }

    /// Gives slots to the next group's features, after `own_cells` for the group itself.
    fn add_slots(&mut self, data: &Dataset, features: &[u32], own_cells: usize) -> Range<usize> {
        let start = self.num_chunks();
        let mut end = start * WIDTH + own_cells;
        // Slots are read eight cells at a time, which may run past the last.
        let mut reach = end;
        for &position in features {
            let feature = &data.features()[position as usize];
            let first_cell = end;
            end += feature.bins.num_bins();
            reach = reach.max(first_cell + feature.bins.num_bins().next_multiple_of(WIDTH));
            self.slots[position as usize] = Slot {
                first_cell,
                num_bins: feature.bins.num_bins() as u32,
                missing_bin: missing_bin(&feature.bins),
                is_categorical: feature.bins.is_categorical(),
                omitted_bin: None,
            };
        }
        // A spare chunk keeps features of 255 bins from meeting in the same sets of the cache.
        start..reach.div_ceil(WIDTH) + 1
    }

    fn omit_default_bins(&mut self, data: &Dataset, features: &[u32]) {
        for &position in features {
            let feature = &data.features()[position as usize];
            self.slots[position as usize].omitted_bin = Some(default_bin(feature));
        }
    }

    pub fn num_chunks(&self) -> usize {
        self.groups.last().map_or(0, |group| group.chunks.end)
    }
}
