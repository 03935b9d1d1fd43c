//! Reading whole files, and replacing them atomically.

mod system;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::{Error, Result};

/// Turns an I/O failure into an error that names the file.
pub fn failure(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::File {
        action,
        path: path.to_owned(),
        source,
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::OutOfMemory => Error::OutOfMemory {
            bytes: path.metadata().map_or(0, |file| file.len() as usize),
        },
        _ => failure("read", path)(cause),
    })
}

/// Text without the byte-order mark that programs on Windows put before UTF-8.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Writes a file as models are saved: whole or not at all.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, |out| out.write_all(bytes))
}

/// Writes `path` whole or not at all. An existing file keeps its permissions, and a symbolic
/// link keeps pointing at it.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    replace(path, write).map_err(failure("write", path))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if system::is_windows_device(path) {
        return write_buffered(&File::options().write(true).open(path)?, write);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let existing = fs::metadata(&target).ok();
    if existing
        .as_ref()
        .is_some_and(|metadata| !metadata.is_file())
    {
        // Devices and pipes cannot be replaced by renaming.
        return write_buffered(&File::create(&target)?, write);
    }
    let folder = target
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    // `create_new` follows the umask, where tempfile's own mode would be 0600.
    let temporary = tempfile::Builder::new()
        .prefix(".leafwise-")
        .make_in(folder.unwrap_or(Path::new(".")), |name| {
            File::create_new(name)
        })?;
    if let Some(metadata) = existing {
        system::inherit_permissions(temporary.as_file(), metadata.permissions())?;
    }
    write_buffered(temporary.as_file(), write)?;
    system::sync(temporary.as_file())?;
    let mut closed = temporary.into_temp_path();
    system::rename(&closed, &target)?;
    closed.disable_cleanup(true);
    Ok(())
}

fn write_buffered(
    file: &File,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::new(file);
    write(&mut writer)?;
    writer.flush()
}
