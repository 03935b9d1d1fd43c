"""Trains leafwise and LightGBM on the same rows, and compares their trees, losses and files.

parity.check(datasets.adult, {"path_smooth": 5})
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import lightgbm
import numpy as np

import datasets
import leafwise

ROUNDS = 50
TOLERANCE = 0.005
"""How much worse than LightGBM's the held-out loss may be."""

# With these, LightGBM's sums have one order.
REFERENCE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}


@cache
def housing(seed=0):
    """California's house values in units of 100,000, which suits every regression objective."""
    data = datasets.california(seed)
    return replace(data, y_train=data.y_train / 1e5, y_test=data.y_test / 1e5)


def fit(library, data, params, rounds=100, **options):
    params = REFERENCE | data.params | params
    rows = library.Dataset(data.X_train, data.y_train, params=params, **data.train_fields)
    return library.train(params, rows, rounds, **options)


def trees_text(booster):
    text = booster.model_to_string()
    return text[text.index("Tree=0") : text.index("end of trees")]


def with_true_direction(node):
    """LightGBM's dump says that missing values go left, even where it compares them as zero."""
    if node.get("missing_type") == "None" and node["decision_type"] == "<=":
        return node | {"default_left": node["threshold"] >= 0}
    return node


def _splits(node, path=""):
    """Each split under the turns that lead to it, which does not depend on their numbering."""
    if "split_feature" not in node:
        return {}
    split = tuple(node[key] for key in ("split_feature", "threshold", "default_left"))
    left, right = (_splits(node[f"{side}_child"], path + side[0]) for side in ("left", "right"))
    return {path: split} | left | right


def structure(booster, count):
    """The splits of the first `count` trees."""
    trees = booster.dump_model(count, object_hook=with_true_direction)["tree_info"][:count]
    return [_splits(tree["tree_structure"]) for tree in trees]


def _tree_outputs(booster, rows, rounds):
    return [booster.predict(rows, first, 1, raw_score=True) for first in range(rounds)]


def held_out_loss(booster, data, params):
    """The objective's own metric, as LightGBM computes it, negated if higher is better."""
    scores = booster.predict(data.X_test, raw_score=True)
    if params.get("boosting") == "rf":
        scores /= booster.current_iteration()
    kept = ("objective", "metric", "num_class", "alpha", "sigmoid", "reg_sqrt")
    params = {name: value for name, value in (data.params | params).items() if name in kept}
    fields = {name: data.test_fields.get(name) for name in ("weight", "group")}
    rows = lightgbm.Dataset(np.zeros((len(scores), 1)), data.y_test, init_score=scores, **fields)
    judge = lightgbm.Booster(REFERENCE | params | {"eval_at": [10]}, rows)
    _, _, value, higher_is_better = judge.eval_train()[0][:4]
    return -value if higher_is_better else value


@dataclass
class Comparison:
    data: object
    params: dict
    ours: leafwise.Booster
    theirs: lightgbm.Booster

    def has_same_structure(self, count=5):
        return structure(self.ours, count) == structure(self.theirs, count)

    def check_first_trees(self, rounds=5):
        """Each round adds the same to the training rows' scores.

        Unlike the structure, this is blind to ties between splits that part the rows alike.
        """
        rows = self.data.X_train[:3000]
        outputs = [_tree_outputs(fit, rows, rounds) for fit in (self.ours, self.theirs)]
        for index, (ours, theirs) in enumerate(zip(*outputs, strict=True)):
            slack = 1e-3 * np.ptp(theirs)
            np.testing.assert_allclose(ours, theirs, atol=slack, err_msg=f"round {index}")

    @cached_property
    def losses(self):
        return [held_out_loss(fit, self.data, self.params) for fit in (self.ours, self.theirs)]

    def check_files(self):
        rows = self.data.X_test[:500]
        for booster, other in [(self.ours, lightgbm), (self.theirs, leafwise)]:
            loaded = other.Booster(model_str=booster.model_to_string())
            np.testing.assert_allclose(loaded.predict(rows), booster.predict(rows), rtol=1e-11)


def compare(data, params, rounds=ROUNDS):
    fits = (fit(library, data, params, rounds) for library in (leafwise, lightgbm))
    return Comparison(data, params, *fits)


def check(load, params, rounds=ROUNDS, same_trees=True):
    """The same first trees, files that load both ways, and a held-out loss that is no worse.

    One near-tie sends two fits apart, and on a small set their losses can then differ by 1% either
    way. Where they do, the mean over four splits decides, or else ten; `load(seed)` gives each.
    """
    first = compare(load(), params, rounds)
    if same_trees:
        first.check_first_trees()
    first.check_files()
    splits = [first]
    for count in (4, 10):
        if not _is_no_worse(*_mean_losses(splits)):
            splits += [compare(load(seed), params, rounds) for seed in range(len(splits), count)]
    check_losses(splits)
    return first


def check_over_seeds(data, params, seeds=4):
    """For draws that cannot match LightGBM's."""
    comparisons = [compare(data, params | {"seed": seed}) for seed in range(seeds)]
    check_losses(comparisons)
    comparisons[0].check_files()


def _mean_losses(comparisons):
    return np.mean([comparison.losses for comparison in comparisons], axis=0)


def check_losses(comparisons):
    ours, theirs = _mean_losses(comparisons)
    assert _is_no_worse(ours, theirs), f"loss {ours:.6g}, LightGBM's {theirs:.6g}"


def _is_no_worse(ours, theirs):
    return ours <= theirs + TOLERANCE * abs(theirs)


def case_name(value):
    """A readable id for a loader or a dict of parameters."""
    if isinstance(value, dict):
        return ",".join(f"{k}={v}" if np.isscalar(v) else k for k, v in value.items()) or "defaults"
    return getattr(value, "__name__", None)
