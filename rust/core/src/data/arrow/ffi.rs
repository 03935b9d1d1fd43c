//! The structures of Arrow's C data and stream interfaces.
//!
//! They carry no buffer sizes, so a reader has to take the producer at its word. Holding one of
//! these values means that a producer has filled it in as the specification says.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::{Result, fail};

const ORDERED_DICTIONARY: i64 = 1;

#[repr(C)]
pub(super) struct Field {
    format: *const c_char,
    name: *const c_char,
    metadata: *const u8,
    flags: i64,
    n_children: i64,
    children: *const *const Field,
    dictionary: *const Field,
    release: Option<unsafe extern "C" fn(*mut Field)>,
    private_data: *mut c_void,
}

#[repr(C)]
pub(super) struct Array {
    pub length: i64,
    pub null_count: i64,
    pub offset: i64,
    pub n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children: *const *const Array,
    dictionary: *const Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut c_void,
}

#[repr(C)]
pub(super) struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut Field) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

macro_rules! released_on_drop {
    ($($type:ident),+) => {$(
        impl $type {
            /// Moves the structure out, leaving it marked as released.
            ///
            /// # Safety
            /// `source` must point to a valid structure of this kind.
            pub unsafe fn take(source: *mut c_void) -> Result<Self> {
                // SAFETY: the caller's promise; the interface allows moving by copying the bits.
                let taken = unsafe { source.cast::<Self>().replace(Self::released()) };
                crate::ensure!(taken.release.is_some(), Data, "the Arrow data has already been consumed");
                Ok(taken)
            }

            fn released() -> Self {
                // SAFETY: every field is an integer, a raw pointer or an optional function.
                unsafe { std::mem::zeroed() }
            }
        }

        impl Drop for $type {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: this value owns the structure, and nothing uses it afterwards.
                    unsafe { release(self) };
                }
            }
        }
    )+};
}
released_on_drop!(Field, Array, Stream);

// SAFETY: exported data never changes, and may be released from any thread.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}
// SAFETY: as above.
unsafe impl Sync for Field {}

/// # Safety
/// `text` must be null or a C string that lasts for `'t`.
unsafe fn text<'t>(text: *const c_char) -> std::borrow::Cow<'t, str> {
    if text.is_null() {
        return "".into();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

impl Field {
    pub fn format(&self) -> std::borrow::Cow<'_, str> {
        // SAFETY: the field owns this string.
        unsafe { text(self.format) }
    }

    pub fn name(&self) -> String {
        // SAFETY: the field owns this string.
        unsafe { text(self.name) }.into_owned()
    }

    pub fn children(&self) -> impl Iterator<Item = &Field> + Send {
        // SAFETY: the field owns this many children.
        (0..self.n_children as usize).map(|child| unsafe { &**self.children.add(child) })
    }

    pub fn dictionary(&self) -> Option<&Field> {
        // SAFETY: the field owns its dictionary, if it has one.
        unsafe { self.dictionary.as_ref() }
    }

    pub fn is_ordered(&self) -> bool {
        self.flags & ORDERED_DICTIONARY != 0
    }

    pub fn has_metadata_key(&self, prefix: &[u8]) -> bool {
        if self.metadata.is_null() {
            return false;
        }
        // SAFETY: metadata is a count of pairs, and then each key and value after its length.
        unsafe {
            let length_at = |at: *const u8| at.cast::<i32>().read_unaligned().max(0) as usize;
            let mut at = self.metadata.add(4);
            (0..2 * length_at(self.metadata)).any(|item| {
                let bytes = std::slice::from_raw_parts(at.add(4), length_at(at));
                at = bytes.as_ptr_range().end;
                item % 2 == 0 && bytes.starts_with(prefix)
            })
        }
    }
}

impl Array {
    /// Null if the array has no such buffer.
    pub fn buffer(&self, index: usize) -> *const u8 {
        if (index as i64) < self.n_buffers {
            // SAFETY: the array owns this many buffer pointers.
            unsafe { *self.buffers.add(index) }
        } else {
            std::ptr::null()
        }
    }

    pub fn child(&self, index: usize) -> Option<&Array> {
        // SAFETY: the array owns this many children.
        ((index as i64) < self.n_children).then(|| unsafe { &**self.children.add(index) })
    }

    pub fn dictionary(&self) -> Option<&Array> {
        // SAFETY: the array owns its dictionary, if it has one.
        unsafe { self.dictionary.as_ref() }
    }
}

impl Stream {
    pub fn field(&mut self) -> Result<Field> {
        let mut field = Field::released();
        // SAFETY: the stream is live, and the field is there to be filled in.
        let status = self
            .get_schema
            .map_or(-1, |get| unsafe { get(self, &mut field) });
        self.check(status).map(|()| field)
    }

    pub fn next_array(&mut self) -> Result<Option<Array>> {
        let mut array = Array::released();
        // SAFETY: the stream is live, and the array is there to be filled in.
        let status = self
            .get_next
            .map_or(-1, |get| unsafe { get(self, &mut array) });
        self.check(status)
            .map(|()| array.release.is_some().then_some(array))
    }

    fn check(&mut self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the last call failed, and its message lasts until the next.
        let message = self
            .get_last_error
            .map(|get| unsafe { text(get(self)) })
            .unwrap_or_default();
        fail!(
            Data,
            "the Arrow stream failed with error {status}: {message}"
        );
    }
}
