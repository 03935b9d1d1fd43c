"""Descriptions of the arguments and results that several functions have in common.

Each group applies to the items whose keys, such as `_forest.Forest.predict`, match one of its
patterns. The first group that has a name decides. A name like `-> Self` stands for a result.
"""

from . import table

_CLASSES = ("Model", "Regressor", "Classifier", "Ranker")
_ESTIMATORS = " ".join(f"{module}.*{kind}" for module in ("sklearn", "dask") for kind in _CLASSES)
_XGBOOST_ESTIMATORS = " ".join(f"xgboost.*.*XGB*{kind}" for kind in _CLASSES)
# The items that choose the parameters that they are not given.
AUTOMATIC = "_auto.auto sklearn._auto.*"
# The items whose other arguments are described by the parameter table.
TAKE_PARAMETERS = f"{_ESTIMATORS} {_XGBOOST_ESTIMATORS} _auto.auto"

_TABLES = "a NumPy array, a SciPy sparse matrix, or a pandas, polars or Arrow frame"
_ON_DASK = "A Dask array or data frame."
_NO_EFFECT = "It is accepted, and has no effect."
_WEIGHT = "How much each row counts. None counts all alike."
_GROUP = "For ranking, the number of rows in each query, in row order."
_SEED = "A seed, or a NumPy generator to draw one from. None means a fixed seed."
_THREADS = "Threads. None and -1 take all that the process may use, and -2 spares one."
_CLIENT = "The `distributed.Client` whose workers train. None means the current one."
_BY_SET = "A list with the `{}` of each evaluation set."


def _objectives() -> str:
    names = table.by_name()["objective"].takes.removeprefix("one of ").split(", ")
    return ", ".join(f'"{name}"' for name in names if name != "custom")


def _common_parameters() -> str:
    names = (
        "learning_rate num_leaves max_depth min_data_in_leaf lambda_l2 feature_fraction "
        "bagging_fraction bagging_freq metric early_stopping_round seed num_threads verbosity"
    )
    lines = (f"`{name}`: {table.describe(name, (), False, True)}" for name in names.split())
    objective = (
        f"`objective`: The loss to minimise: {_objectives()}, or a function "
        "`(raw_scores, train_set) -> (gradients, hessians)`. By default the first."
    )
    return "\n".join([objective, *lines])


_PLOTS = {
    "booster": "A booster or a fitted estimator.",
    "ax": "The matplotlib axes to draw on. None makes a new figure.",
    "height": "The thickness of a bar, as a share of the space between bars.",
    "xlim": "The two ends of the x axis. None fits them to the picture.",
    "ylim": "The two ends of the y axis. None fits them to the picture.",
    "title": "The title. None leaves it out.",
    "xlabel": "The label of the x axis. None leaves it out.",
    "ylabel": "The label of the y axis. None leaves it out.",
    "figsize": "The width and height of a new figure, in inches.",
    "dpi": "The dots per inch of a new figure.",
    "grid": "Whether to draw grid lines.",
    "max_num_features": "The most features to show.",
    "tree_index": "The tree to draw, counting from 0.",
    "show_info": (
        'What to add to the nodes, from "split_gain", "internal_value", "internal_count", '
        '"internal_weight", "leaf_count", "leaf_weight" and "data_percentage".'
    ),
    "precision": 'The decimals to show. None shows all, and "auto" four digits or the whole part.',
    "orientation": '"horizontal", "vertical", or "auto" for the one that is likely to be narrower.',
    "example_case": "One row, as an array or a frame, whose path is highlighted.",
    "tree_idx": "The tree to draw, counting from 0.",
    "num_trees": "The older name of `tree_idx`.",
    "rankdir": 'The direction in which the tree grows: "TB" (the default), "LR", "BT" or "RL".',
    "-> Axes": "The axes that were drawn on.",
}

_XGBOOST_CONSTRUCTORS = {
    "n_estimators": "The number of rounds, or in a forest of trees. By default 100.",
    "objective": (
        'The loss, such as "reg:squarederror", "binary:logistic" or "rank:ndcg", or a function '
        "`(y_true, margins) -> (gradients, hessians)`."
    ),
    "booster": '"gbtree" (the default), "dart", which drops trees, or "gblinear", a linear model.',
    "verbosity": "0 is silent, 1 (the default) shows warnings, and 2 and 3 details.",
    "max_leaves": "The most leaves in a tree. With 0, the default, only `max_depth` limits it.",
    "n_jobs": "Threads. None takes all that the process may use.",
    "random_state": _SEED,
    "device": 'Where to train: "cpu" (the default), or a GPU as "cuda" or "cuda:1".',
    "scale_pos_weight": "A factor on the weight of positive rows. By default 1.",
    "importance_type": (
        "What `feature_importances_` holds, as in `Booster.get_score`. By default it is "
        '"gain", or for gblinear "weight".'
    ),
    "validate_parameters": "It has no effect: an unknown parameter always draws a warning.",
    "eval_metric": (
        "What to score on `eval_set`: a name, a function such as those of `sklearn.metrics`, for "
        "which lower is better, or a list of those. Early stopping watches the last."
    ),
    "early_stopping_rounds": (
        "Stop once the last of `eval_set` has not improved for this many rounds. `predict` then "
        "uses the rounds up to the best."
    ),
    "coll_cfg": _NO_EFFECT,
    "**kwargs": "Any other parameter of `leafwise.xgboost.train`.",
}

