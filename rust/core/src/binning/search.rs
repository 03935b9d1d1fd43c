//! Finds the bins of 8 or 16 values at once, in a search tree that mostly lies in registers.
//!
//! Comparisons are in single precision. For single-precision values the bounds are rounded down,
//! which changes no answer. Double-precision values and bounds are both rounded to the nearest,
//! which can only hide a difference, so a search that meets equal numbers reports a tie.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use crate::data::Float;
use crate::simd::{self, Level};

pub(super) const MAX_BINS: usize = 256;

#[repr(align(64))]
pub(super) struct SearchTree {
    /// See [`simd::fill_search_tree`].
    #[cfg(target_arch = "x86_64")]
    nodes: [f32; MAX_BINS],
    #[cfg(target_arch = "x86_64")]
    depth: u32,
    #[cfg(target_arch = "aarch64")]
    planar: Option<simd::PlanarTree>,
    nan_bin: i32,
}

impl SearchTree {
    /// A tree for values of type `T`. The bounds ascend to infinity.
    pub fn new<T: Float>(bounds: &[f64], nan_bin: u32) -> Self {
        assert!(bounds.len() <= MAX_BINS);
        let depth = bounds.len().next_power_of_two().ilog2();
        let mut nodes = [f32::INFINITY; MAX_BINS];
        let single = |&bound: &f64| {
            let nearest = bound as f32;
            let is_above = size_of::<T>() == 4 && f64::from(nearest) > bound;
            if is_above {
                nearest.next_down()
            } else {
                nearest
            }
        };
        simd::fill_search_tree(&mut nodes[..1 << depth], bounds.iter().map(single));
        Self {
            #[cfg(target_arch = "x86_64")]
            nodes,
            #[cfg(target_arch = "x86_64")]
            depth,
            #[cfg(target_arch = "aarch64")]
            planar: simd::PlanarTree::new(&nodes[..1 << depth]),
            nan_bin: nan_bin as i32,
        }
    }

