"""Learning in one pass."""

import json
from typing import Any

from nlds import _core
from nlds._data import Data, lay_out, scratch
from nlds._keywords import encode
from nlds._model import Model, read
from nlds._notices import Error
from nlds._results import Result
from nlds._tables import Kind


class Stream:
    """Learns from chunks of rows as they come, in memory that does not grow. It can be pickled.

    The keywords are those of `nlds stream` that describe the columns, the model and the estimator.

    >>> import nlds
    >>> rows = nlds.simulate(matrix=[[0.9]], link="tanh", steps=50_000, seed=1)
    >>> learner = nlds.Stream(link="tanh", no_intercept=True)
    >>> for start in range(0, len(rows), 1000):
    ...     learner.push(rows[start : start + 1000])
    >>> learner.model.weights.round(1)
    array([[0.9]])
    """

    def __init__(self, **keywords: Any) -> None:
        self._options = encode(keywords)
        self._native = _core.Stream(self._options)
        self._kind = Kind()

    def push(self, chunk: Data) -> None:
        """Learns from rows that run on from the last, unless their clock or trial shows a break."""
        tables, self._kind = lay_out(chunk)
        self._native.push(tables)

    def cut(self) -> None:
        """Starts a new trial: no lag reaches back from the next chunk."""
        self._native.cut()

    @property
    def model(self) -> Model:
        """The model so far. Asking for it changes nothing."""
        model = Model(self._native.model().encode(), self._kind)
        self._kind.check_states(model.states, json.loads(self._options))
        return model

    def __getstate__(self) -> tuple[str, Kind, str]:
        return self._options, self._kind, self._native.snapshot()

    def __setstate__(self, state: tuple[str, Kind, str]) -> None:
        self._options, self._kind, snapshot = state
        self._native = _core.Stream(self._options)
        self._native.restore(snapshot)


class StreamResult(Result):
    """What one pass has learned."""

    def __init__(self, shown: tuple[str, str], model: Model) -> None:
        super().__init__(shown, model._kind)
        self._model = model

    @property
    def model(self) -> Model:
        """The model alone, to predict with or to save."""
        return self._model


def stream(data: Data, **keywords: Any) -> StreamResult:
    """Learns from files of any size, or from data in memory, in one pass, as `nlds stream` does."""
    if keywords.get("every") is not None:
        raise Error("`every` is the command's; to watch a model grow, push to an nlds.Stream")
    tables, kind = lay_out(data)
    with scratch() as folder:
        output = keywords["output"] = keywords.get("output") or folder.path("model")
        result = StreamResult(_core.stream(tables, encode(keywords)), read(output, kind))
    kind.check_states(result.states, keywords)
    return result
