folds <- unname(split(1:600, rep(1:3, 200L)))

test_that("the record holds the mean and deviation of the folds", {
  cv <- cross_validate(nrounds = 5L, folds = folds, eval_train_metric = TRUE)
  losses <- vapply(1:3, function(fold) {
    mean((predict(cv$boosters[[fold]]$booster, base$x) - base$y)[folds[[fold]]]^2)
  }, 0)
  expect_equal(cv$best_score, mean(losses))
  expect_equal(
    lgb.get.eval.result(cv, "valid", "l2", 5L, is_err = TRUE),
    sqrt(mean((losses - mean(losses))^2))
  )
  expect_named(cv$record_evals, c("start_iter", "train", "valid"))
  expect_output(print(cv), "3 folds, 5 rounds")
})

test_that("out-of-fold predictions are in row order, and from the best round", {
  cv <- cross_validate(
    params = list(learning_rate = 0.4), folds = folds, early_stopping_rounds = 3L,
    return_predictions = TRUE
  )
  expect_lt(cv$best_iter, 90L)
  expect_equal(mean((cv$predictions - base$y)^2), cv$best_score)
  params <- list(objective = "multiclass", num_class = 3L)
  cv <- cross_validate(base$classes, params, nrounds = 3L, folds = folds, return_predictions = TRUE)
  rows <- folds[[2L]]
  expect_equal(cv$predictions[rows, ], predict(cv$boosters[[2L]]$booster, base$x[rows, ]))
})

test_that("each fold predicts with the best round", {
  for (patience in list(3L, NULL)) {
    cv <- cross_validate(
      params = list(learning_rate = 0.6), nrounds = 40L, folds = folds,
      early_stopping_rounds = patience
    )
    expect_lt(cv$best_iter, 40L)
    losses <- vapply(1:3, function(fold) {
      expect_identical(cv$boosters[[fold]]$booster$best_iter, cv$best_iter)
      mean((predict(cv$boosters[[fold]]$booster, base$x) - base$y)[folds[[fold]]]^2)
    }, 0)
    expect_equal(mean(losses), cv$best_score)
  }
})

test_that("drawn folds follow set.seed() and share out the classes", {
  label <- rep(1:0, c(6L, 594L))
  positives <- function(preds, dtrain) {
    list(name = "positives", value = sum(get_field(dtrain, "label")), higher_better = TRUE)
  }
  cv <- cross_validate(label, list(objective = "binary"), nrounds = 1L, eval = positives)
  expect_identical(lgb.get.eval.result(cv, "valid", "positives", is_err = TRUE), 0)
  scores <- vapply(c(1L, 1L, 2L), function(seed) {
    set.seed(seed)
    cross_validate(nrounds = 2L)$best_score
  }, 0)
  expect_identical(duplicated(scores), c(FALSE, TRUE, FALSE))
})

test_that("queries stay whole", {
  data <- lgb.Dataset(base$x, label = base$classes, group = rep(20L, 30L))
  smallest <- function(preds, dtrain) {
    list(name = "size", value = min(get_field(dtrain, "group")), higher_better = TRUE)
  }
  cv <- lgb.cv(list(objective = "lambdarank"), data, 1L, eval = smallest, verbose = 0L)
  expect_identical(lgb.get.eval.result(cv, "valid", "size"), 20)
})

test_that("bad folds are refused", {
  expect_error(cross_validate(nfold = 1L), "at least 2")
  expect_error(cross_validate(folds = list(1:600, 1:3)), "leave some")
  expect_error(cross_validate(folds = list(0:3, 4:9)), "1 to 600")
})
