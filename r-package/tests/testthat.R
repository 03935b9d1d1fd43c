library(testthat)
library(leafwise)

setLGBMthreads(2L)
test_check("leafwise")
