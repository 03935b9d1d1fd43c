//! A block of rows, and each engine's way of sending it through the trees.

use std::ops::Range;

use super::derived::DerivedValues;
use super::job::{Engine, Job};
use super::linear::add_outputs;
use crate::predict::buffers::AlignedBuffer;
use crate::predict::compiled::TreeGroup;
use crate::predict::compiled::batch::ROW_MULTIPLE;
use crate::predict::encode::{EncodedRows, Encoder, SparseScratch};
use crate::router::BLOCK_ROWS;
use crate::{Result, memory};

/// Features of a row-major matrix that are read in one sweep over a block.
const TILE_FEATURES: usize = 32;

fn encode_columns(
    job: &Job,
    encoder: &Encoder,
    rows: Range<usize>,
    height: usize,
    tile: &mut AlignedBuffer,
    bytes: &mut [u8],
) -> Result<()> {
    let all = encoder.features();
    let columns = &all[..all.partition_point(|&feature| feature < job.model.num_features())];
    let Some(dense) = job.reader.row_major() else {
        let values = tile.take(height)?;
        for &feature in columns {
            job.reader
                .fill_feature(feature, rows.start, &mut values[..rows.len()]);
            encoder.encode_feature(job.level, feature, values, bytes);
        }
        return Ok(());
    };
    // The gap of a cache line keeps a row's values from competing for one cache set.
    let pitch = height + 8;
    for features in columns.chunks(TILE_FEATURES) {
        let tile = tile.take(features.len() * pitch)?;
        let row = |position| rows.start + position;
        dense.fill_tile(row, rows.len(), features, tile, pitch);
        for (&feature, values) in features.iter().zip(tile.chunks_exact(pitch)) {
            encoder.encode_feature(job.level, feature, &values[..height], bytes);
        }
    }
    Ok(())
}

pub struct Block<'a> {
    job: &'a Job<'a>,
    engine: Engine,
    rows: Range<usize>,
    /// The rows and their padding. Padding holds whatever was there, and its results are dropped.
    height: usize,
    bytes: AlignedBuffer,
    /// A few features' values on their way to `bytes`.
    tile: AlignedBuffer,
    sparse: SparseScratch,
    /// The first tree of the group for which `bytes` encodes the rows.
    encoded_for: Option<usize>,
    /// Whole rows, one after another, if anything needs them.
    raw: Vec<f64>,
    needs_raw: bool,
    /// The indices in `raw` that sparse rows have set.
    stored: Vec<usize>,
    /// Features that read as the same value in every row.
    fixed: Vec<(usize, f64)>,
    derived: DerivedValues,
}

impl<'a> Block<'a> {
    pub fn new(job: &'a Job<'a>, engine: Engine) -> Self {
        let reads_whole_rows = match engine {
            Engine::Plain => true,
            Engine::SingleRow => !job.has_sparse_rows,
            Engine::Batch => false,
        };
        Self {
            job,
            engine,
            rows: 0..0,
            height: 0,
            bytes: AlignedBuffer::default(),
            tile: AlignedBuffer::default(),
            sparse: SparseScratch::default(),
            encoded_for: None,
            raw: Vec::new(),
            needs_raw: reads_whole_rows || job.needs_whole_rows(),
            stored: Vec::new(),
            fixed: Vec::new(),
            derived: DerivedValues::default(),
        }
    }

    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn load(&mut self, rows: Range<usize>) -> Result<()> {
        self.height = match self.engine {
            Engine::Batch => rows.len().next_multiple_of(ROW_MULTIPLE),
            Engine::Plain | Engine::SingleRow => rows.len(),
        };
        (self.rows, self.encoded_for) = (rows, None);
        self.fixed.clear();
        if self.needs_raw {
            self.load_whole_rows()?;
        }
        if !self.job.model.derived.is_empty() {
            self.derived.load(self.job, self.rows(), self.height)?;
            self.append_derived();
        }
        Ok(())
    }

    /// Puts the derived features at the ends of the whole rows.
    fn append_derived(&mut self) {
        let features = (self.job.model.num_features()..).zip(self.derived.features());
        for (feature, values) in features.filter(|_| self.needs_raw) {
            for (position, &value) in values[..self.rows.len()].iter().enumerate() {
                self.raw[position * self.job.row_width + feature] = value;
            }
        }
    }

    fn load_whole_rows(&mut self) -> Result<()> {
        let (reader, width) = (&self.job.reader, self.job.row_width);
        let absent = self.job.absent;
        for place in self.stored.drain(..) {
            self.raw[place] = absent;
        }
        let len = self.rows.len() * width;
        if self.raw.len() < len {
            self.raw = match absent {
                0.0 => memory::zeroed(len)?,
                _ => memory::filled(absent, len)?,
            };
        }
        for (position, row) in self.rows.clone().enumerate() {
            let values = &mut self.raw[position * width..][..width];
            if self.job.has_sparse_rows {
                reader.for_each_in_row(row, |feature, value| {
                    values[feature] = value;
                    self.stored.push(position * width + feature);
                });
            } else {
                reader.fill_row(row, values);
            }
        }
        Ok(())
    }

    /// A whole row. Only the plain engine and linear models have them.
    pub fn raw_row(&self, position: usize) -> &[f64] {
        let width = self.job.row_width;
        &self.raw[position * width..][..width]
    }

