"""Matrices in files: text as XGBoost names it, and the archive that `save_binary` writes."""

from __future__ import annotations

import io
import json
import os
import zipfile
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from .. import _log, _native
from .._types import Array
from ._errors import XGBoostError
from ._features import Features
from ._fields import FLOAT_FIELDS, Fields, sizes_of_queries
from .config import get_config

_VERSION = 1
_ZIP, _XGBOOST_BINARY = b"PK\x03\x04", b"\x01\xab\xff\xff"
# zipfile raises RuntimeError for a flag or version that it lacks.
_DAMAGE = (ValueError, LookupError, TypeError, EOFError, OSError, RuntimeError, zipfile.BadZipFile)
_NOTATION = ("header", "delimiter", "decimal", "na_values", "date_format")


@dataclass
class Contents:
    """All that a matrix holds."""

    features: Features
    names: list[str] | None = None
    types: list[str] | None = None
    fields: Fields = field(default_factory=dict)
    feature_weights: Array | None = None


def save(path: str | os.PathLike[str], contents: Contents) -> None:
    """Writes a NumPy archive with no pickled part."""
    features = contents.features
    header = {
        "leafwise_matrix": _VERSION,
        "width": features.width,
        "names": contents.names,
        "types": contents.types,
        "labels": list(features.labels.items()),
        "kinds": list(features.kinds.items()),
        "is_frame": features.is_frame,
    }
    arrays = {"values": features.values, **contents.fields}
    if features.starts is not None and features.columns is not None:
        arrays.update(starts=features.starts, columns=features.columns)
    if contents.feature_weights is not None:
        arrays["feature_weights"] = contents.feature_weights
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for name, values in arrays.items():
            with members.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
    _native.write_file(path, archive.getvalue())


def _load_archive(path: str) -> Contents:
    with np.load(path, allow_pickle=False) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.zip.infolist()):
            raise ValueError("it is a compressed archive, which save_binary does not write")
        header = json.loads(archive["header"].tobytes())
        if header["leafwise_matrix"] > _VERSION:
            raise ValueError("it comes from a later release; upgrade leafwise")
        features = Features(
            header["width"],
            archive["values"],
            archive.get("starts"),
            archive.get("columns"),
            dict(header["labels"]),
            dict(header.get("kinds", ())),
            header.get("is_frame", False),
        )
        fields = {name: archive[name] for name in (*FLOAT_FIELDS, "group") if name in archive}
        feature_weights = archive.get("feature_weights")
    # The core checks every index as it takes a table.
    if features.table(header["names"]).shape != (features.height, features.width):
        raise ValueError("its values do not have its shape")
    return Contents(features, header["names"], header["types"], fields, feature_weights)


def load(location: str | os.PathLike[str], missing: float, threads: int) -> Contents:
    """Reads `path`, or `path?format=csv&label_column=0` and its like."""
    path, query = os.fspath(location), ""
    if not os.path.exists(path):
        # A `#` began the name of a cache, in old releases of XGBoost.
        drive, rest = os.path.splitdrive(path)  # That of a long Windows path holds a `?`.
        rest, _, query = rest.partition("#")[0].partition("?")
        path = drive + rest
    try:
        with open(path, "rb") as file:
            start = file.read(4)
    except OSError as error:
        raise XGBoostError(f"cannot read {path}: {error.strerror}") from error
    if start == _XGBOOST_BINARY:
        raise XGBoostError(f"{path} is XGBoost's own binary matrix; read the original data")
    if start != _ZIP:
        return _load_text(path, dict(parse_qsl(query)), missing, threads)
    try:
        return _load_archive(path)
    except _DAMAGE as error:
        raise XGBoostError(f"cannot load the matrix in {path}: {error}") from error


def _load_text(path: str, options: dict[str, str], missing: float, threads: int) -> Contents:
    kind, label = options.pop("format", None), options.pop("label_column", None)
    first_index = max(int(options.pop("indexing_mode", 0)), 0)
    settings: dict[str, Any] = {"num_threads": threads, "label_column": label}
    if (weight := options.pop("weight_column", None)) is not None:
        if label is None:
            raise XGBoostError("weight_column needs label_column")
        # The core numbers the columns without the label.
        settings["weight_column"] = int(weight) - (int(weight) > int(label))
    if kind == "libsvm":
        options.pop("delimiter", None)
    settings |= {name: options.pop(name) for name in _NOTATION if name in options}
    if options or kind not in (None, "csv", "libsvm"):
        raise XGBoostError(f"cannot read {path} with {options or kind}; formats are csv and libsvm")
    has_label = kind != "csv" or label is not None
    table, is_sparse, given, warnings = _native.read_text(path, _native.Params(settings), has_label)
    if is_sparse == (kind == "csv"):
        advice = "format=libsvm" if is_sparse else "format=csv&label_column=0, or another column"
        raise XGBoostError(f"to read {path}, add ?{advice}")
    _log.Logger(get_config()["verbosity"] - 1).warn(warnings)
    features = Features.of(table, is_sparse, missing, threads)
    if first_index and features.columns is not None:
        if (features.columns == 0).any():
            raise XGBoostError(f"{path} has the index 0, so indexing_mode cannot be 1")
        features = replace(features, width=features.width - 1, columns=features.columns - 1)
    fields = {"label": given[0].astype(np.float32), "weight": given[1]}
    if len(given[2]):
        fields["group"] = sizes_of_queries(given[2], features.height)
    fields = {name: values for name, values in fields.items() if len(values)}
    return Contents(features, table.names, None, fields)
