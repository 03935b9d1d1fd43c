rows <- transform(
  quakes,
  day = format(as.Date("2016-01-01") + depth), zone = ifelse(lat > -20, "$n^$", "Z\u00fcrich"),
  years = 1 + seq_along(lat) %% 3, depth = replace(depth, 1:100, NA)
)
formula <- stations ~ mag + day + zone + depth + offset(log(years))
model <- leafwise(formula, rows, 5L, objective = "poisson")

test_that("a waterfall leads from the expected score to the row's own", {
  text <- drawn_text(steps <- lgb.plot.waterfall(model, rows, 2L))
  prediction <- predict(model, rows)[2L]
  expect_equal(exp(steps$end[5L]), prediction)
  expect_equal(steps$contribution[1L], log(3))
  labels <- c("offset", "mag = 4.2", "day = 2017-10-12", "zone = Z\u00fcrich", "depth = missing")
  expect_setequal(steps$label, labels)
  expect_true(all(c(labels, paste("Prediction:", signif(prediction, 4L))) %in% text))

  flowers <- lightgbm(iris, "Species", nrounds = 2L)
  text <- drawn_text(lgb.plot.waterfall(flowers, iris, 150L, top_n = 2L))
  expect_true("2 other features" %in% text && any(startsWith(text, "Prediction for virginica")))
  expect_error(lgb.plot.waterfall(flowers, iris, 151L), "from 1 to 150")
})

test_that("bands have the means of their rows, for each unit of exposure", {
  draw <- function(...) lgb.plot.actual.vs.predicted(model, rows, ...)
  text <- drawn_text(table <- draw(by = "zone", exposure = "years"))
  rate <- function(values) c(rowsum(values, rows$zone) / rowsum(rows$years, rows$zone))
  expect_equal(sort(table$actual), sort(rate(rows$stations)))
  expect_equal(sort(table$predicted), sort(rate(predict(model, rows))))
  expect_true(all(c("$n^$", "Mean per unit of exposure by zone") %in% text))

  text <- drawn_text(table <- draw(by = "depth", bands = 3L))
  expect_equal(table$share, c(0.3, 0.3, 0.3, 0.1), tolerance = 0.02)
  expect_true("missing\n(10%)" %in% text)
  drawn_text(table <- draw(bands = 4L))
  expect_equal(table$position, table$predicted)
  expect_equal(sum(table$share * table$actual), mean(rows$stations))
  drawn_text(table <- draw(by = "years", weight = "mag"))
  expect_identical(table$position, c(1, 2, 3))
  expect_equal(table$actual[1L], with(rows[rows$years == 1, ], weighted.mean(stations, mag)))

  flowers <- lightgbm(iris, "Species", nrounds = 2L)
  drawn_text({
    table <- lgb.plot.actual.vs.predicted(flowers, iris, "Species", "Species", output = "setosa")
  })
  expect_identical(table$actual, c(1, 0, 0))
})

test_that("dates are drawn as dates with their year, even if they came as text", {
  for (text in list(
    drawn_text(lgb.plot.dependence(model, rows[1:50, ], "day")),
    drawn_text(lgb.plot.dependence(model, rows[1:20, ], c("mag", "day"))),
    drawn_text(lgb.plot.actual.vs.predicted(model, rows, by = "day"))
  )) {
    expect_true(any(endsWith(text, "\n2017")))
  }
})

test_that("a cross-validation's plot marks the best round", {
  cv <- lgb.cv(list(learning_rate = 0.7), lgb.Dataset(quakes, label = "mag"), 12L, verbose = 0L)
  text <- drawn_text(table <- plot(cv))
  expect_identical(table$sd, lgb.get.eval.result(cv, "valid", "l2", is_err = TRUE))
  note <- sprintf("best: %s at round %d", signif(cv$best_score, 4L), which.min(table$value))
  expect_true(note %in% trimws(text))
  expect_error(lgb.plot.metric(cv, "auc"), "metric must be one of 'l2'")
})

test_that("importance has short numbers and names", {
  table <- data.frame(Feature = c(strrep("long ", 30L), "b"), Gain = c(161476.313, 0.123456))
  text <- drawn_text(lgb.plot.importance(table))
  expect_true(all(c("161,476", "0.123", "100,000") %in% text))
  expect_identical(max(nchar(text)), 40L)
})
