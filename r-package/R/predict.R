prediction_types <- c(
  "response", "class", "prob", "raw", "leaf", "contrib", "interactions", "interval", "quantiles",
  "parameters"
)

#' Predict from a model
#'
#' If the model was trained on named columns and `newdata` has names, columns are matched by name:
#' their order is free, others are ignored, and a missing one is an error. Otherwise they are
#' matched by position. Categories are matched by label.
#'
#' @param object An `lgb.Booster`.
#' @param newdata A matrix, a data frame, a sparse matrix or vector, or the name of a text file.
#' @param type What to give for each row:
#'   * `"response"`: the prediction on the label's scale, such as a probability.
#'   * `"class"`: the likeliest class: a factor if the label was one, else a number from 0. For a
#'     model that does not classify, the response.
#'   * `"prob"`: a column of probabilities for each class, even if there are only two.
#'   * `"raw"`: the sum of the trees, before the link function.
#'   * `"leaf"`: the leaf reached in each tree, counting from 0.
#'   * `"contrib"`: each feature's SHAP value and then the expected raw score, for each output in
#'     turn. Sparse input gives sparse output.
#'   * `"interactions"`: SHAP interaction values, as an array of rows by features + 1 by
#'     features + 1, and by outputs if there are several.
#'   * `"interval"`: the lower and upper ends of a prediction interval; see [lgb.calibrate()].
#'   * `"quantiles"`: a column for each of `levels`, with an objective that fits a distribution:
#'     `normal`, `student_t`, `gamma_distribution` or `negative_binomial`. The response is its mean.
#'   * `"parameters"`: a column for each parameter of that distribution: `mean`, and then `sd`,
#'     `scale` and `df`, `shape`, or `size`.
#' @param start_iteration How many rounds to skip.
#' @param num_iteration How many rounds to use. `NULL` ends at the best round, if there is one and
#'   none is skipped. Zero or less takes all.
#' @param header Whether the text file starts with a line of column names.
#' @param params A named list of prediction parameters, such as `num_threads`. They win over the
#'   other arguments.
#' @param ... Not used.
#' @param init_score Each row's raw score before any tree, as in [lgb.Dataset()], such as the log of
#'   its exposure. It adds to a formula's offsets.
#' @param coverage For `type = "interval"`, the share of new rows that the intervals should hold. By
#'   default it is that of [lgb.calibrate()].
#' @param levels For `type = "quantiles"`, the levels, between 0 and 1.
#' @return A vector if each row has one value, and otherwise a matrix with a row for each.
#' @examples
#' model <- lightgbm(iris[-5L], iris$Species, nrounds = 10L)
#' some <- iris[c(1L, 51L, 101L), ]
#' predict(model, some)
#' predict(model, some, type = "class")
#' dim(predict(model, some, type = "interactions"))
#'
#' counts <- leafwise(stations ~ ., quakes, objective = "negative_binomial", nrounds = 30L)
#' predict(counts, quakes[1:3, ], type = "quantiles", levels = c(0.05, 0.95))
#' predict(counts, quakes[1:3, ], type = "parameters")
#' @export
predict.leafwise.Booster <- function(object, newdata, type = "response", start_iteration = NULL,
                                     num_iteration = NULL, header = FALSE, params = list(), ...,
                                     init_score = NULL, coverage = NULL, levels = NULL) {
  if (...length() > 0L) {
    refuse_extra_arguments(...names())
  }
  request <- prediction_request(object, type, start_iteration, num_iteration, params)
  if (!is.null(coverage) && type != "interval") {
    fail("coverage needs type = \"interval\"")
  }
  if (is.null(levels) == (type == "quantiles")) {
    fail("type = \"quantiles\" and levels must be given together")
  }
  predict_rows(object, newdata, request, header, init_score, coverage, levels)
}

