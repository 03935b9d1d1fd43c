# Forecasts restaurant visitors, from the five Recruit tables to a submission file.
#
#   Rscript examples/recruit.R [FOLDER] [--output FOLDER]
#
# FOLDER holds the tables of Kaggle's Recruit Restaurant Visitor Forecasting, as .csv or .csv.gz.
# With no folder, the script makes up synthetic tables of the same shape.

library(data.table)
library(leafwise)

table_names <- c(
  "air_visit_data", "air_reserve", "air_store_info", "date_info", "sample_submission"
)
# The forecast runs 39 days ahead, so no feature looks at visits from the last six weeks.
lag_days <- 42L
validation_days <- 44L

read_table <- function(name, folder) {
  paths <- file.path(folder, paste0(name, c(".csv", ".csv.gz")))
  if (!any(file.exists(paths))) {
    stop(sprintf("%s has neither %s.csv nor %s.csv.gz", folder, name, name), call. = FALSE)
  }
  fread(text = readLines(paths[file.exists(paths)][1L], warn = FALSE), encoding = "UTF-8")
}

# nolint start: object_usage_linter. data.table finds bare names among the columns.
synthetic_tables <- function(num_stores = 120L) {
  set.seed(1L)
  days <- seq(as.IDate("2016-01-01"), as.IDate("2017-05-31"), by = 1L)
  calendar <- data.table(
    calendar_date = days,
    day_of_week = weekdays(days),
    holiday_flg = rbinom(length(days), 1L, 0.06)
  )
  stores <- data.table(
    air_store_id = sprintf("air_%016x", seq_len(num_stores)),
    air_genre_name = sample(paste("Genre", 1:8), num_stores, replace = TRUE),
    air_area_name = sample(paste("Area", 1:20), num_stores, replace = TRUE),
    latitude = runif(num_stores, 33, 44),
    longitude = runif(num_stores, 130, 144)
  )
  grid <- CJ(store = seq_len(num_stores), day = seq_along(days))
  grid[, `:=`(air_store_id = stores$air_store_id[store], visit_date = days[day])]
  busy_day <- wday(days) >= 6L | calendar$holiday_flg == 1L
  level <- rnorm(num_stores, 2.7, 0.5)[grid$store] + 0.3 * busy_day[grid$day]
  grid[, visitors := 1L + rpois(.N, exp(level + rnorm(.N, sd = 0.4)))]
  future <- grid$visit_date > as.IDate("2017-04-22")
  booked <- grid[runif(.N) < 0.2]
  list(
    air_visit_data = grid[!future & runif(.N) < 0.85, .(air_store_id, visit_date, visitors)],
    air_reserve = booked[, .(
      air_store_id,
      visit_datetime = as.POSIXct(visit_date) + 19 * 3600,
      reserve_datetime = as.POSIXct(visit_date) - 3600 * rpois(.N, 48),
      reserve_visitors = 1L + rbinom(.N, visitors, 0.3)
    )],
    air_store_info = stores,
    date_info = calendar,
    sample_submission = grid[future, .(id = paste0(air_store_id, "_", visit_date), visitors = 0)]
  )
}

# The mean of the known values among the last `width`, as it stood `lag` steps earlier.
past_mean <- function(values, width, lag) {
  window_sum <- function(x) cumsum(x) - shift(cumsum(x), width, fill = 0)
  shift(window_sum(nafill(values, fill = 0)) / window_sum(!is.na(values)), lag)
}

