//! The fields and terms in which [`super::objectives`] describes each objective.

use super::Params;

/// Everything about an objective but its arithmetic, which is in `crate::objective`.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub problem: Problem,
    pub family: Family,
    pub labels: Domain,
    /// Whether the trees are fitted to ln(1 + label).
    pub fits_log1p: bool,
    /// Whether `alpha` lists levels between 0 and 1, with an output for each.
    pub has_levels: bool,
    /// Whether several levels are kept in order by adding up gaps, and not by sorting.
    pub has_cumulative_levels: bool,
    pub start: Start,
    pub transform: Transform,
    /// The default metric.
    pub metric: &'static str,
    /// The parameters that it reads, of those that only some objectives do.
    pub parameters: &'static str,
    /// Whether `pred_early_stop` applies.
    pub allows_prediction_early_stop: bool,
    /// If LightGBM lacks it, one of LightGBM's that predicts alike, for model files.
    pub lightgbm_stand_in: Option<&'static str>,
    /// The same for XGBoost.
    pub xgboost_stand_in: Option<&'static str>,
    /// The key of its parameters in XGBoost's model files, and each one's name there, name here
    /// and default.
    pub xgboost_group: Option<(&'static str, &'static [[&'static str; 3]])>,
}

/// What the labels are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// Quantities, on the same scale as the predictions.
    Regression,
    Binary,
    Multiclass,
    /// Relevance within queries.
    Ranking,
    /// Survival times, of which only the order is modelled.
    Hazard,
}

/// The code that computes the gradients.
#[derive(Clone, Copy)]
pub enum Family {
    Custom,
    Pointwise(LossOf),
    Softmax,
    LambdaRank,
    Xendcg,
    Cox,
    Aft,
    /// An output for each parameter of a distribution. The descriptor is otherwise the mean's.
    Distribution(Likelihood),
}

/// The family of distributions that an objective fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likelihood {
    Normal,
    StudentT,
    Gamma,
    NegativeBinomial,
}

/// Gives the loss of the output with this index.
pub type LossOf = fn(&Params, usize) -> Loss;

/// A loss of one score and one label, with its settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Squared,
    Absolute,
    /// Absolute error over the size of the label.
    Relative,
    /// With its quantile level.
    Pinball(f64),
    /// With its expectile level.
    Expectile(f64),
    /// With the residual at which it turns linear.
    Huber(f64),
    /// With its scale.
    Fair(f64),
    /// With its scale.
    PseudoHuber(f64),
    SquaredLog,
    /// With a factor on the hessian.
    Poisson(f64),
    Gamma,
    /// With its variance power.
    Tweedie(f64),
    /// With the slope of the logistic function.
    Logistic(f64),
    /// Log loss where the score's softplus is a rate of events, and the weight is an exposure.
    Exposure,
    Hinge,
}

/// What a loss or metric demands of each label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    /// Small enough for residuals to fit in single precision.
    Real,
    NotNegative,
    Above(f64),
    Probability,
    /// Whole numbers from zero up.
    Counts,
    /// 0 and 1, or -1 and 1.
    Binary,
    /// Whole numbers from zero to below `num_class`.
    Classes,
    /// Whole grades of relevance, from zero to below this.
    Grades(usize),
}

/// The raw score that boosting starts from.
#[derive(Clone, Copy)]
pub enum Start {
    Constant(f64),
    /// A function of the labels' weighted mean.
    FromMean(fn(f64) -> f64),
    /// The log odds of the labels' mean, over the slope of the logistic function.
    LogOdds,
    /// The percentile that minimises the loss, or else the median.
    Percentile,
    /// One Newton step from zero.
    NewtonStep,
    /// That step, or the median if the step overshoots every label.
    NewtonStepOrMedian,
    /// One Newton step from the mean.
    NewtonStepFromMean,
    /// The log of each class's share of the weight.
    LogShares,
    /// The same, shifted to a mean of zero.
    CentredLogShares,
    /// The mean log of the survival times.
    MeanLogTime,
}

/// The function from raw scores to predictions: the inverse of the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    Identity,
    SignedSquare,
    Logistic,
    Exp,
    ExpMinusOne,
    Softplus,
    /// 1 for a positive score, and otherwise 0.
    Step,
    Softmax,
}

/// Declares an enum of choices with a descriptor for each. A row is `Variant = "names" { fields }`,
/// and then `+ xgboost { fields }` for those that differ in XGBoost's dialect.
macro_rules! described {
    ($(#[$doc:meta])* $name:ident: $type:ident = $default:ident; $(
        $(#[$row_doc:meta])* $variant:ident = $words:literal { $($field:ident: $value:expr,)* }
        $(+ xgboost { $($other_field:ident: $other_value:expr,)+ })?
    )+) => {
        super::choices::choices! { $(#[$doc])* $name { $($(#[$row_doc])* $variant = $words,)+ } }

        impl $name {
            /// Its descriptor in a dialect.
            pub(crate) fn descriptor_in(self, dialect: super::Dialect) -> &'static $type {
                static TABLE: &[[$type; 2]] = &[$({
                    let row = $type { $($field: $value,)* ..$default };
                    [row, $type { $($($other_field: $other_value,)+)? ..row }]
                },)+];
                &TABLE[self as usize][dialect as usize]
            }
        }
    };
}
pub(super) use described;