refuse_extra_arguments <- function(names) {
  old <- c(
    rawscore = "type = \"raw\"", predleaf = "type = \"leaf\"",
    predcontrib = "type = \"contrib\"", data = "newdata"
  )
  for (name in intersect(names, names(old))) {
    fail("predict() has no argument ", name, "; use ", old[[name]])
  }
  warn("predict() ignores the extra arguments ", quoted(names), "; parameters go in params")
}

# The type, the rounds, the rounds between stages and the parameters of a prediction.
prediction_request <- function(booster, type, start_iteration = NULL, num_iteration = NULL,
                               params = list(), every = NULL) {
  # Checking them takes longer than predicting a row, so the last request is kept.
  arguments <- list(
    type, start_iteration, num_iteration, params, every, .subset2(booster, "best_iter")
  )
  last <- session$last_request
  if (identical(arguments, last[[1L]])) {
    return(last[[2L]])
  }
  check_choice(type, prediction_types)
  warnings <- NULL
  if (length(params) > 0L) {
    params <- check_params(params)
    flags <- c(leaf = "predict_leaf_index", contrib = "predict_contrib", raw = "predict_raw_score")
    settings <- read_params(params, c(unname(flags), "verbosity"))
    warnings <- settings$warnings
    new_logger(settings$verbosity)(warnings)
    type <- c(names(flags)[unlist(settings[flags])], type)[1L]
    start_iteration <- get_param(params, "start_iteration_predict") %||% start_iteration
    num_iteration <- get_param(params, "num_iteration_predict") %||% num_iteration
  }
  skipped <- if (is.null(start_iteration)) 0L else check_whole(start_iteration)
  request <- list(type, chosen_rounds(booster, skipped, num_iteration), every, params)
  if (length(warnings) == 0L) {
    session$last_request <- list(arguments, request)
  }
  request
}

# What a model reads from the user's data: its table, and each row's offset if it has any.
model_input <- function(booster, data, header = FALSE, params = list(), init_score = NULL) {
  input <- read_input(booster, data, header, params)
  if (!is.null(init_score)) {
    init_score <- check_field("init_score", column_values(data, init_score))
    shape <- c(input$table[[3L]][1L], booster_counts(booster)$outputs)
    if (length(init_score) != prod(shape) || !NCOL(init_score) %in% c(1L, shape[2L])) {
      fail("init_score must have ", shape[1L], " row(s) of ", shape[2L], " value(s)", kind = "data")
    }
    input$offset <- init_score + (input$offset %||% 0)
  }
  input
}

read_input <- function(booster, data, header, params) {
  if (is.character(data) && !is.matrix(data)) {
    params <- with_defaults(params, header = if (!isFALSE(header)) header)
    return(list(table = file_table(check_path(data, "newdata"), params, booster)))
  }
  if (!is.matrix(data) && !is.data.frame(data)) {
    check_features(data, "newdata")
  }
  design <- state_of(booster)$design
  if (is.null(design)) {
    return(list(table = as_table(data), row_names = row_names(data)))
  }
  columns <- design_columns(design, data)
  list(table = as_table(columns$features), row_names = row_names(data), offset = columns$offset)
}

# A bare matrix with a row for each of the table's or, if `drop` allows, a vector.
predict_table <- function(handle, table, request, offset = NULL, drop = FALSE,
                          width = checked(.Call(wrap__predict_width, handle, request))) {
  values <- .External(c_unset_doubles, table[[3L]][1L] * width)
  for (message in checked(.Call(wrap__predict_into, handle, table, request, offset, values))) {
    warn(message)
  }
  if (!drop || width != 1L) {
    dim(values) <- c(table[[3L]][1L], width)
  }
  values
}

