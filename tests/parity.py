"""Trains leafwise and LightGBM on the same rows, and compares their trees, losses and files.

parity.check_same_model(datasets.adult(), {"path_smooth": 5})
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

import lightgbm
import numpy as np
import pytest

import datasets
import leafwise

ROUNDS = 50
ROUNDING = 1e-4
"""The share by which equal gains or scores may differ, as LightGBM's gradients are floats."""
COARSE_ROUNDING = 5e-3
"""The same for linear leaves, which LightGBM fits to floats, and for lambdarank, where rounding
also orders the rows whose scores are equal."""
LOSS_TOLERANCE = 0.005
"""How much worse than LightGBM's a held-out loss may be."""

# With these, LightGBM's sums have one order.
REFERENCE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1}


@cache
def housing(seed=0):
    """California's house values in units of 100,000, which suits every regression objective."""
    data = datasets.california(seed)
    return replace(data, y_train=data.y_train / 1e5, y_test=data.y_test / 1e5)


class Problems(NamedTuple):
    """A loader for each kind of problem, each of which takes a seed."""

    regression: Callable
    binary: Callable
    dense_binary: Callable
    multiclass: Callable
    ranking: Callable


PROBLEMS = {
    "generated": Problems(
        datasets.generated_regression,
        datasets.generated_binary,
        datasets.generated_binary,
        datasets.generated_classes,
        datasets.generated_ranking,
    ),
    "real": Problems(
        housing, datasets.adult, datasets.binary_example, datasets.covertype, datasets.mq2008
    ),
}
on_all_problems = pytest.mark.parametrize("problems", PROBLEMS.values(), ids=PROBLEMS)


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


class _Split(NamedTuple):
    order: int
    gain: float
    rule: tuple
    """The turns that lead to it, and its test."""


def _splits(node, path=""):
    if "split_feature" not in node:
        return []
    rule = (path, *(node[key] for key in ("split_feature", "threshold", "default_left")))
    below = _splits(node["left_child"], path + "l") + _splits(node["right_child"], path + "r")
    return [_Split(node["split_index"], node["split_gain"], rule), *below]


def _trees(booster, first_round):
    """The splits of each tree from this round on, in the order in which they were made."""
    dump = booster.dump_model(-1, first_round, object_hook=with_true_direction)
    return [sorted(_splits(tree["tree_structure"])) for tree in dump["tree_info"]]


def _has_tie(ours, theirs, tolerance, place):
    """Whether two trees differ. The first splits that differ must gain the same.

    A tree that ends early counts as going on with a gain of 0.
    """
    for our, their in zip_longest(ours, theirs, fillvalue=_Split(0, 0.0, ())):
        if our.rule != their.rule:
            # A gain is a difference of sums, so its rounding grows with the largest.
            slack = max(split.gain for split in ours + theirs) * tolerance / 100
            assert our.gain == pytest.approx(their.gain, tolerance, slack), (place, our, their)
            return True
    return False


def _have_same_scores(boosters, rows, first, count, tolerance):
    ours, theirs = (booster.predict(rows, first, count, raw_score=True) for booster in boosters)
    return np.allclose(ours, theirs, rtol=0, atol=tolerance * np.ptp(theirs) + 1e-6)


def _tied_rounds(boosters, rows, first, tolerance):
    """The rounds from `first` on in which a tie gives some row another score."""
    pairs = zip_longest(*(_trees(booster, first) for booster in boosters), fillvalue=[])
    for index, trees in enumerate(pairs):
        number = first + index // boosters[0].num_model_per_iteration()
        if _has_tie(*trees, tolerance, f"round {number}") and not _have_same_scores(
            boosters, rows, number, 1, ROUNDING
        ):
            yield number


def check_same_model(data, params, rounds=ROUNDS):
    """Every round grows LightGBM's trees, and each library reads the other's file.

    Rounding decides between two splits that gain the same, and the fits then drift apart for good.
    So after such a round both libraries continue from LightGBM's model, and are compared again.
    """
    # LightGBM holds labels in single precision.
    data = replace(data, y_train=np.float32(data.y_train))
    objective = (data.params | params)["objective"]
    is_coarse = objective == "lambdarank" or params.get("linear_tree")
    tolerance = COARSE_ROUNDING if is_coarse else ROUNDING
    start, done = None, 0
    while done < rounds:
        # Coarse rounding must not build up. And after one tie, rounds past the next are wasted.
        count = min(rounds - done, 5 if is_coarse else 10 if done else rounds)
        boosters = [
            fit(library, data, params, count, init_model=start and library.Booster(model_str=start))
            for library in (leafwise, lightgbm)
        ]
        if not done:
            check_files(*boosters, data.X_test[:500])
        ties = _tied_rounds(boosters, data.X_train, done, tolerance)
        agreed = next(ties, done + count)
        is_same = _have_same_scores(boosters, data.X_train[:3000], 0, agreed, tolerance)
        assert is_same or agreed == 0, f"the scores differ after {agreed} rounds"
        if params.get("boosting") == "rf":
            # A forest's trees do not depend on each other, so the rest compare as they are.
            list(ties)
            return
        done = min(agreed + 1, done + count)
        if boosters[1].current_iteration() < done:
            return
        start = boosters[1].model_to_string(done)


def check_files(ours, theirs, rows):
    for booster, other in [(ours, lightgbm), (theirs, leafwise)]:
        loaded = other.Booster(model_str=booster.model_to_string())
        np.testing.assert_allclose(loaded.predict(rows), booster.predict(rows), rtol=1e-11)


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


def check_no_worse(load, params, rounds=ROUNDS, seeds=4):
    """For trees that differ on purpose: the mean held-out loss over several draws is no worse."""
    losses = []
    for seed in range(seeds):
        data, seeded = load(seed), params | {"seed": seed}
        fits = [fit(library, data, seeded, rounds) for library in (leafwise, lightgbm)]
        losses.append([held_out_loss(booster, data, params) for booster in fits])
    check_files(*fits, data.X_test[:500])
    check_losses(losses)


def check_losses(pairs):
    """Our mean loss is at most LightGBM's, within the tolerance and two standard errors."""
    ours, theirs = np.transpose(pairs)
    error = np.std(ours - theirs, ddof=1) / np.sqrt(len(pairs))
    assert ours.mean() <= theirs.mean() + LOSS_TOLERANCE * abs(theirs.mean()) + 2 * error, pairs


def case_name(value):
    """A readable id for a loader or a dict of parameters."""
    if isinstance(value, dict):
        return ",".join(f"{k}={v}" if np.isscalar(v) else k for k, v in value.items()) or "defaults"
    return getattr(value, "__name__", None)
