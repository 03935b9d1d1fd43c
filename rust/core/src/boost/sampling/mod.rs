//! Chooses the rows that a tree sees. Every draw goes by row number and never by thread.

mod by_gradient;
mod uniform;

use by_gradient::Scheme;
use uniform::{BagNumber, Rows};

use super::draws::Draws;
use super::gradients::Gradients;
use crate::Result;
use crate::backend::Bag;
use crate::backend::gpu::{BagDraw, GpuBackend};
use crate::dataset::Metadata;
use crate::params::{Params, SampleStrategy, SamplingMethod};
use crate::threads::ForkJoinPool;

/// Rows to a word of a bag.
const WORD: usize = 64;
/// Fewer rows than this are not worth another thread.
const TASK_ROWS: usize = 16_384;

/// What decides a row's chance.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Strategy {
    All,
    Rows(f64),
    /// For positive rows, then for negative ones.
    Classes([f64; 2]),
    Queries(f64),
    ByGradient(Scheme),
}

impl Strategy {
    fn new(params: &Params, metadata: &Metadata) -> Self {
        let share = params.bagging_fraction;
        let by_class = [params.pos_bagging_fraction, params.neg_bagging_fraction];
        if params.data_sample_strategy == SampleStrategy::Goss {
            let (top, other) = (params.top_rate, params.other_rate);
            Strategy::ByGradient(Scheme::Goss { top, other })
        } else if params.sampling_method == SamplingMethod::GradientBased && share < 1.0 {
            Strategy::ByGradient(Scheme::Proportional { share })
        } else if params.bagging_freq == 0 {
            Strategy::All
        } else if params.bagging_by_query && metadata.query_boundaries.is_some() && share < 1.0 {
            Strategy::Queries(share)
        } else if params.descriptor().reads("pos_bagging_fraction") && by_class != [1.0; 2] {
            Strategy::Classes(by_class)
        } else if share < 1.0 {
            Strategy::Rows(share)
        } else {
            Strategy::All
        }
    }
}

/// How far a sampler has come in its sequence of bags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The round from which `bagging_freq` counts.
    pub first_round: u64,
    pub bags_drawn: u64,
}

pub struct Sampler {
    strategy: Strategy,
    seed: i32,
    frequency: u64,
    /// Whether every tree gets a bag of its own, as in XGBoost and with `num_parallel_tree`.
    per_tree: bool,
    /// GOSS waits this many rounds, while all gradients are still large.
    warm_up_rounds: usize,
    /// A bit for each positive row, once bags by class need them.
    positives: Vec<u64>,
    bag: Option<Bag>,
    pub position: Position,
}

impl Sampler {
    pub fn new(params: &Params, metadata: &Metadata, position: Position) -> Self {
        let strategy = Strategy::new(params, metadata);
        Self {
            strategy,
            seed: params.bagging_seed,
            frequency: params.bagging_freq.max(1) as u64,
            per_tree: params.bagging_freq == 1
                && (params.conventions().bags_each_tree || params.num_parallel_tree > 1),
            warm_up_rounds: match strategy {
                Strategy::ByGradient(Scheme::Goss { .. }) => (1.0 / params.learning_rate) as usize,
                _ => 0,
            },
            positives: Vec::new(),
            bag: None,
            position,
        }
    }

    /// Follows a change of parameters. As in LightGBM, other fractions restart the sequence.
    pub fn set_params(&mut self, params: &Params, metadata: &Metadata) {
        let mut next = Self::new(params, metadata, self.position);
        if (next.strategy, next.frequency, next.seed) == (self.strategy, self.frequency, self.seed)
        {
            next.bag = self.bag.take();
        } else {
            next.position.bags_drawn = 0;
        }
        *self = next;
    }

    /// Whether [`Sampler::advance`] overwrites the gradients.
    pub fn reweights(&self) -> bool {
        matches!(self.strategy, Strategy::ByGradient(_))
    }

    /// Whether all of a round's trees get the same rows.
    pub fn has_one_bag_a_round(&self) -> bool {
        !self.per_tree || matches!(self.strategy, Strategy::All | Strategy::ByGradient(_))
    }

    /// The rows of the next tree, or `None` for all.
    pub fn bag(&self) -> Option<&Bag> {
        self.bag.as_ref()
    }

    /// The rows that CEGB's lazy costs are charged for, or `None` for all. A resumed fit must find
    /// them again, which it cannot do for a bag that depended on the gradients.
    pub fn cegb_rows(&self) -> Option<&Bag> {
        self.bag().filter(|_| !self.reweights())
    }

