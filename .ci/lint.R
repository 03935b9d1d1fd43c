# Lints all R code in the repository, and fails on any finding.
folders <- c(".ci", "benchmarks", "examples", "r-package", "r-package/tools")
scripts <- list.files(folders, pattern = "[.]R$", full.names = TRUE)
findings <- c(list(lintr::lint_package("r-package")), lapply(scripts, lintr::lint))
for (found in findings) print(found)
quit(status = as.integer(sum(lengths(findings)) > 0L))
