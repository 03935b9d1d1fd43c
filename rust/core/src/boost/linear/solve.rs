//! Each leaf's Newton step for a linear model: weighted least squares with a ridge penalty.

use std::ops::Range;

use crate::backend::TreeInput;
use crate::boost::leaves::LeafRows;
use crate::dataset::Compact;
use crate::threads::ForkJoinPool;
use crate::vectorised;

/// Rows that are gathered and multiplied together.
const BLOCK: usize = 256;
/// The rows are cut into chunks of about this many. All leaves finish a chunk before any starts the
/// next, so that its raw values are read from memory once.
const CHUNK: usize = 8192;
/// The most tasks, each of which sums some consecutive chunks. Like the chunks, they do not depend on
/// the number of threads.
const TASKS: usize = 64;
/// Partial sums in a dot product. Fixing them fixes the order of additions on every processor.
const LANES: usize = 8;
/// A feature is left out when the others explain all but this share of its variation.
const INDEPENDENCE: f64 = 1e-10;

/// A leaf and the raw values of its features.
pub type Inputs<'a> = (usize, Vec<&'a Compact>);

/// For each leaf, the constant term and then a coefficient for each column, unless too few of its
/// rows are free of missing values to fix them.
pub fn solve(
    inputs: &[Inputs<'_>],
    targets: TreeInput<'_>,
    lambda: f64,
    rows: &impl LeafRows,
    pool: &ForkJoinPool,
) -> Vec<Option<Vec<f64>>> {
    let problems = inputs.iter().map(|(leaf, columns)| {
        let values = |row: u32| columns.iter().map(move |column| column.get(row as usize));
        let mut rows = rows.rows(*leaf).flatten();
        let complete = rows.find(|&&row| values(row).all(f64::is_finite));
        // With no complete row, the origin is never used.
        let origin = values(complete.map_or(0, |&row| row)).collect();
        Problem {
            leaf: *leaf,
            columns,
            origin,
            targets,
        }
    });
    let problems: Vec<Problem> = problems.collect();
    let count = |leaf: usize| rows.rows(leaf).map(<[u32]>::len).sum();
    let dense = super::dense_columns(inputs.iter().map(|(leaf, columns)| (count(*leaf), columns)));
    let chunk = CHUNK.max(BLOCK * problems.len());
    let chunks = targets.gradients.len().div_ceil(chunk);
    let tasks = chunks.min(TASKS);
    let widest = inputs.iter().map(|input| input.1.len()).max();
    let sums = pool.map(tasks, |task| {
        let mut values = vec![[1.0; BLOCK]; 1 + widest.unwrap_or(0)];
        let mut sums = Vec::from_iter(problems.iter().map(|p| Equations::new(p.columns.len())));
        for index in chunks * task / tasks..chunks * (task + 1) / tasks {
            let span = index * chunk..(index + 1) * chunk;
            super::fetch(&dense, span.clone());
            for (problem, sums) in problems.iter().zip(&mut sums) {
                let mut slices = rows.rows(problem.leaf).map(|slice| within(slice, &span));
                problem.add(&mut slices, &mut values[..=problem.columns.len()], sums);
            }
        }
        sums
    });
    let totals = sums.into_iter().reduce(|mut totals, sums| {
        for (total, sum) in totals.iter_mut().zip(&sums) {
            total.add(sum);
        }
        totals
    });
    let totals = totals.into_iter().flatten().zip(&problems);
    totals
        .map(|(total, problem)| total.solve(&problem.origin, lambda))
        .collect()
}

fn within<'a>(rows: &'a [u32], span: &Range<usize>) -> &'a [u32] {
    let before = |limit: usize| rows.partition_point(|&row| (row as usize) < limit);
    match rows {
        [first, .., last] if *first as usize >= span.end || (*last as usize) < span.start => &[],
        _ => &rows[before(span.start)..before(span.end)],
    }
}

struct Problem<'a> {
    leaf: usize,
    columns: &'a [&'a Compact],
    /// The values of one of the leaf's rows. Measuring from them keeps the digits of large values.
    origin: Vec<f64>,
    targets: TreeInput<'a>,
}

/// The normal equations, with the constant term first.
struct Equations {
    /// Row `i` holds the matrix up to its diagonal, and the right-hand side in the last place.
    cells: Vec<f64>,
    complete_rows: usize,
}

