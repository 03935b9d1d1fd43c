//! One leaf's histogram, from its rows to the search, across threads.

use std::cell::RefCell;

use super::accumulate::{Source, Tally};
use super::feed::{Feed, Listing, Stretch};
use super::merge::Merge;
use super::schedule::{Piece, Sharing};
use super::sums::CellBlock;
use super::{Backend, Cell, Gradients, Histogram, HistogramPart, Step, Sums};
use crate::simd::WIDTH;
use crate::{Result, memory, simd};

/// A leaf whose histogram is to be summed from its rows.
pub struct Build<'a> {
    pub leaf: usize,
    pub totals: &'a Sums,
    pub into: &'a mut Histogram,
    /// Names the features to sum.
    pub parent: &'a mut Histogram,
    /// Whether to take the sums off the parent's, which leaves the sibling's.
    pub subtract: bool,
    /// Whether `into` keeps its sums once they have been inspected.
    pub keeps_sums: bool,
}

thread_local! {
    /// Room for sums that are not kept. It stays in the thread's cache.
    static PASSING_ROOM: RefCell<Vec<Step>> = const { RefCell::new(Vec::new()) };
}

impl Backend {
    /// Whether storing a leaf's histogram is likely to take less time than doing without it.
    pub fn is_worth_keeping(&self, leaf: usize) -> bool {
        self.schedule.is_worth_keeping(self.count(leaf))
    }

    /// Sums a leaf's histogram. While each part is still in its thread's cache, calls
    /// `inspect(the leaf's part, the parent's part)` there, and returns the results.
    pub fn build<R: Send>(
        &mut self,
        gradients: &Gradients<'_>,
        build: Build<'_>,
        inspect: impl Fn(&mut HistogramPart, &mut HistogramPart) -> R + Sync,
    ) -> Result<Vec<R>> {
        let Build {
            leaf,
            totals,
            into,
            parent,
            subtract,
            keeps_sums,
        } = build;
        let layers = gradients.layers();
        let Backend {
            layout,
            shards,
            schedule,
            scratches,
            buffers,
            pool,
            ..
        } = self;
        let layout = &**layout;
        let rows = &Listing::new(shards.iter().flat_map(|shard| shard.rows(leaf)));
        let sharing = schedule.share(layout, rows.len, layers.len());
        let (row_groups, tallies) = match sharing {
            Sharing::Stints(stints) => (1, stints.len()),
            Sharing::Groups(count, tallies) => (count, tallies.len()),
        };
        if buffers.len() < row_groups * tallies {
            *buffers = memory::zeroed(row_groups * tallies)?;
        }
        for &layer in layers {
            while scratches[layer as usize].len() < row_groups {
                scratches[layer as usize].push(memory::zeroed(layout.num_blocks())?);
            }
        }
        let finish = |scratches: &[&[Cell]], first_cell: usize, part: &mut Part<'_, R>| {
            let Part {
                built,
                parent,
                result,
            } = part;
            let lend_room = |built: &mut HistogramPart| {
                if !keeps_sums {
                    PASSING_ROOM.with_borrow_mut(|room| built.swap_room(room));
                }
            };
            lend_room(built);
            *result = Some(built.shape_like(parent, layers.len()).map(|()| {
                for (layer, scratches) in scratches.chunks(row_groups).enumerate() {
                    let (slots, total) = (&layout.slots, totals.layer(layers[layer]));
                    let parent = subtract.then_some(&mut **parent);
                    let merge = Merge {
                        scratches,
                        first_cell,
                        slots,
                        layer,
                        total,
                        built,
                        parent,
                    };
                    simd::dispatch(simd::level(), merge);
                }
                inspect(built, parent)
            }));
            lend_room(built);
        };
        into.has_sums = keeps_sums;
        into.parts
            .resize_with(parent.parts.len(), HistogramPart::default);

