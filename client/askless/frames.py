"""Results as data frames, through narwhals."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def frame(columns: Mapping[str, Sequence[Any]], backend: str | None) -> Any:
    """A frame of the library that `backend` names; by default pandas, or else polars."""
    backend = backend or next(filter(find_spec, ("pandas", "polars")), None)
    if not backend:
        raise ImportError("to_frame() needs pandas or polars: pip install pandas")
    return import_module("narwhals").from_dict(columns, backend=backend).to_native()
