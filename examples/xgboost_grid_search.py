"""Tune an XGBClassifier with scikit-learn's grid search.

python examples/xgboost_grid_search.py
"""

from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, train_test_split

import leafwise.xgboost as xgb


def main() -> None:
    X, y = load_wine(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    grid = {"max_depth": [2, 4], "learning_rate": [0.05, 0.3], "colsample_bytree": [0.3, 1.0]}
    search = GridSearchCV(xgb.XGBClassifier(n_estimators=60), grid, scoring="neg_log_loss", cv=3)
    search.fit(X_train, y_train)
    print(f"Best parameters: {search.best_params_}")
    print(f"Held-out accuracy: {search.best_estimator_.score(X_test, y_test):.3f}")


if __name__ == "__main__":
    main()
