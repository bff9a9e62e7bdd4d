"""Snapshots, their analysis and their motion."""

import dataclasses
import pickle
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from conftest import Reduced

import triskele
from triskele import nbody
from triskele.nbody import Simulation, Snapshot


def test_a_snapshot_from_arrays_is_read_by_h5py_and_comes_back() -> None:
    random = np.random.default_rng(1)
    positions, velocities = random.random((2, 10, 3))
    ids, softening = random.permutation(10) + 2**40, [0.5] * 4 + [0.25] * 6
    units = {"length": "kpc", "mass": "1e10 Msun", "velocity": "km/s"}
    snapshot = Snapshot(positions, velocities, 2.5, softening, ids=ids, types=[1] * 4 + [4] * 6, time=3, units=units)
    assert snapshot.positions is positions or np.shares_memory(snapshot.positions, positions)
    assert snapshot.write("stars.hdf5") == [Path("stars.hdf5")]
    with h5py.File("stars.hdf5") as file:
        np.testing.assert_array_equal(file["PartType4/Coordinates"], positions[4:])
        np.testing.assert_array_equal(file["PartType1/ParticleIDs"], ids[:4])
    again = pickle.loads(pickle.dumps(Snapshot.read("stars.hdf5")))
    for name in ("positions", "velocities", "masses", "softening", "ids", "types", "time"):
        np.testing.assert_array_equal(getattr(again, name), getattr(snapshot, name))
    assert again.units["G"] == pytest.approx(43018.7, rel=1e-5)


def test_a_cosmological_snapshot_keeps_its_header_through_python(reduced: Reduced) -> None:
    run = reduced("cosmological-box")
    snapshot = run.snapshot(1)
    assert snapshot.cosmology is not None
    assert (snapshot.cosmology["h"], snapshot.time) == pytest.approx((0.678, 1 / 3))
    snapshot.write("again.hdf5")
    with h5py.File(run.folder / "snapshot_001.hdf5") as first, h5py.File("again.hdf5") as second:
        np.testing.assert_allclose(second["PartType1/Velocities"], first["PartType1/Velocities"], rtol=1e-14)
        for group in ("Header", "Parameters"):
            assert set(second[group].attrs) == set(first[group].attrs)
            for name, value in first[group].attrs.items():
                assert second[group].attrs[name] == pytest.approx(value, rel=1e-12), name


def test_what_a_tipsy_file_leaves_out_can_be_given(data: Path) -> None:
    told = {"omega_lambda": 0.7, "h": 0.7}
    box = Snapshot.read(data / "nbody/cube300.tbin", units={"length": "210 Mpc/h"}, cosmology=told)
    assert box.cosmology is not None
    assert (len(box), box.box_size, box.cosmology["omega_matter"]) == pytest.approx((48**3, 1, 0.3), rel=1e-4)
    box.write("box.hdf5")
    assert Snapshot.read("box.hdf5").box_size == pytest.approx(210_000)


def test_the_power_of_a_plane_wave_is_in_its_band() -> None:
    side = (np.arange(32) + 0.5) / 32
    positions = 10 * np.stack(np.meshgrid(side, side, side), axis=-1).reshape(-1, 3)
    masses = 1 + 0.1 * np.cos(2 * np.pi * 3 * positions[:, 1] / 10)
    power = nbody.power(Snapshot(positions, masses=masses, box_size=10), mesh=32)
    expected = np.where(power.n == 3, 2 * 10**3 * 0.05**2, 0)
    np.testing.assert_allclose(power.power * power.modes, expected, atol=1e-2)


