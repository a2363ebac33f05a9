"""Intersecting bitsets and counting their bits, for use inside kernels.

A bitset is a run of uint64 words in a flat array. It is given by its offset, since a slice would cost a reference
count. The loops are Numba intrinsics, which means that they are written as LLVM vector instructions. LLVM then picks
the processor's best way to count bits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from core.kernels import kernel

LANES = 8  # words in a vector
_MAX_TAIL_WORDS = 2  # more single words than this take longer than one whole vector

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)
_WORD_BYTES = 8


class _Operands(NamedTuple):
    """LLVM pointers to the first word of each bitset that a loop reads or writes."""

    left: Any
    right: Any
    out: Any = None  # where the intersection is stored, if anywhere
    shifts: Any = None  # each word's count is shifted left by its entry here, if given


def _emit_call(builder: Any, name: str, return_type: Any, argument: Any) -> Any:
    """Emit a call to one of LLVM's built-in functions."""
    function_type = ir.FunctionType(return_type, [argument.type])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, [argument])


def _emit_loop(builder: Any, operands: _Operands, start: Any, stop: Any, *, vectorised: bool) -> Any:
    """Emit a loop that sums popcount(left & right) << shifts over a range of words. The sum is a vector or a word."""
    value_type = _VECTOR if vectorised else _WORD
    popcount = f"llvm.ctpop.v{LANES}i64" if vectorised else "llvm.ctpop.i64"
    step = _WORD(LANES if vectorised else 1)

    total = cgutils.alloca_once(builder, value_type)
    zero = ir.Constant(value_type, None)
    builder.store(zero, total)
    with cgutils.for_range_slice(builder, start, stop, step) as (word_index, _):

        def address(bitset: Any) -> Any:
            return builder.bitcast(builder.gep(bitset, [word_index]), value_type.as_pointer())

        def load(bitset: Any) -> Any:
            return builder.load(address(bitset), align=_WORD_BYTES)

        common = builder.and_(load(operands.left), load(operands.right))
        if operands.out is not None:
            builder.store(common, address(operands.out), align=_WORD_BYTES)
        count = _emit_call(builder, popcount, value_type, common)
        if operands.shifts is not None:
            count = builder.shl(count, load(operands.shifts))
        builder.store(builder.add(builder.load(total), count), total)
    return builder.load(total)


def _emit_count(builder: Any, operands: _Operands, n_words: Any) -> Any:
    """Emit the count over a whole bitset: first over whole vectors, then over the words that are left."""
    tail_start = builder.and_(n_words, _WORD(-LANES))  # rounds down to a multiple of LANES
    lane_counts = _emit_loop(builder, operands, _WORD(0), tail_start, vectorised=True)
    tail_count = _emit_loop(builder, operands, tail_start, n_words, vectorised=False)
    vector_count = _emit_call(builder, f"llvm.vector.reduce.add.v{LANES}i64", _WORD, lane_counts)
    return builder.add(vector_count, tail_count)


# Numba calls each of the next two functions with the types of the arguments. It gets back a signature and a function
# that emits the code, which it calls with the arguments' LLVM values.


def _intersect(typing_context: Any, words: Any, out: Any, left: Any, right: Any, shifts: Any, n_words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words_array, out_offset, left_offset, right_offset, shifts_array, length = arguments
        first_word = context.make_array(words)(context, builder, words_array).data
        operands = _Operands(
            left=builder.gep(first_word, [left_offset]),
            right=builder.gep(first_word, [right_offset]),
            out=builder.gep(first_word, [out_offset]),
            shifts=context.make_array(shifts)(context, builder, shifts_array).data,
        )
        return _emit_count(builder, operands, length)

    return types.int64(words, types.int64, types.int64, types.int64, shifts, types.int64), emit


def _count_common(typing_context: Any, left_words: Any, left: Any, right_words: Any, right: Any, n_words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left_array, left_offset, right_array, right_offset, length = arguments
        first_left_word = context.make_array(left_words)(context, builder, left_array).data
        first_right_word = context.make_array(right_words)(context, builder, right_array).data
        operands = _Operands(
            left=builder.gep(first_left_word, [left_offset]),
            right=builder.gep(first_right_word, [right_offset]),
        )
        return _emit_count(builder, operands, length)

    return types.int64(left_words, types.int64, right_words, types.int64, types.int64), emit


# intersect(words, out, left, right, shifts, n_words) intersects the bitsets at the offsets `left` and `right` of
# `words` (uint64), writes the result at the offset `out`, and returns its weighted count. A bit in word i counts
# 2 ** shifts[i] (uint64, n_words). That is how a basket that stands for many takes only a few bits.
intersect: Callable[..., int] = intrinsic(_intersect)

# count_common(left_words, left, right_words, right, n_words) counts the bits that two bitsets share. Each is given by
# an array (uint64) and an offset in it. Nothing is written.
count_common: Callable[..., int] = intrinsic(_count_common)


@kernel
def round_up_words(n_words: int) -> int:
    """Round a bitset's length up to whole vectors, where that is quicker than a tail of single words."""
    if n_words % LANES <= _MAX_TAIL_WORDS:
        return n_words
    return (n_words + LANES - 1) // LANES * LANES