predict_rows <- function(booster, data, request, header = FALSE, init_score = NULL,
                         coverage = NULL, levels = NULL) {
  type <- request[[1L]]
  is_score <- type == "response" || type == "raw"
  if (is_score && is.matrix(data) && is.null(init_score) && is.null(state_of(booster)$design)) {
    # The commonest call, in as few steps as can be.
    live <- booster_live(booster)
    if (is.null(live$outputs)) {
      live$outputs <- booster_counts(booster)$outputs
    }
    values <- predict_table(live$handle, as_table(data), request, NULL, TRUE, live$outputs)
    rows <- dimnames(data)[[1L]]
    is_bare <- live$outputs == 1L && is.null(rows)
    return(if (is_bare) values else shaped_scores(booster, values, rows))
  }
  input <- model_input(booster, data, header, request[[4L]], init_score)
  predict_input(booster, data, input, request, is_score, coverage, levels)
}

# `input` is what the model reads from `data`.
predict_input <- function(booster, data, input, request, is_score, coverage, levels) {
  type <- request[[1L]]
  if (type == "contrib" && is_sparse(data)) {
    return(sparse_contributions(booster, data, input, request))
  }
  if (type == "interval") {
    return(prediction_intervals(booster, input, request, coverage))
  }
  if (type == "quantiles" || type == "parameters") {
    return(predicted_distribution(booster, input, request, levels))
  }
  values <- predict_table(booster_handle(booster), input$table, request, input$offset, is_score)
  rows <- input$row_names
  switch(type,
    leaf = with_dimnames(values, list(rows, NULL)),
    contrib = {
      # Columns that are matched by name may be in another order than the model's.
      named <- is.data.frame(data)
      with_dimnames(values, list(rows, if (named) contribution_names(booster, ncol(values))))
    },
    interactions = interaction_array(booster, values, rows),
    class = likeliest_classes(booster, values, rows),
    prob = class_probabilities(booster, values, rows),
    shaped_scores(booster, values, rows)
  )
}

with_dimnames <- function(values, names) {
  if (any(lengths(names) > 0L)) {
    dimnames(values) <- names
  }
  values
}

# The classes, targets or quantile levels of a model with several outputs, if they have names.
output_names <- function(booster) {
  levels <- booster_link(booster)$levels
  if (length(levels) > 1L) as.character(levels) else state_of(booster)$output_names
}

shaped_scores <- function(booster, values, rows) {
  if (is.matrix(values) && ncol(values) != 1L) {
    return(with_dimnames(values, list(rows, output_names(booster))))
  }
  if (is.matrix(values) || !is.null(rows)) {
    attributes(values) <- list(names = rows)
  }
  values
}

contribution_names <- function(booster, width) {
  names <- c(feature_names(booster), "(Intercept)")
  outputs <- width %/% length(names)
  if (outputs == 1L) {
    return(names)
  }
  paste0(names, ":", rep(output_names(booster) %||% seq_len(outputs), each = length(names)))
}

interaction_array <- function(booster, values, rows) {
  names <- c(feature_names(booster), "(Intercept)")
  outputs <- ncol(values) %/% length(names)^2
  kept <- seq_len(if (outputs > 1L) 4L else 3L)
  dim(values) <- c(nrow(values), length(names), length(names), outputs)[kept]
  with_dimnames(values, list(rows, names, names, output_names(booster))[kept])
}

has_probabilities <- function(link) {
  (link$classifies && link$objective != "hinge") || startsWith(link$objective, "cross_entropy")
}

as_probabilities <- function(link, values) {
  values[] <- checked(.Call(wrap__predict_probabilities, link$objective, values))
  values
}

likeliest_classes <- function(booster, values, rows) {
  link <- booster_link(booster)
  levels <- state_of(booster)$classes
  if (link$objective == "custom") {
    warn("a model with a custom objective cannot tell classes; these are its raw scores")
  }
  if (!link$classifies && (is.null(levels) || !has_probabilities(link))) {
    return(shaped_scores(booster, values, rows))
  }
  values <- as_probabilities(link, values)
  if (!link$multiclass && ncol(values) > 1L) {
    return(with_dimnames((values > 0.5) + 0L, list(rows, output_names(booster))))
  }
  classes <- if (link$multiclass) {
    max.col(values, ties.method = "first") - 1L
  } else {
    as.integer(values > 0.5)
  }
  if (is.null(levels)) {
    return(classes)
  }
  structure(pmin(classes + 1L, length(levels)), levels = levels, class = "factor")
}

