//! One large block of zeroed bytes, in memory or in a file that the system pages in and out.

use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use memmap2::MmapMut;

use crate::{Result, files, memory};

const ALIGNMENT: usize = 64;

enum Storage {
    Heap { bytes: Vec<u8>, start: usize },
    Mapped(MmapMut),
}

/// Bytes that start on a cache line.
pub struct Arena(Storage);

impl Arena {
    /// With a folder, the bytes live in a file there. The system deletes it when the arena is
    /// gone, however the process ends.
    pub fn new(len: usize, folder: Option<&Path>) -> Result<Self> {
        if let Some(folder) = folder.filter(|_| len > 0) {
            let mapped = map_new_file(folder, len)
                .map_err(files::failure("write the cache of bins in", folder))?;
            return Ok(Self(Storage::Mapped(mapped)));
        }
        let mut bytes = memory::zeroed::<u8>(len.saturating_add(ALIGNMENT))?;
        let start = bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        bytes.truncate(start + len);
        Ok(Self(Storage::Heap { bytes, start }))
    }
}

fn map_new_file(folder: &Path, len: usize) -> io::Result<MmapMut> {
    let file = tempfile::tempfile_in(folder)?;
    // A full disk must show now: found through the mapping, it would kill the process.
    reserve(&file, len)?;
    // SAFETY: the file has no name, or on Windows is not shared, so nothing else can change it.
    unsafe { MmapMut::map_mut(&file) }
}

#[cfg(target_os = "linux")]
fn reserve(file: &File, len: usize) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let len = len.try_into().map_err(|_| io::ErrorKind::FileTooLarge)?;
    // SAFETY: the descriptor is open, and the call touches no memory.
    match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, len) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

#[cfg(not(target_os = "linux"))]
fn reserve(mut file: &File, len: usize) -> io::Result<()> {
    io::copy(&mut io::Read::take(io::repeat(0), len as u64), &mut file).map(drop)
}

impl Deref for Arena {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Heap { bytes, start } => &bytes[*start..],
            Storage::Mapped(bytes) => bytes,
        }
    }
}

impl DerefMut for Arena {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.0 {
            Storage::Heap { bytes, start } => &mut bytes[*start..],
            Storage::Mapped(bytes) => bytes,
        }
    }
}
