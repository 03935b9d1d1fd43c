//! Routing with NEON, for trees whose every test is a [`Test::Above`], as in prediction.
//!
//! Its vectors are short, so setting up a step would cost as much as taking it. Here one load sets
//! a step up, 256 rows share that, and a tree skips the half of the test that it has no use for.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{Step, Test};

/// The rows in four registers, the fewest that are routed.
pub const MIN_ROWS: usize = 64;

#[derive(Clone, Copy, Debug)]
struct PackedStep {
    /// The mask, the threshold, and the places from which and to which rows move.
    bytes: [u8; 4],
    column: u32,
}

/// What all of a tree's tests have in common.
#[derive(Clone, Copy, Debug)]
enum Kind {
    FullMasks,
    ZeroThresholds,
    Mixed,
}

#[derive(Clone, Debug)]
pub struct PackedSteps {
    start: u8,
    steps: Vec<PackedStep>,
    kind: Kind,
}

impl PackedSteps {
    pub fn new(start: u8, steps: &[Step]) -> Option<Self> {
        let pack = |step: &Step| match step.test {
            Test::Above { mask, threshold } => Some(PackedStep {
                bytes: [mask, threshold, step.from, step.to],
                column: step.column,
            }),
            _ => None,
        };
        let steps: Vec<PackedStep> = steps.iter().map(pack).collect::<Option<_>>()?;
        let kind = if steps.iter().all(|step| step.bytes[0] == u8::MAX) {
            Kind::FullMasks
        } else if steps.iter().all(|step| step.bytes[1] == 0) {
            Kind::ZeroThresholds
        } else {
            Kind::Mixed
        };
        Some(Self { start, steps, kind })
    }

    /// As [`super::Router::places`], for at least [`MIN_ROWS`] rows.
    #[target_feature(enable = "neon")]
    pub fn places<'a>(&self, columns: &impl Fn(u32) -> &'a [u8], first_row: usize, out: &mut [u8]) {
        macro_rules! route_all {
            ($goes_right:expr) => {{
                let (rows, mut row) = (out.len(), 0);
                while row < rows {
                    // The last registers overlap those before.
                    row = row.min(rows - MIN_ROWS);
                    let (first, out) = (first_row + row, &mut out[row..]);
                    row += match out.len() / MIN_ROWS {
                        4.. => self.route::<4>(columns, first, out, $goes_right),
                        2.. => self.route::<2>(columns, first, out, $goes_right),
                        _ => self.route::<1>(columns, first, out, $goes_right),
                    };
                }
            }};
        }
        match self.kind {
            Kind::FullMasks => route_all!(|bytes, _, threshold| vcgtq_u8(bytes, threshold)),
            Kind::ZeroThresholds => route_all!(|bytes, mask, _| vtstq_u8(bytes, mask)),
            Kind::Mixed => {
                route_all!(|bytes, mask, threshold| vcgtq_u8(vandq_u8(bytes, mask), threshold))
            }
        }
    }

    /// Routes `N` times [`MIN_ROWS`] rows, and returns that number. `goes_right` takes the rows'
    /// bytes, the mask and the threshold.
    #[inline]
    #[target_feature(enable = "neon")]
    fn route<'a, const N: usize>(
        &self,
        columns: &impl Fn(u32) -> &'a [u8],
        first_row: usize,
        out: &mut [u8],
        goes_right: impl Fn(uint8x16_t, uint8x16_t, uint8x16_t) -> uint8x16_t,
    ) -> usize {
        let rows = N * MIN_ROWS;
        let mut places = [[[vdupq_n_u8(self.start); 2]; 2]; N];
        for step in &self.steps {
            // SAFETY: it reads four bytes.
            let uint8x16x4_t(mask, threshold, from, to) =
                unsafe { vld4q_dup_u8(step.bytes.as_ptr()) };
            let column = columns(step.column)[first_row..first_row + rows]
                .as_chunks::<32>()
                .0;
            // The compiler does not unroll a loop here, and then keeps the places in memory.
            macro_rules! advance {
                ($($pair:literal)+) => {$(
                    if let Some(places) = places.as_flattened_mut().get_mut($pair) {
                        let bytes: [uint8x16_t; 2] = bytemuck::cast(column[$pair]);
                        let right = bytes.map(|bytes| goes_right(bytes, mask, threshold));
                        move_rows(&mut places[0], right[0], from, to);
                        move_rows(&mut places[1], right[1], from, to);
                    }
                )+};
            }
            advance!(0 1 2 3 4 5 6 7);
        }
        out[..rows].copy_from_slice(bytemuck::bytes_of(&places));
        rows
    }
}

/// Moves the rows that are at `from` and go right. Given intrinsics, the compiler starts on all 16
/// registers of places at once, and runs out of others.
#[inline(always)]
fn move_rows(places: &mut uint8x16_t, goes_right: uint8x16_t, from: uint8x16_t, to: uint8x16_t) {
    // SAFETY: the instructions touch only these registers.
    unsafe {
        asm!(
            "cmeq {moves:v}.16b, {places:v}.16b, {from:v}.16b",
            "and {moves:v}.16b, {moves:v}.16b, {goes_right:v}.16b",
            "bit {places:v}.16b, {to:v}.16b, {moves:v}.16b",
            moves = out(vreg) _,
            places = inout(vreg) *places,
            goes_right = in(vreg) goes_right,
            from = in(vreg) from,
            to = in(vreg) to,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
}
