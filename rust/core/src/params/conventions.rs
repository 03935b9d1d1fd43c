//! What LightGBM and XGBoost do differently and no parameter controls. Code outside `params` reads
//! these settings, and never asks which dialect is in use.

use super::{Dialect, Params};

/// A row is `name: type = LightGBM's value, XGBoost's value`.
macro_rules! conventions {
    ($($(#[$doc:meta])+ $name:ident: $type:ty = $lightgbm:expr, $xgboost:expr;)+) => {
        /// The settings that follow from the `dialect` parameter.
        #[derive(Debug, PartialEq)]
        pub struct Conventions { $($(#[$doc])+ pub $name: $type,)+ }

        impl Params {
            /// The conventions of this fit's dialect.
            pub fn conventions(&self) -> &'static Conventions {
                match self.dialect {
                    Dialect::LightGbm => &Conventions { $($name: $lightgbm,)+ },
                    Dialect::XgBoost => &Conventions { $($name: $xgboost,)+ },
                }
            }
        }
    };
}

conventions! {
    /// Missing values go right when both directions gain the same.
    prefers_missing_right: bool = false, true;
    /// A list with a value for each feature may be short, and leaves the other features free.
    allows_short_lists: bool = false, true;
    /// A feature that is in no interaction group may still be used by itself.
    allows_ungrouped_features: bool = false, true;
    /// Added to a fraction of the features before it is rounded down.
    feature_count_rounding: f64 = 0.5, 1e-6;
    /// The gain that a split must exceed, even if `min_gain_to_split` is lower.
    min_gain: f64 = 0.0, 1e-6;
    /// `tree_method=exact` grows past weak splits, and then prunes those that led to nothing.
    prunes_exact_trees: bool = false, true;
    /// A feature with no acceptable split in a leaf is not searched below that leaf.
    drops_weak_features: bool = true, false;

    /// A tree with no split still takes its Newton step, and its round counts.
    keeps_unsplit_trees: bool = false, true;
    /// Every tree of a round gets its own bag.
    bags_each_tree: bool = false, true;
    /// DART's running total falls below the sum of the trees' weights, which affects its draws.
    dart_total_drifts: bool = true, false;
    /// The model stores its start scores by themselves, and not in its first trees.
    stores_base_scores: bool = false, true;
    /// An entry that a sparse matrix lacks is missing, and not zero.
    absent_is_missing: bool = false, true;
    /// The first custom gradients turn the objective to `custom`.
    custom_gradients_replace_objective: bool = true, false;
    /// The rows may be spread over several workers.
    allows_workers: bool = true, false;
}
