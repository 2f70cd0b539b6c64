"""How kernels are compiled, and where their machine code is cached."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

_SOURCES = (
    "simd/*.py",
    "kernels/*.py",
    "likelihoods/*.py",
    "linalg/compiled.py",
    "distributions/compiled/*.py",
    "distributions/student.py",
)

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> str:
    """A folder named for all the kernels' source, since Numba misses edits to a callee's file."""
    files = (path for name in _SOURCES for path in sorted(Path(__file__).parents[1].glob(name)))
    source = b"".join(path.read_bytes() for path in files)
    base = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("errorbar"))
    return str(base / hashlib.sha256(source).hexdigest()[:16])


numba.config.CACHE_DIR = _cache_folder()

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def subroutine(function: Function, **options: bool) -> Function:
    """Compile a function that only kernels call."""
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**unwrapped, **options, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """A subroutine that does not allocate, and so need not count references."""
    return subroutine(function, _nrt=False)


def inlined(function: Function) -> Function:
    """Like `inner`, for a piece of a loop body whose values must stay in registers."""
    return subroutine(function, _nrt=False, forceinline=True)
