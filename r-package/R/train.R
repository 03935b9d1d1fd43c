#' Train a model
#'
#' @param params A named list of [parameters][lgb.parameters], under any of their names. They win
#'   over the other arguments. Features in `interaction_constraints` are names, or positions from 1,
#'   and those in no group form one more. A dot in a parameter's name is read as an underscore.
#'
#'   leafwise adds `grow_policy = "depthwise"`, several levels in `alpha` for one model of
#'   quantiles that never cross, and the objectives `squared_log_error`, `pseudo_huber`, `hinge`,
#'   `logitraw`, `cox`, `aft`, `rank_pairwise`, `rank_ndcg` and `rank_map`.
#' @param data The training set, from [lgb.Dataset()].
#' @param nrounds The number of boosting rounds.
#' @param valids A named list of datasets to score after each round. It may include `data`.
#' @param obj An objective's name, or a function of the raw scores and the dataset that returns
#'   `list(grad = , hess = )`. With several classes, all three run class after class.
#' @param eval More metrics: names, functions, or a list of both. A function takes the predictions
#'   and the dataset, and returns `list(name = , value = , higher_better = )`.
#' @param verbose Above 0, print the metrics. Below 0, give no warnings either.
#' @param record Whether to keep each round's metrics in `record_evals`.
#' @param eval_freq The rounds between printed lines.
#' @param init_model A model, or its file, to continue. With the same data and parameters, the
#'   result is that of one unbroken fit. The files that `snapshot_freq` writes serve too.
#' @param early_stopping_rounds Stop once a metric on a validation set has not improved for this
#'   many rounds. With `first_metric_only` in `params`, only the first metric counts.
#' @param callbacks Functions to call after each round, or before it if they have the attribute
#'   `is_pre_iteration = TRUE`. Each gets an environment with `model`, `iteration`,
#'   `begin_iteration`, `end_iteration`, `eval_list` and `eval_err_list`, and may set
#'   `met_early_stop` to `TRUE` and `best_iter`.
#' @param reset_data Whether to free the datasets, after which the model can only predict.
#' @param serializable Whether `model$raw` gives the model's text. [saveRDS()] works either way.
#' @param ... Nothing: any other argument is refused, with what to write instead.
#' @param validation_fraction The share of the rows to hold out and score as the set `"valid"`, for
#'   `early_stopping_rounds`. Classes keep their shares and queries stay whole. `seed` in `params`
#'   chooses the rows, which are the same as in Python.
#' @return An `lgb.Booster`. Its fields are `best_iter`, `best_score`, `record_evals` and `params`.
#'   The best round is the one that early stopping chose, or else the best by the first metric on
#'   the first validation set; predictions and files end there by default. [lgb.Booster] lists
#'   its methods.
#' @examples
#' odd <- seq(1L, 150L, by = 2L)
#' train <- lgb.Dataset(iris[odd, -1L], label = iris$Sepal.Length[odd])
#' valid <- lgb.Dataset(iris[-odd, -1L], label = iris$Sepal.Length[-odd])
#' model <- lgb.train(
#'   list(objective = "regression", min_data_in_leaf = 5L), train,
#'   valids = list(even = valid), early_stopping_rounds = 5L, eval_freq = 10L
#' )
#' model$best_iter
#' @export
lgb.train <- function(params = list(), data, nrounds = 100L, valids = list(), obj = NULL,
                      eval = NULL, verbose = 1L, record = TRUE, eval_freq = 1L, init_model = NULL,
                      early_stopping_rounds = NULL, callbacks = list(), reset_data = FALSE,
                      serializable = TRUE, ..., validation_fraction = NULL) {
  refuse_arguments(...)
  check_dataset(data)
  check_valids(valids)
  init_model <- as_init_model(init_model)
  params <- with_defaults(check_params(params), validation_fraction = validation_fraction)
  plan <- plan_fit(params, data, nrounds, obj, eval, verbose, early_stopping_rounds, init_model)
  if (plan$early_stopping_round > 0L && plan$validation_fraction == 0 && length(valids) == 0L) {
    fail(
      "early stopping needs a validation set: hold out some rows with validation_fraction = 0.1, ",
      "or pass valids = list(valid = dataset), or in leafwise() valid = frame"
    )
  }
  plan$params$validation_fraction <- NULL
  # Binning may free the raw data, which an initial model needs.
  raw <- lapply(c(list(data), valids), function(set) if (!is.null(init_model)) raw_features(set))
  construct_dataset(data, plan$params, plan$logger)
  if (plan$validation_fraction > 0) {
    whole <- data
    rows <- held_out_rows(whole, plan)
    data <- construct_dataset(dataset_slice(whole, rows$train), plan$params, plan$logger)
    valids <- lapply(valids, function(set) if (identical(set, whole)) data else set)
    valids <- c(valids, list(valid = dataset_slice(whole, rows$valid)))
    check_valids(valids)
    raw <- c(list(raw_rows(raw[[1L]], rows$train)), raw[-1L], list(raw_rows(raw[[1L]], rows$valid)))
  }
  booster <- start_booster(data, plan$params, plan$logger, init_model, raw[[1L]])
  name_outputs(booster, data, init_model)
  for (index in seq_along(valids)) {
    if (identical(valids[[index]], data)) {
      plan$training_name <- names(valids)[index]
      booster$set_train_data_name(plan$training_name)
    } else {
      booster_add_valid(booster, valids[[index]], names(valids)[index], raw[[index + 1L]])
    }
  }
  plan$scores_training_set <- !is.null(plan$training_name)
  run_rounds(booster, list(booster), plan, callbacks, record, eval_freq)
  finish_booster(booster, reset_data, serializable)
}

