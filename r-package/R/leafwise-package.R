#' Fast gradient-boosted trees
#'
#' Write `library(leafwise)` in place of `library(lightgbm)` and keep the rest of the script.
#'
#' * [lgb.auto()] fits a model with no tuning.
#' * [leafwise()] fits a model from a formula.
#' * [lightgbm()] fits one from features and labels.
#' * [lgb.Dataset()], [lgb.train()] and [lgb.cv()] give full control.
#' * [lgb.parameters] lists the parameters that all of those take.
#' * [predict()][predict.leafwise.Booster] gives responses, classes, leaves and SHAP values.
#'
#' @section Conditions:
#' Errors have the class `leafwise_error`, and one of `leafwise_parameter_error`,
#' `leafwise_data_error`, `leafwise_model_error`, `leafwise_file_error`, `leafwise_memory_error`,
#' `leafwise_device_error` and `leafwise_internal_error`. Warnings have the class
#' `leafwise_warning`.
#'
#' @useDynLib leafwise, .registration = TRUE
#' @importFrom stats predict
#' @importFrom utils .DollarNames
#' @aliases leafwise-package NULL
#' @keywords internal
"_PACKAGE"

# Lets `[` on a data.table mean here what it means to users.
.datatable.aware <- TRUE

# What the package remembers during a session.
session <- new.env(parent = emptyenv())
session$native_bytes <- c(quick = 0, full = 0)

.onLoad <- function(libname, pkgname) {
  if (isNamespaceLoaded("parsnip")) {
    register_parsnip_engine()
  }
  setHook(packageEvent("parsnip", "onLoad"), function(...) register_parsnip_engine())
}
