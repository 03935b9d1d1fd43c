#' The parsnip engine
#'
#' Loading leafwise gives `parsnip::boost_tree()` the engine `"leafwise"`, for regression and
#' classification. parsnip calls this function; you need not. Other arguments of `set_engine()`
#' are parameters. Factors go in as they are, and case weights and sparse matrices work.
#'
#' @param x The features.
#' @param y The labels: numbers or a factor.
#' @param weights The weight of each row.
#' @param nrounds parsnip's `trees`.
#' @param mtry The number of features to try at each split, or their share if `counts` is `FALSE`.
#' @param bagging_fraction parsnip's `sample_size`: the share of rows for each tree.
#' @param early_stopping_rounds parsnip's `stop_iter`.
#' @param validation The share of rows to hold out for `stop_iter`.
#' @param counts Whether `mtry` is a count.
#' @param verbose As in [lgb.train()].
#' @param ... [Parameters][lgb.parameters]. `tree_depth`, `learn_rate`, `min_n` and `loss_reduction`
#'   arrive as `max_depth`, `learning_rate`, `min_data_in_leaf` and `min_gain_to_split`.
#' @return An `lgb.Booster`.
#' @examples
#' leafwise_boost_tree(iris[-5L], iris$Species, nrounds = 10L, mtry = 2L)
#'
#' if (requireNamespace("parsnip", quietly = TRUE)) {
#'   fitted <- parsnip::boost_tree("classification", trees = 20L) |>
#'     parsnip::set_engine("leafwise") |>
#'     parsnip::fit(Species ~ ., data = iris)
#'   predict(fitted, iris[c(1L, 150L), ], type = "prob")
#' }
#' @export
leafwise_boost_tree <- function(x, y, weights = NULL, nrounds = 100L, mtry = NULL,
                                bagging_fraction = NULL, early_stopping_rounds = NULL,
                                validation = 0.1, counts = TRUE, verbose = 0L, ...) {
  samples_rows <- isTRUE(bagging_fraction < 1)
  params <- with_defaults(
    check_params(list(...)),
    feature_fraction_bynode = if (!is.null(mtry)) min(mtry / if (counts) ncol(x) else 1, 1),
    bagging_fraction = bagging_fraction,
    bagging_freq = if (samples_rows) 1L
  )
  holds_out <- isTRUE(validation > 0) && (!missing(validation) || !is.null(early_stopping_rounds))
  lightgbm(
    x, y,
    weights = if (!is.null(weights)) as.numeric(weights), params = params, nrounds = nrounds,
    verbose = verbose, early_stopping_rounds = early_stopping_rounds,
    validation_fraction = if (holds_out) validation, reset_data = TRUE
  )
}

parsnip_arguments <- c(
  trees = "nrounds", tree_depth = "max_depth", learn_rate = "learning_rate", mtry = "mtry",
  min_n = "min_data_in_leaf", loss_reduction = "min_gain_to_split",
  sample_size = "bagging_fraction", stop_iter = "early_stopping_rounds"
)

register_parsnip_engine <- function() {
  if ("leafwise" %in% parsnip::get_from_env("boost_tree")$engine) {
    return(invisible())
  }
  for (mode in c("regression", "classification")) {
    parsnip::set_model_engine("boost_tree", mode, "leafwise")
    parsnip::set_dependency("boost_tree", "leafwise", "leafwise", mode)
    parsnip::set_fit("boost_tree", mode, "leafwise", list(
      interface = "data.frame", protect = c("x", "y", "weights"),
      func = c(pkg = "leafwise", fun = "leafwise_boost_tree"), defaults = list()
    ))
    parsnip::set_encoding("boost_tree", mode, "leafwise", list(
      predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE,
      allow_sparse_x = TRUE
    ))
    register_parsnip_prediction(mode, "raw", NULL)
  }
  register_parsnip_prediction("regression", "numeric", "response")
  register_parsnip_prediction("classification", "class", "class")
  register_parsnip_prediction("classification", "prob", "prob", function(result, object) {
    as.data.frame(result)
  })
  for (name in names(parsnip_arguments)) {
    parsnip::set_model_arg(
      "boost_tree", "leafwise", name, parsnip_arguments[[name]],
      func = list(pkg = "dials", fun = if (name == "sample_size") "sample_prop" else name),
      has_submodel = name == "trees"
    )
  }
}

register_parsnip_prediction <- function(mode, type, our_type, post = NULL) {
  arguments <- c(list(object = quote(object$fit), newdata = quote(new_data)), type = our_type)
  value <- list(pre = NULL, post = post, func = c(fun = "predict"), args = arguments)
  parsnip::set_pred("boost_tree", mode, "leafwise", type, value)
}

# Lets tune try every number of trees on one fit.
#' @rawNamespace S3method(parsnip::multi_predict, "_leafwise.Booster")
multi_predict._leafwise.Booster <- function(object, new_data, type = NULL, trees = NULL, ...) {
  type <- type %||% if (object$spec$mode == "classification") "class" else "numeric"
  check_choice(type, c("numeric", "class", "prob"))
  best <- object$fit$best_iter
  trees <- sort(trees %||% object$fit$current_iter())
  new_data <- parsnip::prepare_data(object, new_data)
  stages <- lapply(trees, function(count) {
    rounds <- if (best > 0L) min(count, best) else count
    our_type <- if (type == "numeric") "response" else type
    values <- predict(object$fit, new_data, our_type, num_iteration = rounds)
    columns <- data.frame(values, row.names = NULL)
    names(columns) <- switch(type,
      numeric = ".pred",
      class = ".pred_class",
      prob = paste0(".pred_", colnames(values))
    )
    cbind(trees = count, columns)
  })
  rows <- rep(seq_len(nrow(new_data)), length(trees))
  tibble::tibble(.pred = unname(split(tibble::as_tibble(do.call(rbind, stages)), rows)))
}
