//! Turns the records of a block of rows into the offsets of the cells that they add to.
//!
//! Doing this first, with byte shuffles, leaves the kernel one load for four cells' addresses.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;

use bytemuck::{Pod, Zeroable};

use crate::backend::cpu::layout::{Field, MAX_FIELD_CODES, RecordTable};
use crate::simd::Level;
use crate::tree::GradientPair;

/// The most fields in a shuffle, shuffles in a batch of passes, and rows in a block.
pub const SHUFFLE_FIELDS: usize = 8;
pub const BATCH_SHUFFLES: usize = 4;
pub const MAX_BLOCK_ROWS: usize = 2048;
/// The bytes of a record that one shuffle can pick from.
const WINDOW: usize = 16;

/// A field, and its first cell.
pub type PlacedField = (Field, usize);

/// Where one row's cell lies for each of a shuffle's fields.
pub trait Offsets: Pod {
    /// # Safety
    /// The field's cell must lie in the same array as the `first` cell.
    unsafe fn cell(self, field: usize, first: *mut GradientPair) -> *mut GradientPair;
}

/// An offset counts doubles, so that an instruction can scale it to an address, and takes 16 bits,
/// little-endian. Loading four as one word leaves the load ports free for the cells.
type ShortOffsets = [u64; 2];

impl Offsets for ShortOffsets {
    #[inline(always)]
    unsafe fn cell(self, field: usize, first: *mut GradientPair) -> *mut GradientPair {
        let offset = (u64::from_le(self[field / 4]) >> (field % 4 * 16)) as u16;
        // SAFETY: promised by the caller; a cell is two doubles.
        unsafe { first.cast::<f64>().add(offset.into()).cast() }
    }
}

/// One shuffle's offsets for a block. The padding keeps the shuffles in different sets of the
/// cache.
pub type OffsetColumn<O = ShortOffsets> = [O; MAX_BLOCK_ROWS + 20];

/// Room for the offsets of a batch, which NEON makes twice as large.
#[derive(Clone, Copy, Zeroable)]
#[repr(transparent)]
pub struct OffsetBuffer(
    [[OffsetColumn; BATCH_SHUFFLES]; 1 + cfg!(target_arch = "aarch64") as usize],
);

/// The offsets of a batch, in the form that its instruction level gives them.
#[derive(Clone, Copy)]
pub enum BatchOffsets<'a> {
    Short(&'a [OffsetColumn]),
    #[cfg(target_arch = "aarch64")]
    Wide(&'a [OffsetColumn<neon::WideOffsets>]),
}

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
    /// For portable code, the fields have one width and lie side by side.
    level: Level,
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
            level,
        };
        for (index, &(field, cell)) in fields.iter().take(SHUFFLE_FIELDS).enumerate() {
            let (byte, cell) = (field.offset - shuffle.window, cell - first_cell);
            let follows = field.bytes() == fields[0].0.bytes() && byte == index * field.bytes();
            let fits = byte + field.bytes() <= WINDOW && cell + field.num_codes <= MAX_FIELD_CODES;
            if !fits || shuffle.level == Level::Portable && !follows {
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

/// Finds each shuffle's offsets for `rows`.
pub fn read<'a>(
    shuffles: &[Shuffle],
    table: &RecordTable,
    rows: &[u32],
    OffsetBuffer(buffer): &'a mut OffsetBuffer,
) -> BatchOffsets<'a> {
    assert!(rows.len() <= MAX_BLOCK_ROWS);
    match shuffles[0].level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 | Level::Avx512 => {
            use avx2::shuffle;
            let out = &mut buffer[0];
            assert!(crate::simd::best() >= Level::Avx2);
            // SAFETY: the processor has AVX2.
            unsafe {
                match shuffles.len() {
                    1 if table.reach() < WINDOW => shuffle::<1, true>(shuffles, table, rows, out),
                    1 => shuffle::<1, false>(shuffles, table, rows, out),
                    2 => shuffle::<2, false>(shuffles, table, rows, out),
                    3 => shuffle::<3, false>(shuffles, table, rows, out),
                    _ => shuffle::<BATCH_SHUFFLES, false>(shuffles, table, rows, out),
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        Level::Neon => {
            let out = bytemuck::cast_mut(buffer);
            // SAFETY: every 64-bit ARM processor has NEON.
            unsafe { neon::read(shuffles, table, rows, out) };
            return BatchOffsets::Wide(out);
        }
        level => {
            assert_eq!(level, Level::Portable);
            for (shuffle, out) in shuffles.iter().zip(&mut buffer[0]) {
                shuffle.read_contiguous(table, rows, out);
            }
        }
    }
    BatchOffsets::Short(&buffer[0])
}
