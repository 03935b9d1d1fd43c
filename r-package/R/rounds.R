# The loop that lgb.train() and lgb.cv() share. R drives it, a round a call, so that callbacks,
# printing and Ctrl-C stay on R's thread.

# Sorts out the arguments that lgb.train() and lgb.cv() have in common.
plan_fit <- function(params, data, nrounds, obj, eval, verbose, early_stopping_rounds) {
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
    params <- with_defaults(params, objective = objective)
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
  plan <- read_params(
    unconstrained(params),
    c("num_iterations", "verbosity", "early_stopping_round", "boosting", "num_threads")
  )
  plan$voice <- new_voice(plan$verbosity)
  plan$voice(plan$warnings)
  if (overruled) {
    plan$voice("obj is ignored, because params names an objective too")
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

# The metrics of one booster on some of its sets: dataset names, metric names, values and
# directions.
evaluate_booster <- function(live, sets, custom_metrics) {
  data_names <- names <- values <- higher_better <- NULL
  for (set in sets) {
    scores <- evaluate_set(live, set, custom_metrics)
    data_names <- c(data_names, rep.int(names(live$sets)[set + 1L], length(scores[[1L]])))
    names <- c(names, scores[[1L]])
    values <- c(values, scores[[2L]])
    higher_better <- c(higher_better, scores[[3L]])
  }
  list(data_names = data_names, names = names, values = values, higher_better = higher_better)
}

# The same as the mean over folds, with the standard deviation as `errors`.
evaluate_folds <- function(lives, sets, custom_metrics, with_errors) {
  folds <- lapply(lives, evaluate_booster, sets, custom_metrics)
  average <- function(vectors) Reduce(`+`, vectors) / length(vectors)
  values <- lapply(folds, `[[`, "values")
  scores <- folds[[1L]]
  scores$values <- average(values)
  if (with_errors) {
    scores$errors <- sqrt(average(lapply(values, function(fold) (fold - scores$values)^2)))
  }
  scores
}

format_scores <- function(round, scores) {
  errors <- if (!is.null(scores$errors)) sprintf("+%g", scores$errors)
  parts <- paste0(scores$data_names, "'s ", scores$names, sprintf(":%g", scores$values), errors)
  paste0("[", round, "]:  ", paste(parts, collapse = "  "))
}

# Adds the scores of some more rounds to `record`, which is LightGBM's `record_evals`.
extend_record <- function(record, rounds, first_round) {
  if (length(rounds) == 0L) {
    return(record)
  }
  record$start_iter <- first_round
  layout <- rounds[[1L]]
  for (index in seq_along(layout$names)) {
    data_name <- layout$data_names[index]
    earlier <- record[[data_name]][[layout$names[index]]]
    series <- function(part) {
      if (is.null(layout[[part]])) list() else lapply(rounds, function(round) round[[part]][index])
    }
    record[[data_name]][[layout$names[index]]] <- list(
      eval = c(earlier[["eval"]], series("values")),
      eval_err = c(earlier[["eval_err"]], series("errors"))
    )
  }
  record
}

new_stopper <- function(plan, scores) {
  if (plan$early_stopping_round <= 0L) {
    return(NULL)
  }
  if (all(scores$data_names %in% plan$training_name)) {
    plan$voice("early stopping is off, because no validation set has a metric to watch")
    return(NULL)
  }
  if (plan$verbosity > 0L) {
    cat("Will train until there is no improvement in", plan$early_stopping_round, "rounds.\n")
  }
  layout <- scores[c("data_names", "names", "higher_better")]
  checked(.Call(wrap__stopper_new, unconstrained(plan$params), layout, plan$training_name))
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

call_after <- function(hooks, scores, record) {
  env <- hooks$env
  if (record && length(scores$values) > 0L) {
    model <- env$model
    model$record_evals <- extend_record(model$record_evals, list(scores), env$begin_iteration)
  }
  env$eval_list <- do.call(evaluation_list, unname(scores[1:4]))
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

# Boosts `boosters` (those of `model`) for the planned rounds. `evaluate()` gives a round's scores.
run_rounds <- function(model, boosters, plan, evaluate, callbacks, record, eval_freq) {
  first <- booster_counts(boosters[[1L]])$rounds + 1L
  last <- as.integer(min(first - 1 + plan$num_iterations, .Machine$integer.max))
  hooks <- new_hooks(callbacks, model, first, last)
  has_callbacks <- length(callbacks) > 0L
  print_scores <- new_printer(plan, eval_freq, first, last)
  boost <- new_stepper(boosters, plan)
  history <- list()
  recorded <- function() if (record) history
  stopper <- verdict <- NULL
  on.exit(model$record_evals <- extend_record(list(), recorded(), first))

  withCallingHandlers(
    for (round in seq.int(first, length.out = last - first + 1L)) {
      .External(c_check_interrupt)
      if (has_callbacks) call_before(hooks, round, boosters)
      boost()
      scores <- evaluate()
      if (length(scores$values) > 0L) {
        history[[round - first + 1L]] <- scores
        print_scores(round, scores)
      }
      if (has_callbacks) call_after(hooks, scores, record)
      if (round == first) stopper <- new_stopper(plan, scores)
      is_last <- round == last || has_callbacks && isTRUE(hooks$env$met_early_stop)
      if (!is.null(stopper)) {
        verdict <- checked(.Call(wrap__stopper_observe, stopper, round, scores$values, is_last))
      }
      if (is_last || !is.null(verdict)) break
    },
    interrupt = function(condition) session$interrupted <- model
  )

  if (is.null(verdict)) {
    pick_best_round(model, plan, recorded(), first)
  } else {
    stop_early(model, boosters, plan, verdict, history[[verdict$round - first + 1L]])
  }
  adopt_best_round(model, hooks$env)
}

# A function that boosts each booster by one round.
new_stepper <- function(boosters, plan) {
  states <- lapply(boosters, state_of)
  lives <- lapply(boosters, booster_live)
  objective <- plan$objective
  if (is.null(plan$pool)) {
    return(function() {
      for (fold in seq_along(lives)) boost_once(states[[fold]], lives[[fold]], objective)
    })
  }
  handles <- lapply(lives, `[[`, "handle")
  function() {
    for (state in states) mark_changed(state)
    warnings <- checked(.Call(wrap__pool_step, plan$pool, handles))
    if (length(warnings) > 0L) plan$voice(warnings)
  }
}

# A callback may name the best round itself.
adopt_best_round <- function(model, env) {
  if (env$best_iter > 0L) {
    model$best_iter <- env$best_iter
    model$best_score <- if (is.na(env$best_score)) model$best_score else env$best_score
  }
}

stop_early <- function(model, boosters, plan, verdict, best_scores) {
  for (booster in boosters) {
    checked(.Call(wrap__trainer_restore_best, booster_handle(booster), verdict$round))
    mark_changed(state_of(booster))
  }
  model$best_iter <- verdict$round
  model$best_score <- best_scores$values[verdict$deciding]
  if (plan$verbosity > 0L) {
    opening <- if (verdict$early) "Early stopping," else "Did not meet early stopping,"
    cat(opening, " best iteration is: ", format_scores(verdict$round, best_scores), "\n", sep = "")
  }
}

# With no early stopping, the first metric on the first validation set names the best round.
pick_best_round <- function(model, plan, history, first_round) {
  if (length(history) == 0L) {
    return()
  }
  index <- which(!history[[1L]]$data_names %in% plan$training_name)[1L]
  values <- vapply(history, function(scores) as.numeric(scores$values[index]), 0)
  if (all(is.na(values))) {
    return()
  }
  best <- which.max(if (history[[1L]]$higher_better[index]) values else -values)
  # DART rescales earlier trees, so only its last round predicts as it was scored.
  if (plan$boosting == "dart") {
    best <- length(values)
  }
  best_iter <- first_round - 1L + best
  if (inherits(model, "lgb.Booster")) {
    # Predictions stop at best_iter, and a round that found no split left no trees.
    best_iter <- checked(.Call(wrap__trainer_rounds_after, booster_handle(model), best_iter))
  }
  model$best_iter <- best_iter
  model$best_score <- values[best]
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
