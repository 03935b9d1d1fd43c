# The dataset object: binning on first use, and its methods.

field_names <- c(
  "label", "weight", "init_score", "group", "position", "label_lower_bound", "label_upper_bound"
)

new_dataset <- function(...) {
  state <- list(...)
  state$fields <- state$fields %||% list()
  new_object(c("leafwise.Dataset", "lgb.Dataset"), list(), state)
}

is_dataset <- function(value) inherits(value, "leafwise.Dataset")

check_dataset <- function(value, name = substitute(value)) {
  if (!is_dataset(value)) {
    foreign <- inherits(value, "lgb.Dataset")
    fail(name, " must be an lgb.Dataset", if (foreign) " made by leafwise::lgb.Dataset()")
  }
  value
}

dataset_to_bytes <- function(handle) checked(.Call(wrap__dataset_to_bytes, handle))

dataset_from_bytes <- function(bytes) checked(.Call(wrap__dataset_from_bytes, bytes))

is_constructed <- function(dataset) !is.null(state_of(dataset)$store)

dataset_handle <- function(dataset) {
  if (!is_constructed(dataset)) {
    construct_dataset(dataset)
  }
  live_part(state_of(dataset), dataset_from_bytes, dataset_to_bytes)$handle
}

# The unbinned features and which of their rows count, or NULL once they are freed.
raw_features <- function(dataset) {
  state <- state_of(dataset)
  if (!is.null(state$parent)) {
    raw_rows(raw_features(state$parent), state$rows)
  } else if (!is.null(state$data)) {
    list(data = state$data, colnames = state$colnames, params = state$params)
  }
}

raw_rows <- function(raw, rows) {
  if (!is.null(raw)) {
    raw$rows <- if (is.null(raw$rows)) rows else raw$rows[rows]
  }
  raw
}

# Drops the bins, so that the next use makes new ones.
unbin_dataset <- function(dataset, reason) {
  state <- state_of(dataset)
  if (is_constructed(dataset) && is.null(state$data) && is.null(state$parent)) {
    fail(
      reason, ", but the dataset is already binned and has freed its raw data. Make a new one, ",
      "or pass free_raw_data = FALSE to lgb.Dataset()",
      kind = "data"
    )
  }
  state$store <- NULL
}

# Bins a dataset for training with `params`, unless its bins suit them already.
construct_dataset <- function(dataset, params = list(), logger = NULL) {
  state <- state_of(dataset)
  params <- unconstrained(merge_params(state$params, params))
  if (is_constructed(dataset)) {
    reason <- checked(.Call(wrap__dataset_needs_rebinning, dataset_handle(dataset), params))
    if (is.null(reason)) {
      return(invisible(dataset))
    }
    unbin_dataset(dataset, reason)
  }
  handle <- if (is.null(state$parent)) {
    bin_features(state, params, logger)
  } else {
    parent <- construct_dataset(state$parent, params, logger)
    checked(.Call(wrap__dataset_subset, dataset_handle(parent), state$rows, params))
  }
  for (name in names(state$fields)) {
    send_field(handle, name, state$fields[[name]])
  }
  set_handle(state, handle, dataset_to_bytes)
  state$params <- merge_params(state$params, dataset_params(params))
  if (isTRUE(state$free_raw_data)) {
    state$data <- NULL
  }
  note_native_memory(checked(.Call(wrap__dataset_size, handle)))
  invisible(dataset)
}

bin_features <- function(state, params, logger) {
  if (is.null(logger)) {
    settings <- read_params(params, "verbosity")
    logger <- new_logger(settings$verbosity)
    logger(settings$warnings)
  }
  reference <- state$reference
  if (!is.null(reference)) {
    reference <- dataset_handle(construct_dataset(reference, params, logger))
  }
  data <- if (is_string(state$data)) state$data else as_table(state$data)
  built <- checked(
    .Call(wrap__dataset_build, data, params, state$colnames, state$categorical, reference)
  )
  logger(built$warnings)
  built$handle
}

# Gives `dataset` the bins of `reference`.
align_dataset <- function(dataset, reference, logger = NULL) {
  state <- state_of(dataset)
  shares_bins <- function() {
    checked(.Call(wrap__dataset_shares_bins, dataset_handle(dataset), dataset_handle(reference)))
  }
  if (identical(dataset, reference)) {
    return(invisible(dataset))
  }
  if (is_constructed(dataset) && !shares_bins()) {
    unbin_dataset(dataset, "a validation set must have the training set's bins")
  }
  if (is_constructed(dataset)) {
    return(invisible(dataset))
  }
  dataset_handle(reference)
  if (!is.null(state$parent)) {
    align_dataset(state$parent, reference, logger)
    state$params <- list()
  } else {
    state$reference <- reference
    state$params <- merge_params(state$params, dataset_params(state_of(reference)$params))
  }
  construct_dataset(dataset, logger = logger)
}

check_field <- function(name, values) {
  if (is.data.frame(values)) {
    values <- as.matrix(values)
  }
  if (is.factor(values) || !(is.null(values) || is.numeric(values) || is.logical(values))) {
    fail(
      name, " must be numeric or logical, not of class ", quoted(class(values)),
      if (name == "label") ". lightgbm() and leafwise() take classes as a factor",
      kind = "data"
    )
  }
  if (NCOL(values) > 1L && !name %in% c("label", "init_score")) {
    fail(name, " must be a vector, not a matrix", kind = "data")
  }
  values
}

send_field <- function(handle, name, values) {
  checked(.Call(wrap__dataset_set_field, handle, name, values, NCOL(values)))
}

