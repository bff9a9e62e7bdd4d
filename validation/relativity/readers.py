"""Opens a short binary's run folder and exports with kuibit, VTK, LALSuite and h5py, and compares what they return."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py
import lalsimulation
import numpy as np
from kuibit.simdir import SimDir
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLUniformGridAMRReader

TRISKELE = os.environ.get("TRISKELE", "target/release/triskele")
RUN = """
problem = "relativity"
binary = { mass_ratio = 1.2, separation = 4, spin1 = [0, 0, 0.3] }
grid.resolution = 0.35
waves = { radii = [10, 12], l_max = 3 }
output.volumes = 100
time.end = 32
"""


def triskele(*arguments: object) -> dict[str, Any]:
    command = [TRISKELE, "--json", *map(str, arguments)]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def table(path: Path) -> NDArray[Any]:
    return np.genfromtxt(path, delimiter=",", names=True, deletechars="")


def check_kuibit(run: Path) -> None:
    folder = SimDir(str(run))
    psi4, tracks, horizons = (table(run / f"{name}.csv") for name in ("psi4", "tracks", "horizons"))
    outer = psi4[psi4["radius"] == 12]
    assert folder.gws.radii == [10, 12]
    assert_allclose(folder.gws[12][3, -2].y, outer["re_3_-2"] + 1j * outer["im_3_-2"])
    assert_allclose(folder.gws[12][3, -2].t, outer["time"])
    assert_allclose(folder.ts.scalar["pt_loc_y[1]"].y, tracks[tracks["hole"] == 2]["y"])
    first, horizon = horizons[horizons["horizon"] == 1], folder.horizons[0, 1]
    assert_allclose(horizon.ah.m_irreducible.y, first["irreducible_mass"])
    found = horizon.mass.y > 0
    assert_allclose(horizon.mass.y[found], first["mass"])
    assert_allclose(horizon.coordspinz.y[found], first["s_z"])
    assert_allclose([horizon.mass.y[0], horizon.spin.y[0]], [6 / 11, 0.3 * (6 / 11) ** 2], rtol=0.03)
    # A slowly spinning hole's equator is 4πM long.
    assert_allclose(horizon.ah["xy_plane_circumference"].y[0], 4 * np.pi * 6 / 11, rtol=0.02)


def check_vtk(run: Path) -> None:
    """The lowest lapse on the finest level is at a puncture."""
    tracks = table(run / "tracks.csv")[-2:]
    for kind in ("slices", "volumes"):
        reader = vtkXMLUniformGridAMRReader()
        reader.SetFileName(str(run / json.loads((run / f"{kind}.vthb.series").read_text())["files"][-1]["name"]))
        reader.SetMaximumLevelsToReadByDefault(0)
        reader.Update()
        levels = reader.GetOutputDataObject(0)
        assert levels.CheckValidity()
        box = levels.GetDataSetAsImageData(levels.GetNumberOfLevels() - 1, 0)
        bounds = [0.0] * 6
        box.GetCellBounds(int(vtk_to_numpy(box.GetCellData().GetArray("lapse")).argmin()), bounds)
        assert np.hypot(tracks["x"] - bounds[0], tracks["y"] - bounds[2]).min() < 2 * box.GetSpacing()[0]


def check_exports(run: Path) -> None:
    triskele("relativity", "waves", run)
    strain = table(run / "strain.csv")
    sxs, lvc = (triskele("relativity", "export", run, "--format", name)["files"][0] for name in ("sxs", "lvc"))
    with h5py.File(sxs) as file:
        assert_allclose(file["Extrapolated_N2.dir/Y_l2_m2.dat"][:, 2], strain["im_2_2"], atol=1e-7)

    assert_allclose(lalsimulation.SimInspiralNRWaveformGetSpinsFromHDF5File(0, 1, lvc), [0, 0, 0.3, 0, 0, 0], atol=1e-6)
    strain = strain[strain["time"] >= 0]
    with h5py.File(lvc) as file:
        times, amplitude, phase = file["amp_l3_m-2/X"][:], file["amp_l3_m-2/Y"][:], file["phase_l3_m-2/Y"][:]
    assert 0 in times
    assert_allclose(np.diff(times), np.diff(strain["time"]), rtol=1e-6)
    assert_allclose(amplitude * np.exp(1j * phase), strain["re_3_-2"] + 1j * strain["im_3_-2"], atol=1e-8)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "run.toml").write_text(RUN)
        triskele("run", Path(name) / "run.toml", "--out", Path(name) / "run")
        for check in (check_kuibit, check_vtk, check_exports):
            check(Path(name) / "run")
    print("kuibit, VTK, LALSuite and h5py agree")
