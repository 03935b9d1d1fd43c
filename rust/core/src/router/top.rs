//! The part of a tree that a byte can tell apart.

use std::collections::BinaryHeap;

/// A byte names 256 places, and each split makes one.
pub const MAX_TOP_SPLITS: usize = 255;

/// Some splits at the top of a tree, as moves between places. Rows start at place 0. Split `i`
/// leaves the rows that go left where they are, and moves the others to place `i + 1`.
pub struct Top {
    /// Each split's node, and the place that it takes rows from. Parents come first.
    pub splits: Vec<(usize, u8)>,
    /// The child that each place stands for: a node's index, or the complement of a leaf's.
    pub exits: Vec<i32>,
}

impl Top {
    /// Takes up to `most` splits from `root` down, those of greater `priority` first.
    pub fn new<P: Ord>(
        root: i32,
        most: usize,
        children: impl Fn(usize) -> [i32; 2],
        priority: impl Fn(usize) -> P,
    ) -> Self {
        let entry = |child: i32, place: u8| {
            let node = usize::try_from(child).ok()?;
            Some((priority(node), node, place))
        };
        let (mut splits, mut exits) = (Vec::new(), vec![root]);
        let mut open = BinaryHeap::from_iter(entry(root, 0));
        while splits.len() < most.min(MAX_TOP_SPLITS)
            && let Some((_, node, from)) = open.pop()
        {
            let ([left, right], to) = (children(node), exits.len() as u8);
            splits.push((node, from));
            exits[usize::from(from)] = left;
            exits.push(right);
            open.extend(entry(left, from).into_iter().chain(entry(right, to)));
        }
        Self { splits, exits }
    }

    /// Whether it is the whole tree.
    pub fn is_whole(&self) -> bool {
        self.exits.iter().all(|&child| child < 0)
    }
}
