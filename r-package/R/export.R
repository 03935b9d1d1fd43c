#' Export a model as ONNX, SQL or C
#'
#' The file takes raw columns, with their labels, dates and missing values, and gives what
#' `predict()` gives, without R or leafwise. Its name chooses the format. What a format cannot hold
#' is an error, and so is a formula with an offset or a transformed column.
#'
#' * `.onnx`: an input for each column. Labels are text, with `""` for a missing one. Numbers and
#'   times are doubles, and times count seconds.
#' * `.sql`: one `SELECT` of the table's columns and then the prediction.
#' * `.c`: one C99 file, whose first comment says how to call it.
#'
#' @param booster An `lgb.Booster`.
#' @param filename A name that ends in `.onnx`, `.sql` or `.c`.
#' @param table For SQL, the name of the table to read, or its schema's name and its own.
#' @param dialect For SQL, `"sqlite"`, `"duckdb"` or `"postgres"`.
#' @param type `"response"` or `"raw"`.
#' @inheritParams predict.leafwise.Booster
#' @return `booster`, invisibly.
#' @examples
#' model <- leafwise(Sepal.Length ~ ., iris, nrounds = 5L)
#' lgb.export(model, tempfile(fileext = ".onnx"))
#' lgb.export(model, tempfile(fileext = ".sql"), table = "flowers", dialect = "sqlite")
#' @export
lgb.export <- function(booster, filename, table = NULL, dialect = NULL, type = "response",
                       start_iteration = NULL, num_iteration = NULL) {
  model <- as_booster(booster)
  check_choice(type, c("response", "raw"))
  if (!is.null(table) && (!is.character(table) || anyNA(table))) {
    fail("table must be a name, or a schema's name and a table's")
  }
  refuse_computed_terms(state_of(model)$design)
  request <- prediction_request(model, type, start_iteration, num_iteration)[1:2]
  file <- check_path(filename)
  checked(.Call(wrap__booster_export, booster_handle(model), file, request, table, dialect))
  invisible(booster)
}

# Only R can evaluate a formula's expressions.
refuse_computed_terms <- function(design) {
  offsets <- lapply(design$offsets, function(term) call("offset", term))
  computed <- c(names(Filter(is.call, design$features)), names(labelled(offsets)))
  if (length(computed) > 0L) {
    fail(
      "an export cannot compute the formula's ", quoted(computed), "; train on columns that hold ",
      "the results, with any offset as init_score"
    )
  }
}
