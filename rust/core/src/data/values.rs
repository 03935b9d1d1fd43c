//! A sequence of numbers of any type and stride, borrowed or owned.

use std::marker::PhantomData;
use std::sync::Arc;

/// The type of a stored number, in the machine's byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// Half precision.
    F16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `i8`.
    I8,
    /// `i16`.
    I16,
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// `u8`.
    U8,
    /// `u16`.
    U16,
    /// `u32`.
    U32,
    /// `u64`.
    U64,
    /// A byte, true unless it is zero.
    Bool,
}

impl Element {
    pub(crate) fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Bool => 1,
            Self::F16 | Self::I16 | Self::U16 => 2,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 | Self::I64 | Self::U64 => 8,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether single precision holds every value of this type.
    pub(crate) fn fits_f32(self) -> bool {
        self.size() <= 2 || self == Self::F32
    }
}

/// A Rust type that is laid out as an [`Element`], and for which every bit pattern is valid.
pub trait Number: bytemuck::Pod + Send + Sync {
    /// Which type this is.
    const ELEMENT: Element;
    /// As by `as`.
    fn to_f64(self) -> f64;
    /// As by `as`.
    fn to_f32(self) -> f32;
    /// As by `as`.
    fn to_i64(self) -> i64;
}

/// The two types that features are read as.
pub(crate) trait Float: Number + PartialOrd {
    fn from_number(number: impl Number) -> Self;
}

impl Float for f32 {
    #[inline(always)]
    fn from_number(number: impl Number) -> Self {
        number.to_f32()
    }
}

impl Float for f64 {
    #[inline(always)]
    fn from_number(number: impl Number) -> Self {
        number.to_f64()
    }
}

macro_rules! numbers {
    ($($type:ty: $element:ident, |$value:ident| $plain:expr;)+) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Number for $type {
            const ELEMENT: Element = Element::$element;
            #[inline(always)]
            fn to_f64(self) -> f64 { let $value = self; $plain as f64 }
            #[inline(always)]
            fn to_f32(self) -> f32 { let $value = self; $plain as f32 }
            #[inline(always)]
            fn to_i64(self) -> i64 { let $value = self; $plain as i64 }
        }
    )+};
}

/// A half-precision float.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Half(u16);

impl Half {
    #[inline(always)]
    fn widen(self) -> f32 {
        let shifted = u32::from(self.0 & 0x7fff) << 13;
        let magnitude = if self.0 & 0x7c00 == 0x7c00 {
            f32::from_bits(shifted | 0x7f80_0000)
        } else {
            // Times 2^112, the difference between the two exponent biases.
            f32::from_bits(shifted) * f32::from_bits((127 + 112) << 23)
        };
        if self.0 >> 15 == 1 {
            -magnitude
        } else {
            magnitude
        }
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct BoolByte(u8);

numbers! {
    Half: F16, |value| value.widen();
    f32: F32, |value| value;
    f64: F64, |value| value;
    i8: I8, |value| value;
    i16: I16, |value| value;
    i32: I32, |value| value;
    i64: I64, |value| value;
    u8: U8, |value| value;
    u16: U16, |value| value;
    u32: U32, |value| value;
    u64: U64, |value| value;
    BoolByte: Bool, |value| u8::from(value.0 != 0);
}

/// Runs `$body` with `$type` naming the Rust type of `$element`.
macro_rules! with_type {
    ($element:expr, $type:ident => $body:expr) => {
        with_type!(@each $element, $type, $body, F16 $crate::data::values::Half, F32 f32, F64 f64, I8 i8, I16 i16,
            I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
            Bool $crate::data::values::BoolByte)
    };
    (@each $element:expr, $type:ident, $body:expr, $($variant:ident $rust:ty),+) => {
        match $element {
            $($crate::data::Element::$variant => { type $type = $rust; $body })+
        }
    };
}

pub(super) use with_type;

/// What keeps memory alive for as long as a table points into it.
pub type Owner = Arc<dyn Send + Sync>;

/// Numbers that lie a fixed number of bytes apart. They need not be aligned.
#[derive(Clone)]
pub struct Values<'a> {
    first: *const u8,
    len: usize,
    stride: isize,
    element: Element,
    owner: Option<Owner>,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: the memory is only read, and outlives `'a` or the owner.
unsafe impl Send for Values<'_> {}
// SAFETY: as above.
unsafe impl Sync for Values<'_> {}

impl<'a, T: Number> From<&'a [T]> for Values<'a> {
    fn from(values: &'a [T]) -> Self {
        let stride = size_of::<T>() as isize;
        // SAFETY: the slice is borrowed for `'a`.
        unsafe { Self::from_raw(values.as_ptr().cast(), values.len(), stride, T::ELEMENT) }
    }
}

impl<T: Number> From<Vec<T>> for Values<'_> {
    fn from(values: Vec<T>) -> Self {
        let (first, len, stride) = (values.as_ptr(), values.len(), size_of::<T>() as isize);
        // SAFETY: the owner keeps the vector's buffer alive and in place.
        unsafe { Self::from_raw(first.cast(), len, stride, T::ELEMENT) }.kept_by(Arc::new(values))
    }
}

