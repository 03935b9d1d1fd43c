//! What LightGBM and XGBoost do differently and no parameter controls. Code outside `params` reads
//! these settings, and never asks which dialect is in use.

use super::{Dialect, Params};

/// A row is `name: type = LightGBM's value, XGBoost's value`.
macro_rules! conventions {
    ($($(#[$doc:meta])+ $name:ident: $type:ty = $lightgbm:expr, $xgboost:expr;)+) => {
        /// The settings that follow from the `dialect` parameter.
        #[derive(Debug)]
        pub struct Conventions { $($(#[$doc])+ pub $name: $type,)+ }

        impl Params {
            /// The conventions of this fit's dialect.
            pub(crate) fn conventions(&self) -> &'static Conventions {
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
    /// Under monotone constraints, a leaf's own gain is that of its value within its bounds.
    bounds_parent_gain: bool = false, true;
    /// A vector leaf may have less than `min_sum_hessian_in_leaf` over all its outputs.
    allows_light_vector_leaves: bool = false, true;
    /// Bin bounds lie at values of the data, and not midway between them.
    cuts_at_values: bool = false, true;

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
    /// A continued fit takes the model's objective and its settings, unless others are given.
    inherits_objective: bool = true, false;

    /// An unweighted percentile lies at rank (n + 1) p, and not at (n - 1) p + 1.
    has_exclusive_percentiles: bool = false, true;
    /// With `scale_pos_weight`, the start score is a Newton step from zero.
    class_weights_affect_start: bool = false, true;
    /// Low bits of each gradient and hessian that are rounded away before the weight is applied.
    /// With 4, a product with a whole weight up to 16 is exact, and so equals repeated rows.
    spare_gradient_bits: u32 = 0, 4;
    /// The factor on the softmax's hessian, if it is not classes / (classes - 1).
    softmax_hessian_factor: Option<f32> = None, Some(2.0);
    /// `aft` reads signed labels when the data has no bounds.
    allows_aft_labels: bool = true, false;
    /// Data with no groups is one query.
    allows_ungrouped_ranking: bool = false, true;
    /// The queries' weights are scaled to a mean of one.
    normalises_query_weights: bool = false, true;
    /// Relevance grades go up to 31 and may be fractional, and not up to 30 and whole.
    allows_fractional_grades: bool = false, true;

    /// `auc` and `aucpr` are averaged over the queries, if there are any.
    averages_auc_over_queries: bool = false, true;
    /// The area under a curve when there is only one class.
    undefined_auc: f64 = 1.0, f64::NAN;
    /// Two-class metrics take a label between 0 and 1 as a share of each class.
    allows_soft_labels: bool = false, true;
    /// `multi_error` gives a tie to the first class, and does not count it as an error.
    first_class_wins_ties: bool = false, true;
}
