//! Where the bins of a numerical feature end.

use super::value_counts::ValueCounts;
use crate::data::ZERO_THRESHOLD;

/// At most `max_bins` upper bounds, the last being infinity. Zero gets a bin of its own, and the
/// two signs share the others by their rows.
pub(super) fn around_zero(counts: ValueCounts, max_bins: usize, min_rows: usize) -> Vec<f64> {
    let negative = counts.slice(0..counts.up_to(-ZERO_THRESHOLD));
    let positive = counts.slice(counts.up_to(ZERO_THRESHOLD)..counts.len());
    let mut bounds = Vec::new();
    if negative.len() > 0 && max_bins > 1 {
        let share = f64::from(negative.rows()) / f64::from(negative.rows() + positive.rows());
        let bins = (share * (max_bins - 1) as f64) as usize;
        bounds = cuts(negative, bins.max(1), min_rows, between);
        bounds.push(-ZERO_THRESHOLD);
    }
    let bins = max_bins.saturating_sub(1 + bounds.len());
    if positive.len() > 0 && bins > 0 {
        bounds.push(ZERO_THRESHOLD);
        bounds.extend(cuts(positive, bins, min_rows, between));
    }
    finish(bounds)
}

/// As [`around_zero`], keeping as many of the `forced` bounds as fit. The ranges between them
/// share the other bins by their rows.
pub(super) fn around_forced(
    counts: ValueCounts,
    max_bins: usize,
    min_rows: usize,
    forced: &[f64],
) -> Vec<f64> {
    let has_negative = counts.up_to(-ZERO_THRESHOLD) > 0;
    let has_positive = counts.up_to(ZERO_THRESHOLD) < counts.len() || max_bins == 2;
    let negative_bound = has_negative.then_some(-ZERO_THRESHOLD);
    let around_zero = negative_bound
        .into_iter()
        .chain(has_positive.then_some(ZERO_THRESHOLD));
    let forced = forced.iter().filter(|bound| bound.abs() > ZERO_THRESHOLD);
    let fixed = finish(
        around_zero
            .chain(forced.copied())
            .take(max_bins - 1)
            .collect(),
    );

    let spare = max_bins - fixed.len();
    let (mut bounds, mut start) = (fixed.clone(), 0);
    for &bound in &fixed {
        let end = counts.values.partition_point(|&value| value < bound);
        let range = counts.slice(start..end);
        let share = f64::from(range.rows()) * spare as f64 / f64::from(counts.rows());
        let wanted = match bound {
            f64::INFINITY => spare,
            _ => share.round() as usize,
        };
        let bins = wanted.min(max_bins - bounds.len()) + 1;
        bounds.extend(cuts(range, bins, min_rows, between));
        start = end;
    }
    finish(bounds)
}

/// At most `max_bins` upper bounds as XGBoost places them: each bin starts at one of the values, and
/// zero is a value like any other.
pub(super) fn at_values(counts: ValueCounts, max_bins: usize, min_rows: usize) -> Vec<f64> {
    finish(cuts(counts, max_bins, min_rows, just_below))
}

fn finish(mut bounds: Vec<f64>) -> Vec<f64> {
    bounds.push(f64::INFINITY);
    bounds.sort_by(f64::total_cmp);
    bounds.dedup();
    bounds
}

/// The bounds between at most `max_bins` bins of about equal size. `bound_before` places the bound
/// between a value and the one before it.
fn cuts(
    counts: ValueCounts,
    max_bins: usize,
    min_rows: usize,
    bound_before: impl Fn(ValueCounts, usize) -> f64,
) -> Vec<f64> {
    let mut cuts: Vec<f64> = Vec::new();
    let mut cut_before = |position: usize| {
        let bound = bound_before(counts, position);
        let is_new = cuts.last().is_none_or(|last| bound > last.next_up());
        cuts.extend(is_new.then_some(bound));
        is_new
    };
    if counts.len() <= max_bins {
        let mut start = 0;
        for end in 1..counts.len() {
            if counts.rows_in(start..end) as usize >= min_rows && cut_before(end) {
                start = end;
            }
        }
    } else {
        let max_bins = max_bins
            .min(counts.rows() as usize / min_rows.max(1))
            .max(1);
        for end in balanced_ends(counts, max_bins).take(max_bins - 1) {
            cut_before(end);
        }
    }
    cuts
}

/// LightGBM's `GreedyFindBin`: the position after each bin but the last. A value that is so frequent
/// as to fill a bin alone ends its bin, and the others share the bins that remain.
fn balanced_ends(counts: ValueCounts, max_bins: usize) -> impl Iterator<Item = usize> {
    let mut frequent = frequent_positions(counts, counts.rows().div_ceil(max_bins as u32));
    let mut other_bins = max_bins as f64 - frequent.len() as f64;
    let frequent_rows: u32 = frequent
        .iter()
        .map(|&position| counts.count(position))
        .sum();
    let mut other_rows = counts.rows() - frequent_rows;
    let mut target = f64::from(other_rows) / other_bins;
    let mut start = 0;
    frequent.reverse();
    std::iter::from_fn(move || {
        let is_full = |end: &u32| f64::from(end - counts.starts[start]) >= target;
        let mut end = start + 1 + counts.starts[start + 1..].partition_point(|end| !is_full(end));
        let mut ends_frequent = false;
        if let Some(&next) = frequent.last().filter(|&&next| next < end) {
            ends_frequent = f64::from(counts.rows_in(start..next)) < (target * 0.5).max(1.0);
            end = next + usize::from(ends_frequent);
        }
        if end >= counts.len() {
            return None;
        }
        other_rows -= counts.rows_in(start..end - usize::from(ends_frequent));
        if ends_frequent {
            frequent.pop();
        } else {
            other_bins -= 1.0;
            target = f64::from(other_rows) / other_bins;
        }
        start = end;
        Some(end)
    })
}

/// The values with at least `least` rows. A range with fewer in all is skipped whole.
fn frequent_positions(counts: ValueCounts, least: u32) -> Vec<usize> {
    crate::data::workers::ranges(counts.len(), 32)
        .filter(|range| counts.rows_in(range.clone()) >= least)
        .flatten()
        .filter(|&position| counts.count(position) >= least)
        .collect()
}

/// Just above the midpoint, and finite so that infinity can be split from the rest.
fn between(counts: ValueCounts, position: usize) -> f64 {
    let (low, high) = (counts.values[position - 1], counts.values[position]);
    low.midpoint(high).next_up().min(f64::MAX)
}

fn just_below(counts: ValueCounts, position: usize) -> f64 {
    // Zero is listed between negative and positive values even if no row has it.
    match counts.values[position + usize::from(counts.count(position) == 0)] {
        0.0 => -ZERO_THRESHOLD,
        value => last_double_below(value as f32),
    }
}

/// The largest double that is below `value` once it is rounded to a float. As a threshold, it
/// sends doubles where their floats went in training.
pub(crate) fn last_double_below(value: f32) -> f64 {
    let (low, high) = (value.next_down().max(f32::MIN), value.min(f32::MAX));
    let middle = f64::from(low).midpoint(high.into());
    match middle as f32 {
        _ if value == f32::INFINITY => f64::from(f32::MAX) + (1u128 << 103) as f64,
        rounded if rounded < value => return middle,
        _ => middle,
    }
    .next_down()
}
