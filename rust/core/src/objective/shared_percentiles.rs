//! Percentiles of residuals that lie on several workers.
//!
//! The workers pool a sample of the residuals that may still be the answer, add up the weight
//! between each two of those, and keep the one interval in which the answer lies. A pass leaves
//! about a hundredth of them, and takes two exchanges for all of a tree's leaves.

use super::percentile::{Found, Level, Residuals};
use crate::collective::{Collective, OUT_OF_STEP, RowOwners};
use crate::{Result, ensure, memory};

/// The residuals that all workers together sample from a leaf in each pass,
const SAMPLE: usize = 256;
/// unless that is fewer than this many each.
const LEAST_SAMPLE: usize = 8;

/// A residual as an integer that sorts in the same way, its row in the whole, and its weight.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Item {
    key: i64,
    row: u32,
    weight: f32,
}

impl Item {
    /// Ties go by row, as on one machine.
    fn order(&self) -> i128 {
        i128::from(self.key) << 32 | i128::from(self.row)
    }
}

/// The search for one leaf's percentile.
#[derive(Default)]
struct Search {
    /// This worker's residuals that may still be the answer.
    items: Vec<Item>,
    /// The key of the residual just below all of those, and the weight of all that lie below.
    previous: Option<i64>,
    weight_below: f64,
    /// Of all the leaf's rows, once it is known.
    total_weight: Option<f64>,
    is_done: bool,
    value: Option<f64>,
}

impl Search {
    /// Takes the weight of each interval. Returns the first in which the running weight passes the
    /// target, or else the last that has any, and how far past its start the target lies.
    fn pass_over(&mut self, weights: &[f64], level: Level) -> Option<(usize, f64)> {
        let target = level.target(*self.total_weight.get_or_insert(weights.iter().sum()));
        let last = weights.iter().rposition(|&weight| weight > 0.0)?;
        for (interval, weight) in weights[..=last].iter().enumerate() {
            if self.weight_below + weight > target {
                return Some((interval, target - self.weight_below));
            }
            self.weight_below += if interval < last { *weight } else { 0.0 };
        }
        Some((last, f64::MAX))
    }

    /// Ends the search, given all the residuals that are left, in order.
    fn finish(&mut self, items: &[Item], level: Level) {
        let weights = Vec::from_iter(items.iter().map(|item| f64::from(item.weight)));
        self.value = self.pass_over(&weights, level).map(|(index, excess)| {
            let previous = items[..index].last().map(|item| item.key);
            let found = Found {
                key: items[index].key,
                previous: previous.or(self.previous),
                excess,
            };
            level.value(&found, self.total_weight.unwrap_or_default())
        });
        self.is_done = true;
    }
}

/// [`Residuals::percentile`] of each leaf's rows on all workers.
pub(super) fn percentiles(
    residuals: &Residuals,
    leaves: &[Vec<u32>],
    level: Level,
    owners: &RowOwners,
    link: &dyn Collective,
) -> Result<Vec<Option<f64>>> {
    let start = |rows: &Vec<u32>| {
        let mut keys = memory::zeroed(rows.len())?;
        residuals.gather(rows, &mut keys);
        let item = |(key, &row): (i64, &u32)| Item {
            key,
            row: owners.number(row as usize) as u32,
            weight: residuals.weight(row),
        };
        let items = memory::collected(keys.into_iter().zip(rows).map(item))?;
        Ok(Search {
            items,
            ..Search::default()
        })
    };
    let mut searches: Vec<Search> = leaves.iter().map(start).collect::<Result<_>>()?;
    while searches.iter().any(|search| !search.is_done) {
        let open = searches.iter_mut().filter(|search| !search.is_done);
        narrow(open.collect(), level, link)?;
    }
    Ok(searches.iter().map(|search| search.value).collect())
}

/// One pass.
fn narrow(searches: Vec<&mut Search>, level: Level, link: &dyn Collective) -> Result<()> {
    let (mut open, mut weights) = (Vec::new(), Vec::new());
    let samples = pool_samples(&searches, link)?;
    for (search, (sample, is_everything)) in searches.into_iter().zip(samples) {
        if is_everything {
            search.finish(&sample, level);
            continue;
        }
        // An interval ends with each sampled residual, and one more follows.
        let (first, ends) = (
            weights.len(),
            Vec::from_iter(sample.iter().map(Item::order)),
        );
        weights.resize(first + ends.len() + 1, 0.0);
        for item in &search.items {
            let interval = ends.partition_point(|&end| end < item.order());
            weights[first + interval] += f64::from(item.weight);
        }
        open.push((search, sample, first..weights.len()));
    }
    if !open.is_empty() {
        link.reduce(&mut weights, |a, b| a + b)?;
    }
    for (search, sample, place) in open {
        let (interval, _) = search.pass_over(&weights[place], level).unwrap_or_default();
        let (below, last) = (sample[..interval].last(), sample.get(interval));
        let limits =
            below.map_or(i128::MIN, |item| item.order() + 1)..=last.map_or(i128::MAX, Item::order);
        search.items.retain(|item| limits.contains(&item.order()));
        search.previous = below.map(|item| item.key).or(search.previous);
    }
    Ok(())
}

/// For each search, all workers' samples in order, and whether they leave no residual out.
fn pool_samples(searches: &[&mut Search], link: &dyn Collective) -> Result<Vec<(Vec<Item>, bool)>> {
    let (most, mut own) = ((SAMPLE / link.size()).max(LEAST_SAMPLE), Vec::new());
    for Search { items, .. } in searches.iter().map(|search| &**search) {
        let sample = items.iter().step_by(items.len().div_ceil(most).max(1));
        // An item ahead of each sample holds its length, and that of what it was drawn from.
        let (key, row, weight) = (items.len() as i64, sample.len() as u32, 0.0);
        own.push(Item { key, row, weight });
        own.extend(sample);
    }
    let mut pooled = vec![(Vec::new(), true); searches.len()];
    for message in link.gather(&own)? {
        let mut rest = message.as_slice();
        for (sample, is_everything) in &mut pooled {
            let lengths = rest.split_off_first().copied();
            let part = lengths.and_then(|lengths| rest.split_off(..lengths.row as usize));
            ensure!(part.is_some(), Data, "{OUT_OF_STEP}");
            sample.extend(part.unwrap_or_default());
            *is_everything &= lengths.is_some_and(|lengths| lengths.key == i64::from(lengths.row));
        }
    }
    for (sample, _) in &mut pooled {
        sample.sort_unstable_by_key(Item::order);
    }
    Ok(pooled)
}
