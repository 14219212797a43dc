"""Float64 NumPy versions of the mathematics, written from the equations and sharing no code with swjax."""

import numpy as np

ACTIVATIONS = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "softsign": lambda z: z / (1 + abs(z)),
    "linear": lambda z: z,
}


def outputs(params, mask, x, sizes, activation="sigmoid", output_activation="sigmoid"):
    """Neuron by neuron, in the order of their numbers."""
    w, b = np.asarray(params["w"], float) * np.asarray(mask), np.asarray(params["b"], float)
    h = np.zeros((len(x), len(b)))
    h[:, : sizes[0]] = x
    last = "linear" if output_activation == "softmax" else output_activation
    for j in range(sizes[0], len(b)):
        h[:, j] = ACTIVATIONS[last if j >= len(b) - sizes[-1] else activation](h @ w[:, j] + b[j])
    out = h[:, -sizes[-1] :]
    return np.exp(out) / np.exp(out).sum(1, keepdims=True) if output_activation == "softmax" else out


def summed_loss(params, mask, x, y, sizes, activation="sigmoid", output_activation="sigmoid", loss="squared"):
    out = outputs(params, mask, x, sizes, activation, output_activation)
    if loss == "squared":
        return 0.5 * ((out - y) ** 2).sum()
    return -(y * np.log(out) + (0 if output_activation == "softmax" else (1 - y) * np.log(1 - out))).sum()


def finite_differences(params, mask, x, y, sizes, *kinds, **named_kinds):
    """The gradient of `summed_loss`, by central differences."""
    params = {name: np.array(value, float) for name, value in params.items()}
    grads = {name: np.zeros_like(value) for name, value in params.items()}
    places = [("w", tuple(link)) for link in np.argwhere(mask)] + [("b", j) for j in range(sizes[0], sum(sizes))]
    for name, place in places:
        for step in (1e-6, -1e-6):
            params[name][place] += step
            grads[name][place] += summed_loss(params, mask, x, y, sizes, *kinds, **named_kinds) / (2 * step)
            params[name][place] -= step
    return grads


def backpropagation(params, mask, x, y, sizes):
    """The same gradient for sigmoids and squared error, quick enough for many shapes."""
    w, b = np.asarray(params["w"], float) * mask, np.asarray(params["b"], float)
    h, deltas = np.zeros((2, len(x), len(b)))
    h[:, : sizes[0]] = x
    for j in range(sizes[0], len(b)):
        h[:, j] = ACTIVATIONS["sigmoid"](h @ w[:, j] + b[j])
    for j in reversed(range(sizes[0], len(b))):
        own = h[:, j] - y[:, j - len(b)] if j >= len(b) - sizes[-1] else 0
        deltas[:, j] = (own + deltas @ w[j]) * h[:, j] * (1 - h[:, j])
    return {"w": (h.T @ deltas) * mask, "b": deltas.sum(0)}


def noise(k, q, temperature):
    return 2.0 ** (-temperature * k) if q == 1 else (1 + (q - 1) * temperature * np.log(2) * k) ** (-1 / (q - 1))


def cooled(k, q, temperature):
    if q == 1:
        return temperature * np.log(2) / np.log(1 + k)
    return temperature * (2 ** (q - 1) - 1) / ((1 + k) ** (q - 1) - 1)


def sign_descent(gradient, w, levels, coins, eta=0.1, mu=0.01, rho=0.4):
    """The weights after each step, one weight at a time; and how many kicks there were."""
    w, path, kicks = np.array(w, float), [], 0
    eta, last = np.full(len(w), eta), np.zeros(len(w))
    for level, coin in zip(levels, coins, strict=True):
        g = gradient(w) + mu * level * w / (1 + w**2) ** 2
        for i in range(len(w)):
            if np.sign(g[i]) * np.sign(last[i]) > 0:
                eta[i] = min(1.2 * eta[i], 50)
            elif np.sign(g[i]) * np.sign(last[i]) < 0:
                kicked = eta[i] < rho * level**2
                eta[i] = max(0.5 * eta[i] + kicked * 2 * coin[i] * rho * level**2, 1e-6)
                g[i], kicks = 0, kicks + kicked
        w, last = w - eta * np.sign(g), g
        path.append(w)
    return np.array(path), kicks
