# What the benchmarks in R share.

# The least seconds that `work` takes, and its result, as harness.py measures them.
timed <- function(work, budget, most = 7L) {
  seconds <- numeric()
  gc()
  while (length(seconds) == 0L || sum(seconds) < budget && length(seconds) < most) {
    start <- Sys.time()
    result <- work()
    seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = min(seconds), result = result)
}
