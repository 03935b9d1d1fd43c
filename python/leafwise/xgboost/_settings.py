"""Parameters as XGBoost's users give them, and as `save_config` shows them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _native

# The sections of XGBoost's configuration, with its names for parameters and the core's.
_GENERIC = {"nthread": "num_threads", "seed": "seed", "device": "device_type"}
_TREE = {
    "eta": "learning_rate",
    "gamma": "min_gain_to_split",
    "alpha": "lambda_l1",
    "lambda": "lambda_l2",
    "subsample": "bagging_fraction",
    "colsample_bytree": "feature_fraction",
    "colsample_bylevel": "feature_fraction_bylevel",
    "colsample_bynode": "feature_fraction_bynode",
    "min_child_weight": "min_sum_hessian_in_leaf",
    **{name: name for name in ("max_depth", "max_bin", "max_delta_step", "grow_policy")},
}


def as_dict(params: Any) -> dict[str, Any]:
    """A dict or a list of pairs as a dict, in which the metrics of several pairs add up."""
    pairs = params.items() if isinstance(params, Mapping) else params or ()
    return merged({}, pairs)


def merged(settings: dict[str, Any], pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The later of two names for one parameter wins, so a changed one moves to the end."""
    settings = dict(settings)
    for name, value in pairs:
        earlier = settings.pop(name, None)
        if name == "eval_metric" and value is not None:
            metrics = [value] if isinstance(value, str) or callable(value) else value
            value = list(dict.fromkeys([*(earlier or ()), *metrics]))
        if value is not None:
            settings[name] = value
    return settings


def by_position(settings: dict[str, Any], names: list[str] | None) -> dict[str, Any]:
    """The same, with constraints that name features turned into positions."""
    positions = {name: position for position, name in enumerate(names or ())}

    def position(feature: Any) -> Any:
        if isinstance(feature, str) and feature not in positions:
            raise ValueError(f"a constraint names {feature!r}, which is not a feature's name")
        return positions.get(feature, feature)

    settings = dict(settings)
    if isinstance(monotone := settings.get("monotone_constraints"), Mapping):
        signs = {position(feature): sign for feature, sign in monotone.items()}
        width = max(signs, default=-1) + 1
        settings["monotone_constraints"] = [signs.get(column, 0) for column in range(width)]
    if not isinstance(lists := settings.get("interaction_constraints", ""), str):
        settings["interaction_constraints"] = [list(map(position, each)) for each in lists]
    return settings


def config_text(
    settings: dict[str, Any], params: _native.Params, model: _native.XgboostModel | None
) -> str:
    """The main sections of XGBoost's configuration, and the parameters as they were given."""

    def section(names: dict[str, str]) -> dict[str, str]:
        return {theirs: str(params[ours]).removesuffix(".0") for theirs, ours in names.items()}

    objective = str(settings.get("objective", "reg:squarederror"))
    booster = str(settings.get("booster", "gbtree"))
    _, outputs, parallel, features = model.shape if model else (0, 1, 1, 0)
    is_multiclass = objective.startswith("multi:")
    scores = model.base_scores() if model else [0.5]
    learner = {
        "generic_param": section(_GENERIC),
        "gradient_booster": {
            "name": booster,
            "gbtree_model_param": {"num_parallel_tree": str(parallel)},
            "gbtree_train_param": section({"tree_method": "tree_method"}),
            "tree_train_param": section(_TREE),
        },
        "learner_model_param": {
            "base_score": f"[{','.join(f'{score:.9G}' for score in scores)}]",
            "num_class": str(outputs if is_multiclass else 0),
            "num_feature": str(features),
            "num_target": str(1 if is_multiclass else outputs),
        },
        "learner_train_param": {"booster": booster, "objective": objective},
        "metrics": [{"name": name} for name in settings.get("eval_metric", ())],
        "objective": {"name": objective},
    }
    config = {"learner": learner, "leafwise": settings, "version": [3, 2, 0]}
    return json.dumps(config, default=lambda value: value.tolist())


def from_config(text: str) -> dict[str, Any]:
    """The parameters in our own configuration, or the main ones in XGBoost's."""
    config = json.loads(text)
    if "leafwise" in config:
        return dict(config["leafwise"])
    learner = config["learner"]
    booster = learner["gradient_booster"]
    trees = booster.get("gbtree", booster)
    tree_settings = trees.get("tree_train_param", {})
    settings = {
        "booster": booster["name"],
        "objective": learner["objective"]["name"],
        "num_class": learner["learner_model_param"]["num_class"],
        "eval_metric": [metric["name"] for metric in learner.get("metrics", ())],
        "seed": learner["generic_param"]["seed"],
        "tree_method": trees.get("gbtree_train_param", {}).get("tree_method"),
        "num_parallel_tree": trees.get("gbtree_model_param", {}).get("num_parallel_tree"),
    }
    sections = [tree_settings, booster.get("dart_train_param", {})]
    sections += [booster.get("updater", {})] if booster["name"] == "gblinear" else []
    for section in (*sections, learner["objective"]):
        for name, value in section.items():
            settings.update(value if isinstance(value, dict) else {name: value})
    settings.pop("name", None)
    return {name: value for name, value in settings.items() if value not in ("", "()", [])}