impl Problem<'_> {
    /// Adds rows in blocks that ignore where the slices end.
    fn add(
        &self,
        slices: &mut dyn Iterator<Item = &[u32]>,
        values: &mut [[f64; BLOCK]],
        equations: &mut Equations,
    ) {
        let (mut block, mut len) = ([0; BLOCK], 0);
        for mut slice in slices {
            while !slice.is_empty() {
                let (taken, rest) = slice.split_at(slice.len().min(BLOCK - len));
                block[len..][..taken.len()].copy_from_slice(taken);
                (len, slice) = ((len + taken.len()) % BLOCK, rest);
                if len == 0 {
                    self.accumulate(&block, values, equations);
                }
            }
        }
        if len > 0 {
            self.accumulate(&block[..len], values, equations);
        }
    }

    fn accumulate(&self, rows: &[u32], values: &mut [[f64; BLOCK]], equations: &mut Equations) {
        let (len, padded) = (rows.len(), rows.len().next_multiple_of(LANES));
        vectorised! {
            let mut is_complete = [false; BLOCK];
            is_complete[..len].fill(true);
            for (column, values) in self.columns.iter().zip(&mut values[1..]) {
                column.gather(0, rows, values, |place, value| *place = value);
                for (is_complete, value) in is_complete.iter_mut().zip(&values[..len]) {
                    *is_complete &= value.is_finite();
                }
            }
            equations.complete_rows += is_complete.iter().filter(|&&is| is).count();
            for (values, origin) in values[1..].iter_mut().zip(&self.origin) {
                for (value, &is_complete) in values[..padded].iter_mut().zip(&is_complete) {
                    *value = if is_complete { *value - origin } else { 0.0 };
                }
            }
            let (mut descents, mut weights) = ([0.0; BLOCK], [0.0; BLOCK]);
            for (place, &row) in rows.iter().enumerate() {
                let share = f64::from(u8::from(is_complete[place]));
                let hessian = self.targets.hessians.map_or(1.0, |hessians| hessians[row as usize]);
                descents[place] = -f64::from(self.targets.gradients[row as usize]) * share;
                weights[place] = f64::from(hessian) * share;
            }
            let mut weighted = [0.0; BLOCK];
            for (term, equation) in equations.cells.chunks_mut(values.len() + 1).enumerate() {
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
    fn new(features: usize) -> Self {
        Self {
            cells: vec![0.0; (features + 1) * (features + 2)],
            complete_rows: 0,
        }
    }

    fn add(&mut self, other: &Self) {
        for (cell, more) in self.cells.iter_mut().zip(&other.cells) {
            *cell += more;
        }
        self.complete_rows += other.complete_rows;
    }

    /// Symmetric elimination. A term that adds nothing to those before it gets a zero.
    fn solve(mut self, origin: &[f64], lambda: f64) -> Option<Vec<f64>> {
        let terms = origin.len() + 1;
        if self.complete_rows < terms {
            return None;
        }
        let mut rows: Vec<&mut [f64]> = self.cells.chunks_mut(terms + 1).collect();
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
                #[allow(
                    clippy::needless_range_loop,
                    reason = "it reads one row and writes another"
                )]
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
        let shift: f64 = solution[1..].iter().zip(origin).map(|(a, b)| a * b).sum();
        solution[0] -= shift;
        (used.first() == Some(&0) && solution.iter().all(|x| x.is_finite())).then_some(solution)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One leaf of all the rows, in slices of some length.
    struct Sliced(Vec<u32>, usize);

    impl LeafRows for Sliced {
        fn rows(&self, _: usize) -> impl Iterator<Item = &[u32]> {
            self.0.chunks(self.1)
        }
    }

    fn solve(columns: &[&[f64]], labels: &[f64], slice_len: usize) -> Option<Vec<f64>> {
        let gradients: Vec<f32> = labels.iter().map(|&label| -label as f32).collect();
        let targets = TreeInput {
            gradients: &gradients,
            hessians: None,
            bag: None,
        };
        let rows = Sliced((0..labels.len() as u32).collect(), slice_len);
        let pool = ForkJoinPool::new(crate::threads::Threads::new(2));
        let compact = |own: &&[f64]| Compact::new(own.to_vec()).unwrap();
        let columns = Vec::from_iter(columns.iter().map(compact));
        super::solve(&[(0, columns.iter().collect())], targets, 0.0, &rows, &pool).remove(0)
    }

    #[test]
    fn a_plane_is_recovered_despite_offsets_copies_and_gaps() {
        let column =
            |value: fn(f64) -> f64| (0..20_000).map(|row| value(row.into())).collect::<Vec<_>>();
        let (time, mut wave) = (column(|row| 1e9 + row), column(|row| row % 7.0));
        let (constant, targets) = (column(|_| 0.1), column(|row| 3.0 + row - 2.0 * (row % 7.0)));
        wave[0] = f64::NAN;
        let columns = [&time[..], &constant, &wave, &wave];
        let solution = solve(&columns, &targets, 20_000).unwrap();
        for (got, wanted) in solution[1..].iter().zip([1.0, 0.0, -2.0, 0.0]) {
            assert!((got - wanted).abs() < 1e-9, "{solution:?}");
        }
        assert!((solution[0] + solution[1] * 1e9 - 3.0).abs() < 1e-4);
        assert_eq!(solve(&columns, &targets, 33), Some(solution));
    }

    #[test]
    fn too_few_complete_rows_have_no_solution() {
        assert_eq!(solve(&[&[1.0, f64::NAN]], &[1.0, 2.0], 2), None);
    }
}
