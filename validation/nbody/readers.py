"""Checks that h5py, yt and pynbody read Triskele's snapshots and catalogues with the right numbers and units, and that
Triskele reads what h5py writes. It needs the files in the folder that `TRISKELE_DATA` names.
"""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pynbody
import yt
from command import DATA, triskele
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

Array = NDArray[Any]

GALAXY = DATA / "galaxy_littleendian.dat"
COUNT = 60_000

# The box of `check_box`: its h, its side in Mpc/h, and its scale factor.
H, SIDE, A = 0.7, 210.0, 0.5
# The critical density today, in Msun/Mpc³ over h².
CRITICAL = 2.77537e11


def check_galaxy(folder: Path, unit: str, kpc: float) -> None:
    """Writes the galaxy with its lengths taken to be in `unit`, which is `kpc` kpc, and reads the disc back."""
    path = str(folder / f"galaxy_{unit}.hdf5")
    triskele("nbody", "convert", GALAXY, "--length-unit", unit, "--out", path)

    words = np.fromfile(GALAXY, "<f4")
    positions = words[67 : 67 + 3 * COUNT].reshape(-1, 3)[40_000:].astype(float) * kpc
    velocities = words[69 + 3 * COUNT : 69 + 6 * COUNT].reshape(-1, 3)[40_000:]
    mass = 1e10 * np.fromfile(GALAXY, "<f8", count=6, offset=28)[2]

    disc = yt.load(path, bounding_box=[[-300 * kpc, 300 * kpc]] * 3).all_data()
    order = np.argsort(disc["PartType2", "ParticleIDs"].d)
    assert_allclose(disc["PartType2", "Coordinates"].to("kpc").d[order], positions, rtol=1e-6)
    assert_allclose(disc["PartType2", "Velocities"].to("km/s").d[order], velocities, rtol=1e-6)
    assert_allclose(disc["PartType2", "Masses"].to("Msun").d, mass, rtol=1e-3)

    snapshot = pynbody.load(path)
    assert len(snapshot) == COUNT
    order = np.argsort(snapshot["iord"])[40_000:]
    assert_allclose(snapshot["pos"].in_units("kpc")[order], positions, rtol=1e-5)
    assert_allclose(snapshot["vel"].in_units("km s^-1")[order], velocities, rtol=1e-5)
    assert_allclose(snapshot["mass"].in_units("Msol")[order], mass, rtol=1e-3)


class Box:
    """PKDGRAV3's box, relabelled as being at the scale factor `A`, in physical Mpc, km/s and Msun."""

    def __init__(self, folder: Path) -> None:
        contents = (DATA / "cube300_z0_pkdgrav3.tipsy").read_bytes()
        self.path = folder / "box.std"
        self.path.write_bytes(np.array(A, ">f8").tobytes() + contents[8:])
        records = np.frombuffer(contents[32:], ">f4").reshape(-1, 9).astype(float)
        self.side = A * SIDE / H
        self.positions = records[:, 1:4] % 1 * self.side
        self.velocities = A * records[:, 4:7] * 100 * SIDE / np.sqrt(8 * np.pi / 3)
        self.mass = records[0, 0] * CRITICAL * SIDE**3 / H

    def check(self, ids: Array, positions: Array, velocities: Array, masses: Array) -> None:
        """Compares all particles."""
        order = np.argsort(ids)
        assert_array_equal(np.asarray(ids)[order], np.arange(len(self.positions)))
        assert_allclose(np.asarray(positions)[order], self.positions, atol=2e-3)
        assert_allclose(np.asarray(velocities)[order], self.velocities, rtol=1e-5)
        assert_allclose(masses, self.mass, rtol=1e-3)

    def check_yt(self, path: Path, kind: str) -> None:
        """Reads a snapshot with yt."""
        snapshot = yt.load(str(path))
        assert_allclose(snapshot.domain_width.to("Mpc").d, self.side, rtol=1e-5)
        assert_allclose([snapshot.current_redshift, snapshot.hubble_constant], [1 / A - 1, H], rtol=1e-6)
        data = snapshot.all_data()
        fields = [("particle_position", "Mpc"), ("particle_velocity", "km/s"), ("particle_mass", "Msun")]
        self.check(data[kind, "particle_index"].d, *(data[kind, name].to(unit).d for name, unit in fields))

    def check_pynbody(self, path: Path) -> "pynbody.snapshot.SimSnap":
        """Reads a snapshot with pynbody, and returns it."""
        snapshot = pynbody.load(str(path))
        assert_allclose(snapshot.properties["boxsize"].in_units("Mpc", a=A, h=H), self.side, rtol=1e-5)
        fields = [("pos", "Mpc"), ("vel", "km s^-1"), ("mass", "Msol")]
        self.check(snapshot["iord"], *(snapshot[name].in_units(unit) for name, unit in fields))
        return snapshot

    def check_halo(
        self, members: Array, position: Array, velocity: Array, mass: float, m200: float, r200: float
    ) -> None:
        """Compares the largest halo, given the IDs of its members."""
        assert len(members) == 387
        assert_allclose(mass, 387 * self.mass, rtol=1e-3)
        assert_allclose(velocity, self.velocities[members].mean(axis=0), rtol=1e-5)
        distances = np.linalg.norm((self.positions - position + self.side / 2) % self.side - self.side / 2, axis=1)
        assert distances[members].min() < 2e-3
        assert_allclose(m200, np.sum(distances < r200) * self.mass, rtol=1e-2)
        assert_allclose(m200, 200 * CRITICAL * H**2 * (0.3 / A**3 + 0.7) * 4 / 3 * np.pi * r200**3, rtol=1e-3)


