# Plots of partial dependence.

#' @rdname lgb.partial.dependence
#' @export
lgb.plot.dependence <- function(model, data, features, points = NULL, type = "response",
                                output = NULL) {
  model <- as_booster(model)
  # Categories and the sides of a heat map have room for fewer points.
  has_few <- function() {
    length(features) == 2L || is.factor(lgb.partial.dependence(model, data, features, 2L)[[1L]])
  }
  points <- points %||% if (has_few()) 20L else 50L
  table <- lgb.partial.dependence(model, data, features, points, type)
  axes <- as.list(table)[seq_along(features)]
  curves <- as.list(table)[-seq_along(features)]
  if (!is.null(output) || length(axes) == 2L) {
    curves <- curves[output_position(model, output %||% 1L)]
  }
  title <- paste("Mean", if (type == "raw") "raw score" else "prediction")
  if (length(curves) == 1L && ncol(table) > length(axes) + 1L) {
    title <- paste(title, "for", short_text(names(curves)))
  }
  if (length(axes) == 2L) {
    plot_surface(axes, curves[[1L]], title)
  } else if (is.factor(axes[[1L]])) {
    plot_dots(axes[[1L]], curves, title, names(axes))
  } else {
    plot_curves(axes[[1L]], curves, names(axes), title)
  }
  invisible(table)
}

plot_curves <- function(x, curves, xlab, ylab) {
  before <- open_plot(x, unlist(curves), xlab, ylab)
  on.exit(graphics::par(before))
  colours <- series_colours(length(curves))
  for (index in seq_along(curves)) {
    graphics::lines(as.numeric(x), curves[[index]], line_type(x), col = colours[index], lwd = 2)
  }
  graphics::rug(as.numeric(x), col = "grey50")
  add_legend(names(curves), colours)
}

plot_dots <- function(categories, curves, xlab, feature) {
  heights <- rank(curves[[1L]], ties.method = "first")
  xlab <- paste(xlab, "by", short_text(feature))
  before <- open_lines(unlist(curves), short_text(categories), heights, xlab)
  on.exit(graphics::par(before))
  colours <- series_colours(length(curves))
  graphics::abline(h = heights, col = grid_colour)
  for (index in seq_along(curves)) {
    graphics::points(curves[[index]], heights, pch = 19L, col = colours[index])
  }
  add_legend(names(curves), colours)
}

plot_surface <- function(axes, means, title) {
  values <- lapply(axes, unique)
  places <- lapply(values, function(at) if (is.factor(at)) seq_along(at) else as.numeric(at))
  labels <- Map(function(at, places) {
    if (is.factor(at)) short_text(at) else value_ticks(at, range(places))$labels
  }, values, places)
  margins <- label_margins(labels[[2L]], right = 6) + c(0, 1.5, 0, 0)
  if (is.factor(values[[1L]])) {
    margins[1L] <- label_margins(labels[[1L]])[2L] + 1.5
  }
  before <- graphics::par(mar = margins)
  on.exit(graphics::par(before))
  colours <- grDevices::hcl.colors(64L, "viridis")
  graphics::image(
    places[[1L]], places[[2L]], matrix(means, length(places[[1L]]), byrow = TRUE),
    col = colours, axes = FALSE, main = title, xlab = "", ylab = ""
  )
  for (side in 1:2) {
    name <- value_title(names(axes)[side], values[[side]])
    graphics::mtext(name, side, margins[side] - 1.5, cex = graphics::par("cex"))
    if (is.factor(values[[side]])) {
      label_places(side, places[[side]], labels[[side]])
    } else {
      value_axis(side, values[[side]], grid = FALSE)
    }
  }
  add_colour_bar(colours, short_number(range(means), 4L))
}
