"""A decorator for the steps that a kernel takes in its inner loop."""

from typing import cast

import numba

from core.kernels import Function


def inline_kernel(function: Function) -> Function:
    """Compile a function into each kernel that calls it. Those must be in the same file, and are cached with it.

    A real call copies several words for each array that it passes, and often counts references to it. That can take
    longer than a short step's own work.
    """
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))
