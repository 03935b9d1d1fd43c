//! Sorts a sparse table's cells into groups.

use std::ops::Range;
use std::sync::OnceLock;

use super::{BANDS, Cell, Group, Keys, LEAST_CELLS_PER_SUM, SparseColumns, counting_sort};
use crate::data::Reader;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// The fewest cells that are worth a thread.
const CELLS_PER_THREAD: usize = 1 << 16;
/// A group's slopes must fit a core's cache.
const MOST_FEATURE_BITS: u32 = 12;
/// A group has a cell for about this many rows. A fuller one would have more pairs.
const ROWS_PER_CELL: usize = 4;
/// A group with more than a pair for this many cells is divided.
const CELLS_PER_PAIR: usize = 4;

impl SparseColumns {
    pub fn read(reader: &Reader, pool: &ForkJoinPool) -> Result<Self> {
        let (rows, features) = (reader.num_rows(), reader.num_features());
        let keys = Keys((rows as u32).leading_zeros().min(MOST_FEATURE_BITS));
        let least = CELLS_PER_THREAD.max(features.saturating_mul(LEAST_CELLS_PER_SUM));
        let threads = (reader.num_stored() / least).clamp(1, pool.size());
        let rows_of = |thread: usize| rows * thread / threads..rows * (thread + 1) / threads;
        let counts = pool.map(threads, |thread| {
            let mut counts: Vec<u32> = memory::zeroed(features)?;
            rows_of(thread).for_each(|row| reader.for_each_in_row(row, |f, _| counts[f] += 1));
            Ok(counts)
        });
        let counts = counts.into_iter().collect::<Result<Vec<_>>>()?;

        let (mut spans, mut group_of) = (Vec::new(), memory::with_capacity(features)?);
        let mut stored = 0;
        for feature in 0..features {
            let count: usize = counts.iter().map(|counts| counts[feature] as usize).sum();
            let is_full = |(_, cells): &(_, usize)| cells + count > rows / ROWS_PER_CELL;
            if keys.slot_of(feature) == 0 || spans.last().is_some_and(is_full) {
                memory::push(&mut spans, (feature..feature, 0))?;
            }
            let group = spans.len() - 1;
            spans[group] = (spans[group].0.start..feature + 1, spans[group].1 + count);
            group_of.push(group as u32);
            stored += count;
        }

        // Each thread is given its own stretch of every group, so that they can fill them at once.
        let mut cells: Vec<Cell> = memory::zeroed(stored)?;
        let lists = (0..threads).map(|_| Ok((memory::with_capacity(spans.len())?, None)));
        let mut lists = lists.collect::<Result<Vec<(Vec<&mut [Cell]>, _)>>>()?;
        let mut rest = cells.as_mut_slice();
        for (features, _) in &spans {
            for ((stretches, _), counts) in lists.iter_mut().zip(&counts) {
                let len: usize = counts[features.clone()].iter().map(|&n| n as usize).sum();
                stretches.extend(rest.split_off_mut(..len));
            }
        }
        pool.for_each(&mut lists, |thread, (stretches, infinite)| {
            *infinite = fill(reader, rows_of(thread), keys, &group_of, stretches);
        });
        let infinite = lists.into_iter().filter_map(|list| list.1).min();

        let band_rows = rows.div_ceil(BANDS).max(1);
        let (mut rest, mut tasks) = (cells.as_mut_slice(), memory::with_capacity(spans.len())?);
        for (features, len) in spans {
            let first = stored - rest.len();
            let own = rest.split_off_mut(..len).unwrap_or_default();
            tasks.push((features, first, own, Ok(Vec::new())));
        }
        pool.for_each_uneven(&mut tasks, |(features, first, cells, groups)| {
            *groups = groups_of(features.clone(), *first, cells, keys, band_rows);
        });
        let mut groups = Vec::new();
        for task in tasks {
            memory::extend(&mut groups, task.3?.into_iter())?;
        }
        Ok(Self {
            cells,
            groups,
            keys,
            band_rows,
            by_feature: OnceLock::new(),
            infinite,
        })
    }
}

/// Writes these rows' cells to their groups, and returns the first feature with an infinite one.
fn fill(
    reader: &Reader,
    rows: Range<usize>,
    keys: Keys,
    group_of: &[u32],
    stretches: &mut [&mut [Cell]],
) -> Option<usize> {
    let mut infinite = usize::MAX;
    for row in rows {
        reader.for_each_in_row(row, |feature, value| {
            // Another thread may have changed the table since it was counted.
            if let Some(cell) = stretches[group_of[feature] as usize].split_off_first_mut() {
                cell.key = (row << keys.0 | keys.slot_of(feature)) as u32;
                cell.value = if value.is_nan() { 0.0 } else { value as f32 };
                if cell.value.is_infinite() {
                    infinite = infinite.min(feature);
                }
            }
        });
    }
    (infinite < usize::MAX).then_some(infinite)
}

/// Makes one group of these features, whose `cells` start at `first`, or several if they share
/// too many rows.
fn groups_of(
    features: Range<usize>,
    first: usize,
    cells: &mut [Cell],
    keys: Keys,
    band_rows: usize,
) -> Result<Vec<Group>> {
    let (mut count, mut before_in_row) = (0usize, 0);
    for (before, cell) in cells.iter().zip(cells.iter().skip(1)) {
        before_in_row = (before_in_row + 1) * usize::from(keys.row(before) == keys.row(cell));
        count += before_in_row;
    }
    if count * CELLS_PER_PAIR <= cells.len() || features.len() == 1 {
        let before = |band| cells.partition_point(|cell| keys.row(cell) < band * band_rows);
        return Ok(vec![Group {
            starts: std::array::from_fn(|band| first + before(band)),
            pairs: match count > 0 && features.len() > 1 {
                true => pairs_of(&features, cells, keys, count)?,
                false => Vec::new(),
            },
            features,
        }]);
    }
    let parts = (count * CELLS_PER_PAIR).div_ceil(cells.len());
    let width = 1 << (features.len() / parts).max(1).ilog2();
    let mut ends = vec![0; features.len().div_ceil(width)];
    let part = |cell: &Cell| keys.position(cell, &features) >> width.ilog2();
    counting_sort(&memory::copied(cells)?, part, cells, &mut ends);
    let (mut groups, mut start) = (Vec::new(), 0);
    for (least, end) in features.clone().step_by(width).zip(ends) {
        let (own, cells) = (
            least..features.end.min(least + width),
            &mut cells[start..end],
        );
        groups.extend(groups_of(own, first + start, cells, keys, band_rows)?);
        start = end;
    }
    Ok(groups)
}

/// The `count` pairs of cells that share a row.
fn pairs_of(
    features: &Range<usize>,
    cells: &[Cell],
    keys: Keys,
    count: usize,
) -> Result<Vec<[Cell; 2]>> {
    let mut pairs = memory::with_capacity(count)?;
    for row in cells.chunk_by(|a, b| keys.row(a) == keys.row(b)) {
        for (index, &a) in row.iter().enumerate().skip(1) {
            let others = row[..index].iter().filter(|b| b.key != a.key);
            pairs.extend(others.map(|&b| if a.key < b.key { [a, b] } else { [b, a] }));
        }
    }
    let mut sorted = memory::zeroed(pairs.len())?;
    let later = |pair: &[Cell; 2]| keys.position(&pair[1], features);
    counting_sort(&pairs, later, &mut sorted, &mut vec![0; features.len()]);
    Ok(sorted)
}
