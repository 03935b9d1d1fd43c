//! The caller's pointers, counts and strings, checked as far as they can be.

use std::ffi::{CStr, CString, c_char, c_int};
use std::fmt::Display;
use std::path::Path;

use leafwise_core::{Error, Result, ensure, fail, memory};

#[cold]
pub(crate) fn null_pointer(name: &str) -> Error {
    Error::Parameter(format!("{name} is a null pointer"))
}

/// Unwraps these optional references under their own names, or returns an error for a null one.
macro_rules! required {
    ($($name:ident),+) => {$(
        let $name = $name.ok_or_else(|| $crate::args::null_pointer(stringify!($name)))?;
    )+};
}
pub(crate) use required;

/// A count or an index, which must not be negative.
#[inline]
pub(crate) fn count<T: TryInto<usize> + Display + Copy>(value: T, name: &str) -> Result<usize> {
    match value.try_into() {
        Ok(count) => Ok(count),
        Err(_) => fail!(Parameter, "{name} cannot be {value}"),
    }
}

/// A count as the C API gives it.
#[inline]
pub(crate) fn narrow<T: TryFrom<usize>>(count: usize) -> Result<T> {
    match count.try_into() {
        Ok(narrow) => Ok(narrow),
        Err(_) => fail!(Data, "{count} is more than this function's result can hold"),
    }
}

/// Fails unless `first` could be the start of `len` values of `size` bytes.
#[inline]
pub(crate) fn check_array<T>(first: *const T, len: usize, size: usize, name: &str) -> Result<()> {
    if first.is_null() && len > 0 {
        return Err(null_pointer(name));
    }
    let fits = len.saturating_mul(size) <= isize::MAX as usize;
    ensure!(fits, Parameter, "{name} is too large to lie in memory");
    ensure!(first.is_aligned(), Parameter, "{name} is not aligned");
    Ok(())
}

/// # Safety
/// `first` must be null, or the start of `len` values that stay readable for `'a`.
#[inline]
pub(crate) unsafe fn slice<'a, T>(first: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    check_array(first, len, size_of::<T>(), name)?;
    Ok(match len {
        0 => &[],
        // SAFETY: the caller's promise, and the checks above.
        _ => unsafe { std::slice::from_raw_parts(first, len) },
    })
}

/// # Safety
/// `first` must be null, or the start of room for `len` values that nothing else uses for `'a`.
#[inline]
pub(crate) unsafe fn slice_mut<'a, T>(
    first: *mut T,
    len: usize,
    name: &str,
) -> Result<&'a mut [T]> {
    check_array(first, len, size_of::<T>(), name)?;
    Ok(match len {
        0 => &mut [],
        // SAFETY: the caller's promise, and the checks above.
        _ => unsafe { std::slice::from_raw_parts_mut(first, len) },
    })
}

/// Copies `values` to the caller's array.
///
/// # Safety
/// As for [`slice_mut`].
pub(crate) unsafe fn copy_to<T: Copy>(out: *mut T, values: &[T], name: &str) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { slice_mut(out, values.len(), name) }.map(|out| out.copy_from_slice(values))
}

/// A `const char*` from the caller. Rust code cannot make one, so it is null or a valid string.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<&[u8]> {
        if self.is_null() {
            return Err(null_pointer(name));
        }
        // SAFETY: the caller of the exported function gave a string that lasts for the call.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub(crate) fn read(&self, name: &str) -> Result<&str> {
        let bytes = self.bytes(name)?;
        str::from_utf8(bytes).or_else(|_| {
            let text = String::from_utf8_lossy(bytes);
            fail!(Parameter, "{name} is not UTF-8: '{text}'")
        })
    }

    #[cfg(unix)]
    pub(crate) fn path(&self, name: &str) -> Result<&Path> {
        use std::os::unix::ffi::OsStrExt;
        Ok(std::ffi::OsStr::from_bytes(self.bytes(name)?).as_ref())
    }

    #[cfg(not(unix))]
    pub(crate) fn path(&self, name: &str) -> Result<&Path> {
        self.read(name).map(Path::new)
    }
}

/// Copies of the caller's `len` strings.
///
/// # Safety
/// As for [`slice`].
pub(crate) unsafe fn names(first: *mut Text, len: c_int) -> Result<Vec<String>> {
    // SAFETY: the caller's promise.
    let texts = unsafe {
        slice(
            first,
            count(len, "the number of names")?,
            "the list of names",
        )
    }?;
    let mut names = memory::with_capacity(texts.len())?;
    for text in texts {
        names.push(text.read("a name")?.to_owned());
    }
    Ok(names)
}

/// A message for C, which has no way to hold a zero byte.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Copies as much of `text` as fits, and a final zero.
fn fill(buffer: &mut [u8], text: &str) {
    if let Some(room) = buffer.len().checked_sub(1) {
        let fits = |&end: &usize| text.is_char_boundary(end);
        let end = (0..=room.min(text.len())).rfind(fits).unwrap_or(0);
        buffer[..end].copy_from_slice(&text.as_bytes()[..end]);
        buffer[end] = 0;
    }
}

/// Gives a text's size and, if it fits, the text. Too small a buffer is no error, as that is how
/// every binding asks for the size.
///
/// # Safety
/// `out_str` must be null or have room for `buffer_len` bytes.
pub(crate) unsafe fn write_text(
    text: &str,
    buffer_len: i64,
    out_len: Option<&mut i64>,
    out_str: *mut c_char,
) -> Result<()> {
    required!(out_len);
    // SAFETY: the caller's promise.
    let buffer = unsafe { slice_mut(out_str.cast(), count(buffer_len, "buffer_len")?, "out_str") }?;
    let fits = text.len() < buffer.len();
    fill(buffer, if fits { text } else { "" });
    *out_len = narrow(text.len() + 1)?;
    Ok(())
}

/// Gives the number of names, the bytes that the longest needs, and as much of them as fits.
///
/// # Safety
/// `out_strs` must be null or hold `len` pointers, each null or with room for `buffer_len` bytes.
pub(crate) unsafe fn write_names(
    names: &[String],
    (len, out_len): (c_int, Option<&mut c_int>),
    (buffer_len, out_buffer_len): (usize, Option<&mut usize>),
    out_strs: *mut *mut c_char,
) -> Result<()> {
    required!(out_len, out_buffer_len);
    // SAFETY: the caller's promise.
    let buffers = unsafe { slice(out_strs, count(len, "len")?.min(names.len()), "out_strs") }?;
    for (buffer, name) in buffers.iter().zip(names) {
        // SAFETY: as above.
        let buffer = unsafe { slice_mut(buffer.cast(), buffer_len, "a buffer in out_strs") }?;
        fill(buffer, name);
    }
    *out_len = narrow(names.len())?;
    *out_buffer_len = names.iter().map(|name| name.len() + 1).max().unwrap_or(0);
    Ok(())
}
