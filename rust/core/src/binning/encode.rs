//! Bins many values of one feature at a time. Every method agrees with [`FeatureBins::bin_of`].

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use super::search::{MAX_BINS, SearchTree};
use super::{Bin, FeatureBins, with_bin_type};
use crate::data::Float;
use crate::simd::Level;

enum Method {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    Tree(Box<SearchTree>, Level),
    Bisect,
    /// The bin of each code, and then 0.
    Lookup(Vec<u32>),
    OneByOne,
}

pub(super) struct Encoder<'b> {
    bins: &'b FeatureBins,
    method: Method,
    /// The size of the floats that it was made for.
    float_size: usize,
}

impl<'b> Encoder<'b> {
    /// An encoder for about `rows` values of type `T`.
    #[cfg_attr(
        not(any(target_arch = "x86_64", target_arch = "aarch64")),
        allow(unused_variables)
    )]
    pub fn new<T: Float>(bins: &'b FeatureBins, rows: usize, level: Level) -> Self {
        let largest = bins.categories().iter().max().map(|&code| code as usize);
        let lookup = (largest.filter(|&largest| largest <= 4 * rows))
            .and_then(|largest| crate::memory::zeroed(largest + 2).ok());
        let method = match lookup {
            Some(mut lookup) => {
                for (bin, &code) in (1..).zip(bins.categories()) {
                    lookup[code as usize] = bin;
                }
                Method::Lookup(lookup)
            }
            _ if bins.is_categorical() => Method::OneByOne,
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            _ if level > Level::Portable && bins.num_bins() <= MAX_BINS && rows >= 64 => {
                let tree = SearchTree::new::<T>(bins.upper_bounds(), bins.bin_of(f64::NAN));
                Method::Tree(Box::new(tree), level)
            }
            _ => Method::Bisect,
        };
        Self {
            bins,
            method,
            float_size: size_of::<T>(),
        }
    }

    pub fn takes_f32(&self) -> bool {
        self.float_size == 4
    }

    /// Writes the bins of `values` from row `first` on, into the bytes of a column.
    pub fn encode<T: Float>(&self, values: &[T], column: &mut [u8], first: usize) {
        assert_eq!(size_of::<T>(), self.float_size);
        with_bin_type!(self.bins.num_bins(), B => {
            self.encode_as::<T, B>(values, &mut bytemuck::cast_slice_mut(column)[first..][..values.len()]);
        });
    }

    fn encode_as<T: Float, B: Bin>(&self, values: &[T], out: &mut [B]) {
        match &self.method {
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            Method::Tree(tree, level) => {
                let (done, any_tie) = tree.search(*level, values, bytemuck::cast_slice_mut(out));
                // Single precision may have hidden that a value is just above its bin's bound.
                let doubtful = if any_tie { &values[..done] } else { &[] };
                for (value, out) in doubtful.iter().zip(&mut *out) {
                    if self.bins.upper_bound((*out).into()) < value.to_f64() {
                        *out = B::narrow(self.bins.bin_of(value.to_f64()));
                    }
                }
                self.bisect(&values[done..], &mut out[done..]);
            }
            Method::Bisect => self.bisect(values, out),
            Method::Lookup(lookup) => {
                let last = lookup.len() - 1;
                for (value, out) in values.iter().zip(out) {
                    let value = value.to_f64();
                    let code = if value > -1.0 { value as u32 } else { u32::MAX };
                    *out = B::narrow(lookup[last.min(code as usize)]);
                }
            }
            Method::OneByOne => self.one_by_one(values, out),
        }
    }

    fn one_by_one<T: Float, B: Bin>(&self, values: &[T], out: &mut [B]) {
        for (value, out) in values.iter().zip(out) {
            *out = B::narrow(self.bins.bin_of(value.to_f64()));
        }
    }

    /// Binary searches with no branches, interleaved so that their loads overlap.
    fn bisect<T: Float, B: Bin>(&self, values: &[T], out: &mut [B]) {
        const LANES: usize = 8;
        let ((whole, rest), (whole_out, rest_out)) =
            (values.as_chunks::<LANES>(), out.as_chunks_mut::<LANES>());
        self.one_by_one(rest, rest_out);
        if whole.is_empty() {
            return;
        }
        let (bounds, nan_bin) = (self.bins.upper_bounds(), self.bins.bin_of(f64::NAN));
        for (values, out) in whole.iter().zip(whole_out) {
            let values = values.map(T::to_f64);
            let (mut lows, mut size) = ([0; LANES], bounds.len());
            while size > 1 {
                let half = size / 2;
                for (low, &value) in lows.iter_mut().zip(&values) {
                    // SAFETY: `low + size` never exceeds the length, and `half` is in `1..size`.
                    let is_above = unsafe { *bounds.get_unchecked(*low + half - 1) } < value;
                    *low = std::hint::select_unpredictable(is_above, *low + half, *low);
                }
                size -= half;
            }
            *out = std::array::from_fn(|lane| match values[lane].is_nan() {
                true => B::narrow(nan_bin),
                false => B::narrow(lows[lane] as u32),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::binning::Definition;
    use crate::data::MissingType;

    fn check<T: Float>(bins: &FeatureBins, values: &[f64], naive: impl Fn(f64) -> usize) {
        let values: Vec<T> = values.iter().map(|&value| T::from_number(value)).collect();
        for level in Level::supported() {
            let encoder = Encoder::new::<T>(bins, 1000, level);
            let mut column = vec![0u32; values.len()];
            // In small steps, so that one tie does not set off the repair of every value.
            for (step, values) in values.chunks(37).enumerate() {
                encoder.encode(values, bytemuck::cast_slice_mut(&mut column), step * 37);
            }
            with_bin_type!(bins.num_bins(), B => {
                for (value, &bin) in values.iter().zip(bytemuck::cast_slice::<_, B>(&column)) {
                    assert_eq!(bin as usize, naive(value.to_f64()), "{} at {level:?}", value.to_f64());
                }
            });
        }
    }

    fn awkward() -> impl Strategy<Value = f64> {
        prop_oneof![4 => -3.0..3.0, 1 => 1e9..1.000_001e9, 1 => any::<f64>(), 1 => any::<f32>().prop_map(f64::from)]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn every_search_equals_a_linear_one(
            mut bounds in prop_oneof![prop::collection::vec(awkward(), 0..20), prop::collection::vec(awkward(), 0..300)],
            mut values in prop::collection::vec(awkward(), 0..200),
            has_nan_bin: bool,
        ) {
            bounds.push(f64::INFINITY);
            bounds.sort_by(f64::total_cmp);
            bounds.dedup();
            values.extend([f64::NAN, f64::NEG_INFINITY, -0.0]);
            values.extend(bounds.iter().flat_map(|&bound| [bound.next_down(), bound, bound.next_up()]));
            let missing = if has_nan_bin { MissingType::NaN } else { MissingType::None };
            let bins = FeatureBins::new(Definition::Bounds(bounds.clone()), missing);
            let below = |value: f64| bounds.iter().filter(|&&bound| bound < value).count();
            let naive = |value: f64| match value.is_nan() {
                true if has_nan_bin => bounds.len(),
                true => below(0.0),
                false => below(value),
            };
            check::<f32>(&bins, &values, naive);
            check::<f64>(&bins, &values, naive);
        }

        #[test]
        fn every_category_lookup_equals_a_linear_one(
            codes in prop::collection::hash_set(prop_oneof![9 => 0u32..40, 1 => 0u32..9000], 1..30),
            mut values in prop::collection::vec(-3.0..45.0, 0..200),
        ) {
            values.extend([f64::NAN, f64::INFINITY, 1e12, -1.0]);
            let codes = Vec::from_iter(codes);
            let bins = FeatureBins::new(Definition::categories(codes.clone()), MissingType::NaN);
            check::<f64>(&bins, &values, |value| {
                codes.iter().position(|&code| f64::from(code) == value.trunc()).map_or(0, |position| position + 1)
            });
        }
    }
}
