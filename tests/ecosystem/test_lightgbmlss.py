"""LightGBMLSS, which needs PyTorch and older libraries, and so has an environment of its own."""

import lightgbm
from lightgbmlss.distributions.Gaussian import Gaussian
from lightgbmlss.model import LightGBMLSS

from ecosystem.tables import table

PARAMS = {"max_depth": 3, "num_threads": 1, "verbosity": -1}


def parameters():
    X, y = table()
    model = LightGBMLSS(Gaussian())
    model.train(dict(PARAMS), lightgbm.Dataset(X, y.to_numpy()), num_boost_round=10)
    return model.predict(X, pred_type="parameters").to_numpy()


def test_a_fit(assert_as_real):
    assert_as_real(parameters)


def held_out_losses():
    X, y = table()
    rows = lightgbm.Dataset(X, y.to_numpy())
    return LightGBMLSS(Gaussian()).cv(dict(PARAMS), rows, 5, nfold=3)["valid nll-mean"]


def test_cross_validation(assert_as_real):
    assert_as_real(held_out_losses)
