#' Turn text, factors and logicals into integers
#'
#' leafwise takes such columns as they are, so only scripts that build their own matrix need this.
#' Labels become 1, 2 and so on, with 0 for a missing or unknown one. `FALSE`, `TRUE` and a missing
#' logical become 0, 1 and -1.
#'
#' @param data A data frame, or a data.table, which is changed in place.
#' @param rules The `rules` of an earlier call, to convert other rows in the same way: for each
#'   column, a vector of numbers named by label.
#' @return A list of the converted `data` and the `rules`.
#' @examples
#' converted <- lgb.convert_with_rules(iris)
#' converted$rules
#' lgb.convert_with_rules(iris[149:150, ], converted$rules)$data
#' @export
lgb.convert_with_rules <- function(data, rules = NULL) {
  if (!is.data.frame(data)) {
    fail("data must be a data frame or a data.table", kind = "data")
  }
  is_labelled <- function(values) is.character(values) || is.factor(values) || is.logical(values)
  if (is.null(rules)) {
    rules <- lapply(Filter(is_labelled, as.list(data)), conversion_rule)
  }
  # A column with no values needs no rule.
  is_empty <- vapply(data, function(values) all(is.na(values)), NA)
  for (name in names(data)[is_empty | names(data) %in% names(rules)]) {
    values <- data[[name]]
    if (is_labelled(values)) {
      rule <- rules[[name]] %||% integer()
      codes <- unname(rule[match(as.character(values), names(rule))])
      codes[is.na(codes)] <- if (is.logical(values)) -1L else 0L
      if (data.table::is.data.table(data)) {
        data.table::set(data, j = name, value = codes)
      } else {
        data[[name]] <- codes
      }
    }
  }
  left <- names(data)[!vapply(data, is.numeric, NA)]
  if (length(left) > 0L) {
    warn("these columns are still not numeric: ", quoted(left))
  }
  list(data = data, rules = rules)
}

conversion_rule <- function(values) {
  if (is.logical(values)) {
    return(c(`FALSE` = 0L, `TRUE` = 1L))
  }
  labels <- if (is.factor(values)) levels(values) else unique(values[!is.na(values)])
  codes <- if (is.factor(values)) seq_along(labels) else as.integer(factor(labels))
  stats::setNames(codes, labels)
}
