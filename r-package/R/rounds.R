# Steps the engine's session for lgb.train() and lgb.cv(), a round a call, so that callbacks,
# printing and Ctrl-C stay on R's thread.

# Sorts out the arguments that lgb.train() and lgb.cv() have in common.
plan_fit <- function(params, data, nrounds, obj, eval, verbose, early_stopping_rounds,
                     init_model) {
  params <- with_defaults(
    merge_params(dataset_params(state_of(data)$params), check_params(params)),
    num_iterations = check_whole(nrounds, 1L),
    verbosity = if (is.logical(verbose)) as.integer(verbose) else verbose,
    early_stopping_round = early_stopping_rounds
  )
  objective <- get_param(params, "objective") %||% obj
  overruled <- !is.null(obj) && !identical(objective, obj)
  if (is.function(objective)) {
    params <- merge_params(params, list(objective = "none"))
  } else {
    params <- with_inherited(with_defaults(params, objective = objective), init_model)
  }
  metrics <- as.list(c(eval))
  is_custom <- vapply(metrics, is.function, NA)
  if (!all(is_custom | vapply(metrics, is.character, NA))) {
    fail("eval must hold metric names and functions")
  }
  if (!all(is_custom)) {
    names <- unique(unlist(c(get_param(params, "metric"), metrics[!is_custom])))
    params <- merge_params(params, list(metric = as.list(names)))
  }
  wanted <- c("num_iterations", "verbosity", "early_stopping_round", "validation_fraction")
  plan <- read_params(unconstrained(params), wanted)
  plan$logger <- new_logger(plan$verbosity)
  plan$logger(plan$warnings)
  if (overruled) {
    plan$logger("obj is ignored, because params names an objective too")
  }
  if (!nrounds %in% c(100L, plan$num_iterations)) {
    name <- names(params)[canonical_names(params) == "num_iterations"][1L]
    template <- "%s=%.0f in params overrides nrounds=%.0f"
    plan$logger(sprintf(template, name, plan$num_iterations, nrounds))
  }
  plan$params <- params
  plan$objective <- if (is.function(objective)) objective
  plan$custom_metrics <- metrics[is_custom]
  plan
}

# The engine takes interaction constraints as positions, which are known only after binning.
unconstrained <- function(params) params[names(params) != "interaction_constraints"]

as_init_model <- function(init_model) {
  if (is_string(init_model)) {
    lgb.load(init_model)
  } else if (!is.null(init_model)) {
    as_booster(init_model)
  }
}

format_scores <- function(round, scores) {
  errors <- sprintf("+%g", scores$errors)
  parts <- paste0(scores$data_names, "'s ", scores$names, sprintf(":%g", scores$values), errors)
  paste0("[", round, "]:  ", paste(parts, collapse = "  "))
}

# Adds a round's scores to LightGBM's `record_evals`.
record_scores <- function(model, scores, first_round) {
  record <- .subset2(model, "record_evals")
  # With no second reference, R grows the lists in place.
  assign("record_evals", NULL, model)
  record$start_iter <- first_round
  for (index in seq_along(scores$names)) {
    data <- scores$data_names[index]
    metric <- scores$names[index]
    if (is.null(record[[data]][[metric]])) {
      record[[data]][[metric]] <- list(eval = list(), eval_err = list())
    }
    place <- length(record[[data]][[metric]]$eval) + 1L
    record[[data]][[metric]]$eval[[place]] <- scores$values[index]
    if (length(scores$errors) > 0L) {
      record[[data]][[metric]]$eval_err[[place]] <- scores$errors[index]
    }
  }
  assign("record_evals", record, model)
}

# The user's callbacks, sorted into those before and after a round, and the environment they share.
new_hooks <- function(callbacks, model, first_round, last_round) {
  callbacks <- c(callbacks)
  if (!all(vapply(callbacks, is.function, NA))) {
    fail("callbacks must be a list of functions")
  }
  is_early <- vapply(callbacks, function(f) isTRUE(attr(f, "is_pre_iteration")), NA)
  env <- list2env(list(
    model = model, iteration = NULL, begin_iteration = first_round, end_iteration = last_round,
    eval_list = list(), eval_err_list = list(), best_iter = -1L, best_score = NA,
    met_early_stop = FALSE
  ), parent = emptyenv())
  list(before = callbacks[is_early], after = callbacks[!is_early], env = env)
}

call_before <- function(hooks, round, boosters) {
  env <- hooks$env
  env$iteration <- round
  env$eval_list <- env$eval_err_list <- list()
  for (callback in hooks$before) callback(env)
  for (booster in boosters) sync_training_set(booster, booster_live(booster))
}

call_after <- function(hooks, scores) {
  env <- hooks$env
  env$eval_list <- evaluation_list(scores)
  env$eval_err_list <- as.list(scores$errors)
  for (callback in hooks$after) callback(env)
}

# A function that prints a round's scores if they are due.
new_printer <- function(plan, eval_freq, first_round, last_round) {
  prints <- check_whole(eval_freq) > 0L && plan$verbosity > 0L
  function(round, scores) {
    if (prints && ((round - 1L) %% eval_freq == 0L || round %in% c(first_round, last_round))) {
      cat(format_scores(round, scores), "\n")
    }
  }
}

