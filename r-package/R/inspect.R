# Tables that describe a model.

tree_nodes <- function(booster, num_iteration, start_iteration = 1L) {
  rounds <- saved_rounds(booster, num_iteration, start_iteration)
  checked(.Call(wrap__booster_trees, booster_handle(booster), rounds))
}

# The names that `tree_nodes()` numbers: the model's columns, and then any derived features.
split_feature_names <- function(booster) {
  checked(.Call(wrap__booster_split_features, booster_handle(booster)))
}

#' Importance of each feature
#'
#' @param model An `lgb.Booster`. Its rounds up to the best one count.
#' @param percentage Whether to divide each measure by its total.
#' @return A data.table with a row for each feature that is split on, by falling gain. `Gain` is
#'   how much those splits lowered the loss, `Cover` is how many training rows reached them, and
#'   `Frequency` is their number.
#' @examples
#' model <- lightgbm(quakes[-4L], quakes$mag, nrounds = 20L)
#' lgb.importance(model)
#' @export
lgb.importance <- function(model, percentage = TRUE) {
  model <- as_booster(model)
  rounds <- saved_rounds(model, NULL, 1L)
  columns <- checked(.Call(wrap__booster_importance, booster_handle(model), rounds, percentage))
  if (!percentage) {
    columns[3:4] <- lapply(columns[3:4], function(counts) {
      if (all(counts <= .Machine$integer.max)) as.integer(counts) else counts
    })
  }
  data.table::as.data.table(columns)
}

#' The trees of a model as a table
#'
#' @param model An `lgb.Booster`.
#' @inheritParams lgb.save
#' @return A data.table with a row for each split and leaf, parents first. Trees, splits and leaves
#'   are numbered from 0.
#'   * Every row has `tree_index` and `depth`.
#'   * A split has `split_index`, `split_feature`, `node_parent`, `split_gain`, `threshold`,
#'     `decision_type`, `default_left` (whether missing values go left), `internal_value` and
#'     `internal_count`. If any split is categorical, `threshold` is text, and lists the codes that
#'     go left as in `1||4||7`.
#'   * If the model has features with labels or times, a last column, `threshold_label`, has the
#'     labels that go left, as in `Lima||Oslo`, or the latest time that does.
#'   * A leaf has `leaf_index`, `leaf_parent`, `leaf_value` and `leaf_count`.
#'
#'   A tree with no split has no rows.
#' @examples
#' model <- lightgbm(quakes[-4L], quakes$mag, params = list(num_leaves = 3L), nrounds = 1L)
#' lgb.model.dt.tree(model)
#' @export
lgb.model.dt.tree <- function(model, num_iteration = NULL, start_iteration = 1L) {
  model <- as_booster(model)
  nodes <- tree_nodes(model, num_iteration, start_iteration)
  is_leaf <- is.na(nodes$feature)
  of_splits <- function(values) replace(values, is_leaf, NA)
  of_leaves <- function(values) replace(values, !is_leaf, NA)
  is_categorical <- !is_leaf & is.na(nodes$threshold)
  threshold <- nodes$threshold
  if (any(is_categorical)) {
    threshold[is_categorical] <- nodes$categories
  }
  table <- data.table::data.table(
    tree_index = nodes$tree,
    depth = nodes$depth,
    split_index = of_splits(nodes$index),
    split_feature = split_feature_names(model)[nodes$feature],
    node_parent = of_splits(nodes$parent),
    leaf_index = of_leaves(nodes$index),
    leaf_parent = of_leaves(nodes$parent),
    split_gain = nodes$gain,
    threshold = threshold,
    decision_type = of_splits(c("<=", "==")[is_categorical + 1L]),
    default_left = as.character(nodes$default_left),
    internal_value = of_splits(nodes$value),
    internal_count = of_splits(nodes$count),
    leaf_value = of_leaves(nodes$value),
    leaf_count = of_leaves(nodes$count)
  )
  if (!is.null(nodes$labels)) {
    labels <- replace(rep(NA_character_, nrow(table)), nodes$has_label, nodes$labels)
    data.table::set(table, j = "threshold_label", value = labels)
  }
  kept <- !is_leaf | nodes$depth > 0L
  table[kept]
}

#' Explain single predictions by their paths
#'
#' Credits each split's feature with the change in value from the split to the child that the row
#' takes. For SHAP values, use `predict(type = "contrib")`. The two spellings are one function.
#'
#' @param model An `lgb.Booster`.
#' @param data The features, in any form that [predict()][predict.leafwise.Booster] takes.
#' @param idxset The numbers of the rows to explain.
#' @inheritParams lgb.save
#' @return A list with a data.table for each row. It has `Feature` and `Contribution`, largest
#'   first, or for several classes `Feature`, `Class 0`, `Class 1` and so on.
#' @examples
#' model <- lightgbm(quakes[-4L], quakes$mag, nrounds = 20L)
#' lgb.interprete(model, quakes, 1:2)
#' @export
lgb.interprete <- function(model, data, idxset, num_iteration = NULL) {
  model <- as_booster(model)
  rows <- check_rows(idxset, NROW(data))
  leaves <- predict(model, data[rows, , drop = FALSE], "leaf", num_iteration = num_iteration)
  nodes <- tree_nodes(model, num_iteration)
  stride <- max(nodes$index, 0L) + 1
  key <- function(tree, index, is_leaf) (tree * stride + index) * 2 + is_leaf
  keys <- key(nodes$tree, nodes$index, is.na(nodes$feature))
  nodes$above <- match(key(nodes$tree, nodes$parent, FALSE), keys)
  ends <- array(match(key(col(leaves) - 1L, leaves, TRUE), keys), dim(leaves))
  counts <- booster_counts(model)
  outputs <- counts$outputs
  # Of a distribution's trees, only the mean's count.
  ends <- ends[, (seq_len(ncol(ends)) - 1L) %% counts$tree_outputs < outputs, drop = FALSE]
  names <- split_feature_names(model)
  lapply(seq_along(rows), function(row) path_contributions(nodes, ends[row, ], names, outputs))
}

