test_that("early stopping with no validation set names the fix", {
  expect_error(
    lightgbm(base$x, base$y, early_stopping_rounds = 2L), "validation_fraction = 0.1",
    class = "leafwise_parameter_error"
  )
})

test_that("a misplaced argument names the fix", {
  data <- lgb.Dataset(base$x, label = base$y)
  expect_error(lgb.train(list(), data, num_leaves = 3L), "list(num_leaves = ...)", fixed = TRUE)
  expect_error(lightgbm(base$x, base$y, depth = 3L), "list(max_depth = ...)", fixed = TRUE)
  expect_error(lgb.train(list(), data, watchlist = list()), "use valids")
  expect_error(lgb.cv(list(), data, label = base$y), "give it to lgb.Dataset")
  expect_error(lgb.cv(list(), data, nonsense = 1L), "no argument nonsense; remove it")
})

test_that("CatBoost's names and values lead to ours", {
  data <- lgb.Dataset(base$x, label = base$y)
  expect_warning(lgb.train(list(l2_leaf_reg = 3), data, 1L), "CatBoost's name for lambda_l2")
  expect_error(lgb.train(list(objective = "Logloss"), data, 1L), "write objective=binary")
})

test_that("lgb.train holds rows out, beside other sets and when it continues a model", {
  fit <- function(nrounds, ...) {
    data <- lgb.Dataset(base$x, label = base$y)
    lgb.train(
      list(), data, nrounds,
      valid = list(train = data), verbose = 0L, validation_fraction = 0.25, ...
    )
  }
  model <- expect_silent(fit(4L))
  expect_identical(trees_of(model)$internal_count[1L], 450L)
  expect_named(model$record_evals, c("start_iter", "train", "valid"))
  expect_identical(trees_of(fit(2L, init_model = fit(2L))), trees_of(model))
})

test_that("the help names every method with its arguments", {
  pages <- tools::Rd_db("leafwise")
  text <- gsub("\\s+", " ", paste(unlist(pages), collapse = ""))
  methods <- c(booster_methods, dataset_methods)
  for (index in seq_along(methods)) {
    arguments <- setdiff(names(formals(methods[[index]])), "self")
    call <- paste0(names(methods)[index], "(", toString(arguments), ")")
    expect_true(grepl(call, text, fixed = TRUE), info = call)
  }
})
