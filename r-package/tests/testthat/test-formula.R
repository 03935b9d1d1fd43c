frame <- data.frame(base$x, y = base$y)

features_of <- function(formula) {
  unlist(jsonlite::fromJSON(lgb.dump(leafwise(formula, frame, nrounds = 1L)))$feature_names)
}

test_that("a formula gives the model of the same columns", {
  model <- leafwise(y ~ ., data = frame, nrounds = 10L, num_leaves = 4L)
  expect_identical(predict(model, frame), predict(fit_on(params = list(num_leaves = 4L)), base$x))
  expect_error(predict(model, frame[-1L]), "no column 'a'", class = "leafwise_data_error")
})

test_that("the operators of formulas pick the features", {
  expect_identical(features_of(y ~ . - b), c("a", "c"))
  expect_identical(features_of(y ~ c * a + c - 1), c("c", "a"))
  expect_identical(features_of(log(y^2) ~ (a + b)^2 + I(a / b)), c("a", "b", "I(a/b)"))
  expect_identical(features_of(y ~ a + y), "a")
  expect_error(features_of(y ~ . - typo), "typo")
  expect_error(features_of(y ~ 1), "no features")
})

test_that("the response picks the objective", {
  model <- leafwise(Species ~ ., iris, nrounds = 20L)
  expect_gt(mean(predict(model, iris) == iris$Species), 0.95)
  expect_identical(colnames(predict(model, iris, type = "prob")), levels(iris$Species))
  flags <- leafwise(y > 0 ~ ., frame, nrounds = 5L)
  expect_identical(levels(predict(flags, frame)), c("FALSE", "TRUE"))
  expect_output(print(flags), "Objective: binary")
  expect_identical(colnames(predict(leafwise(cbind(y, c) ~ ., frame, 2L), frame)), c("y", "c"))
  expect_output(print(leafwise(y ~ ., frame, 2L, objective = "huber")), "huber")
  frame$time <- structure(cbind(time = exp(-base$y), status = 0:1), type = "right", class = "Surv")
  expect_gt(cor(predict(leafwise(time ~ a + b, frame, 20L), frame, type = "raw"), base$y), 0.8)
})

test_that("transformations repeat what they did to the training rows", {
  model <- local({
    shift <- 2
    large <- runif(1e5L)
    leafwise(y ~ scale(a) + poly(b, 2L) + I(c + shift), frame, nrounds = 10L)
  })
  expect_equal(unname(predict(round_trip(model), frame[1:3, ])), predict(model, frame)[1:3])
  expect_lt(length(serialize(model, NULL)), 1e5L)
})

test_that("offsets and weights come from the data", {
  set.seed(1L)
  claims <- data.frame(risk = rep(1:2, 1000L), years = runif(2000L, 1, 9))
  claims$count <- rpois(2000L, claims$risk * claims$years)
  model <- leafwise(count ~ risk + offset(log(years)), claims, objective = "poisson")
  expect_equal(predict(model, data.frame(risk = 1:2, years = 10)), c(10, 20), tolerance = 0.05)
  weighted <- leafwise(y ~ ., frame, 5L, weights = a^2)
  expected <- lightgbm(base$x, base$y, weights = frame$a^2, nrounds = 5L)
  expect_identical(predict(weighted, frame), predict(expected, base$x))
})

test_that("a validation frame stops the fit, and the methods describe it", {
  frame$class <- ifelse(frame$y > 0, "up", "down")
  model <- leafwise(class ~ a + b, frame[1:400, ], 500L,
    valid = frame[401:600, ], early_stopping_rounds = 3L
  )
  expect_lt(model$best_iter, 400L)
  expect_output(print(model), "Classes: down, up")
  expect_output(summary(model), "valid binary_logloss.*Importance")
  expect_true("a" %in% drawn_text(plot(model)))
  expect_true("binary_logloss" %in% drawn_text(plot(model, type = "learning")))
})

test_that("thousands of columns need no special care", {
  wide <- as.data.frame(matrix(runif(50L * 6000L), 50L))
  long <- stats::reformulate(names(wide)[2:3000], "V1")
  expect_output(print(leafwise(V1 ~ ., wide, 1L, verbose = -1L)), "5,999 columns")
  expect_output(print(leafwise(long, wide, 1L, verbose = -1L)), "2,999 columns")
})
