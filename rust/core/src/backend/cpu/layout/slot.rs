//! Where each feature's cells lie in a scratch histogram.

use crate::simd::WIDTH;

#[derive(Clone, Debug, Default)]
pub struct Slot {
    pub first_cell: usize,
    pub num_bins: u32,
    pub is_categorical: bool,
    /// The bin of missing values, if splits learn a direction for it.
    pub missing_bin: Option<u32>,
    /// The default bin, if a sparse group or a bundle does not store it. Its sums are what the
    /// other bins leave of the leaf's.
    pub omitted_bin: Option<u32>,
}

impl Slot {
    /// How many vectors of eight its bins take.
    pub fn vectors(&self) -> usize {
        (self.num_bins as usize).div_ceil(WIDTH)
    }

    /// Running sums leave out the missing bin. They end before it if it is the last.
    pub fn end(&self) -> u32 {
        self.num_bins - u32::from(self.missing_bin == Some(self.num_bins - 1))
    }

    /// The missing bin, if it is not the last.
    pub fn gap(&self) -> Option<u32> {
        self.missing_bin.filter(|&bin| bin + 1 != self.num_bins)
    }

    /// The omitted bin, unless running sums leave it out anyway.
    pub fn omitted_present_bin(&self) -> Option<u32> {
        self.omitted_bin
            .filter(|&bin| Some(bin) != self.missing_bin)
    }
}