impl<'a> Values<'a> {
    /// `len` numbers, `stride` bytes apart.
    ///
    /// # Safety
    /// Each of them must stay readable for `'a`, or for as long as an owner that is then given to
    /// [`Values::kept_by`].
    pub unsafe fn from_raw(first: *const u8, len: usize, stride: isize, element: Element) -> Self {
        Self {
            first,
            len,
            stride,
            element,
            owner: None,
            borrow: PhantomData,
        }
    }

    /// `len` NaN, which take no memory.
    pub(crate) fn missing(len: usize) -> Self {
        static NAN: f32 = f32::NAN;
        // SAFETY: with a stride of 0, every number is this static one.
        unsafe { Self::from_raw((&raw const NAN).cast(), len, 0, Element::F32) }
    }

    /// Keeps `owner` alive for as long as these values or any clone of them. An earlier owner
    /// stays alive too.
    pub fn kept_by(mut self, owner: Owner) -> Self {
        self.owner = Some(match self.owner {
            Some(earlier) => Arc::new((earlier, owner)),
            None => owner,
        });
        self
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn element(&self) -> Element {
        self.element
    }

    pub(super) fn first(&self) -> *const u8 {
        self.first
    }

    pub(super) fn stride(&self) -> isize {
        self.stride
    }

    /// Other numbers in the same memory, starting `offset` bytes from these.
    ///
    /// # Safety
    /// Each of them must be readable for as long as these are.
    #[inline]
    pub(super) unsafe fn moved(&self, offset: isize, len: usize, stride: isize) -> Values<'_> {
        let first = self.first.wrapping_offset(offset);
        // SAFETY: the caller's promise.
        unsafe { Values::from_raw(first, len, stride, self.element) }
    }

    /// The same numbers, borrowed from these and so with no owner of their own.
    #[inline]
    pub(super) fn view(&self) -> Values<'_> {
        // SAFETY: they are the same numbers.
        unsafe { self.moved(0, self.len, self.stride) }
    }

    /// The numbers as a slice, if they are of that type, adjacent and aligned.
    #[inline]
    pub(crate) fn as_slice<T: Number>(&self) -> Option<&[T]> {
        let first = self.first.cast::<T>();
        if self.element != T::ELEMENT {
            return None;
        }
        if self.len == 0 {
            return Some(&[]);
        }
        let adjacent = self.len == 1 || self.stride == size_of::<T>() as isize;
        // SAFETY: the numbers are readable, adjacent, aligned and valid whatever their bits.
        (adjacent && first.is_aligned())
            .then(|| unsafe { std::slice::from_raw_parts(first, self.len) })
    }

    /// As [`Values::as_slice`], for as long as the memory is borrowed. Owned numbers give `None`.
    #[inline]
    pub(super) fn borrowed_slice<T: Number>(&self) -> Option<&'a [T]> {
        let slice = self.as_slice().filter(|_| self.owner.is_none())?;
        // SAFETY: with no owner, the memory lasts for `'a`.
        Some(unsafe { &*std::ptr::from_ref(slice) })
    }

    #[inline(always)]
    pub(super) fn read<T: Number>(&self, index: usize) -> T {
        assert!(index < self.len && T::ELEMENT == self.element);
        let address = self.first.wrapping_offset(index as isize * self.stride);
        // SAFETY: the index is in bounds, and `T` is the element type.
        unsafe { address.cast::<T>().read_unaligned() }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> f64 {
        with_type!(self.element, T => self.read::<T>(index).to_f64())
    }

    #[inline]
    pub(crate) fn get_integer(&self, index: usize) -> i64 {
        with_type!(self.element, T => self.read::<T>(index).to_i64())
    }

    #[inline(always)]
    fn convert<T: Number, O>(&self, start: usize, out: &mut [O], convert: impl Fn(T) -> O) {
        assert!(start <= self.len && out.len() <= self.len - start);
        let first = self.first.wrapping_offset(start as isize * self.stride);
        if self.stride == size_of::<T>() as isize {
            for (index, out) in out.iter_mut().enumerate() {
                // SAFETY: the range was checked above, and callers pick `T` by the element type.
                *out = convert(unsafe { first.cast::<T>().add(index).read_unaligned() });
            }
        } else {
            for (index, out) in out.iter_mut().enumerate() {
                let address = first.wrapping_offset(index as isize * self.stride);
                // SAFETY: as above.
                *out = convert(unsafe { address.cast::<T>().read_unaligned() });
            }
        }
    }

    /// Fills `out` with the numbers from `start` on.
    pub(crate) fn fill(&self, start: usize, out: &mut [f64]) {
        crate::vectorised! { with_type!(self.element, T => self.convert(start, out, T::to_f64)) }
    }

    pub(crate) fn fill_f32(&self, start: usize, out: &mut [f32]) {
        crate::vectorised! { with_type!(self.element, T => self.convert(start, out, T::to_f32)) }
    }

    pub(crate) fn fill_integers(&self, start: usize, out: &mut [i64]) {
        crate::vectorised! { with_type!(self.element, T => self.convert(start, out, T::to_i64)) }
    }

    /// Fills `out` with the numbers at `indices`.
    pub(crate) fn gather<F: Float>(&self, indices: &[u32], out: &mut [F]) {
        with_type!(self.element, T => for (out, &index) in out.iter_mut().zip(indices) {
            *out = F::from_number(self.read::<T>(index as usize));
        })
    }
}
