"""Names the format of a file that is not text, so that its refusal can say what to do."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from swjax.errors import InputError

_OPENING_BYTES = 1000


class BinaryFormat(NamedTuple):
    """`opening` is a pattern for the first bytes of the format's files. It is None where only a suffix tells them."""

    name: str
    opening: bytes | None
    suffixes: tuple[str, ...] = ()
    advice: str = "save what it holds as CSV or .npz"


def _misnamed(name: str, opening: bytes, suffix: str) -> BinaryFormat:
    """Return a format that swjax reads, but only under its own suffix."""
    return BinaryFormat(name, opening, advice=f"to read it, end its name in {suffix}")


_FORMATS = (
    BinaryFormat("a MATLAB 7.3 file, which is HDF5", rb"MATLAB 7\.3 MAT", advice="save it with save(..., '-v7')"),
    BinaryFormat("an HDF5 file", rb"\x89HDF\r\n", (".h5", ".hdf5")),
    BinaryFormat("a netCDF file", rb"CDF[\x01\x02\x05]"),
    BinaryFormat("a NumPy .npy file", rb"\x93NUMPY", advice="save it with np.savez(path, X=X, y=y)"),
    BinaryFormat("a PyTorch file", None, (".pt", ".pth")),
    BinaryFormat("a pickle, which could run code", rb"\x80[\x02-\x05]", (".pkl", ".pickle", ".joblib")),
    BinaryFormat("a Feather or Arrow file", rb"(ARROW1|FEA1)\0", (".feather", ".arrow")),
    BinaryFormat("an SQLite database", rb"SQLite format 3\0"),
    BinaryFormat("an R data file", rb"RDX[23]\n", (".rds", ".rdata", ".rda")),
    BinaryFormat("an SPSS file", rb"\$FL[23]@"),
    BinaryFormat("a Stata file", rb"<stata_dta>", (".dta",)),
    BinaryFormat("a SAS file", None, (".sas7bdat", ".xpt")),
    BinaryFormat("an IDX file, as MNIST's are", rb"\0\0\x08[\x01-\x04]", advice="give task=mnist, or save it as .npz"),
    BinaryFormat("an old Microsoft Office file", rb"\xd0\xcf\x11\xe0", advice="save it as .xlsx or CSV"),
    BinaryFormat("a PDF document", rb"%PDF-\d"),
    BinaryFormat("a picture", rb"\x89PNG|\xff\xd8\xff"),
    _misnamed("a MATLAB file", rb"MATLAB 5\.0 MAT", ".mat"),
    _misnamed("a Parquet file", rb"PAR1\x15", ".parquet"),
    _misnamed("a zip archive", rb"PK\x03\x04", ".zip, .xlsx or .npz"),
    _misnamed("a gzip archive", rb"\x1f\x8b\x08", ".gz"),
    _misnamed("a bzip2 archive", rb"BZh\d1AY&SY", ".bz2"),
    _misnamed("an xz archive", rb"\xfd7zXZ\0", ".xz"),
)


def refuse_binary(path: Path, content: bytes) -> None:
    """Refuse content that should be text and is not. Text may have any suffix, but has zero bytes only in UTF-16."""
    refuse_known_format(path, content)
    if b"\0" in content[:_OPENING_BYTES] and not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(
            f"{path} has zero bytes, so it is binary, in a format that swjax does not read; if it is text after all, "
            "save it as UTF-8"
        )


def refuse_known_format(path: Path, content: bytes) -> None:
    """Refuse content in one of the formats above, and name it."""
    opening = content[:_OPENING_BYTES]
    for known in _FORMATS:
        has_its_opening = known.opening is not None and re.match(known.opening, opening)
        if has_its_opening or (path.suffix.lower() in known.suffixes and b"\0" in opening):
            raise InputError(f"{path} is {known.name}: {known.advice}")