def check_box(folder: Path) -> None:
    """Writes an expanding box and its halos in one file and in several, and in the older formats."""
    box, run_file = Box(folder), folder / "box.toml"
    run_file.write_text(
        f"problem = 'nbody'\ninitial.file = 'box.std'\nunits.length = '{SIDE} Mpc/h'\ntime.end = {A}\n"
        f"cosmology = {{ omega_matter = 0.3, h = {H} }}\n[analysis.halos]"
    )
    for files, yt_name, pynbody_name in [(1, ".hdf5", ".hdf5"), (3, ".0.hdf5", "")]:
        out = folder / f"files{files}"
        triskele("run", run_file, "--set", f"output.files={files}", "--out", out)
        box.check_yt(out / f"snapshot_000{yt_name}", "PartType1")

        halos = box.check_pynbody(out / f"snapshot_000{pynbody_name}").halos()
        assert len(halos) == 307
        known = halos[0].properties
        box.check_halo(
            np.asarray(halos[0]["iord"]),
            np.asarray(known["GroupPos"].in_units("Mpc", a=A, h=H)),
            np.asarray(known["GroupVel"].in_units("km s^-1", a=A, h=H)),
            float(known["GroupMass"].in_units("Msol", h=H)),
            float(known["Group_M_Crit200"].in_units("Msol", h=H)),
            float(known["Group_R_Crit200"].in_units("Mpc", a=A, h=H)),
        )

    catalogue = yt.load(str(out / "fof_subhalo_tab_000.0.hdf5"))
    assert_allclose(catalogue.domain_width.to("Mpc").d, box.side, rtol=1e-5)
    assert len(catalogue.all_data()["Group", "particle_mass"]) == 307
    halo = catalogue.halo("Group", 0)
    box.check_halo(
        halo["Group", "member_ids"].d.astype(int),
        halo.position.to("Mpc").d,
        halo.velocity.to("km/s").d,
        halo.mass.to("Msun").d,
        halo["Group", "Group_M_Crit200"].to("Msun").d[0],
        halo["Group", "Group_R_Crit200"].to("Mpc").d[0],
    )

    for name in ["box.dat", "again.std"]:
        triskele("nbody", "convert", out / "snapshot_000.2.hdf5", "--out", folder / name)
    box.check_yt(folder / "box.dat", "Halo")
    # Format 1 has no units, and pynbody would assume Mpc/h.
    pynbody.config_parser.set("gadget-units", "pos", "kpc a h^-1")
    box.check_pynbody(folder / "box.dat")
    original, again = (pynbody.load(str(path)) for path in [box.path, folder / "again.std"])
    for name in ["x", "vz", "mass", "eps"]:
        assert_allclose(np.sort(again[name]), np.sort(original[name]), atol=1e-7)


