//! Routing with NEON, for trees whose every test is a [`Test::Above`], as in prediction.
//!
//! Its vectors are short, so setting up a step would cost as much as taking it. Here one load sets
//! a step up, 256 rows share that, and a tree skips the half of the test that it has no use for.
//! A split is applied together with its children, so that they share one look at the rows' places.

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

#[derive(Clone, Copy, Debug)]
struct Family {
    parent: PackedStep,
    /// Left and right.
    children: [Option<PackedStep>; 2],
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
    families: Vec<Family>,
    kind: Kind,
    num_columns: usize,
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
        let num_columns = steps
            .iter()
            .map(|step| step.column as usize + 1)
            .max()
            .unwrap_or(0);
        // For each place, the family and the side where the next step from it is a child.
        let (mut families, mut open) = (Vec::<Family>::new(), [None::<(u8, bool)>; 256]);
        for step in steps {
            let [from, to] = [step.bytes[2], step.bytes[3]].map(usize::from);
            if let Some((family, side)) = open[from].take() {
                families[usize::from(family)].children[usize::from(side)] = Some(step);
            } else {
                let family = families.len() as u8;
                (open[from], open[to]) = (Some((family, false)), Some((family, true)));
                families.push(Family {
                    parent: step,
                    children: [None; 2],
                });
            }
        }
        Some(Self {
            start,
            families,
            kind,
            num_columns,
        })
    }

    /// As [`super::Router::places_in_block`], for at least [`MIN_ROWS`] rows.
    pub fn places_in_block(&self, bytes: &[u8], out: &mut [u8]) {
        let height = out.len();
        let bytes = &bytes[..self.num_columns * height];
        // SAFETY: only the steps' columns are asked for, and the bytes were cut to hold them.
        let column = move |at: u32| unsafe {
            bytes
                .get_unchecked(at as usize * height..)
                .get_unchecked(..height)
        };
        // SAFETY: every 64-bit ARM processor has NEON.
        unsafe { self.places(&column, 0, out) };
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
        let load = |step: &PackedStep| {
            let column = &columns(step.column)[first_row..first_row + rows];
            // SAFETY: it reads four bytes.
            (
                unsafe { vld4q_dup_u8(step.bytes.as_ptr()) },
                column.as_chunks::<32>().0,
            )
        };
        // Where a step sends two registers of rows, given where each side leads.
        macro_rules! choose {
            ($step:ident, $pair:ident, $left:expr, $right:expr) => {{
                let (uint8x16x4_t(mask, threshold, ..), column) = $step;
                let ([a, b], left, right) = (load_pair::<$pair>(column), $left, $right);
                [
                    vbslq_u8(goes_right(a, mask, threshold), right[0], left[0]),
                    vbslq_u8(goes_right(b, mask, threshold), right[1], left[1]),
                ]
            }};
            ($step:ident, $pair:ident) => {
                choose!($step, $pair, [$step.0.2; 2], [$step.0.3; 2])
            };
        }
        for Family { parent, children } in &self.families {
            let parent = load(parent);
            let uint8x16x4_t(_, _, from, to) = parent.0;
            // The compiler does not unroll a loop here, and then keeps the places in memory.
            macro_rules! advance {
                (|$pair:ident| $next:expr) => { advance!(0 1 2 3 4 5 6 7; |$pair| $next) };
                ($($index:literal)+; |$pair:ident| $next:expr) => {{$({
                    const $pair: usize = $index;
                    if let Some(places) = places.as_flattened_mut().get_mut($pair) {
                        move_rows(places, from, $next);
                    }
                })+}};
            }
            match children {
                [None, None] => advance!(|PAIR| choose!(parent, PAIR)),
                [Some(left), None] => {
                    let left = load(left);
                    advance!(|PAIR| choose!(parent, PAIR, choose!(left, PAIR), [to; 2]));
                }
                [None, Some(right)] => {
                    let right = load(right);
                    advance!(|PAIR| choose!(parent, PAIR, [from; 2], choose!(right, PAIR)));
                }
                [Some(left), Some(right)] => {
                    let (left, right) = (load(left), load(right));
                    advance!(|PAIR| choose!(
                        parent,
                        PAIR,
                        choose!(left, PAIR),
                        choose!(right, PAIR)
                    ));
                }
            }
        }
        out[..rows].copy_from_slice(bytemuck::bytes_of(&places));
        rows
    }
}

// Given intrinsics, the compiler starts on all 16 registers of places at once, and runs out of
// others. It keeps assembly in order.

/// Two registers of a column.
#[inline(always)]
fn load_pair<const PAIR: usize>(column: &[[u8; 32]]) -> [uint8x16_t; 2] {
    assert!(PAIR < column.len());
    let (first, second);
    // SAFETY: it reads only that pair.
    unsafe {
        asm!(
            "ldp {:q}, {:q}, [{}, #{}]",
            out(vreg) first,
            out(vreg) second,
            in(reg) column.as_ptr(),
            const 32 * PAIR,
            options(readonly, nostack, preserves_flags),
        );
    }
    [first, second]
}

/// Moves the rows that are at `from`.
#[inline(always)]
fn move_rows(places: &mut [uint8x16_t; 2], from: uint8x16_t, to: [uint8x16_t; 2]) {
    // SAFETY: the instructions touch only these registers.
    unsafe {
        asm!(
            "cmeq {moves:v}.16b, {first:v}.16b, {from:v}.16b",
            "bit {first:v}.16b, {first_to:v}.16b, {moves:v}.16b",
            "cmeq {moves:v}.16b, {second:v}.16b, {from:v}.16b",
            "bit {second:v}.16b, {second_to:v}.16b, {moves:v}.16b",
            moves = out(vreg) _,
            first = inout(vreg) places[0],
            second = inout(vreg) places[1],
            first_to = in(vreg) to[0],
            second_to = in(vreg) to[1],
            from = in(vreg) from,
            options(nomem, nostack, preserves_flags),
        );
    }
}
