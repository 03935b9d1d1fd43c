# A design is what a formula asks for: the expressions of its response, features and offsets.
# stats::terms() is not used, as it takes memory in the square of the number of columns.

new_design <- function(formula, data) {
  if (!inherits(formula, "formula") || length(formula) != 3L) {
    fail("formula must have a response and features, as in y ~ x1 + x2 or y ~ .")
  }
  others <- lapply(setdiff(names(data), all.vars(formula[[2L]])), as.name)
  terms <- formula_terms(formula[[3L]], others)
  response_label <- names(labelled(list(formula[[2L]])))
  terms <- terms[!duplicated(names(terms)) & names(terms) != response_label]
  is_offset <- vapply(terms, operator_of, "") == "offset"
  if (all(is_offset)) {
    fail("the formula has no features")
  }
  design <- list(
    response = formula[[2L]],
    features = terms[!is_offset],
    offsets = unname(lapply(terms[is_offset], `[[`, 2L)),
    columns = intersect(all.vars(formula), names(data)),
    scope = environment(formula)
  )
  # Transformations such as scale() and poly() must repeat what they did to the training rows.
  design$features <- lapply(design$features, function(term) {
    if (is.call(term)) stats::makepredictcall(design_value(design, term, data), term) else term
  })
  design$scope <- small_scope(design, data)
  design
}

# The variables on a formula's right side, by name. Trees find interactions themselves, so `a:b`
# and `a * b` only bring in `a` and `b`.
formula_terms <- function(side, others) {
  added <- list()
  # A long sum nests to the left, too deeply for recursion.
  while (operator_of(side) == "+" && length(side) == 3L) {
    added[[length(added) + 1L]] <- formula_terms(side[[3L]], others)
    side <- side[[2L]]
  }
  terms <- switch(operator_of(side),
    `-` = if (length(side) == 3L) {
      kept <- formula_terms(side[[2L]], others)
      kept[!names(kept) %in% removed_terms(side[[3L]], others)]
    },
    `(` = ,
    `+` = ,
    `^` = formula_terms(side[[2L]], others),
    `*` = ,
    `:` = ,
    `/` = ,
    `%in%` = c(formula_terms(side[[2L]], others), formula_terms(side[[3L]], others)),
    if (identical(side, quote(.))) labelled(others) else if (is.language(side)) labelled(list(side))
  )
  c(list(), terms, unlist(rev(added), recursive = FALSE))
}

removed_terms <- function(side, others) {
  if (operator_of(side) == ":") {
    return(character())
  }
  terms <- formula_terms(side, others)
  # A misspelt name would leave the column in the model without a word.
  unknown <- setdiff(names(Filter(is.name, terms)), names(labelled(others)))
  if (length(unknown) > 0L) {
    fail("the formula removes ", quoted(unknown), ", which is not among the columns of data")
  }
  names(terms)
}

operator_of <- function(side) {
  if (is.call(side) && is.name(side[[1L]])) as.character(side[[1L]]) else "none"
}

labelled <- function(terms) {
  label <- function(term) if (is.name(term)) as.character(term) else deparse1(term)
  stats::setNames(terms, vapply(terms, label, ""))
}

# Only the local objects that the formula uses. Its whole environment would be saved with the
# model, and often holds the training data.
small_scope <- function(design, data) {
  top <- topenv(design$scope)
  scope <- new.env(parent = top)
  terms <- c(design$response, design$features, design$offsets)
  for (name in setdiff(unlist(lapply(terms, all.names)), names(data))) {
    value <- get0(name, design$scope)
    if (!identical(value, get0(name, top))) {
      scope[[name]] <- value
    }
  }
  scope
}

design_value <- function(design, term, data) {
  if (is.name(term)) {
    return(.subset2(data, as.character(term)) %||% fail_for_column(as.character(term)))
  }
  # A variable of the same name elsewhere must not stand in for a column.
  for (name in setdiff(intersect(all.vars(term), design$columns), names(data))) {
    fail_for_column(name)
  }
  eval(term, data, design$scope)
}

fail_for_column <- function(name) fail("the data has no column ", quoted(name), kind = "data")

# The features as a data frame that shares its plain columns with `data`, and the offset.
design_columns <- function(design, data) {
  if (!is.data.frame(data)) {
    data <- as.data.frame(as.matrix(data))
  }
  is_plain <- vapply(design$features, is.name, NA)
  positions <- match(names(design$features), names(data))
  columns <- stats::setNames(.subset(data, positions), names(design$features))
  for (index in which(!is_plain | is.na(positions))) {
    columns[[index]] <- design_value(design, design$features[[index]], data)
  }
  columns <- split_matrices(columns)
  num_rows <- .row_names_info(data, 2L)
  offsets <- lapply(design$offsets, design_value, design = design, data = data)
  list(
    features = structure(columns, class = "data.frame", row.names = .set_row_names(num_rows)),
    offset = Reduce(`+`, offsets)
  )
}

split_matrices <- function(columns) {
  if (!any(vapply(columns, is.matrix, NA))) {
    return(columns)
  }
  parts <- Map(function(values, name) {
    if (NCOL(values) == 1L) {
      return(stats::setNames(list(values), name))
    }
    indices <- seq_len(ncol(values))
    stats::setNames(lapply(indices, function(i) values[, i]), paste0(name, indices))
  }, columns, names(columns))
  unlist(unname(parts), recursive = FALSE)
}
