//! One row of the parameter table, and the macro that makes the table and [`Params`] together.

use std::ops::Bound;

use super::{Params, Value};

/// What the table says about one parameter.
#[derive(Debug)]
pub struct ParamInfo {
    /// Its canonical name.
    pub name: &'static str,
    /// The heading under which the reference lists it.
    pub(crate) section: &'static str,
    /// Whether a dataset must be binned again when it changes.
    pub shapes_dataset: bool,
    /// Whether LightGBM lacks it.
    pub(crate) is_ours: bool,
    /// Whether model files record it.
    pub(crate) is_saved: bool,
    help: &'static str,
    aliases: &'static str,
    pub(super) range: Range,
    pub(super) access: Access,
}

/// Reaches a parameter's field without knowing its type.
#[derive(Debug)]
pub(super) struct Access {
    pub get: fn(&Params) -> Value,
    /// Fails with a description of what the value should have been.
    pub set: fn(&mut Params, &Value, &Range) -> Result<(), String>,
    pub describe: fn() -> String,
}

/// The numbers that a parameter, or each item of a list, may take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub low: Bound<f64>,
    pub high: Bound<f64>,
    pub negative_is_zero: bool,
}

impl Range {
    pub const ANY: Range = Range {
        low: Bound::Unbounded,
        high: Bound::Unbounded,
        negative_is_zero: false,
    };

    /// Such as "above 0 and at most 1"; empty when any number will do.
    pub fn describe(&self) -> String {
        let side = |bound, included, excluded| match bound {
            Bound::Included(limit) => Some(format!("{included} {limit}")),
            Bound::Excluded(limit) => Some(format!("{excluded} {limit}")),
            Bound::Unbounded => None,
        };
        let sides = [
            side(self.low, "at least", "above"),
            side(self.high, "at most", "below"),
        ];
        Vec::from_iter(sides.into_iter().flatten()).join(" and ")
    }
}

impl ParamInfo {
    /// Every parameter, in the order of the reference.
    pub fn all() -> &'static [ParamInfo] {
        super::TABLE
    }

    /// The parameter that has this name or alias.
    pub fn find(name: &str) -> Option<&'static ParamInfo> {
        super::find(name)
    }

    /// The name to write for a parameter: `name` if that is known, or else ours for the one that
    /// XGBoost or CatBoost calls so.
    pub fn meant_by(name: &str) -> Option<&str> {
        (super::find(name).map(|_| name))
            .or_else(|| super::xgboost::native_name(name))
            .or_else(|| super::catboost::native_name(name))
    }

    /// The canonical name, and then the aliases.
    pub(crate) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.other_names())
    }

    /// The aliases, in the order in which they win when several are given.
    pub fn other_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let mut aliases: Vec<_> = self.aliases.split_whitespace().collect();
        aliases.sort_unstable_by_key(|&alias| (alias.len(), alias));
        aliases.into_iter()
    }

    /// What it does.
    pub fn help(&self) -> &'static str {
        self.help.trim()
    }

    /// The kind of value that it takes, and its range.
    pub fn takes(&self) -> String {
        let parts = [(self.access.describe)(), self.range.describe()];
        parts.join(", ").trim_end_matches(", ").to_owned()
    }

    /// This parameter's value in `params`.
    pub(crate) fn value(&self, params: &Params) -> Value {
        if let Some(named) = params.by_name(self.name) {
            return named.to_value();
        }
        match (self.access.get)(params) {
            // To LightGBM's users it is a number.
            Value::List(mut levels) if self.name == "alpha" && levels.len() == 1 => {
                levels.remove(0)
            }
            value => value,
        }
    }

    pub(super) const fn new(
        name: &'static str,
        section: &'static str,
        help: &'static str,
        access: Access,
    ) -> Self {
        Self {
            name,
            section,
            shapes_dataset: false,
            is_ours: false,
            is_saved: true,
            help,
            aliases: "",
            range: Range::ANY,
            access,
        }
    }

    pub(super) const fn aliases(self, aliases: &'static str) -> Self {
        Self { aliases, ..self }
    }

    pub(super) const fn shapes_dataset(mut self) -> Self {
        self.shapes_dataset = true;
        self
    }

    pub(super) const fn ours(mut self) -> Self {
        self.is_ours = true;
        self
    }

    pub(super) const fn unsaved(mut self) -> Self {
        self.is_saved = false;
        self
    }

    pub(super) const fn negative_is_zero(mut self) -> Self {
        self.range.negative_is_zero = true;
        self
    }

    pub(super) const fn above(mut self, limit: f64) -> Self {
        self.range.low = Bound::Excluded(limit);
        self
    }

    pub(super) const fn at_least(mut self, limit: f64) -> Self {
        self.range.low = Bound::Included(limit);
        self
    }

    pub(super) const fn below(mut self, limit: f64) -> Self {
        self.range.high = Bound::Excluded(limit);
        self
    }

    pub(super) const fn between(mut self, low: f64, high: f64) -> Self {
        self.range.high = Bound::Included(high);
        self.at_least(low)
    }

    pub(super) const fn share(self) -> Self {
        self.between(0.0, 1.0).above(0.0)
    }
}

/// A row is `name: type = default`, and then any of the `const` methods of [`ParamInfo`].
macro_rules! parameters {
    ($($section:literal { $(
        $(#[doc = $help:literal])+
        $name:ident: $type:ty = $default:expr $(, $option:ident($($argument:expr),*))*;
    )+ })+) => {
        /// The settings of a fit. Names, aliases and defaults are LightGBM's, or with
        /// [`Params::parse_xgboost`] XGBoost's; [`ParamInfo::all`] lists them.
        ///
        /// ```
        /// use leafwise_core::{Params, Value};
        ///
        /// let params: Params = "objective=binary eta=0.05".parse()?;
        /// assert_eq!(params.get("learning_rate"), Some(Value::Float(0.05)));
        ///
        /// let (_, warnings) = params.updated(&[("num_leafs".into(), 63.into())])?;
        /// assert!(warnings[0].contains("num_leaves"));
        /// # Ok::<(), leafwise_core::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        pub struct Params {
            $($($(#[doc = $help])+ pub(crate) $name: $type,)+)+
            /// What the user said, as opposed to what follows from it.
            pub(crate) origin: Origin,
        }

        impl Default for Params {
            fn default() -> Self {
                Self { $($($name: $default,)+)+ origin: Origin::default() }
            }
        }

        /// All parameters, in the order of the reference.
        pub static TABLE: &[ParamInfo] = &[$($(
            ParamInfo::new(stringify!($name), $section, concat!($($help),+), info::Access {
                get: |params| value::Setting::to_value(&params.$name),
                set: |params, value, range| {
                    params.$name = value::Setting::read(value, range)?;
                    Ok(())
                },
                describe: <$type as value::Setting>::describe,
            })$(.$option($($argument),*))*,
        )+)+];
    };
}
pub(super) use parameters;
