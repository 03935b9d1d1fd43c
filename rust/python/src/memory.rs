//! Vectors whose size the user decides. They fail with an error where `Vec` would abort.

use leafwise_core::Result;
pub(crate) use leafwise_core::memory::*;

/// Fails unless there is memory for the copies that converting `count` names or values takes.
pub(crate) fn expect_items(count: usize) -> Result<()> {
    const ITEM_BYTES: usize = 256;
    expect(count, ITEM_BYTES)
}