def write_swift(folder: Path, box: Box) -> None:
    """Writes the box as SWIFT does: in two compressed files, and a virtual one that joins them."""
    arrays = {
        "Coordinates": box.positions / A,
        "Velocities": box.velocities.astype("f4"),
        "Masses": np.full(len(box.positions), box.mass / 1e10, "f4"),
        "ParticleIDs": np.arange(len(box.positions), dtype="u8"),
    }
    count = len(box.positions)
    for name, part in [("swift.0", slice(0, 1000)), ("swift.1", slice(1000, count)), ("swift", slice(0, count))]:
        with h5py.File(folder / f"{name}.hdf5", "w") as file:
            groups: dict[str, dict[str, Any]] = {
                "Header": {
                    "Code": np.bytes_("SWIFT"),
                    "BoxSize": [SIDE / H] * 3,
                    "Scale-factor": [A],
                    "Time": [0.006],
                    "NumPart_ThisFile": [0, part.stop - part.start, 0, 0, 0, 0, 0],
                    "NumPart_Total": [0, count, 0, 0, 0, 0, 0],
                    "NumFilesPerSnapshot": [1 if name == "swift" else 2],
                    "Virtual": [int(name == "swift")],
                },
                "Units": {
                    "Unit length in cgs (U_L)": [3.08567758e24],
                    "Unit mass in cgs (U_M)": [1.98841e43],
                    "Unit time in cgs (U_t)": [3.08567758e19],
                },
                "Cosmology": {"Cosmological run": [1], "h": [H], "Omega_cdm": [0.3], "Omega_lambda": [0.7]},
                "GravityScheme": {"Comoving DM softening length (Plummer equivalent)  [internal units]": [0.75]},
            }
            for group, attributes in groups.items():
                file.create_group(group).attrs.update(attributes)
            for field, values in arrays.items():
                path = f"PartType1/{field}"
                if name != "swift":
                    digits = 6 if field == "Coordinates" else None
                    file.create_dataset(path, data=values[part], compression="gzip", scaleoffset=digits)
                    continue
                layout = h5py.VirtualLayout(values.shape, values.dtype)
                for number, piece in enumerate([slice(0, 1000), slice(1000, count)]):
                    layout[piece] = h5py.VirtualSource(f"swift.{number}.hdf5", path, values[piece].shape)
                file.create_virtual_dataset(path, layout)


def check_swift(folder: Path) -> None:
    """Converts a SWIFT snapshot, which has no factors of h or a, to one that has."""
    box = Box(folder)
    write_swift(folder, box)
    for name in ["swift.hdf5", "swift.1.hdf5"]:
        info = triskele("nbody", "info", folder / name)
        assert_allclose([info["omega_of_particles"], info["type1"]["softening"]], [0.3, 0.75], rtol=1e-3)
        triskele("nbody", "convert", folder / name, "--out", folder / f"from_{name}".replace(".1", "_1"))
        box.check_pynbody(folder / f"from_{name}".replace(".1", "_1"))


def check_forces(folder: Path) -> None:
    """Sends a compressed snapshot in two files through `nbody forces`, and compares the result with NumPy."""
    random = np.random.default_rng(1)
    positions, masses = random.normal(size=(600, 3)).astype("f4"), random.random(600)
    ids, points = 900 - np.arange(600), random.normal(size=(50, 3))
    for number, part in enumerate(np.split(np.arange(600), [250])):
        with h5py.File(folder / f"in.{number}.hdf5", "w") as file:
            header = {"NumPart_ThisFile": [0, len(part)], "MassTable": [0.0, 0.0], "NumFilesPerSnapshot": 2}
            file.create_group("Header").attrs.update(header)
            arrays = {"Coordinates": positions, "Velocities": positions, "Masses": masses, "ParticleIDs": ids}
            for name, values in arrays.items():
                file.create_dataset(f"PartType1/{name}", data=values[part], compression="gzip", shuffle=True)
    np.savetxt(folder / "points.txt", points)

    options = ["--out", folder / "out.hdf5", "--softening=0", "--G=2", "--tolerance=1e-9"]
    for targets, target_ids, more in [
        (positions, ids, []),
        (points, 1 + np.arange(50), ["--at", folder / "points.txt"]),
    ]:
        triskele("nbody", "forces", folder / "in.1.hdf5", *options, *more)
        separations = positions.astype(float)[None] - targets[:, None]
        distances = np.linalg.norm(separations, axis=2)
        inverse = 1 / np.where(distances > 0, distances, np.inf)
        with h5py.File(folder / "out.hdf5") as file:
            assert_array_equal(file["PartType1/ParticleIDs"], target_ids)
            assert_allclose(file["PartType1/Potential"], -2 * inverse @ masses, rtol=1e-9)
            expected = 2 * np.einsum("ij,ijk->ik", masses * inverse**3, separations)
            assert_allclose(file["PartType1/Acceleration"], expected, atol=1e-6)


def main() -> None:
    yt.set_log_level("error")
    yt.config.ytcfg["yt", "suppress_stream_logging"] = True
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        check_galaxy(folder, "kpc", 1)
        check_galaxy(folder, "Mpc", 1000)
        check_forces(folder)
        check_swift(folder)
        check_box(folder)
    print("h5py, yt and pynbody agree")


if __name__ == "__main__":
    main()
