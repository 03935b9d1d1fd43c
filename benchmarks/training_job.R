# The R half of training.py, which runs it: times one package on the rows in a folder, prints the
# seconds, and leaves the held-out predictions there.
#
#   Rscript benchmarks/training_job.R PACKAGE FOLDER

arguments <- commandArgs(trailingOnly = TRUE)
here <- dirname(sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
timed <- source(file.path(here, "harness.R"))$value
package <- asNamespace(arguments[1L])
path <- function(name) file.path(arguments[2L], name)
doubles <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)

job <- jsonlite::read_json(path("job.json"))
y <- doubles("y")
x <- matrix(doubles("x"), length(y), byrow = TRUE)
training <- timed(function() {
  package$lgb.train(job$params, package$lgb.Dataset(x, label = y), job$rounds)
}, budget = Inf, most = 2L)
held_out <- matrix(doubles("held_out"), ncol = ncol(x), byrow = TRUE)
writeBin(predict(training$result, held_out), path("predictions"))
cat(training$seconds)
