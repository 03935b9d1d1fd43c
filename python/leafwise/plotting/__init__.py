"""Pictures of a model. matplotlib and graphviz are imported only when something is drawn."""

from ._effects import plot_partial_dependence, plot_shap_summary
from ._importance import plot_importance, plot_split_value_histogram
from ._metric import plot_metric
from ._tree import create_tree_digraph, plot_tree

__all__ = [
    "create_tree_digraph",
    "plot_importance",
    "plot_metric",
    "plot_partial_dependence",
    "plot_shap_summary",
    "plot_split_value_histogram",
    "plot_tree",
]
