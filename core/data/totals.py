"""What a pass over one partition of the data gives, and how those results add up to that of the whole.

| Result | Its total |
|---|---|
| A number, an array or a sparse matrix | The sum |
| A frame | The partitions' rows, one after another |
| `Tally` | The sums for each key |
| `Same` | The first |
| `Notices` | The merged warnings |
| A tuple or a list of these | The total of each entry |

Sums must be exact, so that the partitions never show in a result: count whole numbers, or multiples of a power of two.
"""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl
from scipy.sparse import csr_array

from core.fixes import Fix
from core.model import Notice, Notices

Files = dict[str, bytes]  # a result as it is stored, which is never a pickle
_INDEX = "index"


@dataclass(frozen=True)
class Tally:
    """Counts by key. The columns `count` and `n_rows` are summed, and all others are the key. Rows are in any order."""

    frame: pl.DataFrame

    def __add__(self, other: "Tally") -> "Tally":
        both = pl.concat([self.frame, other.frame])
        keys = [name for name in both.columns if name not in ("count", "n_rows")]
        return Tally(both.group_by(keys).sum().select(both.columns))


@dataclass(frozen=True)
class Same:
    """A value that is the same in every partition. It must be JSON."""

    value: Any


class PartialNotices(Notices):
    """One partition's warnings. Those that concern nothing here keep their place, so that the total is in order."""

    def add(
        self, code: str, detail: str, count: int = 1, examples: Iterable[object] = (), fixes: Iterable[Fix] = ()
    ) -> None:
        super().add(code, detail, count, examples, fixes)
        if not count:
            self.append(Notice(code=code, detail=detail, count=0))


def add(total: Any, result: Any) -> Any:
    """Add the result of one more partition.

    >>> add((1, [np.array([1, 2])]), (2, [np.array([0, 5])]))
    [3, [array([1, 7])]]
    """
    match total:
        case Notices():
            total.merge(result)
            return total
        case tuple() | list():
            return [add(*pair) for pair in zip(total, result, strict=True)]
        case pl.DataFrame():
            return pl.concat([total, result])
        case Same():
            return total
        case _:
            return total + result


def to_files(result: Any) -> Files:
    files: Files = {}

    def save(content: np.ndarray | pl.DataFrame) -> str:
        buffer = io.BytesIO()
        frame = content if isinstance(content, pl.DataFrame) else pl.DataFrame({"values": content.ravel()})
        frame.write_ipc(buffer, compression="zstd")
        name = str(len(files))
        files[name] = buffer.getvalue()
        return name

    def describe(value: Any) -> list[Any]:
        match value:
            case Notices():
                return ["notices", [notice.model_dump(mode="json") for notice in value]]
            case tuple() | list():
                return ["list", list(map(describe, value))]
            case np.ndarray():
                return ["array", save(value), value.shape]
            case csr_array():
                return ["sparse", describe([value.data, value.indices, value.indptr]), value.shape]
            case pl.DataFrame():
                return ["frame", save(value)]
            case Tally():
                return ["tally", save(value.frame)]
            case Same():
                return ["same", value.value]
            case _:
                return ["number", value]

    index = describe(result)
    return files | {_INDEX: orjson.dumps(index, option=orjson.OPT_SERIALIZE_NUMPY)}


def from_files(files: Files) -> Any:
    """Undo `to_files`. A tuple comes back as a list.

    >>> from_files(to_files((7, np.eye(2, dtype=int), Same("tea"))))
    [7, array([[1, 0],
           [0, 1]]), Same(value='tea')]
    """

    def restore(description: list[Any]) -> Any:
        match description:
            case ["notices", notices]:
                return Notices(map(Notice.model_validate, notices))
            case ["list", entries]:
                return list(map(restore, entries))
            case ["array", name, shape]:
                return pl.read_ipc(files[name]).to_series().to_numpy(writable=True).reshape(shape)
            case ["sparse", arrays, shape]:
                return csr_array(tuple(restore(arrays)), shape=shape)
            case ["frame", name]:
                return pl.read_ipc(files[name])
            case ["tally", name]:
                return Tally(pl.read_ipc(files[name]))
            case ["same", value]:
                return Same(value)
            case _:
                return description[1]

    return restore(orjson.loads(files[_INDEX]))
