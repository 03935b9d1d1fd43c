//! What each effort may spend.

use super::Effort;
use super::candidates::{Candidate, FOR_ANY_OBJECTIVE, FOR_CLASSES};
use crate::params::{MultiStrategy, Params};

/// Past this many rows, trees find for themselves what the counts of small categories tell.
const FEW_ROWS: usize = 2000;
/// Past this many rows, a blend gains little for what it costs.
const MANY_ROWS: usize = 400_000;
/// A tree that all classes share does less for each of them, so it bears this much more rate.
const VECTOR_RATE: f64 = 1.6;

pub struct Budget {
    candidates: usize,
    candidates_for_classes: usize,
    /// Folds are added until they hold out this many rows.
    pub held_out_rows: usize,
    /// A fold trains on at most this many rows.
    pub trial_rows: usize,
    pub trial_rounds: usize,
    /// The equal shares that each fold gives to the candidates.
    pub shares: usize,
    /// A member's rounds, unless they would need a rate outside its range.
    pub rounds: usize,
    pub most_rounds: usize,
    pub category_crosses: usize,
    pub category_counts: usize,
    rates: Rates,
}

/// The learning rate of a trial, and the range for a member.
#[derive(Clone, Copy)]
pub struct Rates {
    pub trial: f64,
    pub slowest: f64,
    pub fastest: f64,
}

impl Rates {
    fn new([trial, slowest, fastest]: [f64; 3]) -> Self {
        Self {
            trial,
            slowest,
            fastest,
        }
    }
}

impl Budget {
    pub fn of(effort: Effort, num_rows: usize) -> Self {
        let mut budget = match effort {
            Effort::Quick => Budget {
                candidates: 2,
                candidates_for_classes: 2,
                held_out_rows: 1000,
                trial_rows: 50_000,
                trial_rounds: 90,
                shares: 4,
                rounds: 150,
                most_rounds: 350,
                category_crosses: 6,
                category_counts: 0,
                rates: Rates::new([0.35, 0.05, 0.22]),
            },
            Effort::Standard => Budget {
                candidates: 8,
                candidates_for_classes: 5,
                held_out_rows: 2000,
                trial_rows: 50_000,
                trial_rounds: 160,
                shares: 6,
                rounds: 230,
                most_rounds: 500,
                category_crosses: 12,
                category_counts: 0,
                rates: Rates::new([0.25, 0.03, 0.18]),
            },
            Effort::Best => Budget {
                candidates: FOR_ANY_OBJECTIVE.len(),
                candidates_for_classes: FOR_CLASSES.len(),
                held_out_rows: 6000,
                trial_rows: 100_000,
                trial_rounds: 300,
                shares: 12,
                rounds: 450,
                most_rounds: 1200,
                category_crosses: 12,
                category_counts: 48,
                rates: Rates::new([0.17, 0.015, 0.09]),
            },
        };
        if num_rows > FEW_ROWS {
            budget.category_counts = 0;
        }
        if num_rows > MANY_ROWS {
            budget.shares /= 4;
            budget.most_rounds = budget.most_rounds * 4 / 5;
        }
        budget
    }

    /// The lists of candidates to try. A later one stands in if the user's parameters rule out
    /// vector leaves.
    pub fn candidates(&self, params: &Params) -> Vec<&'static [Candidate]> {
        let is_ruled_out = params.was_given("multi_strategy") && !has_vector_leaves(params);
        let for_classes = (params.num_class > 2 && !is_ruled_out)
            .then_some(&FOR_CLASSES[..self.candidates_for_classes]);
        Vec::from_iter(
            for_classes
                .into_iter()
                .chain([&FOR_ANY_OBJECTIVE[..self.candidates]]),
        )
    }

    /// The rates for a candidate with these parameters.
    pub fn rates(&self, params: &Params) -> Rates {
        let Rates {
            trial,
            slowest,
            fastest,
        } = self.rates;
        match has_vector_leaves(params) && params.num_class > 2 {
            true => Rates::new([trial, slowest, fastest].map(|rate| rate * VECTOR_RATE)),
            false => self.rates,
        }
    }
}

fn has_vector_leaves(params: &Params) -> bool {
    params.multi_strategy == MultiStrategy::MultiOutputTree
}
