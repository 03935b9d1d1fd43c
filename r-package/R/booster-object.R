# The booster object and its methods.

new_booster <- function(handle, params) {
  fields <- list(best_iter = -1L, best_score = NA_real_, params = params, record_evals = list())
  booster <- new_object(c("leafwise.Booster", "lgb.Booster"), fields, list(serializable = TRUE))
  set_handle(state_of(booster), handle, booster_to_bytes)
  booster
}

# LightGBM's own models pass too, by way of their text.
as_booster <- function(model, name = substitute(model)) {
  if (inherits(model, "leafwise.Booster")) {
    return(model)
  }
  if (!inherits(model, "lgb.Booster")) {
    fail(name, " must be an lgb.Booster")
  }
  booster <- lgb.load(model_str = model$raw %||% model$save_model_to_string(-1L))
  booster$best_iter <- model$best_iter
  booster$record_evals <- model$record_evals
  booster
}

booster_to_bytes <- function(handle) checked(.Call(wrap__booster_to_bytes, handle, c(0L, 0L), 0L))

booster_from_bytes <- function(bytes) checked(.Call(wrap__booster_from_bytes, bytes))

# While a booster can train, this also holds its datasets (`sets`, the training set first) and
# its `logger`. None of that is saved with it.
booster_live <- function(booster) live_part(state_of(booster), booster_from_bytes, booster_to_bytes)

booster_handle <- function(booster) booster_live(booster)$handle

booster_counts <- function(booster) checked(.Call(wrap__booster_counts, booster_handle(booster)))

booster_link <- function(booster) checked(.Call(wrap__booster_link, booster_handle(booster)))

feature_names <- function(booster) {
  checked(.Call(wrap__booster_features, booster_handle(booster)))
}

# The rounds to skip and the rounds to take, where 0 takes the rest. From the start of a model,
# the default is to end at its best round.
chosen_rounds <- function(booster, skipped, num_iteration) {
  if (is.null(num_iteration)) {
    num_iteration <- if (skipped <= 0L) .subset2(booster, "best_iter") else 0L
  }
  c(skipped, check_whole(num_iteration))
}

saved_rounds <- function(booster, num_iteration, start_iteration) {
  chosen_rounds(booster, check_whole(start_iteration) - 1L, num_iteration)
}

# A booster that trains on a binned dataset. `raw` is what `raw_features()` gave before binning.
start_booster <- function(data, params, logger, init_model = NULL, raw = NULL, num_folds = NULL) {
  handle <- dataset_handle(data)
  engine_params <- resolve_constraints(params, dataset_get_colnames(data))
  init <- if (!is.null(init_model)) booster_handle(init_model)
  trainer <- checked(.Call(wrap__trainer_new, handle, engine_params, init, num_folds))
  booster <- new_booster(trainer, booster_params(params, trainer))
  live <- booster_live(booster)
  live$sets <- list(training = data)
  live$revision <- state_of(data)$revision
  live$logger <- logger
  score_raw_data(booster, 0L, raw)
  # Roughly: a second layout of the bins, scores and gradients, and histograms.
  scores <- 32 * booster_counts(booster)$outputs * nrow(data)
  histograms <- min(1e5 * ncol(data), 1e7)
  note_native_memory(checked(.Call(wrap__dataset_size, handle)) + scores + histograms)
  booster
}

# Bins cannot replay the splits of a model that was trained on other bins.
score_raw_data <- function(booster, set, raw) {
  handle <- booster_handle(booster)
  if (checked(.Call(wrap__trainer_needs_raw_data, handle, set))) {
    if (is.null(raw)) {
      fail(
        "the model so far must be applied to the raw data, which the dataset has freed. Pass ",
        "free_raw_data = FALSE to lgb.Dataset()",
        kind = "data"
      )
    }
    data <- raw$data
    table <- if (is_string(data)) file_table(data, raw$params, booster) else as_table(data)
    table[4L] <- list(raw$colnames %||% table[[4L]])
    checked(.Call(wrap__trainer_score_raw_data, handle, set, table, raw$rows))
  }
}

training_part <- function(booster) {
  live <- booster_live(booster)
  if (is.null(live$sets)) {
    fail("this model holds no training data; pass it to lgb.train() as init_model", kind = "model")
  }
  live
}

