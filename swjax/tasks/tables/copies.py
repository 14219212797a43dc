"""Tells copied rows from rows that are equal by chance, as many are in a table with few possible inputs.

A row's *twins* are the other rows that equal it. *Codes* are the numbers 0, 1, 2 … for the distinct values of a column,
or for the distinct rows of several.
"""

import numpy as np

_MIN_DISTINCT_ROWS = 13  # With fewer, as in a truth table, repeats are always taken for chance.
_EXCESS = 4  # A row is suspect with more than this many times the twins that chance gives it.
_SIGNIFICANCE = 0.05
_QUICK_COLUMNS = 4
_NEIGHBOUR_COLUMNS = 8  # Neighbours are looked for in this many columns, those with the most distinct values.
_MIN_FINE_VALUES = 20


def unexplained_copies(inputs: list[np.ndarray], y: np.ndarray, classes: np.ndarray | None) -> np.ndarray | None:
    """The result has a number for each row, which copies share. It is None if chance explains the table's repeats.

    If equal rows are chance, those that agree in one half of the columns agree in the other no more often than any
    rows do. Copies agree in both halves or in neither.
    """
    n_rows = len(y)
    if _all_differ(inputs):
        return None
    columns = [codes for codes in map(_codes, inputs) if codes.any()]  # A constant column tells nothing.
    input_codes = _joint_codes(columns, n_rows)
    if input_codes.max() + 1 < _MIN_DISTINCT_ROWS:
        return None
    targets = list(y.T) if classes is None else [classes]
    row_codes = _joint_codes([input_codes, *map(_codes, targets)], n_rows)
    twins = _count_twins(row_codes)

    by_chance = _twins_by_halves(columns, np.zeros(n_rows, int))
    if classes is not None:
        by_chance = np.maximum(by_chance, _twins_by_halves(columns, classes))
    # A value that many rows share, such as zero, owes nothing to how finely its column is measured.
    is_rare = twins < n_rows / 10
    by_chance[is_rare] = np.minimum(by_chance[is_rare], _twins_by_resolution(inputs, input_codes))
    if not _are_too_many(row_codes, by_chance):
        return None

    by_chance = np.maximum(by_chance, _twins_by_neighbours(columns, input_codes))  # This is slow, so it comes last.
    if not _are_too_many(row_codes, by_chance):
        return None

    is_suspect = twins > _EXCESS * by_chance
    is_copied = np.isin(input_codes, input_codes[is_suspect])
    unshared_codes = n_rows + np.arange(n_rows)
    return _codes(np.where(is_copied, input_codes, unshared_codes))


def _are_too_many(row_codes: np.ndarray, by_chance: np.ndarray) -> bool:
    """Twins are too many if far more of the distinct rows are suspect than chance would make so."""
    from scipy.special import pdtrc as poisson_tail  # This is the probability of more than k, given the mean.

    _, first_rows, counts = np.unique(row_codes, return_index=True, return_counts=True)
    twins, mean_twins = counts - 1, by_chance[first_rows]
    most_allowed = np.floor(_EXCESS * mean_twins)
    n_suspects = np.sum(twins > most_allowed)
    expected_suspects = poisson_tail(most_allowed, mean_twins).sum()
    p_value = poisson_tail(n_suspects - 1, expected_suspects)
    return bool(n_suspects > 2 * expected_suspects and p_value < _SIGNIFICANCE)


def _all_differ(inputs: list[np.ndarray]) -> bool:
    """In most tables of measurements, the first few columns already tell every row from the others."""
    n_rows = len(inputs[0])
    row_codes = np.zeros(n_rows, int)
    for values in inputs[:_QUICK_COLUMNS]:
        row_codes = _joint_codes([row_codes, _codes(values)], n_rows)
        if row_codes.max() + 1 == n_rows:
            return True
    return False


def _codes(values: np.ndarray) -> np.ndarray:
    """NaN counts as one value."""
    _, codes = np.unique(values, return_inverse=True)
    return codes


def _joint_codes(columns: list[np.ndarray], n_rows: int) -> np.ndarray:
    """Several columns of codes give one, with a code for each distinct row."""
    joint = np.zeros(n_rows, np.int64)
    for codes in columns:
        may_overflow = (int(joint.max()) + 1) * n_rows >= 2**62
        if may_overflow:
            joint = _codes(joint)
        joint = joint * (codes.max() + 1) + codes
    return _codes(joint)


def _count_twins(codes: np.ndarray) -> np.ndarray:
    """The result says for each row how many other rows have its code."""
    return np.bincount(codes)[codes] - 1


def _twins_by_halves(columns: list[np.ndarray], classes: np.ndarray) -> np.ndarray:
    """A row can expect this many twins in its class, if the two halves of the columns are independent there."""
    n_rows = len(classes)
    # The cut makes the halves tell rows apart about equally well. It keeps a category's one-hot columns together.
    chances_to_agree = [np.sum((np.bincount(codes) / n_rows) ** 2) for codes in columns]
    information = np.cumsum(-np.log(chances_to_agree))
    cut = 1 + np.abs(information - information[-1] / 2).argmin()
    twins_in_first = _count_twins(_joint_codes([classes, *columns[:cut]], n_rows))
    twins_in_second = _count_twins(_joint_codes([classes, *columns[cut:]], n_rows))
    return twins_in_first * twins_in_second / np.maximum(_count_twins(classes), 1)


def _twins_by_neighbours(columns: list[np.ndarray], input_codes: np.ndarray) -> np.ndarray:
    """A row can expect this many twins from its neighbours, the rows that differ from it in only one column.

    Rows whose gaps were filled in with the same values have many neighbours.
    """
    n_rows, twins = len(input_codes), _count_twins(input_codes)
    richest_first = np.argsort([-codes.max() for codes in columns])
    expected = np.zeros(n_rows)
    for index in richest_first[: min(_NEIGHBOUR_COLUMNS, len(columns) - 1)]:
        other_columns = columns[:index] + columns[index + 1 :]
        neighbours = _count_twins(_joint_codes(other_columns, n_rows)) - twins
        agreeing = _count_twins(columns[index]) - twins
        odds_to_agree = np.minimum(agreeing / np.maximum(n_rows - agreeing, 1), 1)
        expected = np.maximum(expected, neighbours * odds_to_agree)
    return expected


def _twins_by_resolution(inputs: list[np.ndarray], input_codes: np.ndarray) -> float:
    """A row can expect at most this many twins where one finely measured column tells nearly all rows apart.

    The halves cannot judge such a table, since only one of them holds that column.
    """
    expected = np.inf
    for values in inputs:
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) >= max(_MIN_FINE_VALUES, 0.9 * input_codes.max()):
            low, high = np.quantile(distinct, [0.25, 0.75])
            resolution, span = np.diff(distinct).min(), 2 * (high - low)
            expected = min(expected, len(values) * resolution / span)
    return expected
