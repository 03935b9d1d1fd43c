//! One leaf's Newton step for a linear model: weighted least squares with a ridge penalty.

use crate::vectorised;

/// Rows that are gathered and multiplied together.
const BLOCK: usize = 256;
/// Partial sums in a dot product. Fixing them fixes the order of additions on every processor.
const LANES: usize = 8;
/// A feature is left out when the others explain all but this share of its variation.
const INDEPENDENCE: f64 = 1e-10;

/// The rows of one leaf.
pub struct Problem<'a, T> {
    pub columns: Vec<&'a [T]>,
    pub gradients: &'a [f32],
    /// `None` if they are all 1.
    pub hessians: Option<&'a [f32]>,
    pub lambda: f64,
}

/// The normal equations, with the constant term first and each feature measured from `origin`.
struct Equations {
    /// Row `i` holds the matrix up to its diagonal, and the right-hand side in the last place.
    rows: Vec<Vec<f64>>,
    origin: Vec<f64>,
    complete_rows: usize,
}

impl<T: Copy + Into<f64>> Problem<'_, T> {
    /// The constant term and then a coefficient for each column, unless too few rows are free of
    /// missing values to fix them.
    pub fn solve<'r>(&self, rows: impl Iterator<Item = &'r [u32]>) -> Option<Vec<f64>> {
        let terms = self.columns.len() + 1;
        let mut equations = Equations {
            rows: vec![vec![0.0; terms + 1]; terms],
            origin: Vec::new(),
            complete_rows: 0,
        };
        let mut values = vec![[1.0; BLOCK]; terms];
        let (mut block, mut len) = ([0; BLOCK], 0);
        for mut slice in rows {
            while !slice.is_empty() {
                let (taken, rest) = slice.split_at(slice.len().min(BLOCK - len));
                block[len..][..taken.len()].copy_from_slice(taken);
                (len, slice) = ((len + taken.len()) % BLOCK, rest);
                if len == 0 {
                    self.accumulate(&block, &mut values, &mut equations);
                }
            }
        }
        self.accumulate(&block[..len], &mut values, &mut equations);
        if equations.complete_rows < terms {
            return None;
        }
        equations.solve(self.lambda)
    }

    fn accumulate(&self, rows: &[u32], values: &mut [[f64; BLOCK]], equations: &mut Equations) {
        let (len, padded) = (rows.len(), rows.len().next_multiple_of(LANES));
        vectorised! {
            let mut is_complete = [false; BLOCK];
            is_complete[..len].fill(true);
            for (column, values) in self.columns.iter().zip(&mut values[1..]) {
                for (value, &row) in values.iter_mut().zip(rows) {
                    *value = column[row as usize].into();
                }
                for (is_complete, value) in is_complete.iter_mut().zip(&values[..len]) {
                    *is_complete &= value.is_finite();
                }
            }
            let Some(first) = is_complete[..len].iter().position(|&is_complete| is_complete) else {
                return;
            };
            // Measuring from one of the leaf's own rows keeps the digits of large values.
            if equations.complete_rows == 0 {
                equations.origin = values[1..].iter().map(|values| values[first]).collect();
            }
            equations.complete_rows += is_complete.iter().filter(|&&is| is).count();
            for (values, origin) in values[1..].iter_mut().zip(&equations.origin) {
                for (value, &is_complete) in values[..padded].iter_mut().zip(&is_complete) {
                    *value = if is_complete { *value - origin } else { 0.0 };
                }
            }
            let (mut descents, mut weights) = ([0.0; BLOCK], [0.0; BLOCK]);
            for (place, &row) in rows.iter().enumerate() {
                let share = f64::from(u8::from(is_complete[place]));
                let hessian = self.hessians.map_or(1.0, |hessians| hessians[row as usize]);
                descents[place] = -f64::from(self.gradients[row as usize]) * share;
                weights[place] = f64::from(hessian) * share;
            }
            let mut weighted = [0.0; BLOCK];
            for (term, equation) in equations.rows.iter_mut().enumerate() {
                for place in 0..padded {
                    weighted[place] = values[term][place] * weights[place];
                }
                for (sum, other) in equation.iter_mut().zip(&values[..=term]) {
                    *sum += dot(&weighted[..padded], other);
                }
                equation[values.len()] += dot(&descents[..padded], &values[term]);
            }
        }
    }
}

#[inline(always)]
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let mut sums = [0.0; LANES];
    for (left, right) in left.chunks_exact(LANES).zip(right.chunks_exact(LANES)) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum()
}

impl Equations {
    /// Symmetric elimination. A term that adds nothing to those before it gets a zero.
    fn solve(self, lambda: f64) -> Option<Vec<f64>> {
        let (mut rows, terms) = (self.rows, self.origin.len() + 1);
        (1..terms).for_each(|term| rows[term][term] += lambda);
        let floors: Vec<f64> = (0..terms).map(|t| rows[t][t] * INDEPENDENCE).collect();
        let mut used = Vec::new();
        for pivot in 0..terms {
            if rows[pivot][pivot] <= floors[pivot].abs() {
                continue;
            }
            used.push(pivot);
            for term in pivot + 1..terms {
                let factor = rows[term][pivot] / rows[pivot][pivot];
                for other in pivot + 1..=term {
                    rows[term][other] -= factor * rows[other][pivot];
                }
                rows[term][terms] -= factor * rows[pivot][terms];
            }
        }
        let mut solution = vec![0.0; terms];
        for &term in used.iter().rev() {
            let known: f64 = (term + 1..terms).map(|t| rows[t][term] * solution[t]).sum();
            solution[term] = (rows[term][terms] - known) / rows[term][term];
        }
        let shift: f64 = solution[1..]
            .iter()
            .zip(&self.origin)
            .map(|(a, b)| a * b)
            .sum();
        solution[0] -= shift;
        (used.first() == Some(&0) && solution.iter().all(|x| x.is_finite())).then_some(solution)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve(columns: &[&[f64]], targets: &[f64], slice_len: usize) -> Option<Vec<f64>> {
        let gradients: Vec<f32> = targets.iter().map(|&target| -target as f32).collect();
        let problem = Problem {
            columns: columns.to_vec(),
            gradients: &gradients,
            hessians: None,
            lambda: 0.0,
        };
        let rows: Vec<u32> = (0..targets.len() as u32).collect();
        problem.solve(rows.chunks(slice_len))
    }

    #[test]
    fn a_plane_is_recovered_despite_offsets_copies_and_gaps() {
        let column =
            |value: fn(f64) -> f64| (0..700).map(|row| value(row.into())).collect::<Vec<_>>();
        let (time, mut wave) = (column(|row| 1e9 + row), column(|row| row % 7.0));
        let (constant, targets) = (column(|_| 0.1), column(|row| 3.0 + row - 2.0 * (row % 7.0)));
        wave[0] = f64::NAN;
        let columns = [&time[..], &constant, &wave, &wave];
        let solution = solve(&columns, &targets, 700).unwrap();
        for (got, wanted) in solution[1..].iter().zip([1.0, 0.0, -2.0, 0.0]) {
            assert!((got - wanted).abs() < 1e-9, "{solution:?}");
        }
        assert!((solution[0] + solution[1] * 1e9 - 3.0).abs() < 1e-5);
        assert_eq!(solve(&columns, &targets, 33), Some(solution));
    }

    #[test]
    fn too_few_complete_rows_have_no_solution() {
        assert_eq!(solve(&[&[1.0, f64::NAN]], &[1.0, 2.0], 2), None);
    }
}
