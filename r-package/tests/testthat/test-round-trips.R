flowers <- iris[c("Sepal.Width", "Petal.Length", "Species")]
flower_set <- function() lgb.Dataset(flowers, label = iris$Sepal.Length)

# Each exported way to fit, at its defaults.
fits <- list(
  lgb.train = function() lgb.train(data = flower_set()),
  lgb.cv = function() lgb.cv(data = flower_set()),
  lightgbm = function() lightgbm(iris[-5L], iris$Species),
  leafwise = function() leafwise(Sepal.Length ~ Species + log(Petal.Length), iris),
  leafwise_boost_tree = function() leafwise_boost_tree(flowers, iris$Sepal.Length)
)

boosters_of <- function(model) {
  if (inherits(model, "lgb.CVBooster")) lapply(model$boosters, `[[`, "booster") else list(model)
}

test_that("every exported function that fits is listed here", {
  takes_rounds <- function(name) "nrounds" %in% names(formals(getExportedValue("leafwise", name)))
  expect_setequal(Filter(takes_rounds, getNamespaceExports("leafwise")), names(fits))
})

for (name in names(fits)) {
  test_that(paste("a default model from", name, "predicts the same however it is kept"), {
    set.seed(1L)
    capture.output(expect_no_warning(model <- fits[[name]]()))
    predictions <- function(object) lapply(boosters_of(object), predict, iris)
    expected <- predictions(model)
    expect_gt(length(unique(c(expected[[1L]]))), 2L)

    file <- tempfile()
    saveRDS(model, file)
    expect_identical(predictions(readRDS(file)), expected)
    expect_identical(class(readRDS(file)), class(model))
    expect_identical(capture.output(print(readRDS(file))), capture.output(print(model)))
    save(model, file = file)
    loaded <- new.env()
    load(file, loaded)
    expect_identical(predictions(round_trip(loaded$model)), expected)

    # A model file holds the trees and the features' names, but no formula or class levels.
    features <- cbind(iris, "log(Petal.Length)" = log(iris$Petal.Length))
    booster <- boosters_of(model)[[1L]]
    lgb.save(booster, file)
    for (copy in list(lgb.load(file), round_trip(lgb.load(file)))) {
      expect_identical(c(predict(copy, features)), c(expected[[1L]]), ignore_attr = TRUE)
    }
  })
}

test_that("a default dataset trains the same model however it is kept", {
  trees <- function(data) trees_of(lgb.train(data = data, nrounds = 5L, verbose = 0L))
  file <- tempfile()
  lgb.Dataset.save(flower_set(), file)
  binned <- lgb.Dataset.construct(flower_set())
  for (copy in list(round_trip(flower_set()), round_trip(binned), lgb.Dataset(file))) {
    expect_identical(trees(copy), trees(flower_set()))
  }
})
