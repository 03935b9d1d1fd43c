#' Make a dataset for training
#'
#' A dataset holds features, sorted into bins, with the labels and other fields of each row. The
#' binning waits until the dataset is first used, so that it can follow the training parameters.
#' A dataset is changed in place, and survives [saveRDS()]. It has [methods][lgb.Dataset-methods].
#'
#' `label`, `weight`, `group` and `init_score` may each be the name of a data frame's column, and
#' the first three of a file's. That column is then no feature, and positions of features skip it.
#' A `group` column holds each row's query.
#'
#' @section Features:
#' Matrices, data frames (data.tables and tibbles too), `dgCMatrix` and `dgRMatrix` are read
#' where they lie, with no copy. Other classes of the Matrix package are converted first.
#'
#' Factor and character columns are categorical, and are matched by label from then on: a label
#' that training never saw counts as missing. An ordered factor is split by rank. Logical and
#' `integer64` columns are numbers. `Date`, `POSIXct` and `difftime` columns are seconds, and so is
#' text that spells them in ISO form. The model records each column's kind, and refuses another in
#' later data unless the conversion is certain. `NA` is missing in every type.
#'
#' @param data The features: a matrix, a data frame, a sparse matrix, or the name of a CSV, TSV or
#'   LibSVM file or of one that [lgb.Dataset.save()] wrote.
#' @param params A named list of [parameters][lgb.parameters] for the binning, such as `max_bin`.
#' @param reference A dataset whose bins to use. [lgb.train()] sets it for validation sets.
#' @param colnames Names for the features, in place of those in `data`.
#' @param categorical_feature The names or positions (from 1) of the categorical features. Numbers
#'   in such a column are category codes. By default, the factor and character columns.
#' @param free_raw_data Whether to let go of `data` once it is binned. Keep it in order to bin
#'   again with other parameters.
#' @param label The target of each row. A matrix gives several targets, one a column.
#' @param weight The weight of each row.
#' @param group For ranking, the number of rows in each query, in row order.
#' @param init_score The raw score that each row starts from, with a column for each class.
#' @return An `lgb.Dataset`.
#' @examples
#' flowers <- lgb.Dataset(iris[-1L], label = iris$Sepal.Length)
#' dim(flowers)
#' model <- lgb.train(list(objective = "regression"), flowers, nrounds = 10L)
#' @export
lgb.Dataset <- function(data, params = list(), reference = NULL, colnames = NULL,
                        categorical_feature = NULL, free_raw_data = TRUE, label = NULL,
                        weight = NULL, group = NULL, init_score = NULL) {
  # Before `data`, as LightGBM evaluates them, so that a seeded script draws the same numbers.
  fields <- list(label = label, weight = weight, group = group, init_score = init_score)
  if (is_string(data) && !is.matrix(data)) {
    data <- check_path(data)
    in_file <- file_column_params(fields)
    params <- merge_params(check_params(params), in_file)
    fields[sub("_column$", "", names(in_file))] <- NULL
  } else {
    check_features(data, "data")
  }
  named <- take_named_columns(data, fields[!vapply(fields, is.null, NA)])
  new_dataset(
    data = named$data,
    params = check_params(params),
    reference = if (!is.null(reference)) check_dataset(reference),
    colnames = if (!is.null(colnames)) as.character(colnames),
    categorical = check_categorical(categorical_feature),
    free_raw_data = isTRUE(free_raw_data),
    fields = Map(check_field, names(named$fields), named$fields)
  )
}

#' Make a validation set
#'
#' @param dataset The training set, whose bins the new one shares.
#' @inheritParams lgb.Dataset
#' @return An `lgb.Dataset`.
#' @examples
#' odd <- seq(1L, 150L, by = 2L)
#' train <- lgb.Dataset(iris[odd, -1L], label = iris$Sepal.Length[odd])
#' valid <- lgb.Dataset.create.valid(train, iris[-odd, -1L], label = iris$Sepal.Length[-odd])
#' model <- lgb.train(list(), train, nrounds = 3L, valids = list(even = valid))
#' @export
lgb.Dataset.create.valid <- function(dataset, data, label = NULL, weight = NULL, group = NULL,
                                     init_score = NULL, params = list()) {
  invisible(dataset_create_valid(
    check_dataset(dataset), data, label, weight, group, init_score, params
  ))
}

