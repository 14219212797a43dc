"""A trial's data, in pieces that the trials of a tile may share."""

from typing import NamedTuple

from jaxtyping import Array, Float, Int, Shaped

from swjax.training.batches import Batch, ColumnScaling, Patterns, Selection

PARTS = ("train", "validation", "test")

# On large data, the curves score this many of the training rows.
CURVE_ROWS = 4096

_INPUTS_OF_A_WIDE_ROW = 32
_VALUES_TOO_MANY_TO_REORDER = 2**18
_VALUES_TOO_MANY_TO_COPY = 2**22


class Data(NamedTuple):
    """Either `ready` batches, or `numbers` of rows in the table `x` and `y`; each for the parts that have rows.

    A field is None where it is not used, or where the shared data has it instead.
    """

    ready: dict[str, Batch] | None = None
    x: Shaped[Array, "rows inputs"] | None = None
    y: Float[Array, "rows outputs"] | None = None
    numbers: dict[str, Int[Array, " patterns"]] | None = None
    input_scaling: ColumnScaling | None = None
    target_scaling: ColumnScaling | None = None

    def completed_by(self, shared: "Data") -> "Data":
        """Takes each field that this lacks from the shared data."""
        fields = zip(self, shared, strict=True)
        return Data(*(shared_field if field is None else field for field, shared_field in fields))  # type: ignore[arg-type]

    def parts(self) -> dict[str, Patterns]:
        """The patterns of each part."""
        if self.ready is not None:
            return dict(self.ready)
        assert self.x is not None and self.y is not None and self.numbers is not None
        scalings = self.input_scaling, self.target_scaling
        return {part: Selection(self.x, self.y, numbers, None, *scalings) for part, numbers in self.numbers.items()}


def is_worth_gathering(n_rows: int, n_inputs: int, batch_size: int) -> bool:
    """Whether trials should gather each block's rows from one table, rather than hold ready batches.

    A ready batch is a copy for each trial, and mini-batches reorder it in every epoch, one number at a time.
    """
    n_values = n_rows * n_inputs
    if batch_size:
        return n_inputs >= _INPUTS_OF_A_WIDE_ROW or n_values >= _VALUES_TOO_MANY_TO_REORDER
    return n_values >= _VALUES_TOO_MANY_TO_COPY


def rows_for_curves(n_rows: int, n_inputs: int, batch_size: int, has_target: bool) -> int:
    """The number of training rows that the curves score, or 0 for all of them.

    A target is checked on all the rows in every epoch, so with one a sample would save little.
    """
    is_large = n_rows > 2 * CURVE_ROWS and is_worth_gathering(n_rows, n_inputs, batch_size)
    return CURVE_ROWS if is_large and not has_target else 0
