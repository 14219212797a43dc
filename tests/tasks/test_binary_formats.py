import gzip
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

from swjax.errors import InputError
from swjax.tasks.sources import open_task

X = np.random.default_rng(0).normal(size=(20, 3))
FRAME = pd.DataFrame(X, columns=["a", "b", "y"])


def _write_hdf5(path, header=b""):
    with h5py.File(path, "w", userblock_size=512 if header else 0) as file:
        file["X"] = X
    with path.open("r+b") as file:
        file.write(header)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("t.mat", lambda path: _write_hdf5(path, b"MATLAB 7.3 MAT-file"), "MATLAB 7.3 file, which is HDF5: .*'-v7'"),
        ("t.mat", _write_hdf5, "an HDF5 file"),
        ("t.mat", lambda path: path.write_text("# Created by Octave 9\n"), "Octave's text format"),
        ("t.h5", _write_hdf5, "an HDF5 file"),
        ("t.csv", _write_hdf5, "an HDF5 file"),
        ("t.npy", lambda path: np.save(path, X), "NumPy .npy file: save it with np.savez"),
        ("t.pkl", lambda path: path.write_bytes(pickle.dumps(X)), "a pickle"),
        ("t.pkl.gz", FRAME.to_pickle, "a pickle"),
        ("t.feather", FRAME.to_feather, "Feather"),
        ("t.dta", FRAME.to_stata, "Stata"),
        ("t.rds", lambda path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3", mtime=0)), "an R data file"),
        ("t.data", FRAME.to_parquet, "end its name in .parquet"),
        ("t.data", lambda path: scipy.io.savemat(path, {"X": X}), "end its name in .mat"),
        ("t.bin", X.round(1).tofile, "it is binary"),
        ("t.bin", np.arange(100).tofile, "it is binary"),
    ],
)
def test_a_binary_file_is_refused_by_the_name_of_its_format(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        open_task(tmp_path / name, target="y")


def test_text_may_have_any_suffix(open_text):
    assert "20 rows" in open_text(FRAME.to_csv(index=False), name="t.dta", target="y").summary


def test_a_header_may_begin_as_a_binary_format_does(open_text):
    assert "20 rows" in open_text(FRAME.to_csv(index=False, header=["FEA1", "FEA2", "y"]), target="y").summary
