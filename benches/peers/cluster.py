"""Regressions on a Dask cluster of two worker processes, on data that they already hold."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import nlds
import numpy as np
from dask_ml.linear_model import LinearRegression, PoissonRegression
from distributed import Client, LocalCluster, wait
from timing import Job, Request, distance, serve

ROWS, INPUTS, PARTITIONS = 2_000_000, 20, 32
ACCURACY = 1e-6


def newton_sums(z: Any, y: Any, weights: Any, is_poisson: bool) -> Any:
    """The Hessian of one partition, with the gradient as a last column."""
    u = z @ weights
    mean = np.exp(u) if is_poisson else u
    scaled = z * np.sqrt(mean)[:, None] if is_poisson else z
    return np.c_[scaled.T @ scaled, z.T @ (mean - y)]


def newton(z: Any, y: Any, is_poisson: bool) -> Any:
    weights = np.zeros(z.shape[1])
    blocks = list(zip(z.to_delayed().flat, y.to_delayed().flat, strict=True))
    while True:
        tasks = [dask.delayed(newton_sums)(*pair, weights, is_poisson) for pair in blocks]
        sums = np.sum(dask.compute(*tasks), axis=0)
        step = np.linalg.solve(sums[:, :-1], sums[:, -1])
        weights = weights - step
        # The error that is left is about the square of the step.
        if not is_poisson or np.linalg.norm(step) ** 2 < ACCURACY * np.linalg.norm(weights):
            return weights


def regression(request: Request) -> Job:
    is_poisson, random = request["link"] == "exp", da.random.default_rng(1)
    inputs = random.normal(size=(ROWS, INPUTS), chunks=(ROWS // PARTITIONS, INPUTS))
    inputs = inputs @ (np.eye(INPUTS) + 0.3 * np.eye(INPUTS, k=1))
    u = inputs @ (0.15 * (np.arange(INPUTS) % 3 == 0)) + 0.5
    y = (
        random.poisson(da.exp(u)).astype(float)
        if is_poisson
        else u + random.normal(size=ROWS, chunks=u.chunks)
    )
    y = y.rechunk(u.chunks)
    z = da.hstack([inputs, da.ones_like(y)[:, None]]).rechunk({1: -1})
    z, y, table = dask.persist(z, y, da.hstack([y[:, None], inputs]).rechunk({1: -1}))
    wait([z, y, table])
    names = [f"x{column}" for column in range(2, INPUTS + 2)]
    keywords = {"inputs": names, "lags": 0, "link": request["link"], "errors": "none"}
    exact = nlds.fit(table.compute(), tolerance=1e-12, **keywords).weights[0]

    def solve(solver: str, tolerance: float) -> Any:
        kind = PoissonRegression if is_poisson else LinearRegression
        return kind(solver=solver, C=1e12, tol=tolerance, fit_intercept=False).fit(z, y).coef_

    peers: dict[str, Callable[[], Any]] = {}
    if request["peer"] == "NumPy":
        peers["Newton in NumPy"] = partial(newton, z, y, is_poisson)
    for solver in ["newton", "lbfgs"] if request["peer"] == "dask-ml" else []:
        runs = (partial(solve, solver, tolerance) for tolerance in (1e-1, 1e-3, 1e-5))
        accurate = next((run for run in runs if (distance(run(), exact) or 0) <= ACCURACY), None)
        peers[f"dask-ml {solver}"] = accurate or partial(solve, solver, 1e-5)
    return Job(peers, exact=exact, ours=lambda: nlds.fit(table, **keywords).weights[0])


if __name__ == "__main__":
    local = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with local, Client(local):
        serve({"regression": regression})
