#' Plot actual against predicted values
#'
#' Draws the mean label and the mean prediction in bands of about equal weight. Each mean label has
#' a 95% interval, which should usually hold the mean prediction. A classifier shows the share and
#' the probability of a class, and a quantile the share of labels at or below it and its level.
#'
#' `label`, `weight`, `init_score` and `exposure` may each be the name of a column of `data`.
#'
#' @param model An `lgb.Booster`.
#' @param data Rows, best those that the model was not trained on.
#' @param label The target of each row. A model with a formula can find it in `data`.
#' @param by What the bands are of: a feature's name or position, another column's name, or a value
#'   for each row. By default, the prediction.
#' @param bands The most bands. Missing values get one more, and so do the lighter categories.
#' @param weight How much each row counts.
#' @param init_score The raw score that each row starts from, such as the log of its exposure. It
#'   adds to a formula's offsets.
#' @param exposure What each row's label is a total over, such as years insured. Means are then for
#'   one unit of it. With no offset, predictions are taken to be for one unit already.
#' @param output The class, target or quantile level to draw, by name or position.
#' @return A data.table, invisibly. Each band has a `label` or a range's mean `position`, its
#'   `share` of the weight, the means `actual` and `predicted`, and half the interval's width as
#'   `margin`.
#' @examples
#' odd <- seq(1L, nrow(quakes), by = 2L)
#' model <- leafwise(mag ~ ., quakes[odd, ], nrounds = 50L)
#' lgb.plot.actual.vs.predicted(model, quakes[-odd, ])
#' lgb.plot.actual.vs.predicted(model, quakes[-odd, ], by = "depth", bands = 5L)
#' @export
lgb.plot.actual.vs.predicted <- function(model, data, label = NULL, by = NULL, bands = 10L,
                                         weight = NULL, init_score = NULL, exposure = NULL,
                                         output = 1L) {
  model <- as_booster(model)
  check_features(data, "data")
  input <- model_input(model, data, init_score = init_score)
  fields <- list(
    model_label(model, data, column_values(data, label)) %||%
      fail("label is missing: give the labels, or the name of their column"),
    check_field("weight", column_values(data, weight)), input$offset,
    check_field("exposure", column_values(data, exposure))
  )
  key <- band_key(model, data, by)
  output <- output_position(model, output)
  found <- checked(.Call(
    wrap__plot_bands, booster_handle(model), input$table, chosen_rounds(model, 0L, NULL), fields,
    list(key$choice, check_whole(bands, 1L), output)
  ))
  new_logger(0L)(found$warnings)
  is_range <- !is.nan(found$position)
  table <- data.table::data.table(
    label = replace(found$label, is_range, NA),
    position = as_times(replace(found$position, !is_range, NA), found$time_kind, key$values),
    share = found$share, actual = found$actual, predicted = found$predicted, margin = found$margin
  )
  draw <- if (is_range[1L]) plot_ranges else plot_categories
  quantity <- found$quantity
  if (is_string(label) && startsWith(quantity, "Mean")) {
    quantity <- paste0("Mean ", short_text(label), substring(quantity, 5L))
  }
  before <- draw(table, key$name, quantity)
  on.exit(graphics::par(before))
  graphics::title(paste0("Actual against predicted", for_output(model, output)), line = 2.5)
  legend <- c("Actual, with its 95% interval", "Predicted")
  add_legend(legend, c(negative_colour, positive_colour), c(19L, 18L))
  invisible(table)
}

# `by` as the engine takes it, with its name and any column that holds its values.
band_key <- function(model, data, by) {
  features <- feature_names(model)
  if (is.null(by)) {
    return(list(name = "Prediction"))
  }
  if (is_number(by) || is_string(by) && by %in% features) {
    position <- feature_positions(by, features, "by")
    values <- if (is.data.frame(data)) .subset2(data, features[position])
    return(list(choice = position, name = features[position], values = values))
  }
  values <- column_values(data, by)
  choice <- as_table(list2DF(list(by = values)))
  list(choice = choice, name = if (is_string(by)) by else "", values = values)
}

percent <- function(shares) paste0(short_number(100 * shares, 2L), "%")

interval_ends <- function(table) table$actual + outer(table$margin, c(-1, 1))

# Gives the settings to restore.
plot_ranges <- function(table, name, quantity) {
  x <- table$position
  is_missing <- is.na(x)
  # Missing values stand apart, in a strip beyond the last tick.
  last <- max(x, na.rm = TRUE)
  span <- max(diff(range(as.numeric(x), na.rm = TRUE)), if (sum(!is_missing) == 1L) 1)
  x[is_missing] <- last + 0.2 * span
  border <- if (any(is_missing)) as.numeric(last) + 0.06 * span else Inf
  ends <- interval_ends(table)
  y <- c(table$actual, table$predicted, ends)
  before <- open_plot(c(x, x[is_missing] + 0.06 * span), y, name, quantity, 4.5, border)
  x <- as.numeric(x)
  if (any(is_missing)) {
    graphics::abline(v = border, col = "grey55")
    note <- sprintf("missing\n(%s)", percent(table$share[is_missing]))
    graphics::axis(1L, x[is_missing], note, padj = 0.6)
  }
  graphics::segments(x, ends[, 1L], x, ends[, 2L], negative_colour)
  graphics::points(x, table$actual, pch = 19L, col = negative_colour)
  graphics::lines(x[!is_missing], table$predicted[!is_missing], col = positive_colour, lwd = 1.5)
  graphics::points(x, table$predicted, pch = 18L, col = positive_colour)
  before
}

# Gives the settings to restore.
plot_categories <- function(table, name, quantity) {
  y <- rev(seq_len(nrow(table)))
  ends <- interval_ends(table)
  x <- c(table$actual, table$predicted, ends)
  xlab <- paste(c(quantity, if (nzchar(name)) short_text(name)), collapse = " by ")
  before <- open_lines(x, table$label, y, xlab, top = 4.5, right = 5)
  graphics::abline(h = y, col = grid_colour)
  graphics::axis(4L, y, percent(table$share), las = 1L, tick = FALSE, col.axis = "grey35")
  graphics::mtext("Share of the data", 4L, 3.7, col = "grey35", cex = graphics::par("cex"))
  graphics::segments(ends[, 1L], y, ends[, 2L], y, negative_colour)
  graphics::points(table$actual, y, pch = 19L, col = negative_colour)
  graphics::points(table$predicted, y, pch = 18L, col = positive_colour)
  before
}
