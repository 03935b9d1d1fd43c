//! Bags in which every row of a class, or every query, has the same chance.
//!
//! Each block of 1024 rows has its own generator, as in LightGBM. Jumping ahead gives any bag's
//! draws without those before it, so bags need no state and whole blocks vectorise.

use super::{WORD, pack, task_words};
use crate::backend::BAG_BLOCK as BLOCK;
use crate::backend::gpu::BagDraw;
use crate::collective::RowOwners;
use crate::random::Random;
use crate::threads::ForkJoinPool;
use crate::{Result, memory, vectorised};

/// The multipliers and increments that lead from a block's state to each of its draws.
static JUMPS: ([u32; BLOCK], [u32; BLOCK]) = {
    let mut jumps = ([0; BLOCK], [0; BLOCK]);
    let mut draw = 0;
    while draw < BLOCK {
        (jumps.0[draw], jumps.1[draw]) = Random::jump(draw as u64 + 1);
        draw += 1;
    }
    jumps
};

/// The rows, or queries, that are held here.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub count: usize,
    pub owners: &'a RowOwners,
}

/// One bag in the sequence that a seed starts.
#[derive(Clone, Copy)]
pub struct BagNumber {
    pub seed: i32,
    pub index: u64,
}

impl BagNumber {
    /// The jump past earlier bags' draws, for a whole block and for the last one.
    fn skips(self, rows: usize) -> [(u32, u32); 2] {
        [BLOCK, rows % BLOCK].map(|len| Random::jump(self.index.wrapping_mul(len as u64)))
    }

    /// What a GPU needs in order to draw this bag, with a chance for positive and for other rows.
    pub fn for_gpu(self, rows: usize, fractions: [f64; 2]) -> BagDraw {
        BagDraw {
            seed: self.seed as u32,
            skips: self.skips(rows).map(Into::into),
            limits: fractions.map(short_limit),
        }
    }

    /// Sets the bit of each row with the chance `fraction`.
    pub fn draw(
        self,
        rows: Rows,
        fraction: f64,
        words: &mut [u64],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let (limit, total) = (short_limit(fraction), rows.owners.total(rows.count));
        if rows.owners.is_shared() {
            words.fill(0);
            for span in rows.owners.spans(rows.count) {
                let first_word = span.first / WORD;
                let mut drawn = memory::zeroed(span.numbers().end.div_ceil(WORD) - first_word)?;
                self.draw_words(total, first_word, limit, &mut drawn, pool);
                for (part, word) in span.blocks(WORD).zip(drawn) {
                    let bits = word >> (part.first % WORD) & u64::MAX >> (WORD - part.rows.len());
                    let bits = u128::from(bits) << (part.rows.start % WORD);
                    let into = words[part.rows.start / WORD..].iter_mut();
                    (into.zip([bits, bits >> WORD])).for_each(|(word, bits)| *word |= bits as u64);
                }
            }
        } else {
            self.draw_words(total, 0, limit, words, pool);
            if let Some(last) = words.last_mut() {
                *last &= u64::MAX >> (total.next_multiple_of(WORD) - total);
            }
        }
        Ok(())
    }

    /// As [`BagNumber::draw`], with one chance for the rows set in `positives` and one for the rest.
    pub fn draw_balanced(
        self,
        rows: Rows,
        positives: &[u64],
        [positive, negative]: [f64; 2],
        words: &mut [u64],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let mut if_positive = memory::zeroed(words.len())?;
        self.draw(rows, positive, &mut if_positive, pool)?;
        self.draw(rows, negative, words, pool)?;
        for ((word, drawn), positives) in words.iter_mut().zip(if_positive).zip(positives) {
            *word = drawn & positives | *word & !positives;
        }
        Ok(())
    }

    /// Sets the bits of all the rows of each drawn query.
    pub fn draw_queries(
        self,
        boundaries: &[u32],
        owners: &RowOwners,
        fraction: f64,
        words: &mut [u64],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let queries = boundaries.len() - 1;
        let mut drawn = memory::zeroed(queries.div_ceil(WORD))?;
        self.draw(
            Rows {
                count: queries,
                owners,
            },
            fraction,
            &mut drawn,
            pool,
        )?;
        words.fill(0);
        for query in (0..queries).filter(|query| drawn[query / WORD] >> (query % WORD) & 1 == 1) {
            let (mut row, end) = (boundaries[query] as usize, boundaries[query + 1] as usize);
            while row < end {
                let run = (end - row).min(WORD - row % WORD);
                words[row / WORD] |= u64::MAX >> (WORD - run) << (row % WORD);
                row += run;
            }
        }
        Ok(())
    }

