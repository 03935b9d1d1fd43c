"""Trains leafwise and LightGBM on the same rows, and compares their trees, losses and files.

comparison = parity.compare(datasets.adult(), {"path_smooth": 5})
comparison.check()
"""

from dataclasses import dataclass

import lightgbm
import numpy as np

import leafwise

TOLERANCE = 0.005
"""How much worse than LightGBM's the held-out loss may be."""

# With these, LightGBM's sums have one order.
REFERENCE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}


def fit(library, data, params, rounds=100, **options):
    params = REFERENCE | data.params | params
    rows = library.Dataset(data.X_train, data.y_train, params=params, **data.train_fields)
    return library.train(params, rows, rounds, **options)


def trees_text(booster):
    text = booster.model_to_string()
    return text[text.index("Tree=0") : text.index("end of trees")]


def _branches(node, path=()):
    """Each leaf under the splits that lead to it, which does not depend on their numbering."""
    if "split_feature" not in node:
        return {path: node}
    split = tuple(node[key] for key in ("split_feature", "threshold", "default_left"))
    left, right = (_branches(node[side], (*path, (*split, side))) for side in _SIDES)
    return left | right


_SIDES = ("left_child", "right_child")


def first_trees(booster, count):
    trees = booster.dump_model(num_iteration=count)["tree_info"][:count]
    return [_branches(tree["tree_structure"]) for tree in trees]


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

    def first_difference(self, count=5):
        """How the first `count` trees differ, or None."""
        pairs = zip(first_trees(self.ours, count), first_trees(self.theirs, count), strict=True)
        for index, (ours, theirs) in enumerate(pairs):
            if ours.keys() != theirs.keys():
                own, other = (
                    min(a.keys() - b.keys(), key=len) for a, b in [(ours, theirs), (theirs, ours)]
                )
                return f"tree {index}: only ours has {own}; only theirs has {other}"
            values = [[tree[path]["leaf_value"] for path in ours] for tree in (ours, theirs)]
            error = np.max(np.abs(np.subtract(*values)))
            if error > 1e-3 * np.max(np.abs(values[1])):
                return f"tree {index}: leaf values differ by up to {error:.3g}"
        return None

    def losses(self):
        return [held_out_loss(fit, self.data, self.params) for fit in (self.ours, self.theirs)]

    def check_files(self):
        rows = self.data.X_test[:500]
        for booster, other in [(self.ours, lightgbm), (self.theirs, leafwise)]:
            loaded = other.Booster(model_str=booster.model_to_string())
            np.testing.assert_allclose(loaded.predict(rows), booster.predict(rows), rtol=1e-11)

    def check(self, same_trees=5):
        difference = self.first_difference(same_trees) if same_trees else None
        assert difference is None, difference
        check_losses([self])
        self.check_files()


def compare(data, params, rounds=100):
    fits = (fit(library, data, params, rounds) for library in (leafwise, lightgbm))
    return Comparison(data, params, *fits)


def check_losses(comparisons):
    """The mean held-out loss is at most `TOLERANCE` worse than LightGBM's."""
    ours, theirs = np.mean([comparison.losses() for comparison in comparisons], axis=0)
    assert ours <= theirs + TOLERANCE * abs(theirs), f"loss {ours:.6g}, LightGBM's {theirs:.6g}"


def case_name(value):
    """A readable id for a loader or a dict of parameters."""
    if isinstance(value, dict):
        return ",".join(f"{k}={v}" if np.isscalar(v) else k for k, v in value.items()) or "defaults"
    return getattr(value, "__name__", None)