drop_training_data <- function(booster) {
  live <- booster_live(booster)
  checked(.Call(wrap__booster_finish, live$handle))
  live$sets <- NULL
}

booster_add_valid <- function(self, data, name, raw = NULL) {
  check_dataset(data)
  live <- training_part(self)
  if (!is_string(name)) {
    fail("name must be a single string")
  }
  if (is.null(raw) && booster_counts(self)$rounds > 0L) {
    raw <- raw_features(data)
  }
  align_dataset(data, live$sets[[1L]], live$logger)
  warnings <- checked(.Call(wrap__trainer_add_valid, live$handle, name, dataset_handle(data)))
  live$sets <- c(live$sets, stats::setNames(list(data), name))
  score_raw_data(self, length(live$sets) - 1L, raw)
  live$logger(warnings)
  invisible(self)
}

# A custom objective's gradients and hessians for the next round.
custom_gradients <- function(live, objective) {
  scores <- checked(.Call(wrap__trainer_objective_scores, live$handle))
  steps <- objective(scores, live$sets[[1L]])
  if (!is.list(steps) || !is.numeric(steps[["grad"]]) || !is.numeric(steps[["hess"]])) {
    fail("a custom objective must return a list with the numeric vectors grad and hess")
  }
  list(steps[["grad"]], steps[["hess"]])
}

# Hands the trainer a new training set, or the fields that were set on its own since last time.
sync_training_set <- function(booster, live, data = live$sets[[1L]]) {
  revision <- state_of(data)$revision
  is_new <- !identical(data, live$sets[[1L]])
  if (is_new || !identical(revision, live$revision)) {
    raw <- raw_features(data)
    align_dataset(data, live$sets[[1L]], live$logger)
    checked(.Call(wrap__trainer_set_data, live$handle, dataset_handle(data)))
    live$sets[[1L]] <- data
    live$revision <- revision
    score_raw_data(booster, 0L, raw)
  }
}

booster_update <- function(self, train_set = NULL, fobj = NULL) {
  live <- training_part(self)
  if (!is.null(fobj) && !is.function(fobj)) {
    fail("fobj must be a function")
  }
  sync_training_set(self, live, check_dataset(train_set %||% live$sets[[1L]], "train_set"))
  gradients <- if (!is.null(fobj)) custom_gradients(live, fobj)
  mark_changed(state_of(self))
  live$logger(checked(.Call(wrap__trainer_step, live$handle, gradients)))
  invisible(self)
}

# The metrics of set number `set`, as a list of their dataset's name, names, values and directions.
evaluate_set <- function(set, live, custom_metrics, data_name = NULL) {
  scores <- checked(.Call(wrap__trainer_evaluate, live$handle, set))[2:4]
  for (metric in custom_metrics) {
    responses <- checked(.Call(wrap__trainer_responses, live$handle, set))
    score <- metric(responses, live$sets[[set + 1L]])
    score <- if (is.list(score)) unname(score[c("name", "value", "higher_better")])
    if (!is_string(score[[1L]]) || !is.numeric(score[[2L]]) || any(lengths(score) != 1L)) {
      fail("a custom metric must return a list with one name, one value and one higher_better")
    }
    scores <- Map(c, scores, list(score[[1L]], unname(score[[2L]]), as.logical(score[[3L]])))
  }
  c(list(rep.int(data_name %||% names(live$sets)[set + 1L], length(scores[[1L]]))), scores)
}

evaluation_list <- function(scores) {
  .mapply(function(data_name, name, value, higher_better) {
    list(data_name = data_name, name = name, value = value, higher_better = higher_better)
  }, unname(scores[1:4]), NULL)
}

evaluate_sets <- function(booster, sets, feval, data_name = NULL) {
  scores <- lapply(sets, evaluate_set, training_part(booster), c(feval), data_name)
  c(list(), unlist(lapply(scores, evaluation_list), recursive = FALSE))
}

