# Errors, warnings and checks of arguments.

fail <- function(..., kind = "parameter") {
  classes <- c(sprintf("leafwise_%s_error", kind), "leafwise_error")
  stop(errorCondition(paste0(...), class = classes))
}

warn <- function(...) {
  warning(warningCondition(paste0(...), class = "leafwise_warning"))
}

# The answer of a native routine, unless it is a failure.
checked <- function(answer) {
  if (is.object(answer) && inherits(answer, "leafwise_failure")) {
    # The routine may have given up because of Ctrl-C.
    .External(c_check_interrupt)
    fail(answer[[2L]], kind = answer[[1L]])
  }
  answer
}

# A function that gives each of one fit's warnings once, and none if `verbosity` is negative.
new_logger <- function(verbosity) {
  force(verbosity)
  said <- character()
  function(messages) {
    if (verbosity >= 0L) {
      for (message in setdiff(messages, said)) {
        said <<- c(said, message)
        warn(message)
      }
    }
  }
}

`%||%` <- function(value, fallback) if (is.null(value)) fallback else value

is_string <- function(value) is.character(value) && length(value) == 1L && !is.na(value)

is_number <- function(value) is.numeric(value) && length(value) == 1L && is.finite(value)

quoted <- function(names) toString(sQuote(names, FALSE), width = 200L)

check_whole <- function(value, least = -Inf, name = substitute(value)) {
  if (!is_number(value) || value != round(value) || value < least) {
    fail(name, " must be a whole number", if (is.finite(least)) paste(" of at least", least))
  }
  value
}

check_choice <- function(value, choices, name = substitute(value)) {
  if (!is_string(value) || !value %in% choices) {
    fail(name, " must be one of ", quoted(choices))
  }
  value
}

check_path <- function(value, name = substitute(value)) {
  if (!is_string(value) || !nzchar(value)) {
    fail(name, " must be a single file name")
  }
  path.expand(value)
}

check_rows <- function(rows, num_rows, name = substitute(rows)) {
  if (!is.numeric(rows) || anyNA(rows) || any(rows < 1L | rows > num_rows | rows != round(rows))) {
    fail(name, " must hold whole numbers from 1 to ", num_rows)
  }
  as.integer(rows)
}
