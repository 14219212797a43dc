"""Asks NVIDIA's driver how much of a GPU's memory is free. JAX knows only what this process holds."""

import ctypes

_DRIVER = "libcuda.so.1"


def free_bytes(ordinal: int) -> int | None:
    """The bytes that no process holds on the GPU with this CUDA ordinal. None where the driver does not tell."""
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError:
        return None
    # Each call returns 0 on success. The primary context is the one that JAX already uses, so it takes no memory.
    device, context = ctypes.c_int(), ctypes.c_void_p()
    if driver.cuDeviceGet(ctypes.pointer(device), ordinal) != 0:
        return None
    if driver.cuDevicePrimaryCtxRetain(ctypes.pointer(context), device) != 0:
        return None
    try:
        return _free_bytes_in(driver, context)
    finally:
        driver.cuDevicePrimaryCtxRelease_v2(device)


def _free_bytes_in(driver: ctypes.CDLL, context: ctypes.c_void_p) -> int | None:
    if driver.cuCtxPushCurrent_v2(context) != 0:
        return None
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    status = driver.cuMemGetInfo_v2(ctypes.pointer(free), ctypes.pointer(total))
    driver.cuCtxPopCurrent_v2(ctypes.pointer(ctypes.c_void_p()))
    return free.value if status == 0 else None
