//! The back end as the grower sees it. It keeps where each leaf's rows and histogram are, and turns
//! the grower's requests into [`Step`]s.

use super::GpuBackend;
use super::step::{Counts, Found, Step};
use super::types::{self, Job, NONE, Tree};
use crate::backend::SplitRule;
use crate::backend::gradients::Grid;
use crate::simd::WIDTH;
use crate::tree::{
    Condition, Feature, LeafQuery, LeafSplit, LeafStats, SearchResult, Split, SplitFinder,
    SplitResults, StepSize, Sums, TreeConfig,
};
use crate::{Result, fail};

/// About the rows that a large GPU splits in the time of a step's launches and wait. It is an
/// estimate, and affects only the speed.
const SPARE_ROWS: usize = 1 << 20;

/// Where a leaf's rows are listed, and its histogram if that is kept.
#[derive(Clone, Copy, Default)]
struct Place {
    start: u32,
    rows: u32,
    slot: Option<u32>,
}

struct GpuFinder<'a> {
    backend: &'a mut GpuBackend,
    config: &'a TreeConfig,
    tree: Tree,
    counts: Counts,
    root: LeafStats,
    leaves: Vec<Place>,
    free_slots: Vec<u32>,
}

impl GpuBackend {
    /// Puts the bag's rows in leaf 0, and returns what splits the leaves of one output's tree. It
    /// may use these `features`, and `counts_rows` instead of estimating them from hessians.
    pub fn start_tree<'a>(
        &'a mut self,
        config: &'a TreeConfig,
        output: usize,
        features: &[bool],
        counts_rows: bool,
    ) -> Result<impl SplitFinder + use<'a>> {
        let mut tree = settings(config);
        let (counts, words) = (
            self.list_features(config, features, &mut tree)?,
            self.bins.words_of(features),
        );
        tree.first_pair = (output * self.bins.rows) as u64;
        (tree.num_words, tree.num_bins) = (words.len() as u32, self.bins.num_bins);
        tree.counts_rows = counts_rows.into();
        self.workspace.words.write(&words)?;
        // The root has slot 0, and every feature is worth searching there.
        self.workspace.flags.write(&vec![1; features.len()])?;
        let root = self.start_root(&mut tree)?;
        let place = Place {
            start: 0,
            rows: root.rows as u32,
            slot: Some(0),
        };
        Ok(GpuFinder {
            backend: self,
            config,
            tree,
            counts: Counts { slots: 1, ..counts },
            root,
            leaves: vec![place],
            free_slots: Vec::new(),
        })
    }

    /// Uploads the tree's features, and completes `tree` with what its categories need.
    fn list_features(
        &mut self,
        config: &TreeConfig,
        is_used: &[bool],
        tree: &mut Tree,
    ) -> Result<Counts> {
        let used = config.features.iter().zip(is_used).filter(|pair| *pair.1);
        let (categorical, numerical): (Vec<&Feature>, Vec<_>) =
            (used.map(|pair| pair.0)).partition(|feature| feature.is_categorical);
        let most_bins = categorical.iter().map(|each| each.num_bins).max();
        tree.max_categories = tree.max_categories.min(most_bins.unwrap_or(0).div_ceil(2));
        let describe = |feature: &&Feature| {
            let first_key = tree.num_keys as u32;
            tree.num_keys += u64::from(feature.num_bins) * u64::from(feature.is_categorical);
            types::Feature {
                gain_factor: feature.gain_factor,
                position: feature.position,
                num_bins: feature.num_bins,
                missing_bin: feature.missing_bin.unwrap_or(NONE),
                is_categorical: feature.is_categorical.into(),
                prefers_missing_right: feature.prefers_missing_right.into(),
                infers_first_bin: feature.infers_first_bin.into(),
                monotone: feature.monotone.into(),
                first_bin: self.bins.first_bin(feature.position),
                first_key,
                key_mask: feature.num_bins.max(WIDTH as u32).next_power_of_two() - 1,
            }
        };
        let features = Vec::from_iter(numerical.iter().chain(&categorical).map(describe));
        self.workspace.features.write(&features)?;
        Ok(Counts {
            numerical: numerical.len() as u32,
            categorical: categorical.len() as u32,
            slots: 0,
        })
    }
}

/// The part of a [`Tree`] that follows from its config.
fn settings(config: &TreeConfig) -> Tree {
    let (settings, rows) = (&config.settings, config.data.num_rows());
    let (regulariser, categorical) = (settings.regulariser, settings.categorical);
    let narrow = |count: usize| count.try_into().unwrap_or(u32::MAX);
    Tree {
        steps: Grid::steps(rows),
        regulariser: types::Regulariser {
            l1: regulariser.l1,
            l2: regulariser.l2,
            max_step: regulariser.max_step,
            smoothing: regulariser.smoothing,
            is_bounded: regulariser.is_bounded.into(),
        },
        min_rows: settings.min_rows,
        min_hessian: settings.min_hessian,
        min_gain: settings.min_gain,
        min_group_rows: categorical.min_group_rows,
        category_l2: categorical.l2,
        category_smoothing: categorical.smoothing,
        rows: rows as u32,
        num_features: config.features.len() as u32,
        needs_counts: (settings.min_rows > 0.0 || regulariser.smoothing > 0.0).into(),
        drops_weak_features: settings.drops_weak_features.into(),
        bounds_parent_gain: settings.bounds_parent_gain.into(),
        max_one_hot_bins: narrow(categorical.max_one_hot_bins),
        max_categories: narrow(categorical.max_left),
        ..Tree::default()
    }
}

