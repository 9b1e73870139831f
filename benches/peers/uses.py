"""Forecasts, backtests, responses and many small fits, beside vectorised NumPy."""

import tempfile
from pathlib import Path
from typing import Any

import nlds
import numpy as np
import polars as pl
from statsmodels.tsa.ar_model import AutoReg
from timing import Job, Request, serve

SLOPE, STEPS = 0.5, 12
FOLDER = tempfile.TemporaryDirectory()


def leaky_system(dim: int, rows: int) -> tuple[Any, Any]:
    link = f"leaky-relu:{SLOPE}"
    x = nlds.simulate(dim=dim, rho=0.9, link=link, steps=rows, seed=1)
    return x, nlds.fit(x, link=link).model


def intervals(model: Any, starts: Any, paths: int) -> Any:
    """The 95% interval at each step, from each row of `starts`. It takes the weights as exact."""
    random, root = np.random.default_rng(0), np.linalg.cholesky(model.noise_covariance)
    matrix, intercept = model.weights[:, :-1].copy(), model.weights[:, -1:]
    x, ends = np.repeat(starts.T, paths, axis=1), []
    ranks = [int(0.025 * (paths - 1)), paths - 1 - int(0.025 * (paths - 1))]
    for _ in range(STEPS):
        u = matrix @ x + intercept
        x = np.maximum(u, SLOPE * u)
        x.reshape(len(x), -1, paths).mean(axis=2)
        x += root @ random.standard_normal(x.shape)
        # With AVX-512, sorting is faster than partitioning twice.
        ends.append(np.sort(x.reshape(len(x), -1, paths), axis=2)[..., ranks])
    return np.array(ends)


def forecast(request: Request) -> Job:
    x, model = leaky_system(request["dim"], 20_000)
    return Job(
        {"NumPy": lambda: intervals(model, x[-1:], 10_000)[:, :, 0, 1]},
        exact=intervals(model, x[-1:], 50_000)[:, :, 0, 1],
        ours=lambda: model.forecast(x[-10:], steps=STEPS).upper,
    )


def backtest(request: Request) -> Job:
    (x, model), origins, paths = leaky_system(request["dim"], 20_000), request["origins"], 400
    start = len(x) - STEPS - origins + 1
    observed = np.stack([x[start + step :][:origins].T for step in range(STEPS)])

    def coverage() -> float:
        ends = intervals(model, x[start - 1 :][:origins], paths)
        return float(np.mean((ends[..., 0] <= observed) & (observed <= ends[..., 1])))

    return Job(
        {"NumPy": coverage},
        exact=0.95,
        ours=lambda: model.backtest(x[start - 1 :], start=1, steps=STEPS, paths=paths).coverage,
    )


def explain(request: Request) -> Job:
    """Bands of the unit and orthogonal responses and the variance shares, from 1,000 draws."""
    dim, steps, draws = request["dim"], 20, 1000
    x = nlds.simulate(dim=dim, rho=0.9, steps=20_000, seed=1)
    model, z = nlds.fit(x).model, np.c_[x[:-1], np.ones(len(x) - 1)]
    spread = np.linalg.cholesky(np.linalg.inv(z.T @ z))[:-1]
    root = np.linalg.cholesky(model.noise_covariance)

    def bands() -> Any:
        errors = root @ np.random.default_rng(0).standard_normal((draws, dim, dim + 1)) @ spread.T
        matrices, unit = model.weights[:, :-1] + errors, np.empty((steps + 1, draws, dim, dim))
        unit[0] = np.eye(dim)
        for step in range(steps):
            np.matmul(matrices, unit[step], out=unit[step + 1])
        orthogonal = unit @ root
        squares = np.cumsum(orthogonal[:steps] ** 2, axis=0)
        figures = unit, orthogonal, squares / squares.sum(axis=3, keepdims=True)
        by_draw = (np.ascontiguousarray(np.moveaxis(figure, 1, -1)) for figure in figures)
        ends = [np.sort(figure)[..., [24, -25]] for figure in by_draw]
        return ends[0][..., 1]

    return Job(
        {"NumPy": bands}, exact=bands(), ours=lambda: model.explain(steps=steps).impulse_upper
    )


def series(request: Request) -> Job:
    """An autoregression of two lags for each series of a CSV file."""
    count, rows, path = request["series"], 40, Path(FOLDER.name, "series.csv")
    values = nlds.simulate(dim=1, rho=0.7, steps=count * rows - 1, seed=1)[:, 0].round(4)
    ids, times = np.divmod(np.arange(count * rows), rows)
    pl.DataFrame({"id": ids, "t": times, "y": values}).write_csv(path)

    def read() -> Any:
        return pl.read_csv(path).sort("id", "t")["y"].to_numpy().reshape(count, rows)

    def batched() -> Any:
        y = read()
        z = np.stack([y[:, 1:-1], y[:, :-2], np.ones((count, rows - 2))], axis=1)
        return np.linalg.solve(z @ z.transpose(0, 2, 1), z @ y[:, 2:, None])[-1, :, 0]

    def loop() -> Any:
        return np.roll([AutoReg(y, 2).fit().params for y in read()][-1], -1)

    peers = {"polars and NumPy": batched, "a loop of statsmodels": loop}
    return Job(
        {request["peer"]: peers[request["peer"]]},
        exact=batched(),
        ours=lambda: nlds.fit(path, by="id", lags=2, errors="none")[count - 1].weights[0],
    )


def auto(request: Request) -> Job:
    """Choosing, beside a plain fit of the right model."""
    link = f"leaky-relu:{SLOPE}"
    x = nlds.simulate(dim=request["dim"], rho=0.98, link=link, steps=request["rows"], seed=1)
    return Job(
        {"our plain `fit`": lambda: nlds.fit(x, link=link, errors="none")},
        ours=lambda: nlds.fit(x, link="auto", lags="auto", errors="none"),
    )


if __name__ == "__main__":
    serve({job.__name__: job for job in (forecast, backtest, explain, series, auto)})
