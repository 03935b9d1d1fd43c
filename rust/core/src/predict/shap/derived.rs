//! Moves the SHAP values of derived features to the user's columns.
//!
//! A feature of one column counts as that column all along, so those values are exact. A feature of
//! several columns is a player of its own, and its columns share its value equally.

use super::kernel::Cells;
use crate::model::Model;

/// How the cells of the features that the trees use divide among those of the user's columns.
pub struct Shares {
    /// The user's columns that get a share, ascending.
    pub columns: Vec<usize>,
    /// For each feature, the places in `columns` of its own.
    places: Vec<Vec<usize>>,
}

impl Shares {
    pub fn new(model: &Model, features: &[usize]) -> Self {
        let sources = Vec::from_iter(features.iter().copied().map(model.source_columns()));
        let mut columns = sources.concat();
        columns.sort_unstable();
        columns.dedup();
        let place = |column: usize| columns.partition_point(|&other| other < column);
        let places = |sources: Vec<usize>| sources.into_iter().map(place).collect();
        Self {
            places: sources.into_iter().map(places).collect(),
            columns,
        }
    }

    /// Adds one output's `sums`, laid out as `from`, to `out`, laid out as `to`.
    pub fn apply(&self, sums: &[f64], from: Cells, out: &mut [f64], to: Cells, width: usize) {
        let mut add = |source: usize, target: usize, share: f64| {
            let targets = out[target * width..][..width].iter_mut();
            for (target, value) in targets.zip(&sums[source * width..]) {
                *target += share * value;
            }
        };
        for (a, of_a) in self.places.iter().enumerate() {
            let share = 1.0 / of_a.len() as f64;
            of_a.iter().for_each(|&column| add(a, column, share));
            if !from.has_pairs {
                continue;
            }
            // What a feature has alone, which is its value less half of each of its pairs' cells,
            // is in part an interaction between its columns.
            for (place, &i) in of_a.iter().enumerate() {
                for &j in &of_a[..place] {
                    add(a, to.of_pair(i, j), 2.0 * share * share);
                    for b in (0..from.num_features).filter(|&b| b != a) {
                        add(from.of_pair(a, b), to.of_pair(i, j), -share * share);
                    }
                }
            }
            for (b, of_b) in self.places[..a].iter().enumerate() {
                for &i in of_a {
                    for &j in of_b.iter().filter(|&&j| j != i) {
                        add(
                            from.of_pair(a, b),
                            to.of_pair(i, j),
                            share / of_b.len() as f64,
                        );
                    }
                }
            }
        }
    }
}
