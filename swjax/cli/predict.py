"""`swjax predict` applies one trial of a stored run to the rows of a file."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from swjax.cli import options
from swjax.cli.predictions_file import check_out, write_out
from swjax.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from swjax.results.network import Network
    from swjax.tasks.tables.table import Table

USAGE = "RUN FILE [flags]"

_FILE_SETTINGS = ("task", "test_file", "wiring")  # These settings of an arm may name a file.


def define_flags(flag_values: flags.FlagValues) -> None:
    options.define_text(flag_values, "arm", "Choose among these arms only: n_rewire=20, or n_rewire=20,optimizer=esla.")
    options.define_text(flag_values, "trial", "The trial to use. Unset: the best on validation.")
    options.define_text(flag_values, "out", "The CSV file to write. Unset: standard output.")
    options.define_text(flag_values, "drop", "Columns of FILE that are no inputs, where its width does not tell: 1,5.")
    sheet_help = (
        "The sheet or variable of FILE that holds the rows. Unset: the one that was trained on, if it is there."
    )
    options.define_settings(flag_values, ("header", "decimal", "sheet"), sheet=sheet_help)


def run(flag_values: flags.FlagValues, arguments: list[str]) -> None:
    stored, file = _locate(arguments)

    from swjax.results.best_trial import best_trial
    from swjax.results.dataset import load
    from swjax.results.network import network

    result = load(stored)
    if flag_values.out:
        protected = {file: "the file to predict from", stored: "the run to predict with"}
        check_out(flag_values.out, _source_files(result) | protected)
    labels, criterion = best_trial(result, **_chosen_labels(result, flag_values.arm, flag_values.trial))
    trained = network(result, **labels)
    table = _read_rows(file, trained, flag_values)

    content = _as_csv(_predictions(trained, table, flag_values.drop))
    if flag_values.out:
        write_out(flag_values.out, content)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()

    used = ", ".join(f"{name}={label}" for name, label in labels.items())
    score = f"{criterion.replace('_', ' ')} {result[criterion].sel(labels).item():.4g}"
    print(f"{table.source}: {len(table.places)} rows", *table.notes, sep="\n  ", file=sys.stderr)
    print(f"Predicted with {used} ({score})", file=sys.stderr)
    if flag_values.out:
        print("Wrote", flag_values.out, file=sys.stderr)


def _locate(arguments: list[str]) -> tuple[Path, Path]:
    """The result is the paths of the run and of the file to predict from."""
    from swjax.tasks.files import locate

    if len(arguments) != 2:
        raise InputError("give the folder of one run and a table of rows: swjax predict RUN FILE")
    stored, file = locate(arguments[0]), locate(arguments[1])
    if stored is None:
        raise InputError(f"there is no run at {arguments[0]}")
    if file is None:
        raise InputError(f"there is no file {arguments[1]}")
    return stored, file


def _read_rows(file: Path, trained: "Network", flag_values: flags.FlagValues) -> "Table":
    """The file is read with what the run knows of its own training table."""
    from swjax.results.new_rows import table_from_variable
    from swjax.tasks.tables.layout import Hints
    from swjax.tasks.tables.reading import has_sheets_or_variables, read_table
    from swjax.tasks.variables import has_variables

    if flag_values.sheet is not None and not has_sheets_or_variables(file):
        raise InputError(f"--sheet does not apply to {file}, which has no sheets or variables")
    recipe = trained.recipe
    markers = [marker for ingredient in recipe.ingredients for marker in ingredient.missing]
    hints = Hints(flag_values.header, flag_values.decimal, markers, recipe.names)
    hints = hints._replace(sheet=flag_values.sheet, trained_sheet=recipe.sheet)
    if has_variables(file):
        return table_from_variable(file, hints, recipe, trained.image_shape)
    return read_table(file, hints)


def _source_files(result: "xr.Dataset") -> dict[Path, str]:
    """The result describes each file that the run was made from, where its path still leads to one."""
    from swjax.tasks.files import locate

    files = {}
    for arm_settings in set(result["arm_settings"].values.ravel()):
        settings = json.loads(arm_settings)
        for name in _FILE_SETTINGS:
            if path := locate(str(settings.get(name) or "")):
                files[path] = f"the run's {name}"
    return files


def _chosen_labels(result: "xr.Dataset", arm: str | None, trial: str | None) -> dict[str, Any]:
    """The result has a label for each dimension that --arm or --trial names."""
    labels_of = {str(dim): result[dim].values.tolist() for dim in result["error"].dims}
    entries = re.split(r",(?=\w+=)", arm) if arm else []  # A label may hold a comma.
    if trial is not None:
        entries.append(f"trial={trial}")

    chosen = {}
    for entry in entries:
        name, _, text = entry.partition("=")
        if name not in labels_of and "arm" in labels_of and entry in labels_of["arm"]:
            name, text = "arm", entry  # --arm=deep is short for --arm=arm=deep.
        if name not in labels_of:
            raise InputError(f"--arm={arm} must be NAME=LABEL, with a name among {', '.join(labels_of)}")
        matches = [label for label in labels_of[name] if _is_written(label, text)]
        if not matches:
            raise InputError(f"the run has no {name}={text}; it has {', '.join(map(str, labels_of[name][:10]))}")
        chosen[name] = matches[0]
    return chosen


def _is_written(label: object, text: str) -> bool:
    """A number may be written in any way, so that 1e-3 is the label 0.001."""
    from swjax.tasks.tables.cells import to_number

    return str(label) == text or label == to_number(text, ".")


def _predictions(trained: "Network", table: "Table", drop: str | None) -> "pd.DataFrame":
    """The result holds all of the file's columns, then the predictions, and for classes each output."""
    import pandas as pd

    rows = _without_columns(table, drop.split(",")) if drop else table
    outputs, predicted = trained(rows), trained.predict(rows)
    names = trained.outputs or _output_numbers(trained.kind, outputs.shape[1])

    columns = [(column.label, column.cells) for column in table.columns]
    if predicted.ndim == 1:
        columns.append(("prediction", predicted))
    else:
        columns += [(f"prediction_{name}", values) for name, values in zip(names, predicted.T, strict=True)]
    if trained.kind != "regression":
        columns += [(f"output_{name}", values) for name, values in zip(names, outputs.T, strict=True)]
    return pd.concat([pd.Series(values, name=name) for name, values in columns], axis=1)


def _without_columns(table: "Table", references: list[str]) -> "Table":
    dropped = {table.find(reference, "drop").position for reference in references}
    return replace(table, columns=tuple(column for column in table.columns if column.position not in dropped))


def _output_numbers(kind: str, n_outputs: int) -> list[int]:
    """Outputs without names count from 0, but the single output of two classes stands for class 1."""
    if kind == "classification" and n_outputs == 1:
        return [1]
    return list(range(n_outputs))


def _as_csv(frame: "pd.DataFrame") -> bytes:
    """The CSV is in UTF-8 whatever the terminal's encoding, and has no text that a spreadsheet would run."""
    from pandas.api.types import is_numeric_dtype

    from swjax.analysis.tidy import FORMULA

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    for index, dtype in enumerate(frame.dtypes):
        if not is_numeric_dtype(dtype):
            frame.isetitem(index, frame.iloc[:, index].map(as_text))
    return frame.rename(columns=as_text).to_csv(index=False, lineterminator="\r\n").encode()
