test_that("fields can be read and written before and after binning", {
  data <- training_set(weight = rep(1:2, 200L), group = c(150L, 250L))
  for (step in 1:2) {
    expect_equal(get_field(data, "label"), base$y[1:400])
    expect_equal(get_field(data, "group"), c(150L, 250L))
    expect_null(get_field(data, "init_score"))
    set_field(data, "weight", rep(step + 1, 400L))
    lgb.Dataset.construct(data)
  }
  expect_equal(get_field(lgb.slice.Dataset(data, 1:3), "weight"), rep(3, 3L))
  expect_error(set_field(data, "weight", 1:3), "3", class = "leafwise_data_error")
  expect_error(get_field(data, "lable"), "field_name must be one of")
})

test_that("a dataset has dimensions and column names", {
  data <- training_set()
  expect_identical(dim(data), c(400L, 3L))
  expect_identical(dimnames(data), list(NULL, c("a", "b", "c")))
  colnames(data) <- c("x", "y", "z")
  expect_identical(lgb.importance(lgb.train(list(), data, 1L))$Feature[1L], "x")
  colnames(data) <- c("u", "v", "w")
  expect_identical(colnames(data), c("u", "v", "w"))
  expect_error(colnames(data) <- "one", "1 column names for 3")
  expect_error(rownames(data) <- 1:400, "no row names")
  expect_output(print(data), "400 rows and 3 columns")
})

test_that("slices hold their rows in ascending order, and can validate each other", {
  data <- lgb.Dataset(base$x, label = base$y)
  expect_identical(get_field(lgb.slice.Dataset(data, c(9, 2)), "label"), base$y[c(2L, 9L)])
  valids <- list(rest = lgb.slice.Dataset(data, 401:600))
  model <- lgb.train(list(), lgb.slice.Dataset(data, 1:400), 5L, valids, verbose = 0L)
  expect_equal(model$best_score, mean((predict(model, base$x) - base$y)[401:600]^2))
  expect_error(lgb.slice.Dataset(data, 601L), "1 to 600")
})

test_that("a binary file trains the same model", {
  file <- tempfile()
  lgb.Dataset.save(training_set(), file)
  expect_identical(
    trees_of(lgb.train(list(), lgb.Dataset(file), 3L)),
    trees_of(lgb.train(list(), training_set(), 3L))
  )
})

test_that("new bins need the raw data", {
  kept <- lgb.Dataset.construct(training_set(free_raw_data = FALSE))
  lgb.train(list(max_bin = 5L), kept, 1L)
  expect_lte(kept$get_feature_num_bin(1L), 5L)
  freed <- lgb.Dataset.construct(training_set())
  expect_error(lgb.train(list(max_bin = 5L), freed, 1L), "max_bin.*free_raw_data")
  expect_error(lgb.Dataset.set.categorical(freed, 1L), "free_raw_data")
  valids <- list(valid = lgb.Dataset.construct(validation_set()))
  expect_error(lgb.train(list(), freed, 1L, valids), "training set's bins")
})

test_that("categorical features are given by name or from 1", {
  x <- cbind(noise = base$x[, 3L], code = rep(0:5, 100L))
  for (feature in list("code", 2L, list("code"))) {
    data <- lgb.Dataset(x, label = x[, 2L] %% 2, categorical_feature = feature)
    expect_identical(trees_of(lgb.train(list(), data, 1L))$decision_type[1L], "==")
  }
  expect_error(lgb.Dataset.construct(lgb.Dataset(x, categorical_feature = "nope")), "nope")
  expect_error(lgb.Dataset(x, categorical_feature = 0L), "from 1")
})

test_that("a reference shares its bins, and cannot go round in a circle", {
  train <- training_set(params = list(max_bin = 7L))
  valid <- lgb.Dataset.create.valid(train, base$x[1:9, ], base$y[1:9])
  expect_error(lgb.Dataset.set.reference(train, valid), "own reference")
  expect_identical(valid$get_feature_num_bin("a"), train$get_feature_num_bin("a"))
})

test_that("rules convert other rows in the same way", {
  frame <- data.frame(s = c("z", "b", NA), f = factor(c("u", NA, "t"), c("u", "t")))
  frame$l <- c(TRUE, NA, FALSE)
  converted <- lgb.convert_with_rules(frame)
  expect_identical(converted$data, data.frame(s = 2:0, f = c(1L, 0L, 2L), l = c(1L, -1L, 0L)))
  other <- data.table::data.table(s = c("b", "new"), f = factor(c("t", "u")))
  lgb.convert_with_rules(other, converted$rules)
  expect_identical(as.list(other), list(s = 1:0, f = 2:1))
})

test_that("columns with no values are converted without a rule", {
  frame <- data.frame(s = "b", l = NA, t = NA_character_, x = NA_real_)
  converted <- lgb.convert_with_rules(frame, list(s = c(b = 7L)))$data
  expect_identical(converted, data.frame(s = 7L, l = -1L, t = 0L, x = NA_real_))
})

test_that("a dataset gives back its parameters, and its groups as integers", {
  params <- list(is_sparse = FALSE, max_bin = 9L)
  data <- lgb.Dataset(matrix(1:6), c(params, eta = 1), label = 1:6, group = c(2, 4))
  expect_identical(data$get_params(), params)
  expect_identical(get_field(data, "group"), c(2L, 4L))
})

test_that("the label is evaluated before the features", {
  set.seed(1L)
  first <- runif(3L)
  set.seed(1L)
  expect_identical(get_field(lgb.Dataset(matrix(runif(3L)), label = runif(3L)), "label"), first)
})

test_that("delimiter, decimal and na_values decide how a file is read", {
  file <- tempfile()
  sizes <- c(1200, NA, 2500, 12000)
  writeLines(c("y\tsize", rep(paste0(1:4, "\t", c("1.200", "-9", "2.500", "12.000")), 25L)), file)
  notation <- list(delimiter = "\t", decimal = ",")
  model <- lgb.train(list(), lgb.Dataset(file, c(notation, na_values = -9)), verbose = 0L)
  expected <- predict(model, data.frame(size = sizes))
  expect_equal(expected, 1:4, tolerance = 0.01)
  expect_identical(predict(model, file, params = notation)[1:4], expected)
  expect_error(predict(model, file), "set decimal")
})
