#' List the reasons for each prediction
#'
#' Gives the features with the largest SHAP values in each row. Only those are held in memory.
#'
#' @param model An `lgb.Booster`.
#' @param data The rows, in any form that [predict.leafwise.Booster()] takes.
#' @param top How many features to list for each row. `Inf` lists all.
#' @inheritParams predict.leafwise.Booster
#' @return A data.table with each `row`'s number, a `feature`, its `value` in the data and its
#'   `contribution` to the raw score. The largest in size come first. `value` is text, unless all
#'   the features are numbers. With several outputs, each has its own list, and a column `class` or
#'   `output` names it. With two classes, a contribution is to the log odds of the second.
#' @examples
#' model <- leafwise(Sepal.Length ~ ., iris, nrounds = 20L)
#' lgb.explain(model, iris[c(1L, 101L), ], top = 2L)
#' @export
lgb.explain <- function(model, data, top = 3L, num_iteration = NULL, params = list()) {
  model <- as_booster(model)
  names <- feature_names(model)
  top <- check_whole(if (identical(top, Inf)) length(names) else top, 1L, "top")
  top <- min(top, length(names))
  request <- prediction_request(model, "contrib", NULL, num_iteration, params)
  table <- model_input(model, data, params = request[[4L]])$table
  found <- checked(.Call(wrap__explain, booster_handle(model), table, request, top))
  rows <- rep(seq_len(table[[3L]][1L]), each = found$outputs * top)
  columns <- list(row = rows)
  if (found$outputs > 1L) {
    outputs <- output_names(model) %||% (seq_len(found$outputs) - 1L)
    title <- if (booster_link(model)$classifies) "class" else "output"
    columns[[title]] <- rep_len(rep(outputs, each = top), length(rows))
  }
  data.table::setDT(c(columns, list(
    feature = names[found$features],
    value = explained_values(table, rows, found),
    contribution = found$contributions
  )))[]
}

# What the table holds for each entry of an explanation.
explained_values <- function(table, rows, found) {
  if (length(found$kinds) == 0L) {
    return(found$numbers)
  }
  values <- character(length(rows))
  by_feature <- split(seq_along(rows), found$features)
  for (place in seq_along(by_feature)) {
    entries <- by_feature[[place]]
    numbers <- found$numbers[entries]
    values[entries] <- as_text(if (table[[1L]] == "frame") {
      .subset2(table[[2L]], found$columns[place])[rows[entries]]
    } else {
      switch(found$kinds[place],
        label = found$labels[numbers + 1L],
        number = numbers,
        duration = as.difftime(numbers, units = "secs"),
        .POSIXct(numbers, "UTC")
      )
    })
  }
  values
}

as_text <- function(values) {
  text <- if (inherits(values, "difftime")) {
    paste(as_text(as.numeric(values)), units(values))
  } else if (is.double(values) && !is.object(values)) {
    sprintf("%.15g", values)
  } else {
    as.character(values)
  }
  replace(text, is.na(values), NA_character_)
}

#' Measure drift from the training data
#'
#' Compares each feature with the counts that the model keeps of its training rows, in about ten
#' groups of bins. It needs no training data, but a model from LightGBM has no such counts.
#'
#' @param model An `lgb.Booster`.
#' @param data The new rows, in any form that [predict.leafwise.Booster()] takes.
#' @inheritParams predict.leafwise.Booster
#' @return A data.table with each `feature`, its population stability index `psi`, and the shares of
#'   rows in which it is `missing` or has an `unseen` category. A `psi` below 0.1 is usually read as
#'   stable, and one above 0.25 as a large shift.
#' @examples
#' model <- leafwise(stations ~ ., quakes[1:500, ], nrounds = 20L)
#' later <- transform(quakes[501:1000, ], depth = depth + 100)
#' lgb.drift(model, later)
#' @export
lgb.drift <- function(model, data, params = list()) {
  model <- as_booster(model)
  request <- prediction_request(model, "response", params = params)
  table <- model_input(model, data, params = request[[4L]])$table
  found <- checked(.Call(wrap__drift, booster_handle(model), table, request))
  data.table::setDT(c(list(feature = feature_names(model)), found))[]
}
