#' Calibrate probabilities or prediction intervals
#'
#' The result is kept in the model and in its files.
#'
#' A classifier's raw scores get the slope and the shifts that fit the held-out rows best (Platt or
#' temperature scaling), which undoes overfitting and class weights. They are folded into the
#' leaves, so raw scores, SHAP values and exports change with the probabilities.
#'
#' For a regression, the outer quantiles are moved so that the interval between them holds a new
#' row's label with the stated chance (split-conformal calibration). `predict(type = "interval")`
#' then gives intervals at any coverage, cut to the range of the labels. Other predictions do not
#' change. A model of one number gets a margin that is constant or, under a log link, grows with
#' the prediction.
#'
#' For an objective that fits a distribution, the levels are moved so that each quantile has its
#' share of the held-out labels at or below it. Quantiles and intervals then follow.
#'
#' @param model A classifier, or a regression of one target. It is changed in place.
#' @param data Rows that the model was not trained on.
#' @param label Their labels, or the name of that column. A model from [leafwise()] finds them in
#'   `data`.
#' @param coverage For a regression, the coverage that `predict()` gives unless asked for another.
#'   By default, the distance between the outer quantile levels, or 0.9.
#' @param weight The weight of each row, or the name of that column. Leave class weights out.
#' @inheritParams predict.leafwise.Booster
#' @return `model`, invisibly.
#' @examples
#' part <- rep_len(c("train", "calibrate", "test"), nrow(quakes))
#' model <- leafwise(
#'   stations ~ ., quakes[part == "train", ],
#'   objective = "quantile", alpha = c(0.05, 0.5, 0.95)
#' )
#' lgb.calibrate(model, quakes[part == "calibrate", ], coverage = 0.9)
#'
#' test <- quakes[part == "test", ]
#' interval <- predict(model, test, type = "interval")
#' mean(interval[, "lower"] <= test$stations & test$stations <= interval[, "upper"])
#' head(predict(model, test, type = "interval", coverage = 0.5))
#'
#' strong <- leafwise(mag > 5 ~ ., quakes[part == "train", ], is_unbalance = TRUE, nrounds = 20L)
#' lgb.calibrate(strong, quakes[part == "calibrate", ])
#' c(mean(predict(strong, test, type = "response")), mean(test$mag > 5))
#' @export
lgb.calibrate <- function(model, data, label = NULL, coverage = NULL, weight = NULL,
                          init_score = NULL) {
  model <- as_booster(model)
  label <- calibration_label(model, data, column_values(data, label))
  input <- model_input(model, data, init_score = init_score)
  request <- prediction_request(model, "response")
  fields <- list(label, check_field("weight", column_values(data, weight)), input$offset)
  handle <- booster_handle(model)
  coverage <- check_coverage(coverage)
  warnings <- checked(.Call(wrap__calibrate, handle, input$table, request, fields, coverage))
  mark_changed(state_of(model))
  new_logger(0L)(warnings)
  invisible(model)
}

calibration_label <- function(model, data, label) {
  link <- booster_link(model)
  if (!is.null(state_of(model)$classes) && !has_probabilities(link)) {
    fail("objective ", link$objective, " gives no probabilities to calibrate")
  }
  model_label(model, data, label) %||% fail("calibration needs the label of each row")
}

check_coverage <- function(coverage) {
  if (!is.null(coverage) && !is_number(coverage)) {
    fail("coverage must be a single number")
  }
  coverage
}

prediction_intervals <- function(booster, input, request, coverage) {
  if (!all(request[[2L]] == chosen_rounds(booster, 0L, NULL))) {
    fail("intervals hold only for the rounds that were calibrated, so they take no other range")
  }
  handle <- booster_handle(booster)
  found <- checked(.Call(
    wrap__predict_intervals, handle, input$table, request, input$offset, check_coverage(coverage)
  ))
  new_logger(0L)(found$warnings)
  matrix(found$ends, ncol = 2L, dimnames = list(input$row_names, c("lower", "upper")))
}

# A column for each level or, with no levels, for each parameter.
predicted_distribution <- function(booster, input, request, levels) {
  if (!is.null(levels) && !is.numeric(levels)) {
    fail("levels must be numbers between 0 and 1")
  }
  found <- checked(.Call(
    wrap__predict_distribution, booster_handle(booster), input$table, request, input$offset, levels
  ))
  new_logger(0L)(found$warnings)
  names <- if (is.null(levels)) found$parameters else as.character(levels)
  matrix(found$values, ncol = length(names), dimnames = list(input$row_names, names))
}
