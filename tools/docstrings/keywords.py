"""Writes `_signatures.py`, which spells out for editors the parameters that `**kwargs` takes."""

from __future__ import annotations

import ast
from pathlib import Path

from . import table
from .docstring import Docstring
from .interface import PACKAGE, definitions

# LightGBM's parameters that are often set, though its estimators do not name them.
_COMMON = (
    "early_stopping_rounds first_metric_only metric verbosity device_type max_bin "
    "monotone_constraints interaction_constraints alpha tweedie_variance_power is_unbalance "
    "scale_pos_weight linear_tree extra_trees path_smooth"
)
# Ours that concern data files, or that are there for XGBoost's interface.
_OTHER_SECTIONS = ("Data files", "DART", "Ranking", "Linear booster")
_ONLY_FOR_XGBOOST = ("process_type", "tree_updater", "refresh_leaf", "dialect")
_TYPES = {"flag": "bool", "integer": "int", "number": "float", "one": "str", "text": "str"}

_ESTIMATOR = ("sklearn/_model.py", "LGBMModel.__init__")
_WARM_START = "warm_start: bool = False"
_NOT_ON_DASK = (
    *("validation_fraction", "tree_method", "random_strength", "multi_strategy", "sketch_size"),
    *("target_statistics", "target_statistics_min_categories"),
    *("category_crosses", "category_counts", "arithmetic_features"),
)
_WITH_NO_TUNING = ("validation_fraction", "early_stopping_rounds", "first_metric_only")
# Each signature: the function whose own arguments come first, more arguments, and the keywords
# that it leaves out, where None means all.
_SIGNATURES = {
    "auto": (
        ("_auto.py", "auto"),
        [
            "objective: str | None = None",
            "seed: int | None = None",
            "num_threads: int | None = None",
        ],
        _WITH_NO_TUNING,
    ),
    "estimator": (_ESTIMATOR, [_WARM_START], ()),
    "dask_estimator": (_ESTIMATOR, ["client: Any = None", _WARM_START], _NOT_ON_DASK),
    "automatic_estimator": (
        ("sklearn/_auto.py", "_Automatic.__init__"),
        ["class_weight: dict[Any, float] | str | None = None", 'importance_type: str = "split"'],
        _WITH_NO_TUNING,
    ),
    "xgboost_estimator": (("xgboost/sklearn/_model.py", "XGBModel.__init__"), [], None),
}

_HEADER = '''\
"""Signatures for editors, with the keywords that `**kwargs` takes; see `_keywords.typed_as`."""

# Generated: python -m tools.docstrings

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Callable

    from ._booster import Booster
'''


def keywords() -> dict[str, str]:
    """The parameters that an editor should offer, with their types."""
    ours = [
        each.name
        for each in table.parameters()
        if each.is_ours and each.section not in _OTHER_SECTIONS
        if each.name not in _ONLY_FOR_XGBOOST
    ]
    ours.sort(key=lambda name: name != "validation_fraction")
    names = [ours[0], *_COMMON.split(), *ours[1:]]
    kinds = {name: table.by_name()[name].takes.split()[0].rstrip(",") for name in names}
    return {
        name: f"{_TYPES[kind]} | None" if kind in _TYPES else "Any" for name, kind in kinds.items()
    }


def _function(
    name: str, node: ast.FunctionDef, more: list[str], left_out: tuple[str, ...] | None
) -> str:
    def written(argument: ast.arg, default: ast.expr | None) -> str:
        value = f" = {ast.unparse(default)}".replace("'", '"') if default else ""
        return f"{argument.arg}: {ast.unparse(argument.annotation or ast.Name('Any'))}{value}"

    own = node.args
    defaults = [None] * (len(own.args) - len(own.defaults)) + list(own.defaults)
    lines = [*map(written, own.args, defaults), "*"]
    lines += [*map(written, own.kwonlyargs, own.kw_defaults), *more]
    taken = {line.partition(":")[0] for line in lines}.union(
        keywords() if left_out is None else left_out
    )
    lines += [f"{key}: {kind} = None" for key, kind in keywords().items() if key not in taken]
    lines.append(f"**{written(own.kwarg, None)}")
    # An editor shows this function's docstring, or for a constructor the class's.
    text = ast.get_docstring(node)
    body = [Docstring.parse(text).source(4)] if text else []
    opening = [f"def {name}(", *(f"    {line}," for line in lines)]
    closing = f") -> {ast.unparse(node.returns)}:"
    return "\n".join([*opening, closing, *body, "    raise NotImplementedError\n"])


def files() -> dict[Path, str]:
    """What `_signatures.py` should hold."""
    definitions.cache_clear()
    functions = [
        _function(name, definitions(PACKAGE / file)[function], more, left_out)
        for name, ((file, function), more, left_out) in _SIGNATURES.items()
    ]
    return {PACKAGE / "_signatures.py": "\n\n".join([_HEADER, *functions])}
