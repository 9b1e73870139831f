"""The command's JSON as attributes."""

import json
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from nlds._notices import Error
from nlds._tables import Columns, Kind

Shown: TypeAlias = tuple[str, str]
"""A result's JSON and its summary."""


class Record:
    """Read-only attributes, one for each key of a JSON object.

    Lists of numbers are NumPy arrays, with NaN for null.

    >>> errors = Record({"rmse": [0.5, None]})
    >>> errors.rmse, errors["rmse"].shape
    (array([0.5, nan]), (2,))
    """

    _keys: dict[str, Any]

    def __init__(self, keys: dict[str, Any]) -> None:
        self._keys = keys

    @cached_property
    def _converted(self) -> dict[str, Any]:
        return {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._keys:
            raise AttributeError(f"{type(self).__name__} has no {name!r}", name=name, obj=self)
        if name not in self._converted:
            self._converted[name] = _convert(self._keys[name])
        value = self._converted[name]
        return list(value) if isinstance(value, list) else value

    def __getitem__(self, name: str) -> Any:
        if name not in self._keys:
            raise KeyError(name)
        return self.__getattr__(name)

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__} is read-only")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_converted": {}}

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._keys]

    def __repr__(self) -> str:
        fields = (f"{name}={self.__getattr__(name)!r}" for name in self._keys)
        return f"{type(self).__name__}({', '.join(fields)})"

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON, as `json.loads` gives it."""
        return dict(json.loads(json.dumps(self._keys)))


class Result(Record):
    """What a command found. It prints as the command's summary."""

    _summary: str

    def __init__(self, shown: Shown, kind: Kind, columns: Columns | None = None) -> None:
        super().__init__(json.loads(shown[0]))
        self._summary = shown[1]
        self._kind = kind
        self._columns = columns

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")

    def table(self) -> Any:
        """The rows that `output` would get, as a frame like the data, or a structured array."""
        if self._columns is None:
            raise Error("this result has no table, or it went to `output`")
        return self._kind.table(self._columns)


def _convert(value: Any) -> Any:
    if isinstance(value, dict):
        return Record(value)
    if not isinstance(value, list):
        return value
    leaf: Any = value
    while isinstance(leaf, list) and leaf:
        leaf = leaf[0]
    if leaf is None or isinstance(leaf, int | float):
        try:
            array = np.array(value, np.float64)
        except (TypeError, ValueError):
            pass
        else:
            array.flags.writeable = False
            return array
    return [_convert(item) for item in value]
