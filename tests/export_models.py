"""Models for the tests of exports, and rows that are hard for them."""

from functools import cache

import lightgbm
import numpy as np
import pandas as pd

import leafwise as lgb
import leafwise.xgboost as xgb

SMALL = {"num_leaves": 8, "min_data_in_leaf": 3, "min_data_per_group": 1, "cat_smooth": 1}


def fit(rows, y, rounds=8, categorical_feature="auto", **params):
    data = lgb.Dataset(rows, y, categorical_feature=categorical_feature)
    return lgb.train({**SMALL, "verbosity": -1, **params}, data, rounds)


def numbers(count=300):
    """Columns with no missing value, some, many zeros, and booleans; and a target of them all."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(count, 3)), columns=["full", "gaps", "zeros"])
    rows.loc[rng.random(count) < 0.2, "gaps"] = np.nan
    rows.loc[rng.random(count) < 0.4, "zeros"] = 0
    rows["flag"] = rng.random(count) < 0.5
    return rows, rows.full + rows.gaps.fillna(3) + 2 * (rows.zeros == 0) + rows.zeros + rows.flag


def labelled(labels, repeats=6, **params):
    """A model of one column that tells all its labels apart, and from a missing one."""
    column = pd.Series([*labels, None] * repeats, dtype=object).astype("category")
    y = np.tile(np.random.default_rng(0).permutation(len(labels) + 1), repeats)
    model = fit(
        pd.DataFrame({"label": column}), y, 4, num_leaves=40, max_cat_to_onehot=99, **params
    )
    assert len(set(model.predict(pd.DataFrame({"label": column})))) > len(labels)
    return model


def texts(*labels):
    return pd.DataFrame({"label": pd.Series([*labels, None], dtype=object)})


def at_thresholds(model, rows):
    """Some rows, with each column at and beside each of its thresholds, and at odd values."""
    splits, parts = model.trees_to_dataframe(), [rows]
    tiny = float(np.float32(1e-35))
    odd = [0, -0.0, tiny, -tiny, 1e-40, -1e-40, 1e300, -1e300, np.inf, -np.inf, np.nan]
    for name in rows.select_dtypes(np.float64):
        found = splits.threshold[(splits.split_feature == name) & (splits.decision_type == "<=")]
        values = np.unique([*found, *odd])
        sides = [np.nextafter(values[values != 0], side) for side in (-np.inf, np.inf)]
        values = np.concatenate([values, *sides]).repeat(2)
        parts.append(
            rows.sample(len(values), replace=True, random_state=0).assign(**{name: values})
        )
    return pd.concat(parts, ignore_index=True)


@cache
def large_sets():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(150, size=(2000, 2)), columns=["a", "b"]).astype(str)
    rows = rows.mask(rng.random(rows.shape) < 0.05)
    return fit(rows, rng.normal(size=2000), 10, num_leaves=31), rows


def times():
    steps = pd.Series(np.random.default_rng(0).permutation(40) - 20)
    start, day = pd.Timestamp("1970-01-01 00:00:00.999999"), pd.Timedelta("1 day 00:00:00.1")
    rows = pd.DataFrame({"date": start + steps * day * 999, "duration": steps * day / 8})
    rows["instant"] = (start + steps * pd.Timedelta("61 min")).dt.tz_localize("Etc/GMT+3")
    rows["category"] = rows.date.dt.floor("D")
    for name, length in {"week": "W", "month": "M", "quarter": "Q", "year": "Y"}.items():
        rows[name] = rows.date.dt.to_period(length)
    return rows.mask(np.eye(*rows.shape, dtype=bool)), steps


@cache
def shops(count=1500):
    rng = np.random.default_rng(0)
    shop, kind, size = rng.integers(60, size=count), *rng.integers(4, size=(2, count))
    rows = pd.DataFrame({"shop": np.char.add("Shop ", shop.astype(str)), "size": size})
    rows["kind"] = np.array(["a", "b", "c", None])[kind]
    rows["price"], rows["cost"], rows["width"], rows["height"] = rng.uniform(1, 5, (4, count))
    rows["opened"], rows["closed"] = 1e9 + rng.uniform(0, 9, (2, count))
    y = rng.normal(size=60)[shop] + 2 * rng.normal(size=(4, 4))[kind, size]
    y += 3 * (rows.price / rows.cost > 1.5) + rows.width * rows.height / 3
    y += 3 * (rows.closed > rows.opened)
    return rows.astype({"size": "category"}), y


def strange_shops():
    rows = shops()[0][:200].astype({"size": object})
    rows.loc[::7, "shop"], rows.loc[1::7, "shop"], rows.loc[2::7, "shop"] = "new", None, " SHOP 7"
    rows.loc[::5, "kind"], rows.loc[::11, "size"] = "d", 9
    odd = [0, -0.0, np.nan, np.inf, -np.inf, 1e39, -3e38, 1e-39, 1e-50, 1 + 2**-24, 1 + 3 * 2**-24]
    pairs = np.array(np.meshgrid(odd, odd)).reshape(2, -1).T
    for names in (["price", "cost"], ["width", "height"], ["opened", "closed"]):
        rows.loc[: len(pairs) - 1, names] = pairs
    return pd.concat([rows, shops()[0][200:500].astype({"size": object})]).astype({"size": str})


@cache
def derived_model():
    rows, y = shops()
    return fit(rows, y, 30, target_statistics=True, category_crosses=3, arithmetic_features=8)


@cache
def automatic_classifier():
    rows, y = shops()
    classes = np.array(["low", "middle", "high"])[np.digitize(y, y.quantile([0.3, 0.7]))]
    return lgb.LeafwiseClassifier(effort="quick", arithmetic_features=2).fit(
        rows[:500], classes[:500]
    )


@cache
def thousand_trees():
    rows, y = shops()
    return fit(rows, y, 1000, learning_rate=0.01)


def handmade(features, left, right, thresholds):
    """A model of one tree on two columns, whose leaves give their own numbers."""
    count = len(features)
    fields = {"num_leaves": [count + 1], "num_cat": [0], "split_feature": features}
    fields |= {"threshold": thresholds, "decision_type": np.resize([8, 10, 2], count)}
    fields |= {"left_child": left, "right_child": right, "leaf_value": range(count + 1)}
    lines = [f"{name}={' '.join(map(str, values))}" for name, values in fields.items()]
    header = "tree\nnum_class=1\nlabel_index=0\nmax_feature_idx=1\nfeature_names=a b\n"
    header += "feature_infos=none none\n\nTree=0\n"
    return lgb.Booster(model_str=header + "\n".join(lines) + "\n\nend of trees\n")


def chain(depth):
    places = np.arange(depth)
    return handmade(places % 2, ~places, [*places[1:], ~depth], places)


def named(*names):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, len(names))), columns=names)
    return fit(rows, rows.sum(axis=1))


def gblinear(width):
    return xgb.train({"booster": "gblinear"}, xgb.DMatrix(np.ones((2, width)), [0, 1]), 1)


def from_lightgbm_with_ordered_labels():
    rows = pd.DataFrame({"size": pd.Categorical(["s", "m"] * 30, ordered=True)})
    theirs = lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, [0, 1] * 30), 1)
    return lgb.Booster(model_str=theirs.model_to_string())