def test_halos_are_the_clumps_that_were_planted() -> None:
    random = np.random.default_rng(2)
    centres, sizes = np.array([[1, 1, 1], [5, 5, 9.99], [8, 2, 4]]), [30, 200, 5]
    positions = np.repeat(centres, sizes, axis=0) + random.normal(0, 0.01, (sum(sizes), 3))
    halos = nbody.halos(Snapshot(positions % 10, masses=2, box_size=10), linking_distance=0.1)
    assert [members.tolist() for members in halos.members] == [list(range(30, 230)), list(range(30))]
    assert (len(halos), halos.masses.tolist()) == (2, [400, 60])
    np.testing.assert_allclose(halos.centres_of_mass, [positions[30:230].mean(axis=0), positions[:30].mean(axis=0)])
    assert nbody.halos(Snapshot(centres), linking_distance=0.1).members == []


def test_a_plummer_sphere_has_its_profile_and_its_image() -> None:
    sphere = nbody.sphere("plummer", 50_000, mass=2)
    profile = nbody.profile(sphere, centre=np.zeros(3), inner_radius=0.5, outer_radius=10)
    radii = profile.outer_radius
    np.testing.assert_allclose(profile.enclosed_mass, 2 * radii**3 / (1 + radii**2) ** 1.5, rtol=0.05)
    sphere.positions += [1, -2, 0]
    image = nbody.image(sphere, centre=(0, 0, 0), width=8, pixels=16)
    x, y = np.meshgrid(*[np.linspace(-3.75, 3.75, 16)] * 2)
    exact = 2 / np.pi / (1 + (x - 1) ** 2 + (y + 2) ** 2) ** 2
    assert np.abs(image.surface_density - exact).max() < 0.15 * exact.max()


def test_a_binary_goes_round_in_keplers_time() -> None:
    binary = Snapshot([[0.5, 0, 0], [-0.5, 0, 0]], [[0, 1, 0], [0, -1, 0]], 1, 0, units={"G": 2})
    simulation = Simulation(binary, time={"accuracy": 1e-4})
    simulation.step(np.pi / 2)
    assert (simulation.steps, simulation.totals["kinetic"]) == pytest.approx((1, 1), rel=1e-4)
    simulation.advance(np.pi / 2)
    assert simulation.time == np.pi / 2 and abs(simulation.energy_error) < 1e-6
    np.testing.assert_allclose(simulation.snapshot().positions, binary.positions[::-1], atol=1e-3)
    with pytest.raises(triskele.InputError, match="cannot go from"):
        simulation.advance(1)


@pytest.mark.parametrize("name", ["plummer", "cosmological-box"])
def test_stepping_gives_what_the_run_gave(name: str, reduced: Reduced) -> None:
    run = reduced(name)
    particles = nbody.initial_conditions(run.settings)
    tables = {"gravity": run.settings["gravity"], "time": {"accuracy": run.settings["time"]["accuracy"]}}
    for simulation in (Simulation(run.folder / "run.toml"), Simulation(particles, **tables)):
        for stop in run.summary["output_times"]:
            simulation.advance(stop)
        assert simulation.steps == run.summary["steps"]
        assert simulation.totals["kinetic"] == pytest.approx(run.summary["final"]["kinetic"], rel=1e-9)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"types": [2, 1]}, "order of their types"),
        ({"ids": [1, -1]}, "`ids`"),
        ({"ids": [1, 2, 3]}, "as many"),
        ({"velocities": [[0, 0, np.inf]] * 2}, "velocity 0"),
        ({"masses": [1, -1]}, "mass 1"),
        ({"softening": -0.5}, "softening length"),
        ({"softening": np.nan}, "no softening"),
        ({"units": {"length": "furlong"}}, "unknown unit"),
        ({"cosmology": {"omega_matter": 0.3}}, "box_size"),
        ({"cosmology": {"omega_matter": 0.3}, "box_size": 2, "time": 0.1}, "amount to"),
    ],
)
def test_a_flawed_snapshot_is_refused(changes: dict[str, Any], cause: str) -> None:
    with pytest.raises(triskele.InputError, match=cause):
        Simulation(dataclasses.replace(Snapshot([[0, 0, 0], [1, 0, 0]], softening=0.1), **changes))
