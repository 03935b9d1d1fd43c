# Describing R's containers to the engine, which reads them in place.

is_sparse <- function(data) isS4(data) && inherits(data, c("sparseMatrix", "sparseVector"))

check_features <- function(data, name) {
  if (!is.matrix(data) && !is.data.frame(data) && !inherits(data, c("Matrix", "sparseVector"))) {
    fail(
      name, " must be a matrix, a data frame, a sparse matrix or a file name, not an object of ",
      "class ", quoted(class(data)),
      if (is.numeric(data)) ". To take one row of a matrix, use x[i, , drop = FALSE]",
      kind = "data"
    )
  }
}

as_table <- function(data) {
  if (is.matrix(data)) {
    return(list("matrix", list(data), dim(data), dimnames(data)[[2L]]))
  }
  if (is.data.frame(data)) {
    shape <- c(.row_names_info(data, 2L), length(data))
    return(list("frame", data, shape, names(data)))
  }
  check_features(data, "data")
  loadNamespace("Matrix")
  if (!is_sparse(data)) {
    return(as_table(methods::as(data, "matrix")))
  }
  if (inherits(data, "sparseVector")) {
    data <- methods::as(data, "dsparseVector")
    slots <- list(c(0L, length(data@i)), as.integer(data@i) - 1L, data@x)
    return(list("csr", slots, c(1L, data@length), NULL))
  }
  if (inherits(data, "dgRMatrix")) {
    return(list("csr", list(data@p, data@j, data@x), data@Dim, data@Dimnames[[2L]]))
  }
  if (!inherits(data, "dgCMatrix")) {
    data <- Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), data)
  }
  list("csc", list(data@p, data@i, data@x), data@Dim, data@Dimnames[[2L]])
}

# Row names, unless they are a data frame's automatic ones.
row_names <- function(data) {
  if (!is.data.frame(data)) {
    dimnames(data)[[1L]]
  } else if (.row_names_info(data) > 0L) {
    rownames(data)
  }
}

# The features in a text file, read as `booster` needs them.
file_table <- function(path, params, booster) {
  loaded <- checked(.Call(wrap__table_read, path, unconstrained(params), booster_handle(booster)))
  new_logger(get_param(params, "verbosity") %||% 0L)(loaded$warnings)
  list("file", list(loaded$handle), loaded$shape, NULL)
}
