"""Java's random numbers, so that a seed starts a clustering here as it does in Weka."""

# The constants that the documentation of java.util.Random specifies.
_MULTIPLIER = 0x5DEECE66D
_INCREMENT = 11
_STATE_BITS = 48


class JavaRandom:
    """java.util.Random, a 48-bit linear congruential generator.

    >>> rng = JavaRandom(10)
    >>> [rng.next_int_below(bound) for bound in (150, 149, 148)]
    [63, 97, 141]
    """

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) % 2**_STATE_BITS

    def next_int(self) -> int:
        """Java's `nextInt()`: any signed 32-bit integer."""
        unsigned = self._next_bits(32)
        return unsigned - 2**32 if unsigned >= 2**31 else unsigned

    def next_int_below(self, bound: int) -> int:
        """Java's `nextInt(bound)`: an integer from 0 to `bound - 1`."""
        is_power_of_two = bound & (bound - 1) == 0
        if is_power_of_two:
            return (bound * self._next_bits(31)) >> 31
        while True:
            drawn = self._next_bits(31)
            remainder = drawn % bound
            # The draws form blocks of `bound` values. The last is incomplete, and would favour small remainders.
            last_of_block = drawn - remainder + bound - 1
            if last_of_block < 2**31:
                return remainder

    def _next_bits(self, n_bits: int) -> int:
        """Advance the state, and return its highest bits."""
        self._state = (self._state * _MULTIPLIER + _INCREMENT) % 2**_STATE_BITS
        return self._state >> (_STATE_BITS - n_bits)