_XGBOOST = {
    "params": (
        "XGBoost's parameters, as a dict or a list of pairs. `XGBModel` describes the usual ones."
    ),
    "dtrain": "The matrix to train on.",
    "num_boost_round": "The number of rounds.",
    "evals": "Pairs of a matrix and its name, to score.",
    "obj": "A custom objective, `obj(margins, dtrain) -> (gradients, hessians)`.",
    "fobj": "A custom objective, `fobj(margins, dtrain) -> (gradients, hessians)`.",
    "custom_metric": (
        "A function `(predictions, matrix) -> (name, value)`. It gets margins if `obj` is given."
    ),
    "feval": "The older form of `custom_metric`, which always gets margins.",
    "maximize": "Whether early stopping takes a higher score as better. None goes by its name.",
    "early_stopping_rounds": (
        "Stop once the last metric on the last dataset has not improved for this many rounds."
    ),
    "verbose_eval": "Whether to print the scores, or the rounds between printed lines.",
    "verbose": "Whether to print the scores, or the rounds between printed lines.",
    "xgb_model": "A model to continue, or its file or bytes.",
    "callbacks": "`TrainingCallback` objects, which are called around each round.",
    "show_stdv": "Whether to print the standard deviation over folds too.",
    "iteration": "The round's number. It has no effect on the model.",
    "epoch": "The round's number, counting from 0.",
    "evals_log": "The scores so far, by dataset and metric, with an entry for each round.",
    "label": "The target of each row, or a column for each of several targets.",
    "weight": "How much each row counts, or in ranking each query.",
    "base_margin": "The margin that each row starts from, in place of `base_score`.",
    "qid": "For ranking, each row's query, in place of `group`. A query's rows lie together.",
    "label_lower_bound": 'For "survival:aft", the least that each label may be.',
    "label_upper_bound": 'For "survival:aft", the most that each label may be.',
    "missing": "A value that counts as missing, as NaN always does.",
    "feature_names": "A name for each column. None takes those of a frame.",
    "feature_types": (
        'For each column "float", "int", "i" (indicator), "q" (quantity) or "c" (category codes).'
    ),
    "feature_weights": "Each column's relative chance under `colsample_bytree` and its like.",
    "enable_categorical": "It has no effect: category and text columns are always categorical.",
    "nthread": "Threads for reading the data. None takes the setting of `set_config`.",
    "ref": "The training matrix, if this one should have its cuts.",
    "max_quantile_batches": _NO_EFFECT,
    "silent": _NO_EFFECT,
    "export_to_arrow": _NO_EFFECT,
    "release_data": _NO_EFFECT,
    "on_host": _NO_EFFECT,
    "min_cache_page_bytes": _NO_EFFECT,
    "cache_host_ratio": _NO_EFFECT,
    "field": 'A field of the constructor\'s, such as "label", "weight" or "base_margin".',
    "fname": "A path. If it ends in `.json` the format is JSON, and otherwise UBJSON.",
    "eval_group": _BY_SET.format("group"),
    "eval_qid": _BY_SET.format("qid"),
    "coll_cfg": _NO_EFFECT,
    "eval_set": "A list of `(X, y)` pairs to score each round.",
    "sample_weight_eval_set": _BY_SET.format("sample_weight"),
    "base_margin_eval_set": _BY_SET.format("base_margin"),
    "output_margin": "Give the margins: the sum of the trees, before any link function.",
    "iteration_range": "The first round to use, and one past the last. An end of 0 means all.",
    "validate_features": "Whether columns are matched by name. Otherwise they go by position.",
    "strict_shape": "Keep the axes of length 1, so that the shape is alike for every model.",
    "fmap": (
        "A file with a line for each feature: its number, name and type, between tabs. By default "
        "the model's own names are used."
    ),
    "with_stats": "Whether to add each node's gain and cover.",
    "dump_format": '"text", "json" or "dot".',
    "**new_config": "`verbosity` (0 is silent, 1 shows warnings) or `nthread`.",
    "-> Categories": "An object whose `to_arrow` lists them.",
}

