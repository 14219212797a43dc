"""Checksums over every byte of an HDF5 file. They are appended to it, where other readers do not look.

HDF5's checksums cover the numbers in arrays. They leave out text, attributes, single numbers and the index of an array.
"""

import os
import struct
import zlib
from dataclasses import dataclass
from typing import BinaryIO

from swjax.arithmetic import ceil_div

_BLOCK_BYTES = 2**16
_CHECKSUM = struct.Struct("<I")
_FOOTER = struct.Struct("<Q8s")  # It holds the length of the content, and the mark.
_MARK = b"swjaxCRC"


@dataclass(frozen=True)
class Checksums:
    """The CRC-32 of each block of a file's first `length` bytes, packed into `table`."""

    length: int
    table: bytes

    @classmethod
    def of(cls, file: BinaryIO, length: int | None = None) -> "Checksums":
        """Computes the checksums of a file's first `length` bytes, or of all its bytes."""
        if length is None:
            length = file.seek(0, os.SEEK_END)
        file.seek(0)
        checksums = []
        for start in range(0, length, _BLOCK_BYTES):
            block = file.read(min(_BLOCK_BYTES, length - start))
            checksums.append(_CHECKSUM.pack(zlib.crc32(block)))
        return cls(length, b"".join(checksums))

    @classmethod
    def appended_to(cls, file: BinaryIO) -> "Checksums | None":
        """Reads the checksums at the end of a file. Returns None if it does not end in any."""
        size = file.seek(0, os.SEEK_END)
        if size < _FOOTER.size:
            return None
        file.seek(size - _FOOTER.size)
        length, mark = _FOOTER.unpack(file.read())
        table_bytes = _CHECKSUM.size * ceil_div(length, _BLOCK_BYTES)
        if mark != _MARK or length + table_bytes + _FOOTER.size != size:
            return None
        file.seek(length)
        return cls(length, file.read(table_bytes))

    def hold_for(self, file: BinaryIO) -> bool:
        """Whether the file still has the content that these checksums were made of."""
        return Checksums.of(file, self.length) == self

    def to_bytes(self) -> bytes:
        """The bytes to append to the content."""
        return self.table + _FOOTER.pack(self.length, _MARK)
