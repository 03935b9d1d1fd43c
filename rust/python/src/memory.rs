//! Vectors whose size the user decides. They fail with an error where `Vec` would abort.

use leafwise_core::{Error, Result};

pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize) -> Result<()> {
    let bytes = more.saturating_mul(size_of::<T>());
    (values.try_reserve(more)).map_err(|_| Error::OutOfMemory { bytes })
}

/// Fails unless there is memory for the copies that converting `count` names or values takes.
pub(crate) fn expect_items(count: usize) -> Result<()> {
    const ITEM_BYTES: usize = 256;
    reserve(
        std::hint::black_box(&mut Vec::<[u8; ITEM_BYTES]>::new()),
        count,
    )
}

pub(crate) fn collected<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = Vec::new();
    reserve(&mut collected, values.len())?;
    collected.extend(values);
    Ok(collected)
}

pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    collected(std::iter::repeat_n(value, len))
}

pub(crate) fn push<T>(values: &mut Vec<T>, value: T) -> Result<()> {
    reserve(values, 1).map(|()| values.push(value))
}
