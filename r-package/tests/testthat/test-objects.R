test_that("a saved model is current, and holds neither code nor training data", {
  secret <- 123456.789
  data <- training_set(replace(base$y, 1L, secret), free_raw_data = FALSE)
  model <- lgb.train(list(), data, 2L, list(valid = validation_set()), verbose = 0L)
  round_trip(model)
  model$update()
  copy <- round_trip(model)
  expect_identical(copy$current_iter(), 3L)
  expect_identical(predict(copy, base$x), predict(model, base$x))
  expect_identical(copy$record_evals, model$record_evals)
  bytes <- serialize(model, NULL, xdr = FALSE)
  expect_length(grepRaw(writeBin(secret, raw()), bytes, fixed = TRUE), 0L)
  expect_lt(length(bytes), length(model$raw) + 2000L)
})

test_that("the serialisation switches cannot lose a model", {
  model <- fit_on(serializable = FALSE)
  expect_null(model$raw)
  expect_identical(predict(lgb.restore_handle(round_trip(model)), base$x), predict(model, base$x))
  expect_type(lgb.make_serializable(model)$raw, "raw")
})

test_that("a binned dataset survives saving", {
  data <- lgb.Dataset.construct(training_set())
  expect_identical(
    trees_of(lgb.train(list(), round_trip(data), 3L)),
    trees_of(lgb.train(list(), data, 3L))
  )
})

test_that("objects in the first format still open", {
  saved <- readRDS(test_path("fixtures", "objects-1.rds"))
  expect_identical(predict(saved$model, iris, type = "prob"), saved$probabilities)
  expect_identical(levels(predict(saved$model, iris)), levels(iris$Species))
  expect_identical(get_field(saved$dataset, "label"), iris$Sepal.Length)
  expect_identical(lgb.train(list(), saved$dataset, 2L)$num_trees(), 2L)
  expect_length(lgb.get.eval.result(saved$cv, "valid", "l2"), 2L)
  expect_identical(saved$cv$boosters[[2L]]$booster$current_iter(), 2L)
})

test_that("an object from a later release is refused", {
  model <- fit_on()
  model$.format <- 99L
  expect_error(predict(model, base$x), "later release", class = "leafwise_model_error")
})

test_that("model files hold the rounds that were asked for", {
  model <- fit_on()
  file <- tempfile()
  lgb.save(model, file, num_iteration = 3L, start_iteration = 2L)
  expect_identical(predict(lgb.load(file), base$x), predict(model, base$x, "raw", 1L, 3L))
  expect_identical(lgb.load(file)$params$objective, "regression")
  expect_length(jsonlite::fromJSON(lgb.dump(model, 4L), simplifyVector = FALSE)$tree_info, 4L)
})

test_that("forked workers train and predict after the parent has used threads", {
  skip_on_os("windows")
  x <- matrix(runif(2e5L), ncol = 5L)
  fit <- function() fit_on(x, x[, 1L], list(num_threads = 2L), 3L)
  model <- fit()
  expected <- predict(model, x)
  results <- parallel::mclapply(1:2, function(i) list(fit(), predict(model, x)), mc.cores = 2L)
  for (result in results) {
    expect_identical(predict(result[[1L]], x), expected)
    expect_identical(result[[2L]], expected)
  }
})

test_that("Ctrl-C ends a fit after the round, and keeps the finished rounds", {
  skip_on_os("windows")
  press <- function(env) if (env$iteration == 4L) tools::pskill(Sys.getpid(), tools::SIGINT)
  outcome <- tryCatch(fit_on(nrounds = 99L, callbacks = list(press)), interrupt = class)
  expect_true("interrupt" %in% outcome)
  expect_identical(lgb.interrupted()$current_iter(), 4L)
  resumed <- fit_on(nrounds = 6L, init_model = lgb.interrupted())
  expect_identical(trees_of(resumed), trees_of(fit_on()))
})

test_that("a killed fit resumes from its last snapshot", {
  skip_on_os("windows")
  file <- tempfile()
  expect_warning(signal_fit(tools::SIGKILL, file), "did not deliver a result")
  rounds <- max(as.integer(sub(".*_", "", Sys.glob(paste0(file, ".snapshot_iter_*")))))
  expect_resumes(paste0(file, ".snapshot_iter_", rounds), rounds)
})

test_that("Ctrl-C at any moment leaves a model that resumes", {
  skip_on_os("windows")
  model <- signal_fit(tools::SIGINT, tempfile())
  expect_gte(model$current_iter(), 7L)
  expect_resumes(model, model$current_iter())
})
