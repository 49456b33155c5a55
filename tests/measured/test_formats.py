"""What particular programs write: QCoDeS, netCDF, MATLAB, Labber and Nanonis."""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
import pytest
import scipy

from majofast.errors import InputError
from majofast.measured import read_maps

TESLA, BIAS = np.linspace(0, 1, 5), np.linspace(-0.4, 0.4, 21)
B, V = np.meshgrid(TESLA, BIAS, indexing="ij")
G = 1 + B + V + 5 * V**2


def assert_map(data, expected=G):
    np.testing.assert_allclose(data.field, TESLA[: len(expected)], atol=1e-6)
    np.testing.assert_allclose(data.bias, BIAS, atol=1e-6)
    np.testing.assert_allclose(data.g_ll, expected, rtol=1e-6)


@pytest.fixture
def unpack(tmp_path):
    def unpack(name):
        packed, path = Path(__file__).parent / f"{name}.gz", tmp_path / Path(name).name
        path.write_bytes(gzip.decompress(packed.read_bytes()))
        return path

    return unpack


@pytest.fixture
def database(unpack):
    return unpack("qcodes/awkward.db")


@pytest.mark.parametrize(
    ("run", "left", "right"), [(3, [], []), (4, [], [30]), (5, [30], [50])], ids=str
)
def test_ends_that_were_swept_apart_or_miss_a_point(database, run, left, right):
    data = read_maps(database, run=run)
    for found, expected, missing in ((data.g_ll, G.copy(), left), (data.g_rr, 2 * G, right)):
        expected.flat[missing] = np.nan
        np.testing.assert_allclose(found, expected)


def test_ends_on_different_biases_are_both_kept(database):
    with closing(sqlite3.connect(database)) as connection, connection:
        [table] = connection.execute("SELECT result_table_name FROM runs").fetchone()
        connection.execute(f'UPDATE "{table}" SET bias = 0.99 * bias WHERE G_right IS NOT NULL')
    data = read_maps(database, run=3).sel(bias=0, method="nearest")
    np.testing.assert_allclose([data.g_ll, data.g_rr], [1 + TESLA, 2 + 2 * TESLA])


@pytest.mark.parametrize("run", [6, 7])
def test_inferred_parameters(database, run):
    assert_map(read_maps(database, run=run))


def test_runs_go_by_their_captured_number_or_guid(database):
    with pytest.raises(InputError, match="runs 3 to 7"):
        read_maps(database, run=1)
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE runs SET captured_run_id = 3")
        [guid] = connection.execute("SELECT guid FROM runs WHERE run_id = 4").fetchone()
    with pytest.raises(InputError, match=guid):
        read_maps(database, run=3)
    assert list(read_maps(database, run=guid)) == ["g_ll"]


def test_nothing_is_left_beside_a_database_and_its_log_is_read(database, tmp_path):
    read_maps(database, run=3)
    assert list(tmp_path.iterdir()) == [database]
    (copy := tmp_path / "copy").mkdir()
    with closing(sqlite3.connect(database)) as live:
        live.execute("UPDATE runs SET captured_run_id = 9 WHERE run_id = 4").connection.commit()
        assert_map(read_maps(database, run=9))
        for name in ("awkward.db", "awkward.db-wal"):
            shutil.copy(tmp_path / name, copy)
    assert_map(read_maps(copy / "awkward.db", run=9))
    assert len(list(copy.iterdir())) == 2


@pytest.mark.parametrize(
    ("kind", "fill", "attrs"),
    [
        ("f8", 9.969209968386869e36, {}),
        ("f4", 9.969209968386869e36, {"scale_factor": 1e-3}),
        ("i2", -32767, {"scale_factor": 1e-3}),
        ("u4", 4294967295, {"scale_factor": 1e-3}),
        ("f8", -999, {"valid_min": 0.0}),
    ],
)
@pytest.mark.parametrize("axis_too", [False, True])
def test_unwritten_cells_of_netcdf(tmp_path, kind, fill, attrs, axis_too):
    stored = np.round(G / attrs.get("scale_factor", 1), 6)
    stored[4] = fill
    tesla = np.r_[TESLA[:4], 9.969209968386869e36] if axis_too else TESLA
    with h5netcdf.File(path := tmp_path / "stopped.nc", "w") as file:
        file.dimensions = {"B": 5, "bias": 21}
        file.create_variable("B", ("B",), data=tesla).attrs["units"] = "T"
        file.create_variable("bias", ("bias",), data=BIAS).attrs["units"] = "mV"
        file.create_variable("G", ("B", "bias"), data=stored.astype(kind)).attrs.update(attrs)
    assert_map(read_maps(path), G[:4])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["objects-v7", "objects-v7.3", "structs-v7", "structs-v7.3"])
