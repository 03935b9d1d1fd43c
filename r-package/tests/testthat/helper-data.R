# 600 rows of three normal columns, with y = 3 a + b + noise.
base <- local({
  set.seed(1L)
  x <- matrix(rnorm(1800L), 600L, dimnames = list(NULL, c("a", "b", "c")))
  y <- 3 * x[, "a"] + x[, "b"] + rnorm(600L)
  list(x = x, y = y, binary = as.integer(y > 0), classes = findInterval(y, c(-1.5, 1.5)))
})

training_set <- function(label = base$y, ...) {
  lgb.Dataset(base$x[1:400, ], label = label[1:400], ...)
}

validation_set <- function(label = base$y, ...) {
  lgb.Dataset(base$x[401:600, ], label = label[401:600], ...)
}

fit_on <- function(data = base$x, label = base$y, params = list(), nrounds = 10L, ...) {
  lgb.train(params, lgb.Dataset(data, label = label), nrounds, verbose = 0L, ...)
}

cross_validate <- function(label = base$y, params = list(), ...) {
  lgb.cv(params, lgb.Dataset(base$x, label = label), verbose = 0L, ...)
}

trees_of <- function(model) lgb.model.dt.tree(model, num_iteration = -1L)

round_trip <- function(object) unserialize(serialize(object, NULL))

# Runs `code` on a device that writes nothing, and gives the text that it drew.
drawn_text <- function(code) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  grDevices::dev.control("enable")
  force(code)
  calls <- lapply(grDevices::recordPlot()[[1L]], function(call) as.list(call[[2L]])[-1L])
  unname(rapply(calls, identity, "character", how = "unlist"))
}

sampled <- list(bagging_fraction = 0.6, bagging_freq = 3L, feature_fraction = 0.7)

# Starts an endless fit in another process, and sends it `signal` after its seventh snapshot.
signal_fit <- function(signal, file) {
  params <- c(sampled, snapshot_freq = 1L, output_model = file)
  job <- parallel::mcparallel(
    tryCatch(fit_on(params = params, nrounds = 1e6L), interrupt = function(stop) lgb.interrupted())
  )
  while (!file.exists(paste0(file, ".snapshot_iter_7"))) {
    stopifnot(is.null(parallel::mccollect(job, wait = FALSE, timeout = 0.002)))
  }
  tools::pskill(job$pid, signal)
  parallel::mccollect(job)[[1L]]
}

expect_resumes <- function(start, rounds) {
  resumed <- fit_on(params = sampled, nrounds = 5L, init_model = start)
  whole <- fit_on(params = sampled, nrounds = rounds + 5L)
  testthat::expect_identical(trees_of(resumed), trees_of(whole))
}
