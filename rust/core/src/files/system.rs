//! The steps of replacing a file that differ between operating systems.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::{Component, Path, Prefix};
use std::time::Duration;

/// Windows's `ERROR_ACCESS_DENIED` and `ERROR_SHARING_VIOLATION`.
const IN_USE: [i32; 2] = [5, 32];
/// The waits between tries double up to this one, and so add up to a second.
const LONGEST_WAIT: Duration = Duration::from_millis(512);

/// Whether this is a name such as `NUL` or `\\.\pipe\x`, for which Windows has no metadata.
pub(super) fn is_windows_device(path: &Path) -> bool {
    cfg!(windows)
        && std::path::absolute(path).is_ok_and(|path| match path.components().next() {
            Some(Component::Prefix(prefix)) => matches!(prefix.kind(), Prefix::DeviceNS(_)),
            _ => false,
        })
}

/// Gives a file the permissions of the one that it will replace.
pub(super) fn inherit_permissions(file: &File, earlier: Permissions) -> io::Result<()> {
    if cfg!(windows) && earlier.readonly() {
        // Windows would refuse the rename, and only once everything had been written.
        let cause = "it is read-only";
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
    }
    file.set_permissions(earlier)
}

/// Waits until the file's contents are on the disk.
pub(super) fn sync(file: &File) -> io::Result<()> {
    let outcome = file.sync_all();
    // On macOS that asks for F_FULLFSYNC, which network shares do not offer.
    #[cfg(target_os = "macos")]
    if let Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL) =
        outcome.as_ref().err().and_then(io::Error::raw_os_error)
    {
        // SAFETY: the descriptor is open, and the call touches no memory.
        return match unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
    }
    outcome
}

/// Renames `from` over `to`. Windows refuses while most programs have either open, as a virus
/// scanner does for a moment after each write, so there it tries again.
///
/// tempfile's `persist` would not do: on Windows it fails on long paths, and with any reader.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let is_in_use = |error: &io::Error| {
        cfg!(windows) && (error.raw_os_error()).is_some_and(|code| IN_USE.contains(&code))
    };
    let mut wait = Duration::from_millis(1);
    loop {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) && wait <= LONGEST_WAIT => std::thread::sleep(wait),
            Err(error) if is_in_use(&error) => {
                let cause = format!("it may be open in another program ({error})");
                return Err(io::Error::new(error.kind(), cause));
            }
            outcome => return outcome,
        }
        wait *= 2;
    }
}
