"""How a trial's mask and weights are stored as rows of the result, and read back. docs/format.md has the layout."""

import numpy as np


def pack_masks(masks: np.ndarray) -> np.ndarray:
    """[trial, N, N] to [trial, byte]: row by row, eight links to a byte."""
    return np.packbits(masks.reshape(len(masks), -1), axis=1)


def unpack_mask(packed: np.ndarray, n_neurons: int) -> np.ndarray:
    """One trial's `mask` as [N, N]."""
    return np.unpackbits(packed, count=n_neurons**2).reshape(n_neurons, n_neurons).astype(bool)


def pack_weights(params: dict[str, np.ndarray], masks: np.ndarray, n_inputs: int) -> np.ndarray:
    """Dense `w` [trial, N, N] and `b` [trial, N] to a row for each trial.

    A row holds the biases of all neurons but the inputs, the weights of the present links, and NaN up to the longest.
    """
    n_links = masks.sum((1, 2))
    present = np.arange(n_links.max()) < n_links[:, None]
    weights = np.full(present.shape, np.nan, np.float32)
    weights[present] = params["w"][masks]
    return np.concatenate([params["b"][:, n_inputs:], weights], axis=1)


def unpack_weights(packed: np.ndarray, mask: np.ndarray, n_inputs: int) -> dict[str, np.ndarray]:
    """One trial's `weights` as dense `w` [N, N] and `b` [N], with 0 for absent links and for the inputs' biases."""
    biases, present = np.split(packed, [len(mask) - n_inputs])
    weights = np.zeros(mask.shape, np.float32)
    weights[mask] = present[: mask.sum()]
    return {"w": weights, "b": np.pad(biases, (n_inputs, 0))}
