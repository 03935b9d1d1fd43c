# Plots of SHAP values.

#' Plot a summary of SHAP values
#'
#' Each feature gets a line, with a dot for each row of `data`. The dot's place is the feature's
#' SHAP value for that row, and its colour is the rank of the feature's own value. Categories and
#' missing values are grey.
#'
#' @inheritParams lgb.partial.dependence
#' @param top_n How many features to show, by mean absolute SHAP value.
#' @param output The class, target or quantile level to explain, by name or position.
#' @param max_rows The most rows to draw. They are spread evenly through `data`.
#' @return A data.table of the plotted features and their mean absolute SHAP values, invisibly.
#' @examples
#' model <- leafwise(mag ~ ., quakes, nrounds = 50L)
#' lgb.plot.shap(model, quakes)
#' @export
lgb.plot.shap <- function(model, data, top_n = 15L, output = 1L, max_rows = 2000L) {
  model <- as_booster(model)
  check_features(data, "data")
  if (nrow(data) == 0L) {
    fail("data has no rows to explain", kind = "data")
  }
  if (nrow(data) > check_whole(max_rows, 1L)) {
    rows <- round(seq(1L, nrow(data), length.out = max_rows))
    data <- data[rows, , drop = FALSE]
  }
  names <- feature_names(model)
  output <- output_position(model, output)
  columns <- (output - 1L) * (length(names) + 1L) + seq_along(names)
  shap <- predict(model, data, type = "contrib")[, columns, drop = FALSE]
  sizes <- unname(if (is_sparse(shap)) Matrix::colMeans(abs(shap)) else colMeans(abs(shap)))
  shown <- utils::head(order(-sizes), top_n)
  table <- model_input(model, data)$table
  shap <- as.matrix(shap[, shown, drop = FALSE])
  dots <- checked(.Call(wrap__predict_beeswarm, booster_handle(model), table, shown, c(shap)))
  plot_swarms(shap, dots, short_text(names[shown]), paste0("SHAP value", for_output(model, output)))
  invisible(data.table::data.table(Feature = names[shown], MeanAbsoluteShap = sizes[shown]))
}

plot_swarms <- function(shap, dots, labels, xlab) {
  heights <- rev(seq_along(labels))
  before <- open_lines(shap, labels, heights, xlab, top = 1, right = 4.5)
  on.exit(graphics::par(before))
  graphics::abline(h = heights, v = 0, col = "grey85")
  palette <- grDevices::colorRampPalette(c("#008BFB", "#8B3FBF", "#FF0051"))(64L)
  colours <- ifelse(is.na(dots$ranks), "grey55", palette[1 + round(63 * dots$ranks)])
  graphics::points(c(shap), heights[col(shap)] + dots$offsets, pch = 16L, cex = 0.55, col = colours)
  add_colour_bar(palette, c("Low", "High"), "Feature value")
}

#' Plot one prediction as a waterfall of SHAP values
#'
#' Each bar is how far a feature moves the row, from the expected raw score to its own.
#'
#' @inheritParams lgb.plot.shap
#' @param data Some rows, as a data frame, a matrix or a sparse matrix.
#' @param row The number of the row to explain.
#' @param top_n How many features get a bar of their own. The others share one.
#' @param output The class, target or quantile level to explain, by name or position. By default it
#'   is the likeliest class, the middle level, or else the first.
#' @param init_score The raw score that each row of `data` starts from, or the name of its column.
#'   With a formula's offsets, it gets a bar of its own.
#' @return A data.table with each bar's `label` and `contribution`, and the raw score at its `end`,
#'   invisibly.
#' @examples
#' model <- leafwise(mag ~ ., quakes, nrounds = 50L)
#' lgb.plot.waterfall(model, quakes, row = 3L)
#' @export
lgb.plot.waterfall <- function(model, data, row = 1L, top_n = 10L, output = NULL,
                               init_score = NULL) {
  model <- as_booster(model)
  check_features(data, "data")
  row <- check_rows(check_whole(row), nrow(data), "row")
  if (!is.null(init_score)) {
    init_score <- check_field("init_score", column_values(data, init_score))
    if (NROW(init_score) != nrow(data)) {
      fail("init_score must have ", nrow(data), " row(s)", kind = "data")
    }
    init_score <- as.matrix(init_score)[row, ]
  }
  input <- model_input(model, data[row, , drop = FALSE], init_score = init_score)
  choices <- list(if (!is.null(output)) output_position(model, output), check_whole(top_n, 1L))
  found <- checked(.Call(
    wrap__plot_waterfall, booster_handle(model), input$table, chosen_rounds(model, 0L, NULL),
    input$offset, choices
  ))
  steps <- data.table::data.table(
    label = found$labels, contribution = found$contributions, end = found$ends
  )
  prediction <- short_number(found$prediction, 4L)
  is_raw <- isTRUE(all.equal(found$prediction, steps$end[nrow(steps)]))
  main <- paste0("Prediction", for_output(model, found$output), ": ", prediction)
  plot_steps(steps, found$expected, main, if (is_raw) "Prediction" else "Raw score")
  invisible(steps)
}

plot_steps <- function(steps, expected, main, xlab) {
  scores <- c(expected, steps$end)
  starts <- utils::head(scores, -1L)
  heights <- rev(seq_along(starts))
  ends <- grDevices::extendrange(scores, f = 0.12)
  before <- open_lines(ends, steps$label, heights, xlab, right = 3.5, room = 1.2)
  on.exit(graphics::par(before))
  graphics::title(main)
  colours <- ifelse(steps$contribution > 0, positive_colour, negative_colour)
  graphics::segments(scores, c(heights, 0) + 0.67, scores, c(heights, 0) + 0.33, col = "grey55")
  graphics::rect(starts, heights - 0.33, steps$end, heights + 0.33, col = colours, border = NA)
  texts <- paste0(ifelse(steps$contribution > 0, "+", ""), short_number(steps$contribution))
  tips <- pmax(starts, steps$end)
  graphics::text(tips, heights, texts, pos = 4L, col = colours, cex = 0.85, xpd = NA)
  notes <- paste(c("expected:", "this row:"), short_number(scores[c(1L, length(scores))], 4L))
  graphics::text(scores[c(1L, length(scores))], c(length(scores), 0), notes, cex = 0.9, xpd = NA)
}
