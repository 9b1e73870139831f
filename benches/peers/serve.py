"""Fitting, streaming, simulating and reading, beside the fastest way to do each in Python."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import baselines
import jax.numpy as jnp
import nlds
import numpy as np
import pandas as pd
import polars as pl
from baselines import Matrix
from river import linear_model, optim
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, SGDRegressor
from statsmodels.tsa.api import VAR
from timing import Job, Request, distance, serve

SLOPE = 0.5
# Every fit must come this close to the minimiser, relative to the weights.
ACCURACY = 1e-6
PAPER: dict[str, Any] = {"link": f"leaky-relu:{SLOPE}", "no_intercept": True}
LINKS = {"poisson": "exp", "logistic": "sigmoid", "lasso": "identity"}


def our_fit(data: Any, errors: str = "none", **keywords: Any) -> Any:
    found = nlds.fit(data, errors=errors, **keywords)
    return lambda: found.weights


def fit(request: Request) -> Job:
    x = np.load(request["path"])
    on_device = jnp.asarray(x)
    peers: dict[str, Callable[[], Any]] = {
        "NumPy": lambda: baselines.offline_numpy(x, SLOPE),
        "JAX": lambda: baselines.offline_jax(on_device, SLOPE).block_until_ready(),
    }
    exact = baselines.offline_numpy(x, SLOPE, 1e-11)
    return Job(peers, lambda: np.load(request["path"]), exact, ours=partial(our_fit, x, **PAPER))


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

    def ours() -> Any:
        learner = nlds.Stream(method="rer", step=request["step"], **PAPER)
        learner.push(arguments[0])
        return lambda: learner.model.weights

    return Job(peers, lambda: np.load(request["path"]), baselines.rer_numba(*arguments), ours=ours)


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
    return Job(
        {"numba": run},
        lambda: np.save(path, x),
        prepare=path.unlink,
        ours=partial(
            nlds.simulate, dim=len(request["matrix"]), link=PAPER["link"], steps=request["steps"]
        ),
    )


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

    return Job(
        {"statsmodels": statsmodels},
        exact=statsmodels(),
        ours=partial(our_fit, request["path"], "classical", lags=request["lags"]),
    )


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
    inputs = [f"x{column + 2}" for column in range(z.shape[1])]
    model = {"inputs": inputs, "lags": 0, "link": LINKS[request["job"]], "lasso": request["lasso"]}
    return Job(
        peers, lambda: np.load(request["path"]), exact, ours=partial(our_fit, table, **model)
    )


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


if __name__ == "__main__":
    serve(JOBS)
