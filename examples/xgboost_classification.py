"""Classify iris flowers through XGBoost's interface, and plot which measurements matter.

python examples/xgboost_classification.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

import leafwise.xgboost as xgb


def main(folder: Path) -> None:
    X, y = load_iris(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    params = {
        "objective": "multi:softmax",
        "num_class": 3,
        "eta": 0.1,
        "max_depth": 3,
        "subsample": 0.8,
    }
    dtrain = xgb.DMatrix(X_train, y_train)
    scores = xgb.cv(params, dtrain, 300, nfold=5, stratified=True, early_stopping_rounds=20)
    print(f"Cross-validation picks {len(scores)} rounds")

    folder.mkdir(parents=True, exist_ok=True)
    xgb.train(params, dtrain, len(scores)).save_model(folder / "iris.json")
    model = xgb.Booster(model_file=folder / "iris.json")
    accuracy = (model.predict(xgb.DMatrix(X_test)) == y_test).mean()
    print(f"Held-out accuracy: {accuracy:.3f}")

    xgb.plot_importance(model, importance_type="total_gain", xlabel="Total gain")
    plt.savefig(folder / "iris_importance.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "output"))
