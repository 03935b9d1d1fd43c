//! Which lanes of a panel are summed together.
//!
//! A pass adds each row to a few lanes, whose cells then stay in the first-level cache. Rows that
//! follow each other often add to the same cell, and each such add waits for the one before. Many
//! lanes hide that wait, so passes are kept as full as possible.

use super::codes::{GROUP_LANES, Group, SWEEP_GROUPS};
use super::layout::{Lane, Panel};
use crate::simd::Level;

/// A pass of this many cells fits the cache beside a block's codes and values.
const CACHED_CELLS: usize = 2048;

/// A lane, and its first cell.
pub type Placed = (Lane, usize);

/// The lanes of one group, or of a full one and the next.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub lanes: usize,
    /// Its first group's place in the sweep.
    pub group: usize,
    /// The cell from which its codes count.
    pub first_cell: usize,
}

/// Passes whose codes are read from a panel's records at once.
#[derive(Debug)]
pub struct Sweep {
    pub panel: usize,
    pub groups: Vec<Group>,
    pub passes: Vec<Pass>,
}

/// The sweeps for the lanes in use in one panel.
pub fn plan(mut lanes: &[Placed], panels: &[Panel], level: Level) -> Vec<Sweep> {
    let even_share = |left: usize, most: usize| left.div_ceil(left.div_ceil(most));
    let are_few = lanes.len() <= 2 * GROUP_LANES;
    let mut sweeps: Vec<Sweep> = Vec::new();
    while let Some(&(Lane { panel, .. }, first_cell)) = lanes.first() {
        let double = &lanes[..even_share(lanes.len(), 2 * GROUP_LANES)];
        let cells: usize = double.iter().map(|(lane, _)| lane.num_codes).sum();
        let wanted = match are_few || cells <= CACHED_CELLS {
            true => double,
            false => &lanes[..even_share(lanes.len(), GROUP_LANES)],
        };
        let first = Group::of(wanted, &panels[panel], first_cell, level);
        let second = Group::of(&wanted[first.lanes..], &panels[panel], first_cell, level);
        let groups = match first.lanes == GROUP_LANES && second.lanes > 0 {
            true => &[first, second][..],
            false => &[first],
        };
        let has_room = |sweep: &Sweep| sweep.groups.len() + groups.len() <= SWEEP_GROUPS;
        if !sweeps.last().is_some_and(has_room) {
            sweeps.push(Sweep {
                panel,
                groups: Vec::new(),
                passes: Vec::new(),
            });
        }
        let (last, taken) = (sweeps.len() - 1, groups.iter().map(|g| g.lanes).sum());
        let sweep = &mut sweeps[last];
        sweep.passes.push(Pass {
            lanes: taken,
            group: sweep.groups.len(),
            first_cell,
        });
        sweep.groups.extend(groups);
        lanes = &lanes[taken..];
    }
    sweeps
}
