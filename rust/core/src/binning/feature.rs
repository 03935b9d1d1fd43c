//! What each bin of a feature stands for.

use crate::data::MissingType;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Definition {
    /// Ascending upper bounds ending in infinity. The NaN bin, if any, comes after them.
    Bounds(Vec<f64>),
    Categories {
        /// The codes of bins 1, 2 and so on.
        by_bin: Vec<u32>,
        /// Pairs of code and bin, by ascending code.
        by_code: Vec<(u32, u32)>,
    },
}

impl Definition {
    pub fn categories(by_bin: Vec<u32>) -> Self {
        let mut by_code: Vec<_> = by_bin.iter().copied().zip(1..).collect();
        by_code.sort_unstable();
        Self::Categories { by_bin, by_code }
    }
}

/// LightGBM's `BinMapper`.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureBins {
    pub(crate) definition: Definition,
    pub(crate) missing: MissingType,
    pub(crate) zero_bin: u32,
    pub(crate) most_frequent_bin: u32,
    pub(crate) most_frequent_share: f64,
    pub(crate) range: (f64, f64),
}

impl FeatureBins {
    /// The range and the most frequent bin are left for the caller to fill in from a sample.
    pub(crate) fn new(definition: Definition, missing: MissingType) -> Self {
        let mut bins = Self {
            definition,
            missing,
            zero_bin: 0,
            most_frequent_bin: 0,
            most_frequent_share: 0.0,
            range: (0.0, 0.0),
        };
        bins.zero_bin = bins.bin_of(0.0);
        bins.most_frequent_bin = bins.zero_bin;
        bins
    }

    /// Numerical bins from bounds that ascend to infinity.
    pub fn from_bounds(bounds: Vec<f64>, has_nan_bin: bool) -> Self {
        assert_eq!(bounds.last(), Some(&f64::INFINITY));
        let missing = match has_nan_bin {
            true => MissingType::NaN,
            false => MissingType::None,
        };
        Self::new(Definition::Bounds(bounds), missing)
    }

    #[inline]
    pub fn num_bins(&self) -> usize {
        match &self.definition {
            Definition::Bounds(bounds) => {
                bounds.len() + usize::from(self.missing == MissingType::NaN)
            }
            Definition::Categories { by_bin, .. } => by_bin.len() + 1,
        }
    }

    #[inline]
    pub fn missing_type(&self) -> MissingType {
        self.missing
    }

    #[inline]
    pub fn is_categorical(&self) -> bool {
        matches!(self.definition, Definition::Categories { .. })
    }

    /// The bin of 0.0.
    #[inline]
    pub fn zero_bin(&self) -> u32 {
        self.zero_bin
    }

    /// The zero bin, unless another holds at least 70% of the sample.
    #[inline]
    pub fn most_frequent_bin(&self) -> u32 {
        self.most_frequent_bin
    }

    /// The share of the sample in [`FeatureBins::most_frequent_bin`].
    pub fn most_frequent_share(&self) -> f64 {
        self.most_frequent_share
    }

    /// The bounds of a numerical feature's bins, the NaN bin aside. The last is infinity.
    pub fn upper_bounds(&self) -> &[f64] {
        match &self.definition {
            Definition::Bounds(bounds) => bounds,
            Definition::Categories { .. } => &[],
        }
    }

    /// The largest value in a numerical bin; NaN for the NaN bin.
    #[inline]
    pub fn upper_bound(&self, bin: u32) -> f64 {
        *self.upper_bounds().get(bin as usize).unwrap_or(&f64::NAN)
    }

    /// The codes of a categorical feature's bins 1, 2 and so on.
    pub fn categories(&self) -> &[u32] {
        match &self.definition {
            Definition::Bounds(_) => &[],
            Definition::Categories { by_bin, .. } => by_bin,
        }
    }

    /// The code in a categorical bin. Bin 0 holds all the rest, and gives `u32::MAX`.
    #[inline]
    pub fn category(&self, bin: u32) -> u32 {
        let position = bin.wrapping_sub(1) as usize;
        *self.categories().get(position).unwrap_or(&u32::MAX)
    }

    #[inline]
    pub fn bin_of(&self, value: f64) -> u32 {
        match &self.definition {
            Definition::Bounds(bounds) if value.is_nan() && self.missing == MissingType::NaN => {
                bounds.len() as u32
            }
            Definition::Bounds(bounds) => {
                let value = if value.is_nan() { 0.0 } else { value };
                bounds.partition_point(|&bound| bound < value) as u32
            }
            Definition::Categories { by_code, .. } if value > -1.0 => by_code
                .binary_search_by_key(&(value as u32), |&(code, _)| code)
                .map_or(0, |position| by_code[position].1),
            Definition::Categories { .. } => 0,
        }
    }

    /// The least and greatest sampled value.
    pub fn range(&self) -> (f64, f64) {
        self.range
    }
}
