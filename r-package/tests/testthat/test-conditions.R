test_that("an error may hold any characters", {
  for (text in c("%s%s%n%d", "\u65e5\u672c \\ \"", "{x}`")) {
    error <- expect_error(lgb.load(text), class = "leafwise_file_error")
    expect_true(grepl(text, conditionMessage(error), fixed = TRUE))
  }
  expect_error(fit_on(params = list(objective = "%s%n")), "%s%n", fixed = TRUE)
  expect_error(lgb.load(model_str = as.raw(c(0, 255, 37, 110))), class = "leafwise_model_error")
  expect_error(fit_on(data.frame(city = rep("\xff", 600L))), "city.*UTF-8")
})

test_that("bad labels, lengths, parameters and files name their cause", {
  expect_error(fit_on(label = replace(base$y, 7:8, NA)), "label", class = "leafwise_data_error")
  expect_error(fit_on(label = 1:5), "600", class = "leafwise_data_error")
  expect_error(fit_on(label = NULL), "label", class = "leafwise_error")
  expect_error(fit_on(label = factor(base$binary)), "factor", class = "leafwise_data_error")
  expect_error(fit_on(label = base$binary + 1L, params = list(objective = "binary")), "label")
  expect_error(fit_on(params = list(eta = -1)), "learning_rate|eta", class = "leafwise_error")
  expect_error(fit_on(params = list(num_leaves = NA)), "num_leaves")
  expect_error(fit_on(params = list(num_leaves = sum)), "num_leaves")
  expect_error(fit_on(params = list(5L)), "name")
  expect_error(fit_on(nrounds = 0L), "nrounds")
  expect_error(fit_on(valids = list(validation_set())), "name")
  expect_error(lgb.train(list(), base$x), "lgb.Dataset")
  text <- fit_on()$save_model_to_string()
  expect_error(lgb.load(model_str = substr(text, 1L, 900L)), class = "leafwise_model_error")
})

test_that("a misspelt parameter warns once, unless verbosity is negative", {
  warnings <- capture_warnings(fit_on(params = list(num_leafs = 4L)))
  expect_length(warnings, 1L)
  expect_match(warnings, "num_leaves")
  expect_silent(fit_on(params = list(num_leafs = 4L, verbosity = -1L)))
})

test_that("a condition from a user's function arrives whole", {
  raise <- function(...) stop(errorCondition("100%s mine", class = "own"))
  valids <- list(valid = validation_set())
  expect_error(fit_on(obj = raise), class = "own")
  expect_error(fit_on(eval = raise, valids = valids), class = "own")
  expect_error(fit_on(callbacks = list(raise)), class = "own")
})

test_that("bad results from a user's function are errors", {
  answer <- function(...) function(preds, dtrain) list(...)
  expect_error(fit_on(obj = answer(grad = 1, hess = 1)), class = "leafwise_error")
  expect_error(fit_on(obj = answer(grad = rep(NA_real_, 600L), hess = rep(1, 600L))), "gradient")
  expect_error(fit_on(obj = answer(1, 2)), "grad and hess")
  expect_error(fit_on(eval = answer(value = 1), valids = list(v = validation_set())), "name")
})

test_that("a result too large for memory is an error, and the model still works", {
  wide <- Matrix::sparseMatrix(1:600, rep(1:3, 200L), x = base$y, dims = c(600L, 1e6L))
  model <- fit_on(wide, nrounds = 1L)
  expect_error(predict(model, wide, type = "interactions"))
  expect_length(predict(model, wide), 600L)
})

test_that("settings that do not do what they seem to are warned of", {
  expect_warning(fit_on(params = list(max_depth = 5L)), "still stops at 31 leaves")
  expect_warning(fit_on(params = list(n_iter = 2L), nrounds = 3L), "n_iter=2 .* nrounds=3")
  expect_silent(lgb.train(list(n_iter = 2L, max_depth = 4L), training_set()))
  expect_warning(cross_validate(params = list(snapshot_freq = 1L), nrounds = 1L), "snapshot_freq")
})

test_that("a validation set that lacks the training set's init_score is warned of", {
  data <- lgb.Dataset(base$x, label = base$y, init_score = base$y / 2)
  expect_warning(
    lgb.train(list(), data, 2L, list(held = validation_set()), verbose = 0L),
    "init_score.*validation set 'held' has none"
  )
  expect_silent(lgb.cv(list(), data, 2L, verbose = 0L))
})