# One row for each store and day. `label` is missing where no visit is on record.
build_features <- function(tables) {
  calendar <- tables$date_info[order(calendar_date), .(
    visit_date = as.IDate(calendar_date),
    weekday = wday(calendar_date),
    day_of_month = mday(calendar_date),
    holiday = holiday_flg,
    holiday_tomorrow = shift(holiday_flg, -1L, fill = 0L)
  )]
  visits <- tables$air_visit_data[, .(
    air_store_id,
    visit_date = as.IDate(visit_date),
    label = log1p(visitors)
  )]
  bookings <- tables$air_reserve[, .(
    booked = sum(reserve_visitors),
    hours_ahead = mean(as.numeric(visit_datetime) - as.numeric(reserve_datetime)) / 3600
  ), by = .(air_store_id, visit_date = as.IDate(visit_datetime))]

  rows <- CJ(air_store_id = tables$air_store_info$air_store_id, visit_date = calendar$visit_date)
  rows <- merge(rows, calendar, by = "visit_date")
  rows <- merge(rows, tables$air_store_info, by = "air_store_id")
  rows <- merge(rows, visits, by = c("air_store_id", "visit_date"), all.x = TRUE)
  rows <- merge(rows, bookings, by = c("air_store_id", "visit_date"), all.x = TRUE)
  for (days in c(7L, 28L, 365L)) {
    rows[, paste0("mean_", days, "_days") := past_mean(label, days, lag_days), by = air_store_id]
  }
  for (weeks in c(4L, 52L)) {
    rows[, paste0("weekday_mean_", weeks, "_weeks") := past_mean(label, weeks, lag_days %/% 7L),
      by = .(air_store_id, weekday)
    ]
  }
  rows
}
# nolint end

arguments <- commandArgs(trailingOnly = TRUE)
output <- "."
if (!is.na(flag <- match("--output", arguments))) {
  output <- arguments[flag + 1L]
  arguments <- arguments[-c(flag, flag + 1L)]
}
if (is.na(output) || length(arguments) > 1L) {
  stop("usage: Rscript recruit.R [FOLDER] [--output FOLDER]", call. = FALSE)
}
if (length(arguments) == 1L) {
  tables <- sapply(table_names, read_table, folder = arguments, simplify = FALSE)
} else {
  cat("No folder given: the tables are synthetic, and so is every figure below.\n")
  tables <- synthetic_tables()
}

rows <- build_features(tables)
features <- setdiff(names(rows), c("air_store_id", "visit_date", "label"))
as_dataset <- function(part) lgb.Dataset(part[, features, with = FALSE], label = part$label)
params <- list(
  objective = "regression", learning_rate = 0.05, num_leaves = 63L, min_data_in_leaf = 30L,
  feature_fraction = 0.7
)

# The latest days choose the number of rounds. Genre and area go in as text.
known <- rows[!is.na(label)]
recent <- known$visit_date > max(known$visit_date) - validation_days
model <- lgb.train(
  params, as_dataset(known[!recent]),
  nrounds = 1000L, valids = list(recent = as_dataset(known[recent])),
  early_stopping_rounds = 20L, eval_freq = 50L
)
residuals <- known$label[recent] - predict(model, known[recent])
cat(sprintf("Residual standard deviation: %.4f\n", sd(residuals)))

# The same days score the automatic mode, which takes no parameters and makes its folds by time.
automatic <- lgb.auto(as_dataset(known[!recent]), time = known$visit_date[!recent])
summary(automatic)
residuals <- known$label[recent] - predict(automatic, known[recent])
cat(sprintf("With no tuning, the residuals' standard deviation is %.4f\n", sd(residuals)))

model <- lgb.train(params, as_dataset(known), nrounds = model$best_iter)
dir.create(output, showWarnings = FALSE, recursive = TRUE)
png(file.path(output, "importance.png"), width = 900L, height = 600L, res = 110L)
lgb.plot.importance(lgb.importance(model), top_n = 15L)
invisible(dev.off())

rows[, id := paste0(air_store_id, "_", visit_date)]
wanted <- rows[tables$sample_submission[, .(id)], on = "id"]
submission <- wanted[, .(id, visitors = pmax(expm1(predict(model, wanted)), 0))]
fwrite(submission, file.path(output, "submission.csv"))
cat(sprintf("Wrote submission.csv (%d rows) and importance.png to %s\n", nrow(wanted), output))
