"""Bitset loops, written as LLVM vector code: LLVM then picks the host's best way to count bits.

A bitset is a run of uint64 words in a flat array, given by its offset, since a slice would cost a reference count.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from core.kernels import kernel

LANES = 8
_WORD = ir.IntType(64)
_BLOCK = ir.VectorType(_WORD, LANES)


def _call(builder: Any, name: str, returns: Any, value: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(returns, [value.type]), name)
    return builder.call(function, [value])


def _emit_loop(builder: Any, a: Any, b: Any, n_words: Any, out: Any = None, shifts: Any = None) -> Any:
    """Sum popcount(a & b) << shifts over whole blocks and then single words, storing a & b if there is an `out`."""

    def add_up(kind: Any, suffix: str, start: Any, stop: Any, step: int) -> Any:
        total = cgutils.alloca_once(builder, kind)
        builder.store(ir.Constant(kind, None), total)
        with cgutils.for_range_slice(builder, start, stop, _WORD(step)) as (index, _):

            def at(pointer: Any) -> Any:
                return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())

            both = builder.and_(builder.load(at(a), align=8), builder.load(at(b), align=8))
            if out is not None:
                builder.store(both, at(out), align=8)
            counts = _call(builder, f"llvm.ctpop.{suffix}", kind, both)
            if shifts is not None:
                counts = builder.shl(counts, builder.load(at(shifts), align=8))
            builder.store(builder.add(builder.load(total), counts), total)
        return builder.load(total)

    whole = builder.and_(n_words, _WORD(-LANES))
    blocks = add_up(_BLOCK, f"v{LANES}i64", _WORD(0), whole, LANES)
    rest = add_up(_WORD, "i64", whole, n_words, 1)
    return builder.add(_call(builder, f"llvm.vector.reduce.add.v{LANES}i64", _WORD, blocks), rest)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, array: int, offset: int | None = None) -> Any:
    data = context.make_array(signature.args[array])(context, builder, args[array]).data
    return data if offset is None else builder.gep(data, [args[offset]])


def _intersect(typing: Any, words: Any, out: Any, a: Any, b: Any, shifts: Any, n_words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        out, a, b = (_pointer(context, builder, signature, args, 0, offset) for offset in (1, 2, 3))
        return _emit_loop(builder, a, b, args[5], out, _pointer(context, builder, signature, args, 4))

    return types.int64(words, types.int64, types.int64, types.int64, shifts, types.int64), emit


def _count_common(typing: Any, a: Any, at_a: Any, b: Any, at_b: Any, n_words: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (_pointer(context, builder, signature, args, array, array + 1) for array in (0, 2))
        return _emit_loop(builder, a, b, args[4])

    return types.int64(a, types.int64, b, types.int64, types.int64), emit


# intersect(words, out, a, b, shifts, n_words) stores a & b at out, and counts its bits: one in word w is worth
# 2 ** shifts[w]. That is how a basket that stands for many takes a few bits, not many.
intersect: Callable[..., int] = intrinsic(_intersect)
# overlap(a, at_a, b, at_b, n_words) counts the bits that two bitsets share.
count_common: Callable[..., int] = intrinsic(_count_common)


@kernel
def round_up_words(n_words: int) -> int:
    """Round a bitset's length up to whole blocks, where that is quicker than a tail of single words."""
    return n_words if n_words % LANES <= 2 else (n_words + LANES - 1) // LANES * LANES
