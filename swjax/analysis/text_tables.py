"""The tables that show numbers as text, and read the same in a terminal and on a page."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from swjax.analysis.arms import ArmResult, label_text, partial_notice
from swjax.analysis.latex import latex_text
from swjax.analysis.statistics.intervals import Estimate

NOT_APPLICABLE = "n/a"
NOTE_WIDTH = 100
EDGE_MARK = "†"
# The prefixes of large numbers, by their powers of ten.
PREFIXES = {6: "M", 9: "G", 12: "T", 15: "P"}
FIXED_TEST_NOTE = "Every trial{} has the same test rows, so intervals and tests say nothing of other data."
RESAMPLED_NOTE = (
    "Trials{} draw their test rows from one table, so intervals and tests carry Nadeau and Bengio's correction."
)


class Table(NamedTuple):
    """A table has cells of plain text, a warning above and notes below. `str` gives its form for a terminal.

    Example:
        >>> print(Table(pd.DataFrame({"arm": ["a"], "error": ["0.25"]}), notes=["One trial."]))
        arm  error
          a   0.25
        <BLANKLINE>
        One trial.
    """

    cells: pd.DataFrame
    notes: Sequence[str] = ()
    warning: str = ""

    def __str__(self) -> str:
        rows = [list(self.cells.columns), *self.cells.to_numpy()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        body = "\n".join("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)
        notes = "\n".join(textwrap.fill(note, NOTE_WIDTH) for note in self.notes)
        return "\n\n".join(filter(None, [self.warning, body, notes]))

    def markdown(self) -> str:
        """The table as Markdown. The cells are not escaped, so they must hold no text of a user's."""
        rows = [list(self.cells.columns), ["---"] * self.cells.shape[1], *self.cells.to_numpy()]
        body = "\n".join("| " + " | ".join(row).replace("\n", "<br>") + " |" for row in rows)
        return "\n\n".join(filter(None, [self.warning, body, *self.notes]))

    def latex(self) -> str:
        """The table as a `tabular` for the booktabs package.

        The warning and the note that explains a mark stand at its foot. Other notes follow as comments, for a caption.
        """
        width = self.cells.shape[1]
        cells = [self.cells.columns, *self.cells.to_numpy()]
        header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in cells)
        lines = [rf"\begin{{tabular}}{{{'r' * width}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        footnotes = [note for note in self.notes if note.startswith(EDGE_MARK)]
        for text in filter(None, [self.warning, *footnotes]):
            lines.append(rf"\multicolumn{{{width}}}{{l}}{{{latex_text(text)}}} \\")
        lines += [r"\end{tabular}", *(f"% {latex_text(note)}" for note in self.notes if note not in footnotes)]
        return "\n".join(lines) + "\n"


def arm_table(groups: Sequence[Sequence[ArmResult]], rows: Sequence[dict[str, str]], notes: Sequence[str]) -> Table:
    """A table with a row for each group of coinciding arms, and the notes and warning that those call for."""
    arms = [group[0] for group in groups]
    labels = pd.DataFrame([{dimension: _label(group, dimension) for dimension in group[0].index} for group in groups])
    cells = pd.concat([labels, pd.DataFrame(rows).fillna(NOT_APPLICABLE)], axis=1)
    notes = [*notes, *sampling_notes(arms)]
    if any(len(group) > 1 for group in groups):
        notes.append("Arms that differ only in a setting that they do not use are the same trials, and share a row.")
    return Table(cells, notes, partial_notice(arms[0].result))


def sampling_notes(arms: Sequence[ArmResult]) -> list[str]:
    """The notes that say what the arms' intervals and tests are over."""
    notes = _where_it_holds(FIXED_TEST_NOTE, [arm.has_fixed_test_rows for arm in arms if arm.trials])
    notes += _where_it_holds(RESAMPLED_NOTE, [arm.resamples_test_rows for arm in arms if arm.trials])
    if arms[0].has_repeats:
        notes.append("Trials that share a graph are averaged first, so intervals and tests are over graphs.")
    return notes


def _where_it_holds(note: str, holds: Sequence[bool]) -> list[str]:
    """The note, if it holds for any arm. It says so if it does not hold for all."""
    return [note.format("" if all(holds) else " of some arms")] if any(holds) else []


def _label(group: Sequence[ArmResult], dimension: str) -> str:
    labels = dict.fromkeys(label_text(arm.labels[dimension]) for arm in group)
    return "any" if 1 < len(labels) == group[0].result.sizes[dimension] else ", ".join(labels)


def format_number(value: float, percent: bool = False, like: float | None = None) -> str:
    """The number with three significant digits, or with as many decimals as the number `like` would get.

    Example:
        >>> format_number(0.04312), format_number(0.953, percent=True), format_number(12345.6), format_number(1.92e10)
        ('0.0431', '95.3%', '12,346', '19.2 G')
    """
    if math.isnan(value):
        return NOT_APPLICABLE
    if math.isinf(value):
        return str(value)
    if percent:
        return f"{value:z.1%}"
    size = abs(value if like is None else like)
    if not 1e-4 <= size < 1e18:
        return f"{value:z.3g}"
    power = 3 * math.floor(math.log10(float(f"{size:.3g}")) / 3)  # 999.7 M is 1.00 G.
    if power in PREFIXES:
        return f"{format_number(value / 10**power, like=max(size / 10**power, 1))} {PREFIXES[power]}"
    return f"{value:z,.{max(0, 2 - math.floor(math.log10(size)))}f}"


def format_estimate(estimate: Estimate, percent: bool = False) -> str:
    """The mean, with its interval where there is one.

    Example:
        >>> format_estimate(Estimate(0.1, 0.0843, 0.1157, 64))
        '0.100 [0.084, 0.116]'
    """
    if estimate.trials < 2 or not math.isfinite(estimate.mean):
        return format_number(estimate.mean, percent)
    like = max(abs(estimate.mean), (estimate.high - estimate.low) / 2)
    mean, low, high = (format_number(value, percent, like) for value in estimate[:3])
    return f"{mean} [{low.rstrip('%')}, {high.rstrip('%')}]"


def format_p(p: float) -> str:
    """The p-value with three decimals."""
    return "<0.001" if p < 0.001 else f"{p:.3f}"