        let parts = match sharing {
            Sharing::Stints(stints) => {
                let source = Source {
                    layout,
                    gradients,
                    layer: layers[0],
                };
                let mut parts = pair(into, parent);
                let mut rest = parts.as_mut_slice();
                let mut room = scratches[0][0].as_mut_slice();
                let mut jobs: Vec<_> = (stints.iter().zip(buffers))
                    .map(|(stint, buffer)| {
                        let blocks = stint.iter().map(|piece| piece.tally.blocks.len()).max();
                        let scratch = room.split_off_mut(..blocks.unwrap_or(0));
                        let parts = rest.split_off_mut(..stint.iter().map(|p| p.parts).sum());
                        (
                            stint,
                            scratch.unwrap_or_default(),
                            parts.unwrap_or_default(),
                            buffer,
                        )
                    })
                    .collect();
                pool.for_each(&mut jobs, |_, (stint, scratch, parts, buffer)| {
                    let mut rest = &mut **parts;
                    for Piece { tally, parts } in *stint {
                        let parts = rest.split_off_mut(..*parts).unwrap_or_default();
                        let scratch = &mut scratch[..tally.blocks.len()];
                        let feed = Feed {
                            rows,
                            stretches: &[Stretch::new(rows, 0, 1)],
                            own: 0,
                        };
                        let wanted = parts.iter().map(|part| &*part.parent);
                        tally.sum(&source, feed, wanted, scratch, buffer);
                        let scratches = &[bytemuck::cast_slice(scratch)];
                        for part in parts {
                            finish(scratches, tally.blocks.start * WIDTH, part);
                        }
                    }
                });
                parts
            }
            Sharing::Groups(_, tallies) => {
                for &layer in layers {
                    let groups = scratches[layer as usize][..row_groups].iter_mut();
                    let mut jobs: Vec<_> = groups
                        .flat_map(|scratch| share_out(scratch, tallies.iter()))
                        .zip(&mut *buffers)
                        .collect();
                    let source = Source {
                        layout,
                        gradients,
                        layer,
                    };
                    let stretch = |index| Stretch::new(rows, index % row_groups, row_groups);
                    let stretches: Vec<_> = (0..jobs.len()).map(stretch).collect();
                    pool.for_each(&mut jobs, |job, ((tally, scratch), buffer)| {
                        let feed = Feed {
                            rows,
                            stretches: &stretches[job % tallies.len() * row_groups..][..row_groups],
                            own: job / tallies.len(),
                        };
                        tally.sum(&source, feed, parent.parts.iter(), scratch, buffer);
                    });
                }
                let used = layers
                    .iter()
                    .flat_map(|&layer| &scratches[layer as usize][..row_groups]);
                let used: Vec<&[Cell]> =
                    used.map(|scratch| bytemuck::cast_slice(scratch)).collect();
                let mut parts = pair(into, parent);
                pool.for_each(&mut parts, |_, part| finish(&used, 0, part));
                parts
            }
        };
        parts.into_iter().filter_map(|part| part.result).collect()
    }
}

/// Neighbours are written by different threads, so none shares a cache line.
#[repr(align(64))]
struct Part<'a, R> {
    built: &'a mut HistogramPart,
    parent: &'a mut HistogramPart,
    result: Option<Result<R>>,
}

fn pair<'a, R>(built: &'a mut Histogram, parent: &'a mut Histogram) -> Vec<Part<'a, R>> {
    let pairs = built.parts.iter_mut().zip(&mut parent.parts);
    pairs
        .map(|(built, parent)| Part {
            built,
            parent,
            result: None,
        })
        .collect()
}

/// Gives each tally its own blocks of a scratch histogram.
fn share_out<'a>(
    mut scratch: &'a mut [CellBlock],
    tallies: impl Iterator<Item = &'a Tally>,
) -> impl Iterator<Item = (&'a Tally, &'a mut [CellBlock])> {
    let mut taken = 0;
    tallies.map(move |tally| {
        let rest = &mut std::mem::take(&mut scratch)[tally.blocks.start - taken..];
        let own;
        (own, scratch) = rest.split_at_mut(tally.blocks.len());
        taken = tally.blocks.end;
        (tally, own)
    })
}
