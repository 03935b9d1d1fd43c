first_device <- list(device_type = "gpu", gpu_platform_id = 0L, gpu_device_id = 0L)

test_that("an OpenCL device gives the CPU's model and best round", {
  skip_if(length(list.files("/etc/OpenCL/vendors")) == 0L, "there is no OpenCL driver")
  fit <- function(device) {
    params <- list(objective = "binary", learning_rate = 0.5, bagging_fraction = 0.8,
                   bagging_freq = 1L)
    lgb.train(c(params, device), training_set(base$binary), 50L, verbose = 0L,
              valids = list(valid = validation_set(base$binary)), early_stopping_rounds = 2L)
  }
  on_gpu <- fit(first_device)
  on_cpu <- fit(list())
  expect_identical(trees_of(on_gpu), trees_of(on_cpu))
  expect_identical(on_gpu$record_evals, on_cpu$record_evals)
  expect_lt(on_gpu$best_iter, 48L)
  expect_identical(predict(round_trip(on_gpu), base$x), predict(on_cpu, base$x))
})

test_that("a missing device and what it cannot train are errors", {
  expect_error(fit_on(params = list(device_type = "gpu", gpu_platform_id = 99L)), "OpenCL",
               class = "leafwise_device_error")
  expect_error(fit_on(params = c(first_device, boosting = "dart")), "boosting=dart.*on a GPU",
               class = "leafwise_parameter_error")
})
