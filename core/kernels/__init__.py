"""How kernels are compiled, and the kernels that other files' kernels call.

A kernel is a function over NumPy arrays that Numba compiles to machine code. It checks no index, so its caller
validates what it is given. Two habits of the kernels need a word:

- An index is often cast to an unsigned type, as in `values[np.uint64(i)]`. Numba then leaves out its test for a
  negative index, which is a large part of a tight loop.
- A comparison is often added to a counter, as in `n_kept += value >= 0`, after the value has been written whether it
  is wanted or not. That replaces a branch which the processor could not predict.

Numba's cache notices an edit to a kernel's own file only. So a kernel that is called from another file lives in this
package, and the cache's folder is named after the package's contents.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from core.kernel_cache import writable_folder

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE_FOLDER = Path(__file__).parent
_SOURCES = b"".join(path.read_bytes() for path in sorted(_PACKAGE_FOLDER.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]
_CACHE_ROOT = Path(numba.config.CACHE_DIR or _PACKAGE_FOLDER / "__pycache__")
_CACHE_FOLDER = writable_folder(_CACHE_ROOT / f"rulemine-{_DIGEST}")

# A cast inside a kernel. To the type checker, every integer there is an int.
int64: Callable[[Any], int] = cast(Any, np.int64)


def kernel(function: Function) -> Function:
    """Compile a serial function over arrays that runs without the GIL. Its caller validates what it is given."""
    # The setting is global, and belongs to the program that imported us.
    original_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE_FOLDER)
    try:
        # `_nrt` turns on Numba's runtime, which allocates arrays and counts references to them. If it were not given,
        # a kernel would inherit it from its first caller, and an inline kernel has it off.
        compiled = numba.njit(nogil=True, cache=_CACHE_FOLDER is not None, error_model="numpy", _nrt=True)(function)
    finally:
        numba.config.CACHE_DIR = original_folder
    return cast(Function, compiled)


def inline_kernel(function: Function) -> Function:
    """Compile a step into each kernel that calls it. The step must be in its callers' file, or in this package.

    A real call copies several words for each array that it passes, and often counts references to it. That can take
    longer than a short step's own work, above all when two threads count references to the same array.

    `_nrt=False` turns that counting off, so the step must not make an array or return one.
    """
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))
