"""Every public name and signature of LightGBM's basic, engine and callback modules is ours too."""

import inspect
import subprocess
import sys

import lightgbm
import pytest

import leafwise

MODULES = ("basic", "engine", "callback")
EXTRA_NAMES = {"basic": ["EvalResult"], "engine": [], "callback": ["CallbackEnv"]}


def public_callables():
    for module in MODULES:
        for name in [*getattr(lightgbm, module).__all__, *EXTRA_NAMES[module]]:
            theirs = getattr(getattr(lightgbm, module), name)
            if not inspect.isclass(theirs):
                yield f"{module}.{name}"
                continue
            for member, value in vars(theirs).items():
                if inspect.isfunction(value) and (member == "__init__" or member[0] != "_"):
                    yield f"{module}.{name}.{member}"


def find(package, path):
    for part in path.split("."):
        package = getattr(package, part)
    return package


def described(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("path", list(public_callables()))
def test_signature_is_lightgbms_plus_keyword_only_extras(path):
    ours, theirs = described(find(leafwise, path)), described(find(lightgbm, path))
    assert [p for p in ours if p[1] is not inspect.Parameter.KEYWORD_ONLY] == theirs
    assert path.endswith("__init__") or inspect.getdoc(find(leafwise, path))


@pytest.mark.parametrize("module", MODULES)
def test_modules_export_the_same_names(module):
    assert sorted(getattr(leafwise, module).__all__) == sorted(getattr(lightgbm, module).__all__)


def test_package_exports_every_name():
    expected = {name for name in lightgbm.__all__ if not name.startswith("Dask")}
    assert expected <= set(leafwise.__all__) <= set(dir(leafwise))
    assert all(hasattr(leafwise, name) for name in leafwise.__all__)


def test_objects_have_every_public_attribute(regression_data):
    def attributes(lgb):
        data = lgb.Dataset(*regression_data)
        booster = lgb.train({"verbose": -1}, data, 1, keep_training_booster=True)
        found = [dir(each) for each in (data, booster, lgb.CVBooster())]
        return [{name for name in names if name[0] != "_"} for names in found]

    for ours, theirs in zip(attributes(leafwise), attributes(lightgbm)):
        assert theirs - ours == set()


def test_importing_loads_no_optional_library():
    code = "import sys, leafwise; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"pandas", "scipy", "sklearn", "matplotlib", "pyarrow", "polars", "leafwise.xgboost"}
    assert heavy.isdisjoint(loaded.stdout.split())
