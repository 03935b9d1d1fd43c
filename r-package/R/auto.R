#' Fit a model with no tuning
#'
#' Cross-validation chooses the learning rate, the rounds, the encoding and a small blend.
#' [summary()][summary.leafwise.Booster] says what was chosen. Call it as `lgb.auto(data, label)`
#' or as `lgb.auto(formula, data)`.
#'
#' `label`, `weights`, `init_score`, `groups` and `time` may each be the name of a data frame's
#' column. That column is then no feature, unless it is `time` or the formula names it.
#'
#' A long fit shows a progress bar in a terminal or an interactive session. Ctrl-C ends the fit
#' with a warning, and returns the best model so far. Without a `time_limit`, the same data and
#' parameters give the same model, here and in Python.
#'
#' @param data The features, in any form that [lgb.Dataset()] takes, or a dataset, which is left
#'   as it is. With a formula, a data frame.
#' @param label The target of each row. A factor, text and logical values are classes, and so are
#'   numbers that are all 0 or 1. Other numbers make a regression, unless `objective` is given.
#' @param ... [Parameters][lgb.parameters] that stay as they are set, such as `objective`, `metric`,
#'   `seed` or `monotone_constraints`.
#' @param formula A formula as in [leafwise()], which takes the place of `label`.
#' @param weights The weight of each row.
#' @param init_score The raw score that each row starts from. A formula takes `offset()` instead.
#' @param groups Each row's group, such as its customer. A group's rows are held out together.
#' @param time Each row's date or time. Models are then compared on later rows than they saw.
#' @param folds A list with the held-out rows of each fold, as in [lgb.cv()].
#' @param effort `"quick"`, `"standard"` or `"best"`.
#' @param time_limit The seconds after which the fit ends with the best model so far.
#' @param params More parameters, as a named list.
#' @param verbose Below 1 there is no progress bar, and below 0 no warning.
#' @return An `lgb.Booster`, whose `best_score` is the held-out score. From a formula, it is a
#'   `leafwise.Model` too.
#' @examples
#' model <- lgb.auto(Species ~ ., iris, effort = "quick", num_threads = 2L)
#' summary(model)
#' predict(model, iris[c(1L, 51L, 101L), ])
#'
#' model <- lgb.auto(ChickWeight, "weight", groups = "Chick", effort = "quick", num_threads = 2L)
#' model$best_score
#' @export
lgb.auto <- function(data, label = NULL, ..., formula = NULL, weights = NULL, init_score = NULL,
                     groups = NULL, time = NULL, folds = NULL, effort = "standard",
                     time_limit = NULL, params = list(), verbose = 1L) {
  started <- elapsed_seconds()
  check_choice(effort, c("quick", "standard", "best"))
  if (!is.null(time_limit) && !(is_number(time_limit) && time_limit > 0)) {
    fail("time_limit must be a positive number of seconds")
  }
  fields <- list(
    label = label, weights = weights, init_score = init_score, groups = groups, time = time
  )
  if (inherits(data, "formula") || inherits(label, "formula")) {
    formula <- if (inherits(data, "formula")) data else label
    data <- if (inherits(data, "formula")) label else data
    fields["label"] <- list(NULL)
  }
  named <- take_named_columns(data, fields, all.vars(formula))
  params <- merge_params(check_params(params), check_params(list(...)))
  data <- auto_dataset(named$data, formula, named$fields)
  params <- auto_params(data, with_defaults(params, verbosity = as.integer(verbose)))

  settings <- read_params(unconstrained(params), "verbosity")
  logger <- new_logger(settings$verbosity)
  added <- checked(.Call(wrap__auto_dataset_params, unconstrained(params)))
  construct_dataset(data, c(params, added), logger)
  # Whether a parameter has an effect depends on the objective, and that on the labels.
  objective <- checked(.Call(wrap__auto_objective, dataset_handle(data)))
  completed <- with_defaults(params, objective = objective)
  logger(read_params(unconstrained(completed), "verbosity")$warnings)
  held_out <- auto_held_out(data, named$fields$groups, named$fields$time, folds)
  # Reading and binning count too. The engine always fits something, however little is left.
  time_left <- if (!is.null(time_limit)) max(time_limit - (elapsed_seconds() - started), 1e-9)
  bar <- new_progress_bar(settings$verbosity > 0L && (interactive() || isatty(stderr())))
  on.exit(bar$erase())
  fit <- checked(.Call(
    wrap__auto_fit, dataset_handle(data), resolve_constraints(params, dataset_get_colnames(data)),
    list(effort, time_left, as.character(state_of(data)$classes)), held_out, bar$report
  ))
  bar$erase()
  logger(fit$warnings)
  if (fit$is_interrupted) {
    warn("the fit was interrupted, so this is the best model so far")
  }
  booster <- new_booster(fit$handle, booster_params(params, fit$handle))
  name_outputs(booster, data, NULL)
  booster$best_score <- auto_summary(booster)$score
  booster
}

