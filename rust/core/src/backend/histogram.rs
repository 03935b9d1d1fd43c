//! A leaf's histogram, as running sums over each feature's bins.
//!
//! Running sums subtract like plain ones, so only the smaller child's are ever computed, and the
//! split search reads the left side of every threshold directly.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::bunch::{Bunch, Item, places};
use super::layout::Slot;
use super::merge::subtract;
use super::sums::{Cell, Layer};
use super::views::{BunchHistogram, FeatureHistogram, Visitor};
use crate::simd::{F64Array, F64x8, WIDTH};
use crate::{Error, Result, memory};

/// The running sums at eight bins of one feature, or at one bin of each in a [`Bunch`].
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    pub gradients: F64Array,
    pub hessians: F64Array,
}

impl Step {
    pub fn plus(self, other: Step) -> Step {
        Step {
            gradients: self.gradients + other.gradients,
            hessians: self.hessians + other.hessians,
        }
    }

    #[inline(always)]
    pub(super) fn subtract<V: F64x8>(&mut self, (gradients, hessians): (V, V)) {
        self.gradients = (V::load(&self.gradients) - gradients).to_array();
        self.hessians = (V::load(&self.hessians) - hessians).to_array();
    }

    #[inline(always)]
    pub fn get(&self, place: usize) -> Cell {
        Cell {
            gradient: self.gradients.0[place],
            hessian: self.hessians.0[place],
        }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, place: usize, sums: Cell) {
        (self.gradients.0[place], self.hessians.0[place]) = (sums.gradient, sums.hessian);
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    feature: u32,
    /// Steps in each layer.
    len: u32,
    start: usize,
}

impl Entry {
    fn steps(&self, layers: usize) -> std::ops::Range<usize> {
        self.start..self.start + self.len as usize * layers
    }
}

#[derive(Clone, Copy, Debug)]
struct BunchEntry {
    /// Its place among the part's bunches.
    index: u32,
    /// A bit for each feature still worth searching.
    kept: u8,
    start: usize,
}

/// One thread's share of a histogram. It covers only the features still worth searching.
#[derive(Debug, Default)]
#[repr(align(64))]
pub struct HistogramPart {
    entries: Vec<Entry>,
    /// The bunches that the tree began with. Histograms of several layers have none.
    bunches: Arc<[Bunch]>,
    bunch_entries: Vec<BunchEntry>,
    steps: Vec<Step>,
}

#[derive(Debug, Default)]
pub struct Histogram {
    pub parts: Vec<HistogramPart>,
    /// Whether it holds sums, rather than just a list of features.
    pub(super) has_sums: bool,
}

impl Histogram {
    pub fn features(&self) -> impl Iterator<Item = u32> {
        self.parts.iter().flat_map(HistogramPart::features)
    }

    pub fn has_sums(&self) -> bool {
        self.has_sums
    }

    pub fn bytes(&self) -> usize {
        self.parts
            .iter()
            .map(|part| part.steps.capacity() * size_of::<Step>())
            .sum()
    }

    /// The same features with no sums.
    pub fn outline(&self) -> Histogram {
        let outline = |part: &HistogramPart| HistogramPart {
            entries: part.entries.clone(),
            bunches: Arc::clone(&part.bunches),
            bunch_entries: part.bunch_entries.clone(),
            steps: Vec::new(),
        };
        Histogram {
            parts: self.parts.iter().map(outline).collect(),
            has_sums: false,
        }
    }
}

/// Moving sums between workers, whose features are laid out in different orders and not bunched.
impl Histogram {
    /// Each feature's steps, layer after layer.
    pub fn by_feature(&self, layers: usize) -> FxHashMap<u32, &[Step]> {
        let entries = self
            .parts
            .iter()
            .flat_map(|part| part.entries.iter().map(move |entry| (part, entry)));
        entries
            .map(|(part, entry)| (entry.feature, &part.steps[entry.steps(layers)]))
            .collect()
    }

    pub fn steps_needed(&self, layers: usize) -> usize {
        self.parts
            .iter()
            .flat_map(|part| &part.entries)
            .map(|entry| entry.steps(layers).len())
            .sum()
    }

    /// Gives an outline of one part its features' steps, in their order.
    pub fn with_sums(mut self, steps: Vec<Step>, layers: usize) -> Histogram {
        let mut end = 0;
        for entry in &mut self.parts[0].entries {
            entry.start = end;
            end = entry.steps(layers).end;
        }
        (self.parts[0].steps, self.has_sums) = (steps, true);
        self
    }

    /// Takes from `source` the sums of the features in `shape`.
    pub fn copy_from(
        &mut self,
        source: &Histogram,
        shape: &Histogram,
        layers: usize,
    ) -> Result<()> {
        let sums = source.by_feature(layers);
        self.parts
            .resize_with(shape.parts.len(), HistogramPart::default);
        for (part, shape) in self.parts.iter_mut().zip(&shape.parts) {
            part.shape_like(shape, layers)?;
            for entry in &part.entries {
                part.steps[entry.steps(layers)].copy_from_slice(sums[&entry.feature]);
            }
        }
        self.has_sums = true;
        Ok(())
    }

