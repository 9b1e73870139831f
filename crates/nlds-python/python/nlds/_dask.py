"""Dask frames and arrays. Their rows stay on the workers, and each round's messages are carried."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from nlds import _core
from nlds._data import Array, Data, table_of
from nlds._notices import Error

HEAD_ROWS = 2000
"""So many rows settle the columns and the clock."""
BATCH_BYTES = 64 << 20
"""One task takes partitions up to this size, since they must all be in memory at once."""
ORDER = "__nlds_order__"
"""A column that keeps the rows' order through a shuffle."""

Held: TypeAlias = tuple[Array, bytes, bytes]
"""A partition's values, the notes on them, and the reply that they were made with."""


def is_dask(data: Data) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "to_delayed")


class Partitions:
    """A Dask collection, as the compiled module sees it. With `by`, no series is split."""

    def __init__(self, data: Data, by: str | None = None) -> None:
        if hasattr(data, "chunks"):
            if by is not None:
                raise Error("`by` needs a Dask frame; make one with `to_dask_dataframe`")
            self._parts = list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().flat)
            head = np.concatenate(list(_heads(self._parts)))
        else:
            head, frame = _settle_index(data if data.ndim == 2 else data.to_frame(data.name or "x1"), by)
            self._parts = (frame if by is None else _by_series(frame, by)).to_delayed()
        self.count = len(self._parts)
        self.head, self.kind = table_of(head)
        self._client = _client()
        self._sizes: dict[int, int] = {}

    def run(self, task: bytes, parts: list[tuple[int, bytes]], replaces: bool) -> list[bytes]:
        """The reply of each of `parts`."""
        if replaces:
            return self._replace(task, parts)
        if self._client is None or not self._sizes:
            asked = [_later(_ask, task, [own], self._parts[index]) for index, own in parts]
            return [replies[0] for replies in sys.modules["dask"].compute(*asked)]
        own, batches = dict(parts), list(self._batches([index for index, _ in parts]))
        submit = partial(self._client.submit, _ask, task, pure=False)
        futures = [submit([own[at] for at in batch], *(self._parts[at] for at in batch)) for batch in batches]
        replies: dict[int, bytes] = {}
        for batch, answers in zip(batches, self._client.gather(futures), strict=True):
            replies.update(zip(batch, answers, strict=True))
        return [replies[index] for index, _ in parts]

    def _replace(self, task: bytes, parts: list[tuple[int, bytes]]) -> list[bytes]:
        """With no client nothing is kept, and each round computes the partitions again."""
        held = [_later(_hold, task, own, self._parts[index]) for index, own in parts]
        if self._client is not None:
            held = self._client.compute(held)
        self._parts = [None] * self.count
        for (index, _), part in zip(parts, held, strict=True):
            self._parts[index] = part
        found = sys.modules["dask"].compute(*(_later(_reply, part) for part in held))
        self._sizes = {index: size for (index, _), (_, size) in zip(parts, found, strict=True)}
        return [reply for reply, _ in found]

    def _batches(self, indices: Sequence[int]) -> Iterator[list[int]]:
        """A task costs more than a small partition's sums, so those on one worker share it."""
        holders = self._client.who_has([self._parts[index] for index in indices])
        by_worker = defaultdict(list)
        for index in indices:
            by_worker[min(holders.get(self._parts[index].key, ()), default=index)].append(index)
        for own in by_worker.values():
            length = max(1, BATCH_BYTES // max(1, *(self._sizes[index] for index in own)))
            yield from (own[start : start + length] for start in range(0, len(own), length))


def _client() -> Any:
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


def _later(function: Any, *arguments: Any) -> Any:
    return sys.modules["dask"].delayed(function, pure=False)(*arguments)


def _work(task: bytes, own: bytes, part: Any) -> tuple[bytes, tuple[Array, bytes] | None]:
    if isinstance(part, tuple):
        return _core.work_on((np.require(part[0], requirements="A"), part[1]), task, own)
    return _core.work_on(table_of(part)[0], task, own)


def _ask(task: bytes, owns: list[bytes], *parts: Any) -> list[bytes]:
    return [_work(task, own, part)[0] for own, part in zip(owns, parts, strict=True)]


def _hold(task: bytes, own: bytes, part: Any) -> Held:
    reply, held = _work(task, own, part)
    assert held is not None
    return *held, reply


def _reply(held: Held) -> tuple[bytes, int]:
    return held[2], held[0].nbytes


def _heads(parts: Sequence[Any]) -> Iterator[Any]:
    """The first rows of the first partitions, until there are enough."""
    start, rows = 0, 0
    while rows < HEAD_ROWS and start < len(parts):
        more = [_later(_first_rows, part) for part in parts[start : 4 * start + 1]]
        for head in sys.modules["dask"].compute(*more):
            if rows < HEAD_ROWS:
                yield head
                rows += len(head) * (head.shape[1] if head.ndim == 3 else 1)
        start += len(more)


def _first_rows(part: Any) -> Any:
    if part.ndim == 3:
        return part[: HEAD_ROWS // max(1, part.shape[1]) + 1]
    return getattr(part, "iloc", part)[:HEAD_ROWS]


def _settle_index(frame: Any, by: str | None) -> tuple[Any, Any]:
    """The head and the frame, with an index only if that says more than each row's place."""
    heads = list(_heads(frame.to_delayed()))
    library = nw.get_native_namespace(nw.from_native(heads[0], eager_only=True))
    head = library.concat(heads)
    if head.index.name is not None or head.index.dtype.kind not in "iu":
        return head, frame
    if not frame.known_divisions or by is not None:
        return head.reset_index(drop=True), frame.reset_index(drop=True)
    if head.index.equals(library.RangeIndex(len(head))):
        return head, frame.map_partitions(_without_row_numbers)
    return head.rename_axis("index"), frame.rename_axis("index")


def _without_row_numbers(part: Any) -> Any:
    if (np.diff(part.index) != 1).any():
        ways = "name it with `rename_axis` to make it the clock, or else use `reset_index`"
        raise Error(f"the index numbers the first rows, but skips later ones; {ways}")
    return part.reset_index(drop=True)


def _by_series(frame: Any, by: str) -> Any:
    ids = [name for name in frame.columns if str(name).casefold() in map(str.strip, by.casefold().split(","))]
    if not ids:
        raise Error(f"the frame has no column {by!r}; if that is its index, use `reset_index`")
    return frame.map_partitions(_numbered).shuffle(ids).map_partitions(_in_order)


def _numbered(part: Any, partition_info: dict[str, Any] | None = None) -> Any:
    first = (partition_info["number"] if partition_info else 0) << 40
    return part.assign(**{ORDER: first + np.arange(len(part))})


def _in_order(part: Any) -> Any:
    ordered = part.sort_values(ORDER).drop(columns=ORDER)
    is_numbered = ordered.index.name is None and ordered.index.dtype.kind in "iu"
    return ordered.reset_index(drop=True) if is_numbered else ordered