# Boosts `boosters`, which are `model` or its folds. `on_finish` gets the session at the end.
run_rounds <- function(model, boosters, plan, callbacks, record, eval_freq, on_finish = identity) {
  first <- booster_counts(boosters[[1L]])$rounds + 1L
  last <- as.integer(min(first - 1 + plan$num_iterations, .Machine$integer.max))
  hooks <- new_hooks(callbacks, model, first, last)
  has_callbacks <- length(callbacks) > 0L
  print_scores <- new_printer(plan, eval_freq, first, last)
  fit <- checked(.Call(
    wrap__session_new, unconstrained(plan$params), lapply(boosters, booster_handle),
    list(plan$training_name %||% "", plan$scores_training_set), inherits(model, "lgb.CVBooster")
  ))
  on.exit(.Call(wrap__session_close, fit))
  next_step <- new_stepper(fit, boosters, plan)
  step <- NULL

  withCallingHandlers(
    for (round in seq.int(first, length.out = last - first + 1L)) {
      .External(c_check_interrupt)
      if (has_callbacks) call_before(hooks, round, boosters)
      step <- next_step()
      scores <- shown_scores(step$scores, plan)
      if (length(scores$values) > 0L) {
        if (record) record_scores(model, scores, first)
        print_scores(round, scores)
      }
      if (has_callbacks) call_after(hooks, scores)
      if (round == first) print_patience(fit, plan)
      if (!is.null(step$is_early) || isTRUE(hooks$env$met_early_stop)) break
    },
    interrupt = function(condition) session$interrupted <- model
  )
  keep_best_round(fit, model, boosters, plan, record, hooks$env, isTRUE(step$is_early))
  on_finish(fit)
}

# A function that runs one round of the session `fit`.
new_stepper <- function(fit, boosters, plan) {
  states <- lapply(boosters, state_of)
  lives <- lapply(boosters, booster_live)
  sets <- c(if (plan$scores_training_set) 0L, seq_len(length(lives[[1L]]$sets) - 1L))
  evaluate <- function(live) lapply(sets, evaluate_set, live, plan$custom_metrics)
  objective <- plan$objective
  is_built_in <- is.null(objective) && length(plan$custom_metrics) == 0L
  function() {
    gradients <- if (is.null(objective)) list() else lapply(lives, custom_gradients, objective)
    for (state in states) mark_changed(state)
    step <- if (is_built_in) {
      checked(.Call(wrap__session_step, fit))
    } else {
      checked(.Call(wrap__session_boost, fit, gradients))
      checked(.Call(wrap__session_record, fit, lapply(lives, evaluate)))
    }
    if (length(step$warnings) > 0L) plan$logger(step$warnings)
    step
  }
}

shown_scores <- function(scores, plan) {
  if (isFALSE(plan$shows_errors)) scores$errors <- numeric()
  scores
}

print_patience <- function(fit, plan) {
  if (plan$verbosity > 0L && !is.null(checked(.Call(wrap__session_best, fit, TRUE)))) {
    cat("Will train until there is no improvement in", plan$early_stopping_round, "rounds.\n")
  }
}

# The best round is the one that a callback names in `env`, or else early stopping's, or else the
# best by the first recorded metric.
keep_best_round <- function(fit, model, boosters, plan, record, env, is_early) {
  stopped <- checked(.Call(wrap__session_best, fit, TRUE))
  best <- stopped %||% if (record) checked(.Call(wrap__session_best, fit, FALSE))
  is_named <- env$best_iter > 0L
  round <- if (is_named) env$best_iter else best$round
  if (is.null(round)) {
    return()
  }
  model$best_iter <- round
  if (is_named && !is.na(env$best_score)) {
    best <- with_only_score(best, env$best_score)
  }
  model$best_score <- best$scores$values[best$deciding] %||% NA_real_
  if (!is.null(stopped)) {
    checked(.Call(wrap__session_finish, fit, round))
    for (booster in boosters) mark_changed(state_of(booster))
    if (plan$verbosity > 0L) {
      opening <- if (is_early) "Early stopping," else "Did not meet early stopping,"
      line <- format_scores(stopped$round, shown_scores(stopped$scores, plan))
      cat(opening, " best iteration is: ", line, "\n", sep = "")
    }
  }
  for (booster in boosters) {
    # Predictions stop at best_iter, and a round that found no split left no trees.
    booster$best_iter <- if (is_named || !is.null(stopped)) {
      round
    } else {
      checked(.Call(wrap__trainer_rounds_after, booster_handle(booster), round))
    }
  }
  if (!is.null(best) && inherits(model, "leafwise.Booster")) {
    scores <- best$scores[c("data_names", "names", "values")]
    rounds <- c(0L, model$best_iter)
    handle <- booster_handle(model)
    checked(.Call(wrap__booster_set_best_score, handle, rounds, scores, best$deciding))
    mark_changed(state_of(model))
  }
}

# A callback gives its score with no names, so it takes those of the deciding one.
with_only_score <- function(best, value) {
  scores <- list(
    data_names = best$scores$data_names[best$deciding] %||% "valid",
    names = best$scores$names[best$deciding] %||% "score", values = value
  )
  list(scores = scores, deciding = 1L)
}

#' The model of a fit that was interrupted
#'
#' Ctrl-C ends a fit after the round in progress. The rounds that were finished are kept here
#' until the next interrupted fit. Pass them as `init_model` to go on exactly where they ended.
#'
#' @return The `lgb.Booster` or `lgb.CVBooster`, or `NULL` if no fit was interrupted.
#' @examples
#' model <- tryCatch(
#'   lightgbm(iris[-1L], iris$Sepal.Length, nrounds = 20L),
#'   interrupt = function(condition) lgb.interrupted()
#' )
#' model$current_iter()
#' @export
lgb.interrupted <- function() session$interrupted