    /// Bins as many of the first values as fill whole vectors. Gives their number, and whether any
    /// was a tie, whose bin may be too low.
    pub fn search<T: Float>(&self, level: Level, values: &[T], out: &mut [u8]) -> (usize, bool) {
        assert_eq!(values.len(), out.len());
        match level.min(simd::best()) {
            // SAFETY: the processor has these instructions.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => (values.len() / 16 * 16, unsafe {
                self.search_avx512(values, out)
            }),
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => (values.len() / 32 * 32, unsafe {
                self.search_avx2(values, out)
            }),
            #[cfg(target_arch = "aarch64")]
            Level::Neon => self.search_neon(values, out),
            _ => (0, false),
        }
    }

    #[cfg(target_arch = "aarch64")]
    fn search_neon<T: Float>(&self, values: &[T], out: &mut [u8]) -> (usize, bool) {
        let Some(planar) = &self.planar else {
            return (0, false);
        };
        let (values, mut any_tie) = (values.as_chunks::<16>().0, false);
        for (values, out) in values.iter().zip(out.as_chunks_mut::<16>().0) {
            let (values, nan_bin) = (values.map(T::to_f32), self.nan_bin as u8);
            // SAFETY: every 64-bit ARM processor has NEON.
            let (bins, has_tie) = unsafe {
                match size_of::<T>() {
                    4 => planar.ranks::<false>(values, nan_bin),
                    _ => planar.ranks::<true>(values, nan_bin),
                }
            };
            (*out, any_tie) = (bins, any_tie | has_tie);
        }
        (values.len() * 16, any_tie)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
    fn search_avx512<T: Float>(&self, values: &[T], out: &mut [u8]) -> bool {
        let nodes: [__m512; 16] = bytemuck::cast(self.nodes);
        let (one, nan_bin) = (_mm512_set1_epi32(1), _mm512_set1_epi32(self.nan_bin));
        let first_leaf = _mm512_set1_epi32(1 << self.depth);
        let mut ties = 0;
        let (values, out) = (values.as_chunks::<16>().0, out.as_chunks_mut::<16>().0);
        for (values, out) in values.iter().zip(out) {
            let values: __m512 = bytemuck::cast(values.map(T::to_f32));
            let (mut node, mut ceiling) = (one, _mm512_set1_ps(f32::INFINITY));
            for level in 0..8 {
                if level == self.depth {
                    break;
                }
                let among_32 =
                    |first: usize| _mm512_permutex2var_ps(nodes[first], node, nodes[first + 1]);
                let by_bit = |bit: i32, clear, set| {
                    let is_set = _mm512_test_epi32_mask(node, _mm512_set1_epi32(bit));
                    _mm512_mask_blend_ps(is_set, clear, set)
                };
                let among_64 = |first: usize| by_bit(32, among_32(first), among_32(first + 2));
                let bound = match level {
                    0..4 => _mm512_permutexvar_ps(node, nodes[0]),
                    4 => _mm512_permutexvar_ps(node, nodes[1]),
                    5 => among_32(2),
                    6 => among_64(4),
                    _ => by_bit(64, among_64(8), among_64(12)),
                };
                let right = _mm512_cmp_ps_mask::<_CMP_LT_OQ>(bound, values);
                ceiling = _mm512_mask_blend_ps(right, bound, ceiling);
                let left_child = _mm512_add_epi32(node, node);
                node = _mm512_mask_add_epi32(left_child, right, left_child, one);
            }
            if size_of::<T>() == 8 {
                ties |= _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(ceiling, values);
            }
            let present = _mm512_cmp_ps_mask::<_CMP_ORD_Q>(values, values);
            let bins = _mm512_mask_sub_epi32(nan_bin, present, node, first_leaf);
            *out = bytemuck::cast(_mm512_cvtepi32_epi8(bins));
        }
        ties != 0
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn search_avx2<T: Float>(&self, values: &[T], out: &mut [u8]) -> bool {
        let nodes: &[__m256] = bytemuck::cast_slice(&self.nodes);
        let nan_bin = _mm256_set1_epi32(self.nan_bin);
        let first_leaf = _mm256_set1_epi32(1 << self.depth);
        let mut ties = _mm256_setzero_ps();
        // Four vectors at a time, as each step of one waits for the step before.
        let (values, out) = (values.as_chunks::<32>().0, out.as_chunks_mut::<32>().0);
        for (values, out) in values.iter().zip(out) {
            let values: [__m256; 4] = bytemuck::cast(values.map(T::to_f32));
            let mut lanes = [_mm256_set1_epi32(1); 4];
            for level in 0..8 {
                if level == self.depth {
                    break;
                }
                for (lane, values) in lanes.iter_mut().zip(values) {
                    let node = *lane;
                    let among_8 = |first: usize| _mm256_permutevar8x32_ps(nodes[first], node);
                    let by_bit = |bit: i32, clear, set| {
                        let sign = _mm256_sllv_epi32(node, _mm256_set1_epi32(31 - bit));
                        _mm256_blendv_ps(clear, set, _mm256_castsi256_ps(sign))
                    };
                    let among_16 = |first: usize| by_bit(3, among_8(first), among_8(first + 1));
                    let among_32 = |first: usize| by_bit(4, among_16(first), among_16(first + 2));
                    let bound = match level {
                        0..3 => among_8(0),
                        3 => among_8(1),
                        4 => among_16(2),
                        5 => among_32(4),
                        6 => by_bit(5, among_32(8), among_32(12)),
                        // SAFETY: the nodes of level 7 are 128 to 255.
                        _ => unsafe { _mm256_i32gather_ps::<4>(self.nodes.as_ptr(), node) },
                    };
                    if size_of::<T>() == 8 {
                        ties = _mm256_or_ps(ties, _mm256_cmp_ps::<_CMP_EQ_OQ>(bound, values));
                    }
                    let right = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LT_OQ>(bound, values));
                    *lane = _mm256_sub_epi32(_mm256_add_epi32(node, node), right);
                }
            }
            for (lane, values) in lanes.iter_mut().zip(values) {
                let missing = _mm256_castps_si256(_mm256_cmp_ps::<_CMP_UNORD_Q>(values, values));
                *lane = _mm256_blendv_epi8(_mm256_sub_epi32(*lane, first_leaf), nan_bin, missing);
            }
            let [a, b, c, d] = lanes;
            let bytes = _mm256_packus_epi16(_mm256_packus_epi32(a, b), _mm256_packus_epi32(c, d));
            let in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
            *out = bytemuck::cast(_mm256_permutevar8x32_epi32(bytes, in_order));
        }
        _mm256_movemask_ps(ties) != 0
    }
}
