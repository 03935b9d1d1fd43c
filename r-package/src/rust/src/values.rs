//! Reading R's vectors, strings and handles.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;

use extendr_api::SEXP;
use extendr_api::prelude::*;
use extendr_ffi::{R_CHAR, R_NaString};
pub use leafwise_core::memory::with_capacity;
use leafwise_core::{Error, Result, Rounds};

use crate::reply::fail;

#[expect(improper_ctypes, reason = "a SEXP is an opaque pointer")]
unsafe extern "C" {
    fn leafwise_elements(vector: SEXP, error: *mut *const c_char) -> *const c_void;
    fn Rf_getCharCE(text: SEXP) -> c_int;
    fn Rf_translateCharUTF8(text: SEXP) -> *const c_char;
}

const LATIN1: c_int = 2;
pub const NA_INTEGER: i32 = i32::MIN;

/// # Safety
/// `T` must be laid out as the vector's elements are.
unsafe fn elements<T>(vector: &Robj) -> Result<&[T]> {
    let (len, mut error) = (vector.len(), std::ptr::null());
    if len == 0 {
        return Ok(&[]);
    }
    // SAFETY: R keeps a vector's elements in place for as long as `vector` protects it. If there
    // are none, `error` is a C string.
    unsafe {
        let first = leafwise_elements(vector.get(), &mut error);
        if first.is_null() {
            let cause = CStr::from_ptr(error).to_string_lossy();
            fail!(
                Data,
                "R could not give the {len} values of a vector: {cause}"
            );
        }
        Ok(std::slice::from_raw_parts(first.cast(), len))
    }
}

/// One element of a character vector. Equal strings of one encoding are the same object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Text(SEXP);

impl Text {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the element is a NUL-terminated CHARSXP that its vector keeps alive.
        unsafe { CStr::from_ptr(R_CHAR(self.0)) }.to_bytes()
    }

    /// The string in UTF-8, or `None` for `NA`.
    pub fn decode(&self) -> Result<Option<Cow<'_, str>>> {
        // SAFETY: R sets the constant before any package loads, and the element is a CHARSXP.
        let (missing, encoding) = unsafe { (self.0 == R_NaString, Rf_getCharCE(self.0)) };
        if missing {
            return Ok(None);
        }
        if encoding == LATIN1 {
            // SAFETY: translating Latin-1 cannot fail, and the result is copied at once.
            let text = unsafe { CStr::from_ptr(Rf_translateCharUTF8(self.0)) };
            return Ok(Some(text.to_string_lossy().into_owned().into()));
        }
        match std::str::from_utf8(self.bytes()) {
            Ok(text) => Ok(Some(text.into())),
            Err(_) => fail!(
                Data,
                "the text \"{}\" is not UTF-8: declare its encoding with Encoding(), or convert \
                 it with iconv()",
                self.bytes().escape_ascii()
            ),
        }
    }
}

