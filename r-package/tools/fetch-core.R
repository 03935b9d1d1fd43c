# Without pkgbuild, remotes packs the package without the core crate. It does record which commit
# it took, so this fetches the crate from there. build-rust.sh runs it from src/.
origin <- as.list(read.dcf(file.path("..", "DESCRIPTION"))[1L, ])
url <- switch(
  toString(origin$RemoteType),
  git2r = ,
  xgit = origin$RemoteUrl,
  github = sprintf(
    "https://%s/%s/%s",
    sub("^api[.]|/api/v3$", "", origin$RemoteHost), origin$RemoteUsername, origin$RemoteRepo
  ),
  stop(
    "this copy of leafwise lacks its Rust core. In a clone of the repository, run ",
    "`R CMD INSTALL r-package`, or make a tarball with `sh r-package/tools/tarball.sh`.",
    call. = FALSE
  )
)

clone <- tempfile()
dir.create(clone)
git <- function(...) {
  if (system2("git", shQuote(c("-C", clone, ...))) != 0L) {
    stop("git could not fetch the Rust core; install pkgbuild, and try again", call. = FALSE)
  }
}
git("init", "--quiet")
git("fetch", "--quiet", "--depth=1", "--", url, origin$RemoteSha)
git("checkout", "--quiet", "FETCH_HEAD")
stopifnot(file.copy(file.path(clone, "rust", "core"), "rust", recursive = TRUE))
