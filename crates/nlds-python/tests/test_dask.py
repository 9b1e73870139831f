"""Dask against the same rows in memory, on a real cluster of two worker processes."""

import os
import pickle
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import nlds
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from nlds._dask import Partitions
from support import figures

pytestmark = pytest.mark.filterwarnings("ignore::nlds.Note")

ROWS = 3000
EDGES = [0, 0, 700, 701, 701, 703, 1500, 1504, 2200, 2999, ROWS, ROWS]
"""Partitions that are empty, and shorter than the lags."""
EDGE_PAIRS = 1 / 256
"""The default errors leave out the pairs of samples that straddle two blocks or partitions."""
INFERENCE = {"std_errors", "lower", "upper", "p_values"}


def cluster(workers: int, **options: Any) -> Any:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **options,
    )


@pytest.fixture(scope="module")
def client() -> Iterator[Any]:
    with cluster(2) as local, Client(local) as connected:
        yield connected


def plant() -> Any:
    """Hourly rows in three trials, with an input, counts, holes, missing values and a code."""
    random = np.random.default_rng(1)
    rows = nlds.simulate(dim=2, rho=0.7, link="leaky-relu:0.5", steps=ROWS - 1, seed=1)
    frame = pd.DataFrame({"a": rows[:, 0] + 20, "b": rows[:, 1], "u": random.normal(size=ROWS)})
    frame["b"] += 0.3 * frame["u"]
    frame["n"] = random.poisson(np.exp(0.3 * frame["u"]))
    hours = np.arange(ROWS) + 5 * (np.arange(ROWS) >= 1500) + 3 * (np.arange(ROWS) >= 1800)
    frame["time"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h")
    frame["run"] = np.repeat(["p", "q", "r"], [702, 1498, 800])
    frame.loc[[699, 1200], "b"] = np.nan
    frame.loc[1501, "a"] = -9999.0
    return frame


def split(frame: Any, edges: list[int] = EDGES, order: list[int] | None = None) -> Any:
    parts = [dask.delayed(frame.iloc[start:end]) for start, end in pairwise(edges)]
    return dd.from_delayed([parts[at] for at in order or range(len(parts))], meta=frame.iloc[:0])


def assert_close(ours: Any, theirs: Any, tolerance: float, path: str = "") -> None:
    if isinstance(theirs, dict):
        is_conservative = theirs.get("errors") == "conservative"
        assert ours.keys() == theirs.keys(), path
        for key in theirs.keys() - {"passes"}:
            own = EDGE_PAIRS if is_conservative and key in INFERENCE else tolerance
            assert_close(ours[key], theirs[key], own, f"{path}.{key}")
    elif isinstance(theirs, list):
        assert len(ours) == len(theirs), path
        for own, other in zip(ours, theirs, strict=True):
            assert_close(own, other, tolerance, path)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=tolerance, abs=tolerance), path
    else:
        assert ours == theirs, path


MODELS: list[dict[str, Any]] = [
    {"lags": 4},
    {"lags": 0},
    {"lags": [1, 24], "errors": "classical"},
    {"lags": 2, "trial": "run", "errors": "cluster"},
    {"lags": 2, "trial": "run", "trial_intercepts": True},
    {"link": "leaky-relu:0.5", "degree": 2, "errors": "robust", "tolerance": 1e-10},
    {"link": {"b": "leaky-relu:0.5"}, "coupling": "own", "tolerance": 1e-10},
    {"lags": 3, "ridge": 0.1},
    {"lags": 3, "lasso": 0.02, "tolerance": 1e-10},
    {"season": 24, "trend": True, "log": "a", "difference": "a"},
    {"season": 24, "time": "none", "trial": "run"},
    {"states": "n", "link": "exp", "lag_transform": "log1p", "tolerance": 1e-10},
    {"method": "median-of-means", "tolerance": 1e-10},
]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_fits_and_scores_match_those_in_memory(client: Any, model: dict[str, Any]) -> None:
    frame, keywords = plant(), {"states": ["a", "b"], "inputs": "u", **model}
    ours, theirs = nlds.fit(split(frame), **keywords), nlds.fit(frame, **keywords)
    assert_close(figures(ours.to_dict()), figures(theirs.to_dict()), 1e-6)
    assert_close(ours.model.to_dict(), theirs.model.to_dict(), 1e-6)
    assert "<svg" in ours.report()

    scores = [figures(theirs.model.score(data).to_dict()) for data in (split(frame), frame)]
    scores[1].pop("series", None)
    assert_close(scores[0], scores[1], 1e-10)


