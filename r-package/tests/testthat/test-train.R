test_that("early stopping names the best round, which predictions then use", {
  model <- lgb.train(
    list(learning_rate = 0.3), training_set(), 200L, list(valid = validation_set()),
    early_stopping_rounds = 4L, verbose = 0L
  )
  curve <- lgb.get.eval.result(model, "valid", "l2")
  expect_identical(model$best_iter, which.min(curve))
  expect_length(curve, model$best_iter + 4L)
  expect_equal(mean((predict(model, base$x) - base$y)[401:600]^2), model$best_score)
  expect_identical(lgb.get.eval.result(model, "valid", "l2", iters = 2:3), curve[2:3])
})

test_that("DART stops early and returns the model that was scored", {
  model <- lgb.train(
    list(boosting = "dart", learning_rate = 0.5), training_set(), 200L,
    list(valid = validation_set()),
    early_stopping_rounds = 3L, verbose = 0L
  )
  expect_lt(model$best_iter, 190L)
  expect_equal(mean((predict(model, base$x) - base$y)[401:600]^2), model$best_score)
})

test_that("the best round predicts as it was scored after rounds that found no split", {
  params <- list(feature_fraction = 0.3, min_gain_to_split = 200)
  # Held-out labels half the size make later trees harmful.
  half <- base$y / 2
  for (patience in list(NULL, 20L)) {
    model <- lgb.train(
      params, training_set(), 60L, list(valid = validation_set(half)),
      early_stopping_rounds = patience, verbose = -1L
    )
    curve <- lgb.get.eval.result(model, "valid", "l2")
    expect_true(0 %in% diff(curve[seq_len(which.min(curve))]))
    expect_equal(mean((predict(model, base$x) - half)[401:600]^2), min(curve))
  }
})

test_that("a fit that began from a model of other rows resumes", {
  other <- fit_on(base$x[1:200, ] * 1.01, base$y[1:200], nrounds = 3L)
  fit <- function(rounds, start) {
    fit_on(params = list(boosting = "dart", drop_rate = 0.5), nrounds = rounds, init_model = start)
  }
  expect_identical(predict(fit(10L, fit(10L, other)), base$x), predict(fit(20L, other), base$x))
})

test_that("metrics are printed as asked, and a plain fit is silent", {
  data <- training_set()
  lines <- capture.output(invisible(
    lgb.train(list(), data, 6L, list(valid = validation_set(), train = data), eval_freq = 4L)
  ))
  expect_match(lines, "^\\[[156]\\]:  train's l2:[0-9.]+  valid's l2:[0-9.]+ $")
  expect_length(lines, 3L)
  expect_silent(lgb.train(list(), data, 3L))
})

test_that("params win over arguments, under any alias", {
  model <- lgb.train(list(n_estimators = 3L), training_set(), nrounds = 9L, verbose = -1L)
  expect_identical(model$current_iter(), 3L)
  grid <- expand.grid(objective = "huber", num_leaves = 2L)
  expect_output(print(lgb.train(grid[1L, ], training_set(), 1L)), "huber")
})

test_that("a custom objective and metric equal the built-in ones", {
  squared <- function(preds, dtrain) {
    list(grad = preds - get_field(dtrain, "label"), hess = rep(1, length(preds)))
  }
  error <- function(preds, dtrain) {
    list(name = "own", value = mean(abs(preds - get_field(dtrain, "label"))), higher_better = FALSE)
  }
  model <- lgb.train(
    list(), training_set(), 5L, list(valid = validation_set()),
    obj = squared, eval = list("l1", error), verbose = 0L
  )
  built_in <- lgb.train(list(boost_from_average = FALSE), training_set(), 5L)
  expect_equal(predict(model, base$x), predict(built_in, base$x))
  expect_equal(model$record_evals$valid$own, model$record_evals$valid$l1)
})

test_that("callbacks see each round, and can change parameters or stop", {
  seen <- list()
  after <- function(env) {
    seen[[env$iteration]] <<- c(env$eval_list[[1L]], rounds = env$model$current_iter())
    expect_length(env$model$record_evals$valid$l2$eval, env$iteration)
    env$met_early_stop <- env$iteration == 3L
  }
  before <- structure(
    function(env) env$model$reset_parameter(list(num_leaves = env$iteration + 1L)),
    is_pre_iteration = TRUE
  )
  model <- lgb.train(
    list(), training_set(), 9L, list(valid = validation_set()),
    callbacks = list(after, before), verbose = 0L
  )
  expect_identical(vapply(seen, `[[`, 0L, "rounds"), 1:3)
  expect_identical(seen[[3L]]$value, model$best_score)
  expect_identical(tabulate(trees_of(model)$tree_index + 1L), c(3L, 5L, 7L))
})

test_that("a booster can be stepped by hand", {
  data <- training_set()
  model <- lgb.train(list(), data, 2L)
  two <- predict(model, base$x)
  model$update()
  expect_identical(predict(model, base$x), predict(lgb.train(list(), data, 3L), base$x))
  model$rollback_one_iter()
  expect_identical(predict(model, base$x), two)
  expect_equal(model$eval_train()[[1L]]$value, mean((two - base$y)[1:400]^2))
  expect_equal(model$eval(validation_set(), "new")[[1L]]$value, mean((two - base$y)[401:600]^2))
  expect_identical(model$eval_valid()[[1L]]$data_name, "new")
  expect_error(model$reset_parameter(list(max_bin = 3L)), "max_bin")
  expect_lte(model$lower_bound(), min(two))
  expect_error(lgb.train(list(), data, 1L, reset_data = TRUE)$update(), "init_model")
})

