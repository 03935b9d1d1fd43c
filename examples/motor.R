# Prices motor insurance: claim frequency with exposure, calibration, reasons, drift and an export.
#
#   Rscript examples/motor.R [FILE] [--output FOLDER]
#
# FILE holds freMTPL2freq, French motor third-party liability policies from Christophe Dutang and
# Arthur Charpentier's CASdatasets, as .csv or, with the package nanoparquet, as .parquet. With no
# file, the script makes up synthetic policies with the same columns.
# motor.py gives the same models.

library(leafwise)

labels <- c("Area", "VehBrand", "VehGas", "Region")
features <- c("VehPower", "VehAge", "DrivAge", "BonusMalus", "Density", labels)
# The data has no amounts, so every claim is taken to cost this many euros.
claim_cost <- 2000
params <- list(
  num_leaves = 15L,
  min_data_in_leaf = 200L,
  # A worse record, or a busier town, must never lower the price.
  monotone_constraints = c(BonusMalus = 1L, Density = 1L),
  early_stopping_rounds = 10L,
  verbosity = 0L
)

synthetic_policies <- function(count = 30000L) {
  ids <- seq_len(count)
  # Whole numbers below `levels`, by arithmetic that Python repeats exactly.
  draw <- function(stream, levels) {
    state <- ids * 48271 + stream
    for (step in 1:3) {
      state <- ((state %% 67108859)^2 + stream) %% 67108859
    }
    state %% levels
  }
  area <- draw(1, 6)
  age <- 18 + draw(2, 35) + draw(3, 35)
  bonus <- pmax(50, 90 - age + draw(4, 60))
  exposure <- (1 + draw(5, 100)) / 100
  rate <- bonus * bonus / 1e5 * (1 + area / 5) * (1 + (age < 28))
  chance <- draw(6, 1e5) / 1e5 / (rate * exposure)
  data.frame(
    IDpol = ids,
    ClaimNb = (chance < 1) + (chance < 0.05),
    Exposure = exposure,
    Area = LETTERS[1 + area],
    VehPower = 4 + draw(7, 10),
    VehAge = draw(8, 20),
    DrivAge = age,
    BonusMalus = bonus,
    VehBrand = paste0("B", 1 + draw(9, 11)),
    VehGas = c("Diesel", "Regular")[1 + draw(10, 2)],
    Density = (10 + draw(11, 30)) * 3^area,
    Region = paste0("R", 11 + draw(12, 22))
  )
}

read_policies <- function(file) {
  if (!endsWith(file, ".parquet")) {
    return(data.table::fread(file = file, data.table = FALSE))
  }
  if (!requireNamespace("nanoparquet", quietly = TRUE)) {
    stop("to read Parquet, run install.packages(\"nanoparquet\"); or give a .csv", call. = FALSE)
  }
  as.data.frame(nanoparquet::read_parquet(file))
}

# Caps the counts and exposures that are likely to be errors, and adds the offset.
prepare <- function(raw) {
  lacking <- setdiff(c("IDpol", "ClaimNb", "Exposure", features), names(raw))
  if (length(lacking) > 0L) {
    stop("the policies lack the columns ", toString(lacking), call. = FALSE)
  }
  raw[labels] <- lapply(raw[labels], as.character)
  raw$claims <- pmin(raw$ClaimNb, 4)
  raw$claimed <- as.integer(raw$ClaimNb > 0)
  raw$offset <- log(pmin(pmax(round(raw$Exposure * 365), 1), 365) / 365)
  raw
}

fit <- function(label, train, valid, ...) {
  dataset <- function(rows) {
    lgb.Dataset(rows[c(features, label, "offset")], label = label, init_score = "offset")
  }
  lgb.train(c(params, list(...)), dataset(train), 300L, list(valid_0 = dataset(valid)))
}

arguments <- commandArgs(trailingOnly = TRUE)
output <- "."
if (!is.na(flag <- match("--output", arguments))) {
  output <- arguments[flag + 1L]
  arguments <- arguments[-c(flag, flag + 1L)]
}
if (is.na(output) || length(arguments) > 1L) {
  stop("usage: Rscript motor.R [FILE] [--output FOLDER]", call. = FALSE)
}
if (length(arguments) == 1L) {
  policies <- prepare(read_policies(arguments))
} else {
  cat("No file given: the policies are synthetic, and so is every figure below.\n")
  policies <- prepare(synthetic_policies())
}
part <- (seq_len(nrow(policies)) - 1L) %% 10L
train <- policies[part < 6L, ]
valid <- policies[part == 6L, ]
held_out <- policies[part %in% 7:8, ]
new <- policies[part == 9L, ]

# With the log of the exposure as an offset, the trees learn the claims in a year.
frequency <- fit("claims", train, valid, objective = "poisson")
expected <- predict(frequency, new, init_score = "offset")
cat(sprintf("Actual over expected claims: %.3f\n", sum(new$claims) / sum(expected)))

# One calibration gives intervals at any coverage.
lgb.calibrate(frequency, held_out, "claims", init_score = "offset")
for (coverage in c(0.97, 0.995)) {
  ends <- predict(frequency, new, type = "interval", coverage = coverage, init_score = "offset")
  within <- mean(new$claims <= ends[, "upper"])
  cat(sprintf("Share within the %g interval: %.3f\n", coverage, within))
}

# Class weights inflate the chance of a claim, and calibration brings it back.
chance <- fit("claimed", train, valid, objective = "binary", is_unbalance = TRUE, metric = "auc")
before <- mean(predict(chance, new, init_score = "offset"))
lgb.calibrate(chance, held_out, "claimed", init_score = "offset")
after <- mean(predict(chance, new, init_score = "offset"))
cat(sprintf(
  "Chance of a claim: weighted %.3f, calibrated %.3f, actual %.3f\n",
  before, after, mean(new$claimed)
))

# A contribution is on the log scale, so its exponential is a factor on the price.
prices <- data.frame(IDpol = new$IDpol, price = claim_cost * predict(frequency, new))
dearest <- order(-prices$price)[1:3]
reasons <- lgb.explain(frequency, new[dearest, ], top = 3L)
reasons$factor <- exp(reasons$contribution)
cat("\nThe dearest policies for a year, and why:\n")
print(prices[dearest, ], row.names = FALSE)
print(reasons, row.names = FALSE)

campaign <- new[new$DrivAge < 35, ]
campaign$VehBrand[campaign$VehBrand == "B2"] <- "B99"
cat(sprintf("\nLargest PSI among new policies: %.3f\n", max(lgb.drift(frequency, new)$psi)))
cat("After a campaign for young drivers, and with a new brand:\n")
print(lgb.drift(frequency, campaign), digits = 3L, row.names = FALSE)

dir.create(output, showWarnings = FALSE, recursive = TRUE)
data.table::fwrite(prices, file.path(output, "prices.csv"))
lgb.save(frequency, file.path(output, "frequency.txt"))
lgb.save(chance, file.path(output, "chance.txt"))
lgb.export(frequency, file.path(output, "frequency.sql"), table = "policies", dialect = "sqlite")
cat(sprintf("\nWrote prices.csv, both models and frequency.sql to %s\n", output))
