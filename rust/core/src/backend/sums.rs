//! Sums of gradients and hessians.
//!
//! Every value is a whole number of grid steps (see [`super::gradients`]) and every sum stays
//! under 2^53 steps. The doubles therefore act as integers: adding and subtracting are exact, and
//! their order does not matter.

use std::ops::{Add, AddAssign, Sub};

use bytemuck::{Pod, Zeroable};

use crate::simd::WIDTH;

/// One bin of a histogram. It is updated with a single 128-bit add.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Cell {
    pub gradient: f64,
    pub hessian: f64,
}

impl Add for Cell {
    type Output = Cell;

    #[inline(always)]
    fn add(self, other: Cell) -> Cell {
        Cell {
            gradient: self.gradient + other.gradient,
            hessian: self.hessian + other.hessian,
        }
    }
}

impl AddAssign for Cell {
    #[inline(always)]
    fn add_assign(&mut self, other: Cell) {
        *self = *self + other;
    }
}

impl Sub for Cell {
    type Output = Cell;

    #[inline(always)]
    fn sub(self, other: Cell) -> Cell {
        Cell {
            gradient: self.gradient - other.gradient,
            hessian: self.hessian - other.hessian,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CellBlock(pub [Cell; WIDTH]);

#[inline(always)]
pub fn total(cells: &[Cell]) -> Cell {
    let (blocks, tail) = cells.as_chunks::<WIDTH>();
    let mut sums = [Cell::default(); WIDTH];
    for block in blocks {
        sums.iter_mut()
            .zip(block)
            .for_each(|(sum, &cell)| *sum += cell);
    }
    let [a, b, c, d, e, f, g, h] = sums;
    tail.iter()
        .fold(((a + e) + (b + f)) + ((c + g) + (d + h)), |sum, &cell| {
            sum + cell
        })
}

/// A tree's histograms have one layer, or more when the data calls for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// Gradients and hessians rounded to the grid.
    Coarse,
    /// What that rounding left over, on a finer grid.
    Fine,
    /// A hessian of 1 for each row.
    Rows,
}

pub const MAX_LAYERS: usize = 3;

/// A cell for each [`Layer`]. Layers not in use are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sums(pub [Cell; MAX_LAYERS]);

impl Sums {
    #[inline(always)]
    pub fn layer(&self, layer: Layer) -> Cell {
        self.0[layer as usize]
    }

    #[inline(always)]
    pub fn gradient(&self) -> f64 {
        self.layer(Layer::Coarse).gradient + self.layer(Layer::Fine).gradient
    }

    #[inline(always)]
    pub fn hessian(&self) -> f64 {
        self.layer(Layer::Coarse).hessian + self.layer(Layer::Fine).hessian
    }
}

impl Add for Sums {
    type Output = Sums;

    #[inline(always)]
    fn add(self, Sums([a, b, c]): Sums) -> Sums {
        Sums([self.0[0] + a, self.0[1] + b, self.0[2] + c])
    }
}

impl Sub for Sums {
    type Output = Sums;

    #[inline(always)]
    fn sub(self, Sums([a, b, c]): Sums) -> Sums {
        Sums([self.0[0] - a, self.0[1] - b, self.0[2] - c])
    }
}
