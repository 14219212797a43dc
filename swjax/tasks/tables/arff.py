"""Reads Weka's ARFF files through SciPy.

SciPy guesses from the first row how all rows are quoted, and takes only ASCII. So it is given names and values that
are percent-encoded, as in a URL, and need no quotes.
"""

import csv
import io
import re
import string
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
from scipy.io import arff

from swjax.errors import InputError
from swjax.tasks.files import read_text
from swjax.tasks.tables.arrays import table_from_frame
from swjax.tasks.tables.table import Table, check_shape

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,\t]*?) *(?:\s*,|\t)")
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*(?P<kind>.*)", re.IGNORECASE)
_NOMINAL = re.compile(rf"\{{((?:{_QUOTED}|[^}}])*+)\}}")
_PLAIN_MARKS = " " + re.sub("[%,'\"{}]", "", string.punctuation)  # Numbers and dates must stay as they are.


def read_arff(path: Path) -> Table:
    """A nominal attribute becomes a categorical column, also where its values are numbers."""
    header, lines = _header_and_rows(path)
    rows = {number: _encoded_values(line) for number, line in lines.items()}
    # SciPy would take a row that begins with % for a comment, so each begins with a space.
    text = "\n".join([*map(_encoded_declaration, header), "@data", *(f" {row}" for row in rows.values())])
    records, attributes = _load(path, text)
    _check_widths(path, rows, len(attributes.names()))
    check_shape(str(path), len(records), len(attributes.names()))

    columns = {}
    for name, kind in zip(attributes.names(), attributes.types(), strict=True):
        column = pd.Series(records[name])
        if kind == "nominal":
            column = column.map(unquote).where(column != b"?").astype("category")
        columns[unquote(name)] = column
    table = table_from_frame(pd.DataFrame(columns), str(path))
    places = np.array([f"{path} line {number}" for number in rows], object)
    return replace(table, places=places, notes=("layout: ARFF",), is_text=True)


def _header_and_rows(path: Path) -> tuple[list[str], dict[int, str]]:
    """The result holds the lines before @data, and those after it by their numbers. Comments are left out."""
    header, rows, has_begun = [], {}, False
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if not line or line.startswith("%"):
            continue
        if line.lower().startswith("@data") and not has_begun:
            has_begun = True
        elif not has_begun:
            header.append(line)
        elif line.startswith("{"):
            raise InputError(f"{path} line {number} is a row of sparse ARFF, which swjax does not read: save it as CSV")
        else:
            rows[number] = line
    if not rows:
        raise InputError(f"{path} is not an ARFF table: it has no rows after a line that starts with @data")
    return header, rows


def _encoded_declaration(line: str) -> str:
    """An attribute's name is encoded, and so are its values if it is nominal. Any other line stays as it is."""
    attribute = _ATTRIBUTE.fullmatch(line)
    if attribute is None:
        return line
    nominal = _NOMINAL.match(attribute["kind"])
    kind = "{" + _encoded_values(nominal[1]) + "}" if nominal else attribute["kind"]
    return f"@attribute {quote(_without_quotes(attribute['name']))} {kind}"


def _encoded_values(text: str) -> str:
    """The values, which commas or tabs separate, come back encoded and with commas between them."""
    values = _VALUE.findall(text.strip().rstrip(",") + ",")
    return ",".join(quote(_without_quotes(value), _PLAIN_MARKS) for value in values)


def _without_quotes(value: str) -> str:
    """Within quotes, a backslash makes a quotation mark or a backslash after it plain."""
    if value.startswith(("'", '"')) and re.fullmatch(_QUOTED, value):
        return re.sub(r"""\\(['"\\%])""", r"\1", value[1:-1]).strip()
    return value


def _load(path: Path, text: str) -> tuple[np.ndarray, arff.MetaData]:
    field_size_limit = csv.field_size_limit()
    try:
        return arff.loadarff(io.StringIO(text))
    except IndexError:
        cause = "a row has fewer values than there are attributes"
    except Exception as error:  # SciPy raises many kinds of error on a file that it cannot read.
        cause = " ".join(unquote(str(error)).split())
    finally:
        csv.field_size_limit(field_size_limit)  # SciPy lifts this limit for the whole process.
    raise InputError(f"cannot read {path} as ARFF: {cause:.200}; mend it, or save it as CSV")


def _check_widths(path: Path, rows: dict[int, str], n_attributes: int) -> None:
    """SciPy drops a row's surplus values without a word."""
    for number, row in rows.items():
        n_values = row.count(",") + 1
        if n_values > n_attributes:
            raise InputError(f"{path} line {number} has {n_values} values, but there are {n_attributes} attributes")
