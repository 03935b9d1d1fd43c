"""Classifies scikit-learn's breast cancer data, and draws a ROC curve and two learning curves.

python examples/classifier.py [--output FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import RocCurveDisplay, classification_report, log_loss
from sklearn.model_selection import LearningCurveDisplay, train_test_split

import leafwise as lgb


def main() -> None:
    parser = argparse.ArgumentParser(description="Classify tumours and draw the curves.")
    parser.add_argument("--output", type=Path, default=Path(), help="where to write the picture")
    output = parser.parse_args().output

    data = load_breast_cancer(as_frame=True)
    X, y = data.data, data.target_names[data.target]
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

    model = lgb.LGBMClassifier(n_estimators=200, learning_rate=0.05, num_leaves=8)
    model.fit(X_train, y_train)
    print(classification_report(y_test, model.predict(X_test), digits=3))

    figure = Figure(figsize=(14, 4.4), layout="constrained")
    roc_axes, rounds_axes, rows_axes = figure.subplots(1, 3)
    roc = RocCurveDisplay.from_estimator(model, X_test, y_test, ax=roc_axes, plot_chance_level=True)
    roc_axes.set_title("ROC curve")
    print(f"Held-out AUC: {roc.roc_auc:.4f}")

    # Staged predictions give the whole curve over rounds from the one fit.
    for name, rows, labels in (("Train", X_train, y_train), ("Test", X_test, y_test)):
        losses = [log_loss(labels, stage) for stage in model.staged_predict_proba(rows)]
        rounds_axes.plot(np.arange(1, len(losses) + 1), losses, label=name)
    rounds_axes.set(title="Learning curve over rounds", xlabel="Rounds", ylabel="Log loss")
    rounds_axes.legend()

    LearningCurveDisplay.from_estimator(
        model, X, y, train_sizes=np.linspace(0.2, 1, 5), cv=3, scoring="accuracy", ax=rows_axes
    )
    rows_axes.set_title("Learning curve over rows")

    output.mkdir(parents=True, exist_ok=True)
    figure.savefig(output / "classifier.png")
    print(f"Wrote classifier.png to {output}")


if __name__ == "__main__":
    main()