_CONSTRUCTORS = {
    "objective": (
        f"The loss to minimise: {_objectives()}. None chooses by the task. It may also be a "
        "function of `(y_true, y_pred[, weight[, group]])` that returns gradients and hessians."
    ),
    "boosting_type": '"gbdt" for plain boosting, "dart" to drop trees, or "rf" for a forest.',
    "class_weight": 'A weight for each label, or "balanced". It multiplies `sample_weight`.',
    "random_state": _SEED,
    "n_jobs": _THREADS,
    "importance_type": 'What `feature_importances_` holds: "split" counts or total "gain".',
    "warm_start": "Whether `fit` goes on from the present trees, up to `n_estimators` in all.",
    "client": _CLIENT,
    "**kwargs": "Any other parameter of `train`, under any of its names.",
}

_AUTOMATIC = {
    "effort": 'How much to search: "quick", "standard" or "best".',
    "time_limit": "The seconds after which the fit ends with the best model so far.",
    "seed": "The seed for every random choice, the held-out rows included.",
    "objective": "The loss to minimise, by any name that `train` takes. None chooses by the task.",
    "metric": "The score that compares models, by name. None takes the objective's own.",
    "cv": (
        "A number of folds, a splitter, or pairs of training and validation rows. None holds out "
        "as many rows as the comparison needs."
    ),
    "groups": "Each row's group, such as its customer. A group's rows are held out together.",
    "time": "Each row's date or time. Models are then compared on later rows than they saw.",
    "**kwargs": "Any other parameter of `train`, which then stays as it is set.",
}

_FIT = {
    "X": f"The features: {_TABLES}. Text and category columns are categorical.",
    "eval_set": "A list of `(X, y)` pairs to score each round, and to stop early on.",
    "eval_X": "The features of a set to score, in place of `eval_set`. A tuple gives several.",
    "eval_y": "The targets of `eval_X`.",
    "eval_names": 'The names of the evaluation sets, by default "valid_0" and so on.',
    "eval_sample_weight": _BY_SET.format("sample_weight"),
    "eval_class_weight": _BY_SET.format("class_weight"),
    "eval_init_score": _BY_SET.format("init_score"),
    "eval_group": _BY_SET.format("group"),
    "eval_metric": (
        "Metrics to add to the objective's: names, or functions of "
        "`(y_true, y_pred[, weight[, group]])` that return `(name, value, higher_is_better)`."
    ),
    "init_model": (
        "An estimator, a booster or a model file to add `n_estimators` rounds to. Its objective "
        "is kept, unless `objective` names another."
    ),
}

_ROWS = {
    "data": (
        f"The features: {_TABLES}; a list of rows or of arrays; one or more `Sequence` objects; or "
        "the path of a text or binary file."
    ),
    "reference": "The training set, if this is a validation set. Its bins are used.",
    "params": "Parameters that shape the bins, such as `max_bin`. Those given to `train` win.",
    "free_raw_data": "Whether to let go of the raw features once they are binned.",
    "field_name": '"label", "weight", "init_score", "group" or "position".',
    "-> Dataset": "The dataset itself.",
    "-> _Self": "The dataset itself.",
}

_CALLBACKS = [
    f"-> _{name}Callback"
    for name in ("EarlyStopping", "LogEvaluation", "RecordEvaluation", "ResetParameter")
]

_OFFSET = (
    "Each row's raw score before any tree, such as the log of its exposure. Without it, a model "
    "that was trained with one leaves it out."
)

