exported <- function(model, ...) {
  file <- tempfile(fileext = ".sql")
  lgb.export(model, file, table = c("my", "flowers"), dialect = "duckdb", ...)
  readLines(file)
}

test_that("an export reads the named table, with the rounds and the type that are asked for", {
  model <- leafwise(Sepal.Length ~ ., iris, nrounds = 5L, objective = "poisson")
  expect_match(exported(model), '"my"."flowers"', fixed = TRUE, all = FALSE)
  expect_match(exported(model), "exp(", fixed = TRUE, all = FALSE)
  expect_false(any(grepl("exp(", exported(model, type = "raw"), fixed = TRUE)))
  shorter <- leafwise(Sepal.Length ~ ., iris, nrounds = 2L, objective = "poisson")
  expect_identical(exported(model, num_iteration = 2L), exported(shorter))
})

test_that("what only R can compute is refused by name", {
  model <- leafwise(Sepal.Length ~ log(Sepal.Width) + offset(Petal.Width), iris, nrounds = 2L)
  expect_error(exported(model), "'log(Sepal.Width)', 'offset(Petal.Width)'", fixed = TRUE)
})

test_that("wrong arguments are named", {
  model <- lightgbm(iris[-1L], iris$Sepal.Length, nrounds = 2L)
  expect_error(lgb.export(model, tempfile(fileext = ".txt")), "must end in")
  expect_error(lgb.export(model, tempfile(fileext = ".sql")), "needs table")
  expect_error(lgb.export(model, tempfile(fileext = ".sql"), table = 1), "table must be")
  expect_error(exported(model, type = "leaf"), "type")
})
