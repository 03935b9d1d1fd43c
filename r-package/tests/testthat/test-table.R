test_that("every container of the same numbers gives the same model", {
  counts <- pmax(round(base$x * 3), 0)
  expected <- predict(fit_on(counts), counts)
  frame <- as.data.frame(counts)
  sparse <- Matrix::Matrix(counts, sparse = TRUE)
  containers <- list(
    `storage.mode<-`(counts, "integer"), frame, data.table::as.data.table(frame),
    tibble::as_tibble(frame), sparse, methods::as(sparse, "RsparseMatrix"),
    methods::as(sparse, "TsparseMatrix"), Matrix::Matrix(counts, sparse = FALSE)
  )
  for (data in containers) {
    expect_identical(predict(fit_on(data), data), expected)
  }
  row <- methods::as(counts[7L, ], "sparseVector")
  expect_identical(predict(fit_on(counts), row), expected[7L])
})

test_that("logical matrices, dense and sparse, are zeros and ones", {
  flags <- base$x > 0
  expected <- predict(fit_on(flags + 0), flags + 0)
  sparse <- Matrix::Matrix(flags, sparse = TRUE)
  for (data in list(flags, sparse, methods::as(sparse, "nMatrix"))) {
    expect_identical(predict(fit_on(data), data), expected)
  }
})

test_that("NA is missing in every type", {
  values <- rep(c(1L, NA, 0L), 200L)
  label <- as.numeric(is.na(values))
  columns <- list(
    values, as.numeric(values), as.logical(values), factor(values), addNA(factor(values)),
    as.character(values), .Date(values), .POSIXct(as.numeric(values)), bit64::as.integer64(values)
  )
  params <- list(learning_rate = 1, objective = "regression")
  for (column in columns) {
    frame <- data.frame(column)
    expect_equal(predict(fit_on(frame, label, params, 3L), frame), label, tolerance = 1e-3)
  }
  cells <- matrix(values)
  expect_equal(predict(fit_on(cells, label, params, 1L), cells), label, tolerance = 1e-6)
  root <- lgb.dump(fit_on(cells, label, params, 1L))
  expect_match(root, "NaN")
})

test_that("dates, times and durations agree whatever their unit", {
  days <- 18000 + seq_len(600L)
  model <- fit_on(data.frame(when = .Date(days)), sin(days / 40))
  expected <- predict(model, data.frame(when = .Date(days)))
  expect_gt(cor(expected, sin(days / 40)), 0.95)
  for (when in list(data.table::as.IDate(.Date(days)), .POSIXct(days * 86400, "UTC"))) {
    expect_identical(predict(model, data.frame(when)), expected)
  }
  model <- fit_on(data.frame(wait = as.difftime(days, units = "days")), sin(days / 40))
  hours <- data.frame(wait = as.difftime(days * 24, units = "hours"))
  expect_identical(predict(model, hours), expected)
})

test_that("categories are matched by label, in any encoding", {
  city <- rep(c("Z\u00fcrich", "Bern", "Gen\u00e8ve"), 200L)
  model <- fit_on(data.frame(city = factor(city)), nchar(city) + (city == "Z\u00fcrich"))
  expected <- predict(model, data.frame(city = factor(city)))
  expect_length(unique(expected), 3L)
  latin <- iconv(city, "UTF-8", "latin1")
  mixed <- c(latin[1:300], city[301:600])
  for (column in list(city, factor(city, rev(unique(city))), latin, mixed)) {
    expect_identical(predict(model, data.frame(city = column)), expected)
  }
  expect_identical(
    predict(model, data.frame(city = "Basel")),
    predict(model, data.frame(city = NA_character_))
  )
})

test_that("columns are matched by name", {
  frame <- as.data.frame(base$x)
  model <- fit_on(frame)
  expected <- predict(model, frame)
  expect_identical(predict(model, base$x[, 3:1]), expected)
  expect_identical(predict(model, unname(base$x)), expected)
  frame$extra <- as.list(1:600)
  expect_identical(predict(model, rev(frame)), expected)
  expect_error(predict(model, frame[-2L]), "\\bb\\b", class = "leafwise_data_error")
})

test_that("any column name comes back unchanged", {
  names <- c("dist, km", "x[0]: 100%s", "\u65e5\u672c \"q\"\n")
  model <- fit_on(`colnames<-`(base$x, names), nrounds = 30L)
  reloaded <- lgb.load(model_str = model$save_model_to_string())
  expect_setequal(lgb.importance(reloaded)$Feature, names)
})

test_that("features are not copied", {
  skip_if_not(capabilities("profmem"))
  size <- 40000L
  frame <- data.frame(a = runif(size), b = seq_len(size) + 0L, c = gl(4L, size / 4L))
  for (data in list(frame, data.matrix(frame))) {
    log <- tempfile()
    dataset <- lgb.Dataset(data, label = frame$a)
    utils::Rprofmem(log, threshold = 2L * size)
    lgb.Dataset.construct(dataset)
    utils::Rprofmem(NULL)
    expect_length(grep("^[0-9]", readLines(log)), 0L)
  }
})

test_that("unusable features are refused with the cause", {
  expect_error(fit_on(as.matrix(iris), iris$Sepal.Length), "as.matrix", class = "leafwise_error")
  expect_error(fit_on(data.frame(z = complex(600L))), "z.*complex", class = "leafwise_error")
  expect_error(lgb.Dataset(list(1)), "list", class = "leafwise_data_error")
  expect_error(predict(fit_on(), base$x[1L, ]), "drop = FALSE", class = "leafwise_data_error")
  broken <- Matrix::Matrix(pmax(base$x, 0), sparse = TRUE)
  broken@i[5L] <- 1000000L
  expect_error(fit_on(broken), class = "leafwise_data_error")
})

test_that("text files train and predict", {
  file <- tempfile(fileext = ".csv")
  x <- round(base$x, 3L)
  utils::write.csv(data.frame(y = base$binary, x), file, row.names = FALSE)
  model <- lgb.train(list(), lgb.Dataset(file, params = list(header = TRUE)), 5L)
  expected <- predict(fit_on(x, base$binary, nrounds = 5L), x)
  expect_identical(predict(model, x), expected)
  expect_identical(predict(model, file, header = TRUE), expected)

  utils::write.table(x, file, sep = ",", row.names = FALSE, col.names = seq_len(ncol(x)) - 1L)
  unnamed <- fit_on(unname(x), base$binary, nrounds = 5L)
  expect_identical(predict(unnamed, file, header = TRUE), expected)

  utils::write.table(cbind(x, base$binary), file, sep = ",", row.names = FALSE, col.names = FALSE)
  model <- lgb.train(list(), lgb.Dataset(file, params = list(label_column = 3L)), 5L)
  expect_identical(predict(model, file), expected)
})
