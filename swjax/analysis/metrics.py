"""The meaning of each variable of a result: its title, which way is better, and the rows that it is measured on."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    """A metric describes a variable. `direction` is 1 where higher is better, -1 where lower is, and else 0."""

    title: str
    direction: int = 0
    rows: Literal["training", "held_out", "none"] = "none"
    percent: bool = False


METRICS = {
    "error": Metric("training error", -1, "training"),
    "mse": Metric("training MSE", -1, "training"),
    "training_loss": Metric("training loss", -1, "training"),
    "accuracy": Metric("training accuracy", 1, "training", percent=True),
    "balanced_accuracy": Metric("training balanced accuracy", 1, "training", percent=True),
    "validation_error": Metric("validation error", -1, "held_out"),
    "validation_accuracy": Metric("validation accuracy", 1, "held_out", percent=True),
    "validation_balanced_accuracy": Metric("validation balanced accuracy", 1, "held_out", percent=True),
    "test_error": Metric("test error", -1, "held_out"),
    "test_accuracy": Metric("test accuracy", 1, "held_out", percent=True),
    "test_balanced_accuracy": Metric("test balanced accuracy", 1, "held_out", percent=True),
    "converged": Metric("converged", 1, "training", percent=True),
    "capped_epochs": Metric("capped epochs", -1, "training"),
    "epochs_run": Metric("epochs run", 0, "training"),  # a trial that diverges also ends soon
    "kept_epoch": Metric("kept epoch", 0, "training"),
    "training_flops": Metric("training FLOPs", -1, "training"),
    "error_floor": Metric("error floor"),
    "constant_test_error": Metric("mean predictor", -1, "held_out"),
    "constant_test_accuracy": Metric("majority class", 1, "held_out", percent=True),
    "constant_test_balanced_accuracy": Metric("majority class", 1, "held_out", percent=True),
    "linear_test_error": Metric("linear model", -1, "held_out"),
    "linear_test_accuracy": Metric("linear model", 1, "held_out", percent=True),
    "linear_test_balanced_accuracy": Metric("linear model", 1, "held_out", percent=True),
    "shortcut_share": Metric("shortcuts", percent=True),
    "d_global": Metric("D_global"),
    "d_local": Metric("D_local"),
    "small_world_index": Metric("small-world index σ"),
}

HEADLINES = ("test_accuracy", "test_error", "error")
# Arms that stop at a target all end with much the same training error, so a comparison puts speed before it.
COMPARED_METRICS = ("test_accuracy", "test_error", "capped_epochs", "error")
EPOCH_COUNTS = ("capped_epochs", "epochs_run", "kept_epoch")
ERRORS = ("error", "mse", "validation_error", "test_error")
CLUSTERING_MEASURES = ("clustering", "hidden_clustering")
CONVERGENCE_METRICS = ("converged", "capped_epochs")
BALANCED = "test_balanced_accuracy"
FLOPS = "training_flops"
HIDDEN_MEASURES = ("hidden_clustering", "hidden_path_length", "small_world_index", "degree_heterogeneity")
WIRING_CURVES = (
    *("links", "live_links", "shortcut_share", "d_global"),
    *("clustering", "path_length", "degree_heterogeneity"),
)
REWIRING_DIMENSIONS = ("n_rewire", "rewire_fraction")

# Each headline score is read against these.
REFERENCES = {
    "test_accuracy": ("constant_test_accuracy", "linear_test_accuracy"),
    BALANCED: ("constant_test_balanced_accuracy", "linear_test_balanced_accuracy"),
    "test_error": ("constant_test_error", "linear_test_error"),
    "error": ("error_floor",),
}


def describe(name: str) -> Metric:
    """The metric for any variable of a result.

    Example:
        >>> describe("test_error").direction, describe("live_links").title
        (-1, 'live links')
    """
    return METRICS.get(name, Metric(name.replace("_", " ")))


def is_final_score(name: str) -> bool:
    """Whether a diverged trial's value is only its last finite one, which may be huge or may flatter it.

    Convergence is not such a score, since it counts that trial as a failure.
    """
    return describe(name).direction != 0 and name not in CONVERGENCE_METRICS
