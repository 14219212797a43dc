"""Scores swjax's regular network at its defaults beside scikit-learn's, and writes the table of docs/baseline.md.

python benchmarks/baseline.py
"""

import warnings
from typing import Any

import numpy as np
from manual import write_block
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

import swjax
from swjax.sweeps.streams import data_generator
from swjax.tasks.sources import open_task
from swjax.tasks.task import Split
from swjax.topology.layers import parse_widths

TRIALS, BATCH_SIZE, SEED = 10, 32, 0
# Data set, hidden layers, activation, epochs. Small sets have few batches in an epoch, so they get more epochs.
CASES = [
    ("digits", "32-32", "relu", 30),
    ("digits", "48", "tanh", 30),
    ("digits", "24x5", "relu", 30),
    ("breast_cancer", "32-32", "relu", 30),
    ("wine", "32-32", "relu", 100),
    ("iris", "32-32", "relu", 100),
    ("diabetes", "32-32", "relu", 30),
]


def peer_score(split: Split, classifies: bool, **options: Any) -> float:
    train, test = split.train, split.test
    if classifies:
        return MLPClassifier(**options).fit(train.x, train.y.argmax(1)).score(test.x, test.y.argmax(1))
    predicted = MLPRegressor(**options).fit(train.x, train.y[:, 0]).predict(test.x)
    return np.abs(predicted - test.y[:, 0]).mean() * split.scaling.output_scale[0]


def row(name: str, hidden: str, activation: str, epochs: int) -> str:
    data = getattr(datasets, f"load_{name}")(return_X_y=True)
    task = open_task(data)
    classifies = task.kind == "classification"
    result = swjax.sweep(
        task=data, hidden=hidden, activation=activation, batch_size=BATCH_SIZE, epochs=epochs, trials=TRIALS, seed=SEED
    )
    own = result["test_accuracy" if classifies else "test_error"].mean().item()

    widths = parse_widths(hidden, "hidden")
    options = {"hidden_layer_sizes": widths, "activation": activation, "batch_size": BATCH_SIZE, "max_iter": epochs}
    splits = [task.draw(data_generator(SEED, trial)) for trial in range(TRIALS)]
    peer = np.mean([peer_score(split, classifies, **options, random_state=i) for i, split in enumerate(splits)])
    return f"| {name} | {hidden}, {activation} | {epochs} | {own:#.3g} | {peer:#.3g} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    lines = ["| Data | Hidden layers | Epochs | swjax | scikit-learn |", "|---|---|---|---|---|"]
    for case in CASES:
        lines.append(row(*case))
        print(lines[-1], flush=True)
    write_block("docs/baseline.md", "baseline", "\n".join(lines))
