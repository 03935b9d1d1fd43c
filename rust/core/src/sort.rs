//! Radix sorting of floats, as integer keys in the same order.

use bytemuck::Pod;

use crate::data::Float;

const DIGIT_BITS: u32 = 11;
const BUCKETS: usize = 1 << DIGIT_BITS;
const PASSES: usize = 3;
/// Below this, clearing and summing the buckets costs more than comparing.
const LEAST_FOR_RADIX: usize = 1024;

pub trait Key: Pod + Ord + Into<u64> {}
impl Key for u32 {}
impl Key for u64 {}

/// A float that maps to an unsigned key and back.
pub trait Keyed: Float {
    type Key: Key;
    /// Keys that differ by more than this are of values that differ by more than a
    /// double-precision unit in the last place.
    const NEIGHBOUR: u64;
    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;
}

macro_rules! keyed {
    ($float:ty, $key:ty, $signed:ty, $neighbour:literal) => {
        impl Keyed for $float {
            type Key = $key;
            const NEIGHBOUR: u64 = $neighbour;

            #[inline(always)]
            fn key(self) -> $key {
                let bits = self.to_bits();
                bits ^ ((bits as $signed >> (<$key>::BITS - 1)) | <$signed>::MIN) as $key
            }

            #[inline(always)]
            fn from_key(key: $key) -> Self {
                Self::from_bits(
                    key ^ ((!key as $signed >> (<$key>::BITS - 1)) | <$signed>::MIN) as $key,
                )
            }
        }
    };
}
keyed!(f32, u32, i32, 0);
keyed!(f64, u64, i64, 1);

/// Sorts `keys`, into either it or `spare`, which is as long.
pub fn sort<'k, K: Key>(keys: &'k mut [K], spare: &'k mut [K]) -> &'k [K] {
    // Three digits tell most keys apart. The few that they leave tied are compared afterwards.
    let (least, dropped) = if size_of::<K>() <= 4 || keys.len() < LEAST_FOR_RADIX {
        (0, 0)
    } else {
        let (least, greatest) = crate::vectorised! {
            keys.iter().fold((u64::MAX, 0), |(least, greatest), &key| (least.min(key.into()), greatest.max(key.into())))
        };
        let bits = u64::BITS - (greatest - least).leading_zeros();
        (least, bits.saturating_sub(PASSES as u32 * DIGIT_BITS))
    };
    let prefix = move |key: K| (key.into() - least) >> dropped;
    let keys = sort_by_prefix(keys, spare, prefix);

    let mut next = if dropped > 0 { 1 } else { keys.len() };
    while next < keys.len() {
        if keys[next - 1] > keys[next] {
            let tied = prefix(keys[next]);
            let is_tied = |key: &&K| prefix(**key) == tied;
            let start = next - keys[..next].iter().rev().take_while(is_tied).count();
            next += keys[next..].iter().take_while(is_tied).count();
            keys[start..next].sort_unstable();
        }
        next += 1;
    }
    keys
}

/// Sorts `keys` by a prefix of up to 33 bits, into either it or `spare`, which is as long. Keys
/// that share a prefix and come in order stay in order.
#[inline(always)]
pub fn sort_by_prefix<'k, K: Copy + Ord>(
    mut keys: &'k mut [K],
    mut spare: &'k mut [K],
    prefix: impl Fn(K) -> u64,
) -> &'k mut [K] {
    if keys.len() < LEAST_FOR_RADIX {
        keys.sort_unstable();
        return keys;
    }
    let digit =
        |key: K, pass: usize| (prefix(key) >> (pass as u32 * DIGIT_BITS)) as usize % BUCKETS;
    let mut counts = [[0u32; BUCKETS]; PASSES];
    for &key in keys.iter() {
        for (pass, counts) in counts.iter_mut().enumerate() {
            counts[digit(key, pass)] += 1;
        }
    }
    for (pass, offsets) in counts.iter_mut().enumerate() {
        if offsets[digit(keys[0], pass)] as usize == keys.len() {
            continue;
        }
        let mut total = 0;
        for offset in offsets.iter_mut() {
            total += std::mem::replace(offset, total);
        }
        for &key in keys.iter() {
            let bucket = digit(key, pass);
            let offset = offsets[bucket];
            offsets[bucket] = offset + 1;
            spare[offset as usize] = key;
        }
        std::mem::swap(&mut keys, &mut spare);
    }
    keys
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn check<T: Keyed>(values: impl Iterator<Item = T>) {
        let mut keys: Vec<_> = values.map(T::key).collect();
        let mut spare = keys.clone();
        let mut expected: Vec<_> = keys.iter().map(|&key| T::from_key(key).to_f64()).collect();
        expected.sort_by(f64::total_cmp);
        let sorted = sort(&mut keys, &mut spare)
            .iter()
            .map(|&key| T::from_key(key).to_f64());
        assert!(sorted.eq(expected));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]
        #[test]
        fn sorts_as_comparing_does(
            values in prop::collection::vec(prop_oneof![-3.0..3.0, 1.0..1.000_000_1, any::<f64>()], 0..3000)
        ) {
            check(values.iter().copied());
            check(values.iter().map(|&value| value as f32));
            check(values.iter().map(|&value: &f64| (value % 100.0).round()));
        }
    }
}
