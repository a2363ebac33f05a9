"""How kernels are compiled, and the kernels that other files' kernels call.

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

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_HERE = Path(__file__).parent
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_HERE.glob("*.py")))).hexdigest()[:12]
_CACHE = str(Path(numba.config.CACHE_DIR or _HERE / "__pycache__") / f"rulemine-{_DIGEST}")

# A cast inside a kernel. To the type checker, every integer there is an int.
int64: Callable[[Any], int] = cast(Any, np.int64)


def kernel(function: Function) -> Function:
    """Compile a serial function over arrays that runs without the GIL. Its caller validates what it is given."""
    # The setting is global, and belongs to the program that imported us.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
    try:
        compiled = numba.njit(nogil=True, cache=True, error_model="numpy")(function)
    finally:
        numba.config.CACHE_DIR = theirs
    return cast(Function, compiled)
