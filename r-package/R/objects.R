# Datasets and boosters are environments that hold data and no code. `$` finds their methods in
# the package, so an object from saveRDS() runs on the release that reads it.

# The layout of saved objects. Raise it when the layout changes, and migrate in `state_of()`.
object_format <- 1L

new_object <- function(class, fields, state) {
  fields$.format <- object_format
  fields$.state <- list2env(state, parent = emptyenv())
  object <- list2env(fields, parent = emptyenv())
  class(object) <- class
  object
}

# The private part of an object.
state_of <- function(object) {
  if (.subset2(object, ".format") > object_format) {
    fail("this object was saved by a later release of leafwise; update the package", kind = "model")
  }
  .subset2(object, ".state")
}

member <- function(object, name, methods) {
  method <- methods[[name]]
  if (is.null(method)) .subset2(object, name) else function(...) method(object, ...)
}

member_names <- function(object, pattern, methods) {
  grep(pattern, c(ls(object), names(methods)), value = TRUE)
}

# Gives an object its native part. Only what `to_bytes(handle)` returns is ever serialised.
set_handle <- function(state, handle, to_bytes) {
  live <- new.env(parent = emptyenv())
  live$handle <- handle
  live$to_bytes <- to_bytes
  state$store <- .External(c_store_new, live)
  invisible(live)
}

# The environment with the handle, which is restored first if the object came from a file.
live_part <- function(state, from_bytes, to_bytes) {
  .External(c_store_live, state$store) %||% set_handle(state, from_bytes(state$store), to_bytes)
}

mark_changed <- function(state) .External(c_store_forget_bytes, state$store)

# R's collector cannot see native memory, so a loop of fits could pile up dead datasets. Quick
# collections free the small, short-lived ones, and a rare full one frees the rest.
note_native_memory <- function(bytes) {
  is_due <- session$native_bytes > c(quick = 32e6, full = 512e6)
  if (any(is_due)) {
    session$native_bytes[is_due] <- 0
    gc(verbose = FALSE, full = is_due[[2L]])
  }
  session$native_bytes <- session$native_bytes + bytes
}
