multiclass <- fit_on(label = base$classes, params = list(objective = "multiclass", num_class = 3L))

test_that("each type has its shape and meaning", {
  x <- `rownames<-`(base$x[1:5, ], letters[1:5])
  raw <- predict(multiclass, x, type = "raw")
  expect_equal(predict(multiclass, x), exp(raw) / rowSums(exp(raw)))
  expect_identical(rownames(raw), letters[1:5])
  expect_identical(predict(multiclass, x, type = "class"), max.col(raw) - 1L)
  expect_identical(dim(predict(multiclass, x, type = "leaf", num_iteration = 2L)), c(5L, 6L))
  expect_equal(rowSums(predict(multiclass, x, type = "contrib")[, 5:8]), raw[, 2L])
  expect_identical(predict(multiclass, x, params = list(raw_score = TRUE)), raw)
  expect_identical(multiclass$predict(x, rawscore = TRUE), raw)
  expect_identical(dim(predict(multiclass, x[0L, ])), c(0L, 3L))
})

test_that("interaction values add up to SHAP values", {
  x <- base$x[1:5, ]
  pairs <- predict(multiclass, x, type = "interactions")
  expect_identical(dim(pairs), c(5L, 4L, 4L, 3L))
  expect_equal(c(apply(pairs, c(1L, 2L, 4L), sum)), c(predict(multiclass, x, type = "contrib")))
  expect_identical(dim(predict(fit_on(), x, type = "interactions")), c(5L, 4L, 4L))
})

test_that("sparse rows get sparse SHAP values of their own class", {
  loadNamespace("Matrix")
  x <- unname(pmax(base$x[1:9, ], 0))
  expected <- predict(multiclass, x, type = "contrib")
  for (class in c("CsparseMatrix", "RsparseMatrix")) {
    values <- predict(multiclass, methods::as(x, class), type = "contrib")
    expect_s4_class(values, class)
    expect_equal(as.matrix(values), expected, ignore_attr = TRUE)
  }
  values <- predict(multiclass, methods::as(x[2L, ], "sparseVector"), type = "contrib")
  expect_equal(as.numeric(values), expected[2L, ])
})

test_that("ranges of rounds add up, and stages equal them", {
  model <- fit_on()
  head <- predict(model, base$x, num_iteration = 4L)
  expect_equal(head + predict(model, base$x, start_iteration = 4L), predict(model, base$x))
  stages <- lgb.predict.staged(model, base$x, every = 4L)
  expect_identical(colnames(stages), c("4", "8", "10"))
  expect_identical(stages[, "4"], head)
  expect_identical(
    unname(lgb.predict.staged(multiclass, base$x)[, , 3L]),
    predict(multiclass, base$x, num_iteration = 3L)
  )
})

test_that("several quantiles never cross, and calibrate to their coverage", {
  set.seed(2L)
  x <- matrix(runif(9000L))
  y <- c(x) + rnorm(9000L, sd = 0.1 + c(x))
  part <- rep(1:3, 3000L)
  rows <- function(number) x[part == number, , drop = FALSE]
  model <- fit_on(rows(1L), y[part == 1L], list(objective = "quantile", alpha = 1:3 / 4), 30L)
  quantiles <- predict(model, x)
  expect_identical(colnames(quantiles), c("0.25", "0.5", "0.75"))
  expect_false(any(apply(quantiles, 1L, is.unsorted)))
  expect_error(predict(model, x, type = "interval"), "calibrat")
  lgb.calibrate(model, rows(2L), y[part == 2L], coverage = 0.9)
  ends <- predict(round_trip(model), rows(3L), type = "interval")
  expect_lt(abs(mean(ends[, 1L] <= y[part == 3L] & y[part == 3L] <= ends[, 2L]) - 0.9), 0.02)
})

test_that("offsets count in predictions and intervals, and a later fit without them warns", {
  set.seed(3L)
  rows <- data.frame(x = rnorm(3000L), exposure = runif(3000L, 0.1, 10))
  rows$y <- rpois(3000L, rows$exposure * exp(rows$x / 2))
  x <- as.matrix(rows["x"])
  offset <- log(rows$exposure)
  model <- lightgbm(
    x[1:1000, , drop = FALSE], rows$y[1:1000],
    objective = "poisson", init_score = offset[1:1000], nrounds = 40L, verbose = 0L
  )
  means <- predict(model, x, init_score = offset)
  expect_equal(means, predict(model, x) * rows$exposure)
  expect_equal(lgb.predict.staged(model, x, every = 40L, init_score = offset)[, 1L], means)
  shares <- predict(model, Matrix::Matrix(x, sparse = TRUE), type = "contrib", init_score = offset)
  expect_equal(Matrix::rowSums(shares), log(means))
  expect_error(predict(model, x, init_score = offset[-1L]), "init_score")

  expect_warning(lgb.calibrate(round_trip(model), x, rows$y), "init_score")
  held_out <- seq_len(3000L) %in% 1001:2000
  lgb.calibrate(model, x, ifelse(held_out, rows$y, -99), weight = held_out, init_score = offset)
  ends <- predict(model, x, type = "interval", init_score = offset)
  expect_gte(min(ends), 0)
  expect_gt(mean((ends[, 1L] <= rows$y & rows$y <= ends[, 2L])[means > 8]), 0.82)

  by_formula <- leafwise(y ~ x + offset(log(exposure)), rows[1:1000, ], 40L, objective = "poisson")
  lgb.calibrate(by_formula, rows[held_out, ])
  expect_equal(unname(predict(by_formula, rows, type = "interval")), unname(ends))
  expect_warning(lightgbm(x, rows$y, init_model = model, nrounds = 1L, verbose = 0L), "init_score")
})

test_that("a continued fit keeps the objective and its settings", {
  params <- list(objective = "quantile", alpha = c(0.2, 0.7))
  data <- function() lgb.Dataset(base$x, label = base$y)
  whole <- predict(lgb.train(params, data(), 5L), base$x)
  first <- lgb.train(params, data(), 3L)
  expect_identical(predict(lgb.train(list(), data(), 2L, init_model = first), base$x), whole)
  more <- lightgbm(base$x, base$y, nrounds = 2L, init_model = first)
  expect_identical(predict(more, base$x), whole)
})

test_that("several targets equal a model for each", {
  label <- cbind(first = base$y, second = base$x[, 3L]^2)
  predictions <- predict(fit_on(label = label), base$x)
  expect_equal(predictions[, "second"], predict(fit_on(label = label[, 2L]), base$x))
  flags <- lightgbm(base$x, label > 1, objective = "binary", nrounds = 30L)
  expect_gt(mean(predict(flags, base$x, type = "class") == (label > 1)), 0.9)
})

test_that("arguments that would be ignored are not ignored silently", {
  expect_error(predict(multiclass, base$x, rawscore = TRUE), "type = \"raw\"")
  expect_warning(predict(multiclass, base$x, num_iterations = 2L), "num_iterations")
  expect_error(predict(multiclass, base$x, type = "link"), "type must be one of")
})
