# LightGBM's own package is the oracle here, and is loaded beside leafwise.
skip_if_not_installed("lightgbm", "4.6.0")

both <- function(run) lapply(c("leafwise", "lightgbm"), function(name) run(asNamespace(name)))

test_that("every export is here, with the same arguments first", {
  for (name in getNamespaceExports("lightgbm")) {
    theirs <- as.list(formals(getExportedValue("lightgbm", name)))
    ours <- as.list(formals(getExportedValue("leafwise", name)))
    expect_identical(ours[seq_along(theirs)], theirs, info = name)
  }
})

test_that("training, tables and predictions agree", {
  x <- `rownames<-`(base$x, paste0("row", 1:600))
  types <- c("response", "raw", "class", "leaf", "contrib")
  tasks <- list(
    list(base$y, objective = "regression", metric = c("l2", "l1")),
    list(base$binary, objective = "binary"),
    list(base$classes, objective = "multiclass", num_class = 3L)
  )
  for (task in tasks) {
    results <- both(function(package) {
      train <- package$lgb.Dataset(x[1:400, ], label = task[[1L]][1:400])
      valid <- package$lgb.Dataset(x[401:600, ], label = task[[1L]][401:600])
      params <- c(task[-1L], num_leaves = 4L, num_threads = 1L)
      model <- package$lgb.train(params, train, 4L, list(v = valid, t = train), verbose = -1L)
      list(
        model$record_evals, model$best_iter, model$best_score,
        lapply(types, predict, object = model, newdata = x),
        package$lgb.importance(model), package$lgb.importance(model, FALSE),
        package$lgb.model.dt.tree(model, 2L, 2L), package$lgb.interprete(model, x, 1:2)
      )
    })
    expect_equal(results[[1L]], results[[2L]], tolerance = 1e-4)
  }
})

test_that("cross-validation agrees on the same folds", {
  results <- both(function(package) {
    cv <- package$lgb.cv(
      list(objective = "regression", num_leaves = 4L, num_threads = 1L),
      package$lgb.Dataset(base$x, label = base$y), 5L,
      folds = list(1:200, 201:400, 401:600), verbose = -1L, eval_train_metric = TRUE
    )
    list(cv$record_evals, cv$best_iter, cv$best_score)
  })
  expect_equal(results[[1L]], results[[2L]], tolerance = 1e-4)
})

test_that("each package reads the other's models", {
  ours <- fit_on()
  theirs <- lightgbm::lgb.load(model_str = ours$save_model_to_string())
  expect_identical(predict(theirs, base$x), predict(ours, base$x))
  expect_equal(lgb.importance(theirs), lgb.importance(ours), tolerance = 1e-5)
  expect_error(lgb.train(list(), lightgbm::lgb.Dataset(base$x)), "leafwise::lgb.Dataset")
})

test_that("log odds and rates become probabilities and classes", {
  x <- as.matrix(iris[1:4])
  y <- factor(iris$Species == "virginica")
  for (objective in c("logitraw", "cross_entropy_lambda")) {
    model <- lightgbm(x, y, objective = objective, nrounds = 10L, verbose = -1L)
    expected <- stats::plogis(predict(model, x, type = "raw"))
    expect_equal(unname(predict(model, x, type = "prob")[, 2L]), expected)
    expect_identical(predict(model, x, type = "class") == "TRUE", expected > 0.5)
  }
})

test_that("several expectiles come in ascending columns", {
  data <- lgb.Dataset(as.matrix(quakes[1:4]), label = quakes$stations)
  model <- lgb.train(list(objective = "expectile", alpha = c(0.1, 0.9)), data, 10L, verbose = -1L)
  predicted <- predict(model, as.matrix(quakes[1:4]))
  expect_true(all(predicted[, "0.1"] < predicted[, "0.9"]))
})
