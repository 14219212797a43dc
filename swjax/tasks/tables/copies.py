"""Telling copied rows from rows that are equal by chance, as many are in a table with few possible inputs."""

import numpy as np

_FEW_INPUTS = 12
_EXCESS = 4  # a row is suspect with this many times the twins that chance gives it
_SIGNIFICANCE = 0.05
_RICHEST = 8  # columns in which neighbours are looked for


def unexplained_copies(inputs: list[np.ndarray], y: np.ndarray, classes: np.ndarray | None) -> np.ndarray | None:
    """A number for each row, which copies share, or None if chance explains the table's repeats.

    If equal rows are chance, those that agree in one half of the columns agree in the other no more often than any
    rows do. Copies agree in both halves or in neither.
    """
    n = len(y)
    if _all_differ(inputs):
        return None
    columns = [codes for codes in map(_codes, inputs) if codes.any()]
    same_input = _joint(columns, n)
    if same_input.max() < _FEW_INPUTS:
        return None
    same_row = _joint([same_input, *map(_codes, y.T if classes is None else [classes])], n)
    twins = _others(same_row)
    by_chance = _twins_by_chance(columns, np.zeros(n, int))
    if classes is not None:
        by_chance = np.maximum(by_chance, _twins_by_chance(columns, classes))
    # A value that many rows share, such as zero, owes nothing to how finely its column is measured.
    by_chance = np.where(twins < n / 10, np.minimum(by_chance, _twins_by_resolution(inputs, same_input)), by_chance)

    if not _are_too_many(same_row, by_chance):
        return None
    by_chance = np.maximum(by_chance, _twins_by_neighbours(columns, same_input))  # slow, so it comes last
    if not _are_too_many(same_row, by_chance):
        return None
    copied = np.isin(same_input, same_input[twins > _EXCESS * by_chance])
    return _codes(np.where(copied, same_input, n + np.arange(n)))


def _are_too_many(same_row: np.ndarray, by_chance: np.ndarray) -> bool:
    """Whether far more of the distinct rows are suspect than chance would make so."""
    from scipy.special import pdtrc  # P(Poisson > k)

    _, distinct, counts = np.unique(same_row, return_index=True, return_counts=True)
    most = np.floor(_EXCESS * by_chance[distinct])
    found, expected = np.sum(counts - 1 > most), pdtrc(most, by_chance[distinct]).sum()
    return bool(found > 2 * expected and pdtrc(found - 1, expected) < _SIGNIFICANCE)


def _all_differ(inputs: list[np.ndarray]) -> bool:
    """Settles most tables of measurements from their first few columns."""
    rows = np.zeros(len(inputs[0]), int)
    for values in inputs[:4]:
        rows = _joint([rows, _codes(values)], len(rows))
        if rows.max() == len(rows) - 1:
            return True
    return False


def _codes(values: np.ndarray) -> np.ndarray:
    """0, 1, 2 … for the distinct values, among which NaN is one."""
    return np.unique(values, return_inverse=True)[1]


def _joint(columns: list[np.ndarray], n: int) -> np.ndarray:
    """Codes for the distinct rows of several columns of codes."""
    joint = np.zeros(n, np.int64)
    for codes in columns:
        if (int(joint.max()) + 1) * n >= 2**62:
            joint = _codes(joint)
        joint = joint * (codes.max() + 1) + codes
    return _codes(joint)


def _others(codes: np.ndarray) -> np.ndarray:
    """How many other rows have each row's code."""
    return np.bincount(codes)[codes] - 1


def _twins_by_chance(columns: list[np.ndarray], strata: np.ndarray) -> np.ndarray:
    """The equal rows to expect in each row's stratum, if the two halves of the columns are independent there."""
    n = len(strata)
    # The halves tell rows apart about equally well, and neighbours stay together, as one-hot columns must.
    information = np.cumsum([-np.log(np.sum((np.bincount(codes) / n) ** 2)) for codes in columns])
    cut = 1 + np.abs(information - information[-1] / 2).argmin()
    first, second = (_others(_joint([strata, *half], n)) for half in (columns[:cut], columns[cut:]))
    return first * second / np.maximum(_others(strata), 1)


def _twins_by_neighbours(columns: list[np.ndarray], same_input: np.ndarray) -> np.ndarray:
    """The equal rows to expect from those that differ in one column only, as rows of filled-in values do."""
    n, twins = len(same_input), _others(same_input)
    expected = np.zeros(n)
    for i in np.argsort([-codes.max() for codes in columns])[: min(_RICHEST, len(columns) - 1)]:
        neighbours = _others(_joint(columns[:i] + columns[i + 1 :], n)) - twins
        alike = _others(columns[i]) - twins
        expected = np.maximum(expected, neighbours * np.minimum(alike / np.maximum(n - alike, 1), 1))
    return expected


def _twins_by_resolution(inputs: list[np.ndarray], same_input: np.ndarray) -> float:
    """The equal rows to expect where one finely measured column tells the rows apart, and halves cannot."""
    expected = np.inf
    for values in inputs:
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) >= max(20, 0.9 * same_input.max()):
            low, high = np.quantile(distinct, [0.25, 0.75])
            expected = min(expected, len(values) * np.diff(distinct).min() / (2 * (high - low)))
    return expected