def test_matlab_objects_are_passed_over(unpack, name):
    assert_map(read_maps(unpack(f"matlab/{name}.mat")))


def test_matlab_struct_arrays_of_tables(tmp_path):
    labels = np.array(["Bias (mV)", "Conductance (G0)"], object)
    rows = [(b, np.c_[BIAS, g / 2], [] if b else labels) for b, g in zip(TESLA, G, strict=True)]
    rows[-1] = (1.0, rows[-1][1][:7], [])
    sweep = np.array(rows, [("field", object), ("data", object), ("cols", object)])
    scipy.io.savemat(path := tmp_path / "a.mat", {"up": sweep, "down": sweep[:2]})
    with pytest.raises(InputError, match="`sheet`: up, down"):
        read_maps(path)
    assert_map(read_maps(path, sheet="up", field_unit="T"), G[:4])


def test_labber_log_with_a_complex_channel(tmp_path):
    text, signal = h5py.string_dtype(), G * np.exp(0.4j)
    names = [("DAC - Bias", ""), ("Magnet - B", ""), ("LI - G", "Real"), ("LI - G", "Imaginary")]
    units = [("DAC - Bias", "V"), ("Magnet - B", "T"), ("LI - G", "e^2/h")]
    with h5py.File(path := tmp_path / "log.hdf5", "w") as file:
        file["Data/Data"] = np.array([V / 1e3, B, signal.real, signal.imag]).transpose(2, 0, 1)
        file["Data/Channel names"] = np.array(names, [("name", text), ("info", text)])
        file["Channels"] = np.array(units, [("name", text), ("unitPhys", text)])
    assert_map(read_maps(path))


@pytest.mark.parametrize("kind", ["real", "complex", "real with an axis", "complex with an axis"])
def test_labber_log_of_whole_traces(tmp_path, kind):
    text, signal = h5py.string_dtype(), G * np.exp(0.4j)
    parts = {
        "real": [G],
        "complex": [signal.real, signal.imag],
        "real with an axis": [V / 1e3, G],
        "complex with an axis": [signal.real, signal.imag, V / 1e3],
    }[kind]
    units = [("Magnet - B", "T"), ("LI - G", "e^2/h")]
    with h5py.File(path := tmp_path / "log.hdf5", "w") as file:
        file["Data/Data"] = np.r_[B[:, 0], np.nan][:, None, None]  # it stopped a step short
        file["Data/Channel names"] = np.array(
            [("Magnet - B", "")], [("name", text), ("info", text)]
        )
        file["Channels"] = np.array(units, [("name", text), ("unitPhys", text)])
        file["Traces/LI - G"] = np.pad(np.transpose(parts, (2, 0, 1)), [(0, 3), (0, 0), (0, 0)])
        attributes = {"complex": "complex" in kind, "x, name": "Bias", "x, unit": "V"}
        file["Traces/LI - G"].attrs.update(attributes)
        file["Traces/LI - G_N"] = [V.shape[1]]
        even = [V[0, 0] / 1e3, (V[0, 1] - V[0, 0]) / 1e3]
        file["Traces/LI - G_t0dt"] = [[0, 0] if "axis" in kind else even]
        file["Traces/Time stamp"] = np.arange(len(B))
    assert_map(read_maps(path))


@pytest.mark.parametrize("labels", ['"outer"\t"inner"\t"reading"', '"Magnet"\t"DAC 2"\t"Lockin"'])
def test_old_qcodes_text(tmp_path, labels):
    header = f"# outer\tinner\treading\n# {labels}\n# 5\t21"
    np.savetxt(
        path := tmp_path / "a.dat",
        np.c_[B.flat, V.flat, G.flat],
        "%g",
        "\t",
        header=header,
        comments="",
    )
    assert_map(read_maps(path, field="outer", bias="inner", field_unit="T", bias_unit="mV"))


def test_nanonis_spectra_in_a_folder(tmp_path):
    names = [
        "Bias calc (V)",
        "Current (A)",
        "LIX 1 omega (A)",
        "LIY 1 omega (A)",
        "LIX 1 omega [bwd] (A)",
    ]
    for number, (tesla, trace) in enumerate(zip(TESLA, G, strict=True)):
        header = f"Experiment\tbias\t\nX (m)\t1E-9\t\nMagnet>Field (T)\t{tesla:E}\t\n\n[DATA]\n"
        amperes = trace * 1e-5 / 25812.80745
        columns = np.c_[BIAS / 1e3, BIAS, 1.1 * amperes, amperes / 50, 0.9 * amperes]
        path = tmp_path / f"Bias-Spectroscopy{number:03}.dat"
        np.savetxt(path, columns, "%.9E", "\t", "\r\n", header + "\t".join(names), comments="")
    assert_map(read_maps(tmp_path, excitation=10))
