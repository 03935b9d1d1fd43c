//! The bins again, row by row, arranged so that a histogram takes the fewest adds.
//!
//! A feature lives in a *lane* or a *list*. A lane is one code in every row's record; features
//! that exclude each other share a code, and those with few codes share a lane, whose code is their
//! joint one. A list holds, for each row, only the bins that differ from their feature's commonest.
//! Neither loses a value, so the layout never affects the model.

mod bundles;
mod lists;
mod panels;
mod plan;

use std::ops::Range;

pub use bundles::Bundle;
pub use lists::{List, QUAD, Quads, SHORT_ROW_QUADS};
pub use panels::{Lane, Panel};
pub use plan::LANE_CODES;

use crate::Result;
use crate::binning::FeatureBins;
use crate::data::MissingType;
use crate::dataset::Dataset;
use crate::simd::WIDTH;
use crate::threads::ForkJoinPool;

/// Where one feature's cells lie in a scratch histogram.
#[derive(Clone, Debug, Default)]
pub struct Slot {
    pub first_cell: usize,
    pub num_bins: u32,
    pub is_categorical: bool,
    /// The bin that either side of a split may take; see [`missing_bin`].
    pub missing_bin: Option<u32>,
    /// The bin that a list or a bundle leaves out. It is what remains of the leaf's total.
    pub omitted_bin: Option<u32>,
}

impl Slot {
    /// How many steps of eight its bins take.
    pub fn steps(&self) -> usize {
        (self.num_bins as usize).div_ceil(WIDTH)
    }

    /// Running sums leave out the missing bin. They end before it if it is the last.
    pub fn end(&self) -> u32 {
        self.num_bins - u32::from(self.missing_bin == Some(self.num_bins - 1))
    }

    /// The missing bin, if it is not the last.
    pub fn gap(&self) -> Option<u32> {
        self.missing_bin.filter(|&bin| bin + 1 != self.num_bins)
    }

    /// The omitted bin, unless running sums leave it out anyway.
    pub fn omitted_present_bin(&self) -> Option<u32> {
        self.omitted_bin
            .filter(|&bin| Some(bin) != self.missing_bin)
    }

    pub fn cells(&self) -> Range<usize> {
        self.first_cell..self.first_cell + self.num_bins as usize
    }
}

/// The bin of missing values, if splits learn a direction for it.
pub fn missing_bin(bins: &FeatureBins) -> Option<u32> {
    match bins.missing_type() {
        _ if bins.is_categorical() || bins.num_bins() <= 2 => None,
        MissingType::None => None,
        MissingType::Zero => Some(bins.zero_bin()),
        MissingType::NaN => Some(bins.num_bins() as u32 - 1),
    }
}

pub enum Storage {
    Lane(Lane, Vec<Bundle>),
    List(List),
}

/// What one thread sums on its own: a lane or a list. Units follow each other in the scratch.
pub struct Unit {
    pub storage: Storage,
    /// Positions among the dataset's usable features, in the order of their slots.
    pub features: Vec<u32>,
    /// Its part of the scratch, in blocks of eight cells. The cells that its codes index come first.
    pub blocks: Range<usize>,
    pub adds_per_row: f32,
}

pub struct Layout {
    pub panels: Vec<Panel>,
    pub units: Vec<Unit>,
    pub slots: Vec<Slot>,
    pub num_rows: usize,
    /// What one row takes in all the panels.
    pub record_bytes: usize,
}

pub struct LayoutOptions {
    /// Whether dense features may share lanes and lists.
    pub bundle: bool,
    /// Clearing and folding a joint histogram is paid for each leaf, so more leaves mean smaller
    /// joint histograms.
    pub num_leaves: usize,
}

impl Layout {
    pub fn new(data: &Dataset, options: &LayoutOptions, pool: &ForkJoinPool) -> Result<Self> {
        let plan = plan::Plan::new(data, options, pool.size())?;
        let (panels, lanes) = panels::build(data, &plan.lanes, pool)?;
        let mut layout = Layout {
            record_bytes: panels.iter().map(|panel| panel.stride).sum(),
            panels,
            units: Vec::new(),
            slots: vec![Slot::default(); data.features().len()],
            num_rows: data.num_rows(),
        };
        for (lane, bundles) in lanes.into_iter().zip(plan.lanes) {
            let features: Vec<u32> = bundles.iter().flat_map(|b| &b.features).copied().collect();
            let joint_cells = if features.len() > 1 {
                lane.num_codes
            } else {
                0
            };
            let blocks = layout.place(data, &features, joint_cells);
            for bundle in bundles.iter().filter(|bundle| bundle.features.len() > 1) {
                layout.omit_commonest_bins(data, &bundle.features);
            }
            let storage = Storage::Lane(lane, bundles);
            layout.units.push(Unit {
                storage,
                features,
                blocks,
                adds_per_row: 1.0,
            });
        }
        for features in plan.lists {
            let blocks = layout.place(data, &features, lists::PADDING_CELLS);
            layout.omit_commonest_bins(data, &features);
            let list = List::build(data, &features, &layout.slots, blocks.start, pool)?;
            let adds_per_row = list.adds_per_row();
            layout.units.push(Unit {
                storage: Storage::List(list),
                features,
                blocks,
                adds_per_row,
            });
        }
        Ok(layout)
    }

    /// Gives slots to the next unit's features, after `own_cells` for the unit itself.
    fn place(&mut self, data: &Dataset, features: &[u32], own_cells: usize) -> Range<usize> {
        let start = self.num_blocks();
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
        // A spare block keeps features of 255 bins from meeting in the same sets of the cache.
        start..reach.div_ceil(WIDTH) + 1
    }

    fn omit_commonest_bins(&mut self, data: &Dataset, features: &[u32]) {
        for &position in features {
            let feature = &data.features()[position as usize];
            self.slots[position as usize].omitted_bin = Some(plan::commonest_bin(feature));
        }
    }

    pub fn num_blocks(&self) -> usize {
        self.units.last().map_or(0, |unit| unit.blocks.end)
    }
}
