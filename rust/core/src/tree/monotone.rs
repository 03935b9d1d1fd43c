//! Monotone constraints.
//!
//! Two leaves are *ordered* when a split on a constrained feature parts them and some row could
//! pass from one to the other by changing that feature alone. A tree is monotone exactly when
//! every ordered pair of outputs is in order. The methods differ in how they keep it so:
//!
//! - `basic` walls the two sides of such a split off at the midpoint of their outputs;
//! - `intermediate` bounds a leaf by every output that its ordered neighbours have had;
//! - `advanced` bounds each would-be child by the present outputs of its own neighbours.

use super::gain::Bounds;
use super::search::Feature;
use super::split::{ChildBounds, Cut, Split};
use crate::backend::{BinTree, Fork, Route};
use crate::params::MonotoneMethod;
use crate::simd::{F64Array, Real, WIDTH};

/// The bins of one numerical feature that reach a leaf.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    feature: u32,
    first: u32,
    last: u32,
    /// Missing values ignore the order of bins, so leaves far apart can share them.
    has_missing: bool,
}

impl Span {
    fn meets(&self, other: &Span) -> bool {
        self.first.max(other.first) <= self.last.min(other.last)
            || (self.has_missing && other.has_missing)
    }
}

#[derive(Clone, Copy, Debug)]
struct Neighbour {
    leaf: usize,
    /// The constrained feature that parts the two.
    feature: u32,
    /// Whether the neighbour's output must be the greater.
    is_above: bool,
}

impl Neighbour {
    fn bounds(&self, output: f64) -> Bounds {
        match self.is_above {
            true => Bounds {
                max: output,
                ..Bounds::OPEN
            },
            false => Bounds {
                min: output,
                ..Bounds::OPEN
            },
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Region {
    /// Only the features that the leaf's path has split on. Categorical splits are left out,
    /// which can only add ordered pairs.
    spans: Vec<Span>,
    neighbours: Vec<Neighbour>,
}

impl Region {
    fn span(&self, feature: &Feature) -> Span {
        let whole = Span {
            feature: feature.position,
            first: 0,
            last: u32::MAX,
            has_missing: feature.missing_bin.is_some(),
        };
        *self
            .spans
            .iter()
            .find(|span| span.feature == feature.position)
            .unwrap_or(&whole)
    }
}

/// The ordered pairs of a growing tree's leaves.
#[derive(Debug)]
struct Order {
    regions: Vec<Region>,
}

impl Order {
    fn new() -> Self {
        Order {
            regions: vec![Region::default()],
        }
    }

    /// Splits `leaf`, giving its right side the next index. Splits by category or by raw value have no threshold.
    fn split(&mut self, leaf: usize, feature: &Feature, threshold: Option<(u32, bool)>) {
        let parent = std::mem::take(&mut self.regions[leaf]);
        let children = [leaf, self.regions.len()];
        self.regions.push(Region::default());
        for neighbour in &parent.neighbours {
            self.regions[neighbour.leaf]
                .neighbours
                .retain(|other| other.leaf != leaf);
        }
        for (child, is_left) in children.into_iter().zip([true, false]) {
            let mut span = parent.span(feature);
            if let Some((bin, missing_left)) = threshold {
                match is_left {
                    true => span.last = span.last.min(bin),
                    false => span.first = span.first.max(bin + 1),
                }
                span.has_missing &= missing_left == is_left;
            }
            let others = parent
                .spans
                .iter()
                .filter(|other| other.feature != span.feature);
            self.regions[child].spans = others.copied().chain([span]).collect();
            for &neighbour in &parent.neighbours {
                let theirs = self.regions[neighbour.leaf].span(feature);
                if neighbour.feature == span.feature || span.meets(&theirs) {
                    self.link(child, neighbour);
                }
            }
        }
        if feature.direction != 0 {
            let is_above = feature.direction > 0;
            self.link(
                leaf,
                Neighbour {
                    leaf: children[1],
                    feature: feature.position,
                    is_above,
                },
            );
        }
    }

    fn link(&mut self, leaf: usize, neighbour: Neighbour) {
        self.regions[leaf].neighbours.push(neighbour);
        let back = Neighbour {
            leaf,
            is_above: !neighbour.is_above,
            ..neighbour
        };
        self.regions[neighbour.leaf].neighbours.push(back);
    }

    fn neighbours(&self, leaf: usize) -> &[Neighbour] {
        &self.regions[leaf].neighbours
    }
}

/// The constraints on one growing tree.
pub struct Monotone {
    method: MonotoneMethod,
    order: Order,
    outputs: Vec<f64>,
    bounds: Vec<Bounds>,
}

impl Monotone {
    pub fn new(method: MonotoneMethod) -> Self {
        Monotone {
            method,
            order: Order::new(),
            outputs: vec![0.0],
            bounds: vec![Bounds::OPEN],
        }
    }

    /// Whether one leaf's split can change what is best for another.
    pub fn revisits_leaves(&self) -> bool {
        self.method != MonotoneMethod::Basic
    }

    pub fn bounds(&self, leaf: usize) -> Bounds {
        self.bounds[leaf]
    }

    pub fn surroundings(&self, leaf: usize) -> Option<Surroundings<'_>> {
        (self.method == MonotoneMethod::Advanced).then_some(Surroundings { tree: self, leaf })
    }

    /// Records a split, and returns the other leaves whose bounds it has changed.
    pub fn split(&mut self, leaf: usize, feature: &Feature, split: &Split) -> Vec<usize> {
        let children = [leaf, self.outputs.len()];
        self.outputs[leaf] = split.outputs[0];
        self.outputs.push(split.outputs[1]);
        self.bounds.push(self.bounds[leaf]);
        if self.method == MonotoneMethod::Basic {
            let wall = (split.outputs[0] + split.outputs[1]) / 2.0;
            let [left, right] = children;
            match feature.direction {
                0 => {}
                1.. => (self.bounds[left].max, self.bounds[right].min) = (wall, wall),
                _ => (self.bounds[left].min, self.bounds[right].max) = (wall, wall),
            }
            return Vec::new();
        }

        let mut changed: Vec<usize> = self.order.neighbours(leaf).iter().map(|n| n.leaf).collect();
        let threshold = match split.cut {
            Cut::Threshold { bin, missing_left } => Some((bin, missing_left)),
            Cut::Categories(_) | Cut::Value(_) => None,
        };
        self.order.split(leaf, feature, threshold);
        for child in children {
            self.refresh(child);
        }
        changed.retain(|&other| self.refresh(other));
        changed.sort_unstable();
        changed
    }

    /// Brings a leaf's bounds up to date, and tells whether its search could come out otherwise.
    fn refresh(&mut self, leaf: usize) -> bool {
        let (before, forgets) = (self.bounds[leaf], self.method == MonotoneMethod::Advanced);
        let limits = self
            .order
            .neighbours(leaf)
            .iter()
            .map(|n| n.bounds(self.outputs[n.leaf]));
        self.bounds[leaf] = limits.fold(
            if forgets { Bounds::OPEN } else { before },
            Bounds::intersect,
        );
        forgets || self.bounds[leaf] != before
    }
}

/// A leaf's neighbours, under the advanced method.
pub struct Surroundings<'a> {
    tree: &'a Monotone,
    leaf: usize,
}

impl Surroundings<'_> {
    /// Fills `out`, which is empty, unless every neighbour bounds both children everywhere.
    pub fn bounds_by_threshold(
        &self,
        feature: &Feature,
        missing_left: bool,
        out: &mut Vec<ChildBounds<F64Array>>,
    ) {
        let Monotone { order, outputs, .. } = self.tree;
        let own = order.regions[self.leaf].span(feature);
        let reach = |neighbour: &Neighbour| match neighbour.feature == feature.position {
            true => own,
            false => order.regions[neighbour.leaf].span(feature),
        };
        let covers = |span: Span| {
            span.first <= own.first && own.last <= span.last && span.has_missing >= own.has_missing
        };
        if order.neighbours(self.leaf).iter().map(reach).all(covers) {
            return;
        }
        // Each neighbour is noted where it starts to meet the left child, and where it last meets
        // the right one. Sweeping up and down then spreads the notes.
        let last = feature.num_bins.next_multiple_of(WIDTH as u32) as usize - 1;
        out.resize(last / WIDTH + 1, [Bounds::OPEN.splat(); 2]);
        let mut tighten = |side: usize, bin: usize, bounds: Bounds| {
            let (line, place) = (&mut out[bin / WIDTH][side], bin % WIDTH);
            let both = bounds.intersect(Bounds {
                min: line.min.0[place],
                max: line.max.0[place],
            });
            (line.min.0[place], line.max.0[place]) = (both.min, both.max);
            both
        };
        for neighbour in order.neighbours(self.leaf) {
            let (span, bounds) = (reach(neighbour), neighbour.bounds(outputs[neighbour.leaf]));
            if span.first.max(own.first) <= span.last.min(own.last) {
                tighten(0, (span.first as usize).min(last), bounds);
                if span.last > 0 {
                    tighten(1, (span.last as usize - 1).min(last), bounds);
                }
            }
            if neighbour.feature == feature.position || (span.has_missing && own.has_missing) {
                let (side, bin) = if missing_left { (0, 0) } else { (1, last) };
                tighten(side, bin, bounds);
            }
        }
        (0..=last).fold(Bounds::OPEN, |so_far, bin| tighten(0, bin, so_far));
        (0..=last).rfold(Bounds::OPEN, |so_far, bin| tighten(1, bin, so_far));
    }
}

