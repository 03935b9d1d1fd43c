# Lints all R code in the repository, and fails on any finding.
scripts <- list.files(c(".ci", "benchmarks", "examples"), pattern = "[.]R$", full.names = TRUE)
findings <- c(list(lintr::lint_package("r-package")), lapply(scripts, lintr::lint))
for (found in findings) print(found)
quit(status = as.integer(sum(lengths(findings)) > 0L))