impl SplitFinder for GpuFinder<'_> {
    fn root(&self) -> Result<LeafStats> {
        Ok(self.root)
    }

    fn step_size(&self) -> StepSize {
        StepSize {
            max_leaves: usize::MAX,
            spare_rows: SPARE_ROWS,
        }
    }

    fn split_leaves(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        let mut step = Step::default();
        for split in &splits {
            self.add_split(&mut step, split)?;
        }
        let jobs = step.jobs.clone();
        let mut found = (self.backend.run(&self.tree, self.counts, step)?).into_iter();
        let mut results = SplitResults::default();
        for (split, job) in splits.into_iter().zip(jobs) {
            let mut found = Vec::from_iter(found.by_ref().take(2));
            let (left, left_rows) = (split.leaf, found[0].0.leaf_rows);
            self.place_children(left, &job, left_rows);
            results.left_rows.push(left_rows as usize);
            let Some(children) = split.children(left_rows as usize) else {
                self.release(left);
                self.release(self.leaves.len() - 1);
                continue;
            };
            for query in children {
                let found = std::mem::take(&mut found[usize::from(query.leaf != left)]);
                results.children.push(result(&query, found));
            }
        }
        Ok(results)
    }

    fn search_leaves(&mut self, leaves: Vec<LeafQuery<'_>>) -> Result<Vec<SearchResult>> {
        let ([root], [_]) = (&leaves[..], &self.leaves[..]) else {
            fail!(Parameter, "a GPU cannot search a leaf a second time");
        };
        let (mut step, mut job) = (Step::default(), Job::default());
        job.placed[0] = self.root.rows as u32;
        self.add_job(&mut step, job, &leaves);
        let found = self.backend.run(&self.tree, self.counts, step)?;
        Ok(Vec::from_iter(
            found.into_iter().take(1).map(|found| result(root, found)),
        ))
    }

    fn left_side(&self, _leaf: usize, _feature: u32, _condition: &Condition) -> Result<LeafStats> {
        fail!(Parameter, "a GPU cannot make forced splits")
    }

    fn release(&mut self, leaf: usize) {
        self.free_slots.extend(self.leaves[leaf].slot.take());
    }
}

impl GpuFinder<'_> {
    fn add_split(&mut self, step: &mut Step, split: &LeafSplit<'_>) -> Result<()> {
        let (Place { start, rows, slot }, feature) = (self.leaves[split.leaf], split.split.feature);
        let Some(parent_slot) = slot else {
            fail!(Parameter, "a GPU cannot split a leaf that was released");
        };
        let bins = &self.config.data.features()[feature as usize].bins;
        let rule = SplitRule::new(&split.split.condition, bins);
        let children = split.children.as_ref().map_or(&[][..], |both| both);
        let new_slot = match children {
            [] => parent_slot,
            _ => self.free_slots.pop().unwrap_or_else(|| {
                self.counts.slots += 1;
                self.counts.slots - 1
            }),
        };
        let job = Job {
            rule: self.backend.bins.rule(feature, &rule, &mut step.sets)?,
            rows,
            source: start,
            target: (start.checked_sub(self.tree.rows)).unwrap_or_else(|| start + self.tree.rows),
            slots: [new_slot, parent_slot],
            ..Job::default()
        };
        self.add_job(step, job, children);
        Ok(())
    }

    fn add_job(&self, step: &mut Step, mut job: Job, children: &[LeafQuery<'_>]) {
        job.num_children = children.len() as u32;
        for (side, query) in children.iter().enumerate() {
            job.children[side] = types::Leaf {
                sums: bytemuck::cast(query.stats.sums.0),
                output: query.output,
                bounds: [query.bounds.min, query.bounds.max],
                monotone_discount: self.config.settings.monotone_discount(query.depth),
            };
            if let Some(allowed) = &query.allowed {
                job.has_allowed = 1;
                (step.allowed).resize((2 * step.jobs.len() + side) * allowed.len(), 0);
                step.allowed.extend(allowed.iter().copied().map(u8::from));
            }
        }
        step.jobs.push(job);
    }

    /// Records where a job has put its children's rows and histograms.
    fn place_children(&mut self, leaf: usize, job: &Job, left_rows: u32) {
        let right_rows = job.rows - left_rows;
        let mut slots = [
            (job.num_children > 0).then_some(job.slots[0]),
            Some(job.slots[1]),
        ];
        if left_rows >= right_rows {
            slots.reverse();
        }
        let place = |start, rows, slot| Place { start, rows, slot };
        self.leaves[leaf] = place(job.target, left_rows, slots[0]);
        (self.leaves).push(place(job.target + left_rows, right_rows, slots[1]));
    }
}

fn result(query: &LeafQuery<'_>, (found, categories): Found) -> SearchResult {
    let mut result = SearchResult {
        leaf: query.leaf,
        ..SearchResult::default()
    };
    if found.is_found != 0 {
        let split = Split {
            feature: found.feature,
            condition: match categories.is_empty() {
                true => Condition::Threshold {
                    bin: found.threshold,
                    missing_left: found.missing_left != 0,
                },
                false => Condition::Categories(categories),
            },
            gain: found.gain,
            left: Sums(bytemuck::cast(found.left)),
            outputs: found.outputs,
        };
        query.offer(split, None, &mut result);
    }
    result
}
