# Plots of importance and of the rounds of training.

# Bars from the top down, each with its value.
plot_bars <- function(values, labels, colours, main, xlab, cex, left_margin) {
  labels <- rev(short_text(labels))
  values <- rev(values)
  texts <- short_number(values)
  margins <- label_margins(labels)
  margins[2L] <- left_margin %||% margins[2L]
  before <- graphics::par(mar = margins)
  on.exit(graphics::par(before))
  # Room for the values, on each side that has bars.
  ends <- range(0, values)
  share <- (max(graphics::strwidth(texts, "inches")) + 0.1) / graphics::par("pin")[1L]
  ends <- ends + sign(ends) * diff(ends) * min(share, 0.3) / (1 - sum(ends != 0) * min(share, 0.3))
  heights <- seq_along(values)
  graphics::plot(
    ends, c(0.5, length(values) + 0.5),
    type = "n", axes = FALSE, xaxs = "i", main = main, xlab = xlab, ylab = ""
  )
  value_axis(1L)
  graphics::rect(0, heights - 0.35, values, heights + 0.35, col = rev(colours), border = NA)
  size <- label_places(2L, heights, labels, cex)
  sides <- ifelse(values < 0, 2L, 4L)
  graphics::text(values, heights, texts, pos = sides, cex = 0.9 * size, xpd = NA)
}

check_has_rows <- function(table, name = substitute(table)) {
  if (!is.data.frame(table) || !"Feature" %in% names(table)) {
    fail(name, " must be a table with a column Feature")
  }
  if (nrow(table) == 0L) {
    fail("there is nothing to plot, as the model has no splits", kind = "model")
  }
}

#' Plot importance
#'
#' @param tree_imp A table from [lgb.importance()].
#' @param top_n How many features to show.
#' @param measure `"Gain"`, `"Cover"` or `"Frequency"`.
#' @param left_margin The lines of margin for the features' names. By default, what they need.
#' @param cex The size of those names. By default it shrinks as they grow in number.
#' @return The rows that were plotted, invisibly.
#' @examples
#' model <- lightgbm(quakes[-4L], quakes$mag, nrounds = 20L)
#' lgb.plot.importance(lgb.importance(model), measure = "Cover")
#' @export
lgb.plot.importance <- function(tree_imp, top_n = 10L, measure = "Gain", left_margin = NULL,
                                cex = NULL) {
  check_has_rows(tree_imp)
  measures <- c("Gain", "Cover", "Frequency")
  measure <- check_choice(measures[pmatch(measure, measures)], measures, "measure")
  largest <- utils::head(order(-abs(tree_imp[[measure]])), top_n)
  shown <- tree_imp[largest, ]
  main <- "Feature Importance"
  plot_bars(shown[[measure]], shown$Feature, negative_colour, main, measure, cex, left_margin)
  invisible(shown)
}

#' Plot the explanation of one prediction
#'
#' @param tree_interpretation_dt One of the tables from [lgb.interprete()].
#' @param cols With several classes, how many plots to put side by side.
#' @inheritParams lgb.plot.importance
#' @return `NULL`, invisibly.
#' @examples
#' model <- lightgbm(quakes[-4L], quakes$mag, nrounds = 20L)
#' lgb.plot.interpretation(lgb.interprete(model, quakes, 1L)[[1L]])
#' @export
lgb.plot.interpretation <- function(tree_interpretation_dt, top_n = 10L, cols = 1L,
                                    left_margin = NULL, cex = NULL) {
  check_has_rows(tree_interpretation_dt)
  columns <- setdiff(names(tree_interpretation_dt), "Feature")
  if (length(columns) > 1L) {
    before <- graphics::par(mfrow = c(ceiling(length(columns) / cols), cols))
    on.exit(graphics::par(before))
  }
  for (column in columns) {
    largest <- utils::head(order(-abs(tree_interpretation_dt[[column]])), top_n)
    values <- tree_interpretation_dt[[column]][largest]
    colours <- ifelse(values > 0, positive_colour, negative_colour)
    main <- if (length(columns) > 1L) column else "Feature Contribution"
    features <- tree_interpretation_dt$Feature[largest]
    plot_bars(values, features, colours, main, "", cex, left_margin)
  }
  invisible(NULL)
}

#' Plot a metric over the rounds
#'
#' Each scored set gets a curve, and the best round is marked. The curves of a cross-validation are
#' means over the folds, in a band of one standard deviation either way.
#'
#' @param model,x The result of [lgb.cv()], or a model that was scored on a validation set.
#' @param metric The names of the metrics to draw, each in a plot of its own. By default, all.
#' @param ... More arguments of `lgb.plot.metric()`.
#' @return A data.table of each `data` set's and `metric`'s `value` in each `round`, with its `sd`
#'   over the folds, invisibly.
#' @examples
#' cv <- lgb.cv(list(), lgb.Dataset(quakes, label = "mag"), 60L, verbose = 0L)
#' lgb.plot.metric(cv)
#' @export
lgb.plot.metric <- function(model, metric = NULL) {
  if (!inherits(model, c("lgb.Booster", "lgb.CVBooster"))) {
    fail("model must be an lgb.Booster or an lgb.CVBooster")
  }
  scores <- recorded_scores(model)
  if (is.null(scores)) {
    fail("the model has no learning curve, as it was not scored on a validation set")
  }
  recorded <- unique(scores$metric)
  metrics <- vapply(metric %||% recorded, check_choice, "", recorded, "metric")
  if (length(metrics) > 1L) {
    before <- graphics::par(mfrow = rev(grDevices::n2mfrow(length(metrics))))
    on.exit(graphics::par(before))
  }
  for (name in metrics) {
    plot_rounds(scores[scores$metric == name, ], name, model$best_iter)
  }
  invisible(data.table::as.data.table(scores[scores$metric %in% metrics, ]))
}

#' @rdname lgb.plot.metric
#' @export
plot.leafwise.CVBooster <- function(x, ...) lgb.plot.metric(x, ...)

plot_rounds <- function(scores, metric, best_round) {
  spread <- ifelse(is.na(scores$sd), 0, scores$sd)
  limits <- c(scores$value - spread, scores$value + spread)
  before <- open_plot(scores$round, limits, "Round", short_text(metric))
  on.exit(graphics::par(before))
  curves <- split(scores, factor(scores$data, unique(scores$data)))
  colours <- series_colours(length(curves))
  Map(function(curve, colour) {
    if (!anyNA(curve$sd)) {
      band <- c(curve$value - curve$sd, rev(curve$value + curve$sd))
      pale <- grDevices::adjustcolor(colour, 0.2)
      graphics::polygon(c(curve$round, rev(curve$round)), band, col = pale, border = NA)
    }
    graphics::lines(curve$round, curve$value, line_type(curve$round), col = colour, lwd = 2)
  }, curves, colours)
  held_out <- Filter(function(curve) !curve$data[1L] %in% c("train", "training"), curves)
  curve <- c(held_out, curves)[[1L]]
  best <- curve$value[curve$round == best_round]
  graphics::points(rep(best_round, length(best)), best, pch = 19L)
  note <- sprintf("best: %s at round %d", short_number(best, 4L), as.integer(best_round))
  add_legend(c(names(curves), note), c(colours, "black"), c(rep(15L, length(curves)), 19L))
}

line_type <- function(x) if (length(x) > 12L) "l" else "o"
