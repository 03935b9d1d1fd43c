test_that("parsnip's arguments become parameters", {
  frame <- data.frame(base$x, y = base$y)
  model <- leafwise_boost_tree(base$x, base$y, nrounds = 5L, mtry = 2L, bagging_fraction = 0.5)
  params <- list(feature_fraction_bynode = 2 / 3, bagging_fraction = 0.5, bagging_freq = 1L)
  expect_identical(trees_of(model), trees_of(fit_on(params = params, nrounds = 5L)))

  skip_if_not_installed("parsnip")
  fitted <- parsnip::boost_tree("regression", trees = 5L, mtry = 2L, sample_size = 0.5) |>
    parsnip::set_engine("leafwise") |>
    parsnip::fit(y ~ ., data = frame)
  expect_identical(predict(fitted, frame)$.pred, predict(model, base$x))
  stages <- parsnip::multi_predict(fitted, frame[1:2, ], trees = c(2L, 5L))$.pred
  expect_equal(stages[[2L]]$.pred[1L], predict(model, base$x, num_iteration = 2L)[2L])
})

test_that("the engine classifies, with factors and early stopping", {
  skip_if_not_installed("parsnip")
  for (classes in list(base$binary, base$classes)) {
    frame <- data.frame(base$x, kind = gl(2L, 300L), y = factor(letters[classes + 1L]))
    fitted <- parsnip::boost_tree("classification", trees = 500L, stop_iter = 3L, min_n = 5L) |>
      parsnip::set_engine("leafwise", num_leaves = 4L) |>
      parsnip::fit(y ~ ., data = frame)
    expect_lt(fitted$fit$current_iter(), 500L)
    expect_gt(mean(predict(fitted, frame)$.pred_class == frame$y), 0.75)
    expect_named(predict(fitted, frame, type = "prob"), paste0(".pred_", levels(frame$y)))
  }
})