pub enum Vector<'a> {
    Doubles(&'a [f64]),
    Integers(&'a [i32]),
    Logicals(&'a [i32]),
    Integers64(&'a [i64]),
    Bytes(&'a [u8]),
    Texts(&'a [Text]),
    Other,
}

pub fn vector(value: &Robj) -> Result<Vector<'_>> {
    // SAFETY: each arm names the element type of the R type that it matched.
    Ok(unsafe {
        match value.rtype() {
            Rtype::Doubles if value.inherits("integer64") => Vector::Integers64(elements(value)?),
            Rtype::Doubles => Vector::Doubles(elements(value)?),
            Rtype::Integers => Vector::Integers(elements(value)?),
            Rtype::Logicals => Vector::Logicals(elements(value)?),
            Rtype::Raw => Vector::Bytes(elements(value)?),
            Rtype::Strings => Vector::Texts(elements(value)?),
            _ => Vector::Other,
        }
    })
}

pub fn mapped<T: Copy, U>(values: &[T], convert: impl Fn(T) -> U) -> Result<Vec<U>> {
    let mut out = with_capacity(values.len())?;
    out.extend(values.iter().map(|&value| convert(value)));
    Ok(out)
}

/// Any numeric or logical vector, with NaN for `NA`.
pub fn numbers(value: &Robj) -> Result<Cow<'_, [f64]>> {
    let unless = |missing: bool, number: f64| if missing { f64::NAN } else { number };
    Ok(match vector(value)? {
        Vector::Doubles(values) => values.into(),
        Vector::Integers(values) | Vector::Logicals(values) => {
            mapped(values, |value| unless(value == NA_INTEGER, value.into()))?.into()
        }
        Vector::Integers64(values) => {
            mapped(values, |value| unless(value == i64::MIN, value as f64))?.into()
        }
        _ => fail!(Parameter, "expected numbers, and got {:?}", value.rtype()),
    })
}

pub fn number(value: &Robj) -> Result<f64> {
    match *numbers(value)? {
        [number] if !number.is_nan() => Ok(number),
        _ => fail!(Parameter, "expected a single number"),
    }
}

pub fn count(value: &Robj) -> Result<usize> {
    Ok(number(value)? as usize)
}

pub fn flag(value: &Robj) -> Result<bool> {
    Ok(number(value)? != 0.0)
}

/// `None` for `NULL`.
pub fn optional<'a, T>(
    value: &'a Robj,
    read: impl FnOnce(&'a Robj) -> Result<T>,
) -> Result<Option<T>> {
    (!value.is_null()).then(|| read(value)).transpose()
}

/// A character vector, with an empty string for `NA`.
pub fn texts(value: &Robj) -> Result<Vec<String>> {
    let Vector::Texts(texts) = vector(value)? else {
        fail!(Parameter, "expected text, and got {:?}", value.rtype());
    };
    let decoded = texts.iter().map(Text::decode);
    decoded
        .map(|text| Ok(text?.unwrap_or_default().into_owned()))
        .collect()
}

pub fn text(value: &Robj) -> Result<String> {
    let mut texts = texts(value)?;
    if texts.len() != 1 {
        fail!(Parameter, "expected a single string");
    }
    Ok(texts.remove(0))
}

/// A file name in the native encoding, which only on Windows has to be UTF-8.
pub fn path(value: &Robj) -> Result<PathBuf> {
    let Vector::Texts([name]) = vector(value)? else {
        fail!(Parameter, "expected a single file name");
    };
    #[cfg(unix)]
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(name.bytes());
    #[cfg(not(unix))]
    let name = &*name.decode()?.unwrap_or_default();
    Ok(name.into())
}

pub fn bytes(value: &Robj) -> Result<&[u8]> {
    match vector(value)? {
        Vector::Bytes(bytes) => Ok(bytes),
        Vector::Texts([text]) => Ok(text.bytes()),
        _ => fail!(Parameter, "expected a raw vector or a single string"),
    }
}

/// R's row numbers, which count from 1.
pub fn rows(value: &Robj) -> Result<Vec<u32>> {
    mapped(&numbers(value)?, |row| (row as u32).wrapping_sub(1))
}

/// `c(rounds to skip, rounds to take)`.
pub fn rounds(value: &Robj) -> Result<Rounds> {
    let [start, count] = *numbers(value)? else {
        fail!(Parameter, "expected a start and a number of iterations");
    };
    Ok(Rounds::new(start as i64, count as i64))
}

pub fn items(value: &Robj) -> Result<Vec<Robj>> {
    let Some(list) = value.as_list() else {
        fail!(Parameter, "expected a list, and got {:?}", value.rtype());
    };
    Ok(list.values().collect())
}

/// The items of a list of known length.
pub fn parts<const N: usize>(value: &Robj) -> Result<[Robj; N]> {
    let wrong = |_| Error::Parameter(format!("expected a list of {N} items"));
    items(value)?.try_into().map_err(wrong)
}

/// An attribute, or `NULL`.
pub fn attribute(value: &Robj, name: &str) -> Robj {
    value.get_attrib(name).unwrap_or_default()
}

/// The Rust object behind an external pointer.
pub fn handle<T: 'static>(value: &Robj) -> Result<ExternalPtr<T>> {
    let lost = |_| Error::Parameter("this object has lost its native part".into());
    <&ExternalPtr<T>>::try_from(value).cloned().map_err(lost)
}

pub fn new_handle<T: 'static>(value: T) -> Robj {
    ExternalPtr::new(value).as_robj().clone()
}
