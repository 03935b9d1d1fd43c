shops <- local({
  set.seed(1L)
  rows <- data.frame(
    size = replace(base$x[, "a"], 1:60, NA),
    shop = sample(c("north", "south", "west"), 600L, replace = TRUE),
    day = as.Date("2024-01-01") + sample(90L, 600L, replace = TRUE)
  )
  rows$y <- base$y + 2 * (rows$shop == "west") + as.numeric(rows$day - min(rows$day)) / 30
  rows
})

test_that("explanations give the largest SHAP values beside the user's own values", {
  model <- leafwise(y ~ ., shops, nrounds = 5L, verbose = 0L)
  new <- transform(shops[c(1L, 100L), ], shop = c("east", "west"))
  reasons <- lgb.explain(model, new, top = Inf)
  expect_named(reasons, c("row", "feature", "value", "contribution"))
  shap <- predict(model, new, type = "contrib")
  expect_equal(reasons$contribution, shap[cbind(reasons$row, match(reasons$feature, names(new)))])
  expect_false(is.unsorted(-abs(reasons$contribution[1:3])))
  expect_identical(reasons$value[reasons$feature == "shop"], new$shop)
  expect_identical(reasons$value[reasons$feature == "day"], format(new$day))
  expect_equal(as.numeric(reasons$value[reasons$feature == "size"]), new$size)
  expect_identical(lgb.explain(model, new, top = 1L)$feature, reasons$feature[c(1L, 4L)])
  expect_error(lgb.explain(model, new, top = 0L), "top must be")
})

test_that("numbers stay numbers, files keep their labels, and each class has its reasons", {
  model <- lightgbm(as.matrix(iris[-5L]), iris$Species, nrounds = 3L, verbose = 0L)
  reasons <- lgb.explain(model, as.matrix(iris[1:2, -5L]), top = 2L)
  expect_identical(reasons$class, rep(rep(levels(iris$Species), each = 2L), 2L))
  expect_identical(reasons$value, as.matrix(iris[-5L])[cbind(reasons$row, match(
    reasons$feature, names(iris)
  ))])
  model <- fit_on(shops[1:3], shops$y, nrounds = 3L)
  utils::write.csv(shops[100:101, 1:3], file <- tempfile(fileext = ".csv"), row.names = FALSE)
  expect_equal(lgb.explain(model, file), lgb.explain(model, shops[100:101, ]))
})

test_that("drift needs only the model", {
  model <- round_trip(leafwise(y ~ ., shops, nrounds = 2L, verbose = 0L))
  same <- lgb.drift(model, shops)
  expect_identical(same$feature, c("size", "shop", "day"))
  expect_identical(c(same$psi, same$missing), c(0, 0, 0, 0.1, 0, 0))
  moved <- lgb.drift(model, transform(shops, day = day + 60L, shop = c("east", "west")))
  expect_identical(moved$unseen, c(0, 0.5, 0))
  expect_identical(moved$psi > 0.25, c(FALSE, TRUE, TRUE))
})

test_that("a classifier's probabilities are calibrated by its own classes, and stay so", {
  rows <- data.frame(base$x, y = factor(ifelse(base$y > 3, "high", "low"), c("low", "high")))
  model <- leafwise(y ~ ., rows[1:300, ], nrounds = 15L, scale_pos_weight = 50, verbose = 0L)
  held_out <- rows[301:600, ]
  error <- function(model) {
    mean(predict(model, held_out, type = "response") - (held_out$y == "high"))
  }
  expect_gt(error(round_trip(model)), 0.05)
  lgb.calibrate(model, transform(held_out, y = as.character(y)))
  expect_lt(abs(error(round_trip(model))), 1e-3)
  expect_error(lgb.calibrate(model, held_out, coverage = 0.9), "coverage is for a regression")
  expect_error(lgb.calibrate(model, held_out, rep("other", 300L)), "unknown classes")
})

test_that("one calibration gives intervals at any coverage", {
  x <- base$x[-(1:200), ]
  y <- base$y[-(1:200)]
  model <- lgb.calibrate(fit_on(base$x[1:200, ], base$y[1:200]), x, y)
  ends <- predict(round_trip(model), x, type = "interval", coverage = 0.5)
  expect_equal(mean(ends[, "lower"] <= y & y <= ends[, "upper"]), 0.5, tolerance = 0.02)
  expect_error(predict(model, base$x, coverage = 0.5), "coverage needs")
})