def test_tests_that_need_more_lags_match_too(client: Any) -> None:
    walks = np.random.default_rng(2).normal(size=(ROWS, 2)).cumsum(axis=0)
    walks[[0, 699, 700, 1503]] = np.nan
    ours, theirs = nlds.fit(split(pd.DataFrame(walks))), nlds.fit(walks)
    assert any(test.extra_lags > 0 for test in theirs.drivers)
    assert (ours.samples, ours.segments) == (theirs.samples, theirs.segments)
    assert_close(ours.to_dict()["drivers"], theirs.to_dict()["drivers"], 1e-6)


def test_a_free_run_that_never_forgets_or_blows_up_is_followed_through(client: Any) -> None:
    rows = np.random.default_rng(3).normal(size=(ROWS, 1)).cumsum(axis=0) + 500
    for rate in (1.0, 1.01):
        model = nlds.fit(rate ** np.arange(50.0) + 1e-3 * rows[:50, 0], no_intercept=True).model
        ours, theirs = model.score(da.from_array(rows, (300, 1))), model.score(rows)
        assert (ours.free_run.diverged_at is None) == (theirs.free_run.diverged_at is None)
        assert_close(
            ours.to_dict()["free_run"]["rmse"], theirs.to_dict()["free_run"]["rmse"], 1e-12
        )
    assert theirs.free_run.diverged_at is not None


def test_arrays_may_be_cut_anyhow_and_hold_trials(client: Any) -> None:
    rows = nlds.simulate(dim=3, rho=0.9, steps=ROWS - 1, seed=4)
    for array, chunks in [
        (rows, (450, 2)),
        (rows[:, 0], 999),
        (rows.reshape(30, -1, 3), (7, 40, 2)),
    ]:
        ours, theirs = nlds.fit(da.from_array(array, chunks), lags=2), nlds.fit(array, lags=2)
        assert_close(figures(ours.to_dict()), figures(theirs.to_dict()), 1e-9)


def test_any_number_of_workers_gives_the_same_bits(client: Any) -> None:
    def fit() -> Any:
        return nlds.fit(split(plant()), states=["a", "b"], link="leaky-relu:0.5", lags=2).model

    on_two = fit()
    with cluster(1) as local, Client(local):
        assert fit() == on_two
    with dask.config.set(scheduler="threads"), pytest.MonkeyPatch.context() as patch:
        patch.setattr("nlds._dask._client", lambda: None)
        assert fit() == on_two


@pytest.mark.parametrize("clock", ["dates", "numbers"])
@pytest.mark.parametrize("trial", [None, "run"])
def test_partitions_are_put_in_time_order(client: Any, clock: str, trial: str | None) -> None:
    frame, edges = plant(), list(range(0, ROWS + 1, 250))
    if clock == "numbers":
        frame["time"] = np.arange(ROWS)
    as_names_sort = sorted(range(12), key=str)
    orders = (None, as_names_sort, list(reversed(range(12))))
    fits = [nlds.fit(split(frame, edges, order), states="b", trial=trial) for order in orders]
    assert [fit.data[0].sorted for fit in fits] == [False, True, True]
    assert all((fit.weights == fits[0].weights).all() for fit in fits)