held_out_rows <- function(data, plan) {
  params <- c(unconstrained(plan$params), plan["validation_fraction"])
  checked(.Call(wrap__hold_out_rows, dataset_handle(data), params))
}

check_valids <- function(valids) {
  if (length(valids) == 0L && !is_dataset(valids)) {
    return()
  }
  if (!is.list(valids) || !all(vapply(valids, is_dataset, NA))) {
    fail("valids must be a list of datasets from lgb.Dataset()")
  }
  names <- names(valids)
  if (is.null(names) || anyDuplicated(c("", "start_iter", NA, names))) {
    fail("each item of valids must have a name of its own, other than 'start_iter'")
  }
}

# Gives a booster what the R side knows of its inputs and outputs, before the first round, so
# that an interrupted fit has it too.
name_outputs <- function(booster, data, init_model) {
  state <- state_of(booster)
  origin <- state_of(data)
  while (!is.null(origin$parent)) {
    origin <- state_of(origin$parent)
  }
  state$classes <- origin$classes %||% if (!is.null(init_model)) state_of(init_model)$classes
  names <- state$classes %||% colnames(origin$fields[["label"]])
  if (length(names) == booster_counts(booster)$outputs) {
    state$output_names <- names
  }
  if (!is.null(origin$design)) {
    state$design <- origin$design
    class(booster) <- c("leafwise.Model", class(booster))
  }
}

finish_booster <- function(booster, reset_data, serializable) {
  if (isTRUE(reset_data)) {
    drop_training_data(booster)
  }
  if (!isTRUE(serializable)) {
    lgb.drop_serialized(booster)
  }
  booster
}

#' Read the recorded values of a metric
#'
#' @param booster The result of [lgb.train()] or [lgb.cv()].
#' @param data_name The name of a validation set. After [lgb.cv()], `"valid"` or `"train"`.
#' @param eval_name The name of a metric.
#' @param iters The rounds to give. By default, all.
#' @param is_err Whether to give the standard deviation over folds in place of the mean.
#' @return A numeric vector.
#' @examples
#' flowers <- lgb.Dataset(iris[-1L], label = iris$Sepal.Length)
#' model <- lgb.train(list(), flowers, 5L, valids = list(train = flowers), verbose = 0L)
#' lgb.get.eval.result(model, "train", "l2")
#' @export
lgb.get.eval.result <- function(booster, data_name, eval_name, iters = NULL, is_err = FALSE) {
  if (!inherits(booster, c("lgb.Booster", "lgb.CVBooster"))) {
    fail("booster must be an lgb.Booster or an lgb.CVBooster")
  }
  record <- booster$record_evals
  if (length(record) == 0L) {
    fail("no metric was recorded: train with valids and record = TRUE")
  }
  metrics <- record[[check_choice(data_name, setdiff(names(record), "start_iter"))]]
  series <- metrics[[check_choice(eval_name, names(metrics))]]
  values <- as.numeric(series[[if (is_err) "eval_err" else "eval"]])
  if (is.null(iters)) {
    return(values)
  }
  positions <- match(iters, record$start_iter - 1L + seq_along(values))
  if (anyNA(positions)) {
    fail("no value was recorded for round ", iters[is.na(positions)][1L])
  }
  values[positions]
}
