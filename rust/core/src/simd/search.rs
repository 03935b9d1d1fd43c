//! Search trees of floats, in which binning and prediction rank many values at once.

/// Lays ascending values out as a complete tree, padded with infinity. The root is node 1, and node
/// `i` has children `2 i` and `2 i + 1`. The number of nodes must be a power of two.
pub fn fill_search_tree(nodes: &mut [f32], sorted: impl Iterator<Item = f32>) {
    let size = nodes.len();
    nodes.fill(f32::INFINITY);
    for (rank, value) in (1..size).zip(sorted) {
        nodes[(rank + size) >> (rank.trailing_zeros() + 1)] = value;
    }
}

#[cfg(target_arch = "aarch64")]
pub use neon::PlanarTree;

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    /// A search tree for NEON, whose shuffles look up bytes but not floats. Each of a float's four
    /// bytes has a table of its own, and 16 values go down the tree together.
    #[derive(Clone, Debug)]
    pub struct PlanarTree {
        /// For each 16 nodes, their first bytes, their second bytes, and so on.
        nodes: Vec<[uint8x16_t; 4]>,
        depth: u32,
    }

    impl PlanarTree {
        /// The nodes are those of [`super::fill_search_tree`]. A byte must name each.
        pub fn new(nodes: &[f32]) -> Option<Self> {
            let planes = |nodes: &[f32]| {
                let mut planes = [[0; 16]; 4];
                for (lane, node) in nodes.iter().enumerate() {
                    (0..4).for_each(|plane| planes[plane][lane] = node.to_le_bytes()[plane]);
                }
                cast(planes)
            };
            (nodes.len() <= 256).then(|| Self {
                nodes: nodes.chunks(16).map(planes).collect(),
                depth: nodes.len().ilog2(),
            })
        }

        /// How many nodes lie below each value, or `nan_rank`, and whether a value equals a node.
        /// Ties are reported only with `TIES`, and infinity may count as one.
        #[inline]
        #[target_feature(enable = "neon")]
        pub fn ranks<const TIES: bool>(&self, values: [f32; 16], nan_rank: u8) -> ([u8; 16], bool) {
            let values: [float32x4_t; 4] = cast(values);
            let mut least_above = [vdupq_n_f32(f32::INFINITY); 4];
            // Each value's position within its level, which ends as its rank.
            let mut at = vdupq_n_u8(0);
            macro_rules! descend {
                ($level:literal, $count:literal, $nodes:ident, $plane:ident => $bytes:expr) => {
                    if $level < self.depth {
                        let $nodes = &self.nodes[(1 << $level) / 16..][..$count];
                        let mut planes = [at; 4];
                        for $plane in 0..4 {
                            planes[$plane] = $bytes;
                        }
                        let nodes = floats(planes);
                        let mut below = [vdupq_n_u32(0); 4];
                        for part in 0..4 {
                            below[part] = vcltq_f32(nodes[part], values[part]);
                            least_above[part] =
                                vbslq_f32(below[part], least_above[part], nodes[part]);
                        }
                        at = vsubq_u8(vaddq_u8(at, at), narrow(below));
                    }
                };
            }
            let from = |at, first: u8| vaddq_u8(at, vdupq_n_u8(first));
            let two = |of: &[[uint8x16_t; 4]], p: usize| uint8x16x2_t(of[0][p], of[1][p]);
            let four = |of: &[[uint8x16_t; 4]], p: usize| {
                uint8x16x4_t(of[0][p], of[1][p], of[2][p], of[3][p])
            };
            descend!(0, 1, nodes, p => vdupq_laneq_u8::<1>(nodes[0][p]));
            descend!(1, 1, nodes, p => vqtbl1q_u8(nodes[0][p], from(at, 2)));
            descend!(2, 1, nodes, p => vqtbl1q_u8(nodes[0][p], from(at, 4)));
            descend!(3, 1, nodes, p => vqtbl1q_u8(nodes[0][p], from(at, 8)));
            descend!(4, 1, nodes, p => vqtbl1q_u8(nodes[0][p], at));
            descend!(5, 2, nodes, p => vqtbl2q_u8(two(nodes, p), at));
            descend!(6, 4, nodes, p => vqtbl4q_u8(four(nodes, p), at));
            descend!(7, 8, nodes, p => {
                let (low, later) = (vqtbl4q_u8(four(nodes, p), at), vsubq_u8(at, vdupq_n_u8(64)));
                vqtbx4q_u8(low, four(&nodes[4..], p), later)
            });
            let mut ties = vdupq_n_u32(0);
            for part in 0..4 {
                ties = vorrq_u32(ties, vceqq_f32(least_above[part], values[part]));
            }
            if nan_rank != 0 {
                let is_present = narrow(values.map(|values| vceqq_f32(values, values)));
                at = vbslq_u8(is_present, at, vdupq_n_u8(nan_rank));
            }
            (cast(at), TIES && vmaxvq_u32(ties) != 0)
        }
    }

    /// Puts 16 floats together from their first bytes, their second bytes, and so on.
    #[inline]
    #[target_feature(enable = "neon")]
    fn floats([a, b, c, d]: [uint8x16_t; 4]) -> [float32x4_t; 4] {
        let low: [uint16x8_t; 2] = cast([vzip1q_u8(a, b), vzip2q_u8(a, b)]);
        let high: [uint16x8_t; 2] = cast([vzip1q_u8(c, d), vzip2q_u8(c, d)]);
        cast([
            vzip1q_u16(low[0], high[0]),
            vzip2q_u16(low[0], high[0]),
            vzip1q_u16(low[1], high[1]),
            vzip2q_u16(low[1], high[1]),
        ])
    }

    /// A byte of each of 16 masks.
    #[inline]
    #[target_feature(enable = "neon")]
    fn narrow(masks: [uint32x4_t; 4]) -> uint8x16_t {
        let [a, b, c, d]: [uint16x8_t; 4] = cast(masks);
        vuzp1q_u8(cast(vuzp1q_u16(a, b)), cast(vuzp1q_u16(c, d)))
    }
}
