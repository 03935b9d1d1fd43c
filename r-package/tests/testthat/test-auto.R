quick <- function(...) lgb.auto(..., effort = "quick", num_threads = 2L)

shops <- data.frame(base$x[1:200, 1:2], y = base$y[1:200], shop = rep(letters[1:10], 20L))

test_that("every form of the call gives the same model", {
  model <- quick(shops[1:2], shops$y, groups = shops$shop)
  expected <- predict(model, shops)
  expect_lt(sd(predict(model, base$x[201:600, 1:2]) - base$y[201:600]), 1.4)
  others <- list(
    quick(shops, "y", groups = "shop"),
    quick(y ~ ., shops, groups = "shop"),
    quick(y ~ . - shop, data = shops, groups = "shop"),
    quick(formula = y ~ a + b, data = data.table::as.data.table(shops), groups = "shop"),
    quick(lgb.Dataset(shops[1:2], label = shops$y), groups = factor(shops$shop))
  )
  for (other in others) {
    expect_identical(predict(other, shops), expected)
    expect_identical(other$best_score, model$best_score)
  }
})

test_that("the summary and the classes survive saving", {
  model <- quick(Species ~ ., iris)
  expect_gt(mean(predict(model, iris) == iris$Species), 0.93)
  file <- tempfile()
  lgb.save(model, file)
  for (kept in list(model, round_trip(model), lgb.load(file))) {
    expect_output(summary(kept), "Automatic model: multiclass, effort quick")
    expect_identical(predict(kept, iris, type = "class"), predict(model, iris))
  }
  expect_output(summary(quick(shops[1:2], shops$y > 0)), "Classes: FALSE, TRUE.*model: binary")
})

test_that("times, folds, offsets and parameters reach the fit", {
  trend <- data.frame(day = as.Date("2024-01-01") + 1:200, y = 1:200)
  by_time <- quick(y ~ ., trend, time = "day")
  expect_gt(by_time$best_score, 3 * quick(y ~ ., trend)$best_score)
  expect_identical(quick(y ~ ., trend, time = 1:200)$best_score, by_time$best_score)

  model <- quick(
    y ~ a + offset(b), shops,
    folds = list(1:100, 101:200), num_leaves = 3L, params = list(metric = "l1")
  )
  expect_output(summary(model), "Held-out l1: .* over 2 folds.*at most 3;")
  expect_equal(predict(model, transform(shops, b = b + 1)), predict(model, shops) + 1)
  expect_output(summary(lgb.auto(y ~ ., shops, time_limit = 1e-6)), "stopped early")
})

test_that("a dataset is left as it is", {
  data <- training_set()
  quick(data)
  after <- lgb.train(list(), data, 3L)
  expect_identical(trees_of(after), trees_of(lgb.train(list(), training_set(), 3L)))
  expect_error(quick(data), "free_raw_data = FALSE")
})

test_that("bad arguments are named", {
  expect_error(quick(shops), "label is missing")
  expect_error(quick(shops, "price"), "no column 'price'")
  expect_error(quick(base$x, "y"), "needs data to be a data frame")
  expect_error(quick(y ~ ., shops, groups = "shop", time = "a"), "only one")
  expect_error(quick(y ~ ., shops, time = "shop"), "time must hold numbers")
  expect_error(quick(y ~ ., shops, groups = c(NA, 2:200)), "groups is missing")
  expect_error(quick(y ~ ., shops, time_limit = 0), "time_limit must be a positive")
  expect_error(quick(y ~ ., shops, objective = identity), "by name")
  expect_error(lgb.auto(y ~ ., shops, effort = "most"), "effort must be one of")
})

test_that("Ctrl-C gives the best model so far, with a warning", {
  skip_on_os("windows")
  package <- asNamespace("leafwise")
  real <- package$new_progress_bar
  pressing <- function(...) {
    bar <- real(...)
    list(erase = bar$erase, report = function(...) {
      tools::pskill(Sys.getpid(), tools::SIGINT)
      bar$report(...)
    })
  }
  fit <- lgb.auto
  environment(fit) <- list2env(list(new_progress_bar = pressing), parent = package)
  expect_warning(model <- fit(y ~ ., shops, num_threads = 2L), "interrupted")
  expect_output(summary(model), "stopped early")
  expect_lt(sd(predict(model, shops) - shops$y), sd(shops$y))
})

test_that("the progress bar waits, draws and is erased", {
  shown <- function(...) {
    bar <- asNamespace("leafwise")$new_progress_bar(...)
    paste(utils::capture.output(type = "message", {
      bar$report(0.5, "fitting")
      bar$erase()
    }), collapse = "\r")
  }
  expect_match(shown(TRUE, delay = 0), "\\[#{10}-{10}\\] fitting, 0:0. left\r +")
  expect_identical(shown(TRUE, delay = 1000), "")
  expect_identical(shown(FALSE, delay = 0), "")
})

test_that("warnings suit the objective that the labels choose", {
  x <- matrix(seq_len(300) / 300)
  fit <- function(label) lgb.auto(x, label, is_unbalance = TRUE, effort = "quick")
  expect_no_warning(fit(as.numeric(x > 0.7)))
  expect_warning(fit(as.vector(x)), "is_unbalance=1 has no effect")
})
