"""Time the peers for `cargo xtask bench`: a JSON request per line in, a JSON reply per line out.

The process stays alive between requests, so each peer is imported, compiled and warm.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import baselines
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
from baselines import Matrix
from river import linear_model, optim
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, SGDRegressor
from statsmodels.tsa.api import VAR

Request = dict[str, Any]

SLOPE = 0.5
# Every fit must come this close to the minimiser, relative to the weights.
ACCURACY = 1e-6


@dataclass
class Job:
    """The peers of one job, each returning its weights or None."""

    peers: dict[str, Callable[[], Any]]
    # What a program must do besides, for the comparison of whole processes.
    files: Callable[[], object] = field(default=lambda: None)
    exact: Matrix | None = None
    # Run before each timing of `files`.
    prepare: Callable[[], object] = field(default=lambda: None)


def timed(work: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
    prepare()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(work: Callable[[], object]) -> float:
    """The shortest of at least three timings and half a second, after one run to warm up."""
    work()
    timings: list[float] = []
    while len(timings) < 3 or sum(timings) < 0.5:
        timings.append(timed(work))
    return min(timings)


def distance(weights: Any, exact: Matrix | None) -> float | None:
    if exact is None or weights is None:
        return None
    return float(np.linalg.norm(np.asarray(weights) - exact) / np.linalg.norm(exact))


def fit(request: Request) -> Job:
    x = np.load(request["path"])
    on_device = jnp.asarray(x)
    peers: dict[str, Callable[[], Any]] = {
        "NumPy": lambda: baselines.offline_numpy(x, SLOPE),
        "JAX": lambda: baselines.offline_jax(on_device, SLOPE).block_until_ready(),
    }
    return Job(peers, lambda: np.load(request["path"]), baselines.offline_numpy(x, SLOPE, 1e-11))


def rer(request: Request) -> Job:
    arguments = (
        np.load(request["path"]),
        SLOPE,
        request["step"],
        request["buffer"],
        request["gap"],
    )
    peers: dict[str, Callable[[], Any]] = {
        "numba": lambda: baselines.rer_numba(*arguments),
        "numba threads": lambda: baselines.rer_numba_threads(*arguments),
    }
    return Job(peers, lambda: np.load(request["path"]), baselines.rer_numba(*arguments))


def online(request: Request) -> Job:
    """One pass of the online libraries. They have no link, so the system is linear."""
    x = np.load(request["path"])
    past, future = pd.DataFrame(x[:-1]), pd.DataFrame(x[1:])

    def scikit_learn() -> None:
        for state in future:
            SGDRegressor(penalty=None, fit_intercept=False, shuffle=False).partial_fit(
                x[:-1], x[1:, state]
            )

    def river() -> None:
        for state in future:
            model = linear_model.LinearRegression(optim.SGD(1e-3), intercept_lr=0)
            for start in range(0, len(past), 1000):
                model.learn_many(
                    past.iloc[start : start + 1000], future[state].iloc[start : start + 1000]
                )

    return Job({"SGDRegressor": scikit_learn, "river": river}, lambda: np.load(request["path"]))


def simulate(request: Request) -> Job:
    run = partial(baselines.simulate_numba, np.array(request["matrix"]), request["steps"], SLOPE)
    x = run()
    path = Path(request["path"])
    return Job({"numba": run}, lambda: np.save(path, x), prepare=path.unlink)


def read_csv(request: Request) -> Job:
    read = partial(pl.read_csv, request["path"])
    if "time" not in read(n_rows=1).columns:
        return Job({"polars": read})
    # nlds parses the times, so polars does too, in each of its ways.
    parse = pl.col("time").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False)
    return Job(
        {
            "polars, then to_datetime": lambda: read().with_columns(parse),
            "polars with a schema": lambda: read(schema_overrides={"time": pl.Datetime}),
            "polars with try_parse_dates": lambda: read(try_parse_dates=True),
        }
    )


def var(request: Request) -> Job:
    def statsmodels() -> Matrix:
        result = VAR(pd.read_csv(request["path"])).fit(request["lags"])
        assert result.stderr.shape == result.params.shape
        return np.roll(result.params.to_numpy().T, -1, axis=1)

    return Job({"statsmodels": statsmodels}, exact=statsmodels())


def scikit_learn(request: Request) -> Job:
    """Each solver runs at the loosest tolerance that still reaches ACCURACY."""
    table = np.load(request["path"])
    y, z = table[:, 0].copy(), table[:, 1:].copy()
    solvers = ["lbfgs", "newton-cholesky"]
    estimators: dict[str, dict[str, Callable[..., Any]]] = {
        "poisson": {name: partial(PoissonRegressor, alpha=0, solver=name) for name in solvers},
        "logistic": {name: partial(LogisticRegression, C=np.inf, solver=name) for name in solvers},
        "lasso": {
            name: partial(Lasso, alpha=request.get("lasso"), precompute=gram)
            for name, gram in [("descent", False), ("Gram descent", True)]
        },
    }
    # The lasso's penalty is on standardised regressors. Scaling them is not timed.
    spread = z.std(axis=0) if request["job"] == "lasso" else np.ones(z.shape[1])
    z = np.asfortranarray(z / spread) if request["job"] == "lasso" else z

    def solve(estimator: Callable[..., Any], tolerance: float) -> Matrix:
        fitted = estimator(tol=tolerance, max_iter=10_000).fit(z, y)
        return np.append(np.ravel(fitted.coef_) / spread, fitted.intercept_)[None]

    candidates = estimators[request["job"]]
    exact = solve(list(candidates.values())[-1], 1e-13)
    peers: dict[str, Callable[[], Any]] = {}
    for name, estimator in candidates.items():
        runs = (partial(solve, estimator, 10.0**-power) for power in range(2, 13))
        accurate = next((run for run in runs if (distance(run(), exact) or 0) <= ACCURACY), None)
        if accurate is not None:
            peers[f"scikit-learn {name}"] = accurate
    return Job(peers, lambda: np.load(request["path"]), exact)


def gemm(request: Request) -> Job:
    square = np.ones((request["size"], request["size"]), dtype=request["dtype"])
    return Job({"NumPy": lambda: square @ square})


JOBS: dict[str, Callable[[Request], Job]] = {
    "fit": fit,
    "rer": rer,
    "online": online,
    "simulate": simulate,
    "csv": read_csv,
    "var": var,
    "poisson": scikit_learn,
    "logistic": scikit_learn,
    "lasso": scikit_learn,
    "gemm": gemm,
}


def answer(request: Request) -> dict[str, Any]:
    job = JOBS[request["job"]](request)
    return {
        "peers": [
            {"name": name, "seconds": best_seconds(work), "error": distance(work(), job.exact)}
            for name, work in job.peers.items()
        ],
        "file_seconds": min(timed(job.files, job.prepare) for _ in range(5)),
        "our_error": distance(request.get("weights"), job.exact),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
