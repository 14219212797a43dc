"""Logistic and ridge regression for the linear baseline: exact on small data, and by mini-batches on large.

Both minimise the summed loss plus ½ Σ w² on standardised inputs, which is scikit-learn's default.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swjax.tasks.blas_threads import one_blas_thread
from swjax.tasks.task import Rows, input_limit

_INTERCEPT_PENALTY = 1e-6  # It only keeps the intercept of an absent class finite.

BATCH_ROWS = 128
_SURVEY_ROWS = 512
_MAIN_DIRECTIONS = 32
_MOMENTUM = 0.9


class LinearModel(NamedTuple):
    """`weights` is [input + 1, output], with the intercept last. It applies to inputs that are standardised first."""

    mean: np.ndarray
    deviation: np.ndarray
    limit: float
    weights: np.ndarray
    classifies: bool

    def design(self, x: np.ndarray) -> np.ndarray:
        """Return the standardised inputs, so that one penalty suits them all, with a last column of ones."""
        design = np.ones((len(x), x.shape[1] + 1), self.mean.dtype)
        inputs = design[:, :-1]
        np.subtract(x, self.mean, out=inputs)
        inputs /= self.deviation
        inputs.clip(-self.limit, self.limit, out=inputs)
        return design

    def outputs(self, design: np.ndarray) -> np.ndarray:
        """Return each row's class probabilities, or its amounts."""
        sums = design @ self.weights
        return _softmax(sums.T).T if self.classifies else sums


def fit_exactly(rows: Rows, classifies: bool) -> LinearModel:
    """Return the best model of these rows, computed in float64."""
    x, y = np.asarray(rows.x, float), np.asarray(rows.y, float)
    deviation = x.std(axis=0)
    deviation = np.where(deviation > 1e-9, deviation, 1)
    model = LinearModel(x.mean(axis=0), deviation, input_limit(len(x)), np.zeros(0), classifies)
    design = model.design(x)
    if classifies:
        return model._replace(weights=_logistic_weights(design, y))
    return model._replace(
        weights=np.linalg.solve(design.T @ design + np.diag(_penalties(design.shape[1])), design.T @ y)
    )


def fit_by_batches(
    read: Callable[[np.ndarray], Rows], numbers: np.ndarray, n_steps: int, classifies: bool
) -> LinearModel:
    """Return a model from `n_steps` of gradient descent with momentum, in float32. `read` gives rows by their numbers.

    Correlated inputs, such as pixels, vary far more in a few directions than in the rest, and those would hold the
    rate down. So steps are shortened in these main directions, as in Ma and Belkin's EigenPro, 2017.
    """
    rng = np.random.default_rng(0)
    survey = read(rng.permutation(numbers)[:_SURVEY_ROWS])
    model = _untrained_model(survey, classifies)
    directions, shortening, variance = _main_directions(model.design(survey.x), rng)
    penalties = (_penalties(len(model.weights)) / len(numbers)).astype(np.float32)[:, None]
    slope = 0.25 if classifies else 1.0  # The curvature of the loss in an output: a softmax flattens it.

    velocity = np.zeros_like(model.weights)
    for step, batch in enumerate(_batches(numbers, n_steps, rng)):
        x, y = read(batch)
        design = model.design(x)
        gradient = design.T @ (model.outputs(design) - y) / len(x) + penalties * model.weights
        gradient -= directions @ (shortening[:, None] * (directions.T @ gradient))

        # A row far from the mean curves the loss by itself, so the rate allows for the batch's longest.
        lengths = np.einsum("ri,ri->r", design, design) - (design @ directions) ** 2 @ shortening
        curvature = slope * (variance + lengths.max() / len(x) / (1 - _MOMENTUM)) + penalties.max()
        rate = (1 - step / n_steps) / curvature
        velocity = _MOMENTUM * velocity - rate * gradient
        model = model._replace(weights=model.weights + velocity)
    return model


def _untrained_model(survey: Rows, classifies: bool) -> LinearModel:
    """Return a model with weights of 0, which standardises by these few rows."""
    deviation = survey.x.std(axis=0)
    varying = deviation[deviation > 1e-9]
    # A few rows say little about a column that seldom varies, so none is magnified more than the median one.
    deviation = np.maximum(deviation, np.median(varying) if len(varying) else 1)
    weights = np.zeros((survey.x.shape[1] + 1, survey.y.shape[1]), np.float32)
    if not classifies:
        weights[-1] = survey.y.mean(axis=0)
    return LinearModel(survey.x.mean(axis=0), deviation, input_limit(len(survey.x)), weights, classifies)


def _main_directions(design: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the directions [input, direction] of most variance, the share to take off each, and the variance left.

    They come from a randomised SVD, as in Halko, Martinsson and Tropp, Finding structure with randomness, 2011.
    """
    basis = rng.standard_normal((len(design), _MAIN_DIRECTIONS), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(design @ (design.T @ basis))[0]
    directions, singular_values, _ = np.linalg.svd(design.T @ basis, full_matrices=False)
    variances = np.maximum(singular_values**2 / len(design), 1)
    return directions, 1 - variances[-1] / variances, float(variances[-1])


def _batches(numbers: np.ndarray, n_steps: int, rng: np.random.Generator) -> np.ndarray:
    """Return the row numbers [step, row] of passes through the rows in random orders. The last may be cut short."""
    n_wanted = n_steps * BATCH_ROWS
    passes = [rng.permutation(numbers) for _ in range(0, n_wanted, len(numbers))]
    return np.concatenate(passes)[:n_wanted].reshape(n_steps, BATCH_ROWS)


def _penalties(n_columns: int) -> np.ndarray:
    """Return the factor of ½ w² for each column of the design."""
    return np.append(np.ones(n_columns - 1), _INTERCEPT_PENALTY)


def _softmax(logits: np.ndarray) -> np.ndarray:
    """Return the probabilities for logits [class, row]."""
    powers = np.exp(logits - logits.max(axis=0))
    return powers / powers.sum(axis=0)


def _logistic_weights(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fit multinomial logistic regression. Least squares on one-hot classes would mask a class between two others."""
    from scipy.optimize import minimize

    # In these coordinates the Hessian is near the identity, which saves the solver most of its steps.
    penalties = _penalties(design.shape[1])
    whiten = np.linalg.inv(np.linalg.cholesky(0.05 * design.T @ design + np.diag(penalties))).T
    arguments = (whiten.T @ design.T, y.T.copy(), whiten.T @ (penalties[:, None] * whiten))
    start = np.zeros(design.shape[1] * y.shape[1])
    with one_blas_thread():  # SciPy has a BLAS of its own, which may have been loaded only just now.
        fit = minimize(_logistic_loss, start, arguments, "CG", jac=True, options={"maxiter": 200, "gtol": 0.02})
    return whiten @ fit.x.reshape(y.shape[1], -1).T


def _logistic_loss(flat: np.ndarray, x: np.ndarray, y: np.ndarray, penalty: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the loss and its gradient, for x [input, row] and y [class, row]."""
    weights = flat.reshape(len(y), -1)
    probabilities = _softmax(weights @ x)
    decay = weights @ penalty
    loss = np.sum(weights * decay) / 2 - np.sum(y * np.log(probabilities + 1e-300))
    gradient = (probabilities - y) @ x.T + decay
    return float(loss), gradient.ravel()
