"""Learning from recorded data."""

import html
import json
from collections.abc import ItemsView, Iterator, KeysView, Sequence, ValuesView
from functools import cached_property
from typing import Any, overload

import numpy as np

from nlds import _core
from nlds._dask import Partitions, is_dask
from nlds._data import Array, Data, lay_out
from nlds._keywords import encode, without_flags
from nlds._model import Model, PathLike
from nlds._notices import CheckWarning, Error, warn
from nlds._results import Result
from nlds._tables import Kind

FIGURES = {
    "weight": "weights",
    "std_error": "std_errors",
    "lower": "lower",
    "upper": "upper",
    "p_value": "p_values",
}
"""The columns of a table of weights, and the keys that fill them."""


class Texts:
    """A fit that was made in another process: its JSON, its summary and its model file."""

    def __init__(self, json: str, summary: str, model: str) -> None:
        self._texts = json, summary, model

    def json(self) -> str:
        return self._texts[0]

    def summary(self) -> str:
        return self._texts[1]

    def model(self) -> str:
        return self._texts[2]

    def outline(self) -> tuple[list[str], list[str]]:
        keys = json.loads(self.json())
        return keys["states"], (keys["diagnostics"] or {}).get("warnings", [])


class Fit(Result):
    """A model with its standard errors, tests and checks. A notebook shows its report.

    Its pickle has everything but the rows, and so no report.
    """

    def __init__(self, source: _core.Fit | Texts, kind: Kind, array: Array | None = None) -> None:
        self._source = source
        self._kind = kind
        self._array = array

    # Spelling a large model takes longer than fitting it, so it waits until it is read.
    @cached_property
    def _keys(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(json.loads(self._source.json()))

    @cached_property
    def _summary(self) -> str:  # type: ignore[override]
        return self._source.summary()

    @cached_property
    def model(self) -> Model:
        """The model alone, to predict with or to save."""
        return Model(self._source.model().encode(), self._kind)

    def table(self) -> Any:
        """A row for each weight, with its standard error, interval and p-value, or NaN."""
        return self._kind.table(self._weight_columns())

    def report(self, path: PathLike | None = None) -> str:
        """One self-contained HTML page, which is also saved if there is a `path`.

        An array that was not copied is charted as it is now.
        """
        if isinstance(self._source, Texts):
            raise Error("a pickled fit has no rows to chart; make the report before pickling it")
        page = self._source.report(self._array)
        if path is not None:
            _core.save(path, page.encode())
        return page

    def _repr_html_(self) -> str | None:
        if isinstance(self._source, Texts):
            return None
        # A frame keeps the page's styles from the notebook's.
        style = "width: 100%; height: 48em; border: 0"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.report())}"></iframe>'

    def __getstate__(self) -> dict[str, Any]:
        texts = Texts(self._source.json(), self._source.summary(), self._source.model())
        return {"_source": texts, "_kind": self._kind, "_array": None}

    def _weight_columns(self) -> dict[str, Any]:
        if self.weights is None:
            raise Error("a model with hidden states has no table of weights")
        columns = {
            "state": np.repeat(self.states, len(self.regressors)),
            "regressor": np.tile(self.regressors, len(self.states)),
        }
        for name, key in FIGURES.items():
            figures = np.nan if self[key] is None else self[key]
            columns[name] = np.broadcast_to(figures, self.weights.shape).flatten()
        return columns


