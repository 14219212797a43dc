"""The bridge by which XLA calls a function that Numba has compiled, without a C compiler and without Python's lock.

XLA calls a C function with the address of one `XLA_FFI_CallFrame`, from which the kernel reads where its arrays lie.
jaxlib's `xla/ffi/api/c_api.h` lays that frame out, and a test holds the offsets below to it.

Every array is [trial, number]. One that all trials share has a single row.
"""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import llvmlite.binding
import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from swjax.training.kernel.rows import zero_row

# The offsets of the fields that are read, in bytes. Each struct begins with its own size.
FRAME_EXTENSION, FRAME_ARGUMENTS, FRAME_RESULTS = 8, 40, 80
LIST_BUFFERS, LIST_SIZE = 32, 40
BUFFER_DATA, BUFFER_DIMENSIONS = 24, 40
EXTENSION_TYPE, EXTENSION_METADATA = 8, 24
METADATA_MAJOR, METADATA_MINOR, METADATA_TRAITS = 24, 28, 32
QUERY_FOR_METADATA = 1

MAJOR_VERSION = 0  # The layout holds for as long as this does.
_NO_ERROR = 0

# XLA holds only their addresses, so the compiled functions must be kept alive here.
_handlers: dict[str, Any] = {}

# A function that kernels call. A division by zero cannot raise an exception there.
in_kernel = register_jitable(error_model="numpy", forceinline=True)


@intrinsic
def _pointer(_: Any, address: Any, dtype: Any) -> Any:
    """A pointer to numbers of this type."""
    kind = types.CPointer(dtype.instance_type)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(types.int64, dtype), generate


def _word(builder: Any, address: Any, offset: Any) -> Any:
    """Reads the 64 bits at this offset from an address."""
    place = builder.add(address, address.type(offset) if isinstance(offset, int) else offset)
    return builder.load(builder.inttoptr(place, address.type.as_pointer()))


def _buffer(builder: Any, frame: Any, which: int, number: Any) -> tuple[Any, Any, Any]:
    """The address and the two dimensions of the array with this number, among the arguments or the results."""
    buffer = _word(builder, _word(builder, frame, which + LIST_BUFFERS), builder.mul(number, number.type(8)))
    dimensions = _word(builder, buffer, BUFFER_DIMENSIONS)
    return _word(builder, buffer, BUFFER_DATA), _word(builder, dimensions, 0), _word(builder, dimensions, 8)


def _array_reader(which: int) -> Any:
    """An operation `(frame, trial, number, dtype)` that points to one trial's numbers in an array."""

    @intrinsic
    def read(_: Any, frame: Any, trial: Any, number: Any, dtype: Any) -> Any:
        kind = types.CPointer(dtype.instance_type)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            frame, trial, number, _ = values
            address, n_rows, length = _buffer(builder, frame, which, number)
            row = builder.select(builder.icmp_signed("<", trial, n_rows), trial, trial.type(0))
            return builder.gep(builder.inttoptr(address, context.get_value_type(kind)), [builder.mul(row, length)])

        return kind(types.int64, types.int64, types.int64, dtype), generate

    return read


argument, result = _array_reader(FRAME_ARGUMENTS), _array_reader(FRAME_RESULTS)


@intrinsic
def _count_trials(_: Any, frame: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _buffer(builder, values[0], FRAME_RESULTS, values[0].type(0))[1]

    return types.int64(types.int64), generate


@in_kernel
def _answer_query(frame: int, minor_version: int) -> bool:
    """XLA first calls a kernel without arrays, to ask which version of its interface the kernel speaks.

    If the frame's lists are not where they should be, the answer is no version at all, and XLA refuses the kernel.
    """
    extension = _pointer(frame + FRAME_EXTENSION, np.int64)[0]
    if extension == 0 or _pointer(extension + EXTENSION_TYPE, np.int32)[0] != QUERY_FOR_METADATA:
        return False
    size_of_arguments = _pointer(frame + FRAME_ARGUMENTS, np.int64)[0]
    size_of_results = _pointer(frame + FRAME_RESULTS, np.int64)[0]
    is_known = size_of_arguments == LIST_SIZE and size_of_results == LIST_SIZE
    metadata = _pointer(extension + EXTENSION_METADATA, np.int64)[0]
    _pointer(metadata + METADATA_MAJOR, np.int32)[0] = MAJOR_VERSION if is_known else -1
    _pointer(metadata + METADATA_MINOR, np.int32)[0] = minor_version
    _pointer(metadata + METADATA_TRAITS, np.int32)[0] = 0
    return True


def register(kernel: Callable[..., None], width: int, lanes: int) -> str:
    """Compiles `kernel(frame, trial, zeros)` for rows of this shape, and gives the name by which XLA calls it."""
    name = f"swjax_{kernel.__name__}_{width}_{lanes}"
    if name in _handlers:
        return name
    minor_version = _minor_version()

    def handler(frame: int) -> int:
        if not _answer_query(frame, minor_version):
            for trial in range(_count_trials(frame)):
                kernel(frame, trial, zero_row(width, lanes))
        return _NO_ERROR

    # Numba names its cache's files after the function. Processes that write other code at once must not share them.
    handler.__qualname__ = f"{name}_{minor_version}_{_digest_of_code_and_cpu()}"
    compile_with = functools.partial(numba.cfunc, types.int64(types.int64), error_model="numpy")
    try:
        compiled = compile_with(cache=True)(handler)
    except Exception:  # No folder can be written to, or a file in it is damaged. Any other error comes again.
        compiled = compile_with(cache=False)(handler)
    _handlers[name] = compiled
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(compiled.ctypes), platform="cpu")
    return name


@functools.cache
def _minor_version() -> int:
    """The version of the installed XLA's interface. XLA drops old ones in time, so a fixed number would not last."""
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8")
    return int(re.findall(r"#define XLA_FFI_API_MINOR (\d+)", header)[0])


@functools.cache
def _digest_of_code_and_cpu() -> str:
    """Numba would notice a change in this file only, and the kernels take code from the folder above too."""
    folder = Path(__file__).parent
    digest = hashlib.sha256(llvmlite.binding.get_host_cpu_name().encode())
    for path in sorted([*folder.glob("*.py"), *folder.parent.glob("*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
