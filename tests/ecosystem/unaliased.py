"""What runs in the process that has no alias, where `import lightgbm` gives LightGBM itself."""

import runpy
import sys
from functools import cache

_load = cache(runpy.run_path)


def call(path, name, *args):
    """The result of a test file's function."""
    result = _load(path)[name](*args)
    for library in ("lightgbm", "xgboost"):
        assert library not in sys.modules or hasattr(sys.modules[library], "libpath")
    return result