def test_rows_that_no_order_of_partitions_puts_right_are_refused(client: Any) -> None:
    frame = plant()
    panel = frame.assign(run=np.arange(ROWS) % 3, time=np.arange(ROWS) // 3)
    for data, trial in [(frame.sample(frac=1, random_state=1), None), (panel, "run")]:
        with pytest.raises(nlds.Error, match="sort its rows by trial and time"):
            nlds.fit(split(data, [0, 1000, 2000, ROWS]), states="a", trial=trial)


def test_an_index_counts_only_if_it_says_more_than_the_rows_places(client: Any) -> None:
    frame = plant()
    whole, dated = frame[["a", "u"]], frame.set_index("time")[["a", "u"]]
    for data in (whole, whole.drop([5, 2500]), dated, dated.tz_localize("Asia/Kolkata")):
        ours, theirs = nlds.fit(dd.from_pandas(data, 4)), nlds.fit(data)
        assert (ours.states, ours.samples) == (theirs.states, theirs.samples)
    with pytest.raises(nlds.Error, match="rename_axis"):
        nlds.fit(dd.from_pandas(whole.drop(2500), 4))


def test_series_are_spread_over_the_workers(client: Any) -> None:
    long = plant().assign(id=np.arange(ROWS) % 7, time=np.arange(ROWS) // 7)[["id", "time", "b"]]
    long.loc[0, "id"] = 99
    for data in (long, long.drop(columns="time")):
        ours, theirs = nlds.fit(split(data), by="id", lags=2), nlds.fit(data, by="id", lags=2)
        assert list(ours) == sorted(theirs) == list("0123456")
        assert all((ours[id].weights == theirs[id].weights).all() for id in theirs)
        assert "7 of 8 series fitted" in repr(ours) and "error" in ours.series[-1]
        scores = [
            pickle.loads(pickle.dumps(ours)).model.score(split(data)),
            theirs.model.score(data),
        ]
        assert_close(scores[0].to_dict()["free_run"], scores[1].to_dict()["free_run"], 1e-12)
        assert ours["3"].model.forecast(data[data.id == 3], steps=2).table().shape[0] == 2


@pytest.mark.parametrize(
    "keywords",
    [{"auto": True}, {"hidden": 2}, {"free_run": True}, {"sensor_noise": True}, {"rows": ":99"}]
    + [{"terms": 2, "degree": 2}, {"coupling": "shared"}],
    ids=str,
)
def test_what_cannot_be_distributed_is_refused_by_name(keywords: dict[str, Any]) -> None:
    with pytest.raises(nlds.Error, match=f"`{next(iter(keywords))}` needs all the rows"):
        nlds.fit(split(plant()), states=["a", "b"], inputs="u", **keywords)


def test_a_fault_names_its_partition(client: Any) -> None:
    frame = plant()
    frame.loc[2500, "a"] = np.inf
    with pytest.raises(nlds.Error, match="partition 8, line 302"):
        nlds.fit(split(frame), states="a")
    with pytest.raises(nlds.Error, match="only `fit` and `score`"):
        nlds.fit(frame[:99], states="a").model.forecast(split(frame), steps=1)


def test_a_worker_that_is_killed_changes_nothing(
    client: Any, monkeypatch: pytest.MonkeyPatch
) -> None:
    data = split(plant())
    undisturbed = nlds.fit(data, states=["a", "b"], link="leaky-relu:0.5").model
    run, rounds = Partitions.run, []

    def kill_in_fourth(self: Partitions, *arguments: Any) -> list[bytes]:
        rounds.append(client.run(os.getpid))
        if len(rounds) == 4:
            holder = client.who_has([self._parts[1]])[self._parts[1].key][0]
            os.kill(rounds[-1][holder], 9)
        replies = run(self, *arguments)
        client.wait_for_workers(2)
        return replies

    monkeypatch.setattr(Partitions, "run", kill_in_fourth)
    assert nlds.fit(data, states=["a", "b"], link="leaky-relu:0.5").model == undisturbed
    assert set(rounds[0].values()) != set(rounds[-1].values())


def test_the_data_may_be_larger_than_the_workers_memory() -> None:
    limit, rows = 450_000_000, 16_000_000
    noise = da.random.default_rng(5).normal(size=(rows, 8), chunks=(125_000, 8))
    assert noise.nbytes > 2 * limit
    with cluster(2, memory_limit=limit) as local, Client(local):
        fit = nlds.fit(noise, errors="none")
    assert (fit.samples, fit.segments) == (rows - 1, 1)
    assert np.abs(fit.weights).max() < 5 / np.sqrt(rows)