auto_summary <- function(booster) checked(.Call(wrap__auto_summary, booster_handle(booster)))

# A dataset that is free to be binned for the automatic mode.
auto_dataset <- function(data, formula, fields) {
  label <- fields$label
  if (!is.null(formula)) {
    if (!is.data.frame(data) || !is.null(label %||% fields$init_score)) {
      fail("a formula needs a data frame, and takes the place of label and init_score")
    }
    design <- new_design(formula, data)
    dataset <- design_dataset(design, data, NULL, fields$weights)
    is_survival <- inherits(design_value(design, design$response, data), "Surv")
    return(if (is_survival) dataset$update_params(list(objective = "cox")) else dataset)
  }
  if (is_dataset(data)) {
    if (!is.null(label %||% fields$weights %||% fields$init_score)) {
      fail("data is a dataset, so set its label, weights and init_score in lgb.Dataset()")
    }
    return(copy_dataset(data))
  }
  if (is.null(label) && !is_string(data)) {
    fail("label is missing: give the labels, or the name of their column")
  }
  if (is.logical(label) && is.null(dim(label))) {
    label <- factor(label, c(FALSE, TRUE))
  }
  labelled_dataset(data, label, weight = fields$weights, init_score = fields$init_score)
}

copy_dataset <- function(dataset) {
  state <- as.list(state_of(dataset))
  state$parent <- if (!is.null(state$parent)) copy_dataset(state$parent)
  do.call(new_dataset, state, quote = TRUE)
}

# The dataset's parameters and the user's, with an objective for the classes if there are any.
auto_params <- function(data, params) {
  params <- merge_params(state_of(data)$params, params)
  if (any(vapply(params, is.function, NA))) {
    fail("the automatic mode takes objectives and metrics by name; use lgb.train()")
  }
  if (!is.null(categorical <- get_param(params, "categorical_feature"))) {
    dataset_set_categorical(data, categorical)
    params <- params[canonical_names(params) != "categorical_feature"]
  }
  classes <- state_of(data)$classes
  if (is.null(classes)) params else with_objective(params, NULL, classes, NULL)
}

# The groups, the times and the folds, as the engine takes them.
auto_held_out <- function(data, groups, time, folds) {
  if (sum(!vapply(list(groups, time, folds), is.null, NA)) > 1L) {
    fail("groups, time and folds each choose the held-out rows: give only one")
  }
  if (!is.null(groups)) {
    groups <- match(groups, unique(groups[!is.na(groups)]))
  }
  if (!is.null(time)) {
    if (!is.numeric(time) && !inherits(time, c("Date", "POSIXt", "difftime"))) {
      fail("time must hold numbers, dates or times, not ", quoted(class(time)), kind = "data")
    }
    time <- as.double(time)
  }
  if (!is.null(folds)) {
    folds <- lapply(check_folds(folds, data), function(rows) list(seq_len(nrow(data))[-rows], rows))
  }
  list(groups, time, folds)
}

elapsed_seconds <- function() proc.time()[["elapsed"]]

# The engine calls `report`, which draws a bar once the fit has proved long, and gives FALSE after
# Ctrl-C.
new_progress_bar <- function(is_wanted, delay = 2) {
  started <- elapsed_seconds()
  due <- if (is_wanted) started + delay else Inf
  width <- 0L
  draw <- function(fraction, task) {
    now <- elapsed_seconds()
    due <<- now + 0.2
    left <- round((now - started) * (1 - fraction) / fraction)
    bar <- substr(paste0(strrep("#", 20L * fraction), strrep("-", 20L)), 1L, 20L)
    line <- sprintf("[%s] %s, %.0f:%02.0f left", bar, task, left %/% 60, left %% 60)
    line <- strtrim(line, getOption("width") - 1L)
    cat("\r", formatC(line, width = -width), sep = "", file = stderr())
    width <<- nchar(line)
  }
  report <- function(fraction, task) {
    tryCatch(
      {
        .External(c_check_interrupt)
        if (fraction > 0 && elapsed_seconds() >= due) draw(fraction, task)
        TRUE
      },
      interrupt = function(condition) FALSE
    )
  }
  erase <- function() {
    if (width > 0L) cat("\r", strrep(" ", width), "\r", sep = "", file = stderr())
    width <<- 0L
  }
  list(report = report, erase = erase)
}
