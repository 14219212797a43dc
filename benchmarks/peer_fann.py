"""FANN 2.2 through ctypes (Debian's libfann-dev): one regular network at a time, with the epoch loop in C."""

import ctypes
import ctypes.util
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from workload import Timing, Workload

from swjax.topology.layers import layer_slices

_INCREMENTAL, _BATCH, _RPROP = 0, 1, 2
_SIGMOID, _LINEAR_ERROR = 3, 0
_NETWORKS = 8


def regular(work: Workload, epochs: int, optimizer: str = "sgd", online: bool = False) -> Timing:
    """`work` must be unrewired. FANN has no ESLA, so its Rprop, which does less, stands in."""
    fann = ctypes.CDLL(ctypes.util.find_library("floatfann"))
    fann.fann_create_standard_array.restype = fann.fann_read_train_from_file.restype = ctypes.c_void_p
    fann.fann_test_data.restype = ctypes.c_float
    seconds, errors = 0.0, []
    for trial in range(min(_NETWORKS, len(work.w))):
        network, data = _network(fann, work, trial), _data(fann, work.x[trial], work.y[trial])
        fann.fann_set_training_algorithm(network, _RPROP if optimizer != "sgd" else _INCREMENTAL if online else _BATCH)
        # FANN's batch step is a mean over the patterns.
        fann.fann_set_learning_rate(network, ctypes.c_float(work.learning_rate * (1 if online else work.x.shape[1])))
        start = time.perf_counter()
        if online:
            for _ in range(epochs):
                fann.fann_shuffle_train_data(data)
                fann.fann_train_epoch(network, data)
        else:
            fann.fann_train_on_data(network, data, epochs, 0, ctypes.c_float(-1))
        seconds += time.perf_counter() - start
        errors.append(fann.fann_test_data(network, data))
        fann.fann_destroy(network)
        fann.fann_destroy_train(data)
    return Timing(len(errors) * epochs / seconds, np.array(errors))


def _network(fann: Any, work: Workload, trial: int) -> ctypes.c_void_p:
    sizes, layers = work.sizes, layer_slices(work.sizes)
    network = ctypes.c_void_p(fann.fann_create_standard_array(len(sizes), (ctypes.c_uint * len(sizes))(*sizes)))
    fann.fann_set_activation_function_hidden(network, _SIGMOID)
    fann.fann_set_activation_function_output(network, _SIGMOID)
    fann.fann_set_train_error_function(network, _LINEAR_ERROR)
    for depth in range(1, len(sizes)):  # FANN numbers a bias neuron after each layer.
        before, own = layers[depth - 1], layers[depth]
        weights = np.vstack([work.w[trial, before, own], work.b[trial, own]])
        for (source, target), weight in np.ndenumerate(weights):
            ends = before.start + depth - 1 + source, own.start + depth + target
            fann.fann_set_weight(network, *ends, ctypes.c_float(weight))
    return network


def _data(fann: Any, x: np.ndarray, y: np.ndarray) -> ctypes.c_void_p:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "patterns")
        np.savetxt(path, np.hstack([x, y]), header=f"{len(x)} {x.shape[1]} {y.shape[1]}", comments="")
        return ctypes.c_void_p(fann.fann_read_train_from_file(bytes(path)))
