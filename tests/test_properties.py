"""Whatever the data and parameters, a fit is finite, constrained, consistent and saved exactly.

Set LEAFWISE_EXAMPLES for a longer, random search.
"""

import os

import numpy as np
import scipy.sparse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import leafwise as lgb

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few": lambda rng, n: rng.integers(-1, 3, n),
    "constant": lambda rng, n: np.full(n, 2.5),
    "missing": lambda rng, n: np.full(n, np.nan),
    "holes": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
    "mostly zero": lambda rng, n: np.where(rng.random(n) < 0.9, 0, rng.normal(size=n)),
    "wide range": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-20, 20, n),
    "category": lambda rng, n: np.where(rng.random(n) < 0.1, np.nan, rng.integers(0, 12, n)),
}
LABELS = {
    **dict.fromkeys(["l2", "l1", "huber", "fair", "quantile", "mape"], lambda signal: signal),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], np.exp),
    **dict.fromkeys(["binary", "cross_entropy"], lambda signal: signal > 0),
    **dict.fromkeys(
        ["multiclass", "multiclassova", "lambdarank"], lambda s: np.digitize(s, [-1, 1])
    ),
}
OPTIONS = {
    "num_leaves": [2, 7, 300],
    "max_depth": [1, 3],
    "max_bin": [2, 5, 1000],
    "min_data_in_bin": [1, 50],
    "min_sum_hessian_in_leaf": [0, 5],
    "lambda_l1": [0.5],
    "lambda_l2": [10],
    "learning_rate": [1e-3, 0.5],
    "max_delta_step": [0.2],
    "path_smooth": [3],
    "feature_fraction": [0.01, 0.6],
    "feature_fraction_bynode": [0.5],
    "extra_trees": [True],
    "zero_as_missing": [True],
    "use_missing": [False],
    "boost_from_average": [False],
    "min_data_per_group": [1],
    "cat_smooth": [0],
    "monotone_constraints_method": ["basic", "intermediate", "advanced"],
    "min_gain_to_split": [0.1],
    "cegb_penalty_split": [0.001],
    "monotone_penalty": [1.5],
    "max_cat_to_onehot": [1, 99],
    "feature_pre_filter": [False],
    "bin_construct_sample_cnt": [1, 30],
    "histogram_pool_size": [0.001],
    "grow_policy": ["depthwise"],
    "num_threads": [1, 3],
}
SAMPLING = [
    {},
    {"bagging_freq": 1, "bagging_fraction": 0.5},
    {"bagging_freq": 2, "bagging_fraction": 0.001},
    {"data_sample_strategy": "goss", "learning_rate": 0.5},
    {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0},
    {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6},
]


@settings(
    max_examples=int(os.environ.get("LEAFWISE_EXAMPLES", 250)),
    derandomize="LEAFWISE_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([200, 1, 2, 9, 65, 700]),
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=5),
    objective=st.sampled_from(list(LABELS)),
    options=st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in OPTIONS.items()}),
    sampling=st.sampled_from(SAMPLING),
    least=st.sampled_from([0, 1, 20]),
    traits=st.sets(st.sampled_from(["weighted", "sparse", "monotone", "apart", "linear"])),
)
def test_any_fit_is_sound(seed, rows, kinds, objective, options, sampling, least, traits):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=rows), *(COLUMNS[kind](rng, rows) for kind in kinds)])
    y = LABELS[objective](np.tanh(np.nan_to_num(X)) @ rng.normal(size=X.shape[1]))
    params = {
        "objective": objective,
        "min_data_in_leaf": least,
        "verbose": -1,
        **options,
        **sampling,
    }
    params["num_class"] = 3 if "multiclass" in objective else 1
    if "monotone" in traits:
        params["monotone_constraints"] = [1] + [0] * len(kinds)
    elif "linear" in traits and objective not in ("l1", "quantile", "mape"):
        params |= {"linear_tree": True, "zero_as_missing": False}
    if "apart" in traits:
        params["interaction_constraints"] = [[0], list(range(1, X.shape[1]))]
    data = lgb.Dataset(
        scipy.sparse.csr_matrix(X) if "sparse" in traits else X,
        y,
        weight=rng.lognormal(0, 3, rows) if "weighted" in traits else None,
        group=np.bincount(np.arange(rows) // 10) if objective == "lambdarank" else None,
        categorical_feature=[i + 1 for i, kind in enumerate(kinds) if kind == "category"],
    )
    booster = lgb.train(
        params, data, 6, data.create_valid(X, y, group=data.group), keep_training_booster=True
    )

    predicted = booster.predict(X)
    assert np.isfinite(predicted).all()

    def check_scores(scores, _):
        np.testing.assert_array_equal(scores, predicted)
        return []

    booster.eval_train(check_scores)
    booster.eval_valid(check_scores)

    loaded = lgb.Booster(model_str=booster.model_to_string())
    np.testing.assert_array_equal(loaded.predict(X), predicted)
    assert loaded.model_to_string() == booster.model_to_string()

    if "monotone" in traits:
        raised = X.copy()
        raised[:, 0] += rng.exponential(size=rows)
        assert (booster.predict(raised, raw_score=True) >= booster.predict(X, raw_score=True)).all()
    if "apart" in traits:
        splits = booster.trees_to_dataframe().dropna(subset="split_feature")
        uses_first = splits["split_feature"].eq("Column_0").groupby(splits["tree_index"])
        assert (uses_first.nunique() == 1).all()
