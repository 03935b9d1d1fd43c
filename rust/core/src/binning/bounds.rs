//! Where the bins of a numerical feature end.

use super::tally::Tally;
use crate::data::ZERO_THRESHOLD;

/// At most `budget` upper bounds, the last being infinity. Zero gets a bin of its own, and the
/// two signs share the others by their rows.
pub(super) fn around_zero(tally: Tally, budget: usize, least_rows: usize) -> Vec<f64> {
    let negative = tally.part(0..tally.up_to(-ZERO_THRESHOLD));
    let positive = tally.part(tally.up_to(ZERO_THRESHOLD)..tally.len());
    let mut bounds = Vec::new();
    if negative.len() > 0 && budget > 1 {
        let share = f64::from(negative.rows()) / f64::from(negative.rows() + positive.rows());
        let bins = (share * (budget - 1) as f64) as usize;
        bounds = cuts(negative, bins.max(1), least_rows, between);
        bounds.push(-ZERO_THRESHOLD);
    }
    let bins = budget.saturating_sub(1 + bounds.len());
    if positive.len() > 0 && bins > 0 {
        bounds.push(ZERO_THRESHOLD);
        bounds.extend(cuts(positive, bins, least_rows, between));
    }
    finish(bounds)
}

/// As [`around_zero`], keeping as many of the `forced` bounds as fit. The stretches between them
/// share the other bins by their rows.
pub(super) fn around_forced(
    tally: Tally,
    budget: usize,
    least_rows: usize,
    forced: &[f64],
) -> Vec<f64> {
    let has_negative = tally.up_to(-ZERO_THRESHOLD) > 0;
    let has_positive = tally.up_to(ZERO_THRESHOLD) < tally.len() || budget == 2;
    let around_zero = [
        has_negative.then_some(-ZERO_THRESHOLD),
        has_positive.then_some(ZERO_THRESHOLD),
    ];
    let forced = forced
        .iter()
        .copied()
        .filter(|bound| bound.abs() > ZERO_THRESHOLD);
    let fixed = finish(
        around_zero
            .into_iter()
            .flatten()
            .chain(forced)
            .take(budget - 1)
            .collect(),
    );

    let spare = budget - fixed.len();
    let (mut bounds, mut start) = (fixed.clone(), 0);
    for &bound in &fixed {
        let end = tally.values.partition_point(|&value| value < bound);
        let stretch = tally.part(start..end);
        let share = f64::from(stretch.rows()) * spare as f64 / f64::from(tally.rows());
        let wanted = if bound == f64::INFINITY {
            spare
        } else {
            share.round() as usize
        };
        bounds.extend(cuts(
            stretch,
            wanted.min(budget - bounds.len()) + 1,
            least_rows,
            between,
        ));
        start = end;
    }
    finish(bounds)
}

/// At most `budget` upper bounds as XGBoost places them: each bin starts at one of the values, and
/// zero is a value like any other.
pub(super) fn at_values(tally: Tally, budget: usize, least_rows: usize) -> Vec<f64> {
    finish(cuts(tally, budget, least_rows, just_below))
}

fn finish(mut bounds: Vec<f64>) -> Vec<f64> {
    bounds.push(f64::INFINITY);
    bounds.sort_by(f64::total_cmp);
    bounds.dedup();
    bounds
}

/// The bounds between at most `budget` bins of about equal size. `bound_before` places the bound
/// between a value and the one before it.
fn cuts(
    tally: Tally,
    budget: usize,
    least_rows: usize,
    bound_before: impl Fn(Tally, usize) -> f64,
) -> Vec<f64> {
    let mut cuts: Vec<f64> = Vec::new();
    let mut cut_before = |position: usize| {
        let bound = bound_before(tally, position);
        let is_new = cuts.last().is_none_or(|last| bound > last.next_up());
        cuts.extend(is_new.then_some(bound));
        is_new
    };
    if tally.len() <= budget {
        let mut start = 0;
        for end in 1..tally.len() {
            if tally.rows_in(start..end) as usize >= least_rows && cut_before(end) {
                start = end;
            }
        }
    } else {
        let budget = budget.min(tally.rows() as usize / least_rows.max(1)).max(1);
        for end in balanced_ends(tally, budget).take(budget - 1) {
            cut_before(end);
        }
    }
    cuts
}

/// The position after each bin but the last. A heavy value, one that would fill a bin alone, ends
/// its bin; the light values share the bins that remain.
fn balanced_ends(tally: Tally, budget: usize) -> impl Iterator<Item = usize> {
    let mut heavy = heavy_positions(tally, tally.rows().div_ceil(budget as u32));
    let mut light_bins = budget as f64 - heavy.len() as f64;
    let mut light_rows = tally.rows()
        - heavy
            .iter()
            .map(|&position| tally.count(position))
            .sum::<u32>();
    let mut target = f64::from(light_rows) / light_bins;
    let mut start = 0;
    heavy.reverse();
    std::iter::from_fn(move || {
        let is_full = |end: &u32| f64::from(end - tally.starts[start]) >= target;
        let mut end = start + 1 + tally.starts[start + 1..].partition_point(|end| !is_full(end));
        let mut ends_heavy = false;
        if let Some(&next) = heavy.last().filter(|&&next| next < end) {
            ends_heavy = f64::from(tally.rows_in(start..next)) < (target * 0.5).max(1.0);
            end = next + usize::from(ends_heavy);
        }
        if end >= tally.len() {
            return None;
        }
        light_rows -= tally.rows_in(start..end - usize::from(ends_heavy));
        if ends_heavy {
            heavy.pop();
        } else {
            light_bins -= 1.0;
            target = f64::from(light_rows) / light_bins;
        }
        start = end;
        Some(end)
    })
}

/// The values with at least `least` rows. Stretches with fewer rows in all are skipped whole.
fn heavy_positions(tally: Tally, least: u32) -> Vec<usize> {
    crate::data::workers::ranges(tally.len(), 32)
        .filter(|stretch| tally.rows_in(stretch.clone()) >= least)
        .flatten()
        .filter(|&position| tally.count(position) >= least)
        .collect()
}

/// Just above the midpoint, and finite so that infinity can be split from the rest.
fn between(tally: Tally, position: usize) -> f64 {
    let (low, high) = (tally.values[position - 1], tally.values[position]);
    low.midpoint(high).next_up().min(f64::MAX)
}

fn just_below(tally: Tally, position: usize) -> f64 {
    // Zero is listed between negative and positive values even if no row has it.
    match tally.values[position + usize::from(tally.count(position) == 0)] {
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
