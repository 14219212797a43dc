"""`swjax predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from swjax.cli import options
from swjax.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from swjax.results.network import Network
    from swjax.tasks.tables.table import Table

USAGE = "RUN FILE [flags]"


def define_flags(flag_values: flags.FlagValues) -> None:
    options.define_text(flag_values, "arm", "Choose among these arms only: n_rewire=20, or n_rewire=20,optimizer=esla.")
    options.define_text(flag_values, "trial", "The trial to use. Unset: the best on validation.")
    options.define_text(flag_values, "out", "The CSV file to write. Unset: standard output.")
    options.define_settings(flag_values, ("header", "decimal"))


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    from swjax.tasks.files import locate

    if len(arguments) != 2:
        raise InputError("give the folder of one run and a table of rows: swjax predict RUN FILE")
    stored, file = map(locate, arguments)
    if stored is None or file is None:
        raise InputError(f"there is no run at {arguments[0]}" if stored is None else f"there is no file {arguments[1]}")
    if flag_values.out and (existing := locate(flag_values.out)) and existing.samefile(file):
        raise InputError(f"--out={flag_values.out} is the file to predict from")

    from swjax.results.best_trial import best_trial
    from swjax.results.dataset import load
    from swjax.results.network import network
    from swjax.tasks.tables.layout import Hints
    from swjax.tasks.tables.reading import read_table

    result = load(stored)
    labels, criterion = best_trial(result, **_chosen(result, flag_values.arm, flag_values.trial))
    trained = network(result, **labels)
    markers = [marker for ingredient in trained.recipe.ingredients for marker in ingredient.missing]
    table = read_table(file, Hints(flag_values.header, flag_values.decimal, markers, trained.recipe.names))
    _write(_predictions(trained, table), flag_values.out)

    used = ", ".join(f"{name}={label}" for name, label in labels.items())
    score = f"{criterion.replace('_', ' ')} {result[criterion].sel(labels).item():.4g}"
    print(f"{table.source}: {len(table.places)} rows", *table.notes, sep="\n  ", file=sys.stderr)
    print(f"Predicted with {used} ({score})", file=sys.stderr)
    if flag_values.out:
        print("Wrote", flag_values.out, file=sys.stderr)


def _chosen(result: "xr.Dataset", arm: str | None, trial: str | None) -> dict[str, Any]:
    """The labels that the flags name. Scores on different data do not compare, so a run of several tasks needs one."""
    entries = [entry.partition("=")[::2] for entry in arm.split(",")] if arm else []
    labels = {str(dim): result[dim].values.tolist() for dim in result["error"].dims}
    where = {}
    for name, text in entries + ([] if trial is None else [("trial", trial)]):
        if name not in labels:
            raise InputError(f"--arm={arm} must be NAME=LABEL, with a name among {', '.join(labels)}")
        matches = [label for label in labels[name] if _is_written(label, text)]
        if not matches:
            raise InputError(f"the run has no {name}={text}; it has {', '.join(map(str, labels[name][:10]))}")
        where[name] = matches[0]
    for name in ("task", "target"):
        if len(labels.get(name, ())) > 1 and name not in where:
            raise InputError(f"the run has more than one {name}: choose one, as with --arm={name}={labels[name][0]}")
    return where


def _is_written(label: Any, text: str) -> bool:
    from swjax.tasks.tables.cells import to_number

    return str(label) == text or label == to_number(text, ".")


def _predictions(trained: "Network", table: "Table") -> "pd.DataFrame":
    """The file's own columns, the predictions, and for classes each output."""
    import pandas as pd

    outputs, predicted = trained(table), trained.predict(table)
    first_label = int(trained.kind == "classification" and outputs.shape[1] == 1)
    names = trained.outputs or range(first_label, first_label + outputs.shape[1])
    columns = [(column.label, column.cells) for column in table.columns]
    if predicted.ndim == 1:
        columns.append(("prediction", predicted))
    else:
        columns += [(f"prediction_{name}", values) for name, values in zip(names, predicted.T, strict=True)]
    if trained.kind != "regression":
        columns += [(f"output_{name}", values) for name, values in zip(names, outputs.T, strict=True)]
    return pd.concat([pd.Series(values, name=name) for name, values in columns], axis=1)


def _write(frame: "pd.DataFrame", out: str | None) -> None:
    """As UTF-8 whatever the terminal's encoding, and with no text that a spreadsheet would run."""
    from swjax.analysis.tidy import FORMULA

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    for i, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            frame.isetitem(i, frame.iloc[:, i].map(as_text))
    content = frame.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n").encode()
    if not out:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return
    try:
        path = Path(out).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
