//! The parameters that take one of a few words.

use super::Value;
use super::info::Range;
use super::value::Setting;

/// Each variant lists its spellings, the canonical one first.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$row:meta])* $variant:ident = $words:literal,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $(#[doc = concat!("Spelt `", $words, "`.")] $(#[$row])* $variant,)+ }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),+];

            pub(crate) fn spellings(self) -> impl Iterator<Item = &'static str> {
                match self { $(Self::$variant => $words,)+ }.split_whitespace()
            }

            /// Its canonical name.
            pub fn name(self) -> &'static str {
                self.spellings().next().unwrap_or_default()
            }

            pub(crate) fn from_name(word: &str) -> Option<Self> {
                let matches = |choice: &Self| choice.spellings().any(|known| known == word);
                Self::ALL.iter().copied().find(matches)
            }
        }

        impl super::value::Setting for $name {
            fn read(value: &super::Value, _: &super::info::Range) -> Result<Self, String> {
                Self::from_name(&value.word()).ok_or_else(Self::describe)
            }

            fn to_value(&self) -> super::Value {
                self.name().into()
            }

            fn describe() -> String {
                let names: Vec<_> = Self::ALL.iter().map(|choice| choice.name()).collect();
                format!("one of {}", names.join(", "))
            }
        }
    )+};
}
pub(super) use choices;

/// The byte between the cells of a text file, if it was given. A space stands for any run of
/// spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiter(pub Option<u8>);

impl Setting for Delimiter {
    fn read(value: &Value, _: &Range) -> Result<Self, String> {
        match value.to_string().as_bytes() {
            b"" => Ok(Self(None)),
            b"\t" | b"\\t" | b"tab" => Ok(Self(Some(b'\t'))),
            b" " | b"space" => Ok(Self(Some(b' '))),
            &[byte] if byte.is_ascii_punctuation() && !b"\".+-".contains(&byte) => {
                Ok(Self(Some(byte)))
            }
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
        "tab, space, or a punctuation mark other than \" . + and -".into()
    }
}

choices! {
    Decimal { Auto = "auto", Point = "point .", Comma = "comma ,", }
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
    GrowPolicy { Lossguide = "lossguide leafwise", Depthwise = "depthwise", Symmetric = "symmetric", }
    TreeMethod { Hist = "hist auto", Approx = "approx", Exact = "exact", }
    MultiStrategy {
        OneOutputPerTree = "one_output_per_tree",
        MultiOutputTree = "multi_output_tree",
    }
    ProcessType { Default = "default", Update = "update", }
    TreeUpdater {
        Grow = "grow",
        Refresh = "refresh",
        Prune = "prune",
        RefreshPrune = "refresh,prune",
        PruneRefresh = "prune,refresh",
    }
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
        Auto = "auto",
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
