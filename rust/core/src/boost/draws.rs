//! Random draws addressed by row number, which any thread or worker can make in any order.

use crate::random::mix64;

/// One stream of draws. Unlike [`crate::random::Random`] it has no state to save or to share.
#[derive(Clone, Copy, Debug)]
pub struct Draws {
    offset: u32,
    mask: u32,
}

impl Draws {
    /// Streams that differ in `seed` or `stream` are unrelated.
    pub fn new(seed: i32, stream: u64) -> Self {
        let key = mix64(mix64(u64::from(seed as u32)) ^ stream);
        Self {
            offset: key as u32,
            mask: (key >> 32) as u32,
        }
    }

    /// A uniform 32-bit value. Different indices never give the same one.
    #[inline(always)]
    pub fn at(self, index: u32) -> u32 {
        let mut x = index.wrapping_add(self.offset);
        x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d) ^ self.mask;
        x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
        x ^ (x >> 16)
    }

    /// A draw in `[0, 1)`.
    #[inline(always)]
    pub fn float(self, index: u32) -> f32 {
        (self.at(index) >> 8) as i32 as f32 / (1 << 24) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_streams_are_uniform_and_independent() {
        let (first, second) = (Draws::new(3, 0), Draws::new(3, 1));
        let mut cells = [0u32; 16];
        for row in 0..160_000 {
            let quarter = |draws: Draws| (draws.float(row) * 4.0) as usize;
            cells[4 * quarter(first) + quarter(second)] += 1;
        }
        assert!(cells.iter().all(|&cell| cell.abs_diff(10_000) < 400));
    }
}
