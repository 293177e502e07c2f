"""The engine's array types, and the decorator that compiles its hot loops."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compiles a function on first use, caches it on disk, and runs it without the GIL.

    Sums may be reordered so that they vectorise. Infinities and NaN keep their meaning.
    """
    compiler = partial(
        numba.njit,
        nogil=True,
        no_cfunc_wrapper=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "arcp"},
    )
    try:
        return cast(_Function, compiler(cache=True)(function))
    except RuntimeError:
        # No folder is writable, as on a read-only file system. Each start then compiles anew.
        return cast(_Function, compiler()(function))
