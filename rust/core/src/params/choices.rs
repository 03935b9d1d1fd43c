//! The parameters that take one of a few words.

use super::Value;
use super::info::Range;
use super::value::Setting;

/// Each variant lists its spellings, the canonical one first.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $words:literal,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn spellings(self) -> impl Iterator<Item = &'static str> {
                match self { $(Self::$variant => $words,)+ }.split_whitespace()
            }

            pub fn name(self) -> &'static str {
                self.spellings().next().unwrap_or_default()
            }

            pub fn from_name(word: &str) -> Option<Self> {
                let matches = |choice: &Self| choice.spellings().any(|known| known == word);
                Self::ALL.iter().copied().find(matches)
            }
        }

        impl Setting for $name {
            fn read(value: &Value, _: &Range) -> Result<Self, String> {
                Self::from_name(&value.word()).ok_or_else(Self::describe)
            }

            fn to_value(&self) -> Value {
                self.name().into()
            }

            fn describe() -> String {
                let names: Vec<_> = Self::ALL.iter().map(|choice| choice.name()).collect();
                format!("one of {}", names.join(", "))
            }
        }
    )+};
}

/// The byte between the cells of a text file, if it was given. A space stands for any run of
/// spaces and tabs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub Option<u8>);

impl Setting for Delimiter {
    fn read(value: &Value, _: &Range) -> Result<Self, String> {
        match value.to_string().as_bytes() {
            b"" => Ok(Self(None)),
            b"\t" | b"\\t" | b"tab" => Ok(Self(Some(b'\t'))),
            b" " | b"space" => Ok(Self(Some(b' '))),
            &[byte] if byte.is_ascii_punctuation() && byte != b'"' => Ok(Self(Some(byte))),
            _ => Err(Self::describe()),
        }
    }

    fn to_value(&self) -> Value {
        match self.0 {
            None => "".into(),
            Some(b'\t') => "tab".into(),
            Some(b' ') => "space".into(),
            Some(byte) => char::from(byte).to_string().into(),
        }
    }

    fn describe() -> String {
        "a punctuation mark, tab or space".into()
    }
}

