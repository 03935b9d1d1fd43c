//! The distinct values in one feature's sample, and how often each occurs.

use std::ops::Range;

use crate::data::ZERO_THRESHOLD;
use crate::sort::{Keyed, sort};
use crate::{Result, memory};

/// Slots in the table that counts a column of few values without sorting it.
const SLOTS: usize = 4096;
const MOST_COUNTED: usize = SLOTS / 4;
/// With up to this many values, comparing every row with each is quicker still.
const MOST_COMPARED: usize = 12;
const BLOCK: usize = 512;

/// Distinct values, ascending, with running counts.
#[derive(Clone, Copy)]
pub(super) struct Tally<'t> {
    pub values: &'t [f64],
    /// The rows before each value, and then all of them, counted from any base.
    pub starts: &'t [u32],
}

impl<'t> Tally<'t> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn rows_in(&self, range: Range<usize>) -> u32 {
        self.starts[range.end] - self.starts[range.start]
    }

    pub fn rows(&self) -> u32 {
        self.rows_in(0..self.len())
    }

    pub fn count(&self, position: usize) -> u32 {
        self.rows_in(position..position + 1)
    }

    pub fn part(&self, range: Range<usize>) -> Tally<'t> {
        Tally {
            values: &self.values[range.clone()],
            starts: &self.starts[range.start..=range.end],
        }
    }

    /// How many of the values are at most `bound`.
    pub fn up_to(&self, bound: f64) -> usize {
        self.values.partition_point(|&value| value <= bound)
    }
}

/// The buffers that one thread reuses from feature to feature.
#[derive(Default)]
pub(super) struct Tallier {
    keys: Vec<u64>,
    slots: Vec<(u64, u32)>,
    values: Vec<f64>,
    starts: Vec<u32>,
}

fn grow<T: bytemuck::Zeroable>(buffer: &mut Vec<T>, len: usize) -> Result<()> {
    if buffer.len() < len {
        *buffer = memory::zeroed(len)?;
    }
    Ok(())
}

#[inline(always)]
fn is_nonzero(value: f64) -> bool {
    value.abs() > ZERO_THRESHOLD
}

impl Tallier {
    /// Tallies a sample of `rows` rows: `pieces`, and `absent` for the rest. Also gives the number
    /// of NaN, which is 0 if they count as zeros.
    pub fn tally<T: Keyed>(
        &mut self,
        pieces: &[&[T]],
        rows: usize,
        absent: f64,
        nan_is_zero: bool,
    ) -> Result<(Tally<'_>, u32)> {
        let stored: usize = pieces.iter().map(|piece| piece.len()).sum();
        let rows = rows.max(stored) as u32;
        let Self {
            keys,
            slots,
            values,
            starts,
        } = self;
        let runs = |values, starts, nans: u32, nonzero: u32| {
            let absent_nans = if absent.is_nan() {
                rows - stored as u32
            } else {
                0
            };
            let nans = if nan_is_zero { 0 } else { nans + absent_nans };
            (
                Runs {
                    values,
                    starts,
                    len: 0,
                    zeros: rows - nans - nonzero,
                },
                nans,
            )
        };
        if stored >= SLOTS
            && let Some(mut counted) = count_few(pieces, slots)
        {
            grow(values, counted.len() + 1)?;
            grow(starts, counted.len() + 2)?;
            let value = |entry: &(T::Key, u32)| T::from_key(entry.0).to_f64();
            let nans = counted
                .iter()
                .filter(|entry| value(entry).is_nan())
                .map(|entry| entry.1)
                .sum();
            counted.retain(|entry| is_nonzero(value(entry)));
            counted.sort_unstable();
            let (runs, nans) = runs(
                values,
                starts,
                nans,
                counted.iter().map(|entry| entry.1).sum(),
            );
            return Ok((runs.collect::<T, _>(&counted, |entry| entry), nans));
        }
        grow(keys, (2 * stored * size_of::<T::Key>()).div_ceil(8))?;
        grow(values, stored + 1)?;
        grow(starts, stored + 2)?;
        let (keys, spare) = bytemuck::cast_slice_mut::<u64, T::Key>(keys).split_at_mut(stored);
        let (mut nonzero, mut nans) = (0, 0);
        for values in pieces.iter().flat_map(|piece| piece.chunks(BLOCK)) {
            let (kept, missing) = nonzero_keys(values, &mut keys[nonzero..][..values.len()]);
            (nonzero, nans) = (nonzero + kept, nans + missing);
        }
        let sorted = sort(&mut keys[..nonzero], &mut spare[..nonzero]);
        let (runs, nans) = runs(values, starts, nans, nonzero as u32);
        Ok((runs.collect::<T, _>(sorted, |key| (key, 1)), nans))
    }

    /// As [`Tallier::tally`], in single precision, for values that each stand for several rows.
    pub fn tally_weighted(
        &mut self,
        cells: &[(f64, u32)],
        rows: u32,
        absent: f64,
        nan_is_zero: bool,
    ) -> Result<(Tally<'_>, u32)> {
        grow(&mut self.keys, 2 * cells.len())?;
        grow(&mut self.values, cells.len() + 1)?;
        grow(&mut self.starts, cells.len() + 2)?;
        let (keys, spare) = self.keys.split_at_mut(cells.len());
        let (mut len, mut stored, mut nonzero, mut nans) = (0, 0, 0, 0);
        for &(value, count) in cells {
            stored += count;
            if value.is_nan() {
                nans += count;
            } else if is_nonzero(value) {
                // The count rides below the value's key, so one sort moves both.
                keys[len] = u64::from((value as f32).key()) << 32 | u64::from(count);
                (len, nonzero) = (len + 1, nonzero + count);
            }
        }
        let absent_nans = if absent.is_nan() { rows - stored } else { 0 };
        let nans = if nan_is_zero { 0 } else { nans + absent_nans };
        let runs = Runs {
            values: &mut self.values,
            starts: &mut self.starts,
            len: 0,
            zeros: rows - nans - nonzero,
        };
        let sorted = sort(&mut keys[..len], &mut spare[..len]);
        let unpack = |key: u64| ((key >> 32) as u32, key as u32);
        Ok((runs.collect::<f32, _>(sorted, unpack), nans))
    }
}

