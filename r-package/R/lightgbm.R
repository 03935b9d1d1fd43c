#' Train a model from features and labels
#'
#' A short form of [lgb.Dataset()] and [lgb.train()] that also takes classes as a factor.
#'
#' @param data The features, in any form that [lgb.Dataset()] takes, or a dataset.
#' @param label The target of each row: numbers, a matrix with a column for each target, or classes
#'   as a factor or as text. Like `weights` and `init_score`, it may be the name of a column of
#'   `data`, which is then no feature.
#' @param weights The weight of each row.
#' @param objective The objective. `"auto"` means that of `init_model` if there is one, else
#'   `"binary"` for two classes, `"multiclass"` for more, and else `"regression"`.
#' @param num_threads The number of threads. By default, all that the process may use.
#' @param ... More arguments of [lgb.train()], such as `valids` and `eval`.
#' @inheritParams lgb.train
#' @inheritParams lgb.Dataset
#' @return An `lgb.Booster`; see [lgb.train()].
#' @examples
#' model <- lightgbm(
#'   iris[-5L], iris$Species,
#'   validation_fraction = 0.2, early_stopping_rounds = 5L, verbose = 0L
#' )
#' table(predict(model, iris, type = "class"), iris$Species)
#' @export
lightgbm <- function(data, label = NULL, weights = NULL, params = list(), nrounds = 100L,
                     verbose = 1L, eval_freq = 1L, early_stopping_rounds = NULL,
                     init_model = NULL, callbacks = list(), serializable = TRUE,
                     objective = "auto", init_score = NULL, num_threads = NULL, colnames = NULL,
                     categorical_feature = NULL, ..., validation_fraction = NULL) {
  params <- with_defaults(check_params(params), num_threads = num_threads)
  init_model <- as_init_model(init_model)
  if (!is_dataset(data)) {
    data <- labelled_dataset(
      data, label, if (!is.null(init_model)) state_of(init_model)$classes,
      weight = weights, init_score = init_score, colnames = colnames,
      categorical_feature = categorical_feature
    )
  } else if (!is.null(label %||% weights %||% init_score %||% colnames %||% categorical_feature)) {
    warn("data is a dataset, so its own label, weights, init_score and columns are used")
  }
  arguments <- list(...)
  objective <- arguments[["obj"]] %||% if (!identical(objective, "auto")) objective
  arguments$obj <- NULL
  params <- with_objective(params, objective, state_of(data)$classes, init_model)
  train <- function(...) {
    lgb.train(
      params, data, nrounds,
      verbose = verbose, eval_freq = eval_freq, init_model = init_model,
      early_stopping_rounds = early_stopping_rounds, callbacks = callbacks,
      serializable = serializable, validation_fraction = validation_fraction, ...
    )
  }
  do.call(train, arguments)
}

# A dataset that remembers the classes of its label. `classes` fixes them, if given.
labelled_dataset <- function(data, label, classes = NULL, ...) {
  if (is_string(label) && !is.data.frame(data)) {
    return(lgb.Dataset(data, label = label, ...))
  }
  if (is_string(label)) {
    named <- take_named_columns(data, list(label = label))
    data <- named$data
    label <- named$fields$label
  }
  if (is.data.frame(label) && length(label) == 1L) {
    label <- label[[1L]]
  }
  if (is.factor(label) || is.character(label)) {
    # Sorting by bytes gives the same classes in every locale.
    classes <- classes %||% levels(label) %||% sort(unique(label), method = "radix")
    label <- class_codes(label, classes)
  }
  dataset <- lgb.Dataset(data, label = label, ...)
  state <- state_of(dataset)
  state$classes <- classes
  dataset
}

# Each label's place among the classes, counting from 0.
class_codes <- function(label, classes) {
  codes <- match(label, classes)
  unknown <- is.na(codes) & !is.na(label)
  if (any(unknown)) {
    fail("the label has unknown classes: ", quoted(unique(label[unknown])), kind = "data")
  }
  codes - 1L
}

with_objective <- function(params, objective, classes, init_model) {
  params <- with_inherited(with_defaults(params, objective = objective), init_model)
  by_classes <- if (length(classes) > 2L) "multiclass" else if (length(classes) > 0L) "binary"
  params <- with_defaults(params, objective = by_classes %||% "regression")
  objective <- get_param(params, "objective")
  if (is.null(classes) || is.function(objective) && length(classes) <= 2L) {
    return(params)
  }
  if (is.function(objective) || is_multiclass(objective)) {
    params <- with_defaults(params, num_class = length(classes))
  }
  params
}

# A continued fit keeps the objective of its initial model, unless `params` names another.
with_inherited <- function(params, init_model) {
  if (is.null(init_model) || is.function(get_param(params, "objective"))) {
    return(params)
  }
  handle <- booster_handle(init_model)
  c(params, checked(.Call(wrap__params_inherited, handle, unconstrained(params))))
}

is_multiclass <- function(objective) checked(.Call(wrap__params_is_multiclass, objective))
