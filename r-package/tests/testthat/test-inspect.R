test_that("importance adds up the table of trees", {
  model <- fit_on()
  splits <- as.data.frame(trees_of(model))
  importance <- lgb.importance(model, percentage = FALSE)
  total <- function(values) c(tapply(values, splits$split_feature, sum)[importance$Feature])
  expect_equal(importance$Gain, unname(total(splits$split_gain)))
  expect_equal(importance$Cover, unname(total(splits$internal_count)))
  expect_equal(sum(lgb.importance(model)$Frequency), 1)
})

test_that("path contributions lead from the roots to the prediction", {
  model <- fit_on()
  roots <- sum(with(trees_of(model), internal_value[depth == 0L]))
  totals <- vapply(lgb.interprete(model, base$x, 3:5), function(table) sum(table$Contribution), 0)
  expect_equal(totals + roots, predict(model, base$x)[3:5])
  classes <- lightgbm(base$x, factor(base$classes), nrounds = 3L)
  table <- lgb.interprete(classes, base$x, 1L)[[1L]]
  expect_named(table, c("Feature", "Class 0", "Class 1", "Class 2"))
  expect_true("Class 2" %in% drawn_text(lgb.plot.interpretation(table, cols = 3L)))
})

test_that("a model with no splits has empty tables", {
  model <- fit_on(label = rep(1, 600L), params = list(verbosity = -1L))
  expect_identical(dim(lgb.model.dt.tree(model)), c(0L, 15L))
  expect_identical(nrow(lgb.interprete(model, base$x, 1L)[[1L]]), 0L)
  expect_output(summary(model), "1 tree")
  expect_error(plot(model), "no splits")
})

frame <- data.frame(base$x, kind = c("p", "q", "$r%s"), day = .Date(1:600))
model <- fit_on(frame, base$y + 2 * (frame$kind == "q"), nrounds = 30L)

test_that("partial dependence is the mean prediction with features set", {
  table <- lgb.partial.dependence(model, frame, c("kind", "a"), points = 4L)
  expected <- Map(function(kind, a) {
    mean(predict(model, replace(frame, c("kind", "a"), list(kind, a))))
  }, table$kind, table$a)
  expect_equal(table$prediction, unlist(expected))
  expect_identical(nrow(table), 12L)
  expect_s3_class(lgb.partial.dependence(model, frame, "day")$day, "Date")
})

test_that("plots draw the user's text and leave the device as it was", {
  drawn_text({
    before <- graphics::par("mar")
    expect_identical(lgb.plot.importance(lgb.importance(model), 2L)$Feature, c("a", "b"))
    expect_identical(lgb.plot.shap(model, frame, top_n = 1L)$Feature, "a")
    expect_identical(graphics::par("mar"), before)
  })
  expect_true(all(names(frame) %in% drawn_text(lgb.plot.shap(model, frame))))
  expect_true("$r%s" %in% drawn_text(lgb.plot.dependence(model, frame, "kind")))
  expect_true("day" %in% drawn_text(lgb.plot.dependence(model, frame, "day")))
  expect_true("$r%s" %in% drawn_text(lgb.plot.dependence(model, frame, c("a", "kind"))))
})
