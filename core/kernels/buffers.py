"""Growing an array for results whose number is not known beforehand."""

import numpy as np

from core.kernels import Array, kernel


@kernel
def doubled(rows: Array) -> Array:
    """Return a copy of a contiguous array of any shape and dtype, with as many unset rows again, and one more."""
    shape = (2 * len(rows) + 1,) + rows.shape[1:]  # noqa: RUF005 (Numba has no unpacking here)
    larger = np.empty(shape, rows.dtype)
    source = rows.reshape(-1)
    target = larger.reshape(-1)
    # A loop compiles ten times as fast as a slice assignment.
    for i in range(len(source)):
        target[i] = source[i]
    return larger
