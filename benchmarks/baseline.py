"""Scores swjax's regular network and its linear baseline beside scikit-learn's, for the tables of docs/baseline.md.

python benchmarks/baseline.py [networks] [linear]
"""

import sys
import warnings
from typing import Any

import numpy as np
from manual import write_block
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor

import swjax
from swjax.sweeps.streams import data_generator
from swjax.tasks import images
from swjax.tasks.baselines import baselines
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
    """Return the test accuracy of scikit-learn's network, or its mean absolute test error in the target's units."""
    train, test = split.train, split.test
    if classifies:
        return MLPClassifier(**options).fit(train.x, train.y.argmax(1)).score(test.x, test.y.argmax(1))
    predicted = MLPRegressor(**options).fit(train.x, train.y[:, 0]).predict(test.x)
    return np.abs(predicted - test.y[:, 0]).mean() * split.scaling.output_scale[0]


def network_row(name: str, hidden: str, activation: str, epochs: int) -> str:
    data = getattr(datasets, f"load_{name}")(return_X_y=True)
    task = open_task(data)
    classifies = task.kind == "classification"
    result = swjax.sweep(
        task=data, hidden=hidden, activation=activation, batch_size=BATCH_SIZE, epochs=epochs, trials=TRIALS, seed=SEED
    )
    score = result["test_accuracy" if classifies else "test_error"].mean().item()

    widths = parse_widths(hidden, "hidden")
    options = {"hidden_layer_sizes": widths, "activation": activation, "batch_size": BATCH_SIZE, "max_iter": epochs}
    splits = [task.draw(data_generator(SEED, trial)) for trial in range(TRIALS)]
    peer = np.mean([peer_score(split, classifies, **options, random_state=i) for i, split in enumerate(splits)])
    return f"| {name} | {hidden}, {activation} | {epochs} | {score:#.3g} | {peer:#.3g} |"


def linear_row(name: str) -> str:
    task = open_task(name)
    split = task.draw(np.random.default_rng(SEED))
    whole, tenth = (baselines(split, task.kind, effort)["linear_test_accuracy"] for effort in (1.0, 0.1))
    train, test = split.train, split.test
    peer = LogisticRegression().fit(train.x, train.y.argmax(1)).score(test.x, test.y.argmax(1))
    return f"| {name} | {whole:.3f} | {tenth:.3f} | {peer:.3f} |"


def write_table(block: str, header: list[str], rows: list[str]) -> None:
    table = "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *rows])
    print(table, flush=True)
    write_block("docs/baseline.md", block, table)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    wanted = sys.argv[1:] or ["networks", "linear"]
    if "networks" in wanted:
        header = ["Data", "Hidden layers", "Epochs", "swjax", "scikit-learn"]
        write_table("baseline", header, [network_row(*case) for case in CASES])
    if "linear" in wanted:
        header = ["Data", "Linear baseline", "With a tenth of the budget", "Full fit"]
        write_table("linear", header, [linear_row(name) for name in images.NAMES])
