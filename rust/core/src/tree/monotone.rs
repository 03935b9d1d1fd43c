//! Monotone constraints.
//!
//! Two leaves are *neighbours* when a split on a constrained feature separates them and some row
//! could pass from one to the other by changing that feature alone. A tree is monotone exactly when
//! all neighbours' outputs are in order. The methods differ in how they keep it so:
//!
//! - `basic` bounds the two sides of such a split at the midpoint of their outputs;
//! - `intermediate` bounds a leaf by every output that its neighbours have had;
//! - `advanced` bounds each candidate child by the present outputs of its own neighbours.

use super::gain::Bounds;
use super::settings::Feature;
use super::split::{Condition, Split};
use crate::params::MonotoneMethod;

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
    fn overlaps(&self, other: &Span) -> bool {
        self.first.max(other.first) <= self.last.min(other.last)
    }

    fn meets(&self, other: &Span) -> bool {
        self.overlaps(other) || (self.has_missing && other.has_missing)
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

/// The bounds that a neighbour's output sets.
fn bounds_from(output: f64, is_above: bool) -> Bounds {
    let mut bounds = Bounds::OPEN;
    match is_above {
        true => bounds.max = output,
        false => bounds.min = output,
    }
    bounds
}

/// The part of feature space that reaches a leaf, and the leaf's neighbours.
#[derive(Clone, Debug, Default)]
struct Region {
    /// Only the features that the leaf's path has split on. Categorical splits are left out,
    /// which can only add neighbours.
    spans: Vec<Span>,
    neighbours: Vec<Neighbour>,
}

impl Region {
    fn span(&self, feature: u32) -> Span {
        let whole = Span {
            feature,
            first: 0,
            last: u32::MAX,
            has_missing: true,
        };
        let found = self.spans.iter().find(|span| span.feature == feature);
        *found.unwrap_or(&whole)
    }
}

/// Which leaves of a growing tree are neighbours.
#[derive(Debug)]
struct Order {
    regions: Vec<Region>,
}

impl Order {
    fn new() -> Self {
        let regions = vec![Region::default()];
        Order { regions }
    }

    /// Splits `leaf`, giving its right side the next index.
    fn split(&mut self, leaf: usize, feature: &Feature, condition: &Condition) {
        let parent = std::mem::take(&mut self.regions[leaf]);
        let children = [leaf, self.regions.len()];
        self.regions.push(Region::default());
        for neighbour in &parent.neighbours {
            let theirs = &mut self.regions[neighbour.leaf].neighbours;
            theirs.retain(|other| other.leaf != leaf);
        }
        for (child, is_left) in children.into_iter().zip([true, false]) {
            let mut span = parent.span(feature.position);
            if let Condition::Threshold { bin, missing_left } = *condition {
                match is_left {
                    true => span.last = span.last.min(bin),
                    false => span.first = span.first.max(bin + 1),
                }
                span.has_missing &= feature.missing_bin.is_some() && missing_left == is_left;
            }
            let others = parent.spans.iter().filter(|s| s.feature != span.feature);
            self.regions[child].spans = others.copied().chain([span]).collect();
            for &neighbour in &parent.neighbours {
                let theirs = self.regions[neighbour.leaf].span(span.feature);
                if neighbour.feature == span.feature || span.meets(&theirs) {
                    self.link(child, neighbour);
                }
            }
        }
        if feature.monotone != 0 {
            let right = Neighbour {
                leaf: children[1],
                feature: feature.position,
                is_above: feature.monotone > 0,
            };
            self.link(leaf, right);
        }
    }

    fn link(&mut self, leaf: usize, neighbour: Neighbour) {
        self.regions[leaf].neighbours.push(neighbour);
        let mut back = neighbour;
        (back.leaf, back.is_above) = (leaf, !neighbour.is_above);
        self.regions[neighbour.leaf].neighbours.push(back);
    }

    fn neighbours(&self, leaf: usize) -> &[Neighbour] {
        &self.regions[leaf].neighbours
    }

    /// The bins over which a neighbour bounds a leaf that has the bins `own`.
    fn reach(&self, neighbour: &Neighbour, own: Span) -> Span {
        match neighbour.feature == own.feature {
            true => own,
            false => self.regions[neighbour.leaf].span(own.feature),
        }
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

    pub fn bounds(&self, leaf: usize) -> Bounds {
        match self.method {
            MonotoneMethod::Advanced => self.present_bounds(leaf),
            _ => self.bounds[leaf],
        }
    }

    /// The bounds that the present outputs of a leaf's neighbours set.
    fn present_bounds(&self, leaf: usize) -> Bounds {
        let neighbours = self.order.neighbours(leaf).iter();
        let limits = neighbours
            .map(|neighbour| bounds_from(self.outputs[neighbour.leaf], neighbour.is_above));
        limits.fold(Bounds::OPEN, Bounds::intersect)
    }

    pub fn neighbourhood(&self, leaf: usize) -> Option<Neighbourhood<'_>> {
        (self.method == MonotoneMethod::Advanced).then_some(Neighbourhood { tree: self, leaf })
    }

    /// Records a split, and returns the other leaves whose bounds it has changed.
    pub fn split(&mut self, leaf: usize, feature: &Feature, split: &Split) -> Vec<usize> {
        let children = [leaf, self.outputs.len()];
        let outputs = [self.outputs[leaf], split.outputs[0], split.outputs[1]];
        self.outputs[leaf] = split.outputs[0];
        self.outputs.push(split.outputs[1]);
        self.bounds.push(self.bounds[leaf]);
        if self.method == MonotoneMethod::Basic {
            let middle = (split.outputs[0] + split.outputs[1]) / 2.0;
            let [left, right] = children;
            match feature.monotone {
                0 => {}
                1.. => (self.bounds[left].max, self.bounds[right].min) = (middle, middle),
                _ => (self.bounds[left].min, self.bounds[right].max) = (middle, middle),
            }
            return Vec::new();
        }

        let is_affected = |other: &&Neighbour| {
            self.method != MonotoneMethod::Advanced || !self.is_shielded(other, leaf, outputs)
        };
        let affected = self.order.neighbours(leaf).iter().filter(is_affected);
        let mut changed: Vec<usize> = affected.map(|other| other.leaf).collect();
        self.order.split(leaf, feature, &split.condition);
        if self.method == MonotoneMethod::Intermediate {
            for child in children {
                self.tighten(child);
            }
            changed.retain(|&other| self.tighten(other));
        }
        changed.sort_unstable();
        changed
    }

    /// Whether, at every threshold, `other` has a tighter bound than any that `leaf` could give it
    /// with these outputs. Splitting `leaf` then cannot change its best split, and it seldom does.
    fn is_shielded(&self, other: &Neighbour, leaf: usize, outputs: [f64; 3]) -> bool {
        let sign = if other.is_above { 1.0 } else { -1.0 };
        let tightest = outputs.iter().fold(f64::MIN, |a, b| a.max(sign * b));
        let tighter = self.order.neighbours(other.leaf).iter().filter(|next| {
            next.is_above != other.is_above
                && next.leaf != leaf
                && sign * self.outputs[next.leaf] >= tightest
        });
        let is_covered = |feature: u32| {
            let own = self.order.regions[other.leaf].span(feature);
            let mut needed = self.order.reach(&Neighbour { leaf, ..*other }, own);
            // Thresholds outside a leaf's bins matter only if they can split off missing values.
            if !own.has_missing {
                needed.first = needed.first.max(own.first);
                needed.last = needed.last.min(own.last);
            }
            let mut spans = tighter.clone().map(|next| self.order.reach(next, own));
            let mut overlapping = spans.clone().filter(|span| span.overlaps(&own));
            overlapping.clone().any(|span| span.first <= needed.first)
                && overlapping.any(|span| span.last >= needed.last)
                && (!(own.has_missing && needed.has_missing) || spans.any(|span| span.has_missing))
        };
        // Any one of them covers all the features that its path has not split on.
        tighter.clone().next().is_some_and(|first| {
            let spans = &self.order.regions[first.leaf].spans;
            spans.iter().all(|span| is_covered(span.feature))
        })
    }

    /// Narrows a leaf's bounds to its neighbours' present outputs, and tells whether they changed.
    fn tighten(&mut self, leaf: usize) -> bool {
        let bounds = self.bounds[leaf].intersect(self.present_bounds(leaf));
        std::mem::replace(&mut self.bounds[leaf], bounds) != bounds
    }
}

/// A leaf's neighbours, under the advanced method.
#[derive(Clone, Copy)]
pub struct Neighbourhood<'a> {
    tree: &'a Monotone,
    leaf: usize,
}