test_that("resuming from a model, a file or a snapshot equals one fit", {
  params <- list(bagging_fraction = 0.6, bagging_freq = 3L, feature_fraction = 0.7)
  whole <- predict(fit_on(params = params, nrounds = 20L), base$x)
  file <- tempfile()
  half <- fit_on(params = c(params, snapshot_freq = 10L, output_model = file))
  lgb.save(half, file)
  for (start in list(half, round_trip(half), file, paste0(file, ".snapshot_iter_10"))) {
    expect_identical(predict(fit_on(params = params, init_model = start), base$x), whole)
  }
})

test_that("a model continues on other rows, and counts its rounds from the start", {
  first <- lgb.train(list(), validation_set(), 4L)
  data <- lgb.Dataset(base$x, label = base$y)
  valids <- list(valid = lgb.slice.Dataset(data, 401:600))
  model <- lgb.train(
    list(), lgb.slice.Dataset(data, 1:400), 3L, valids,
    init_model = first, verbose = 0L
  )
  expect_identical(model$best_iter, 7L)
  expect_equal(model$best_score, mean((predict(model, base$x) - base$y)[401:600]^2))
})

test_that("interaction constraints take names and positions from 1", {
  for (groups in list(list("b"), list(2L))) {
    model <- fit_on(params = list(interaction_constraints = groups))
    splits <- trees_of(model)[!is.na(split_feature)]
    is_b <- split(splits$split_feature == "b", splits$tree_index)
    expect_true(all(vapply(is_b, function(tree) all(tree) || !any(tree), NA)))
    expect_true(all(c("a", "b") %in% splits$split_feature))
    loaded <- lgb.load(model_str = model$save_model_to_string())
    expect_equal(loaded$params$interaction_constraints, list(2L, c(1L, 3L)))
  }
  expect_error(fit_on(params = list(interaction_constraints = list("d"))), "'d'")
  for (groups in list("[1],[2]", list(list(1L, 2L), list(3L)))) {
    expect_error(fit_on(params = list(interaction_constraints = groups)), "list of vectors")
  }
})

test_that("a dot in a parameter's name is an underscore", {
  expect_no_warning(model <- fit_on(params = list(max.depth = 2L)))
  expect_identical(max(trees_of(model)$depth), 2L)
})

test_that("params has the main names and the categorical features, saved or not", {
  flowers <- lgb.Dataset(iris[-1L], label = iris$Sepal.Length)
  model <- lgb.train(list(application = "regression_l1", n_iter = 2L), flowers, verbose = 0L)
  for (params in list(model$params, lgb.load(model_str = model$raw)$params)) {
    expect_identical(params[["objective"]], "regression_l1")
    expect_equal(params[["num_iterations"]], 2L)
    expect_equal(params[["categorical_feature"]], 3L)
    expect_null(params[["application"]])
  }
  expect_error(model$dump_model(feature_importance_type = 2L), "feature_importance_type")
})

test_that("the tree table says where missing values go when training had none", {
  x <- matrix(seq(-9, -1, length.out = 100L))
  model <- lgb.train(list(num_leaves = 2L), lgb.Dataset(x, label = x[, 1L]), 1L, verbose = 0L)
  expect_identical(trees_of(model)$default_left[1L], "FALSE")
  expect_identical(predict(model, matrix(NA_real_)), predict(model, matrix(-1)))
})

test_that("depth-wise growth and the added objectives are available", {
  params <- list(grow_policy = "depthwise", num_leaves = 8L, min_data_in_leaf = 1L)
  expect_identical(max(trees_of(fit_on(params = params, nrounds = 1L))$depth), 3L)
  time <- exp(base$y / 3)
  for (objective in c("squared_log_error", "pseudo_huber", "cox")) {
    model <- fit_on(label = time, params = list(objective = objective))
    expect_gt(abs(cor(predict(model, base$x), time, method = "spearman")), 0.8)
  }
  data <- lgb.Dataset(base$x, label = time)
  set_field(data, "label_lower_bound", time)
  set_field(data, "label_upper_bound", replace(time, 1:99, Inf))
  model <- lgb.train(list(objective = "aft"), data, 20L)
  expect_gt(cor(predict(model, base$x), time, method = "spearman"), 0.7)
})

test_that("lightgbm() takes classes as a factor", {
  label <- factor(c("low", "mid", "high")[base$classes + 1L], c("low", "mid", "high"))
  model <- lightgbm(base$x, label, nrounds = 20L)
  expect_gt(mean(predict(model, base$x, type = "class") == label), 0.8)
  expect_identical(colnames(predict(model, base$x)), levels(label))
  two <- lightgbm(base$x, factor(base$binary, labels = c("no", "yes")), nrounds = 5L)
  expect_identical(predict(two, base$x, type = "class") == "yes", predict(two, base$x) > 0.5)
})

test_that("rows can be held out for early stopping", {
  fit <- function(...) {
    lightgbm(
      base$x, factor(base$binary),
      nrounds = 300L, validation_fraction = 0.25, early_stopping_rounds = 3L, verbose = 0L, ...
    )
  }
  model <- fit(params = list(seed = 3L))
  expect_lt(model$current_iter(), 300L)
  expect_identical(trees_of(model)$internal_count[1L], 450L)
  expect_identical(trees_of(fit(params = list(seed = 3L))), trees_of(model))
})

test_that("the cap on threads is kept and does not change the model", {
  before <- getLGBMthreads()
  on.exit(setLGBMthreads(before))
  expected <- trees_of(fit_on())
  setLGBMthreads(1L)
  expect_identical(getLGBMthreads(), 1L)
  expect_identical(trees_of(fit_on()), expected)
  setLGBMthreads(-5L)
  expect_identical(getLGBMthreads(), -1L)
})