class_probabilities <- function(booster, values, rows) {
  link <- booster_link(booster)
  if (!has_probabilities(link)) {
    fail("type = \"prob\" needs a model of class probabilities, not of ", link$objective)
  }
  values <- as_probabilities(link, values)
  if (ncol(values) > 1L) {
    return(shaped_scores(booster, values, rows))
  }
  with_dimnames(cbind(1 - values, values), list(rows, state_of(booster)$classes[1:2]))
}

# SHAP values in the sparse class of `data`.
sparse_contributions <- function(booster, data, input, request) {
  handle <- booster_handle(booster)
  shape <- c(input$table[[3L]][1L], booster_counts(booster)$features + 1L)
  outputs <- checked(
    .Call(wrap__predict_sparse_contributions, handle, input$table, request, input$offset)
  )
  values <- do.call(cbind, lapply(outputs, function(slots) {
    Matrix::sparseMatrix(p = slots$p, j = slots$j, x = slots$x, dims = shape, index1 = FALSE)
  }))
  if (inherits(data, "sparseVector")) {
    return(methods::as(values, "sparseVector"))
  }
  rownames(values) <- input$row_names
  if (inherits(data, "RsparseMatrix")) methods::as(values, "RsparseMatrix") else values
}

#' Predict after every round, in one pass
#'
#' This gives a learning curve from one fit, for about the cost of one prediction.
#'
#' @param model An `lgb.Booster`.
#' @param every The rounds between stages. The last round is always a stage.
#' @param type `"response"` or `"raw"`.
#' @param num_iteration The last round. By default, the model's last.
#' @inheritParams predict.leafwise.Booster
#' @return A matrix of rows by stages or, for a model with several outputs, an array of rows by
#'   outputs by stages. A stage is named by its number of rounds.
#' @examples
#' model <- lightgbm(iris[-1L], iris$Sepal.Length, nrounds = 50L)
#' stages <- lgb.predict.staged(model, iris, every = 10L)
#' colMeans((stages - iris$Sepal.Length)^2)
#' @export
lgb.predict.staged <- function(model, newdata, every = 1L, type = "response",
                               num_iteration = NULL, params = list(), init_score = NULL) {
  model <- as_booster(model)
  check_choice(type, c("response", "raw"))
  request <- prediction_request(
    model, type, NULL, num_iteration %||% 0L, params, check_whole(every, 1L)
  )
  input <- model_input(model, newdata, params = request[[4L]], init_score = init_score)
  values <- predict_table(booster_handle(model), input$table, request, input$offset)
  stages <- checked(.Call(wrap__predict_stage_rounds, booster_handle(model), request))
  outputs <- booster_counts(model)$outputs
  kept <- c(TRUE, outputs > 1L, TRUE)
  dim(values) <- c(nrow(values), outputs, length(stages))[kept]
  with_dimnames(values, list(input$row_names, output_names(model), stages)[kept])
}

#' Prepare a model for single rows
#'
#' leafwise picks its engine for each call, so predictions of single rows are fast with no set-up.
#' This function checks its arguments and has no effect on later results.
#'
#' @param model An `lgb.Booster`.
#' @param csr Whether the rows will be sparse.
#' @inheritParams predict.leafwise.Booster
#' @return `model`, invisibly.
#' @examples
#' model <- lightgbm(iris[-1L], iris$Sepal.Length, nrounds = 5L)
#' lgb.configure_fast_predict(model)
#' predict(model, iris[1L, ])
#' @export
lgb.configure_fast_predict <- function(model, csr = FALSE, start_iteration = NULL,
                                       num_iteration = NULL, type = "response", params = list()) {
  prediction_request(as_booster(model), type, start_iteration, num_iteration, params)
  invisible(model)
}
