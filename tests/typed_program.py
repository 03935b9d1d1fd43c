"""A user's program. It is never run: mypy checks it with the package, in `make lint`."""

from typing import Any

from numpy.typing import NDArray
from typing_extensions import assert_type

import leafwise as lgb
import leafwise.xgboost as xgb
from leafwise._types import Array

X, y = [[0.0]], [0.0]

booster = lgb.train({}, lgb.Dataset(X, y), validation_fraction=0.1)
assert_type(booster.predict(X), Array)
assert_type(lgb.auto(X, y, seed=1).predict(X, init_score=y), Array)

regressor = lgb.LGBMRegressor(validation_fraction=0.1, min_data=1).fit(X, y)
assert_type(regressor, lgb.LGBMRegressor)
assert_type(regressor.predict(X), Array)

classifier = lgb.LeafwiseClassifier(max_bin=9).fit(X, y)
assert_type(classifier.predict(X), Array)
assert_type(classifier.predict_proba(X), Array)
assert_type(classifier.decision_function(X), Array)
assert_type(next(classifier.staged_predict_proba(X)), NDArray[Any])

assert_type(xgb.XGBClassifier(max_depth=2).fit(X, y).predict_proba(X), Array)
assert_type(xgb.train({}, xgb.DMatrix(X, y)).inplace_predict(X), Array)

# An ignore that nothing needs is an error, so these mistakes are known to be caught.
lgb.LGBMRanker(validation_fraction="some")  # type: ignore[arg-type]
lgb.auto(X, y, target_statistics="yes")  # type: ignore[arg-type]
xgb.XGBRegressor(max_depth="deep")  # type: ignore[arg-type]
regressor.fit(X, y, early_stopping_rounds=5)  # type: ignore[call-arg]