class Fits(Result):
    """A fit for each series, by its id. `series` also lists any that failed, with its `error`."""

    def __init__(self, summary: str, outcomes: str, fits: dict[str, Fit], file: str | None) -> None:
        self._summary = summary
        self._outcomes = outcomes
        self._fits = fits
        self._file = file
        self._kind = next(iter(fits.values()))._kind

    @cached_property
    def _keys(self) -> dict[str, Any]:  # type: ignore[override]
        errors, data = json.loads(self._outcomes)
        series = [
            {"id": id, **({"error": error} if error else self[id]._keys)} for id, error in errors
        ]
        return {"series": series, "data": data}

    @cached_property
    def model(self) -> Model:
        """All the models as one, which tells the series apart by their ids."""
        return Model(self._model_text().encode(), self._kind)

    def table(self) -> Any:
        """The tables of all the fits, after a column of ids."""
        parts = [fit._weight_columns() for fit in self.values()]
        ids = np.repeat(list(self), [len(part["state"]) for part in parts])
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return self._kind.table({"id": ids, **columns})

    def keys(self) -> KeysView[str]:
        return self._fits.keys()

    def values(self) -> ValuesView[Fit]:
        return self._fits.values()

    def items(self) -> ItemsView[str, Fit]:
        return self._fits.items()

    def __getitem__(self, id: object) -> Fit:
        return self._fits[str(id)]

    def __contains__(self, id: object) -> bool:
        return str(id) in self._fits

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_file": self._model_text()}

    def _model_text(self) -> str:
        sources = [(id, fit._source) for id, fit in self.items()]
        return self._file or _core.join_models(
            [(id, fit) for id, fit in sources if not isinstance(fit, Texts)]
        )


@overload
def fit(data: Data, *, by: None = None, **keywords: Any) -> Fit: ...
@overload
def fit(data: Data, *, by: str | Sequence[str], **keywords: Any) -> Fits: ...
def fit(data: Data, *, by: str | Sequence[str] | None = None, **keywords: Any) -> Fit | Fits:
    """Learns a model from `data`, or with `by` one for each id in that column.

    `data` is an array with a row per step, a pandas or polars frame, a path, or a list of them.
    It may also be a Dask frame or array.
    The keywords are the flags of `nlds fit`, such as `states`, `inputs`, `rows`, `lags`, `link`,
    `degree`, `season`, `ridge`, `hidden` and `auto`. A check that fails is a `CheckWarning`.

    >>> import nlds
    >>> rows = nlds.simulate(matrix=[[0.9]], link="tanh", steps=50_000, seed=1)
    >>> found = nlds.fit(rows, link="tanh", lags=2)
    >>> found.states, found.weights.shape
    (['x1'], (1, 3))
    """
    options = encode({**keywords, "by": by})
    if by is None or not _core.is_by_series(options):
        one = _fit_one(data, options)
        states, failed_checks = one._source.outline()
        one._kind.check_states(states, keywords)
        for advice in failed_checks:
            warn(without_flags(advice), CheckWarning)
        return one
    fits = _fit_each(data, options)
    outlines = {id: one._source.outline() for id, one in fits.items()}
    fits._kind.check_states(next(iter(outlines.values()))[0], keywords)
    failed = [(id, checks[0]) for id, (_, checks) in outlines.items() if checks]
    if failed:
        (id, advice), count = failed[0], f"{len(failed)} of {len(fits)}"
        first = f"the first being {id!r}: {without_flags(advice)}"
        warn(f"a check failed in {count} series, {first}", CheckWarning)
    return fits


def _fit_one(data: Data, options: str) -> Fit:
    if is_dask(data):
        parts = Partitions(data)
        return Fit(_core.fit_distributed(parts, options), parts.kind)
    tables, kind = lay_out(data)
    native, first = _core.fit(tables, options), tables[0]
    is_lent = isinstance(first, np.ndarray) and first.flags.c_contiguous
    return Fit(native, kind, np.asarray(first) if is_lent else None)


def _fit_each(data: Data, options: str) -> Fits:
    if is_dask(data):
        parts = Partitions(data, json.loads(options)["by"])
        summary, outcomes, each, file = _core.fit_each_distributed(parts, options)
        return Fits(
            summary, outcomes, {id: Fit(Texts(*texts), parts.kind) for id, texts in each}, file
        )
    tables, kind = lay_out(data)
    summary, outcomes, natives = _core.fit_each(tables, options)
    return Fits(summary, outcomes, {id: Fit(native, kind) for id, native in natives}, None)
