//! A histogram's features, as the split search reads them.

use super::bunch::Bunch;
use super::histogram::Step;
use super::sums::{Cell, Layer, Sums};
use crate::simd::WIDTH;

pub trait Visitor<'a> {
    /// Returns whether to keep the feature.
    fn single(&mut self, feature: u32, histogram: FeatureHistogram<'a>) -> bool;
    /// Takes a bit for each feature that has been kept so far, and returns those to keep.
    fn bunch(&mut self, histogram: BunchHistogram<'a>, kept: u8) -> u8;
}

/// A bunch's running sums. They leave out missing bins, and stay level past a feature's last bin.
#[derive(Clone, Copy)]
pub struct BunchHistogram<'a> {
    pub bunch: &'a Bunch,
    pub steps: &'a [Step],
}

impl BunchHistogram<'_> {
    /// Copies the feature at `place` into `room`.
    pub fn extract(
        self,
        place: usize,
        num_bins: u32,
        room: &mut Vec<Step>,
    ) -> FeatureHistogram<'_> {
        let len = (num_bins as usize).div_ceil(WIDTH);
        room.resize(len.max(room.len()), Step::default());
        extract(self.steps, place % WIDTH, &mut room[..len]);
        FeatureHistogram {
            steps: &room[..len],
            len,
            layers: &[Layer::Coarse],
        }
    }
}

/// One feature's running sums. They leave out the missing bin, and go on past the last bin to the
/// end of a step.
#[derive(Clone, Copy)]
pub struct FeatureHistogram<'a> {
    pub(super) steps: &'a [Step],
    pub(super) len: usize,
    pub(super) layers: &'static [Layer],
}

impl<'a> FeatureHistogram<'a> {
    #[inline(always)]
    pub fn coarse(&self) -> &'a [Step] {
        &self.steps[..self.len]
    }

    #[inline(always)]
    pub fn layer(&self, layer: Layer) -> Option<&'a [Step]> {
        let position = match (layer, self.layers) {
            (Layer::Coarse, _) => 0,
            (Layer::Fine, [_, Layer::Fine, ..]) => 1,
            (Layer::Rows, [before @ .., Layer::Rows]) => before.len(),
            _ => return None,
        };
        Some(&self.steps[position * self.len..][..self.len])
    }

    /// The sums over the bins up to and including `bin`.
    #[inline(always)]
    pub fn up_to(&self, bin: usize) -> Sums {
        if let [_] = self.layers {
            let coarse = self.steps[bin / WIDTH].get(bin % WIDTH);
            return Sums([coarse, Cell::default(), Cell::default()]);
        }
        let cell = |steps: Option<&[Step]>| {
            steps.map_or(Cell::default(), |steps| steps[bin / WIDTH].get(bin % WIDTH))
        };
        Sums([
            cell(Some(self.coarse())),
            cell(self.layer(Layer::Fine)),
            cell(self.layer(Layer::Rows)),
        ])
    }

    /// Running sums over `count` bins in another order, written in `room`.
    #[inline(always)]
    pub fn reordered<'b>(
        &self,
        count: usize,
        bin_at: impl Fn(usize) -> usize,
        room: &'b mut Vec<Step>,
    ) -> FeatureHistogram<'b> {
        let (len, layers) = (count.div_ceil(WIDTH), self.layers);
        room.resize(room.len().max(len * layers.len()), Step::default());
        for (layer, out) in self.steps.chunks(self.len).zip(room.chunks_mut(len)) {
            let up_to = |bin: usize| layer[bin / WIDTH].get(bin % WIDTH);
            let mut sums = Cell::default();
            for rank in 0..len * WIDTH {
                if rank < count {
                    let bin = bin_at(rank);
                    sums += up_to(bin) - bin.checked_sub(1).map_or(Cell::default(), up_to);
                }
                out[rank / WIDTH].set(rank % WIDTH, sums);
            }
        }
        FeatureHistogram {
            steps: &room[..len * layers.len()],
            len,
            layers,
        }
    }

    /// The sums over all bins but the missing one.
    #[inline(always)]
    pub fn present(&self) -> Sums {
        self.up_to(self.len * WIDTH - 1)
    }

    #[inline(always)]
    pub fn bin(&self, bin: usize) -> Sums {
        if bin == 0 {
            self.up_to(0)
        } else {
            self.up_to(bin) - self.up_to(bin - 1)
        }
    }
}

/// Rewrites one place of a bunch's steps as those of a feature on its own.
fn extract(steps: &[Step], place: usize, out: &mut [Step]) {
    let (runs, rest) = steps.as_chunks::<WIDTH>();
    let last = steps[steps.len() - 1].get(place);
    for (index, out) in out.iter_mut().enumerate() {
        match runs.get(index) {
            Some(run) => (0..WIDTH).for_each(|bin| out.set(bin, run[bin].get(place))),
            None => {
                let rest = if index == runs.len() { rest } else { &[] };
                let sums = |bin: usize| rest.get(bin).map_or(last, |step| step.get(place));
                (0..WIDTH).for_each(|bin| out.set(bin, sums(bin)));
            }
        }
    }
}
