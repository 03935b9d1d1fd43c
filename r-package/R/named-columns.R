# Labels, weights and the like that are given as the name of a column of the data.

# `given`, or the column of `data` that it names. `role` is the argument that it came as.
column_values <- function(data, given, role = deparse1(substitute(given))) {
  if (!is_string(given)) {
    return(given)
  }
  if (!is.data.frame(data)) {
    fail(role, " names a column, which needs data to be a data frame; give its values")
  }
  values <- .subset2(data, given) %||% fail_for_column(given)
  if (role == "group") {
    values <- checked(.Call(wrap__query_sizes, as_table(list2DF(.subset(data, given))), given))
  }
  values
}

# `fields` with a data frame's columns in place of their names, and the frame without those
# columns. The time column and those in `kept` stay in it.
take_named_columns <- function(data, fields, kept = NULL) {
  named <- unlist(lapply(Filter(is_string, fields), unname))
  for (role in names(named)) {
    fields[[role]] <- column_values(data, named[[role]], role)
  }
  dropped <- setdiff(named[names(named) != "time"], kept)
  if (length(dropped) > 0L) {
    data <- list2DF(.subset(data, !names(data) %in% dropped), nrow(data))
  }
  list(data = data, fields = fields)
}

# The parameters by which the reader of text files takes the columns that `fields` name.
file_column_params <- function(fields) {
  named <- Filter(is_string, fields[intersect(names(fields), c("label", "weight", "group"))])
  values <- lapply(named, function(name) paste0("name:", name))
  stats::setNames(values, sprintf("%s_column", names(named)))
}

# Labels as the numbers that the model was trained on. A model with a formula finds them in `data`.
model_label <- function(model, data, label) {
  state <- state_of(model)
  if (is.null(label) && !is.null(state$design)) {
    label <- design_value(state$design, state$design$response, data)
  }
  if (!is.null(state$classes) && (is.factor(label) || is.character(label))) {
    label <- class_codes(label, state$classes)
  }
  check_field("label", label)
}
