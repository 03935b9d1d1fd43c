//! Encodes a category by the way that it goes at each split, one bit a split.
//!
//! The bits are looked up in a table, which has a line for each code that some split lists.

use super::rule::ByteRule;
use crate::model::Rule;
use crate::router::BLOCK_ROWS;
use crate::simd::Level;

/// The most splits in a channel. The cap keeps the tables' size linear in the model's.
pub const MAX_SPLITS: usize = 1024;
/// Codes get a direct table if it has at most this many places for each listed category.
const DIRECT_PLACES: usize = 64;
/// The line of values that no split lists.
const UNLISTED: u32 = 0;
const MISSING: u32 = 1;
const FIRST_LISTED: u32 = 2;

/// The line of each listed code.
enum Lines {
    /// Indexed by code. The last place serves all larger codes.
    Direct(Vec<u32>),
    Sorted(Vec<u32>),
}

impl Lines {
    /// Also returns how many lines there are.
    fn new(lists: &[&[u32]]) -> (Self, u32) {
        let codes = || lists.iter().copied().flatten().copied();
        let places = codes().max().unwrap_or(0) as usize + 2;
        if places > DIRECT_PLACES * (codes().count() + 16) {
            let mut sorted: Vec<u32> = codes().collect();
            sorted.sort_unstable();
            sorted.dedup();
            let count = FIRST_LISTED + sorted.len() as u32;
            return (Lines::Sorted(sorted), count);
        }
        let (mut lines, mut count) = (vec![UNLISTED; places], FIRST_LISTED);
        for code in codes() {
            if lines[code as usize] == UNLISTED {
                lines[code as usize] = count;
                count += 1;
            }
        }
        (Lines::Direct(lines), count)
    }

    #[inline(always)]
    fn of(&self, value: f64) -> u32 {
        let code = value as u32;
        let listed = match self {
            Lines::Direct(lines) => lines[(code as usize).min(lines.len() - 1)],
            Lines::Sorted(codes) => match codes.binary_search(&code) {
                Ok(position) => FIRST_LISTED + position as u32,
                Err(_) => UNLISTED,
            },
        };
        let other = if value.is_nan() { MISSING } else { UNLISTED };
        std::hint::select_unpredictable(value > -1.0, listed, other)
    }
}

pub struct Categories {
    lines: Lines,
    num_columns: usize,
    /// Each line has a bit for each split, set if the line's values go right.
    table: Vec<[u8; 4]>,
}

impl Categories {
    /// Each split's rule goes to `rules`. Neighbours that are the same share a bit.
    pub fn new(splits: &[&Rule], rules: &mut Vec<ByteRule>) -> Self {
        let runs = Vec::from_iter(splits.chunk_by(|a, b| a == b));
        let lists: Vec<&[u32]> = (runs.iter())
            .map(|run| match run[0] {
                Rule::Categorical { categories, .. } => categories.as_slice(),
                Rule::Numerical { .. } => unreachable!("a channel holds one kind of split"),
            })
            .collect();
        let (lines, num_lines) = Lines::new(&lists);
        let words = runs.len().div_ceil(32);
        let mut table = vec![[u8::MAX; 4]; num_lines as usize * words];
        for (index, (run, list)) in runs.iter().zip(lists).enumerate() {
            let (column, mask) = (index / 8, 1 << (index % 8));
            let listed = list.iter().map(|&code| lines.of(code.into()));
            for line in listed.chain(run[0].default_left().then_some(MISSING)) {
                table[line as usize * words + column / 4][column % 4] &= !mask;
            }
            let rule = ByteRule {
                column: column as u32,
                mask,
                threshold: 0,
            };
            rules.extend(run.iter().map(|_| rule));
        }
        Self {
            lines,
            num_columns: runs.len().div_ceil(8),
            table,
        }
    }

    #[inline(always)]
    fn start_of(&self, value: f64) -> usize {
        self.lines.of(value) as usize * self.num_columns.div_ceil(4)
    }

    #[inline]
    pub fn encode_one(&self, value: f64, bytes: &mut [u8], height: usize) {
        let line = &self.table[self.start_of(value)..].as_flattened()[..self.num_columns];
        if height == 1 {
            return bytes[..line.len()].copy_from_slice(line);
        }
        for (column, &byte) in line.iter().enumerate() {
            bytes[column * height] = byte;
        }
    }

    pub fn encode_many(&self, level: Level, values: &[f64], bytes: &mut [u8]) {
        let height = values.len();
        #[cfg(target_arch = "aarch64")]
        if level == Level::Neon && self.encode_by_shuffles(values, bytes) {
            return;
        }
        let starts = &mut [0; BLOCK_ROWS][..height];
        for (start, &value) in starts.iter_mut().zip(values) {
            *start = self.start_of(value);
        }
        let words = &mut [0; BLOCK_ROWS][..height];
        let bytes = &mut bytes[..self.num_columns * height];
        for (word, columns) in bytes.chunks_mut(4 * height).enumerate() {
            let table = &self.table[word..];
            for (word, &start) in words.iter_mut().zip(&*starts) {
                *word = u32::from_le_bytes(table[start]);
            }
            level.vectorised(
                #[inline(always)]
                || {
                    for (place, column) in columns.chunks_exact_mut(height).enumerate() {
                        for (byte, word) in column.iter_mut().zip(&*words) {
                            *byte = (word >> (8 * place)) as u8;
                        }
                    }
                },
            );
        }
    }

    /// Encodes the values if a column of the table fits NEON's widest shuffle, and says whether so.
    #[cfg(target_arch = "aarch64")]
    fn encode_by_shuffles(&self, values: &[f64], bytes: &mut [u8]) -> bool {
        let (height, mut column_table) = (values.len(), [0; 64]);
        let table = self.table.chunks_exact(self.num_columns.div_ceil(4));
        if table.len() > column_table.len() || !height.is_multiple_of(64) {
            return false;
        }
        let lines = &mut [0; BLOCK_ROWS][..height];
        for (line, &value) in lines.iter_mut().zip(values) {
            *line = self.lines.of(value) as u8;
        }
        for (column, out) in (0..self.num_columns).zip(bytes.chunks_exact_mut(height)) {
            for (byte, line) in column_table.iter_mut().zip(table.clone()) {
                *byte = line.as_flattened()[column];
            }
            crate::simd::neon::look_up_bytes(&column_table, lines, out);
        }
        true
    }
}
