"""`nlds fit --auto` beside the seasonal naive forecast and statsmodels' ETS, on seasonal series.

Usage: seasonal.py NLDS SEED... Each method is fitted on the first 80% of a series, and forecasts
one season from about a dozen origins in the rest. It prints the geometric means over the seeds of
their root mean squared errors.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels import datasets
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

Series = tuple[str, Any, str, int]
"""A name, values, a frequency and a period."""


def real() -> Iterator[Series]:
    co2 = datasets.co2.load_pandas().data.co2.resample("MS").mean().interpolate()
    yield "Mauna Loa CO2", co2, "MS", 12
    yield "El Niño", datasets.elnino.load_pandas().data.iloc[:, 1:].to_numpy().ravel(), "MS", 12
    yield "Sunspots", datasets.sunspots.load_pandas().data.SUNACTIVITY, "YS", 11


def simulated(seed: int) -> Iterator[Series]:
    rng = np.random.default_rng(seed)
    normal = rng.standard_normal

    def season(period: int, count: int) -> Any:
        return np.resize(normal(period), count)

    def slow(pole: float, count: int) -> Any:
        return lfilter([1], [1, -pole], normal(count + 200))[200:]

    growth = np.cumsum(0.008 + 0.015 * normal(240)) + 0.15 * season(12, 240) + 0.02 * normal(240)
    yield "Growth with a season", 100 * np.exp(growth), "MS", 12
    walk = np.cumsum(0.3 + normal(120)) + 3 * season(4, 120) + 0.5 * normal(120)
    yield "A quarterly random walk", walk, "QS", 4
    drift = np.cumsum(0.3 * normal((25, 12)), 0).ravel()
    yield "A season that drifts", drift + 3 * season(12, 300) + normal(300), "MS", 12
    yield "Days of the week", 20 + 4 * season(7, 700) + 2 * slow(0.6, 700), "D", 7
    hours = np.arange(2016)
    day = 3 * np.sin(2 * np.pi * hours / 24) + np.cos(4 * np.pi * hours / 24)
    yield (
        "Hours, with weekends",
        10 + day - 2 * (hours // 24 % 7 > 4) + slow(0.9, 2016) / 2,
        "h",
        24,
    )
    rate = np.exp(2 + np.sin(2 * np.pi * np.arange(520) / 52.18) + 0.15 * slow(0.7, 520))
    yield "Weekly counts", rng.poisson(rate), "W", 52
    yield "Six years", 50 + 0.2 * np.arange(72) + 5 * season(12, 72) + 2 * normal(72), "MS", 12
    shifts = np.cumsum(5 * normal(300) * (rng.random(300) < 0.03))
    yield "Shifts of level", shifts + 4 * season(12, 300) + normal(300), "MS", 12


def nlds(*words: object) -> Any:
    command = [sys.argv[1], *map(str, words), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def ets_error(values: Any, period: int, origins: range) -> float:
    def model(end: int) -> Any:
        return ETSModel(values[:end], "add", "add", True, "add", seasonal_periods=period)

    fitted = model(origins[0]).fit(disp=False).params
    errors = [model(at).smooth(fitted).forecast(period) - values[at:][:period] for at in origins]
    return float(np.sqrt(np.mean(np.square(errors))))


def errors_on(given: Any, frequency: str, period: int) -> list[float]:
    """Those of `--auto`, seasonal naive and ETS."""
    values = np.asarray(given, float)
    first = len(values) * 4 // 5
    origins = range(first, len(values) - period + 1, max(1, (len(values) - first) // 12))
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "series.csv"), Path(folder, "model.json")
        dates = pd.date_range("1700-01-01", periods=len(values), freq=frequency)
        pd.DataFrame({"date": dates, "y": values}).to_csv(table, index=False)
        nlds("fit", table, "--rows", f":{first}", "--auto", "--horizon", period, "-o", model)
        rolling = ["--from", first, "--stride", origins.step, "--steps", period]
        later = nlds("backtest", model, table, *rolling, "--period", period)
    naive = later["baselines"]["seasonal"]["pooled_rmse"]
    return [later["pooled_rmse"], naive, ets_error(values, period, origins)]


def main() -> None:
    draws: dict[str, list[list[float]]] = {}
    for name, values, frequency, period in chain(
        real(), *(simulated(int(seed)) for seed in sys.argv[2:])
    ):
        draws.setdefault(name, []).append(errors_on(values, frequency, period))
    print("| Series | `--auto` | Seasonal naive | ETS | Draws lost to seasonal naive |")
    print("|---|---|---|---|---|")
    for name, errors in draws.items():
        means = (f"{mean:.2f} |" for mean in np.exp(np.log(errors).mean(axis=0)))
        lost = sum(ours >= naive for ours, naive, _ in errors)
        print(f"| {name} |", *means, f"{lost} of {len(errors)} |")


if __name__ == "__main__":
    main()
