"""Arrays and frames are read as the files that would hold them."""

import subprocess
import sys
from typing import Any

import nlds
import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import PACKAGE, command, command_json, figures

pytestmark = pytest.mark.filterwarnings("ignore::nlds.Note")

ROWS = nlds.simulate(dim=2, rho=0.8, steps=1999, seed=2)


def with_value(value: float) -> Any:
    rows = ROWS.copy()
    rows[500, 1] = value
    return rows


ARRAYS = {
    "C order": ROWS,
    "Fortran order": np.asfortranarray(ROWS),
    "strided": ROWS[::2, ::-1],
    "float32": ROWS.astype(np.float32),
    "big-endian": ROWS.astype(">f8"),
    "integers": (10 * ROWS).astype(int),
    "one state": ROWS[:, 0].copy(),
    "trials": ROWS.reshape(4, 500, 2),
    "a clock": np.column_stack([np.arange(2000), ROWS]),
    "NaN": with_value(np.nan),
    "a code": with_value(-9999),
    "a wild value": with_value(1e9),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_is_read_as_its_file(name: str) -> None:
    np.save("rows.npy", ARRAYS[name])
    fit = nlds.fit(ARRAYS[name])
    assert figures(fit.to_dict()) == command_json("fit", "rows.npy")
    assert "<svg" in fit.report()


def test_weights_are_those_of_least_squares() -> None:
    regressors = np.column_stack([ROWS[:-1], np.ones(1999)])
    expected = np.linalg.lstsq(regressors, ROWS[1:])[0].T
    fit = nlds.fit(ROWS.tolist())
    order = [
        fit.regressors.index(name) for name in sorted(fit.regressors, key=lambda n: n[0] != "x")
    ]
    np.testing.assert_allclose(fit.weights[:, order], expected, atol=1e-10)


def test_lists_are_trials_and_masks_are_missing() -> None:
    assert nlds.fit([ROWS[:900], ROWS[900:]]).samples == 1998
    masked = np.ma.masked_equal(with_value(0.25), 0.25)
    assert nlds.fit(masked).model == nlds.fit(with_value(np.nan)).model


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's measure of peak memory")
def test_an_array_in_c_order_is_not_copied() -> None:
    script = """
import nlds, numpy as np, re
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
rows = np.random.default_rng(0).standard_normal((2_000_000, 8))
before = peak()
nlds.fit(rows, errors="none")
print((peak() - before) / rows.nbytes)
"""
    share = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE)
    assert float(share) < 0.5


INDEXES = {
    "days": pd.date_range("2020-01-01", periods=2000, name="day"),
    "nameless hours": pd.date_range("2020-01-01", periods=2000, freq="h"),
    "milliseconds": pd.date_range("2020-01-01", periods=2000, freq="250ms"),
    "summer time": pd.date_range("2020-03-01", periods=2000, freq="h", tz="Europe/Paris"),
    "months": pd.period_range("1850-01", periods=2000, freq="M"),
    "numbers": pd.RangeIndex(100, 2100),
}


@pytest.mark.parametrize("name", INDEXES)
def test_an_index_is_the_clock(name: str) -> None:
    frame = pd.DataFrame(ROWS, INDEXES[name], ["a", "b"])
    past = frame.drop(frame.index[700:710])[:-2]
    past.to_csv("past.csv")
    fit = nlds.fit(past)
    assert fit.segments == 2
    assert fit.weights.tolist() == command_json("fit", "past.csv")["weights"]
    coming = frame.index[-2:].to_timestamp() if name == "months" else frame.index[-2:]
    assert list(fit.model.forecast(past, 2, paths=100).table()["time"]) == list(coming)


def test_an_index_is_never_a_state_by_default() -> None:
    frame = pd.DataFrame(ROWS, pd.Index(np.abs(ROWS[:, 0]).cumsum(), name="depth"), ["a", "b"])
    for learn in (nlds.fit, nlds.stream):
        with pytest.raises(nlds.Error, match='time="depth"'):
            learn(frame)
        assert learn(frame, states=["a", "b"]).samples == 1999


def test_a_polars_frame_is_read_as_its_file() -> None:
    days = np.arange("2020-01-01", 1000, dtype="M8[D]")
    frame = pl.DataFrame(
        {
            "day": np.tile(days, 2),
            "shop, site": np.repeat(['a "1"', "b"], 1000),
            "level": pl.Series(with_value(np.nan)[:, 1], nan_to_null=True),
            "count": pl.Series(np.abs(3 * ROWS[:, 0]).astype(int)).scatter(7, None),
            "open": ROWS[:, 0] > 0,
        }
    ).sort("day", maintain_order=True)
    frame.write_parquet("shops.parquet")
    fit = nlds.fit(frame, trial="shop, site")
    assert figures(fit.to_dict()) == command_json("fit", "shops.parquet", "--trial=shop, site")
    assert isinstance(fit.table(), pl.DataFrame)


def test_chunks_break_where_their_clock_does() -> None:
    frame = pd.DataFrame(ROWS, INDEXES["days"], ["a", "b"])
    frame = frame.drop(frame.index[700:710])
    frame.to_csv("all.csv")
    command("stream", "all.csv", "-o", "model.json")
    learner = nlds.Stream()
    for start, end in [(0, 300), (300, 301), (301, 700), (700, 2000)]:
        learner.push(frame[start:end])
    assert learner.model.weights.tolist() == nlds.load("model.json").weights.tolist()


@pytest.mark.parametrize(
    "data",
    [
        None,
        3,
        [],
        [[1, 2], [3]],
        ROWS + 1j,
        np.zeros((2,) * 4),
        np.zeros((0, 2)),
        with_value(np.inf),
        pd.DataFrame(),
        pd.DataFrame(ROWS, columns=["a", "a"]),
        pl.LazyFrame(ROWS),
        "absent.csv",
    ],
)
def test_other_data_is_refused(data: Any) -> None:
    with pytest.raises(nlds.Error):
        nlds.fit(data)


def test_a_code_in_a_short_chunk_is_told_by_the_rows_before_it() -> None:
    rows = nlds.simulate(dim=2, rho=0.8, steps=2999, seed=1)
    models = []
    for value in (-9999.0, np.nan):
        rows[2000, 0], learner = value, nlds.Stream()
        for chunk in (rows[:2000], rows[2000:2001], rows[2001:]):
            learner.push(chunk)
        models.append(learner.model.weights)
    assert (models[0] == models[1]).all()
