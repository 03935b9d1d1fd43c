//! Turns the records of a block of rows into the offsets of the cells that they add to.
//!
//! Doing this first, with byte shuffles, leaves the kernel one load for four cells' addresses.

use crate::backend::cpu::layout::{Field, MAX_FIELD_CODES, RecordTable};
use crate::simd::Level;

/// The most fields in a shuffle, shuffles in a batch of passes, and rows in a block.
pub const SHUFFLE_FIELDS: usize = 8;
pub const BATCH_SHUFFLES: usize = 4;
pub const MAX_BLOCK_ROWS: usize = 2048;
/// The bytes of a record that one shuffle can pick from.
const WINDOW: usize = 16;

/// A field, and its first cell.
pub type PlacedField = (Field, usize);

/// Where one row's cell lies for each of a shuffle's fields. An offset counts doubles, so that an
/// instruction can scale it to an address, and takes 16 bits, little-endian.
pub type Offsets = [u64; 2];

/// One shuffle's offsets for a block. The padding keeps the shuffles in different sets of the
/// cache.
pub type OffsetColumn = [Offsets; MAX_BLOCK_ROWS + 20];

/// Up to eight fields whose codes one byte shuffle can take from a record.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub fields: usize,
    /// Where in the record its window starts.
    window: usize,
    /// For each code's two bytes, their positions in the window, or [`Shuffle::ZERO`].
    bytes: [[u8; 2]; SHUFFLE_FIELDS],
    /// Each field's first cell.
    cells: [u16; SHUFFLE_FIELDS],
    /// Whether the fields have one width and lie side by side, as portable code needs.
    is_contiguous: bool,
}

impl Shuffle {
    const ZERO: u8 = 0x80;

    /// As many of the leading `fields` as fit one shuffle, counting their cells from `first_cell`.
    pub fn of(
        fields: &[PlacedField],
        table: &RecordTable,
        first_cell: usize,
        level: Level,
    ) -> Self {
        let offset = fields.first().map_or(0, |(field, _)| field.offset);
        let mut shuffle = Shuffle {
            fields: 0,
            // A window that ran past its record could miss the cache a second time.
            window: match level {
                Level::Portable => offset,
                _ => offset.min(table.reach().saturating_sub(WINDOW)),
            },
            bytes: [[Self::ZERO; 2]; SHUFFLE_FIELDS],
            cells: [0; SHUFFLE_FIELDS],
            is_contiguous: level == Level::Portable,
        };
        for (index, &(field, cell)) in fields.iter().take(SHUFFLE_FIELDS).enumerate() {
            let (byte, cell) = (field.offset - shuffle.window, cell - first_cell);
            let follows = field.bytes() == fields[0].0.bytes() && byte == index * field.bytes();
            let fits = byte + field.bytes() <= WINDOW && cell + field.num_codes <= MAX_FIELD_CODES;
            if !fits || shuffle.is_contiguous && !follows {
                break;
            }
            shuffle.bytes[index][0] = byte as u8;
            if field.bytes() == 2 {
                shuffle.bytes[index][1] = byte as u8 + 1;
            }
            (shuffle.cells[index], shuffle.fields) = (cell as u16, index + 1);
        }
        shuffle
    }

    /// Offsets past the last field are arbitrary.
    fn read_contiguous(&self, table: &RecordTable, rows: &[u32], out: &mut OffsetColumn) {
        let (records, stride) = (&table.records()[self.window..], table.stride);
        let rows = rows.iter().map(|&row| &records[row as usize * stride..]);
        let rows = rows.zip(bytemuck::cast_slice_mut::<_, [u16; SHUFFLE_FIELDS]>(out));
        let cells = self.cells;
        let offset = |code: u16, field: usize| (code.wrapping_add(cells[field]) << 1).to_le();
        if self.bytes[0][1] == Self::ZERO {
            for (record, out) in rows {
                let codes: [u8; SHUFFLE_FIELDS] =
                    bytemuck::pod_read_unaligned(&record[..SHUFFLE_FIELDS]);
                for field in 0..SHUFFLE_FIELDS {
                    out[field] = offset(codes[field].into(), field);
                }
            }
        } else {
            for (record, out) in rows {
                let codes: [u16; SHUFFLE_FIELDS] = bytemuck::pod_read_unaligned(&record[..WINDOW]);
                for field in 0..SHUFFLE_FIELDS {
                    out[field] = offset(codes[field], field);
                }
            }
        }
    }
}

/// Writes each shuffle's offsets for `rows`.
pub fn read(
    shuffles: &[Shuffle],
    table: &RecordTable,
    rows: &[u32],
    out: &mut [OffsetColumn; BATCH_SHUFFLES],
) {
    assert!(rows.len() <= MAX_BLOCK_ROWS);
    #[cfg(target_arch = "x86_64")]
    if !shuffles[0].is_contiguous {
        assert!(crate::simd::best() > Level::Portable);
        // SAFETY: every level above the portable one includes AVX2.
        return unsafe {
            match shuffles.len() {
                1 if table.reach() < WINDOW => shuffle::<1, true>(shuffles, table, rows, out),
                1 => shuffle::<1, false>(shuffles, table, rows, out),
                2 => shuffle::<2, false>(shuffles, table, rows, out),
                3 => shuffle::<3, false>(shuffles, table, rows, out),
                _ => shuffle::<BATCH_SHUFFLES, false>(shuffles, table, rows, out),
            }
        };
    }
    for (shuffle, out) in shuffles.iter().zip(out) {
        shuffle.read_contiguous(table, rows, out);
    }
}

/// Takes two rows at a time. With `HALF`, it reads only the first half of each window.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn shuffle<const COUNT: usize, const HALF: bool>(
    shuffles: &[Shuffle],
    table: &RecordTable,
    rows: &[u32],
    out: &mut [OffsetColumn; BATCH_SHUFFLES],
) {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    let (records, stride) = (table.records(), table.stride);
    let mut plans = [(records.as_ptr(), [_mm256_setzero_si256(); 2]); COUNT];
    let mut last = usize::MAX;
    for (plan, shuffle) in plans.iter_mut().zip(shuffles) {
        let from = &records[shuffle.window..];
        last = last.min(from.len() - WINDOW);
        *plan = (
            from.as_ptr(),
            [cast([shuffle.bytes; 2]), cast([shuffle.cells; 2])],
        );
    }
    let mut read = |index: usize, [first, second]: [u32; 2]| {
        let (first, second) = (first as usize * stride, second as usize * stride);
        assert!(first.max(second) <= last);
        for ((from, [bytes, cells]), out) in plans.iter().zip(out.iter_mut()) {
            debug_assert!(
                from.wrapping_add(first.max(second) + WINDOW) <= records.as_ptr_range().end
            );
            // SAFETY: the assertion above the loop keeps both windows within the records.
            let windows = unsafe {
                let [first, second] = [from.add(first).cast(), from.add(second).cast()];
                match HALF {
                    true => _mm256_set_m128i(_mm_loadl_epi64(second), _mm_loadl_epi64(first)),
                    false => _mm256_loadu2_m128i(second, first),
                }
            };
            let cells = _mm256_add_epi16(_mm256_shuffle_epi8(windows, *bytes), *cells);
            out.as_chunks_mut::<2>().0[index] = cast(_mm256_add_epi16(cells, cells));
        }
    };
    let (pairs, odd) = rows.as_chunks::<2>();
    for (index, &pair) in pairs.iter().enumerate() {
        read(index, pair);
    }
    if let [row] = *odd {
        read(pairs.len(), [row; 2]);
    }
}
