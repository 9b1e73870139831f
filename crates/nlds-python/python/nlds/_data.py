"""The caller's data, laid out for the compiled module."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from nlds import _core
from nlds._notices import Error
from nlds._tables import Kind

Data: TypeAlias = Any
"""An array, a pandas or polars frame or series, a path, or a list of rows or of trials."""
Array: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Times: TypeAlias = tuple[Integers, int, Integers]
"""Ticks since 1970, the nanoseconds in one, and any offsets from UTC in seconds."""
Column: TypeAlias = Array | Integers | Times | list[str]
Table: TypeAlias = Array | list[tuple[str, Column]]


def lay_out(data: Data) -> tuple[list[str] | list[Table], Kind]:
    """Paths or tables, each of which starts a trial, and the kind of table to answer with."""
    is_list = isinstance(data, list | tuple) and len(data) > 0
    parts = data if is_list and all(map(_is_trial, data)) else [data]
    if all(map(_is_path, parts)):
        return [os.fspath(part) for part in parts], Kind()
    if any(map(_is_path, parts)):
        raise Error("give either paths or data in memory, and not a list of both")
    tables, kinds = zip(*map(table_of, parts), strict=True)
    return list(tables), kinds[0]


class Scratch:
    """A private folder, for the options that take or give a file."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def path(self, name: str) -> Path:
        return self._folder / name

    def write(self, name: str, content: bytes) -> Path:
        self.path(name).write_bytes(content)
        return self.path(name)

    def table(self, name: str, data: Data) -> Any:
        """A path to `data`, unless that is None."""
        if data is None or _is_path(data):
            return data
        table, _ = table_of(data)
        if isinstance(table, list):
            self.write(name, _core.to_csv(table))
        else:
            with self.path(name).open("wb") as file:
                np.save(file, table)
        return self.path(name)


@contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield Scratch(folder)
        except Error as error:
            # Each file is named after its keyword, which is what a message should say.
            error.args = (str(error).replace(folder + os.sep, ""),)
            raise


def _is_path(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_trial(data: Data) -> bool:
    return _is_path(data) or len(getattr(data, "shape", ())) > 0


def table_of(data: Data) -> tuple[Table, Kind]:
    if hasattr(data, "__dask_graph__"):
        raise Error("only `fit` and `score` take a Dask collection; compute the rows that you need")
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, _cells(data[name])) for name in data.dtype.names], Kind()
    if isinstance(data, np.ndarray | list | tuple):
        return _array(data), Kind()
    try:
        frame = nw.from_native(data, allow_series=True, pass_through=True)
    except ValueError as cause:
        raise Error(str(cause)) from None
    if isinstance(frame, nw.LazyFrame):
        raise Error("a lazy frame holds no rows yet; collect or compute it first")
    if isinstance(frame, nw.Series):
        frame = frame.alias(frame.name or "x1").to_frame()
    if not isinstance(frame, nw.DataFrame):
        return _array(data), Kind()
    index = _index(frame)
    columns = [*index, *((str(column.name), column) for column in frame.iter_columns())]
    dtypes = (column.dtype for _, column in columns)
    zones = (dtype.time_zone for dtype in dtypes if isinstance(dtype, nw.Datetime))
    kind = Kind(frame.implementation.value, next(zones, None), tuple(name for name, _ in index))
    return [(name, _column(column)) for name, column in columns], kind


def _array(data: Data) -> Array:
    """No copy is made of an array of float64 in C order, or of such a matrix in Fortran order."""
    try:
        if np.iscomplexobj(data) or np.asarray(data).dtype.kind in "mM":
            raise TypeError("it has complex numbers or times")
        if isinstance(data, np.ma.MaskedArray):
            data = np.where(data.mask, np.nan, data.data)
        is_by_column = isinstance(data, np.ndarray) and data.ndim == 2 and data.flags.f_contiguous
        return np.require(data, np.float64, ["F" if is_by_column else "C", "A", "E"])
    except (TypeError, ValueError) as cause:
        message = f"the data must be a frame, a path or an array of real numbers: {cause}"
        raise Error(message) from None


def _index(frame: nw.DataFrame[Any]) -> list[tuple[str, Any]]:
    """The levels of a pandas index, unless it only numbers the rows from 0."""
    index = nw.maybe_get_index(frame)
    if index is None:
        return []
    if index.name is None and index.equals(nw.get_native_namespace(frame).RangeIndex(len(index))):
        return []
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    # The reader knows only a first column with no name for an index. The rest get pandas' names.
    unnamed = [f"level_{place}" if len(levels) > 1 else "" for place in range(len(levels))]
    names = [
        unnamed[at] if level.name is None else str(level.name) for at, level in enumerate(levels)
    ]
    return [
        (name, nw.from_native(level.to_series(), series_only=True))
        for name, level in zip(names, levels, strict=True)
        if name not in frame.columns
    ]


def _column(column: nw.Series[Any]) -> Column:
    dtype = column.dtype
    if dtype.is_float():
        return _cells((column if dtype == nw.Float64 else column.cast(nw.Float64)).to_numpy())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone is not None:
        zoned = (column, column.dt.convert_time_zone("UTC"))
        local, utc = (times.dt.replace_time_zone(None).to_numpy() for times in zoned)
        offsets = (local - utc).astype("m8[s]").astype(np.int64)
        return _times(utc, offsets)
    is_whole = (dtype.is_integer() or dtype == nw.Boolean) and column.null_count() == 0
    if is_whole or dtype in (nw.Datetime, nw.Duration):
        return _cells(column.to_numpy())
    if dtype == nw.String:
        return list(column.fill_null("").to_list())
    spell = ("{:d}" if dtype == nw.Boolean else "{}").format
    cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return ["" if is_null else spell(cell) for cell, is_null in cells]


def _cells(cells: NDArray[Any]) -> Column:
    if cells.dtype.kind == "f":
        return np.require(cells, np.float64, ("C", "A"))
    if np.can_cast(cells.dtype, np.int64) and cells.dtype.kind != "m":
        return np.require(cells, np.int64, ("C", "A"))
    if cells.dtype.kind == "m":
        return np.asarray(cells / np.timedelta64(1, "s"), np.float64)
    if cells.dtype.kind == "M":
        days = cells.astype("M8[D]")
        are_dates = np.array_equal(days, cells, equal_nan=True)
        return _times(days if are_dates else cells, np.empty(0, np.int64))
    return [str(cell) for cell in cells]


def _times(times: NDArray[Any], offsets: Integers) -> Times:
    tick = np.ones((), times.dtype.str.replace("M8", "m8")) // np.timedelta64(1, "ns")
    return np.require(times, requirements=("C", "A")).view(np.int64), int(tick), offsets
