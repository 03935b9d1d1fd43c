//! A leaf's histogram, as running sums over each feature's bins.
//!
//! Running sums subtract like plain ones, so only the smaller child's are ever computed, and the
//! split search reads the left side of every threshold directly.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::feature_block::{FeatureBlock, Item};
use super::pairs::PairX8;
use super::views::{BlockHistogram, FeatureHistogram, Visitor};
use crate::backend::cpu::layout::Slot;
use crate::backend::set_bits;
use crate::simd::WIDTH;
use crate::tree::Layer;
use crate::{Error, Result, memory};

/// Where a part keeps a feature that is stored on its own.
#[derive(Clone, Copy, Debug)]
struct Entry {
    feature: u32,
    /// Its vectors in each layer.
    len: u32,
    start: usize,
}

impl Entry {
    fn new(feature: u32, len: usize, start: usize) -> Self {
        let len = len as u32;
        Entry {
            feature,
            len,
            start,
        }
    }

    fn vectors(&self, layers: usize) -> std::ops::Range<usize> {
        self.start..self.start + self.len as usize * layers
    }
}

/// Where a part keeps a [`FeatureBlock`].
#[derive(Clone, Copy, Debug)]
struct BlockEntry {
    /// Its index among the part's blocks.
    index: u32,
    /// A bit for each feature still worth searching.
    kept: u8,
    start: usize,
}

/// Some of a histogram's features: as many as one thread merges and searches at a time. Features
/// that a leaf's descendants can never split on are dropped from it.
#[derive(Debug, Default)]
// Threads write neighbouring parts, and Apple's cache lines are twice as long as others'.
#[repr(align(64))]
#[cfg_attr(target_arch = "aarch64", repr(align(128)))]
pub struct HistogramPart {
    entries: Vec<Entry>,
    /// The blocks that the tree began with. Histograms of several layers have none.
    blocks: Arc<[FeatureBlock]>,
    block_entries: Vec<BlockEntry>,
    vectors: Vec<PairX8>,
}

#[derive(Debug, Default)]
pub struct Histogram {
    pub parts: Vec<HistogramPart>,
    /// Without sums, it only says which features are left.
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
        let vectors = self.parts.iter().map(|part| part.vectors.capacity());
        vectors.sum::<usize>() * size_of::<PairX8>()
    }

    /// The same features with no sums.
    pub fn without_sums(&self) -> Histogram {
        let copy = |part: &HistogramPart| HistogramPart {
            entries: part.entries.clone(),
            blocks: Arc::clone(&part.blocks),
            block_entries: part.block_entries.clone(),
            vectors: Vec::new(),
        };
        Histogram {
            parts: self.parts.iter().map(copy).collect(),
            has_sums: false,
        }
    }
}

/// Moving sums between workers, whose histograms have no blocks, and features in different orders.
impl Histogram {
    /// Each feature's vectors, layer after layer.
    pub fn by_feature(&self, layers: usize) -> FxHashMap<u32, &[PairX8]> {
        let mut all = FxHashMap::default();
        for part in &self.parts {
            for entry in &part.entries {
                all.insert(entry.feature, &part.vectors[entry.vectors(layers)]);
            }
        }
        all
    }

    /// Makes this a histogram of one part, with those of `features` that are in `sums`.
    pub fn set_sums(
        &mut self,
        features: impl Iterator<Item = u32>,
        sums: &FxHashMap<u32, &[PairX8]>,
        layers: usize,
    ) -> Result<()> {
        self.parts.resize_with(1, HistogramPart::default);
        let part = &mut self.parts[0];
        part.entries.clear();
        part.vectors.clear();
        for (feature, vectors) in features.filter_map(|f| Some((f, sums.get(&f)?))) {
            let entry = Entry::new(feature, vectors.len() / layers, part.vectors.len());
            part.entries.push(entry);
            memory::extend(&mut part.vectors, vectors.iter().copied())?;
        }
        self.has_sums = true;
        Ok(())
    }

    /// `other` must have the same features.
    pub fn subtract(&mut self, other: &Histogram, layers: usize) {
        for (part, other) in self.parts.iter_mut().zip(&other.parts) {
            for (own, theirs) in part.entries.iter().zip(&other.entries) {
                let theirs = &other.vectors[theirs.vectors(layers)];
                for (own, theirs) in part.vectors[own.vectors(layers)].iter_mut().zip(theirs) {
                    *own = *own - *theirs;
                }
            }
        }
    }
}

impl HistogramPart {
    pub(super) fn new(items: impl Iterator<Item = Item>, slots: &[Slot]) -> Self {
        let (mut part, mut blocks) = (HistogramPart::default(), Vec::new());
        for item in items {
            match item {
                Item::Single(feature) => {
                    let len = slots[feature as usize].vectors();
                    part.entries.push(Entry::new(feature, len, 0));
                }
                Item::Block(block) => {
                    part.block_entries.push(BlockEntry {
                        index: blocks.len() as u32,
                        kept: block.members,
                        start: 0,
                    });
                    blocks.push(*block);
                }
            }
        }
        part.blocks = blocks.into();
        part
    }

