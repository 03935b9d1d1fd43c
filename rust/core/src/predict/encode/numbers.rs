//! Encodes a number by its rank among a feature's thresholds.

use super::cuts::Cuts;
use super::rule::ByteRule;
use super::wide_search::WideSearch;
use crate::data::{MissingType, ZERO_THRESHOLD};
use crate::model::Rule;
use crate::router::BLOCK_ROWS;
use crate::simd::{F64x8, Level};

/// The thresholds that one byte can stand between.
const SPAN: u32 = u8::MAX as u32;

/// A column for the splits at up to [`SPAN`] neighbouring thresholds that send missing values
/// the same way.
#[derive(Clone, Copy, PartialEq)]
struct Window {
    first_rank: u32,
    missing_byte: u8,
}

impl Window {
    #[inline(always)]
    fn byte(self, rank: u32, is_present: bool) -> u8 {
        let byte = rank.saturating_sub(self.first_rank).min(SPAN) as u8;
        if is_present { byte } else { self.missing_byte }
    }
}

pub struct Numbers {
    cuts: Cuts,
    /// The same cuts, for a single value.
    search: WideSearch,
    windows: Vec<Window>,
    /// A value is present if its magnitude exceeds this, which NaN's never does.
    least_magnitude: f64,
}

/// The cut that divides values as `threshold` does, given that tiny magnitudes compare as zero.
fn cut(threshold: f64) -> f64 {
    match threshold {
        _ if threshold.abs() > ZERO_THRESHOLD => threshold,
        0.0.. => ZERO_THRESHOLD,
        _ => (-ZERO_THRESHOLD).next_down(),
    }
}

/// An integer in the order of the threshold's cut.
pub fn sort_key(threshold: f64) -> i64 {
    let bits = cut(threshold).to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Numbers {
    /// `splits` have one missing type and are ordered by [`sort_key`]. Each one's rule goes to `rules`.
    pub fn new(splits: &[&Rule], rules: &mut Vec<ByteRule>) -> Self {
        let missing = splits[0].missing();
        let (mut cuts, mut windows) = (Vec::new(), Vec::<Window>::new());
        for split in splits {
            let &Rule::Numerical { threshold, .. } = *split else {
                unreachable!("a channel holds one kind of split");
            };
            if cuts.last() != Some(&cut(threshold)) {
                cuts.push(cut(threshold));
            }
            let rank = cuts.len() as u32 - 1;
            let first_rank = rank / SPAN * SPAN;
            let window = Window {
                first_rank,
                missing_byte: u8::MAX * u8::from(!split.goes_left(f64::NAN)),
            };
            // Where NaN reads as zero it has a rank like any value, and one column is enough.
            let shared = windows.last().map(|last| last.first_rank) == Some(first_rank);
            let mut latest = windows.iter().rev().take(2);
            let column = match latest.position(|&known| known == window) {
                _ if shared && missing == MissingType::None => windows.len() - 1,
                Some(from_end) => windows.len() - 1 - from_end,
                None => {
                    windows.push(window);
                    windows.len() - 1
                }
            };
            rules.push(ByteRule {
                column: column as u32,
                mask: u8::MAX,
                threshold: (rank - first_rank) as u8,
            });
        }
        let (search, cuts) = (WideSearch::new(&cuts), Cuts::new(cuts));
        if missing == MissingType::None {
            for window in &mut windows {
                window.missing_byte = window.byte(cuts.rank(0.0), true);
            }
        }
        Self {
            cuts,
            search,
            windows,
            least_magnitude: match missing {
                MissingType::Zero => ZERO_THRESHOLD,
                _ => -1.0,
            },
        }
    }

    #[inline(always)]
    pub fn encode_one(&self, value: f64, bytes: &mut [u8], height: usize) {
        self.write(value, self.cuts.rank(value), bytes, height);
    }

    /// As [`Numbers::encode_one`], for a block of one row.
    #[inline(always)]
    pub fn encode_alone<V: F64x8>(&self, value: f64, bytes: &mut [u8]) {
        self.write(value, self.search.rank::<V>(value), bytes, 1);
    }

    #[inline(always)]
    fn write(&self, value: f64, rank: u32, bytes: &mut [u8], height: usize) {
        let is_present = value.abs() > self.least_magnitude;
        for (column, window) in self.windows.iter().enumerate() {
            bytes[column * height] = window.byte(rank, is_present);
        }
    }

    pub fn encode_many(&self, level: Level, values: &[f64], bytes: &mut [u8]) {
        let ranks = &mut [0; BLOCK_ROWS][..values.len()];
        self.cuts.ranks(level, values, ranks);
        let least_magnitude = self.least_magnitude;
        level.vectorised(
            #[inline(always)]
            || {
                let columns = bytes.chunks_exact_mut(values.len());
                for (&window, column) in self.windows.iter().zip(columns) {
                    for ((byte, &rank), value) in column.iter_mut().zip(&*ranks).zip(values) {
                        *byte = window.byte(rank, value.abs() > least_magnitude);
                    }
                }
            },
        );
    }
}