    /// Marks the short draws below `limit`, in the words from `first_word` of a bag of `rows` rows.
    fn draw_words(
        self,
        rows: usize,
        first_word: usize,
        limit: u32,
        words: &mut [u64],
        pool: &ForkJoinPool,
    ) {
        let skips = self.skips(rows);
        let task_words = task_words(words.len() * WORD, pool);
        pool.for_each_chunk(words, task_words, |first, words| {
            vectorised! {
                for (index, word) in (first_word + first..).zip(words) {
                    let (block, place) = (index * WORD / BLOCK, index * WORD % BLOCK);
                    let (multiplier, increment) = skips[usize::from(block == rows / BLOCK)];
                    let seed = (self.seed as u32).wrapping_add(block as u32);
                    let state = seed.wrapping_mul(multiplier).wrapping_add(increment);
                    let jumps = JUMPS.0[place..][..WORD].iter().zip(&JUMPS.1[place..][..WORD]);
                    let mut draws = [0; WORD];
                    for (draw, (&multiplier, &increment)) in draws.iter_mut().zip(jumps) {
                        *draw = state.wrapping_mul(multiplier).wrapping_add(increment) >> 16 & 0x7fff;
                    }
                    *word = pack(&draws, #[inline(always)] |draw| draw < limit);
                }
            }
        });
    }
}

/// A float draw is below `fraction` when its short draw is below this.
fn short_limit(fraction: f64) -> u32 {
    (fraction * 32768.0).ceil() as u32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::threads::Threads;

    /// The rule as it is stated: a lasting generator for each block, and a float draw a row.
    fn naive(bag: BagNumber, rows: usize, fraction: impl Fn(usize) -> f64) -> Vec<u64> {
        let seeds = 0..rows.div_ceil(BLOCK) as i32;
        let mut randoms: Vec<_> = seeds
            .map(|i| Random::new(bag.seed.wrapping_add(i)))
            .collect();
        let mut words = vec![0; rows.div_ceil(WORD)];
        for _ in 0..=bag.index {
            words.fill(0);
            for row in 0..rows {
                let is_in = f64::from(randoms[row / BLOCK].float()) < fraction(row);
                words[row / WORD] |= u64::from(is_in) << (row % WORD);
            }
        }
        words
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        #[test]
        fn bags_follow_the_sequential_rule(
            seed: i32, index in 0u64..4, rows in 1usize..40_000, fractions: [u8; 2]
        ) {
            let (bag, pool) = (BagNumber { seed, index }, ForkJoinPool::new(Threads::new(2)));
            let fractions = fractions.map(|fraction| f64::from(fraction) / 255.0);
            let mut words = vec![0; rows.div_ceil(WORD)];
            let held = Rows { count: rows, owners: &RowOwners::default() };
            bag.draw(held, fractions[0], &mut words, &pool).unwrap();
            prop_assert_eq!(&words, &naive(bag, rows, |_| fractions[0]));
            let even_rows = vec![0x5555_5555_5555_5555; words.len()];
            bag.draw_balanced(held, &even_rows, fractions, &mut words, &pool).unwrap();
            prop_assert_eq!(&words, &naive(bag, rows, |row| fractions[row % 2]));
        }
    }

    #[test]
    fn queries_are_drawn_whole() {
        let boundaries: Vec<u32> = (0..40).map(|query| query * query * 2).collect();
        let bag = BagNumber { seed: 3, index: 1 };
        let mut words = vec![u64::MAX; (boundaries[39] as usize).div_ceil(WORD)];
        bag.draw_queries(
            &boundaries,
            &RowOwners::default(),
            0.5,
            &mut words,
            &ForkJoinPool::new(Threads::ONE),
        )
        .unwrap();
        let drawn = naive(bag, 39, |_| 0.5)[0];
        for (query, rows) in boundaries.windows(2).enumerate() {
            for row in rows[0] as usize..rows[1] as usize {
                assert_eq!(words[row / WORD] >> (row % WORD) & 1, drawn >> query & 1);
            }
        }
    }
}
