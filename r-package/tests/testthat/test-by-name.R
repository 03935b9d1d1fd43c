fit_quakes <- function(...) {
  lightgbm(quakes, "mag", params = list(...), nrounds = 3L, verbose = -1L)$save_model_to_string()
}

test_that("a parameter with a value for each feature takes some of them by name", {
  expect_identical(
    fit_quakes(monotone_constraints = c(stations = -1), max_bin_by_feature = list(lat = 4L)),
    fit_quakes(monotone_constraints = c(0, 0, 0, -1), max_bin_by_feature = c(4L, rep(255L, 3L)))
  )
  expect_identical(fit_quakes(learning_rate = c(best = 0.5)), fit_quakes(learning_rate = 0.5))
  expect_error(fit_quakes(monotone_constraints = c(dept = 1)), "did you mean 'depth'")
  expect_error(fit_quakes(monotone_constraints = c(lat = 1, 0)), "every value")
  model <- lgb.auto(quakes, "mag", effort = "quick", nrounds = 5L, mc = c(depth = 1))
  expect_true(all(diff(lgb.partial.dependence(model, quakes, "depth")$prediction) >= 0))
})

test_that("fields that name columns are no features", {
  rows <- transform(quakes, start = depth / 1000)
  named <- lgb.Dataset(rows, label = "mag", weight = "stations", init_score = "start")
  given <- lgb.Dataset(rows[1:3], label = rows$mag, weight = rows$stations, init_score = rows$start)
  valid <- lgb.Dataset.create.valid(named, rows, label = "mag", init_score = "start")
  model <- lgb.train(list(), named, 3L, list(valid = valid), verbose = 0L)
  expect_identical(
    predict(model, rows, init_score = "start"),
    predict(lgb.train(list(), given, 3L), rows[1:3], init_score = rows$start)
  )
  flowers <- lightgbm(iris, "Species", nrounds = 2L)
  expect_identical(levels(predict(flowers, iris, type = "class")), levels(iris$Species))
  expect_identical(get_field(lgb.Dataset(iris, group = "Species"), "group"), rep(50L, 3L))
  expect_error(lgb.Dataset(quakes, label = "size"), "no column 'size'")

  file <- tempfile(fileext = ".csv")
  utils::write.csv(quakes, file, row.names = FALSE)
  expect_identical(colnames(lgb.Dataset(file, label = "mag")), names(quakes)[-4L])
})

test_that("the tree table has labels, and a loaded model its best score", {
  data <- lgb.Dataset(iris[c("Species", "Petal.Width")], label = "Petal.Width")
  params <- list(num_leaves = 2L, min_data_per_group = 1L, metric = c("l1", "l2"))
  model <- lgb.train(params, data, 2L, list(own = data, valid = data$slice(1:60)), verbose = 0L)
  table <- lgb.model.dt.tree(model)
  expect_identical(table$threshold[1L], "0")
  expect_identical(table$threshold_label[1:3], c("setosa", NA, NA))
  expect_identical(model$best_score, lgb.get.eval.result(model, "valid", "l1", model$best_iter))
  expect_identical(lgb.load(model_str = model$save_model_to_string())$best_score, model$best_score)
  expect_identical(unserialize(serialize(model, NULL))$best_score, model$best_score)
  expect_identical(lgb.load(model_str = model$save_model_to_string(1L))$best_score, NA_real_)
})