    /// Calls `visit(feature, value)` for the values of a whole row, perhaps without its zeros.
    pub fn for_each_value(&self, position: usize, mut visit: impl FnMut(usize, f64)) {
        if self.job.has_sparse_rows && self.fixed.is_empty() {
            let row = self.rows.start + position;
            return self.job.reader.for_each_in_row(row, visit);
        }
        for (feature, &value) in self.raw_row(position).iter().enumerate() {
            visit(feature, value);
        }
    }

    /// Makes a feature read as `value` until the next rows are loaded.
    pub fn fix_feature(&mut self, feature: usize, value: f64) {
        self.fixed.retain(|fixed| fixed.0 != feature);
        self.fixed.push((feature, value));
        for position in (0..self.rows.len()).filter(|_| self.needs_raw) {
            let place = position * self.job.row_width + feature;
            self.raw[place] = value;
            self.stored.push(place);
        }
        if !self.job.model.derived.is_empty() && self.derived.fix_column(self.job, feature, value) {
            self.append_derived();
        }
    }

    /// Makes [`Block::bytes`] the rows as a group reads them.
    pub fn encode(&mut self, group: &TreeGroup) -> Result<()> {
        let (job, rows, height) = (self.job, self.rows(), self.height);
        let encoder = &group.forest(job.model).encoder;
        let bytes = self.bytes.take(encoder.num_columns() * height)?;
        let is_new = self.encoded_for != Some(group.trees.start);
        if is_new {
            self.encoded_for = Some(group.trees.start);
            if job.has_sparse_rows {
                encoder.encode_sparse(
                    &job.reader,
                    job.absent,
                    rows,
                    &mut self.sparse,
                    bytes,
                    height,
                )?;
            } else if self.engine == Engine::SingleRow {
                encoder.encode_row(job.level, &self.raw, bytes);
            } else {
                encode_columns(job, encoder, rows, height, &mut self.tile, bytes)?;
            }
        }
        let reads_columns = job.has_sparse_rows || self.engine != Engine::SingleRow;
        if is_new && reads_columns || !self.fixed.is_empty() {
            for (feature, values) in (job.model.num_features()..).zip(self.derived.features()) {
                encoder.encode_feature(job.level, feature, values, bytes);
            }
        }
        for &(feature, value) in &self.fixed {
            encoder.encode_feature(job.level, feature, &[value; BLOCK_ROWS][..height], bytes);
        }
        Ok(())
    }

    /// The encoded rows: `bytes[column * height + row]`.
    pub fn bytes(&self) -> &[u8] {
        self.bytes.bytes()
    }

    fn encoded(&self) -> EncodedRows<'_> {
        EncodedRows {
            bytes: self.bytes(),
            len: self.rows.len(),
            height: self.height,
            level: self.job.level,
        }
    }

    /// The job's groups that hold any of `trees`.
    fn groups(
        &self,
        trees: &Range<usize>,
    ) -> impl Iterator<Item = (&'a TreeGroup, Range<usize>)> + use<'a> {
        let (groups, trees) = (self.job.groups, trees.clone());
        let first = groups.partition_point(|group| group.trees.end <= trees.start);
        let overlaps = groups[first..]
            .iter()
            .map(move |group| (group, group.overlap(&trees)));
        overlaps.take_while(|(_, trees)| !trees.is_empty())
    }

    /// Calls `visit(self, tree, leaves)` for each tree in order, with the leaf of each row.
    pub fn for_each_tree(
        &mut self,
        trees: Range<usize>,
        mut visit: impl FnMut(&Self, usize, &[u32]),
    ) -> Result<()> {
        let (model, level) = (self.job.model, self.job.level);
        for (group, trees) in self.groups(&trees) {
            if self.engine == Engine::Plain {
                let row = self.raw_row(0);
                for tree in trees {
                    let leaf = model.trees[tree].leaf_of(|feature| row[feature]);
                    visit(self, tree, &[leaf as u32]);
                }
                continue;
            }
            self.encode(group)?;
            let (forest, rows) = (group.forest(model), self.encoded());
            if self.engine == Engine::SingleRow {
                let visit = |tree, leaf| visit(self, tree, &[leaf]);
                (group.row_forest(model, level)).for_each_tree(forest, trees, rows, visit);
            } else {
                let visit = |tree, leaves: &[u32]| visit(self, tree, leaves);
                (group.batch_forest(model)).for_each_tree(forest, trees, rows, visit);
            }
        }
        Ok(())
    }

    /// Adds the trees' outputs, in order, to `scores[output * height + row]`.
    pub fn add_trees(&mut self, trees: Range<usize>, scores: &mut [f64]) -> Result<()> {
        let (model, outputs, height) = (self.job.model, self.job.num_outputs(), self.height);
        for (group, trees) in self.groups(&trees) {
            if self.engine == Engine::Plain || group.has_linear_leaves {
                let mut terms = Vec::new();
                self.for_each_tree(trees, |block, tree, leaves| {
                    let scores = &mut scores[tree % outputs * height..];
                    let row = |position| block.raw_row(position);
                    add_outputs(&model.trees[tree], leaves, row, &mut terms, scores);
                })?;
                continue;
            }
            self.encode(group)?;
            let (forest, rows) = (group.forest(model), self.encoded());
            if self.engine == Engine::SingleRow {
                (group.row_forest(model, rows.level)).add_values(forest, trees, rows, scores);
            } else {
                (group.batch_forest(model)).add_values(forest, trees, rows, scores);
            }
        }
        Ok(())
    }
}
