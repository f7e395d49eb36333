"""Logistic or linear regression that is pulled towards a model that already works, rather than towards zero.

With a few dozen rows it stays close to that model; with thousands the pull is no matter.
"""

import numpy as np
from scipy.optimize import minimize

from models.batch import Array
from models.manifest import Task
from training.toolkit.outputs import Matrix
from training.toolkit.tasks import link, losses

_ITERATIONS = 100


def fit_correction(
    task: Task, logits: Array, x: Matrix, goals: Array, pull: float, weights: Array | None = None
) -> Array:
    """Makes `logits + x @ coefficients` fit the goals, at a cost of `pull` times the coefficients' square."""
    shape = x.shape[1], goals.shape[1]
    emphasis = np.ones(len(goals)) if weights is None else weights
    # Each coefficient is searched in units of its own curvature, which takes several times fewer iterations.
    unit = 1 / np.sqrt((x * x).T @ emphasis / 4 + pull)[:, None]

    def cost(flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(shape) * unit
        outputs = link(task, logits + x @ coefficients)
        slope = x.T @ ((outputs - goals) * emphasis[:, None]) + pull * coefficients
        return losses(task, outputs, goals) @ emphasis + pull / 2 * (coefficients**2).sum(), (slope * unit).ravel()

    options = {"maxiter": _ITERATIONS, "ftol": 1e-6}
    found = minimize(cost, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(shape) * unit)
