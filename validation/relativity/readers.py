"""Opens a short binary's run folder and exports with kuibit, VTK, LALSuite and h5py, and compares what they return."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py
import lal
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


def triskele(*arguments: object) -> Any:
    return json.loads(subprocess.run([TRISKELE, "--json", *map(str, arguments)], check=True, capture_output=True).stdout)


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
    assert_allclose(horizon.mass.y[: len(first)], first["mass"])
    assert_allclose(horizon.coordspinz.y[: len(first)], first["s_z"])
    assert_allclose([horizon.mass.y[0], horizon.spin.y[0]], [6 / 11, 0.3 * (6 / 11) ** 2], rtol=0.03)
    # A slowly spinning hole's equator is 4πM long.
    assert_allclose(horizon.ah["xy-plane_circumference"].y[0], 4 * np.pi * 6 / 11, rtol=0.02)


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

    # Seen from above, a mass of 1 M☉ at the distance 1 gives Σ hₗ₂ √((2l + 1)/4π), from the first signal on.
    settings, step = lal.CreateDict(), 0.05
    lalsimulation.SimInspiralWaveformParamsInsertNumRelData(settings, lvc)
    with h5py.File(lvc) as file:
        lowest, masses = file.attrs["f_lower_at_1MSUN"], [file.attrs[f"mass{n}"] * lal.MSUN_SI for n in (1, 2)]
    spins = lalsimulation.SimInspiralNRWaveformGetSpinsFromHDF5File(0, 1, lvc)
    assert_allclose(spins, [0, 0, 0.3, 0, 0, 0], atol=1e-6)
    plus, cross = lalsimulation.SimInspiralChooseTDWaveform(
        *masses, *spins, lal.MRSUN_SI, 0, 0, 0, 0, 0, step * lal.MTSUN_SI, lowest, 0, settings, lalsimulation.NR_hdf5
    )
    strain = strain[strain["time"] >= 0]
    above = sum(np.sqrt((2 * n + 1) / (4 * np.pi)) * (strain[f"re_{n}_2"] + 1j * strain[f"im_{n}_2"]) for n in (2, 3))
    theirs = np.hypot(plus.data.data, cross.data.data)
    found = np.interp(strain["time"][:-1] - strain["time"][0], step * np.arange(len(theirs)), theirs)
    assert_allclose(found, np.abs(above)[:-1], atol=0.01 * theirs.max())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "run.toml").write_text(RUN)
        triskele("run", Path(name) / "run.toml", "--out", Path(name) / "run")
        for check in (check_kuibit, check_vtk, check_exports):
            check(Path(name) / "run")
    print("kuibit, VTK, LALSuite and h5py agree")