/// What one neighbour asks of the children of a split on one feature.
pub struct Constraint {
    pub bounds: Bounds,
    /// The first and the last bin that it constrains. A child with none of them is free of it.
    pub bins: Option<(u32, u32)>,
    /// Whether it constrains the child that takes the missing values.
    pub covers_missing: bool,
    /// Whether it constrains both children at every threshold.
    pub covers_all: bool,
}

impl Neighbourhood<'_> {
    pub fn constraints(&self, feature: u32) -> impl Iterator<Item = Constraint> + Clone {
        let Monotone { order, outputs, .. } = self.tree;
        let own = order.regions[self.leaf].span(feature);
        order.neighbours(self.leaf).iter().map(move |neighbour| {
            let span = order.reach(neighbour, own);
            Constraint {
                bounds: bounds_from(outputs[neighbour.leaf], neighbour.is_above),
                bins: span.overlaps(&own).then_some((span.first, span.last)),
                covers_missing: span.has_missing && own.has_missing,
                covers_all: span.first <= own.first
                    && own.last <= span.last
                    && span.has_missing >= own.has_missing,
            }
        })
    }
}

/// Moves leaf values until the tree is monotone. Heavier leaves settle first, so they move least.
/// `splits` gives each node's leaf and split.
pub fn enforce_monotone(
    features: &[Feature],
    splits: &[(usize, Split)],
    weights: &[f64],
    values: &mut [f64],
) {
    let mut order = Order::new();
    for (leaf, split) in splits {
        order.split(*leaf, &features[split.feature as usize], &split.condition);
    }
    let mut leaves: Vec<usize> = (0..values.len()).collect();
    leaves.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let mut bounds = vec![Bounds::OPEN; values.len()];
    for leaf in leaves {
        let value = bounds[leaf].clamp(values[leaf]);
        values[leaf] = value;
        for upward in [true, false] {
            let limit = bounds_from(value, !upward);
            let mut reached = vec![leaf];
            while let Some(from) = reached.pop() {
                let neighbours = order.neighbours(from).iter();
                for next in neighbours.filter(|next| next.is_above == upward) {
                    let tightened = bounds[next.leaf].intersect(limit);
                    if std::mem::replace(&mut bounds[next.leaf], tightened) != tightened {
                        reached.push(next.leaf);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;
    use crate::tree::Sums;

    /// Each child's bounds at every threshold that leaves bins or missing values on both sides.
    fn child_bounds(tree: &Monotone, leaf: usize, feature: u32) -> Vec<Bounds> {
        let own = tree.order.regions[leaf].span(feature);
        let neighbourhood = Neighbourhood { tree, leaf };
        let over = |first: u32, last: u32, has_missing: bool| {
            let applies = |each: &Constraint| {
                let bins = each.bins.filter(|_| first <= last);
                bins.is_some_and(|bins| bins.0 <= last && first <= bins.1)
                    || has_missing && each.covers_missing
            };
            let constraints = neighbourhood.constraints(feature).filter(applies);
            constraints.fold(Bounds::OPEN, |all, each| all.intersect(each.bounds))
        };
        let sides =
            |bin| [false, true].map(|m| [over(own.first, bin, m), over(bin + 1, own.last, m)]);
        (own.first..own.last.min(16))
            .flat_map(sides)
            .flatten()
            .collect()
    }

    #[test]
    fn a_split_disturbs_few_leaves_and_all_whose_bounds_change() {
        let (mut tree, mut random) = (Monotone::new(MonotoneMethod::Advanced), Random::new(1));
        let (mut neighbours, mut disturbed) = (0, 0);
        for leaves in 1..70 {
            let (leaf, position) = (random.short() as usize % leaves, random.short() % 6);
            let feature = Feature {
                position,
                num_bins: 17,
                missing_bin: (position % 2 == 1).then_some(16),
                is_categorical: false,
                prefers_missing_right: false,
                infers_first_bin: false,
                monotone: i8::from(position == 0),
                gain_factor: 1.0,
                random: None,
            };
            let own = tree.order.regions[leaf].span(position);
            let width = own.last.min(16).saturating_sub(own.first).max(1);
            let split = Split {
                feature: position,
                condition: Condition::Threshold {
                    bin: own.first + random.short() % width,
                    missing_left: leaves % 2 == 0,
                },
                gain: 1.0,
                left: Sums::default(),
                outputs: [0; 2].map(|_| random.float().into()),
            };
            let all = |tree: &Monotone, other| {
                Vec::from_iter((0..6).map(|f| child_bounds(tree, other, f)))
            };
            let others = Vec::from_iter(
                tree.order
                    .neighbours(leaf)
                    .iter()
                    .map(|n| (n.leaf, all(&tree, n.leaf))),
            );
            let changed = tree.split(leaf, &feature, &split);
            for (other, before) in &others {
                assert!(changed.contains(other) || *before == all(&tree, *other));
            }
            (neighbours, disturbed) = (neighbours + others.len(), disturbed + changed.len());
        }
        assert!(
            0 < disturbed && 4 * disturbed < 3 * neighbours,
            "{disturbed} of {neighbours}"
        );
    }
}
