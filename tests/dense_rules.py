"""Sparse training on dense float64 masks, written from the papers' rules and sharing no code with swjax."""

import math

import numpy as np
import oracles


def layer_columns(sizes):
    """For each layer after the input: the rows of the layer before it, those of all earlier layers, and its columns."""
    starts = np.cumsum([0, *sizes])
    return [
        (slice(starts[layer - 1], starts[layer]), slice(starts[layer]), slice(starts[layer], starts[layer + 1]))
        for layer in range(1, len(sizes))
    ]


def highest(scores, among, count):
    chosen = np.zeros(scores.size, bool)
    chosen[np.argsort(np.where(among, -scores, np.inf), axis=None, kind="stable")[:count]] = True
    return chosen.reshape(scores.shape)


class Learner:
    """Adam on sigmoids and squared error. A larger epsilon than usual keeps it from amplifying float32's rounding."""

    def __init__(self, params, mask, sizes, rate, epsilon):
        self.sizes, self.rate, self.epsilon = sizes, rate, epsilon
        self.start(params, mask)

    def start(self, params, mask):
        self.mask, self.count = np.array(mask), 0
        self.params = {"w": np.array(params["w"], float) * self.mask, "b": np.array(params["b"], float)}
        self.mean, self.square = ({name: 0 * value for name, value in self.params.items()} for _ in range(2))

    def gradient(self, x, y):
        """The gradient of every link, present or not."""
        return oracles.backpropagation(self.params, np.ones_like(self.mask), x, y, self.sizes)

    def step(self, x, y):
        grads, self.count = self.gradient(x, y), self.count + 1
        grads["w"] *= self.mask
        for name, grad in grads.items():
            self.mean[name] = 0.9 * self.mean[name] + 0.1 * grad
            self.square[name] = 0.999 * self.square[name] + 0.001 * grad**2
            size = np.sqrt(self.square[name] / (1 - 0.999**self.count)) + self.epsilon
            self.params[name] -= self.rate * self.mean[name] / (1 - 0.9**self.count) / size

    def rewire(self, mask):
        """Only the links of both wirings keep their weights and their moments."""
        for values in (self.params, self.mean, self.square):
            values["w"] *= self.mask & mask
        self.mask = mask

    def move(self, keep_scores, grow_scores, share, forward=False):
        mask = self.mask.copy()
        for adjacent, earlier, columns in layer_columns(self.sizes):
            allowed = np.zeros_like(mask[:, columns])
            allowed[earlier if forward else adjacent] = True
            present = mask[:, columns]
            moved = min(round(share * present.sum()), (allowed & ~present).sum())
            kept = highest(keep_scores[:, columns], present, present.sum() - moved)
            mask[:, columns] = kept | highest(grow_scores[:, columns], allowed & ~kept, moved)
        self.rewire(mask)

    def prune_each_layer(self, counts):
        mask = self.mask.copy()
        for (_, _, columns), count in zip(layer_columns(self.sizes), counts, strict=True):
            mask[:, columns] = highest(abs(self.params["w"][:, columns]), mask[:, columns], count)
        self.rewire(mask)


def rigl(learner, batches, every, forward=False, keep=lambda weight, gradient: abs(weight)):
    last = round(0.75 * len(batches))
    for step, (x, y) in enumerate(batches):
        if step % every == 0 and 0 < step < last:
            gradient, share = learner.gradient(x, y)["w"], 0.15 * (1 + math.cos(math.pi * step / last))
            learner.move(keep(learner.params["w"], gradient), abs(gradient), share, forward)
        learner.step(x, y)


def prune(learner, batches, every, final_counts):
    last = round(0.75 * len(batches))
    surplus = np.array([learner.mask[:, columns].sum() for *_, columns in layer_columns(learner.sizes)]) - final_counts
    for step, (x, y) in enumerate(batches):
        if (step % every == 0 and 0 < step < last) or step == last:
            learner.prune_each_layer(final_counts + np.round(surplus * (1 - step / last) ** 3).astype(int))
        learner.step(x, y)


def snip(learner, batches, count):
    scores = abs(learner.params["w"] * learner.gradient(*batches[0])["w"])
    learner.rewire(highest(scores, learner.mask, count))
    for batch in batches:
        learner.step(*batch)


def lottery(learner, batches, count, fresh_params=None):
    first_params, n_links = {name: value.copy() for name, value in learner.params.items()}, learner.mask.sum()
    while learner.mask.sum() > count:
        for batch in batches:
            learner.step(*batch)
        n_links *= 0.8
        learner.start(first_params, highest(abs(learner.params["w"]), learner.mask, max(round(n_links), count)))
    learner.start(fresh_params or first_params, learner.mask)
    for batch in batches:
        learner.step(*batch)
