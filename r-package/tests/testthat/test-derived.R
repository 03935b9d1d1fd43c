shops <- function(rows = 1500L, seed = 1L) {
  set.seed(99L)
  of_shop <- rnorm(60L)
  of_cross <- matrix(rnorm(36L), 6L)
  set.seed(seed)
  draw <- function(count) factor(sample(count, rows, replace = TRUE), seq_len(count))
  data <- data.frame(shop = draw(60L), day = draw(6L), aisle = draw(6L))
  data$price <- runif(rows, 1, 5)
  data$cost <- runif(rows, 1, 5)
  y <- of_shop[data$shop] + of_cross[cbind(data$day, data$aisle)] + 2 * (data$price > data$cost)
  list(data = data, y = y + rnorm(rows, sd = 0.3))
}

deriving <- list(
  target_statistics = TRUE, category_crosses = 2L, category_counts = 2L, arithmetic_features = 2L
)

fit_shops <- function(params) {
  train <- shops()
  data <- lgb.Dataset(train$data, label = train$y)
  lgb.train(c(params, num_leaves = 8L), data, nrounds = 20L, verbose = -1L)
}

test_that("derived features lower the loss, and the tree table names them", {
  model <- fit_shops(deriving)
  new <- shops(seed = 2L)
  loss <- function(model) mean((predict(model, new$data) - new$y)^2)
  expect_lt(loss(model), 0.8 * loss(fit_shops(list())))
  features <- lgb.model.dt.tree(model)$split_feature
  expect_true(all(c("target(shop)", "target(day, aisle)") %in% features))
  expect_false(anyNA(lgb.interprete(model, new$data, 1L)[[1L]]$Feature))
})

test_that("counts can be asked for alone", {
  features <- lgb.model.dt.tree(fit_shops(list(category_counts = 6L)))$split_feature
  expect_true("count(day, aisle)" %in% features)
  expect_false(any(grepl("target", features, fixed = TRUE)))
})

test_that("importance and SHAP values are for the user's columns", {
  model <- fit_shops(deriving)
  new <- shops(50L, seed = 2L)$data
  expect_setequal(lgb.importance(model)$Feature, names(new))
  shap <- predict(model, new, type = "contrib")
  expect_identical(ncol(shap), 6L)
  expect_equal(unname(rowSums(shap)), unname(predict(model, new)))
})

test_that("an RDS file keeps the tables", {
  model <- fit_shops(deriving)
  new <- shops(50L, seed = 2L)$data
  path <- tempfile(fileext = ".rds")
  saveRDS(model, path)
  expect_identical(predict(readRDS(path), new), predict(model, new))
})

test_that("cross-validation derives them in each fold", {
  train <- shops()
  loss <- function(params) {
    data <- lgb.Dataset(train$data, label = train$y)
    lgb.cv(c(params, num_leaves = 8L), data, nrounds = 20L, nfold = 3L, verbose = -1L)$best_score
  }
  expect_lt(loss(deriving), 0.9 * loss(list()))
})
