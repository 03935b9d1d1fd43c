# Times training (binning included) and prediction from R, beside LightGBM's R package and beside
# leafwise's own Python package, and follows memory over many fits.
#
#   Rscript benchmarks/r_interface.R [--quick] [PATTERN...]
#
# It needs the R packages lightgbm and jsonlite. PYTHON names an interpreter that has leafwise.

arguments <- commandArgs(trailingOnly = TRUE)
quick <- "--quick" %in% arguments
patterns <- setdiff(arguments, "--quick")
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
timed <- source(file.path(here, "harness.R"))$value
budget <- if (quick) 0 else 1

is_selected <- function(name) length(patterns) == 0L || any(vapply(patterns, grepl, NA, name))

duration <- function(seconds) {
  unit <- max(1L, findInterval(seconds, c(1e-6, 1e-3, 1)))
  paste(signif(seconds * 1000^(3L - unit), 3L), c("us", "ms", "s")[unit])
}

table_row <- function(...) cat("|", paste(c(...), collapse = " | "), "|\n")

make_task <- function(rows, columns, rounds, params, levels = 0L) {
  set.seed(1L)
  rows <- if (quick) min(rows, 5000L) else rows
  x <- matrix(rnorm(rows * columns), rows)
  signal <- drop(x[, 1:8] %*% rnorm(8L)) + x[, 1L] * x[, 2L] + sin(3 * x[, 3L]) + rnorm(rows)
  categorical <- if (levels > 0L) 9:10 else integer()
  for (column in categorical) {
    x[, column] <- sample.int(levels, rows, replace = TRUE)
    signal <- signal + rnorm(levels)[x[, column]]
  }
  y <- switch(params$objective,
    binary = as.numeric(signal > 0),
    multiclass = findInterval(signal, stats::quantile(signal, 1:4 / 5)),
    signal
  )
  params$verbosity <- -1L
  list(x = x, y = y, rounds = rounds, params = params, categorical = categorical)
}

fit_with <- function(package, task) {
  categorical <- if (length(task$categorical) > 0L) task$categorical
  data <- package$lgb.Dataset(task$x, label = task$y, categorical_feature = categorical)
  package$lgb.train(task$params, data, task$rounds)
}

time_in_r <- function(name, task) {
  training <- timed(function() fit_with(asNamespace(name), task), budget)
  c(training$seconds, timed(function() predict(training$result, task$x), budget / 2)$seconds)
}

time_in_python <- function(task) {
  dir.create(folder <- tempfile())
  on.exit(unlink(folder, recursive = TRUE))
  writeBin(c(task$x), file.path(folder, "x"))
  writeBin(as.numeric(task$y), file.path(folder, "y"))
  settings <- c(task[c("params", "rounds")], budget = budget)
  settings$categorical <- I(task$categorical - 1L)
  jsonlite::write_json(settings, file.path(folder, "task.json"), auto_unbox = TRUE)
  script <- file.path(here, "r_interface.py")
  printed <- system2(Sys.getenv("PYTHON", "python3"), shQuote(c(script, folder)), stdout = TRUE)
  scan(text = printed, quiet = TRUE)
}

tasks <- list(
  "300k x 28, binary" = list(300000L, 28L, 100L, list(objective = "binary")),
  "100k x 28, 255 leaves" = list(100000L, 28L, 50L, list(objective = "l2", num_leaves = 255L)),
  "50k x 20, 5 classes" = list(50000L, 20L, 50L, list(objective = "multiclass", num_class = 5L)),
  "200k x 16, categories" = list(200000L, 16L, 100L, list(objective = "l2"), 100L),
  "442 x 10, 1,000 rounds" = list(442L, 10L, 1000L, list(objective = "l2"))
)

cat(R.version.string, ", lightgbm ", format(utils::packageVersion("lightgbm")), "\n\n", sep = "")
resident_megabytes <- function() {
  as.numeric(gsub("\\D", "", grep("^VmRSS", readLines("/proc/self/status"), value = TRUE))) / 1024
}

# This comes before the large tasks grow R's heap. It calls no gc(), as a user's loop would not.
if (is_selected("memory") && file.exists("/proc/self/status")) {
  task <- make_task(2000L, 10L, 10L, list(objective = "binary"))
  cycles <- if (quick) 200L else 2000L
  resident <- vapply(seq_len(cycles), function(cycle) {
    predict(fit_with(asNamespace("leafwise"), task), task$x)
    resident_megabytes()
  }, 0)
  peaks <- tapply(resident, cut(seq_len(cycles), 4L), max)
  cat(
    "Peak resident memory in each quarter of", cycles, "fit and predict cycles:",
    toString(round(peaks)), "MB\n\n"
  )
}

table_row("Task", "Step", "leafwise R", "LightGBM R", "Speed-up", "leafwise Python", "R / Python")
cat("|---|---|---:|---:|---:|---:|---:|\n")
for (name in Filter(is_selected, names(tasks))) {
  task <- do.call(make_task, tasks[[name]])
  ours <- time_in_r("leafwise", task)
  python <- time_in_python(task)
  theirs <- time_in_r("lightgbm", task)
  for (step in 1:2) {
    table_row(
      name, c("train", "predict")[step], duration(ours[step]), duration(theirs[step]),
      sprintf("%.1fx", theirs[step] / ours[step]), duration(python[step]),
      sprintf("%.2f", ours[step] / python[step])
    )
  }
}

if (is_selected("one row")) {
  task <- make_task(5000L, 28L, 300L, list(objective = "binary"))
  row <- task$x[1L, , drop = FALSE]
  seconds <- vapply(c("leafwise", "lightgbm"), function(name) {
    model <- fit_with(asNamespace(name), task)
    asNamespace(name)$lgb.configure_fast_predict(model)
    timed(function() for (i in 1:1000) predict(model, row), budget / 2)$seconds / 1000
  }, 0)
  speed_up <- sprintf("%.1fx", seconds[2L] / seconds[1L])
  table_row("One row, 300 trees", "predict", vapply(seconds, duration, ""), speed_up, "", "")
}