dataset_get_field <- function(self, field_name) {
  check_choice(field_name, field_names)
  state <- state_of(self)
  values <- state$fields[[field_name]]
  if (!is.null(values) || (!is_constructed(self) && !is.null(dim(state$data)))) {
    return(if (field_name == "group" && !is.null(values)) as.integer(values) else values)
  }
  handle <- dataset_handle(self)
  values <- checked(.Call(wrap__dataset_field, handle, field_name))
  num_rows <- dataset_dim(self)[1L]
  if (field_name == "label" && length(values) > num_rows) matrix(values, num_rows) else values
}

dataset_set_field <- function(self, field_name, data) {
  check_choice(field_name, field_names)
  data <- check_field(field_name, data)
  state <- state_of(self)
  if (is_constructed(self)) {
    send_field(dataset_handle(self), field_name, data)
    mark_changed(state)
  }
  state$fields[field_name] <- list(data)
  state$revision <- (state$revision %||% 0L) + 1L
  invisible(self)
}

dataset_dim <- function(self) {
  state <- state_of(self)
  if (is_constructed(self) || is_string(state$data)) {
    checked(.Call(wrap__dataset_dim, dataset_handle(self)))
  } else if (is.null(state$parent)) {
    dim(state$data)
  } else {
    c(length(state$rows), dataset_dim(state$parent)[2L])
  }
}

dataset_get_colnames <- function(self) {
  state <- state_of(self)
  if (is_constructed(self) || is_string(state$data)) {
    checked(.Call(wrap__dataset_names, dataset_handle(self)))
  } else if (is.null(state$parent)) {
    state$colnames %||% colnames(state$data)
  } else {
    dataset_get_colnames(state$parent)
  }
}

dataset_set_colnames <- function(self, colnames) {
  state <- state_of(self)
  num_columns <- dataset_dim(self)[2L]
  if (!is.null(colnames)) {
    colnames <- as.character(colnames)
    if (length(colnames) != num_columns) {
      fail("got ", length(colnames), " column names for ", num_columns, " columns")
    }
  }
  if (is_constructed(self) || !is.null(state$parent)) {
    names <- colnames %||% paste0("Column_", seq_len(num_columns) - 1L)
    checked(.Call(wrap__dataset_set_names, dataset_handle(self), names))
    mark_changed(state)
  }
  state$colnames <- colnames
  invisible(self)
}

check_categorical <- function(features) {
  features <- unlist(features, use.names = FALSE)
  if (is.numeric(features)) {
    check_rows(features, .Machine$integer.max, "categorical_feature")
  } else if (is.null(features) || is.character(features)) {
    features
  } else {
    fail("categorical_feature must hold feature names, or positions that count from 1")
  }
}

dataset_set_categorical <- function(self, categorical_feature) {
  state <- state_of(self)
  features <- check_categorical(categorical_feature)
  if (!identical(features, state$categorical)) {
    if (!is.null(state$parent)) {
      fail("a slice has the categorical features of the dataset that it was cut from")
    }
    unbin_dataset(self, "the categorical features have changed")
    state$categorical <- features
  }
  invisible(self)
}

dataset_set_reference <- function(self, reference) {
  state <- state_of(self)
  ancestor <- check_dataset(reference)
  while (!is.null(ancestor)) {
    if (identical(ancestor, self) && !is_constructed(self)) {
      fail("a dataset cannot be its own reference, directly or through others")
    }
    if (is_constructed(ancestor)) break
    ancestor <- state_of(ancestor)$parent %||% state_of(ancestor)$reference
  }
  if (is_constructed(self) || !is.null(state$parent)) {
    align_dataset(self, reference)
  } else {
    state$reference <- reference
  }
  invisible(self)
}

dataset_slice <- function(self, idxset) {
  rows <- sort(check_rows(idxset, dataset_dim(self)[1L]))
  new_dataset(parent = self, rows = rows, params = state_of(self)$params)
}

dataset_create_valid <- function(self, data, label = NULL, weight = NULL, group = NULL,
                                 init_score = NULL, params = list()) {
  state <- state_of(self)
  lgb.Dataset(
    data,
    params = merge_params(state$params, check_params(params)), reference = self,
    free_raw_data = state$free_raw_data %||% TRUE,
    label = label, weight = weight, group = group, init_score = init_score
  )
}

dataset_methods <- list(
  construct = function(self) construct_dataset(self),
  create_valid = dataset_create_valid,
  dim = dataset_dim,
  get_colnames = dataset_get_colnames,
  get_feature_num_bin = function(self, feature) {
    position <- feature_positions(feature, dataset_get_colnames(construct_dataset(self)), "feature")
    checked(.Call(wrap__dataset_num_bins, dataset_handle(self), position - 1L))
  },
  get_field = dataset_get_field,
  get_params = function(self) dataset_params(state_of(self)$params),
  save_binary = function(self, fname) {
    checked(.Call(wrap__dataset_save, dataset_handle(self), check_path(fname)))
    invisible(self)
  },
  set_categorical_feature = dataset_set_categorical,
  set_colnames = dataset_set_colnames,
  set_field = dataset_set_field,
  set_reference = dataset_set_reference,
  slice = dataset_slice,
  update_params = function(self, params) {
    state <- state_of(self)
    params <- check_params(params)
    if (is_constructed(self)) {
      construct_dataset(self, params)
    }
    state$params <- merge_params(state$params, params)
    invisible(self)
  }
)

#' @export
`$.leafwise.Dataset` <- function(x, name) member(x, name, dataset_methods)

#' @export
.DollarNames.leafwise.Dataset <- function(x, pattern = "") {
  member_names(x, pattern, dataset_methods)
}
