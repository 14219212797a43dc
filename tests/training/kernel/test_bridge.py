"""The bridge against the header of the installed XLA, and on machines where it cannot keep a cache."""

import ctypes
import shutil
import subprocess

import jax
import numpy as np
import pytest
from running import python

from swjax.training.kernel import bridge, entries

OFFSETS = {
    "FRAME_EXTENSION": "offsetof(XLA_FFI_CallFrame, extension_start)",
    "FRAME_ARGUMENTS": "offsetof(XLA_FFI_CallFrame, args)",
    "FRAME_RESULTS": "offsetof(XLA_FFI_CallFrame, rets)",
    "LIST_BUFFERS": "offsetof(XLA_FFI_Args, args) && offsetof(XLA_FFI_Args, args) == offsetof(XLA_FFI_Rets, rets)",
    "LIST_SIZE": "sizeof(XLA_FFI_Args) && sizeof(XLA_FFI_Args) == sizeof(XLA_FFI_Rets)",
    "BUFFER_DATA": "offsetof(XLA_FFI_Buffer, data)",
    "BUFFER_DIMENSIONS": "offsetof(XLA_FFI_Buffer, dims)",
    "EXTENSION_TYPE": "offsetof(XLA_FFI_Metadata_Extension, extension_base.type)",
    "EXTENSION_METADATA": "offsetof(XLA_FFI_Metadata_Extension, metadata)",
    "METADATA_MAJOR": "offsetof(XLA_FFI_Metadata, api_version.major_version)",
    "METADATA_MINOR": "offsetof(XLA_FFI_Metadata, api_version.minor_version)",
    "METADATA_TRAITS": "offsetof(XLA_FFI_Metadata, traits)",
    "QUERY_FOR_METADATA": "XLA_FFI_Extension_Metadata",
    "MAJOR_VERSION": "XLA_FFI_API_MAJOR",
}


@pytest.mark.skipif(not shutil.which("c++"), reason="it needs a C++ compiler to read the header")
def test_the_offsets_are_those_of_xlas_header():
    assert set(OFFSETS) == {name for name in vars(bridge) if name.isupper() and not name.startswith("_")}
    claims = [f'static_assert({getattr(bridge, name)} == {value}, "{name}");' for name, value in OFFSETS.items()]
    program = "\n".join(['#include "xla/ffi/api/c_api.h"', *claims])
    command = ["c++", "-fsyntax-only", "-I", jax.ffi.include_dir(), "-x", "c++", "-"]
    compiled = subprocess.run(command, input=program, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr


@pytest.mark.parametrize(("list_size", "major_version"), [(40, 0), (48, -1)])
def test_a_frame_with_another_layout_is_answered_with_no_version(list_size, major_version):
    frame, extension, metadata = np.zeros(24, np.int64), np.zeros(4, np.int64), np.full(12, 7, np.int32)
    extension[1], extension[3] = 1, metadata.ctypes.data
    frame[1], frame[5], frame[10] = extension.ctypes.data, list_size, list_size
    handler = bridge._handlers[bridge.register(entries.forward, 16, 16)]
    assert handler.ctypes(ctypes.c_int64(frame.ctypes.data)) == 0
    assert metadata[6] == major_version


def test_the_kernel_compiles_where_no_cache_can_be_written():
    code = """
import numpy as np, swjax
links, params = swjax.Links(np.array([0]), np.array([1]), "1-1"), {"w": np.float32([2]), "b": np.float32([0, 1])}
print(swjax.apply(params, links, [[3.0]], "1-1", output_activation="linear"))
"""
    # Numba may then use only a folder that the user names, and none is named.
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR="") == "[[7.]]\n"
