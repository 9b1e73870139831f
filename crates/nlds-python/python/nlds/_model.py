"""Models, and all that is done with one."""

import gzip
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nlds import _core, _tables
from nlds._dask import Partitions, is_dask
from nlds._data import Data, lay_out, scratch
from nlds._keywords import encode
from nlds._results import Record, Result
from nlds._tables import Kind

PathLike = str | os.PathLike[str]


class Model(Record):
    """A fitted model, or one for each series. It never changes, and has its file's keys.

    It remembers its columns and how they were read. Each method also takes the keywords of its
    command.

    >>> import nlds
    >>> rows = nlds.simulate(dim=2, rho=0.9, steps=1000, seed=1)
    >>> model = nlds.fit(rows[:800]).model
    >>> score = model.score(rows[800:])
    >>> score.one_step.pooled_rmse < score.mean.pooled_rmse
    True
    >>> model.forecast(rows, steps=8).mean.shape
    (8, 2)
    """

    def __init__(self, file: bytes, kind: Kind) -> None:
        super().__init__(json.loads(file))
        self._file = file
        self._kind = kind

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._file, self._kind)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._file == other._file

    def __hash__(self) -> int:
        return hash(self._file)

    def __repr__(self) -> str:
        if "series" in self:
            return f"<nlds.Model for each of {len(self._keys['series'])} series>"
        return f"<nlds.Model of {self._keys.get('states', 'hidden states')}>"

    def save(self, path: PathLike) -> None:
        """Writes the command's model file."""
        _core.save(path, self._file)

    def score(self, data: Data, **keywords: Any) -> Result:
        """Measures the errors on `data`, one step ahead and running free, beside two baselines."""
        if is_dask(data):
            first = self._keys.get("series", [self._keys])[0]
            options = encode(keywords)
            by = json.loads(options).get("by", first.get("by"))
            parts = Partitions(data, None if by == "none" else by)
            return Result(_core.score_distributed(self._file.decode(), parts, options), parts.kind)
        return self._run(_core.score, data, keywords, has_table=False)

    def predict(self, data: Data, **keywords: Any) -> Any:
        """A table of each state beside its one-step and free-run predictions."""
        return self._run(_core.score, data, keywords).table()

    def forecast(self, data: Data, steps: int, *, future: Data = None, **keywords: Any) -> Result:
        """Predicts the `steps` after `data`, with intervals. `future` holds the coming inputs."""
        return self._run(_core.forecast_each, data, {**keywords, "steps": steps, "future": future})

    def backtest(self, data: Data, start: int, steps: int, **keywords: Any) -> Result:
        """Forecasts `steps` rows from row `start` and each later one, and compares with `data`."""
        return self._run(_core.backtest, data, {**keywords, "start": start, "steps": steps})

    def explain(self, data: Data = None, **keywords: Any) -> Result:
        """Responses to shocks and steps, with poles, gains and state-space matrices.

        A non-linear model is explained among the states of `data`, or else of its own simulation.
        """
        tables, kind = (None, self._kind) if data is None else lay_out(data)
        with scratch() as folder:
            model = folder.write("model", self._file)
            return Result(_core.explain(model, tables, encode(keywords)), kind)

    def simulate(self, steps: int, *, future: Data = None, **keywords: Any) -> Any:
        """Runs the model with its own noise, as `nlds.simulate` does."""
        return simulate(model=self, steps=steps, future=future, **keywords)

    def _run(
        self,
        command: Callable[[Path, Any, str], tuple[str, str]],
        data: Data,
        keywords: dict[str, Any],
        has_table: bool = True,
    ) -> Result:
        tables, kind = lay_out(data)
        with scratch() as folder:
            keywords["future"] = folder.table("future", keywords.get("future"))
            has_table = has_table and keywords.get("output") is None
            if has_table:
                keywords["output"] = folder.path("output")
            shown = command(folder.write("model", self._file), tables, encode(keywords))
            return Result(shown, kind, _tables.read(keywords["output"]) if has_table else None)


def read(path: PathLike, kind: Kind) -> Model:
    file = Path(path).read_bytes()
    return Model(gzip.decompress(file) if file.startswith(b"\x1f\x8b") else file, kind)


def load(path: PathLike) -> Model:
    """Opens a model file that Python or the command has saved."""
    _core.check_model(path)
    return read(path, Kind())


def simulate(
    *, model: Model | None = None, matrix: Data = None, future: Data = None, **keywords: Any
) -> Any:
    """Runs a random system, a given `matrix` or a `model`, and returns its start and each step.

    The rows are an array, or a frame if the model was fitted to one.

    >>> simulate(dim=5, rho=0.98, link="leaky-relu:0.5", steps=1000, seed=1).shape
    (1001, 5)
    """
    with scratch() as folder:
        keywords["model"] = None if model is None else folder.write("model", model._file)
        keywords["matrix"] = folder.table("matrix", matrix)
        keywords["future"] = folder.table("future", future)
        names, values = _core.simulate(encode(keywords))
    rows = values.reshape(-1, len(names))
    if model is None or model._kind.library is None:
        return rows
    return model._kind.table(dict(zip(names, rows.T, strict=True)))
