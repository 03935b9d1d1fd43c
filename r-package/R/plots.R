# Plots, in base graphics.

positive_colour <- "#B2182B"
negative_colour <- "#2166AC"
# As the option `scipen`, this has an axis say 100000 for 1e+05.
plain_digits <- 4L

series_colours <- function(count) {
  if (count == 1L) negative_colour else grDevices::hcl.colors(count, "Dark 3")
}

# Margins with room on the left for `labels`, up to half of the figure.
label_margins <- function(labels, right = 1.5) {
  inches <- min(max(graphics::strwidth(labels, "inches")), graphics::par("fin")[1L] / 2)
  c(4.5, inches / graphics::par("csi") + 1.5, 3, right)
}

# Writes labels at right angles to an axis, and small enough for none to be left out.
label_places <- function(side, places, labels) {
  room <- graphics::par("pin")[side] / (length(labels) + 1L) / graphics::par("csi")
  size <- min(1, 1.2 * room)
  graphics::axis(side, places, labels, las = 2L, tick = FALSE, cex.axis = size, gap.axis = -1)
}

plot_bars <- function(values, labels, colours, main, xlab, cex) {
  graphics::barplot(
    rev(values),
    names.arg = rev(labels), col = rev(colours), border = NA, horiz = TRUE, las = 1L,
    main = main, xlab = xlab, cex.names = cex %||% min(1, 2.5 / log2(1 + length(values)))
  )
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
#' @param left_margin The lines of margin for the features' names.
#' @param cex The size of those names. By default it shrinks as they grow in number.
#' @return The rows that were plotted, invisibly.
#' @examples
#' model <- lightgbm(quakes[-4L], quakes$mag, nrounds = 20L)
#' lgb.plot.importance(lgb.importance(model), measure = "Cover")
#' @export
lgb.plot.importance <- function(tree_imp, top_n = 10L, measure = "Gain", left_margin = 10L,
                                cex = NULL) {
  check_has_rows(tree_imp)
  measures <- c("Gain", "Cover", "Frequency")
  measure <- check_choice(measures[pmatch(measure, measures)], measures, "measure")
  largest <- utils::head(order(-abs(tree_imp[[measure]])), top_n)
  shown <- tree_imp[largest, ]
  before <- graphics::par(mar = replace(graphics::par("mar"), 2L, left_margin))
  on.exit(graphics::par(before))
  plot_bars(shown[[measure]], shown$Feature, negative_colour, "Feature Importance", measure, cex)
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
                                    left_margin = 10L, cex = NULL) {
  check_has_rows(tree_interpretation_dt)
  columns <- setdiff(names(tree_interpretation_dt), "Feature")
  settings <- list(mar = c(3, left_margin, 2.5, 1))
  if (length(columns) > 1L) {
    settings$mfrow <- c(ceiling(length(columns) / cols), cols)
  }
  before <- graphics::par(settings)
  on.exit(graphics::par(before))
  for (column in columns) {
    largest <- utils::head(order(-abs(tree_interpretation_dt[[column]])), top_n)
    values <- tree_interpretation_dt[[column]][largest]
    colours <- ifelse(values > 0, positive_colour, negative_colour)
    main <- if (length(columns) > 1L) column else "Feature Contribution"
    plot_bars(values, tree_interpretation_dt$Feature[largest], colours, main, "", cex)
  }
  invisible(NULL)
}

plot_learning <- function(model) {
  scores <- recorded_scores(model)
  if (is.null(scores)) {
    fail("the model has no learning curve, as it was not scored on a validation set")
  }
  metrics <- unique(scores$metric)
  if (length(metrics) > 1L) {
    before <- graphics::par(mfrow = rev(grDevices::n2mfrow(length(metrics))))
    on.exit(graphics::par(before))
  }
  for (metric in metrics) {
    part <- scores[scores$metric == metric, ]
    curves <- split(part$value, factor(part$data, unique(part$data)))
    plot_curves(unique(part$round), curves, "Round", metric)
    graphics::abline(v = model$best_iter, lty = 3L)
  }
}

plot_curves <- function(x, curves, xlab, ylab) {
  colours <- series_colours(length(curves))
  before <- options(scipen = plain_digits)
  on.exit(options(before))
  limits <- range(unlist(curves), finite = TRUE)
  graphics::plot(x, curves[[1L]], type = "n", ylim = limits, xlab = xlab, ylab = ylab, bty = "l")
  style <- if (length(x) > 5L) "l" else "o"
  for (index in seq_along(curves)) {
    graphics::lines(x, curves[[index]], style, col = colours[index], lwd = 2)
  }
  add_legend(names(curves), colours)
}

# One line above the plot, where it hides no data.
add_legend <- function(labels, colours) {
  if (length(labels) > 1L) {
    graphics::legend(
      "bottom",
      legend = labels, col = colours, pch = 15L, ncol = min(length(labels), 5L), inset = c(0, 1),
      bty = "n", xpd = NA
    )
  }
}

output_position <- function(model, output) {
  outputs <- output_labels(model)
  if (length(output) != 1L) {
    fail("output must be a single name or position")
  }
  if (is.character(output)) {
    match(check_choice(output, outputs), outputs)
  } else {
    check_rows(output, length(outputs))
  }
}

#' @rdname lgb.partial.dependence
#' @export
lgb.plot.dependence <- function(model, data, features, points = 50L, type = "response",
                                output = NULL) {
  model <- as_booster(model)
  table <- lgb.partial.dependence(model, data, features, points, type)
  axes <- as.list(table)[seq_along(features)]
  curves <- as.list(table)[-seq_along(features)]
  if (!is.null(output) || length(axes) == 2L) {
    curves <- curves[output_position(model, output %||% 1L)]
  }
  title <- paste("Mean", if (type == "raw") "raw score" else "prediction")
  if (length(curves) == 1L && ncol(table) > length(axes) + 1L) {
    title <- paste(title, "for", names(curves))
  }
  if (length(axes) == 2L) {
    plot_surface(axes, curves[[1L]], title)
  } else if (is.factor(axes[[1L]])) {
    plot_dots(axes[[1L]], curves, title, names(axes))
  } else {
    plot_curves(axes[[1L]], curves, names(axes), title)
    graphics::rug(axes[[1L]], col = "grey50")
  }
  invisible(table)
}

plot_dots <- function(categories, curves, xlab, feature) {
  before <- graphics::par(mar = label_margins(levels(categories)))
  on.exit(graphics::par(before))
  heights <- rank(curves[[1L]], ties.method = "first")
  colours <- series_colours(length(curves))
  graphics::plot(
    range(unlist(curves)), c(0.5, length(heights) + 0.5),
    type = "n", xlab = paste(xlab, "by", feature), ylab = "", yaxt = "n", bty = "n"
  )
  label_places(2L, heights, categories)
  graphics::abline(h = heights, col = "grey90")
  for (index in seq_along(curves)) {
    graphics::points(curves[[index]], heights, pch = 19L, col = colours[index])
  }
  add_legend(names(curves), colours)
}

plot_surface <- function(axes, means, title) {
  values <- lapply(axes, unique)
  places <- lapply(values, function(at) if (is.factor(at)) seq_along(at) else as.numeric(at))
  labels <- if (is.factor(values[[2L]])) levels(values[[2L]]) else format(pretty(values[[2L]]))
  margins <- label_margins(labels, right = 6) + c(0, 1.5, 0, 0)
  if (is.factor(values[[1L]])) {
    margins[1L] <- label_margins(levels(values[[1L]]))[2L] + 1.5
  }
  before <- graphics::par(mar = margins)
  on.exit(graphics::par(before))
  colours <- grDevices::hcl.colors(64L, "viridis")
  graphics::image(
    places[[1L]], places[[2L]], matrix(means, length(places[[1L]]), byrow = TRUE),
    col = colours, axes = FALSE, main = title, xlab = "", ylab = ""
  )
  for (side in 1:2) {
    graphics::mtext(names(axes)[side], side, margins[side] - 1.5, cex = graphics::par("cex"))
    if (is.factor(values[[side]])) {
      label_places(side, places[[side]], values[[side]])
    } else {
      graphics::Axis(values[[side]], side = side, las = 1L)
    }
  }
  add_colour_bar(colours, format(range(means), digits = 3L))
}

# A scale in the right margin, with `ends` naming its bottom and top.
add_colour_bar <- function(colours, ends, title = NULL) {
  edge <- graphics::grconvertX(1, "npc", "inches")
  x <- graphics::grconvertX(edge + c(0.15, 0.3), "inches", "user")
  y <- graphics::grconvertY(seq(0.1, 0.9, length.out = length(colours) + 1L), "npc", "user")
  graphics::rect(x[1L], y[-length(y)], x[2L], y[-1L], col = colours, border = colours, xpd = NA)
  graphics::text(x[2L], range(y), ends, pos = 4L, xpd = NA, cex = 0.85)
  graphics::text(x[2L], mean(y), title %||% "", srt = 90, adj = c(0.5, 1.8), xpd = NA, cex = 0.85)
}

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
  outputs <- output_labels(model)
  xlab <- if (length(outputs) > 1L) paste("SHAP value for", outputs[output]) else "SHAP value"
  plot_swarms(shap, dots, names[shown], xlab)
  invisible(data.table::data.table(Feature = names[shown], MeanAbsoluteShap = sizes[shown]))
}

plot_swarms <- function(shap, dots, labels, xlab) {
  before <- graphics::par(mar = label_margins(labels, right = 4.5) - c(0, 0, 2, 0))
  on.exit(graphics::par(before))
  heights <- rev(seq_along(labels))
  graphics::plot(
    range(shap), c(0.5, length(labels) + 0.5),
    type = "n", xlab = xlab, ylab = "", yaxt = "n", bty = "n"
  )
  label_places(2L, heights, labels)
  graphics::abline(h = heights, v = 0, col = "grey85")
  palette <- grDevices::colorRampPalette(c("#008BFB", "#8B3FBF", "#FF0051"))(64L)
  colours <- ifelse(is.na(dots$ranks), "grey55", palette[1 + round(63 * dots$ranks)])
  graphics::points(c(shap), heights[col(shap)] + dots$offsets, pch = 16L, cex = 0.55, col = colours)
  add_colour_bar(palette, c("Low", "High"), "Feature value")
}
