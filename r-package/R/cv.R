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
#'   which fold `i` has the model `boosters[[i]]$booster`, whose predictions end at the best round.
#'   On request it has `predictions`, in row order: those of the last round or, under early
#'   stopping, of the best, to which the folds' models are then cut back.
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
                   eval_train_metric = FALSE, return_predictions = FALSE, ...) {
  refuse_arguments(...)
  check_dataset(data)
  init_model <- as_init_model(init_model)
  plan <- plan_fit(params, data, nrounds, obj, eval, verbose, early_stopping_rounds, init_model)
  plan$training_name <- "train"
  plan$scores_training_set <- eval_train_metric
  plan$shows_errors <- showsd
  raw <- if (!is.null(init_model)) raw_features(data)
  construct_dataset(data, plan$params, plan$logger)
  folds <- check_folds(folds %||% draw_folds(data, plan, nfold, stratified), data)

  boosters <- lapply(folds, function(valid_rows) {
    train_rows <- seq_len(nrow(data))[-valid_rows]
    train <- construct_dataset(dataset_slice(data, train_rows), plan$params, plan$logger)
    booster <- start_booster(
      train, plan$params, plan$logger, init_model, raw_rows(raw, train_rows), length(folds)
    )
    name_outputs(booster, data, init_model)
    booster$set_train_data_name("train")
    booster_add_valid(booster, dataset_slice(data, valid_rows), "valid", raw_rows(raw, valid_rows))
  })
  cv <- new_object(c("leafwise.CVBooster", "lgb.CVBooster"), list(
    best_iter = -1L, best_score = NA_real_, record_evals = list(),
    boosters = lapply(boosters, function(booster) list(booster = booster))
  ), list())
  run_rounds(cv, boosters, plan, callbacks, record, eval_freq, function(fit) {
    if (return_predictions) {
      means <- checked(.Call(wrap__session_out_of_fold, fit, folds, nrow(data)))
      cv$predictions <- shaped_scores(boosters[[1L]], matrix(means, nrow(data)), NULL)
    }
  })
  lapply(boosters, finish_booster, reset_data, serializable)
  cv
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
