//! Routes a short block down several trees at once.
//!
//! A step must wait for the one before. A long block hides that wait with more rows, and a short
//! one with more trees.

use super::{Router, Step, Test};
use crate::simd::{InstructionSet, Kernel, Level, U8s, dispatch};

/// The trees that are routed together, and the rows of a short block.
pub const TREES_TOGETHER: usize = 4;
pub const SHORT_ROWS: usize = 64;

/// Each row's place in each tree. The columns follow each other, and every test must be a
/// [`Test::Above`].
pub fn places_together(
    level: Level,
    routers: [&Router; TREES_TOGETHER],
    columns: &[[u8; SHORT_ROWS]],
) -> [[u8; SHORT_ROWS]; TREES_TOGETHER] {
    dispatch(level, Together { routers, columns })
}

struct Together<'a> {
    routers: [&'a Router; TREES_TOGETHER],
    columns: &'a [[u8; SHORT_ROWS]],
}

impl Kernel for Together<'_> {
    type Output = [[u8; SHORT_ROWS]; TREES_TOGETHER];

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "an index serves every tree")]
    fn run<S: InstructionSet>(self) -> Self::Output {
        let mut out = [[0; SHORT_ROWS]; TREES_TOGETHER];
        let shortest =
            (self.routers.iter()).fold(usize::MAX, |len, router| len.min(router.steps.len()));
        let [a, b, c, d] = self.routers;
        let steps = [
            &a.steps[..shortest],
            &b.steps[..shortest],
            &c.steps[..shortest],
            &d.steps[..shortest],
        ];
        for row in (0..SHORT_ROWS).step_by(S::U8s::LANES) {
            let mut places = [S::U8s::splat(0); TREES_TOGETHER];
            for tree in 0..TREES_TOGETHER {
                places[tree] = S::U8s::splat(self.routers[tree].start);
            }
            for index in 0..shortest {
                for tree in 0..TREES_TOGETHER {
                    places[tree] = self.advance(&steps[tree][index], row, places[tree]);
                }
            }
            for tree in 0..TREES_TOGETHER {
                for step in &self.routers[tree].steps[shortest..] {
                    places[tree] = self.advance(step, row, places[tree]);
                }
                places[tree].store(&mut out[tree][row..]);
            }
        }
        out
    }
}

impl Together<'_> {
    #[inline(always)]
    fn advance<V: U8s>(&self, step: &Step, row: usize, places: V) -> V {
        let Test::Above { mask, threshold } = step.test else {
            unreachable!("prediction has only one kind of test");
        };
        let bytes = V::load(&self.columns[step.column as usize][row..]);
        let stays = (bytes & V::splat(mask)).less_or_equal(V::splat(threshold));
        let moves = places.equal_unless(V::splat(step.from), stays);
        V::select(moves, V::splat(step.to), places)
    }
}
