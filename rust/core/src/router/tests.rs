use std::ops::Range;

use proptest::prelude::*;

use super::*;

const COLUMNS: u32 = 5;

/// One of the kinds of test that have these numbers.
fn test(kinds: Range<usize>) -> impl Strategy<Value = Test> + Clone {
    let bit = |bit: u8| Test::Above {
        mask: 1 << bit,
        threshold: 0,
    };
    let all = [
        any::<u8>().prop_map(Test::above).boxed(),
        (0..8u8).prop_map(bit).boxed(),
        any::<(u8, u8)>()
            .prop_map(|(threshold, flipped)| Test::AboveExcept { threshold, flipped })
            .boxed(),
        prop::collection::vec(any::<u8>(), 0..300)
            .prop_map(|bytes| Test::InSet(Box::new(bytes.into_iter().collect())))
            .boxed(),
    ];
    prop::strategy::Union::new(all[kinds].to_vec())
}

/// Grows a tree by splitting a random leaf each time. Either side may keep the leaf's index.
fn tree(kinds: Range<usize>) -> impl Strategy<Value = Vec<ByteNode>> {
    let split = || (0..COLUMNS, test(kinds.clone()), any::<u16>(), any::<bool>());
    let splits = |count| prop::collection::vec(split(), count);
    prop_oneof![
        splits(0..40),
        splits(40..140),
        splits(254..258),
        splits(300..700)
    ]
    .prop_map(|splits| {
        let mut nodes: Vec<ByteNode> = Vec::new();
        for (column, test, choice, swap) in splits {
            let index = nodes.len() as i32;
            let leaf = !(i32::from(choice) % (index + 1));
            for node in &mut nodes {
                for child in [&mut node.left, &mut node.right] {
                    *child = if *child == leaf { index } else { *child };
                }
            }
            let new = !(index + 1);
            let (left, right) = if swap { (new, leaf) } else { (leaf, new) };
            nodes.push(ByteNode {
                column,
                test,
                left,
                right,
            });
        }
        nodes
    })
}

fn walk(nodes: &[ByteNode], byte: impl Fn(u32) -> u8) -> u32 {
    let mut child = if nodes.is_empty() { !0 } else { 0 };
    while let Some(node) = nodes.get(child as usize) {
        let right = node.test.goes_right(byte(node.column));
        child = if right { node.right } else { node.left };
    }
    !child as u32
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_level_finds_the_leaves_of_a_plain_walk(
        nodes in prop_oneof![3 => tree(0..4), 1 => tree(0..2), 1 => tree(0..1), 1 => tree(1..2)],
        bytes in prop::collection::vec(any::<u8>(), 0..6000),
    ) {
        let rows = bytes.len() / COLUMNS as usize;
        let columns = |column: u32| &bytes[column as usize * rows..][..rows];
        let expected: Vec<u32> =
            (0..rows).map(|row| walk(&nodes, |column| columns(column)[row])).collect();
        let values: Vec<f64> = (0..=nodes.len()).map(|leaf| leaf as f64).collect();
        let router = Router::new(nodes);
        for level in Level::supported() {
            let (mut leaves, mut scores) = (vec![0; rows], vec![0.5; rows]);
            router.leaves(level, columns, &mut leaves);
            prop_assert_eq!(&leaves, &expected);
            router.add_values(level, columns, &values, &mut scores);
            prop_assert!(scores.iter().zip(&leaves).all(|(&s, &l)| s == f64::from(l) + 0.5));
        }
    }

    #[test]
    fn trees_that_are_routed_together_give_the_places_of_each_alone(
        trees in prop::array::uniform4(tree(0..2)),
        bytes in prop::collection::vec(any::<u8>(), COLUMNS as usize * SHORT_ROWS),
    ) {
        let (routers, columns) = (trees.map(Router::new), bytes.as_chunks::<SHORT_ROWS>().0);
        for level in Level::supported() {
            let together = places_together(level, routers.each_ref(), columns);
            for (router, places) in routers.iter().zip(together) {
                let mut alone = [0; SHORT_ROWS];
                router.places(level, &|column| &columns[column as usize][..], 0, &mut alone);
                prop_assert_eq!(places, alone);
            }
        }
    }
}
