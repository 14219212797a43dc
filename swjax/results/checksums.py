"""Checksums over every byte of an HDF5 file, appended to it where other readers do not look.

HDF5's own cover the numbers in arrays. They leave out text, attributes, single numbers and the index of an array.
"""

import io
import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

_BLOCK_BYTES = 2**16
_CHECKSUM = struct.Struct("<I")
_FOOTER = struct.Struct("<Q8s")  # The length of the content, and the mark.
_MARK = b"swjaxCRC"


class MismatchError(Exception):
    """The file no longer holds what it did."""


@dataclass(frozen=True)
class Checksums:
    """The CRC-32 of each block of `length` bytes of content."""

    length: int
    table: bytes

    @classmethod
    def of(cls, file: BinaryIO) -> "Checksums":
        file.seek(0)
        table = b"".join(map(_checksum, iter(lambda: file.read(_BLOCK_BYTES), b"")))
        return cls(file.tell(), table)

    @classmethod
    def appended_to(cls, file: BinaryIO) -> "Checksums | None":
        """None for a file that does not end in any."""
        size = file.seek(0, os.SEEK_END)
        if size < _FOOTER.size:
            return None
        file.seek(size - _FOOTER.size)
        length, mark = _FOOTER.unpack(file.read())
        table_bytes = _CHECKSUM.size * -(-length // _BLOCK_BYTES)
        if mark != _MARK or length + table_bytes + _FOOTER.size != size:
            return None
        file.seek(length)
        return cls(length, file.read(table_bytes))

    def to_bytes(self) -> bytes:
        return self.table + _FOOTER.pack(self.length, _MARK)


class CheckedFile(io.FileIO):
    """Gives out only bytes that match their checksums, so HDF5 never sees damage. It checks no more than is read."""

    def __init__(self, path: Path, checksums: Checksums) -> None:
        super().__init__(path)
        self._checksums = checksums

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer).cast("B")
        start = position = self.tell()
        stop = min(start + len(target), self._checksums.length)
        while position < stop:
            number, offset = divmod(position, _BLOCK_BYTES)
            part = self._block(number)[offset : offset + stop - position]
            target[position - start : position - start + len(part)] = part
            position += len(part)
        self.seek(position)
        return position - start

    def _block(self, number: int) -> bytes:
        start = self.seek(number * _BLOCK_BYTES)
        block = super().read(min(_BLOCK_BYTES, self._checksums.length - start))
        if not block or not self._checksums.table.startswith(_checksum(block), number * _CHECKSUM.size):
            raise MismatchError("a checksum fails")
        return block


def _checksum(block: bytes) -> bytes:
    return _CHECKSUM.pack(zlib.crc32(block))
