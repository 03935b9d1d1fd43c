"""What users see in an editor, in `help()` and in R's help."""

import ast
import inspect
import re

import jedi
import pytest
from sklearn.base import clone
from tools.docstrings import interface, keywords, r_page, shared, table, writer
from tools.docstrings.docstring import Docstring

import leafwise as lgb
import leafwise.xgboost as xgb

ITEMS = interface.items()


def test_the_walk_reaches_every_part():
    keys = {item.key.rpartition(".")[2] for item in ITEMS}
    assert keys >= {"train", "get_label", "n_iter_", "plot_tree", "DaskXGBRanker", "BatchDataset"}


def test_every_argument_and_result_is_described():
    lacking = {}
    for item in ITEMS:
        docstring = Docstring.parse(ast.get_docstring(item.node))
        wanted = [*item.arguments, *([f"-> {item.result()}"] if item.result() else [])]
        described = writer.descriptions(item) | docstring.entries("Attributes")
        names = [name for name in wanted if not described.get(name, "").removeprefix(f"{name}:")]
        if names or not docstring.prose:
            lacking[item.key] = names or "a summary"
    assert lacking == {}


@pytest.mark.parametrize("step", [keywords, writer, r_page], ids=lambda step: step.__name__)
def test_the_generated_help_is_current(step):
    stale = [path.name for path, text in step.files().items() if path.read_text("utf-8") != text]
    assert stale == [], "run python -m tools.docstrings"


def test_every_shared_description_is_in_use():
    written = [" ".join(ast.get_docstring(item.node).split()) for item in ITEMS]
    everything = " ".join(written)
    texts = {text.partition("\n")[0] for _, group in shared.SHARED for text in group.values()}
    assert [text for text in texts if text not in everything] == []


def test_help_quotes_the_parameter_table():
    for estimator in (lgb.LGBMRegressor, xgb.XGBClassifier):
        text = " ".join(estimator.__doc__.split())
        assert f"reg_lambda: {table.by_name()['lambda_l2'].help}" in text
    assert "At least 2; by default 256." in text


def test_added_keywords_are_parameters_only_when_given():
    assert "validation_fraction" in inspect.signature(lgb.LGBMRegressor).parameters
    assert "validation_fraction" not in lgb.LGBMRegressor().get_params()
    model = clone(lgb.LGBMRegressor(validation_fraction=None, warm_start=True))
    assert model.get_params().items() >= {("validation_fraction", None), ("warm_start", True)}
    objective = inspect.signature(xgb.XGBRanker).parameters["objective"]
    assert objective.default == "rank:ndcg"


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        ("lgb.LGBMClassifier(", "validation_fraction"),
        ("lgb.LeafwiseRegressor(", "monotone_constraints"),
        ("lgb.auto(", "target_statistics"),
        ("lgb.train(", "validation_fraction"),
        ("lgb.LGBMRegressor().fit(", "eval_X"),
        ("lgb.LGBMClassifier().predict_proba(", "init_score"),
    ],
)
def test_an_editor_completes_and_explains(call, keyword, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    source, here = f"import leafwise as lgb\n{call}{keyword[:-1]}", jedi.InterpreterEnvironment()
    (signature,) = jedi.Script(source, environment=here).get_signatures()
    assert keyword in [each.name for each in signature.params]
    assert f"{keyword}: " in signature.docstring()


def test_each_r_function_has_a_value_and_each_fit_links_to_the_parameters():
    # R CMD check sees to the arguments.
    for page in (table.ROOT / "r-package/man").glob("*.Rd"):
        text = page.read_text("utf-8")
        assert "\\usage{" not in text or "\\value{" in text, page.name
        assert not re.search(r"\\item\{(nrounds|effort)\}", text) or "=lgb.parameters]" in text