    /// Takes the features of `other`, and makes room for their sums.
    pub(super) fn shape_like(&mut self, other: &HistogramPart, layers: usize) -> Result<()> {
        let mut end = 0;
        self.entries.clear();
        let entries = other.entries.iter().map(|entry| {
            let start = end;
            end += entry.len as usize * layers;
            Entry { start, ..*entry }
        });
        memory::extend(&mut self.entries, entries)?;
        if !Arc::ptr_eq(&self.blocks, &other.blocks) {
            self.blocks = Arc::clone(&other.blocks);
        }
        self.block_entries.clear();
        let entries = other.block_entries.iter().map(|entry| {
            let start = end;
            end += other.blocks[entry.index as usize].vectors();
            BlockEntry { start, ..*entry }
        });
        memory::extend(&mut self.block_entries, entries)?;
        self.reserve(end)
    }

    /// Makes room for just feature 0, and returns its vectors in each layer.
    pub fn shape_for_one(
        &mut self,
        num_bins: usize,
        layers: usize,
    ) -> Result<impl Iterator<Item = &mut [PairX8]>> {
        let len = num_bins.div_ceil(WIDTH);
        self.entries.clear();
        self.entries.push(Entry::new(0, len, 0));
        self.reserve(len * layers)?;
        Ok(self.vectors.chunks_mut(len))
    }

    pub(super) fn swap_memory(&mut self, memory: &mut Vec<PairX8>) {
        std::mem::swap(&mut self.vectors, memory);
    }

    fn reserve(&mut self, end: usize) -> Result<()> {
        if let Some(missing) = end.checked_sub(self.vectors.len()) {
            let failed = |_| Error::OutOfMemory {
                bytes: end * size_of::<PairX8>(),
            };
            self.vectors.try_reserve_exact(missing).map_err(failed)?;
            self.vectors.resize(end, PairX8::default());
        }
        Ok(())
    }

    /// The feature at `index`, and its vectors in the layer at this position.
    #[inline(always)]
    pub(super) fn vectors_of(&mut self, index: usize, layer: usize) -> (u32, &mut [PairX8]) {
        let entry = self.entries[index];
        let (start, len) = (entry.start, entry.len as usize);
        let vectors = &mut self.vectors[start + layer * len..][..len];
        (entry.feature, vectors)
    }

    #[inline(always)]
    pub(super) fn block_vectors(&mut self, index: usize) -> (&FeatureBlock, &mut [PairX8]) {
        let entry = self.block_entries[index];
        let block = &self.blocks[entry.index as usize];
        (block, &mut self.vectors[entry.start..][..block.vectors()])
    }

    pub(super) fn features(&self) -> impl Iterator<Item = u32> {
        let in_blocks = self.block_entries.iter().flat_map(|entry| {
            set_bits(entry.kept).map(|lane| self.blocks[entry.index as usize].features[lane])
        });
        in_blocks.chain(self.entries.iter().map(|entry| entry.feature))
    }

    /// An upper limit on its number of features.
    pub(super) fn max_features(&self) -> usize {
        self.num_singles() + WIDTH * self.num_blocks()
    }

    /// The feature at `index` among those that are stored on their own, and its running sums.
    #[inline(always)]
    pub fn single(&self, index: usize, layers: &'static [Layer]) -> (u32, FeatureHistogram<'_>) {
        let entry = self.entries[index];
        let vectors = &self.vectors[entry.vectors(layers.len())];
        let sums = FeatureHistogram::new(vectors, entry.len as usize, layers);
        (entry.feature, sums)
    }

    pub fn num_singles(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn num_blocks(&self) -> usize {
        self.block_entries.len()
    }

    /// Visits each feature, and drops those that the visitor does not keep.
    #[inline(always)]
    pub fn visit_and_retain<'a>(
        &'a mut self,
        layers: &'static [Layer],
        visitor: &mut impl Visitor<'a>,
    ) {
        let mut count = 0;
        for index in 0..self.block_entries.len() {
            let entry = self.block_entries[index];
            let block = &self.blocks[entry.index as usize];
            let vectors = &self.vectors[entry.start..][..block.vectors()];
            let kept = visitor.block(BlockHistogram { block, vectors }, entry.kept);
            self.block_entries[count] = BlockEntry { kept, ..entry };
            count += usize::from(kept != 0);
        }
        self.block_entries.truncate(count);
        let mut kept = 0;
        for index in 0..self.entries.len() {
            let entry = self.entries[index];
            let vectors = &self.vectors[entry.vectors(layers.len())];
            let sums = FeatureHistogram::new(vectors, entry.len as usize, layers);
            self.entries[kept] = entry;
            kept += usize::from(visitor.single(entry.feature, sums));
        }
        self.entries.truncate(kept);
    }
}
