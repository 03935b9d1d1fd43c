"""What to write in place of the arguments of LightGBM 3, XGBoost and CatBoost."""

from __future__ import annotations

from . import _native

_LOG = "use callbacks=[lgb.log_evaluation(period)], or leave it out for silence"
_STOP = "or use callbacks=[lgb.early_stopping(rounds)]"
_TO_CONSTRUCTOR = "give it to the constructor or to set_params"
_PARAMETER_TO_CONSTRUCTOR = "give {} to the constructor or to set_params"


class Fixes:
    """Advice by keyword. Names that share a fix are separated by spaces.

    `for_parameter` is the advice for any other name that stands for a parameter, with a place for
    that parameter's name.
    """

    def __init__(self, by_names: dict[str, str], for_parameter: str | None = None) -> None:
        self._by_name = {name: fix for names, fix in by_names.items() for name in names.split()}
        self._for_parameter = for_parameter

    def of(self, name: str) -> str | None:
        if name in self._by_name or self._for_parameter is None:
            return self._by_name.get(name)
        meant = _native.parameter_meant_by(name)
        return meant and self._for_parameter.format(meant)


TRAIN = Fixes(
    {
        "early_stopping_rounds early_stopping_round": f"put it in params, {_STOP}",
        "verbose_eval": _LOG,
        "show_stdv": "use callbacks=[lgb.log_evaluation(period, show_stdv)]",
        "evals_result": "use callbacks=[lgb.record_evaluation(evals_result)]",
        "learning_rates": "use callbacks=[lgb.reset_parameter(learning_rate=rates)]",
        "fobj obj": 'put the function in params, as "objective"',
        "feature_name categorical_feature label weight group": "give it to the Dataset",
        "evals eval_set valid": "train takes validation data as valid_sets",
        "custom_metric": "use feval",
        "xgb_model": "use init_model",
    },
    "put {} in params",
)

FIT = Fixes(
    {
        "early_stopping_rounds early_stopping_round": f"{_TO_CONSTRUCTOR}, {_STOP}",
        "verbose verbose_eval": _LOG,
        "use_best_model": "give the constructor early_stopping_rounds, which keeps the best round",
        "plot": "call lgb.plot_metric(model) after the fit",
        "cat_features": "use categorical_feature",
        "baseline base_margin": "use init_score",
        "weight": "use sample_weight",
        "group group_id qid": "LGBMRanker takes the sizes of queries, as group",
        "sample_weight_eval_set": "use eval_sample_weight",
        "valid_sets": "use eval_set",
        "feval": "use eval_metric",
        "xgb_model": "use init_model",
        "class_weight importance_type warm_start": _TO_CONSTRUCTOR,
    },
    _PARAMETER_TO_CONSTRUCTOR,
)

AUTOMATIC_FIT = Fixes(
    {
        "early_stopping_rounds validation_fraction eval_set eval_X eval_y": (
            "the automatic mode holds rows out and stops early by itself; to choose those rows, "
            "give the constructor cv"
        ),
        "weight": "use sample_weight",
        "group": "use groups, which has each row's group",
        "effort time_limit cv class_weight": _TO_CONSTRUCTOR,
    },
    _PARAMETER_TO_CONSTRUCTOR,
)

XGBOOST_FIT = Fixes({"early_stopping_rounds eval_metric callbacks": _TO_CONSTRUCTOR})
