//! One leaf's histogram, from its rows to the search, across threads.

use super::accumulate::{Source, Tally};
use super::feed::{Feed, Listing, Stretch};
use super::merge::Merge;
use super::octet::{self, WIDTH};
use super::schedule::{Piece, Sharing};
use super::sums::CellBlock;
use super::{Backend, Cell, Gradients, Histogram, HistogramPart, Sums};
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
}

impl Backend {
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
        } = build;
        let layers = gradients.layers();
        let Backend {
            layout,
            shards,
            schedule,
            scratches,
            buffers,
            crew,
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
                    octet::dispatch(simd::level(), merge);
                }
                inspect(built, parent)
            }));
        };
        into.has_sums = true;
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
                let tallies = stints.iter().map(|stint| &stint.whole().tally);
                let mut jobs: Vec<_> = share_out(&mut scratches[0][0], tallies)
                    .zip(stints.iter().zip(buffers))
                    .map(|((_, scratch), (stint, buffer))| {
                        let parts = rest
                            .split_off_mut(..stint.whole().parts)
                            .unwrap_or_default();
                        (stint, scratch, parts, buffer)
                    })
                    .collect();
                crew.for_each(&mut jobs, |_, (stint, scratch, parts, buffer)| {
                    let mut parts = parts.iter_mut();
                    for Piece {
                        tally,
                        parts: count,
                    } in stint.pieces(rows.len)
                    {
                        let scratch = &mut scratch[..tally.blocks.len()];
                        let stretches = &[Stretch::new(rows, 0, 1)];
                        tally.sum(
                            &source,
                            Feed {
                                rows,
                                stretches,
                                own: 0,
                            },
                            None,
                            scratch,
                            buffer,
                        );
                        for part in parts.by_ref().take(*count) {
                            finish(
                                &[bytemuck::cast_slice(scratch)],
                                tally.blocks.start * WIDTH,
                                part,
                            );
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
                    crew.for_each(&mut jobs, |job, ((tally, scratch), buffer)| {
                        let feed = Feed {
                            rows,
                            stretches: &stretches[job % tallies.len() * row_groups..][..row_groups],
                            own: job / tallies.len(),
                        };
                        tally.sum(&source, feed, Some(parent), scratch, buffer);
                    });
                }
                let used = layers
                    .iter()
                    .flat_map(|&layer| &scratches[layer as usize][..row_groups]);
                let used: Vec<&[Cell]> =
                    used.map(|scratch| bytemuck::cast_slice(scratch)).collect();
                let mut parts = pair(into, parent);
                crew.for_each(&mut parts, |_, part| finish(&used, 0, part));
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
