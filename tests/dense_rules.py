"""Sparse training on dense float64 masks, written from the papers' rules and sharing no code with swjax."""

import copy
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
        self.mask, self.count, self.age = np.array(mask), 0, np.ones(np.shape(mask))
        self.params = {"w": np.array(params["w"], float) * self.mask, "b": np.array(params["b"], float)}
        self.mean, self.square = ({name: 0 * value for name, value in self.params.items()} for _ in range(2))

    def gradient(self, x, y):
        """The gradient of every link, present or not."""
        return oracles.backpropagation(self.params, np.ones_like(self.mask), x, y, self.sizes)

    def step(self, x, y):
        grads, self.count = self.gradient(x, y), self.count + 1
        grads["w"] *= self.mask
        self.age += 1
        for name, grad in grads.items():
            self.mean[name] = 0.9 * self.mean[name] + 0.1 * grad
            self.square[name] = 0.999 * self.square[name] + 0.001 * grad**2
            size = np.sqrt(self.square[name] / (1 - 0.999**self.count)) + self.epsilon
            self.params[name] -= self.rate * self.mean[name] / (1 - 0.9**self.count) / size

    def rewire(self, mask):
        """Only the links of both wirings keep their weights and their moments."""
        for values in (self.params, self.mean, self.square):
            values["w"] *= self.mask & mask
        self.age[~(self.mask & mask)] = 1
        self.mask = mask

    def move(self, keep_scores, grow_scores, share, forward=False, counts=None):
        """`grow_scores` may be a function of a layer's matrix after the drop. `counts` are what pruning leaves."""
        mask = self.mask.copy()
        for layer, (adjacent, earlier, columns) in enumerate(layer_columns(self.sizes)):
            allowed = np.zeros_like(mask[:, columns])
            allowed[earlier if forward else adjacent] = True
            present = mask[:, columns]
            if counts is not None:
                present = highest(keep_scores[:, columns], present, counts[layer])
            moved = min(round(share * present.sum()), (allowed & ~present).sum())
            kept = highest(keep_scores[:, columns], present, present.sum() - moved)
            scores = np.zeros(kept.shape)
            if callable(grow_scores):
                scores[adjacent] = grow_scores(kept[adjacent])
            else:
                scores = grow_scores[:, columns]
            mask[:, columns] = kept | highest(scores, allowed & ~kept, moved)
        self.rewire(mask)

    def prune_each_layer(self, counts):
        mask = self.mask.copy()
        for (_, _, columns), count in zip(layer_columns(self.sizes), counts, strict=True):
            mask[:, columns] = highest(abs(self.params["w"][:, columns]), mask[:, columns], count)
        self.rewire(mask)


def changes(learner, batches, every, prunes=False):
    """Trains, and before each step at which the wiring changes gives the progress and the gradient of every link."""
    last = round(0.75 * len(batches))
    for step, (x, y) in enumerate(batches):
        if (step % every == 0 and 0 < step < last) or (prunes and step == last):
            yield step / last, learner.gradient(x, y)["w"]
        learner.step(x, y)


def cosine_share(progress):
    return 0.15 * (1 + math.cos(math.pi * progress))


def cubic_counts(first_mask, sizes, final_counts, progress):
    surplus = np.array([first_mask[:, columns].sum() for *_, columns in layer_columns(sizes)]) - final_counts
    return final_counts + np.round(surplus * (1 - progress) ** 3).astype(int)


def rigl(learner, batches, every, forward=False, keep=lambda weight, gradient: abs(weight)):
    for progress, gradient in changes(learner, batches, every):
        learner.move(keep(learner.params["w"], gradient), abs(gradient), cosine_share(progress), forward)


def prune(learner, batches, every, final_counts):
    first_mask = learner.mask
    for progress, _ in changes(learner, batches, every, prunes=True):
        learner.prune_each_layer(cubic_counts(first_mask, learner.sizes, final_counts, progress))


def granet(learner, batches, every, final_counts):
    first_mask = learner.mask
    for progress, gradient in changes(learner, batches, every, prunes=True):
        counts = cubic_counts(first_mask, learner.sizes, final_counts, progress)
        learner.move(abs(learner.params["w"]), abs(gradient), cosine_share(progress), counts=counts)


def importance(weights):
    """Each link's share of the weight out of its source, plus that into its target, in one layer's matrix."""
    size = abs(weights)
    return size / np.maximum(size.sum(1, keepdims=True), 1e-30) + size / np.maximum(size.sum(0), 1e-30)


def path_scores(linked):
    """CHT's score of each pair in a layer, one path at a time."""

    def from_rows(linked):
        scores = np.zeros(linked.shape)
        for source, other in np.ndindex(len(linked), len(linked)):
            if shared := (linked[source] & linked[other]).sum():
                scores[source, linked[other]] += (shared + 1) / max(linked[other].sum() - shared, 1)
        return scores

    return from_rows(linked) + from_rows(linked.T).T


def cht(learner, batches, every, noise):
    """`noise(shape)` stands for the Gumbel noise of a layer's growth. The drop has none, so its power is idle."""

    def grow_scores(kept):
        return np.log(path_scores(kept) + 1e-5) + noise(kept.shape)

    for progress, _ in changes(learner, batches, every):
        keep_scores = np.zeros(learner.mask.shape)
        for rows, _, columns in layer_columns(learner.sizes):
            keep_scores[rows, columns] = importance(learner.params["w"][rows, columns])
        learner.move(keep_scores, grow_scores, cosine_share(progress))


def snip(learner, batches, count):
    scores = abs(learner.params["w"] * learner.gradient(*batches[0])["w"])
    learner.rewire(highest(scores, learner.mask, count))
    for batch in batches:
        learner.step(*batch)


def lottery(learner, batches, count, fresh_params=None, rewind=0):
    """Gives the weights and the mask at the end of each round."""
    start, n_links, rounds = copy.deepcopy(learner.params), learner.mask.sum(), []
    while True:
        for step, batch in enumerate(batches, 1):
            learner.step(*batch)
            if step == rewind and not rounds:
                start = copy.deepcopy(learner.params)
        rounds.append((learner.params, learner.mask))
        if learner.mask.sum() <= count:
            return rounds
        n_links *= 0.8
        mask = highest(abs(learner.params["w"]), learner.mask, max(round(n_links), count))
        learner.start(fresh_params if fresh_params and mask.sum() == count else start, mask)