#' Bin, save or change a dataset
#'
#' `lgb.Dataset.construct()` bins the features now, and not on first use. `lgb.Dataset.save()`
#' writes the bins and fields to a file that [lgb.Dataset()] reads quickly. The two setters need
#' the raw data, so on a binned dataset they need `free_raw_data = FALSE`.
#'
#' @param dataset An `lgb.Dataset`.
#' @param fname The file to write.
#' @inheritParams lgb.Dataset
#' @return `dataset`, invisibly.
#' @examples
#' cars <- lgb.Dataset(mtcars[-1L], label = mtcars$mpg, params = list(min_data_in_leaf = 3L))
#' lgb.Dataset.set.categorical(cars, "cyl")
#' lgb.Dataset.construct(cars)
#'
#' file <- tempfile(fileext = ".bin")
#' lgb.Dataset.save(cars, file)
#' dim(lgb.Dataset(file))
#'
#' first_cars <- lgb.Dataset(mtcars[1:9, -1L], label = mtcars$mpg[1:9])
#' lgb.Dataset.set.reference(first_cars, cars)
#' @export
lgb.Dataset.construct <- function(dataset) construct_dataset(check_dataset(dataset))

#' @rdname lgb.Dataset.construct
#' @export
lgb.Dataset.save <- function(dataset, fname) check_dataset(dataset)$save_binary(fname)

#' @rdname lgb.Dataset.construct
#' @export
lgb.Dataset.set.categorical <- function(dataset, categorical_feature) {
  dataset_set_categorical(check_dataset(dataset), categorical_feature)
}

#' @rdname lgb.Dataset.construct
#' @export
lgb.Dataset.set.reference <- function(dataset, reference) {
  dataset_set_reference(check_dataset(dataset), reference)
}

#' Take some rows of a dataset
#'
#' @param dataset An `lgb.Dataset`.
#' @param idxset Row numbers, from 1. The slice has the rows in ascending order.
#' @return An `lgb.Dataset` with the same bins.
#' @examples
#' flowers <- lgb.Dataset(iris[-1L], label = iris$Sepal.Length)
#' dim(lgb.slice.Dataset(flowers, 1:40))
#' @export
lgb.slice.Dataset <- function(dataset, idxset) {
  invisible(dataset_slice(check_dataset(dataset), idxset))
}

#' Read or write a field of a dataset
#'
#' @param dataset An `lgb.Dataset`.
#' @param field_name `"label"`, `"weight"`, `"init_score"`, `"group"` (the size of each query),
#'   `"position"` (where each row was displayed, for ranking), or `"label_lower_bound"` and
#'   `"label_upper_bound"` (for the `aft` objective).
#' @param data The new values, or `NULL` to clear the field.
#' @return `get_field()` gives the values, or `NULL`. `set_field()` gives `dataset`, invisibly.
#' @examples
#' flowers <- lgb.Dataset(iris[-1L], label = iris$Sepal.Length)
#' set_field(flowers, "label", log(get_field(flowers, "label")))
#' head(get_field(flowers, "label"))
#' @export
get_field <- function(dataset, field_name) UseMethod("get_field")

#' @export
get_field.default <- function(dataset, field_name) any_dataset(dataset)$get_field(field_name)

#' @rdname get_field
#' @export
set_field <- function(dataset, field_name, data) UseMethod("set_field")

#' @export
set_field.default <- function(dataset, field_name, data) {
  any_dataset(dataset)$set_field(field_name, data)
  invisible(dataset)
}

# LightGBM's datasets pass too, so that one custom objective serves both packages.
any_dataset <- function(dataset) {
  if (inherits(dataset, "lgb.Dataset")) dataset else check_dataset(dataset)
}

#' Size and column names of a dataset
#'
#' @param x An `lgb.Dataset`.
#' @param value A list of `NULL` and the column names. A dataset has no row names.
#' @param ... Not used.
#' @return `dim()` gives the numbers of rows and columns, and `dimnames()` a list like `value`.
#' @examples
#' flowers <- lgb.Dataset(iris[-1L], label = iris$Sepal.Length)
#' colnames(flowers) <- tolower(colnames(flowers))
#' flowers
#' @export
dim.leafwise.Dataset <- function(x) dataset_dim(x)

#' @rdname dim.leafwise.Dataset
#' @export
dimnames.leafwise.Dataset <- function(x) list(NULL, dataset_get_colnames(x))

#' @rdname dim.leafwise.Dataset
#' @export
`dimnames<-.leafwise.Dataset` <- function(x, value) {
  if (!is.null(value) && (!is.list(value) || length(value) != 2L || !is.null(value[[1L]]))) {
    fail("a dataset has no row names: dimnames must be a list of NULL and the column names")
  }
  dataset_set_colnames(x, value[[2L]])
}

#' @rdname dim.leafwise.Dataset
#' @export
print.leafwise.Dataset <- function(x, ...) {
  data <- state_of(x)$data
  size <- if (is_string(data) && !is_constructed(x)) {
    paste("in", data)
  } else {
    paste("of", counted(nrow(x), "row"), "and", counted(ncol(x), "column"))
  }
  cat("leafwise dataset ", size, if (!is_constructed(x)) ", not binned yet", "\n", sep = "")
  invisible(x)
}
