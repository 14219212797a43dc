"""Numbers as text, in tables that read the same in a terminal and on a page."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from swjax.analysis.arms import ArmResult, label_text, partial_notice
from swjax.analysis.statistics.intervals import Estimate

NOT_APPLICABLE = "n/a"
NOTE_WIDTH = 100
LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "×": r"$\times$", "σ": r"$\sigma$"}
)
SAMPLING_NOTES = {
    "fixed": "On a fixed split, intervals are over graphs and initialisations only, and say nothing of other data.",
    "resampled": "Resampled splits share rows, so their intervals and tests carry Nadeau and Bengio's correction.",
}


class Table(NamedTuple):
    """Cells of plain text, with a warning above and notes below. `str` gives the form for a terminal.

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
        """For the manual. The cells are not escaped, so they must hold no text of a user's."""
        rows = [list(self.cells.columns), ["---"] * self.cells.shape[1], *self.cells.to_numpy()]
        body = "\n".join("| " + " | ".join(row).replace("\n", "<br>") + " |" for row in rows)
        return "\n\n".join(filter(None, [self.warning, body, *self.notes]))

    def latex(self) -> str:
        """A `tabular` with the rules of the booktabs package. The notes follow as comments, for the caption."""
        width = self.cells.shape[1]
        cells = [self.cells.columns, *self.cells.to_numpy()]
        header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in cells)
        lines = [rf"\begin{{tabular}}{{{'r' * width}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        if self.warning:
            lines.append(rf"\multicolumn{{{width}}}{{l}}{{{_latex_text(self.warning)}}} \\")
        lines += [r"\end{tabular}", *(f"% {_latex_text(note)}" for note in self.notes)]
        return "\n".join(lines) + "\n"


def _latex_text(text: str) -> str:
    r"""Text that LaTeX prints as it stands, on one line.

    Example:
        >>> print(_latex_text("a_1 & 5%"))
        a\_1 \& 5\%
    """
    escaped = " ".join(text.split()).translate(LATEX_ESCAPES)
    # After the end of a row or a rule, a bracket or a star would be read as its option.
    return "{}" + escaped if escaped.startswith(("[", "*", "(")) else escaped


def arm_table(groups: Sequence[Sequence[ArmResult]], rows: Sequence[dict[str, str]], notes: Sequence[str]) -> Table:
    """A row for each group of coinciding arms, after its labels, with the notes and the warning that it calls for."""
    arms = [group[0] for group in groups]
    labels = pd.DataFrame([{dimension: _label(group, dimension) for dimension in group[0].index} for group in groups])
    cells = pd.concat([labels, pd.DataFrame(rows).fillna(NOT_APPLICABLE)], axis=1)
    samplings = {arm.sampling for arm in arms}
    notes = [*notes, *(note for sampling, note in SAMPLING_NOTES.items() if sampling in samplings)]
    if arms[0].has_repeats:
        notes.append("Trials that share a graph are averaged first, so intervals and tests are over graphs.")
    if any(len(group) > 1 for group in groups):
        notes.append("Arms that differ only in a setting that they do not use are the same trials, and share a row.")
    return Table(cells, notes, partial_notice(arms[0].result))


def _label(group: Sequence[ArmResult], dimension: str) -> str:
    labels = dict.fromkeys(label_text(arm.labels[dimension]) for arm in group)
    return "any" if 1 < len(labels) == group[0].result.sizes[dimension] else ", ".join(labels)


def format_number(value: float, percent: bool = False, like: float | None = None) -> str:
    """Three significant digits, or as many decimals as the number `like` would get.

    Example:
        >>> format_number(0.04312), format_number(0.953, percent=True), format_number(12345.6)
        ('0.0431', '95.3%', '12,346')
    """
    if math.isnan(value):
        return NOT_APPLICABLE
    if math.isinf(value):
        return str(value)
    if percent:
        return f"{value:z.1%}"
    size = abs(value if like is None else like)
    if size == 0 or not 1e-4 <= size < 1e7:
        return f"{value:z.3g}"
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
    return "<0.001" if p < 0.001 else f"{p:.3f}"