    /// The bag of a round's tree number `tree`, and whether the tree before had another.
    fn next_bag(&mut self, round: usize, tree: usize) -> (BagNumber, bool) {
        let since_first = (round as u64).saturating_sub(self.position.first_round);
        let is_due = match self.strategy {
            Strategy::ByGradient(_) => tree == 0,
            _ => self.per_tree || tree == 0 && since_first.is_multiple_of(self.frequency),
        };
        let is_new = is_due || self.position.bags_drawn == 0;
        if is_new {
            self.position.bags_drawn = self.position.bags_drawn.wrapping_add(1).max(1);
        }
        let (seed, index) = (self.seed, self.position.bags_drawn - 1);
        (BagNumber { seed, index }, is_new)
    }

    /// As [`Sampler::advance`], for a back end that makes the draws itself.
    pub fn advance_on_gpu(
        &mut self,
        round: usize,
        tree: usize,
        metadata: &Metadata,
        backend: &mut GpuBackend,
    ) -> Result<()> {
        self.bag = None;
        let shares = match self.strategy {
            Strategy::Rows(share) => Some([share; 2]),
            Strategy::Classes(shares) => Some(shares),
            // `Params::check_gpu` refuses the last two.
            Strategy::All | Strategy::Queries(_) | Strategy::ByGradient(_) => None,
        };
        let draw = |shares| (self.next_bag(round, tree).0).for_gpu(metadata.num_rows, shares);
        backend.set_bag(shares.map_or(BagDraw::ALL, draw), || {
            positive_rows(metadata)
        })
    }

    /// Moves on to a round's tree number `tree`.
    pub fn advance(
        &mut self,
        round: usize,
        tree: usize,
        metadata: &Metadata,
        gradients: &mut Gradients,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        if self.strategy == Strategy::All || round < self.warm_up_rounds {
            self.bag = None;
            return Ok(());
        }
        let (number, is_new) = self.next_bag(round, tree);
        if !is_new && self.bag.is_some() {
            return Ok(());
        }
        let (count, owners, seed) = (metadata.num_rows, &metadata.owners, self.seed);
        let rows = Rows { count, owners };
        let mut words = match self.bag.take() {
            Some(bag) => bag.words,
            None => Bag::empty(count)?.words,
        };
        match self.strategy {
            Strategy::All => {}
            Strategy::Rows(share) => number.draw(rows, share, &mut words, pool)?,
            Strategy::Classes(shares) => {
                if self.positives.is_empty() {
                    self.positives = positive_rows(metadata)?;
                }
                number.draw_balanced(rows, &self.positives, shares, &mut words, pool)?;
            }
            Strategy::Queries(share) => {
                let boundaries = metadata.query_boundaries.as_deref().unwrap_or(&[0]);
                number.draw_queries(
                    boundaries,
                    &metadata.query_owners()?,
                    share,
                    &mut words,
                    pool,
                )?;
            }
            Strategy::ByGradient(scheme) => {
                gradients.store_hessians(pool)?;
                let draws = [0, 1].map(|part| Draws::new(seed, number.index << 1 | part));
                by_gradient::draw(scheme, draws, gradients, owners, &mut words, pool)?;
            }
        }
        // A tree with no rows to learn from would end the fit, so it gets all of them.
        if !self.reweights() && !owners.any(words.iter().any(|&word| word != 0))? {
            number.draw(rows, 1.0, &mut words, pool)?;
        }
        self.bag = Some(Bag { words });
        Ok(())
    }
}

fn positive_rows(metadata: &Metadata) -> Result<Vec<u64>> {
    let mut words = Bag::empty(metadata.num_rows)?.words;
    for (row, label) in metadata.label.iter().take(metadata.num_rows).enumerate() {
        let has_weight = (metadata.weight.as_ref()).is_none_or(|weights| weights[row] > 0.0);
        words[row / WORD] |= u64::from(has_weight && label > 0.0) << (row % WORD);
    }
    Ok(words)
}

/// Words to a task: an equal share for each thread that is worth waking.
fn task_words(rows: usize, pool: &ForkJoinPool) -> usize {
    rows.div_ceil(pool.size()).max(TASK_ROWS).div_ceil(WORD)
}

/// One bit for each value, the first lowest.
#[inline(always)]
fn pack<T: Copy>(values: &[T; WORD], test: impl Fn(T) -> bool) -> u64 {
    let mut halves = [0u32; 2];
    for (half, values) in halves.iter_mut().zip(values.chunks_exact(WORD / 2)) {
        for (place, &value) in values.iter().enumerate() {
            *half |= u32::from(test(value)) << place;
        }
    }
    u64::from(halves[0]) | u64::from(halves[1]) << 32
}
