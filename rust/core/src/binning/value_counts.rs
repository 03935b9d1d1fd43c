//! The distinct values in one feature's sample, and how often each occurs.

use std::ops::Range;

use crate::data::ZERO_THRESHOLD;
use crate::sort::{Keyed, sort};
use crate::{Result, memory};

/// Slots in the hash table that counts a column of few values without sorting it.
const SLOTS: usize = 4096;
const MAX_COUNTED: usize = SLOTS / 4;
/// With up to this many values, comparing every row with each is quicker still.
const MAX_COMPARED: usize = 12;
const BLOCK: usize = 512;

/// Distinct values, ascending, with running counts.
#[derive(Clone, Copy)]
pub(super) struct ValueCounts<'t> {
    pub values: &'t [f64],
    /// A running total of rows: before each value, and then after the last.
    pub starts: &'t [u32],
}

impl<'t> ValueCounts<'t> {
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

    pub fn slice(&self, range: Range<usize>) -> ValueCounts<'t> {
        ValueCounts {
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
pub(super) struct ValueCounter {
    keys: Vec<u64>,
    slots: Vec<(u64, u32)>,
    output: Output,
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

/// What a sample holds besides its nonzero values.
#[derive(Clone, Copy)]
pub(super) struct SampleShape {
    pub rows: u32,
    /// Whether the rows that are not stored are NaN. Otherwise they are zero.
    pub absent_is_nan: bool,
    pub nan_is_zero: bool,
}

impl SampleShape {
    /// The rows that count as zero and as NaN, given how many are stored and what those are.
    fn zeros_and_nans(self, stored: u32, nonzero: u32, stored_nans: u32) -> (u32, u32) {
        let rows = self.rows.max(stored);
        let nans = match self {
            Self {
                nan_is_zero: true, ..
            } => 0,
            Self {
                absent_is_nan: true,
                ..
            } => stored_nans + rows - stored,
            _ => stored_nans,
        };
        (rows - nans - nonzero, nans)
    }
}

impl ValueCounter {
    /// Counts a sample whose stored values come in `parts`. Also gives the number of NaN.
    pub fn count<T: Keyed>(
        &mut self,
        parts: &[&[T]],
        shape: SampleShape,
    ) -> Result<(ValueCounts<'_>, u32)> {
        let stored: usize = parts.iter().map(|part| part.len()).sum();
        if stored >= SLOTS
            && let Some(mut counted) = count_few(parts, &mut self.slots)
        {
            let value = |entry: &(T::Key, u32)| T::from_key(entry.0).to_f64();
            let nan_entries = counted.iter().filter(|entry| value(entry).is_nan());
            let nans = nan_entries.map(|entry| entry.1).sum();
            counted.retain(|entry| is_nonzero(value(entry)));
            counted.sort_unstable();
            let nonzero = counted.iter().map(|entry| entry.1).sum();
            let (zeros, nans) = shape.zeros_and_nans(stored as u32, nonzero, nans);
            return Ok((
                self.output.write::<T, _>(&counted, zeros, |entry| entry)?,
                nans,
            ));
        }
        grow(
            &mut self.keys,
            (2 * stored * size_of::<T::Key>()).div_ceil(8),
        )?;
        let (keys, spare) = bytemuck::cast_slice_mut(&mut self.keys).split_at_mut(stored);
        let (mut nonzero, mut nans) = (0, 0);
        for values in parts.iter().flat_map(|part| part.chunks(BLOCK)) {
            let (kept, missing) = nonzero_keys(values, &mut keys[nonzero..][..values.len()]);
            (nonzero, nans) = (nonzero + kept, nans + missing);
        }
        let sorted = sort(&mut keys[..nonzero], &mut spare[..nonzero]);
        let (zeros, nans) = shape.zeros_and_nans(stored as u32, nonzero as u32, nans);
        Ok((
            self.output.write::<T, _>(sorted, zeros, |key| (key, 1))?,
            nans,
        ))
    }

    /// As [`ValueCounter::count`], in single precision, for values that each stand for several rows.
    pub fn count_weighted(
        &mut self,
        cells: &[(f64, u32)],
        shape: SampleShape,
    ) -> Result<(ValueCounts<'_>, u32)> {
        grow(&mut self.keys, 2 * cells.len())?;
        let (keys, spare) = self.keys.split_at_mut(cells.len());
        let (mut len, mut stored, mut nonzero, mut nans) = (0, 0, 0, 0);
        for &(value, count) in cells {
            stored += count;
            if value.is_nan() {
                nans += count;
            } else if is_nonzero(value) {
                // The count goes in the low half, so one sort moves both.
                keys[len] = u64::from((value as f32).key()) << 32 | u64::from(count);
                (len, nonzero) = (len + 1, nonzero + count);
            }
        }
        let (zeros, nans) = shape.zeros_and_nans(stored, nonzero, nans);
        let sorted = sort(&mut keys[..len], &mut spare[..len]);
        let unpack = |key: u64| ((key >> 32) as u32, key as u32);
        Ok((self.output.write::<f32, _>(sorted, zeros, unpack)?, nans))
    }
}

/// Puts the keys of the nonzero values first in `keys`. Gives their number, and that of the NaN.
fn nonzero_keys<T: Keyed>(values: &[T], keys: &mut [T::Key]) -> (usize, u32) {
    // The keys are our own copy. The user's values could change under us, in another thread.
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
fn count_known<T: Keyed>(values: &[T], known: &[(T::Key, usize)]) -> Option<[u32; MAX_COMPARED]> {
    if known.len() > MAX_COMPARED {
        return None;
    }
    let mut counts = [0; MAX_COMPARED];
    crate::vectorised! {
        for (count, &(key, _)) in counts.iter_mut().zip(known) {
            *count = values.iter().map(|value| u32::from(value.key() == key)).sum();
        }
    }
    (counts.iter().sum::<u32>() as usize == values.len()).then_some(counts)
}

/// Each distinct key with its count, unless there are many.
fn count_few<T: Keyed>(parts: &[&[T]], slots: &mut Vec<(u64, u32)>) -> Option<Vec<(T::Key, u32)>> {
    slots.clear();
    slots.resize(SLOTS, (0, 0));
    let slots: &mut [(u64, u32); SLOTS] = slots.as_mut_slice().try_into().ok()?;
    let mut used = Vec::new();
    for values in parts.iter().flat_map(|part| part.chunks(BLOCK)) {
        if let Some(counts) = count_known(values, &used) {
            for (&(_, slot), count) in used.iter().zip(counts) {
                slots[slot].1 += count;
            }
            continue;
        }
        for value in values {
            let key = value.key();
            let wide: u64 = key.into();
            let mut slot =
                ((wide ^ wide >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52) as usize % SLOTS;
            while slots[slot].0 != wide || slots[slot].1 == 0 {
                if slots[slot].1 == 0 {
                    if used.len() == MAX_COUNTED {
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
    let with_count = |(key, slot): (T::Key, usize)| (key, slots[slot].1);
    Some(used.into_iter().map(with_count).collect())
}

/// The storage behind a [`ValueCounts`].
#[derive(Default)]
struct Output {
    values: Vec<f64>,
    starts: Vec<u32>,
    len: usize,
}

impl Output {
    /// `sorted` holds the nonzero values, whose key and count `read` gives.
    fn write<T: Keyed, E: Copy>(
        &mut self,
        sorted: &[E],
        zeros: u32,
        read: impl Fn(E) -> (T::Key, u32),
    ) -> Result<ValueCounts<'_>> {
        // Rounded up, so that the buffers seldom grow again.
        let room = (sorted.len() + 2).next_power_of_two();
        grow(&mut self.values, room)?;
        grow(&mut self.starts, room)?;
        let split = sorted.partition_point(|&entry| T::from_key(read(entry).0).to_f64() < 0.0);
        let (negative, positive) = sorted.split_at(split);
        (self.len, self.starts[0]) = (0, 0);
        self.extend::<T, E>(negative, &read);
        // Between negatives and positives, zero is listed even if no row has it.
        if zeros > 0 || negative.is_empty() == positive.is_empty() {
            self.values[self.len] = 0.0;
            self.starts[self.len + 1] = self.starts[self.len] + zeros;
            self.len += 1;
        }
        self.extend::<T, E>(positive, &read);
        let (values, starts) = (&self.values[..self.len], &self.starts[..=self.len]);
        Ok(ValueCounts { values, starts })
    }

    /// As in LightGBM, two neighbouring doubles count as one value, the greater.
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