_EVERYWHERE = {
    "X": f"The rows: {_TABLES}. A frame's columns are matched by name.",
    "data": (
        "Features in any form that `Dataset` takes, or a dictionary as one row. A frame's columns "
        "are matched by name, and its categories by label."
    ),
    "y": "The target of each row, or a column for each of several targets.",
    "label": "The target of each row, or a column for each of several targets.",
    "weight": _WEIGHT,
    "sample_weight": _WEIGHT,
    "group": _GROUP,
    "position": "For ranking, where each row was displayed.",
    "init_score": "The raw score that each row starts from, with a column for each class.",
    "feature_name": 'A name for each column. "auto" takes those of a frame or a file\'s header.',
    "categorical_feature": (
        'The names or indices of the categorical columns. "auto" takes a frame\'s text and '
        "unordered category columns."
    ),
    "train_set": "The data to train on.",
    "num_boost_round": "The number of rounds, unless `params` has `num_iterations`.",
    "valid_sets": "Datasets to score after each round. The training set may be one of them.",
    "valid_names": 'Their names, by default "valid_0" and so on, and "training".',
    "feval": (
        "One or more custom metrics, `feval(predictions, dataset)`, each of which returns "
        "`(name, value, is_higher_better)` or a list of those."
    ),
    "init_model": "A booster or a model file to continue.",
    "callbacks": "Functions to call each round, such as `early_stopping(20)`.",
    "client": _CLIENT,
    "start_iteration": "The first round to use, counting from 0.",
    "num_iteration": (
        "How many rounds to use. None means up to the best, if early stopping found one, and a "
        "number that is not positive means all."
    ),
    "raw_score": "Give the sum of the trees, before any link function.",
    "pred_leaf": "Give the leaf that each row reaches in each tree.",
    "pred_contrib": (
        "Give each feature's SHAP value and then the expected raw score, for each output in turn. "
        "Sparse data gives a sparse matrix, or a list of them."
    ),
    "pred_interactions": (
        "Give SHAP interaction values: for each row, and each of several outputs, a square with a "
        "line for each feature and one for the expected raw score."
    ),
    "validate_features": "Insist that a frame has the model's columns in the model's order.",
    "num_threads": "Threads to use. Zero means all that the process may use.",
    "**kwargs": "Prediction parameters, such as `num_threads` and `pred_early_stop`.",
    "filename": "The path of the file.",
    "model_str": "The text that `model_to_string` gave.",
    "importance_type": 'The importance that the model lists: "split" counts or total "gain".',
    "path": "A name that ends in `.onnx`, `.sql` or `.c`, which chooses the format.",
    "table": "For SQL, the name of the table to read, or its schema's name and its own.",
    "dialect": 'For SQL, "sqlite", "duckdb" or "postgres".',
    "tree_id": "The tree, counting from 0.",
    "leaf_id": "The leaf in that tree, counting from 0.",
    "-> _Self": "The booster itself.",
    "-> Self": "The booster itself.",
    "-> Booster": "The booster itself.",
    "-> CVBooster": "This object.",
    "-> list[EvalResult]": "An `EvalResult` for each dataset and metric.",
}

SHARED: list[tuple[str, dict[str, str]]] = [
    ("plotting.* xgboost.plotting.*", _PLOTS),
    (_XGBOOST_ESTIMATORS, _XGBOOST_CONSTRUCTORS),
    (
        "xgboost.sklearn.* xgboost.dask._base.*",
        {
            "iteration_range": (
                "The first round to use, and one past the last. None means up to the best, if "
                "early stopping found one."
            ),
            "-> Self": "The estimator itself.",
        },
    ),
    (
        "xgboost.callback.*",
        {
            "model": "The booster in training. In `cv`, its `cvfolds` holds the folds.",
            "-> Any": "The model to go on with.",
            "-> bool": "Whether to end training.",
        },
    ),
    (
        "xgboost.dask._engine.*predict xgboost.dask._matrix.*",
        {"client": _NO_EFFECT, "model": "A booster, the result of `train`, or a future of either."},
    ),
    (
        "xgboost._matrix.*DMatrix",
        {
            "data": (
                f"The features: {_TABLES}; a `DataIter`; or the path of a LibSVM, CSV or "
                "`save_binary` file. A sparse matrix's absent entries are missing."
            )
        },
    ),
    (
        "xgboost.*Matrix",
        {"max_bin": "The most bins for a feature. None takes that of `ref`, or of the parameters."},
    ),
    ("dask.* xgboost.dask.*", {"data": _ON_DASK, "X": _ON_DASK}),
    ("xgboost._decisions.*", {"data": "A `DMatrix`, or what `inplace_predict` takes."}),
    ("xgboost.*", _XGBOOST),
    (AUTOMATIC, _AUTOMATIC),
    (_ESTIMATORS, _CONSTRUCTORS),
    ("*sklearn.*.fit", _FIT),
    ("sklearn.*", {"-> Self": "The estimator itself."}),
    ("_dataset.* _fields.* batches.*", _ROWS),
    (
        "*.calibrate",
        {"X": "Rows that the model was not fitted to, in a form that `predict` takes."},
    ),
    (
        "*Regressor.predict_quantiles *Regressor.predict_parameters",
        {"init_score": "Each row's offset to the raw score of the mean."},
    ),
    (
        "*.predict_quantiles *.predict_parameters",
        {"init_score": "Each row's offset to the raw score of the mean, or its column's name."},
    ),
    ("*Classifier.calibrate", {"y": "The class of each row."}),
    ("*Forest.predict _decisions.*", {"init_score": f"{_OFFSET} It may name a frame's column."}),
    ("*predict* *decision_function *.explain *.calibrate", {"init_score": _OFFSET}),
    (
        "engine.train _cv.cv dask._engine.train",
        {
            "params": (
                "The parameters, under any of their names. These are the usual ones, and the "
                f"manual's page Parameters has all.\n{_common_parameters()}"
            )
        },
    ),
    ("callback.*", dict.fromkeys(_CALLBACKS, "A callback for `train`, `cv` or `fit`.")),
    ("*", _EVERYWHERE),
]
