#' Save, load or dump a model
#'
#' The file is in LightGBM's text format, which leafwise and LightGBM read from any language. It
#' is written whole or not at all. It holds feature names, category labels and `best_score`. To keep
#' a model's formula, class levels and evaluation record too, use [saveRDS()].
#'
#' @param booster An `lgb.Booster`.
#' @param filename The model file.
#' @param num_iteration How many rounds to include. `NULL` ends at the best round, if there is one
#'   and `start_iteration` is 1. Zero or less takes all.
#' @param start_iteration The first round to include, counting from 1.
#' @param model_str A model's text, as a string or a raw vector, in place of `filename`.
#' @return `lgb.save()` and `lgb.load()` give the model, invisibly. `lgb.dump()` gives JSON text.
#' @examples
#' model <- lightgbm(iris[-1L], iris$Sepal.Length, nrounds = 5L)
#' file <- tempfile(fileext = ".txt")
#' lgb.save(model, file)
#' predict(lgb.load(file), iris[1:3, ])
#' substr(lgb.dump(model), 1L, 60L)
#' @export
lgb.save <- function(booster, filename, num_iteration = NULL, start_iteration = 1L) {
  as_booster(booster)$save_model(filename, num_iteration, start_iteration = start_iteration)
}

#' @rdname lgb.save
#' @export
lgb.load <- function(filename = NULL, model_str = NULL) {
  handle <- if (!is.null(filename)) {
    checked(.Call(wrap__booster_load, check_path(filename)))
  } else if (is.raw(model_str) || is_string(model_str)) {
    booster_from_bytes(model_str)
  } else {
    fail("give a filename, or model_str as a single string or a raw vector")
  }
  booster <- new_booster(handle, saved_params(handle))
  chosen <- auto_summary(booster)
  booster$best_score <- chosen$score %||% checked(.Call(wrap__booster_best_score, handle))
  if (length(classes <- chosen$classes) > 0L) {
    state <- state_of(booster)
    state$classes <- classes
    state$output_names <- if (booster_counts(booster)$outputs == length(classes)) classes
  }
  invisible(booster)
}

#' @rdname lgb.save
#' @export
lgb.dump <- function(booster, num_iteration = NULL, start_iteration = 1L) {
  as_booster(booster)$dump_model(num_iteration, start_iteration = start_iteration)
}

#' Serialisation switches of a model
#'
#' A leafwise model always survives [saveRDS()], [save()] and parallel workers, and is restored on
#' first use, so no script needs these. `lgb.restore_handle()` restores it now.
#' `lgb.drop_serialized()` makes `model$raw` `NULL` and frees the text that the last save made.
#' `lgb.make_serializable()` makes `model$raw` give the model's text again.
#'
#' @param model An `lgb.Booster`.
#' @return `model`, invisibly.
#' @examples
#' model <- lightgbm(iris[-1L], iris$Sepal.Length, nrounds = 5L)
#' lgb.drop_serialized(model)
#' lgb.make_serializable(model)
#' copy <- unserialize(serialize(model, NULL))
#' lgb.restore_handle(copy)
#' @export
lgb.restore_handle <- function(model) {
  booster_handle(as_booster(model))
  invisible(model)
}

#' @rdname lgb.restore_handle
#' @export
lgb.drop_serialized <- function(model) {
  state <- state_of(as_booster(model))
  state$serializable <- FALSE
  mark_changed(state)
  invisible(model)
}

#' @rdname lgb.restore_handle
#' @export
lgb.make_serializable <- function(model) {
  state <- state_of(as_booster(model))
  state$serializable <- TRUE
  invisible(model)
}
