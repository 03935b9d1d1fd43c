# Parameter lists. The engine knows the names, aliases and ranges.

check_params <- function(params) {
  if (length(params) == 0L) {
    return(list())
  }
  if (!is.list(params) || is.null(names(params)) || !all(nzchar(names(params)))) {
    fail("params must be a list in which every item has a name")
  }
  names(params) <- chartr(".", "_", names(params))
  # A row of expand.grid() is a data frame, and holds its text as factors.
  params <- lapply(params, function(value) if (is.factor(value)) as.character(value) else value)
  is_missing <- vapply(params, function(value) is.atomic(value) && anyNA(value), NA)
  if (any(is_missing)) {
    fail("parameter ", names(params)[is_missing][1L], " must not be NA")
  }
  params[lengths(params) > 0L]
}

describe_params <- function(params) {
  checked(.Call(wrap__params_describe, as.character(names(params))))
}

canonical_names <- function(params) describe_params(params)$name

# The value of a parameter under its own name or else an alias.
get_param <- function(params, name) {
  params[[name]] %||% params[canonical_names(params) == name][1L][[1L]]
}

# `params` with `changes` in place of any of their aliases.
merge_params <- function(params, changes) {
  if (length(params) == 0L || length(changes) == 0L) {
    return(c(params, changes))
  }
  c(params[!canonical_names(params) %in% canonical_names(changes)], changes)
}

# Adds a function's own arguments to `params`, which win over them.
with_defaults <- function(params, ...) merge_params(check_params(list(...)), params)

# What to write in place of the arguments of LightGBM 3, XGBoost and LightGBM's Python package.
argument_fixes <- c(
  label = "give it to lgb.Dataset()", weight = "give it to lgb.Dataset()",
  colnames = "give it to lgb.Dataset()", categorical_feature = "give it to lgb.Dataset()",
  watchlist = "use valids", evals = "use valids", valid_sets = "use valids",
  feval = "use eval", custom_metric = "use eval", print_every_n = "use eval_freq",
  xgb_model = "use init_model"
)

refuse_arguments <- function(...) {
  if (...length() == 0L) {
    return()
  }
  name <- names(match.call())[2L] %||% ""
  if (!nzchar(name)) {
    fail("there are too many arguments; give them by name")
  }
  meant <- checked(.Call(wrap__params_meant_by, chartr(".", "_", name)))
  fixes <- c(
    argument_fixes[names(argument_fixes) == name],
    sprintf("write params = list(%s = ...)", meant), "remove it, or see ?lgb.train"
  )
  fail("there is no argument ", name, "; ", fixes[[1L]])
}

dataset_params <- function(params) params[describe_params(params)$shapes_dataset]

# Validates `params`, and gives the values of those named, with the warnings that arose.
read_params <- function(params, names) {
  answer <- checked(.Call(wrap__params_read, params, names))
  c(stats::setNames(answer$values, names), answer[c("warnings", "classifies")])
}

# The positions, from 1, of features that are given by name or by position.
feature_positions <- function(features, feature_names, what) {
  if (is.list(features)) {
    return(unlist(lapply(features, feature_positions, feature_names, what)))
  }
  if (!is.character(features)) {
    return(check_rows(features, length(feature_names), what))
  }
  if (!all(features %in% feature_names)) {
    fail(what, " names unknown features: ", quoted(setdiff(features, feature_names)))
  }
  match(features, feature_names)
}

# The engine counts the features in interaction constraints from 0. As in LightGBM's R package, the
# features that no group lists form one more.
resolve_constraints <- function(params, feature_names) {
  groups <- params[["interaction_constraints"]]
  if (is.null(groups)) {
    return(params)
  }
  if (!is.list(groups) || any(vapply(groups, is.list, NA))) {
    fail("interaction_constraints must be a list of vectors of feature names or positions")
  }
  groups <- lapply(unname(groups), feature_positions, feature_names, "interaction_constraints")
  groups <- c(groups, list(setdiff(seq_along(feature_names), unlist(groups))))
  params$interaction_constraints <- lapply(groups[lengths(groups) > 0L], function(group) {
    as.list(group - 1L)
  })
  params
}

# The parameters in a model's file, in the form that lgb.train() takes.
saved_params <- function(handle) {
  params <- checked(.Call(wrap__booster_params, handle))
  is_nested <- names(params) == "interaction_constraints"
  params[!is_nested] <- lapply(params[!is_nested], unlist)
  params[is_nested] <- lapply(params[is_nested], lapply, function(group) unlist(group) + 1L)
  params
}

# A new booster's `params`. LightGBM gives these six their main names, and leaves other aliases.
booster_params <- function(params, handle) {
  main <- c(
    "objective", "metric", "num_iterations", "early_stopping_round", "verbosity", "num_threads"
  )
  known <- stats::setNames(lapply(main, get_param, params = params), main)
  known$categorical_feature <- saved_params(handle)[["categorical_feature"]]
  merge_params(params, known[lengths(known) > 0L])
}

#' Cap the number of threads
#'
#' The cap holds for every later call in this R process, whatever its `num_threads`. With no cap
#' and no `num_threads`, a call uses the least of the CPU quota, the affinity mask and
#' `OMP_NUM_THREADS`. Results do not depend on the number of threads.
#'
#' @param num_threads The most threads to use. A number below 1 lifts the cap.
#' @return `getLGBMthreads()` gives the cap, or -1 if there is none.
#' @examples
#' before <- getLGBMthreads()
#' setLGBMthreads(2L)
#' getLGBMthreads()
#' setLGBMthreads(before)
#' @export
setLGBMthreads <- function(num_threads) {
  checked(.Call(wrap__threads_set, check_whole(num_threads)))
  invisible(NULL)
}

#' @rdname setLGBMthreads
#' @export
getLGBMthreads <- function() checked(.Call(wrap__threads_get))
