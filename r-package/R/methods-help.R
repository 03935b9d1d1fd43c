#' The methods of a model
#'
#' What `model$` offers, for a model from [lgb.train()] or [lgb.load()]. A method that names no
#' result returns the model, invisibly.
#'
#' @section Size and bounds:
#' * `current_iter()`, `num_iter()`: The number of rounds.
#' * `num_trees()`, `num_trees_per_iter()`: The number of trees, in all and in a round.
#' * `lower_bound()`, `upper_bound()`: The sum of each tree's smallest or largest leaf value.
#'
#' @section Predicting and saving:
#' * `predict(data, start_iteration, num_iteration, rawscore, predleaf, predcontrib, header,
#'   params)`: What [predict()][predict.leafwise.Booster] gives. The three flags stand for its
#'   types `"raw"`, `"leaf"` and `"contrib"`.
#' * `save_model(filename, num_iteration, feature_importance_type, start_iteration)`: As
#'   [lgb.save()]. The file lists split counts if `feature_importance_type` is 0, and gains if 1.
#' * `save_model_to_string(num_iteration, feature_importance_type, as_char, start_iteration)`: The
#'   same text, as a string or, unless `as_char`, as raw bytes.
#' * `dump_model(num_iteration, feature_importance_type, start_iteration)`: The model as JSON.
#' * `save_raw()`, `drop_raw()`, `restore_handle()`: See [lgb.restore_handle()].
#' * `check_null_handle()`: Whether the model has yet to be rebuilt after [readRDS()].
#' * `configure_fast_predict(...)`: It has no effect.
#'
#' @section Training round by round:
#' These need the datasets, which `reset_data = TRUE` and saving let go of.
#' * `update(train_set, fobj)`: Boosts one round, on other data if `train_set` is given, and with
#'   `fobj` as the `obj` of [lgb.train()].
#' * `rollback_one_iter()`: Undoes the last round.
#' * `reset_parameter(params)`: Changes [parameters][lgb.parameters] for the rounds to come.
#' * `add_valid(data, name)`: Adds a validation set, whose scores carry `name`.
#' * `set_train_data_name(name)`: Names the training set.
#' * `eval(data, name, feval)`, `eval_train(feval)`, `eval_valid(feval)`: The scores on one dataset,
#'   the training set or all validation sets, as lists of `data_name`, `name`, `value` and
#'   `higher_better`. `feval` is a custom metric, as in the `eval` of [lgb.train()].
#' @name lgb.Booster
NULL

#' The methods of a dataset
#'
#' What `dataset$` offers, for a dataset from [lgb.Dataset()]. A method that names no result changes
#' the dataset in place and returns it, invisibly.
#'
#' * `construct()`, `save_binary(fname)`: See [lgb.Dataset.construct()].
#' * `create_valid(data, label, weight, group, init_score, params)`: A validation set, as from
#'   [lgb.Dataset.create.valid()].
#' * `slice(idxset)`: A dataset of the rows with these numbers.
#' * `dim()`: The numbers of rows and of features.
#' * `get_colnames()`, `set_colnames(colnames)`: Gives or sets the features' names.
#' * `get_field(field_name)`, `set_field(field_name, data)`: See [get_field()].
#' * `get_feature_num_bin(feature)`: The number of bins of a feature, by name or position.
#' * `get_params()`, `update_params(params)`: Gives or changes the [parameters][lgb.parameters] that
#'   shape the bins.
#' * `set_categorical_feature(categorical_feature)`, `set_reference(reference)`: Sets that argument
#'   of [lgb.Dataset()].
#' @name lgb.Dataset-methods
NULL
