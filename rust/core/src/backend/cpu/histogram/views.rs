//! A histogram's features, as the split search reads them.

use super::feature_block::FeatureBlock;
use super::pairs::PairX8;
use crate::simd::WIDTH;
use crate::tree::{GradientPair, Layer, Sums};

/// Is shown each feature of a histogram, and says whether the leaf's descendants still need it.
pub trait Visitor<'a> {
    /// Returns whether to keep the feature.
    fn single(&mut self, feature: u32, histogram: FeatureHistogram<'a>) -> bool;
    /// Takes a bit for each feature that has been kept so far, and returns those to keep.
    fn block(&mut self, histogram: BlockHistogram<'a>, kept: u8) -> u8;
}

/// A block's running sums. They leave out missing bins, and stay constant past a feature's last
/// bin.
#[derive(Clone, Copy)]
pub struct BlockHistogram<'a> {
    pub block: &'a FeatureBlock,
    pub vectors: &'a [PairX8],
}

impl BlockHistogram<'_> {
    /// Copies the feature at `lane` into `buffer`.
    pub fn extract(
        self,
        lane: usize,
        num_bins: u32,
        buffer: &mut Vec<PairX8>,
    ) -> FeatureHistogram<'_> {
        let len = (num_bins as usize).div_ceil(WIDTH);
        buffer.resize(len.max(buffer.len()), PairX8::default());
        let (runs, rest) = self.vectors.as_chunks::<WIDTH>();
        let (lane, last) = (lane % WIDTH, &self.vectors[self.vectors.len() - 1]);
        for (index, out) in buffer[..len].iter_mut().enumerate() {
            if let Some(run) = runs.get(index) {
                (0..WIDTH).for_each(|bin| out.set(bin, run[bin].get(lane)));
            } else {
                let rest = if index == runs.len() { rest } else { &[] };
                (0..WIDTH).for_each(|bin| out.set(bin, rest.get(bin).unwrap_or(last).get(lane)));
            }
        }
        FeatureHistogram::new(&buffer[..len], len, &[Layer::Main])
    }
}

/// One feature's running sums. They leave out the missing bin, and go on past the last bin to the
/// end of a vector.
#[derive(Clone, Copy)]
pub struct FeatureHistogram<'a> {
    vectors: &'a [PairX8],
    len: usize,
    layers: &'static [Layer],
}

impl<'a> FeatureHistogram<'a> {
    /// `vectors` has `len` for each layer.
    #[inline(always)]
    pub(super) fn new(vectors: &'a [PairX8], len: usize, layers: &'static [Layer]) -> Self {
        FeatureHistogram {
            vectors,
            len,
            layers,
        }
    }

    #[inline(always)]
    pub fn main(&self) -> &'a [PairX8] {
        &self.vectors[..self.len]
    }

    #[inline(always)]
    pub fn layer(&self, layer: Layer) -> Option<&'a [PairX8]> {
        let position = match (layer, self.layers) {
            (Layer::Main, _) => 0,
            (Layer::Remainder, [_, Layer::Remainder, ..]) => 1,
            (Layer::Rows, [before @ .., Layer::Rows]) => before.len(),
            _ => return None,
        };
        Some(&self.vectors[position * self.len..][..self.len])
    }

    /// The sums over the bins up to and including `bin`.
    #[inline(always)]
    pub fn up_to(&self, bin: usize) -> Sums {
        let mut sums = Sums::default();
        sums.0[0] = self.vectors[bin / WIDTH].get(bin % WIDTH);
        for (index, &layer) in self.layers.iter().enumerate().skip(1) {
            sums.0[layer as usize] = self.vectors[index * self.len + bin / WIDTH].get(bin % WIDTH);
        }
        sums
    }

    /// Running sums over `count` bins in another order, written in `buffer`.
    #[inline(always)]
    pub fn reordered<'b>(
        &self,
        count: usize,
        bin_at: impl Fn(usize) -> usize,
        buffer: &'b mut Vec<PairX8>,
    ) -> FeatureHistogram<'b> {
        let (len, layers) = (count.div_ceil(WIDTH), self.layers);
        buffer.resize(buffer.len().max(len * layers.len()), PairX8::default());
        for (layer, out) in self.vectors.chunks(self.len).zip(buffer.chunks_mut(len)) {
            let up_to = |bin: usize| layer[bin / WIDTH].get(bin % WIDTH);
            let mut sums = GradientPair::ZERO;
            for rank in 0..len * WIDTH {
                if rank < count {
                    let bin = bin_at(rank);
                    sums += up_to(bin) - bin.checked_sub(1).map_or(GradientPair::ZERO, up_to);
                }
                out[rank / WIDTH].set(rank % WIDTH, sums);
            }
        }
        FeatureHistogram::new(&buffer[..len * layers.len()], len, layers)
    }

    /// The sums over all bins but the missing one.
    #[inline(always)]
    pub fn present(&self) -> Sums {
        self.up_to(self.len * WIDTH - 1)
    }

    #[inline(always)]
    pub fn bin(&self, bin: usize) -> Sums {
        match bin {
            0 => self.up_to(0),
            _ => self.up_to(bin) - self.up_to(bin - 1),
        }
    }
}
