"""How Python functions become cached machine code."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

_OPTIONS: dict[str, Any] = {
    # Full fast-math would assume that there is no NaN, and so hide divergence.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    # Kernels allocate nothing, so their array views need no reference counts, for
    # which threads would contend.
    "_nrt": False,
}


def kernel[Function: Callable[..., Any]](
    function: Function, **options: Any
) -> Function:
    """Let compiled code call a function on arrays, numbers and named tuples.

    It stays a Python function too. Unlike with ``register_jitable``, each signature is
    compiled once, whichever options its callers have.
    """
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **_OPTIONS, **options)
    vars(function)["_numba_type_"] = numba.typeof(compiled)
    # Numba's type holds only a weak reference to it.
    vars(function)["_compiled"] = compiled
    return function


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a ``kernel`` that becomes part of its callers, so their loops vectorise."""
    return kernel(function, forceinline=True)


class _OptionalCache(FunctionCache):
    """Numba's cache, in which a damaged file or a full disk only costs a compile."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function for Python to call. It runs without the GIL.

    The dtypes of its array arguments must determine the types of all the others.
    """

    @cache
    def compiled(dtypes: str) -> Any:
        # Numba names a cache file after the function. With a name for each signature,
        # two processes that compile at once can't mix up their files.
        own = FunctionType(function.__code__, function.__globals__)
        own.__qualname__ = f"{function.__name__}_{dtypes}_{_version():08x}"
        options: dict[str, Any] = _OPTIONS | {"nogil": True, "no_cfunc_wrapper": True}
        dispatcher: Any = numba.njit(own, **options)
        with suppress(RuntimeError):  # No cache folder can be written.
            dispatcher._cache = _OptionalCache(own)
        return dispatcher

    @wraps(function)
    def call(*args: Any) -> Any:
        dtypes = "".join([a.dtype.char for a in args if type(a) is np.ndarray])
        return compiled(dtypes.replace("?", "b"))(*args)

    return cast(Function, call)


@cache
def _version() -> int:
    """Sum up what Numba's cache overlooks: other files' kernels, and bounds checks."""
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    source = b"".join(path.read_bytes() for path in paths)
    return zlib.crc32(source, bool(vars(numba.config)["BOUNDSCHECK"]))
