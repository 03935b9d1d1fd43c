"""Pictures of a model. matplotlib and graphviz are imported only when something is drawn."""

from ._bands import plot_actual_vs_predicted
from ._dependence import plot_partial_dependence
from ._importance import plot_importance, plot_split_value_histogram
from ._metric import plot_metric
from ._shap import plot_shap_summary, plot_shap_waterfall
from ._tree import create_tree_digraph, plot_tree

__all__ = [
    "create_tree_digraph",
    "plot_actual_vs_predicted",
    "plot_importance",
    "plot_metric",
    "plot_partial_dependence",
    "plot_shap_summary",
    "plot_shap_waterfall",
    "plot_split_value_histogram",
    "plot_tree",
]
