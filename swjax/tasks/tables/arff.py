"""Reads Weka's ARFF files through SciPy."""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import arff

from swjax.errors import InputError
from swjax.tasks.files import read_text
from swjax.tasks.tables.arrays import table_from_frame
from swjax.tasks.tables.table import Table, check_shape

_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_DELIMITER = re.compile(r"[,\t]")


def read_arff(path: Path) -> Table:
    """A nominal attribute becomes a categorical column, also where its values are numbers."""
    text = read_text(path)
    lines = _data_lines(path, text)
    records, attributes = _load(path, text)
    _check_widths(path, lines, len(attributes.names()))
    check_shape(str(path), len(records), len(attributes.names()))

    frame = pd.DataFrame()
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        if kind == "nominal":
            labels = pd.Series(records[name].astype(str))
            frame[name] = labels.where(labels != "?").astype("category")
        else:
            frame[name] = records[name]
    places = np.array([f"{path} line {number}" for number in lines], object)
    return replace(table_from_frame(frame, str(path)), places=places, notes=("layout: ARFF",), is_text=True)


def _data_lines(path: Path, text: str) -> dict[int, str]:
    """The result holds the lines after @data by their numbers, without comments and blank lines."""
    lines, has_begun = {}, False
    for number, line in enumerate(text.split("\n"), 1):
        if not has_begun:
            has_begun = line.lower().startswith("@data")
        elif line.lstrip().startswith("{"):
            raise InputError(f"{path} line {number} is a row of sparse ARFF, which swjax does not read: save it as CSV")
        elif line.strip() and not line.startswith("%"):
            lines[number] = line
    if not lines:
        raise InputError(f"{path} is not an ARFF table: it has no rows after a line that starts with @data")
    return lines


def _load(path: Path, text: str) -> tuple[np.ndarray, arff.MetaData]:
    field_size_limit = csv.field_size_limit()
    try:
        return arff.loadarff(io.StringIO(text))
    except IndexError:
        cause = "a row has fewer values than there are attributes"
    except UnicodeEncodeError:
        cause = "SciPy reads only nominal values in ASCII"
    except Exception as error:  # SciPy raises many kinds of error on a file that it cannot read.
        cause = " ".join(str(error).split())
    finally:
        csv.field_size_limit(field_size_limit)  # SciPy lifts this limit for the whole process.
    raise InputError(f"cannot read {path} as ARFF: {cause:.200}; mend it, or save it as CSV")


def _check_widths(path: Path, lines: dict[int, str], n_attributes: int) -> None:
    """SciPy drops a row's surplus values without a word."""
    for number, line in lines.items():
        n_values = len(_DELIMITER.split(_QUOTED.sub("x", line).strip().rstrip(",")))
        if n_values > n_attributes:
            raise InputError(f"{path} line {number} has {n_values} values, but there are {n_attributes} attributes")
