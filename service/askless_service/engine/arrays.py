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
    return _compiled(function, _nrt=True, forceinline=False)


def leaf(function: _Function) -> _Function:
    """A kernel that allocates nothing, returns no array, and is called for each ballot or token.

    It is inlined, and counts no references to its arrays: an atomic operation for each of them,
    which in a loop over a few tokens costs more than the work. numba's own strings do the same.
    """
    return _compiled(function, _nrt=False, forceinline=True)


def _compiled(function: _Function, **options: bool) -> _Function:
    compiler = partial(
        numba.njit,
        nogil=True,
        no_cfunc_wrapper=True,
        error_model="numpy",
        # With "arcp", a kernel's last digits would depend on whether it came from the cache.
        fastmath={"reassoc", "contract"},
        **options,
    )
    try:
        return cast(_Function, compiler(cache=True)(function))
    except RuntimeError:
        # No folder is writable, as on a read-only file system. Each start then compiles anew.
        return cast(_Function, compiler()(function))
