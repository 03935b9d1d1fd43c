"""DoubleML and EconML."""

import numpy as np
from doubleml import DoubleMLData, DoubleMLPLR
from econml.dml import LinearDML

from ecosystem.tables import estimator, table


def trial():
    X, y = table()
    treated = (X["b"] + np.random.default_rng(1).normal(size=600) > -0.5).to_numpy(int)
    return X.to_numpy(), y.to_numpy() + 2 * treated, treated


def doubleml_effect(name):
    np.random.seed(0)  # DoubleML draws its folds from the global generator.
    data = DoubleMLData.from_arrays(*trial())
    model = DoubleMLPLR(data, estimator(name), estimator(name, "Classifier"), n_folds=2)
    model.fit(n_jobs_cv=2)
    return [model.coef[0], model.se[0]]


def test_doubleml(assert_as_real, name):
    assert_as_real(doubleml_effect, name)


def econml_effects(name):
    X, y, treated = trial()
    models = {"model_y": estimator(name), "model_t": estimator(name, "Classifier")}
    model = LinearDML(**models, discrete_treatment=True, random_state=0).fit(y, treated, X=X)
    return model.effect(X[:20])


def test_econml(assert_as_real, name):
    assert_as_real(econml_effects, name)