choices! {
    Decimal { Auto = "auto", Point = "point .", Comma = "comma ,", }
    ObjectiveKind {
        Regression = "regression regression_l2 l2 mean_squared_error mse l2_root \
                      root_mean_squared_error rmse reg:squarederror reg:linear",
        L1 = "regression_l1 l1 mean_absolute_error mae reg:absoluteerror",
        Huber = "huber",
        Fair = "fair",
        Poisson = "poisson count:poisson",
        Quantile = "quantile reg:quantileerror",
        Mape = "mape mean_absolute_percentage_error",
        Gamma = "gamma reg:gamma",
        Tweedie = "tweedie reg:tweedie",
        Binary = "binary binary:logistic",
        Multiclass = "multiclass softmax multi:softprob multi:softmax",
        MulticlassOva = "multiclassova multiclass_ova ova ovr",
        CrossEntropy = "cross_entropy xentropy reg:logistic",
        CrossEntropyLambda = "cross_entropy_lambda xentlambda",
        LambdaRank = "lambdarank",
        RankXendcg = "rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
        SquaredLogError = "squared_log_error reg:squaredlogerror",
        PseudoHuber = "pseudo_huber reg:pseudohubererror",
        Hinge = "hinge binary:hinge",
        LogitRaw = "logitraw binary:logitraw",
        Cox = "cox survival:cox",
        Aft = "aft survival:aft",
        RankPairwise = "rank_pairwise rank:pairwise",
        RankNdcg = "rank_ndcg rank:ndcg",
        RankMap = "rank_map rank:map",
        Custom = "custom none null na",
    }
    MetricKind {
        L2 = "l2 mean_squared_error mse regression_l2 regression",
        Rmse = "rmse root_mean_squared_error l2_root",
        L1 = "l1 mean_absolute_error mae regression_l1",
        Quantile = "quantile",
        Mape = "mape mean_absolute_percentage_error",
        Huber = "huber",
        Fair = "fair",
        Poisson = "poisson",
        Gamma = "gamma",
        GammaDeviance = "gamma_deviance",
        Tweedie = "tweedie",
        R2 = "r2",
        BinaryLogloss = "binary_logloss binary logloss",
        BinaryError = "binary_error error",
        Auc = "auc",
        AveragePrecision = "average_precision",
        AucMu = "auc_mu",
        MultiLogloss = "multi_logloss multiclass softmax multiclassova multiclass_ova ova ovr \
                        mlogloss",
        MultiError = "multi_error merror",
        CrossEntropy = "cross_entropy xentropy",
        CrossEntropyLambda = "cross_entropy_lambda xentlambda",
        KullbackLeibler = "kullback_leibler kldiv",
        Ndcg = "ndcg lambdarank rank_xendcg xendcg xe_ndcg xe_ndcg_mart xendcg_mart",
        Map = "map mean_average_precision",
        Rmsle = "rmsle",
        PseudoHuber = "mphe pseudo_huber",
        AucPr = "aucpr",
        Precision = "pre",
        Ams = "ams",
        PoissonNloglik = "poisson-nloglik",
        GammaNloglik = "gamma-nloglik",
        MeanGammaDeviance = "gamma-deviance",
        TweedieNloglik = "tweedie-nloglik",
        CoxNloglik = "cox-nloglik",
        AftNloglik = "aft-nloglik",
        IntervalAccuracy = "interval-regression-accuracy",
        Custom = "custom none null na",
    }
    /// `boosting=goss` is read as `Gbdt` with [`SampleStrategy::Goss`].
    Boosting {
        Gbdt = "gbdt gbrt gbtree",
        Dart = "dart",
        RandomForest = "rf random_forest",
        Linear = "gblinear",
    }
    SampleStrategy { Bagging = "bagging", Goss = "goss", }
    SamplingMethod { Uniform = "uniform", GradientBased = "gradient_based", }
    NormalizeType { Tree = "tree", Forest = "forest", }
    MonotoneMethod { Basic = "basic", Intermediate = "intermediate", Advanced = "advanced", }
    GrowPolicy { Lossguide = "lossguide leafwise", Depthwise = "depthwise", }
    TreeMethod { Hist = "hist auto", Approx = "approx", Exact = "exact", }
    Dialect { LightGbm = "lightgbm", XgBoost = "xgboost", }
    Device { Cpu = "cpu", Gpu = "gpu", Cuda = "cuda", }
    TreeLearner {
        Serial = "serial",
        Feature = "feature feature_parallel",
        Data = "data data_parallel",
        Voting = "voting voting_parallel",
    }
    Task {
        Train = "train training",
        Predict = "predict prediction test",
        Refit = "refit refit_tree",
        SaveBinary = "save_binary",
        ConvertModel = "convert_model",
    }
    Distribution { Normal = "normal", Logistic = "logistic", Extreme = "extreme", }
    PairMethod { TopK = "topk", Mean = "mean", }
    LinearUpdater { Shotgun = "shotgun", CoordinateDescent = "coord_descent", }
    FeatureSelector {
        Cyclic = "cyclic",
        Shuffle = "shuffle",
        Random = "random",
        Greedy = "greedy",
        Thrifty = "thrifty",
    }
}

impl ObjectiveKind {
    /// Whether it has one output for each of `num_class` classes.
    pub fn is_multiclass(self) -> bool {
        matches!(self, Self::Multiclass | Self::MulticlassOva)
    }

    /// Whether labels are classes, so that folds should be stratified.
    pub fn is_classification(self) -> bool {
        self.is_multiclass() || matches!(self, Self::Binary | Self::Hinge | Self::LogitRaw)
    }

    /// Whether it compares the rows within each query.
    pub fn is_ranking(self) -> bool {
        use ObjectiveKind::*;
        matches!(
            self,
            LambdaRank | RankXendcg | RankPairwise | RankNdcg | RankMap
        )
    }
}
