counted <- function(count, noun) {
  paste0(format(count, big.mark = ",", scientific = FALSE), " ", noun, if (count != 1L) "s")
}

print_best_round <- function(model) {
  if (model$best_iter > 0L) {
    cat(sprintf("Best round: %d, which scored %g\n", as.integer(model$best_iter), model$best_score))
  }
}

#' Print, summarise or plot a model
#'
#' `print()` shows a model's size and objective. `summary()` adds its metrics, the size of its
#' trees and its most important features, and what [lgb.auto()] chose. `plot()` draws importance, or
#' the metrics of each round.
#'
#' @param x,object An `lgb.Booster`, such as a model from [leafwise()].
#' @param type `"importance"`, or `"learning"` for a model that was scored on a validation set.
#' @param ... For `plot()`, more arguments of [lgb.plot.importance()] or [lgb.plot.metric()].
#' @return The model, invisibly.
#' @examples
#' model <- leafwise(mag ~ ., quakes, nrounds = 50L, validation_fraction = 0.25)
#' summary(model)
#' plot(model)
#' plot(model, type = "learning")
#' @export
summary.leafwise.Booster <- function(object, ...) {
  print(object)
  if (!is.null(chosen <- auto_summary(object))) {
    cat("\n", chosen$text, "\n", sep = "")
  }
  round <- if (object$best_iter > 0L) object$best_iter else object$current_iter()
  scores <- recorded_scores(object)
  scores <- scores[scores$round == round, c("data", "metric", "value")]
  if (NROW(scores) > 0L) {
    cat("\nMetrics at round ", round, ":\n", sep = "")
    print(scores, row.names = FALSE, digits = 5L)
  }
  importance <- as.data.frame(lgb.importance(object))
  if (nrow(importance) > 0L) {
    nodes <- tree_nodes(object, NULL)
    leaves <- tabulate(nodes$tree[is.na(nodes$feature)] + 1L)
    cat(sprintf("\nLeaves in a tree: %.1f on average, at most %d", mean(leaves), max(leaves)))
    cat(sprintf("; depth at most %d\n", max(nodes$depth)))
    cat("\nImportance (", counted(nrow(importance), "feature"), " in use):\n", sep = "")
    print(utils::head(importance, 10L), row.names = FALSE, digits = 3L)
  }
  invisible(object)
}

#' @rdname summary.leafwise.Booster
#' @export
print.leafwise.Booster <- function(x, ...) {
  counts <- booster_counts(x)
  link <- booster_link(x)
  state <- state_of(x)
  outputs <- if (length(link$levels) > 1L) {
    paste("levels", toString(link$levels))
  } else if (counts$outputs > 1L) {
    has_classes <- link$multiclass || link$objective == "custom"
    paste(counts$outputs, if (has_classes) "classes" else "targets")
  }
  cat("leafwise Model (", counted(counts$trees, "tree"), ")\n", sep = "")
  cat("Objective: ", link$objective, sprintf(" (%s)", outputs), "\n", sep = "")
  cat("Fitted to dataset with ", counted(counts$features, "column"), "\n", sep = "")
  if (!is.null(state$design)) {
    features <- toString(names(state$design$features), width = 70L)
    cat("Response: ", deparse1(state$design$response), "\nFeatures: ", features, "\n", sep = "")
  }
  if (!is.null(state$classes)) {
    cat("Classes: ", toString(state$classes, width = 70L), "\n", sep = "")
  }
  print_best_round(x)
  invisible(x)
}

#' @rdname summary.leafwise.Booster
#' @export
plot.leafwise.Booster <- function(x, type = "importance", ...) {
  if (check_choice(type, c("importance", "learning")) == "importance") {
    lgb.plot.importance(lgb.importance(x), ...)
  } else {
    lgb.plot.metric(x, ...)
  }
  invisible(x)
}

# `record_evals` as a long table, or NULL.
recorded_scores <- function(model) {
  record <- model$record_evals
  tables <- list()
  for (data in setdiff(names(record), "start_iter")) {
    for (metric in names(record[[data]])) {
      value <- lgb.get.eval.result(model, data, metric)
      round <- record$start_iter - 1L + seq_along(value)
      sd <- lgb.get.eval.result(model, data, metric, is_err = TRUE)[seq_along(value)]
      tables[[length(tables) + 1L]] <- data.frame(data, metric, round, value, sd)
    }
  }
  do.call(rbind, tables)
}
