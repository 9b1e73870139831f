"""Plants and noisy sensors, beside jax-sysid, SysIdentPy and statsmodels' VARMAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import nlds
import numpy as np
from jax_sysid.models import LinearModel, Model
from statsmodels.tsa.statespace.varmax import VARMAX
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares
from timing import Job, Request, serve

SKIP = 50
"""The first outputs of a test record, which a model may start from."""


def duffing(rows: int, seed: int) -> tuple[Any, Any]:
    """The input and the position of a mass on a spring that hardens."""
    u, y = np.random.default_rng(seed).standard_normal(rows), np.zeros(rows)
    for t in range(2, rows):
        y[t] = 1.45 * y[t - 1] - 0.8 * y[t - 2] - 0.04 * y[t - 1] ** 3 + 0.3 * u[t - 1]
    return u[:, None], y[:, None]


def plant_job(rows: int, name: str, peer: Callable[..., Any], **keywords: Any) -> Job:
    """The error is that of the free run on new inputs, after a fit to outputs with 2% of noise."""
    (u, y), (later_u, later_y) = duffing(rows, 1), duffing(2000, 2)
    y = y + 0.02 * y.std() * np.random.default_rng(3).standard_normal(y.shape)

    def ours() -> Any:
        model = nlds.fit(np.c_[y, u], inputs="x2", errors="none", **keywords).model
        return lambda: model.predict(np.c_[later_y, later_u], skip=SKIP)["x1_free_run"]

    return Job(
        {name: lambda: peer(u, y, later_u, later_y[:SKIP])}, exact=later_y[SKIP:, 0], ours=ours
    )


def hidden(request: Request) -> Job:
    def jax_sysid(u: Any, y: Any, later: Any, head: Any) -> Any:
        """A linear fit of two states, and from there a network of eight units beside it."""
        linear = LinearModel(2, 1, 1, feedthrough=True)
        linear.loss(rho_x0=1e-3, rho_th=1e-6)
        linear.optimization(adam_epochs=0, lbfgs_epochs=300, iprint=-1)
        linear.fit(y, u)

        def step(x: Any, u: Any, params: Any) -> Any:
            a, b, _, _, inner, outer = params
            return a @ x + b @ u + outer @ jax.nn.swish(inner @ jnp.hstack((x, u, 1.0)))

        def output(x: Any, u: Any, params: Any) -> Any:
            return params[2] @ x + params[3] @ u

        network = Model(2, 1, 1, state_fcn=step, output_fcn=output)
        inner = np.random.default_rng(0).normal(0, 0.5, (8, 4))
        network.init(params=[*linear.ssdata(), inner, np.zeros((2, 8))])
        network.loss(rho_x0=1e-4, rho_th=1e-8)
        network.optimization(adam_eta=1e-4, adam_epochs=100, lbfgs_epochs=1000, iprint=-1)
        network.fit(y, u)

        def run() -> Any:
            start = network.learn_x0(later[:SKIP], head, RTS_epochs=3, verbosity=False)
            return np.asarray(network.predict(start, later)[0])[SKIP:, 0]

        return run

    jax.config.update("jax_enable_x64", True)
    return plant_job(request["rows"], "jax-sysid", jax_sysid, hidden="auto")


def terms(request: Request) -> Job:
    def sysidentpy(u: Any, y: Any, later: Any, head: Any) -> Any:
        cubic, estimator = Polynomial(degree=3), LeastSquares()
        model = FROLS(
            ylag=3,
            xlag=3,
            n_info_values=20,
            info_criteria="bic",
            estimator=estimator,
            basis_function=cubic,
        )
        model.fit(X=u, y=y)
        return lambda: model.predict(X=later[SKIP - 3 :], y=head[-3:])[3:, 0]

    keywords = {"lags": 3, "input_lags": "1..3", "degree": 3, "terms": "auto"}
    return plant_job(request["rows"], "SysIdentPy", sysidentpy, **keywords)


def sensors(request: Request) -> Job:
    """The error is that of the weights, from the system's own."""
    matrix = 0.7 * np.eye(request["dim"]) + 0.25 * np.eye(request["dim"], k=1)
    y = nlds.simulate(matrix=matrix, steps=request["rows"], sensor_sigma=1, seed=1)

    def varmax() -> Any:
        model = VARMAX(y, order=(1, 0), trend="n", measurement_error=True)
        return model.fit(disp=False, maxiter=200).coefficient_matrices_var[0]

    return Job(
        {"VARMAX": varmax},
        exact=matrix,
        ours=lambda: nlds.fit(y, sensor_noise=True, no_intercept=True).weights,
    )


if __name__ == "__main__":
    serve({job.__name__: job for job in (hidden, terms, sensors)})
