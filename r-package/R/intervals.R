#' Calibrate prediction intervals
#'
#' Widens or narrows the outer quantiles of a model, so that the interval between them holds a new
#' row's label with the stated chance (split-conformal calibration). The result is kept in the
#' model and in its files. `predict(type = "interval")` uses it, and cuts the ends to the
#' range of the labels; other predictions do not change.
#'
#' @param model A model with `objective = "quantile"` and several levels in `alpha`, which is
#'   changed in place. A model of one number gets a margin that is constant or, under a log link,
#'   grows with the prediction.
#' @param data Rows that the model was not trained on.
#' @param label Their labels. A model from [leafwise()] finds them in `data`.
#' @param coverage The chance to aim for. By default, the distance between the outer levels, or 0.9.
#' @param weight The weight of each row. Rows of weight zero do not count.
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
#' @export
lgb.calibrate <- function(model, data, label = NULL, coverage = NULL, weight = NULL,
                          init_score = NULL) {
  model <- as_booster(model)
  design <- state_of(model)$design
  if (is.null(label) && !is.null(design)) {
    label <- design_value(design, design$response, data)
  }
  if (is.null(check_field("label", label))) {
    fail("calibration needs the label of each row")
  }
  if (!is.null(coverage) && !is_number(coverage)) {
    fail("coverage must be a single number")
  }
  input <- model_input(model, data, init_score = init_score)
  request <- prediction_request(model, "response")
  fields <- list(label, check_field("weight", weight), input$offset)
  handle <- booster_handle(model)
  new_logger(0L)(checked(.Call(wrap__calibrate, handle, input$table, request, fields, coverage)))
  mark_changed(state_of(model))
  invisible(model)
}

prediction_intervals <- function(booster, input, request) {
  if (!all(request[[2L]] == chosen_rounds(booster, 0L, NULL))) {
    fail("intervals hold only for the rounds that were calibrated, so they take no other range")
  }
  handle <- booster_handle(booster)
  found <- checked(.Call(wrap__predict_intervals, handle, input$table, request, input$offset))
  new_logger(0L)(found$warnings)
  matrix(found$ends, ncol = 2L, dimnames = list(input$row_names, c("lower", "upper")))
}
