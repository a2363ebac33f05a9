"""Room for results whose number is not known beforehand."""

import numpy as np

from core.kernels import Array, kernel


@kernel
def doubled(rows: Array) -> Array:
    """The same rows, with as many again after them. A loop compiles ten times as fast as a slice assignment."""
    larger = np.empty((2 * len(rows) + 1,) + rows.shape[1:], rows.dtype)  # noqa: RUF005 (Numba has no unpacking here)
    source, target = rows.reshape(-1), larger.reshape(-1)
    for i in range(len(source)):
        target[i] = source[i]
    return larger
