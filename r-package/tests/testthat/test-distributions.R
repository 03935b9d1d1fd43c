quake_parts <- split(quakes, rep_len(1:3, nrow(quakes)))

test_that("quantiles are those of R's distributions at the predicted parameters", {
  new <- quake_parts[[3L]]
  quantile_of <- list(
    normal = function(level, p) qnorm(level, p$mean, p$sd),
    student_t = function(level, p) p$mean + p$scale * qt(level, p$df),
    gamma_distribution = function(level, p) qgamma(level, p$shape, p$shape / p$mean),
    negative_binomial = function(level, p) qnbinom(level, p$size, mu = p$mean)
  )
  for (objective in names(quantile_of)) {
    model <- leafwise(stations ~ ., quake_parts[[1L]], objective = objective, nrounds = 20L)
    parameters <- as.data.frame(predict(model, new, type = "parameters"))
    expect_identical(parameters$mean, unname(predict(model, new)))
    quantiles <- predict(model, new, type = "quantiles", levels = c(0.05, 0.95))
    expect_identical(colnames(quantiles), c("0.05", "0.95"))
    expect_equal(unname(quantiles[, 2L]), quantile_of[[objective]](0.95, parameters))
    expect_equal(unname(predict(model, new, type = "interval")), unname(quantiles))
  }
})

test_that("a distribution takes offsets, is calibrated, and is saved", {
  model <- leafwise(
    stations ~ depth + offset(mag), quake_parts[[1L]],
    objective = "negative_binomial", nrounds = 20L
  )
  doubled <- lapply(quake_parts, transform, stations = 2L * stations)
  share_below <- function(model) {
    mean(doubled[[3L]]$stations <= predict(model, doubled[[3L]], "quantiles", levels = 0.8))
  }
  expect_lt(share_below(model), 0.3)
  lgb.calibrate(model, doubled[[2L]])
  expect_equal(share_below(model), 0.8, tolerance = 0.1)
  expect_identical(share_below(unserialize(serialize(model, NULL))), share_below(model))
})

test_that("explanations are of the mean, and bad requests are refused", {
  x <- as.matrix(quakes[-5L])
  model <- lightgbm(x, quakes$stations, objective = "student_t", nrounds = 10L, verbose = -1L)
  expect_equal(rowSums(predict(model, x[1:3, ], "contrib")), predict(model, x[1:3, ]))
  steps <- vapply(lgb.interprete(model, x, 1:3), function(row) sum(row$Contribution), 0)
  expect_equal(diff(steps), diff(unname(predict(model, x[1:3, ]))))
  expect_error(predict(model, x, "quantiles"), "given together")
  expect_error(predict(model, x, levels = 0.5), "given together")
  expect_error(predict(model, x, "quantiles", levels = NA_real_), "above 0 and below 1")
  expect_error(predict(model, x, "parameters", start_iteration = 2L), "no start_iteration")
})