#' @rdname lgb.interprete
#' @export
lgb.interpret <- lgb.interprete

# Climbs from the nodes numbered `at` to their roots, adding up each feature's steps.
path_contributions <- function(nodes, at, names, outputs) {
  passed <- list()
  while (length(at <- at[!is.na(nodes$above[at])]) > 0L) {
    passed[[length(passed) + 1L]] <- at
    at <- nodes$above[at]
  }
  passed <- as.integer(unlist(passed))
  above <- nodes$above[passed]
  steps <- matrix(0, length(passed), outputs)
  steps[cbind(seq_along(passed), nodes$tree[passed] %% outputs + 1L)] <-
    nodes$value[passed] - nodes$value[above]
  totals <- rowsum(steps, nodes$feature[above])
  features <- names[as.integer(rownames(totals))]
  colnames(totals) <- if (outputs == 1L) "Contribution" else paste("Class", seq_len(outputs) - 1L)
  table <- data.table::data.table(Feature = features, totals)
  if (outputs > 1L) {
    return(data.table::setkeyv(table, "Feature")[])
  }
  largest_first <- order(-abs(totals))
  table[largest_first]
}

#' Partial dependence
#'
#' The mean prediction over the rows of `data` when one or two features are set to each of a
#' range of values. `lgb.plot.dependence()` draws it: a curve for a number, dots for categories,
#' and a heat map for a pair.
#'
#' @param model An `lgb.Booster`.
#' @param data Typical rows, in any form that [predict()][predict.leafwise.Booster] takes.
#' @param features The names or positions of one or two features.
#' @param points The most values to try for each: quantiles, or the commonest categories. A plot
#'   takes 50 for a curve, and otherwise 20.
#' @param type `"response"` or `"raw"`.
#' @param output The class, target or quantile level to draw, by name or position. By default a
#'   curve shows all of them, and a heat map the first.
#' @return A data.table with a column for each feature and then one for each output.
#' @examples
#' model <- leafwise(mag ~ ., quakes, nrounds = 50L)
#' lgb.partial.dependence(model, quakes, "stations", points = 5L)
#' lgb.plot.dependence(model, quakes, "depth")
#' lgb.plot.dependence(model, quakes, c("long", "lat"))
#' @export
lgb.partial.dependence <- function(model, data, features, points = 50L, type = "response") {
  model <- as_booster(model)
  positions <- feature_positions(features, feature_names(model), "features")
  if (!length(positions) %in% 1:2) {
    fail("features must be one or two features")
  }
  request <- prediction_request(model, check_choice(type, c("response", "raw")))
  table <- model_input(model, data)$table
  found <- checked(.Call(
    wrap__predict_dependence, booster_handle(model), table, request, positions,
    check_whole(points, 2L)
  ))
  axes <- Map(function(axis, position) {
    kind <- checked(.Call(wrap__plot_time_kind, booster_handle(model), position))
    column <- if (table[[1L]] == "frame") .subset2(table[[2L]], feature_names(model)[position])
    labels <- axis$labels
    if (is.null(labels)) as_times(axis$values, kind, column) else factor(labels, labels)
  }, found$axes, positions)
  grid <- rev(expand.grid(rev(axes), KEEP.OUT.ATTRS = FALSE))
  means <- matrix(found$means, nrow(grid), byrow = TRUE)
  result <- data.table::data.table(grid, means)
  outputs <- if (ncol(means) == 1L) "prediction" else output_labels(model)
  data.table::setnames(result, c(feature_names(model)[positions], outputs))[]
}

output_labels <- function(booster) {
  output_names(booster) %||% paste("Output", seq_len(booster_counts(booster)$outputs))
}

# The engine holds dates and times as seconds. They take the class of `column`, or if that is text,
# the one for their kind of time.
as_times <- function(seconds, kind, column) {
  if (is.null(kind)) {
    seconds
  } else if (kind == "duration") {
    unit <- if (inherits(column, "difftime")) units(column) else "days"
    `units<-`(.difftime(seconds, "secs"), unit)
  } else if (inherits(column, "Date")) {
    .Date(seconds / 86400)
  } else {
    .POSIXct(seconds, if (inherits(column, "POSIXct")) attr(column, "tzone") else "UTC")
  }
}