/// Moves leaf values until every ordered pair is in order. Heavier leaves settle first, so they
/// move least.
pub fn repair(tree: &BinTree, features: &[Feature], weights: &[f64], values: &mut [f64]) {
    let mut order = Order::new();
    for (node, leaf) in tree.nodes.iter().zip(tree.split_leaves()) {
        let feature = &features[node.feature as usize];
        let threshold = match &node.fork {
            Fork::Bins(route @ Route::UpTo { threshold, .. }) => Some((
                *threshold,
                feature.missing_bin.is_some_and(|bin| route.goes_left(bin)),
            )),
            _ => None,
        };
        order.split(leaf, feature, threshold);
    }

    let mut leaves: Vec<usize> = (0..values.len()).collect();
    leaves.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let mut bounds = vec![Bounds::OPEN; values.len()];
    for leaf in leaves {
        let value = values[leaf]
            .at_least(bounds[leaf].min)
            .at_most(bounds[leaf].max);
        values[leaf] = value;
        for upward in [true, false] {
            let limit = Neighbour {
                leaf,
                feature: 0,
                is_above: !upward,
            }
            .bounds(value);
            let mut reached = vec![leaf];
            while let Some(from) = reached.pop() {
                for next in order
                    .neighbours(from)
                    .iter()
                    .filter(|next| next.is_above == upward)
                {
                    let tightened = bounds[next.leaf].intersect(limit);
                    if std::mem::replace(&mut bounds[next.leaf], tightened) != tightened {
                        reached.push(next.leaf);
                    }
                }
            }
        }
    }
}