    /// `other` must have the same features.
    pub fn subtract(&mut self, other: &Histogram, layers: usize) {
        for (part, other) in self.parts.iter_mut().zip(&other.parts) {
            for (own, theirs) in part.entries.iter().zip(&other.entries) {
                subtract::<F64Array>(
                    &mut part.steps[own.steps(layers)],
                    &other.steps[theirs.steps(layers)],
                );
            }
        }
    }
}

impl HistogramPart {
    pub(super) fn outline(items: impl Iterator<Item = Item>, slots: &[Slot]) -> Self {
        let (mut part, mut bunches) = (HistogramPart::default(), Vec::new());
        for item in items {
            match item {
                Item::Single(feature) => part.entries.push(Entry {
                    feature,
                    len: slots[feature as usize].steps() as u32,
                    start: 0,
                }),
                Item::Bunch(bunch) => {
                    part.bunch_entries.push(BunchEntry {
                        index: bunches.len() as u32,
                        kept: bunch.members,
                        start: 0,
                    });
                    bunches.push(*bunch);
                }
            }
        }
        part.bunches = bunches.into();
        part
    }

    /// Takes the features of `other`, and makes room for their sums.
    pub(super) fn shape_like(&mut self, other: &HistogramPart, layers: usize) -> Result<()> {
        let mut end = 0;
        self.entries.clear();
        memory::reserve(&mut self.entries, other.entries.len())?;
        self.entries.extend(other.entries.iter().map(|entry| {
            let start = end;
            end += entry.len as usize * layers;
            Entry { start, ..*entry }
        }));
        if !Arc::ptr_eq(&self.bunches, &other.bunches) {
            self.bunches = Arc::clone(&other.bunches);
        }
        self.bunch_entries.clear();
        memory::reserve(&mut self.bunch_entries, other.bunch_entries.len())?;
        self.bunch_entries
            .extend(other.bunch_entries.iter().map(|entry| {
                let start = end;
                end += other.bunches[entry.index as usize].steps();
                BunchEntry { start, ..*entry }
            }));
        self.reserve(end)
    }

    /// Makes room for just feature 0, and returns its steps in each layer.
    pub(super) fn shape_for_one(
        &mut self,
        num_bins: usize,
        layers: usize,
    ) -> Result<impl Iterator<Item = &mut [Step]>> {
        let len = num_bins.div_ceil(WIDTH);
        self.entries.clear();
        self.entries.push(Entry {
            feature: 0,
            len: len as u32,
            start: 0,
        });
        self.reserve(len * layers)?;
        Ok(self.steps.chunks_mut(len))
    }

    pub(super) fn swap_room(&mut self, room: &mut Vec<Step>) {
        std::mem::swap(&mut self.steps, room);
    }

    fn reserve(&mut self, end: usize) -> Result<()> {
        if let Some(missing) = end.checked_sub(self.steps.len()) {
            let failed = |_| Error::OutOfMemory {
                bytes: end * size_of::<Step>(),
            };
            self.steps.try_reserve_exact(missing).map_err(failed)?;
            self.steps.resize(end, Step::default());
        }
        Ok(())
    }

    /// The feature at `index`, and its steps in the layer at this position.
    #[inline(always)]
    pub(super) fn steps_of(&mut self, index: usize, layer: usize) -> (u32, &mut [Step]) {
        let Entry {
            feature,
            len,
            start,
        } = self.entries[index];
        (
            feature,
            &mut self.steps[start + layer * len as usize..][..len as usize],
        )
    }

    #[inline(always)]
    pub(super) fn bunch_steps(&mut self, index: usize) -> (&Bunch, &mut [Step]) {
        let entry = self.bunch_entries[index];
        let bunch = &self.bunches[entry.index as usize];
        (bunch, &mut self.steps[entry.start..][..bunch.steps()])
    }

    pub(super) fn features(&self) -> impl Iterator<Item = u32> {
        let bunched = self.bunch_entries.iter().flat_map(|entry| {
            places(entry.kept).map(|place| self.bunches[entry.index as usize].features[place])
        });
        bunched.chain(self.entries.iter().map(|entry| entry.feature))
    }

    /// No fewer than the features that it has.
    pub(super) fn most_features(&self) -> usize {
        self.num_singles() + WIDTH * self.num_bunches()
    }

    pub(super) fn num_singles(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn num_bunches(&self) -> usize {
        self.bunch_entries.len()
    }

    /// Runs `work`, and then puts back any features that it dropped.
    pub fn keeping_features<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let entries = (self.entries.clone(), self.bunch_entries.clone());
        let result = work(self);
        (self.entries, self.bunch_entries) = entries;
        result
    }

    /// Visits each feature, and drops those that the visitor does not keep.
    #[inline(always)]
    pub fn retain<'a>(&'a mut self, layers: &'static [Layer], visitor: &mut impl Visitor<'a>) {
        let mut count = 0;
        for index in 0..self.bunch_entries.len() {
            let entry = self.bunch_entries[index];
            let bunch = &self.bunches[entry.index as usize];
            let steps = &self.steps[entry.start..][..bunch.steps()];
            let kept = visitor.bunch(BunchHistogram { bunch, steps }, entry.kept);
            self.bunch_entries[count] = BunchEntry { kept, ..entry };
            count += usize::from(kept != 0);
        }
        self.bunch_entries.truncate(count);
        let mut kept = 0;
        for index in 0..self.entries.len() {
            let entry = self.entries[index];
            let len = entry.len as usize;
            let steps = &self.steps[entry.start..][..len * layers.len()];
            self.entries[kept] = entry;
            kept +=
                usize::from(visitor.single(entry.feature, FeatureHistogram { steps, len, layers }));
        }
        self.entries.truncate(kept);
    }
}
