//! Allocations whose size the user's input decides. They fail with an error instead of aborting.

use bytemuck::Zeroable;

use crate::{Error, Result};

/// `expect` checks nothing below this many bytes, since any other allocation could fail too.
const SMALL: usize = 1 << 17;
/// The bytes of growth between two checks, and how many times that must be free.
const GROWTH_STEP: usize = 1 << 18;
const GROWTH_MARGIN: usize = 16;
/// The bytes of a column whose small pages all fit the processor's first cache of addresses.
const SHORT_COLUMN: usize = 1 << 18;

fn out_of_memory<T>(len: usize) -> Error {
    Error::OutOfMemory {
        bytes: len.saturating_mul(size_of::<T>()),
    }
}

/// `len` zeros. Large buffers take no memory until they are written.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    zeroed_in_small_pages(len).inspect(|values| prefer_huge_pages(values))
}

fn zeroed_in_small_pages<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

/// Zeros for `outputs` columns of `rows`. Rows are gathered from one column at a time, so short
/// columns gain nothing from huge pages, which can take a virtual machine longer to provide.
pub(crate) fn zeroed_columns<T: Zeroable>(rows: usize, outputs: usize) -> Result<Vec<T>> {
    let len = rows.saturating_mul(outputs);
    match rows.saturating_mul(size_of::<T>()) < SHORT_COLUMN {
        true => zeroed_in_small_pages(len),
        false => zeroed(len),
    }
}

/// [`Vec::with_capacity`], with an error in place of an abort.
pub fn with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(capacity)
        .map_err(|_| out_of_memory::<T>(capacity))?;
    prefer_huge_pages(&values);
    Ok(values)
}

/// `len` copies of a value.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut values = with_capacity(len)?;
    values.resize(len, value);
    Ok(values)
}

/// A copy of a slice.
pub fn copied<T: Clone>(source: &[T]) -> Result<Vec<T>> {
    joined(&[source])
}

/// An iterator's values.
pub fn collected<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = with_capacity(values.len())?;
    collected.extend(values);
    Ok(collected)
}

/// The parts, one after another.
pub fn joined<T: Clone>(parts: &[&[T]]) -> Result<Vec<T>> {
    let mut values = with_capacity(parts.iter().map(|part| part.len()).sum())?;
    parts.iter().for_each(|part| values.extend_from_slice(part));
    Ok(values)
}

/// [`Vec::reserve`], with an error in place of an abort.
pub fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    let len = values.len().saturating_add(more);
    values
        .try_reserve(more)
        .map_err(|_| out_of_memory::<T>(len))
}

/// [`Vec::push`], with an error in place of an abort.
pub fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    reserve(values, 1).map(|()| values.push(value))
}

/// [`Vec::extend`], with an error in place of an abort.
pub fn extend<T>(values: &mut Vec<T>, more: impl ExactSizeIterator<Item = T>) -> Result<()> {
    reserve(values, more.len()).map(|()| values.extend(more))
}

/// As [`collected`], for values whose count is not known beforehand.
pub fn gathered<T>(mut values: impl Iterator<Item = T>) -> Result<Vec<T>> {
    let mut gathered = Vec::new();
    values.try_for_each(|value| push(&mut gathered, value))?;
    Ok(gathered)
}

/// Fails unless `count` records of `bytes` each could be allocated now. Call it before work whose
/// own allocations cannot be checked, because they are many and small or inside a library.
pub fn expect(count: usize, bytes: usize) -> Result<()> {
    match count.saturating_mul(bytes) {
        ..SMALL => Ok(()),
        total => with_capacity::<u8>(total).map(|trial| drop(std::hint::black_box(trial))),
    }
}

/// Guards a collection that grows by many small allocations. Call it for record number `index`,
/// which takes about `bytes`. Now and then it checks that several times the growth until the next
/// check would fit.
pub(crate) fn expect_growth(index: usize, bytes: usize) -> Result<()> {
    let period = (GROWTH_STEP / bytes.max(1)).next_power_of_two();
    match index % period == period - 1 {
        true => expect(GROWTH_MARGIN, bytes.max(GROWTH_STEP)),
        false => Ok(()),
    }
}

/// Gathering scattered rows is bound by address translation unless pages are large.
#[cfg(target_os = "linux")]
fn prefer_huge_pages<T>(values: &Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let address = values.as_ptr() as usize;
    let start = address.next_multiple_of(HUGE_PAGE);
    let end = (address + values.capacity() * size_of::<T>()) / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        // SAFETY: the range lies inside the vector's allocation, and the advice changes no byte.
        unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages<T>(_: &[T]) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_sizes_are_errors() {
        assert!(matches!(
            zeroed::<u64>(usize::MAX / 16),
            Err(Error::OutOfMemory { .. })
        ));
        assert!(matches!(
            filled(1u64, usize::MAX),
            Err(Error::OutOfMemory { .. })
        ));
    }
}
