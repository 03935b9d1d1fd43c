#' Fit a model from a formula
#'
#' The response picks the objective, unless you give one:
#'
#' | Response | Objective |
#' |---|---|
#' | Numbers, or `cbind()` of several | `regression` |
#' | Logical, or a factor or text with two classes | `binary` |
#' | A factor or text with more classes | `multiclass` |
#' | `Surv(time, event)` | `cox` |
#'
#' Rows with missing features are kept. Factors are not expanded, and `a * b` only brings in `a`
#' and `b`, as trees find interactions themselves. `offset()` terms are added to the raw score,
#' in training and in prediction.
#'
#' @param formula Such as `y ~ .`, `y ~ . - id` or `log(y) ~ a + b`.
#' @param data A data frame, data.table or tibble.
#' @param nrounds The number of boosting rounds.
#' @param ... [Parameters][lgb.parameters], such as `learning_rate = 0.05`.
#' @param params More parameters, as a named list.
#' @param weights The weight of each row, which is looked up in `data` first.
#' @param valid A data frame of other rows to score after each round.
#' @inheritParams lightgbm
#' @return A `leafwise.Model`, which is an `lgb.Booster` too. It keeps none of the data.
#' @seealso [predict.leafwise.Model()] and [summary.leafwise.Booster()].
#' @examples
#' model <- leafwise(Species ~ ., data = iris, nrounds = 20L)
#' model
#' predict(model, iris[c(1L, 51L, 101L), ])
#'
#' model <- leafwise(
#'   mag ~ . - stations, quakes,
#'   learning_rate = 0.05, validation_fraction = 0.2, early_stopping_rounds = 10L
#' )
#' summary(model)
#' @export
leafwise <- function(formula, data, nrounds = 100L, ..., params = list(), weights = NULL,
                     valid = NULL, validation_fraction = NULL, early_stopping_rounds = NULL,
                     init_model = NULL, verbose = 0L) {
  if (!is.data.frame(data)) {
    fail("data must be a data frame; lightgbm() takes matrices", kind = "data")
  }
  design <- new_design(formula, data)
  params <- merge_params(check_params(params), check_params(list(...)))
  init_model <- as_init_model(init_model)
  weighting <- substitute(weights)
  train <- design_dataset(
    design, data,
    classes = if (!is.null(init_model)) state_of(init_model)$classes,
    weight = eval(weighting, data, parent.frame())
  )
  if (inherits(design_value(design, design$response, data), "Surv")) {
    params <- with_defaults(params, objective = "cox")
  }
  valids <- list()
  if (!is.null(valid)) {
    if (!is.data.frame(valid) || !is.null(validation_fraction)) {
      fail("valid must be a data frame, and takes the place of validation_fraction")
    }
    has_weights <- length(all.vars(weighting)) > 0L && all(all.vars(weighting) %in% names(valid))
    weight <- if (has_weights) eval(weighting, valid, parent.frame())
    valids$valid <- design_dataset(design, valid, state_of(train)$classes, weight)
  }
  lightgbm(
    train,
    params = params, nrounds = nrounds, verbose = verbose, init_model = init_model,
    early_stopping_rounds = early_stopping_rounds, valids = valids,
    validation_fraction = validation_fraction, reset_data = TRUE
  )
}

design_dataset <- function(design, data, classes, weight) {
  response <- design_value(design, design$response, data)
  if (inherits(response, "Surv")) {
    if (!identical(attr(response, "type"), "right")) {
      fail("a Surv() response must be censored on the right", kind = "data")
    }
    # The engine marks a censored time by its sign.
    response <- unclass(response)[, "time"] * (2 * unclass(response)[, "status"] - 1)
  } else if (is.logical(response) && is.null(dim(response))) {
    response <- factor(response, c(FALSE, TRUE))
  }
  columns <- design_columns(design, data)
  dataset <- labelled_dataset(
    columns$features, response, classes,
    weight = weight, init_score = columns$offset
  )
  state <- state_of(dataset)
  state$design <- design
  dataset
}

#' Predict from a model that has a formula
#'
#' @param object A model from [leafwise()].
#' @param newdata A data frame with the formula's variables.
#' @param type By default `"class"` if the response was classes, and else `"response"`. See
#'   [predict.leafwise.Booster()] for the others.
#' @param ... More arguments of [predict.leafwise.Booster()].
#' @return A factor for classes, and otherwise as [predict.leafwise.Booster()].
#' @examples
#' model <- leafwise(Species ~ Petal.Length + Petal.Width, iris, nrounds = 20L)
#' predict(model, iris[c(1L, 150L), ])
#' predict(model, iris[c(1L, 150L), ], type = "prob")
#' @export
predict.leafwise.Model <- function(object, newdata, type = NULL, ...) {
  type <- type %||% if (is.null(state_of(object)$classes)) "response" else "class"
  predict.leafwise.Booster(object, newdata, type, ...)
}
