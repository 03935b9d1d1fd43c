//! Row-sized working buffers for losses and metrics, which fail with an error when memory is short.

use crate::{Error, Result, memory};

pub(crate) fn collected<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = memory::with_capacity(values.len())?;
    collected.extend(values);
    Ok(collected)
}

pub(crate) fn joined<T: Clone>(parts: &[&[T]]) -> Result<Vec<T>> {
    let mut values = memory::with_capacity(parts.iter().map(|part| part.len()).sum())?;
    parts.iter().for_each(|part| values.extend_from_slice(part));
    Ok(values)
}

/// Makes room for `more` values.
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = values
        .len()
        .saturating_add(more)
        .saturating_mul(size_of::<T>());
    values
        .try_reserve(more)
        .map_err(|_| Error::OutOfMemory { bytes })
}