/// Puts the keys of the nonzero values first in `keys`. Gives their number, and that of the NaN.
fn nonzero_keys<T: Keyed>(values: &[T], keys: &mut [T::Key]) -> (usize, u32) {
    // Values are judged by their keys, which no other thread can change.
    let value = |key: T::Key| T::from_key(key).to_f64();
    let (nonzero, nans) = crate::vectorised! {
        let (mut nonzero, mut nans) = (0u32, 0);
        for (key, source) in keys.iter_mut().zip(values) {
            *key = source.key();
            nonzero += u32::from(is_nonzero(value(*key)));
            nans += u32::from(value(*key).is_nan());
        }
        (nonzero, nans)
    };
    if (nonzero as usize) < keys.len() {
        let mut kept = 0;
        for position in 0..keys.len() {
            keys[kept] = keys[position];
            kept += usize::from(is_nonzero(value(keys[kept])));
        }
    }
    (nonzero as usize, nans)
}

/// The rows that have each of the `known` keys, if no row has another.
fn count_known<T: Keyed>(values: &[T], known: &[(T::Key, usize)]) -> Option<[u32; MOST_COMPARED]> {
    if known.len() > MOST_COMPARED {
        return None;
    }
    let mut counts = [0; MOST_COMPARED];
    crate::vectorised! {
        for (count, &(key, _)) in counts.iter_mut().zip(known) {
            *count = values.iter().map(|value| u32::from(value.key() == key)).sum();
        }
    }
    (counts.iter().sum::<u32>() as usize == values.len()).then_some(counts)
}

/// Each distinct key with its count, unless there are many.
fn count_few<T: Keyed>(pieces: &[&[T]], slots: &mut Vec<(u64, u32)>) -> Option<Vec<(T::Key, u32)>> {
    slots.clear();
    slots.resize(SLOTS, (0, 0));
    let slots: &mut [(u64, u32); SLOTS] = slots.as_mut_slice().try_into().ok()?;
    let mut used = Vec::new();
    for values in pieces.iter().flat_map(|piece| piece.chunks(BLOCK)) {
        if let Some(counts) = count_known(values, &used) {
            used.iter()
                .zip(counts)
                .for_each(|(&(_, slot), count)| slots[slot].1 += count);
            continue;
        }
        for value in values {
            let key = value.key();
            let wide: u64 = key.into();
            let mut slot =
                ((wide ^ wide >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52) as usize % SLOTS;
            while slots[slot].0 != wide || slots[slot].1 == 0 {
                if slots[slot].1 == 0 {
                    if used.len() == MOST_COUNTED {
                        return None;
                    }
                    used.push((key, slot));
                    slots[slot].0 = wide;
                    break;
                }
                slot = (slot + 1) % SLOTS;
            }
            slots[slot].1 += 1;
        }
    }
    Some(
        used.into_iter()
            .map(|(key, slot)| (key, slots[slot].1))
            .collect(),
    )
}

/// A tally being written.
struct Runs<'t> {
    values: &'t mut [f64],
    starts: &'t mut [u32],
    len: usize,
    zeros: u32,
}

impl<'t> Runs<'t> {
    /// `sorted` holds nonzero values, whose key and count `read` gives.
    fn collect<T: Keyed, E: Copy>(
        mut self,
        sorted: &[E],
        read: impl Fn(E) -> (T::Key, u32),
    ) -> Tally<'t> {
        let split = sorted.partition_point(|&entry| T::from_key(read(entry).0).to_f64() < 0.0);
        let (negative, positive) = sorted.split_at(split);
        self.starts[0] = 0;
        self.extend::<T, E>(negative, &read);
        // Between negatives and positives, zero is listed even if no row has it.
        if self.zeros > 0 || negative.is_empty() == positive.is_empty() {
            self.values[self.len] = 0.0;
            self.starts[self.len + 1] = self.starts[self.len] + self.zeros;
            self.len += 1;
        }
        self.extend::<T, E>(positive, &read);
        Tally {
            values: &self.values[..self.len],
            starts: &self.starts[..=self.len],
        }
    }

    /// A value within a unit in the last place of the one before replaces it.
    fn extend<T: Keyed, E: Copy>(&mut self, sorted: &[E], read: &impl Fn(E) -> (T::Key, u32)) {
        let Some(&first) = sorted.first() else { return };
        let (mut last, mut rows, mut previous) =
            (self.len, self.starts[self.len], read(first).0.into());
        let (values, ends) = (&mut *self.values, &mut self.starts[1..]);
        for &entry in sorted {
            let (key, count) = read(entry);
            last += usize::from(key.into() - previous > T::NEIGHBOUR);
            (rows, previous) = (rows + count, key.into());
            (values[last], ends[last]) = (T::from_key(key).to_f64(), rows);
        }
        self.len = last + 1;
    }
}
