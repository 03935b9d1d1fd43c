#' Cross-validate
#'
#' Bins the data once, and boosts a model for each fold in step with the others.
#'
#' @inheritParams lgb.train
#' @param nfold The number of folds. They are drawn from `seed` in `params` if it is given, and
#'   else from R's generator, so that [set.seed()] fixes them. Queries stay whole.
#' @param showsd Whether to record and print the standard deviation over the folds.
#' @param stratified Whether each fold gets its share of every class or, for a numeric label, of
#'   every fifth of its range by rank.
#' @param folds A list with the validation rows of each fold, in place of drawing them.
#' @param eval_train_metric Whether to score the training rows too.
#' @param return_predictions Whether to add each row's prediction from the fold that left it out.
#' @return An `lgb.CVBooster`, with `best_iter`, `best_score`, `record_evals`, and `boosters`, in
#'   which fold `i` has the model `boosters[[i]]$booster`. On request it has `predictions`, in row
#'   order: those of the last round or, under early stopping, of the best, to which the folds'
#'   models are then cut back.
#' @examples
#' flowers <- lgb.Dataset(iris[-1L], label = iris$Sepal.Length)
#' cv <- lgb.cv(
#'   list(objective = "regression"), flowers,
#'   nrounds = 30L, nfold = 5L, eval_freq = 10L, return_predictions = TRUE
#' )
#' cv
#' cor(cv$predictions, iris$Sepal.Length)
#' @export
lgb.cv <- function(params = list(), data, nrounds = 100L, nfold = 3L, obj = NULL, eval = NULL,
                   verbose = 1L, record = TRUE, eval_freq = 1L, showsd = TRUE, stratified = TRUE,
                   folds = NULL, init_model = NULL, early_stopping_rounds = NULL,
                   callbacks = list(), reset_data = FALSE, serializable = TRUE,
                   eval_train_metric = FALSE, return_predictions = FALSE) {
  check_dataset(data)
  plan <- plan_fit(params, data, nrounds, obj, eval, verbose, early_stopping_rounds)
  plan$training_name <- "train"
  # The folds would write their snapshots over each other's, and over those of a real fit.
  plan$params <- plan$params[canonical_names(plan$params) != "snapshot_freq"]
  init_model <- as_init_model(init_model)
  raw <- if (!is.null(init_model)) raw_features(data)
  construct_dataset(data, plan$params, plan$voice)
  folds <- check_folds(folds %||% draw_folds(data, plan, nfold, stratified), data)
  plan <- share_out_threads(plan, data, length(folds))

  boosters <- lapply(folds, function(valid_rows) {
    train_rows <- seq_len(nrow(data))[-valid_rows]
    train <- construct_dataset(dataset_slice(data, train_rows), plan$params, plan$voice)
    booster <- start_booster(train, plan$params, plan$voice, init_model, raw_rows(raw, train_rows))
    name_outputs(booster, data, init_model)
    booster$set_train_data_name("train")
    booster_add_valid(booster, dataset_slice(data, valid_rows), "valid", raw_rows(raw, valid_rows))
  })
  cv <- new_object(c("leafwise.CVBooster", "lgb.CVBooster"), list(
    best_iter = -1L, best_score = NA_real_, record_evals = list(),
    boosters = lapply(boosters, function(booster) list(booster = booster))
  ), list())
  lives <- lapply(boosters, booster_live)
  sets <- c(if (eval_train_metric) 0L, 1L)
  evaluate <- function() evaluate_folds(lives, sets, plan$custom_metrics, showsd)
  run_rounds(cv, boosters, plan, evaluate, callbacks, record, eval_freq)
  if (return_predictions) {
    rounds <- if (plan$early_stopping_round > 0L) cv$best_iter else -1L
    cv$predictions <- out_of_fold(boosters, folds, nrow(data), rounds)
  }
  lapply(boosters, finish_booster, reset_data, serializable)
  cv
}

# On small data, whole folds keep threads busier than the parts of one tree do.
share_out_threads <- function(plan, data, num_folds) {
  threads <- checked(.Call(wrap__threads_granted, plan$num_threads))
  at_once <- min(threads, num_folds)
  if (at_once > 1L && is.null(plan$objective) && prod(dim(data)) * threads <= 2e6 * at_once) {
    plan$pool <- checked(.Call(wrap__pool_new, at_once))
    plan$params <- merge_params(plan$params, list(num_threads = 1L))
  }
  plan
}

draw_seed <- function(params) get_param(params, "seed") %||% sample.int(.Machine$integer.max, 1L)

draw_folds <- function(data, plan, nfold, stratified) {
  check_whole(nfold, 2L)
  label <- dataset_get_field(data, "label")
  classes <- if (!stratified || !is.null(dim(label)) || length(label) == 0L) {
    NULL
  } else if (plan$classifies) {
    label
  } else {
    findInterval(label, stats::quantile(label, 1:4 / 5, names = FALSE), left.open = TRUE)
  }
  group <- dataset_get_field(data, "group")
  checked(.Call(wrap__split_rows, nrow(data), classes, group, nfold, draw_seed(plan$params)))
}

check_folds <- function(folds, data) {
  if (!is.list(folds) || length(folds) < 2L) {
    fail("folds must be a list of two or more vectors of row numbers")
  }
  unname(lapply(folds, function(fold) {
    rows <- check_rows(if (is.list(fold)) fold[["fold"]] else fold, nrow(data), "folds")
    rows <- sort(unique(rows))
    if (length(rows) %in% c(0L, nrow(data))) {
      fail("each of folds must hold some rows and leave some to train on")
    }
    rows
  }))
}

# A row that no fold left out gets NaN, and one that several did gets their mean.
out_of_fold <- function(boosters, folds, num_rows, rounds) {
  totals <- matrix(0, num_rows, booster_counts(boosters[[1L]])$outputs)
  for (fold in seq_along(folds)) {
    booster <- boosters[[fold]]
    while (rounds > 0L && booster$current_iter() > rounds) {
      booster$rollback_one_iter()
    }
    responses <- checked(.Call(wrap__trainer_responses, booster_handle(booster), 1L))
    totals[folds[[fold]], ] <- totals[folds[[fold]], ] + responses
  }
  shaped_scores(boosters[[1L]], totals / tabulate(unlist(folds), num_rows), NULL)
}

cv_methods <- list(
  reset_parameter = function(self, new_params) {
    for (fold in self$boosters) {
      booster_reset_parameter(fold$booster, new_params)
    }
    invisible(self)
  }
)

#' @export
`$.leafwise.CVBooster` <- function(x, name) member(x, name, cv_methods)

#' @export
print.leafwise.CVBooster <- function(x, ...) {
  rounds <- counted(x$boosters[[1L]]$booster$current_iter(), "round")
  cat("leafwise cross-validation (", counted(length(x$boosters), "fold"), ", ", rounds, ")\n",
    sep = ""
  )
  print_best_round(x)
  invisible(x)
}
