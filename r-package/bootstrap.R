# Copies the core crate into the package, since `R CMD build` packs nothing from outside it.
# pkgbuild runs this for remotes, pak and devtools, and tools/tarball.sh runs it too.
core <- file.path("src", "rust", "core")
parts <- file.path("..", "rust", "core", c("Cargo.toml", "LICENSE", "README.md", "src"))
unlink(core, recursive = TRUE)
dir.create(core)
stopifnot(file.copy(parts, core, recursive = TRUE, copy.date = TRUE))
