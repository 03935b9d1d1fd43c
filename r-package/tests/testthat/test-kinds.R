level <- rep(0:5, 40L)
target <- c(4, -2, 9, 1, -6, 3)[level + 1L]
days <- as.Date("2023-03-01") + 100L * level
fruit <- c("fig", "plum", "lime", "pear", "date", "kiwi")[level + 1L]
exact <- list(
  objective = "regression", learning_rate = 1, min_data_per_group = 1L, cat_smooth = 0, cat_l2 = 0
)

fit_column <- function(x, ...) fit_on(data.frame(x), target, exact, 3L, ...)

test_that("a certain conversion is made, after saving too", {
  lima <- as.POSIXct(format(days), tz = "America/Lima")
  utc <- as.POSIXct(format(days), tz = "UTC")
  pairs <- list(
    list(days, format(days)), list(format(days), days), list(factor(days), days),
    list(days, utc), list(utc, days), list(utc, format(days)),
    list(lima, `attr<-`(lima, "tzone", "UTC")), list(lima, format(lima, "%Y-%m-%dT%H:%M:%S%z")),
    list(as.difftime(level, units = "hours"), sprintf("%02d:00:00", level)),
    list(fruit, toupper(fruit)), list(factor(fruit), format(fruit, width = 9L)),
    list(factor(level / 7), level / 7), list(factor(level * 1e5), sprintf("%.1f", level * 1e5))
  )
  for (pair in pairs) {
    model <- round_trip(fit_column(pair[[1L]]))
    expect_equal(predict(model, data.frame(x = pair[[2L]])), target, tolerance = 1e-3)
  }
})

test_that("another kind is refused by name", {
  lima <- as.POSIXct(format(days), tz = "America/Lima")
  pairs <- list(
    list(days, as.numeric(days)), list(level, days), list(days, lima), list(lima, format(days)),
    list(as.difftime(level, units = "mins"), level), list(fruit, days)
  )
  for (pair in pairs) {
    model <- fit_column(pair[[1L]])
    given <- data.frame(x = pair[[2L]])
    valid <- list(valid = lgb.Dataset(given, label = target))
    refused <- function(code) expect_error(code, "column 'x' holds", class = "leafwise_data_error")
    refused(predict(model, given))
    refused(fit_column(pair[[1L]], valids = valid))
    refused(fit_column(pair[[2L]], init_model = model))
  }
})

test_that("data.matrix() does not stand in for dates or factors", {
  for (x in list(days, factor(fruit), factor(level))) {
    expect_error(predict(fit_column(x), data.matrix(data.frame(x))), "column 'x'")
  }
})

test_that("a batch with no known label warns", {
  other <- data.frame(x = paste("no.", level))
  expect_warning(predict(fit_column(fruit), other), "no label in column 'x'")
})

test_that("a vector that R cannot expand is an error of ours", {
  rows <- 2e9
  frame <- structure(list(x = seq_len(rows)), class = "data.frame", row.names = c(NA, -rows))
  limit <- mem.maxVSize()
  on.exit(mem.maxVSize(limit))
  mem.maxVSize(4096)
  expect_error(lgb.Dataset.construct(lgb.Dataset(frame)), "2000000000", class = "leafwise_error")
})

test_that("one table gives the same predictions in every container and as a file", {
  words <- c("ash", "Elm", "o, ak", "the \"yew\"", "\u017cywica", "fir tree", "x1", "=sum", "7up")
  makers <- list(
    whole = function(k) k * 1000L - 3000L,
    fraction = function(k) k / 8 - 0.5,
    flag = function(k) k %% 2L == 0L,
    word = function(k) words[k + 1L],
    category = function(k) factor(words[k + 1L], sort(words, method = "radix")),
    day = function(k) as.Date("1969-06-01") + 97L * k,
    moment = function(k) .POSIXct(k * 4000001 - 9e6, "UTC")
  )
  file <- tempfile(fileext = ".csv")
  containers <- list(
    identity, data.table::as.data.table, tibble::as_tibble,
    function(table) rapply(table, as.character, c("factor", "Date"), how = "replace"),
    function(table) {
      data.table::fwrite(table, file)
      file
    },
    function(table) {
      utils::write.csv(table, file, row.names = FALSE, fileEncoding = "UTF-8")
      file
    }
  )
  params <- list(objective = "regression", min_data_in_leaf = 3L, min_data_per_group = 3L)
  for (seed in 1:12) {
    set.seed(seed)
    levels <- replicate(4L, sample(0:8, 150L, TRUE), simplify = FALSE)
    y <- round(Reduce(`+`, lapply(levels, function(k) rnorm(9L)[k + 1L])), 3L)
    column <- function(make, k) make(replace(k, runif(150L) < 0.2 * (seed %% 2L), NA))
    table <- data.frame(Map(column, sample(makers, 4L), levels))
    reference <- fit_on(table, y, params, 4L)
    expected <- predict(reference, table)
    for (convert in containers) {
      expect_identical(predict(reference, convert(rev(table))), expected)
      data <- convert(cbind(y, table))
      model <- if (is.character(data)) {
        lgb.train(params, lgb.Dataset(data), 4L, verbose = 0L)
      } else {
        fit_on(convert(table), y, params, 4L)
      }
      expect_identical(predict(model, table), expected)
    }
  }
})
