"""Initial data, evolutions and waves, against exact solutions and the files of runs."""

import subprocess

import numpy as np
import pytest
from conftest import COLLISION

import triskele
from triskele import relativity


def test_holes_at_rest_are_brill_and_lindquists() -> None:
    holes = [{"bare_mass": 1, "position": np.array([1, 0, 0])}, {"bare_mass": 0.5, "position": (-1, 0, 0)}]
    data = relativity.InitialData(hole=holes)
    points = np.random.default_rng(1).normal(size=(4, 5, 3))
    psi = 1 + sum(0.5 * m / np.linalg.norm(points - [x, 0, 0], axis=-1) for m, x in [(1, 1), (0.5, -1)])
    fields = data.at(np.asfortranarray(points))
    np.testing.assert_allclose(fields["metric"], np.multiply.outer(psi**4, np.eye(3)), rtol=1e-14)
    np.testing.assert_allclose(fields["lapse"], psi**-2, rtol=1e-14)
    assert (data.adm_mass, data.masses.tolist()) == (1.5, [1.125, 0.625]) and not fields["curvature"].any()


def test_a_binarys_curvature_carries_its_angular_momentum() -> None:
    data = relativity.InitialData(binary={"mass_ratio": 2, "separation": 8, "spin1": [0, 0, 0.45]})
    np.testing.assert_allclose([*data.masses, data.spins[0, 2]], [2 / 3, 1 / 3, 0.2], rtol=1e-6)
    # J = ∮ (z × x)ⁱ ψ² Kᵢⱼ dSʲ/8π.
    (z, weights), phi = np.polynomial.legendre.leggauss(16), np.linspace(0, 2 * np.pi, 32, endpoint=False)[:, None]
    normals = np.stack(np.broadcast_arrays(np.sqrt(1 - z**2) * np.cos(phi), np.sqrt(1 - z**2) * np.sin(phi), z), -1)
    fields = data.at(30 * normals)
    flux = np.einsum("...i,...ij,...j", np.cross([0, 0, 30], normals), fields["curvature"], normals)
    integral = 30**2 / 4 * np.mean((flux * fields["metric"][..., 0, 0] ** 0.5) @ weights)
    assert integral == pytest.approx(data.angular_momentum[2], rel=1e-8)


def test_a_gauge_wave_travels_as_it_should_on_and_between_the_points() -> None:
    simulation = relativity.Simulation(triskele.example("gauge-wave"), time={"end": 0.25})
    first = simulation.boxes(0)[0].fields["lapse"][:, 0, 0]
    simulation.advance(0.25)
    (box,) = simulation.boxes(-1)
    assert simulation.time == pytest.approx(0.25) and simulation.steps * simulation.time_step == simulation.time
    assert np.ptp(first) == pytest.approx(0.01, rel=0.01)
    np.testing.assert_allclose(box.fields["lapse"][:, 0, 0], np.roll(first, 16), atol=1e-9)
    on_points = simulation.at([[x, box.axes[1][0], box.axes[2][0]] for x in box.axes[0]])
    np.testing.assert_allclose(on_points["metric"], box.fields["metric"][:, 0, 0], atol=1e-14)
    between = simulation.at([0.123, 0, 0])
    assert between["metric"][0, 0] / between["w"] ** 2 == pytest.approx(between["lapse"] ** 2, abs=1e-9)
    with pytest.raises(triskele.InputError, match="outside the grid"):
        simulation.at([[0, 0, 0], [50, 0, 0]])


def test_one_hole_has_schwarzschilds_horizon_and_mass() -> None:
    simulation = relativity.Simulation(hole=[{"mass": 1, "position": [0, 0, 0]}], time={"end": 0})
    assert simulation.horizons()[1]["area"] == pytest.approx(16 * np.pi, rel=1e-3)
    sphere = simulation.sphere(6, l_max=2)
    assert sphere["mass"] == pytest.approx(1, rel=0.3) and abs(sphere["psi4"][2, 0]) < 1e-5
    assert len(simulation.constraints()["hamiltonian"]) == simulation.levels


def test_stepping_gives_what_the_run_gave(collision: triskele.Result) -> None:
    simulation = relativity.Simulation(COLLISION)
    simulation.step()
    tracks, (times, spheres) = collision.table("tracks"), relativity.psi4(collision)
    np.testing.assert_array_equal(simulation.punctures[:, 2], tracks["z"][2:4])
    assert (times[1], spheres[8][2, 0][1]) == (simulation.time, 8 * simulation.sphere(8, 4)["psi4"][2, 0])


def test_the_waveform_is_the_commands_and_has_the_symmetry_of_the_collision(collision: triskele.Result) -> None:
    waveform = relativity.waves(collision)
    subprocess.run(["triskele", "relativity", "waves", collision, "--out", "strain.csv"], check=True)
    table = np.genfromtxt("strain.csv", delimiter=",", names=True, deletechars="")
    np.testing.assert_array_equal(waveform.time, table["time"])
    for (degree, order), mode in waveform.strain.items():
        np.testing.assert_array_equal(mode, table[f"re_{degree}_{order}"] + 1j * table[f"im_{degree}_{order}"])
    assert np.abs(waveform.psi4[2, 2]).max() < 1e-6 * np.abs(waveform.psi4[2, 0]).max()
    assert len(waveform.news) == 21 and waveform.summary["main_mode"] == (2, 0)
    assert relativity.export(collision, "sxs", "out")[0].exists()


def test_the_common_horizon_holds_the_mass(collision: triskele.Result) -> None:
    common = relativity.horizons(collision)[3]
    assert common["time"][-1] == pytest.approx(30)
    assert common["mass"][-1] == pytest.approx(collision.summary["adm_mass"], rel=0.02)