booster_reset_parameter <- function(self, params) {
  live <- training_part(self)
  params <- check_params(params)
  changes <- resolve_constraints(params, feature_names(self))
  all_params <- unconstrained(merge_params(self$params, params))
  data <- dataset_handle(live$sets[[1L]])
  conflict <- checked(.Call(wrap__dataset_needs_rebinning, data, all_params))
  if (!is.null(conflict)) {
    fail(conflict)
  }
  live$logger(checked(.Call(wrap__trainer_update_params, live$handle, changes)))
  mark_changed(state_of(self))
  self$params <- merge_params(self$params, params)
  invisible(self)
}

booster_methods <- list(
  add_valid = function(self, data, name) booster_add_valid(self, data, name),
  check_null_handle = function(self) is.null(.External(c_store_live, state_of(self)$store)),
  configure_fast_predict = function(self, ...) invisible(self),
  current_iter = function(self) booster_counts(self)$rounds,
  drop_raw = function(self) lgb.drop_serialized(self),
  dump_model = function(self, num_iteration = NULL, feature_importance_type = 0L,
                        start_iteration = 1L) {
    rounds <- saved_rounds(self, num_iteration, start_iteration)
    checked(.Call(wrap__booster_to_json, booster_handle(self), rounds, feature_importance_type))
  },
  eval = function(self, data, name, feval = NULL) {
    known <- Position(function(set) identical(set, data), training_part(self)$sets)
    if (is.na(known)) {
      known <- length(training_part(booster_add_valid(self, data, name))$sets)
    }
    evaluate_sets(self, known - 1L, feval, name)
  },
  eval_train = function(self, feval = NULL) evaluate_sets(self, 0L, feval),
  eval_valid = function(self, feval = NULL) {
    evaluate_sets(self, seq_len(length(training_part(self)$sets) - 1L), feval)
  },
  lower_bound = function(self) checked(.Call(wrap__booster_bounds, booster_handle(self)))[1L],
  num_iter = function(self) booster_counts(self)$rounds,
  num_trees = function(self) booster_counts(self)$trees,
  num_trees_per_iter = function(self) booster_counts(self)$tree_outputs,
  predict = function(self, data, start_iteration = NULL, num_iteration = NULL, rawscore = FALSE,
                     predleaf = FALSE, predcontrib = FALSE, header = FALSE, params = list()) {
    type <- c("leaf", "contrib", "raw", "response")[c(predleaf, predcontrib, rawscore, TRUE)][1L]
    request <- prediction_request(self, type, start_iteration, num_iteration, params)
    predict_rows(self, data, request, header)
  },
  reset_parameter = booster_reset_parameter,
  restore_handle = function(self) lgb.restore_handle(self),
  rollback_one_iter = function(self) {
    checked(.Call(wrap__trainer_rollback, training_part(self)$handle))
    mark_changed(state_of(self))
    invisible(self)
  },
  save_model = function(self, filename, num_iteration = NULL, feature_importance_type = 0L,
                        start_iteration = 1L) {
    rounds <- saved_rounds(self, num_iteration, start_iteration)
    path <- check_path(filename)
    checked(.Call(wrap__booster_save, booster_handle(self), path, rounds, feature_importance_type))
    invisible(self)
  },
  save_model_to_string = function(self, num_iteration = NULL, feature_importance_type = 0L,
                                  as_char = TRUE, start_iteration = 1L) {
    rounds <- saved_rounds(self, num_iteration, start_iteration)
    handle <- booster_handle(self)
    bytes <- checked(.Call(wrap__booster_to_bytes, handle, rounds, feature_importance_type))
    if (as_char) `Encoding<-`(rawToChar(bytes), "UTF-8") else bytes
  },
  save_raw = function(self) lgb.make_serializable(self),
  set_train_data_name = function(self, name) {
    live <- training_part(self)
    names(live$sets)[1L] <- name
    invisible(self)
  },
  update = booster_update,
  upper_bound = function(self) checked(.Call(wrap__booster_bounds, booster_handle(self)))[2L]
)

#' @export
`$.leafwise.Booster` <- function(x, name) {
  if (name != "raw") {
    member(x, name, booster_methods)
  } else if (state_of(x)$serializable) {
    booster_to_bytes(booster_handle(x))
  }
}

#' @export
.DollarNames.leafwise.Booster <- function(x, pattern = "") {
  member_names(x, pattern, c(booster_methods, raw = NA))
}
