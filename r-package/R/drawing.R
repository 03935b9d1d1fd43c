# What the plots share. They use base graphics.

positive_colour <- "#B2182B"
negative_colour <- "#2166AC"
grid_colour <- "grey90"

series_colours <- function(count) {
  if (count == 1L) negative_colour else grDevices::hcl.colors(count, "Dark 3")
}

# Names on one line, without the middle of long ones.
short_text <- function(names) checked(.Call(wrap__plot_texts, as.character(names)))

# Numbers to `digits` significant digits, or to their whole part.
short_number <- function(values, digits = 3L) checked(.Call(wrap__plot_numbers, values, digits))

# Margins with room on the left for `labels`, up to about two fifths of the figure.
label_margins <- function(labels, right = 1.5) {
  inches <- min(max(graphics::strwidth(labels, "inches")), 0.42 * graphics::par("fin")[1L])
  c(4.5, inches / graphics::par("csi") + 1.5, 3, right)
}

# Writes labels at right angles to an axis, and small enough for none to be left out. Gives that
# size.
label_places <- function(side, places, labels, size = NULL) {
  room <- graphics::par("pin")[side] / (length(labels) + 1L) / graphics::par("csi")
  margin <- graphics::par("mai")[side] - 1.5 * graphics::par("csi")
  size <- size %||% min(1, 1.2 * room, max(margin / max(graphics::strwidth(labels, "inches")), 0.4))
  graphics::axis(side, places, labels, las = 2L, tick = FALSE, cex.axis = size, gap.axis = -1)
  size
}

# The ticks within an axis's ends, and their labels, for values of the class of `like`.
value_ticks <- function(like, ends) {
  if (!inherits(like, c("Date", "POSIXct"))) {
    at <- pretty(ends)
    at <- at[at >= ends[1L] & at <= ends[2L]]
    return(list(at = at, labels = short_number(zapsmall(at, 12L), 9L)))
  }
  attributes(ends) <- attributes(unname(like[1L]))
  times <- pretty(ends)
  times <- times[times >= ends[1L] & times <= ends[2L]]
  # R's own labels leave out the year or the day.
  is_at <- function(format, text) all(format(times, format) == text)
  format <- if (!is_at("%H%M%S", "000000")) {
    if (is_at("%S", "00")) "%H:%M\n%d %b %Y" else "%H:%M:%S\n%d %b %Y"
  } else if (is_at("%m%d", "0101")) {
    "%Y"
  } else {
    if (is_at("%d", "01")) "%b\n%Y" else "%d %b\n%Y"
  }
  list(at = as.numeric(times), labels = format(times, format))
}

# An axis of numbers, dates or durations like those in `like`, up to `last`.
value_axis <- function(side, like = 0, grid = TRUE, last = Inf) {
  ticks <- value_ticks(like, pmin(graphics::par("usr")[2L * side - 1:0], last))
  if (grid) {
    graphics::abline(v = if (side == 1L) ticks$at, h = if (side == 2L) ticks$at, col = grid_colour)
  }
  is_tall <- any(grepl("\n", ticks$labels, fixed = TRUE)) && side == 1L
  graphics::axis(side, ticks$at, ticks$labels, las = 1L, padj = if (is_tall) 0.6 else NA)
}

# The title of an axis for these values.
value_title <- function(name, values) {
  paste0(short_text(name), if (inherits(values, "difftime")) paste0(" (", units(values), ")"))
}

# Starts a plot of y against x, and gives the settings to restore.
open_plot <- function(x, y, xlab, ylab, top = 3, last = Inf) {
  limits <- range(y, finite = TRUE)
  margins <- label_margins(value_ticks(0, grDevices::extendrange(limits))$labels)
  before <- graphics::par(mar = c(4.5, margins[2L] + 1.5, top, 1.5))
  graphics::plot(
    range(as.numeric(x)), limits,
    type = "n", axes = FALSE, xlab = value_title(xlab, x), ylab = ""
  )
  graphics::title(ylab = ylab, line = margins[2L])
  value_axis(1L, x, last = last)
  value_axis(2L)
  graphics::box(bty = "l")
  before
}

# Starts a plot with a named line at each of `heights`, and gives the settings to restore.
open_lines <- function(x, labels, heights, xlab, top = 3, right = 1.5, room = 0.5) {
  before <- graphics::par(mar = replace(label_margins(labels, right), 3L, top))
  graphics::plot(
    range(x, finite = TRUE), range(heights) + c(-room, room),
    type = "n", axes = FALSE, xlab = xlab, ylab = ""
  )
  value_axis(1L)
  label_places(2L, heights, labels)
  before
}

# One line above the plot, where it hides no data.
add_legend <- function(labels, colours, symbols = 15L) {
  if (length(labels) > 1L) {
    draw <- function(size, plot) {
      graphics::legend(
        "bottom",
        legend = paste0(short_text(labels), "  "), col = colours, pch = symbols, cex = size,
        ncol = min(length(labels), 5L), text.width = NA, inset = c(0, 1), bty = "n", xpd = NA,
        plot = plot
      )
    }
    draw(min(1, diff(graphics::par("usr")[1:2]) / draw(1, FALSE)$rect$w), TRUE)
  }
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

# The end of a title, such as " for setosa", if the model has outputs or classes to name.
for_output <- function(model, output) {
  names <- output_labels(model)
  name <- if (length(names) > 1L) names[output] else state_of(model)$classes[2L]
  if (is.null(name)) "" else paste(" for", short_text(name))
}
