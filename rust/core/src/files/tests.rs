use super::*;

/// A folder, and the path of its one file, which holds `first`.
fn earlier_file() -> (tempfile::TempDir, std::path::PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.txt");
    fs::write(&path, "first").unwrap();
    (folder, path)
}

#[test]
fn a_failed_write_leaves_the_earlier_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.txt");
    write_atomically(&path, |out| out.write_all(b"first")).unwrap();
    let failed = write_atomically(&path, |out| {
        out.write_all(b"second")?;
        Err(io::Error::other("disk full"))
    });
    assert!(failed.unwrap_err().to_string().contains("model.txt"));
    assert_eq!(read(&path).unwrap(), b"first");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn replacing_keeps_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let (_folder, path) = earlier_file();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    write_atomically(&path, |out| out.write_all(b"second")).unwrap();
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn a_path_may_be_long_and_in_any_script() {
    let folder = tempfile::tempdir().unwrap();
    let deep = folder.path().join("模型 modèle 🌳/".repeat(30));
    fs::create_dir_all(&deep).unwrap();
    for text in ["first", "second"] {
        write_file(&deep.join("größe.txt"), text.as_bytes()).unwrap();
        assert_eq!(read(&deep.join("größe.txt")).unwrap(), text.as_bytes());
    }
}

#[test]
fn the_null_device_is_written_to() {
    let name = if cfg!(windows) { "nul" } else { "/dev/null" };
    write_file(Path::new(name), b"nothing").unwrap();
    assert!(!Path::new(name).is_file());
}

#[test]
fn a_reader_keeps_the_earlier_contents_and_does_not_stop_a_save() {
    let (_folder, path) = earlier_file();
    let reader = File::open(&path).unwrap();
    let seen = std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_millis(30));
        io::read_to_string(reader).unwrap()
    });
    write_file(&path, b"second").unwrap();
    assert_eq!(seen.join().unwrap(), "first");
    assert_eq!(read(&path).unwrap(), b"second");
}

#[cfg(windows)]
#[test]
fn a_file_that_windows_will_not_replace_is_an_error_and_stays_whole() {
    use std::os::windows::fs::OpenOptionsExt;

    let (folder, path) = earlier_file();
    let is_refused = |cause: &str| {
        let error = write_file(&path, b"second").unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    };
    // As Python and C open files: others may read and write, but not delete.
    let reader = File::options().read(true).share_mode(3).open(&path);
    is_refused("open in another program");
    drop(reader);
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    is_refused("read-only");
}
