"""The library of `make c-library`: called directly, or under LightGBM's own Python package."""

import ctypes
import importlib.util
import re
import shutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import lightgbm
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
INSTALLED = ROOT / "build" / "c"
THEIRS = Path(lightgbm.basic._LIB._name)
OURS = INSTALLED / "lib" / THEIRS.name
HEADER = ROOT / "rust" / "c" / "include" / "LightGBM" / "c_api.h"

FLOAT32, FLOAT64, INT32, INT64 = range(4)
NORMAL, RAW_SCORE, LEAF_INDEX, CONTRIB = range(4)
SCALARS = {
    "int": ctypes.c_int,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
}


def swapped_package(folder: Path) -> ModuleType:
    """A copy of the `lightgbm` package that has our library in place of its own."""
    name, copy = "lightgbm_on_leafwise", folder / "lightgbm"
    shutil.copytree(THEIRS.parents[1], copy, ignore=shutil.ignore_patterns(THEIRS.name))
    shutil.copy(OURS, copy / "lib")
    spec = importlib.util.spec_from_file_location(name, copy / "__init__.py")
    sys.modules[name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    assert hasattr(package.basic._LIB, "LEAFWISE_GetVersion")
    return package


def prototypes() -> dict[str, dict[str, str]]:
    """The type of each argument of each function that the header declares."""
    text = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.DOTALL)
    text = text.replace("void (*callback)(const char*)", "void *callback")
    declared = re.findall(r"^(?:int |void |const char \*)(\w+)\(([^)]*)\);", text, re.MULTILINE)
    return {
        name: {each: kind.strip() for kind, each in re.findall(r"([^,]+?)(\w+)(?:,|$)", arguments)}
        if arguments != "void"
        else {}
        for name, arguments in declared
    }


class CError(Exception):
    """A call gave -1."""


class Library:
    """Calls a library's functions with the header's types. Arrays and text stand for pointers."""

    def __init__(self, path: Path) -> None:
        self.raw, self.prototypes = ctypes.CDLL(str(path)), prototypes()
        self.raw.LGBM_GetLastError.restype = ctypes.c_char_p

    def call(self, name: str, *arguments: Any) -> None:
        kinds = self.prototypes[name].values()
        converted = [_to_c(*pair) for pair in zip(kinds, arguments, strict=True)]
        if getattr(self.raw, name)(*converted) != 0:
            raise CError(self.raw.LGBM_GetLastError().decode())

    def __getattr__(self, name: str) -> Any:
        """`LGBM_` and this name, whose last argument is returned if it is left out."""
        name = name if name.startswith("LEAFWISE_") else f"LGBM_{name}"
        kinds = list(self.prototypes[name].values())

        def function(*arguments: Any) -> Any:
            if len(arguments) == len(kinds):
                return self.call(name, *arguments)
            out = SCALARS.get(kinds[-1].rstrip(" *"), ctypes.c_void_p)()
            self.call(name, *arguments, ctypes.byref(out))
            return out.value

        return function


def _to_c(kind: str, value: Any) -> Any:
    if kind in SCALARS:
        return SCALARS[kind](value)
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)
    if isinstance(value, str | Path):
        return str(value).encode()
    return ctypes.c_void_p(value) if isinstance(value, int) else value


def trees(text: str) -> str:
    """The part of a model file that holds its trees."""
    return text[text.index("Tree=0") : text.index("end of trees")]


def serialized_reference(lib: Library, dataset: int) -> tuple[int, np.ndarray]:
    """The buffer that holds a dataset's bins, and a copy of its bytes."""
    buffer = ctypes.c_void_p()
    size = lib.DatasetSerializeReferenceToBinary(dataset, ctypes.byref(buffer))
    copy = np.zeros(size, np.uint8)
    for index in range(size):
        lib.ByteBufferGetAt(buffer, index, copy[index:])
    return buffer.value, copy
