"""Predict the progress of diabetes through XGBoost's interface, with early stopping.

python examples/xgboost_regression.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

import leafwise.xgboost as xgb


def main(folder: Path) -> None:
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X_rest, X_test, y_rest, y_test = train_test_split(X, y, test_size=0.2, random_state=1)
    X_train, X_valid, y_train, y_valid = train_test_split(X_rest, y_rest, random_state=1)
    params = {"eta": 0.05, "max_depth": 3, "min_child_weight": 10, "colsample_bytree": 0.6}
    model = xgb.train(
        params,
        xgb.DMatrix(X_train, y_train),
        1000,
        evals=[(xgb.DMatrix(X_valid, y_valid), "valid")],
        early_stopping_rounds=30,
        verbose_eval=25,
    )
    best = model[: model.best_iteration + 1]
    error = root_mean_squared_error(y_test, best.predict(xgb.DMatrix(X_test)))
    print(f"Held-out RMSE: {error:.1f}, where the labels' spread is {y_test.std():.1f}")

    folder.mkdir(parents=True, exist_ok=True)
    best.dump_model(folder / "diabetes_trees.txt", with_stats=True)
    xgb.plot_importance(best, xlabel="Splits")
    plt.savefig(folder / "diabetes_importance.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "output"))
