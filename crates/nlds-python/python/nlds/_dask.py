"""Dask frames and arrays. Their rows stay on the workers, and each round's messages are carried."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from nlds import _core
from nlds._data import Array, Data, table_of
from nlds._notices import Error

HEAD_ROWS = 2000
"""So many rows settle the columns and the clock."""
BATCH_BYTES = 256 << 20
BATCH_SHARE = 8
"""A task's partitions are all in memory at once, so they take at most that many bytes, and a thread's
memory over this."""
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
            parts = list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().flat)
            head = np.concatenate(list(_heads(parts)))
        else:
            head, frame = _settle_index(
                data if data.ndim == 2 else data.to_frame(data.name or "x1"), by
            )
            parts = (frame if by is None else _by_series(frame, by)).to_delayed()
        self._parts, self.count = dict(enumerate(parts)), len(parts)
        self.head, self.kind = table_of(head)
        self._client = _client()
        self._sizes: dict[int, int] = {}

    def run(self, task: bytes, parts: list[tuple[int, bytes]], replaces: bool) -> list[bytes]:
        """The reply of each of `parts`."""
        if not replaces:
            return self._each(partial(_ask, task), dict(parts))
        # With no client nothing is kept, and each round computes the partitions again.
        held = [_later(_hold, task, own, self._parts[index]) for index, own in parts]
        indices = [index for index, _ in parts]
        self._parts = dict(
            zip(indices, self._client.compute(held) if self._client else held, strict=True)
        )
        if self._client:
            sys.modules["distributed"].wait(list(self._parts.values()))
            sizes = self._client.nbytes([part.key for part in self._parts.values()], summary=False)
            self._sizes = {index: sizes.get(part.key, 0) for index, part in self._parts.items()}
        return self._each(_replies, dict.fromkeys(indices, b""))

    def _each(self, work: Callable[..., list[bytes]], own: dict[int, bytes]) -> list[bytes]:
        """Calls `work` with the bytes of some partitions, and then with those partitions."""
        batches = list(self._batches(list(own))) if self._sizes else [[index] for index in own]
        calls = [
            ([own[at] for at in batch], *(self._parts[at] for at in batch)) for batch in batches
        ]
        if self._sizes:
            answers = self._client.gather(
                [self._client.submit(work, *call, pure=False) for call in calls]
            )
        else:
            answers = sys.modules["dask"].compute(*(_later(work, *call) for call in calls))
        replies = dict(zip(chain(*batches), chain(*answers), strict=True))
        return [replies[index] for index in own]

    def _batches(self, indices: Sequence[int]) -> Iterator[list[int]]:
        """A task costs more than a small partition's sums, so those on one worker share it."""
        holders = self._client.who_has([self._parts[index] for index in indices])
        by_worker = defaultdict(list)
        for index in indices:
            by_worker[min(holders.get(self._parts[index].key, ()), default=index)].append(index)
        for own in by_worker.values():
            length = max(1, self._batch_bytes // max(1, *(self._sizes[index] for index in own)))
            yield from (own[start : start + length] for start in range(0, len(own), length))

    @cached_property
    def _batch_bytes(self) -> int:
        workers = self._client.scheduler_info()["workers"].values()
        limits = (
            one["memory_limit"] // (BATCH_SHARE * one["nthreads"])
            for one in workers
            if one["memory_limit"]
        )
        return int(min([BATCH_BYTES, *limits]))


def _client() -> Any:
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


def _later(function: Any, *arguments: Any) -> Any:
    return sys.modules["dask"].delayed(function, pure=False)(*arguments)


def _work(task: bytes, own: bytes, part: Any) -> tuple[bytes, tuple[Array | None, bytes] | None]:
    if isinstance(part, tuple):
        return _core.work_on((np.require(part[0], requirements="A"), part[1]), task, own)
    return _core.work_on(table_of(part)[0], task, own)


def _ask(task: bytes, owns: list[bytes], *parts: Any) -> list[bytes]:
    return [_work(task, own, part)[0] for own, part in zip(owns, parts, strict=True)]


def _hold(task: bytes, own: bytes, part: Any) -> Held:
    reply, held = _work(task, own, part)
    assert held is not None
    values = np.require(part, np.float64, ("C", "A", "E")) if held[0] is None else held[0]
    return values, held[1], reply


def _replies(_: list[bytes], *parts: Held) -> list[bytes]:
    return [part[2] for part in parts]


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
    ids = [
        name
        for name in frame.columns
        if str(name).casefold() in map(str.strip, by.casefold().split(","))
    ]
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
