//! One step of a tree on the device: partition, build, subtract and search, with one wait.

use bytemuck::{pod_collect_to_vec, pod_read_unaligned};

use super::queue::{Buffer, Queue};
use super::types::{
    Candidate, Feature, HISTOGRAM_STAGE, Job, PARTITION_STAGE, Root, TILE, Tree, Word,
};
use super::{GpuBackend, launch};
use crate::Result;

/// The buffers of a growing tree. They last for the fit, and grow when they must.
pub(super) struct Workspace {
    pub root: Buffer<Root>,
    /// Two lists of all rows. A leaf has a range of one, and its children that range of the other.
    pub order: Buffer<u32>,
    pub words: Buffer<Word>,
    /// The tree's features, the numerical ones first.
    pub features: Buffer<Feature>,
    /// For each slot, a histogram and whether each feature is still worth searching.
    histograms: Buffer<i64>,
    pub flags: Buffer<u8>,
    jobs: Buffer<Job>,
    sets: Buffer<u64>,
    allowed: Buffer<u8>,
    keys: Buffer<u64>,
    ranked: Buffer<u32>,
    candidates: Buffer<Candidate>,
    records: Buffer<u8>,
}

impl Workspace {
    pub fn new(queue: &Queue, rows: usize) -> Result<Self> {
        Ok(Workspace {
            root: queue.empty(),
            order: queue.allocate(2 * rows)?,
            words: queue.empty(),
            features: queue.empty(),
            histograms: queue.empty(),
            flags: queue.empty(),
            jobs: queue.empty(),
            sets: queue.empty(),
            allowed: queue.empty(),
            keys: queue.empty(),
            ranked: queue.empty(),
            candidates: queue.empty(),
            records: queue.empty(),
        })
    }
}

/// What the host asks for in a step.
#[derive(Default)]
pub(super) struct Step {
    pub jobs: Vec<Job>,
    /// The categories of the jobs' rules.
    pub sets: Vec<u64>,
    /// For each job that has them, two lists of the features that its children may split on.
    pub allowed: Vec<u8>,
}

/// A child's best split, and the categories that it sends left.
pub(super) type Found = (Candidate, Vec<u32>);

/// The sizes that a step needs besides those in [`Tree`].
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub numerical: u32,
    pub categorical: u32,
    pub slots: u32,
}

impl GpuBackend {
    /// Gives what was found for each job's left and right child.
    pub(super) fn run(
        &mut self,
        tree: &Tree,
        counts: Counts,
        mut step: Step,
    ) -> Result<Vec<Found>> {
        let (tiles, parts) = self.share_out(tree, &mut step.jobs);
        let work = &mut self.workspace;
        let slot_len = 2 * tree.num_layers as usize * tree.num_bins as usize;
        (work.histograms).grow(slot_len.saturating_mul(counts.slots as usize))?;
        (work.flags).grow(tree.num_features as usize * counts.slots as usize)?;
        work.jobs.write(&step.jobs)?;
        work.sets.write(&step.sets)?;
        work.allowed.write(&step.allowed)?;

        let (queue, bins, num_jobs) = (&self.queue, &self.bins.packed, step.jobs.len() as u32);
        let (jobs, histograms) = (&work.jobs, &work.histograms);
        launch! {
            queue, partition_rows[tiles],
            tree, jobs, &num_jobs, bins, &work.sets, &work.order
        }?;
        if parts > 0 {
            let groups = queue.groups_for(step.jobs.len() * slot_len);
            launch! {
                queue, clear_histograms[groups],
                tree, jobs, &num_jobs, histograms, &work.flags
            }?;
            launch! {
                queue, build_histograms[parts * (tree.num_words * tree.num_layers) as usize],
                tree, jobs, &num_jobs, &work.words, bins, &work.order, &self.pairs, histograms
            }?;
            launch! { queue, subtract_histograms[groups], tree, jobs, &num_jobs, histograms }?;
            self.search(tree, counts, 2 * step.jobs.len())?;
        }
        self.choose_splits(tree, counts, 2 * step.jobs.len())
    }

    /// Gives each job groups in proportion to its rows. Returns the tiles to partition, and the
    /// parts in which histograms are built.
    fn share_out(&self, tree: &Tree, jobs: &mut [Job]) -> (usize, usize) {
        // The rows of the smaller child are not counted yet, but they are at most half.
        let built_rows = |job: &Job| match job.num_children {
            0 => 0,
            1 => job.placed[0],
            _ => job.rows.div_ceil(2),
        };
        let groups_a_part = (tree.num_words * tree.num_layers).max(1) as usize;
        let wanted_parts = self.queue.full_groups().div_ceil(groups_a_part) as u32;
        let part_rows = TILE.max(
            jobs.iter()
                .map(built_rows)
                .sum::<u32>()
                .div_ceil(wanted_parts),
        );
        let (mut tiles, mut parts) = (0, 0);
        for job in jobs {
            job.first_group[PARTITION_STAGE as usize] = tiles;
            job.first_group[HISTOGRAM_STAGE as usize] = parts;
            job.num_parts = built_rows(job).div_ceil(part_rows);
            tiles += job.rows.div_ceil(TILE);
            parts += job.num_parts;
        }
        (tiles as usize, parts as usize)
    }

    /// Finds each feature's best split in each child.
    fn search(&mut self, tree: &Tree, counts: Counts, children: usize) -> Result<()> {
        let (queue, work) = (&self.queue, &mut self.workspace);
        let [numerical, categorical] =
            [counts.numerical, counts.categorical].map(|count| children * count as usize);
        (work.candidates).reserve(children * tree.num_features as usize)?;
        work.keys.reserve(children * tree.num_keys as usize)?;
        (work.ranked).reserve(categorical * 2 * tree.max_categories as usize)?;
        launch! {
            queue, search_numerical[numerical],
            tree, &work.jobs, &work.features, &counts.numerical, &work.histograms, &work.flags,
            &work.candidates
        }?;
        launch! {
            queue, search_categorical[categorical],
            tree, &work.jobs, &work.features, &counts.numerical, &counts.categorical,
            &work.histograms, &work.flags, &work.keys, &work.ranked, &work.candidates
        }
    }

    fn choose_splits(
        &mut self,
        tree: &Tree,
        counts: Counts,
        children: usize,
    ) -> Result<Vec<Found>> {
        let (work, count) = (&mut self.workspace, counts.numerical + counts.categorical);
        let categories_len = tree.max_categories as usize * size_of::<u32>();
        let len = size_of::<Candidate>() + categories_len.next_multiple_of(align_of::<Candidate>());
        work.records.reserve(children * len)?;
        launch! {
            self.queue, choose_splits[children],
            tree, &work.jobs, &work.features, &count, &work.allowed, &work.candidates, &work.ranked,
            &work.records, &(len as u32)
        }?;
        let read = |record: &[u8]| {
            let (candidate, categories) = record.split_at(size_of::<Candidate>());
            let candidate: Candidate = pod_read_unaligned(candidate);
            let mut categories: Vec<u32> = pod_collect_to_vec(categories);
            categories.truncate(candidate.num_categories as usize);
            (candidate, categories)
        };
        let records = work.records.download(0..children * len)?;
        Ok(records.chunks_exact(len).map(read).collect())
    }
}
