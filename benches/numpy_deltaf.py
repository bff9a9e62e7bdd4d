"""The 3D reduction in plain NumPy, as an independent check of the δf solver and as a peer to time it against.

No public code solves this problem. This one shares no choices with Triskele's: it uses one Gauss-Legendre grid for all
pairs, the three tensor components of the shear, a QR factorisation for the basis, and least squares for the zero modes.
"""

import argparse
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from comparison import report, triskele
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import NDArray

Array = NDArray[np.float64]
HBAR_C = 0.1973269804


@dataclass
class Gas:
    """Masses in units of T, degeneracies, the sign a of the statistics, and cross sections in 1/T²."""

    masses: Array
    degeneracies: Array
    signs: Array
    cross_sections: Array


def gauss(points: int, end: float) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights from 0 to `end`."""
    x, w = np.polynomial.legendre.leggauss(points)
    return (x + 1) * end / 2, w * end / 2


def raw_basis(p2: Array, mass: float, functions: int, shear: bool) -> Array:
    """Chebyshev polynomials of ln(1 + (E − m)/(m + 1)), times p²/E or 1/E."""
    energy = np.sqrt(p2 + mass**2)
    x = np.log1p(p2 / (energy + mass) / (mass + 1)) / np.log1p(30 / (mass + 1))
    return np.asarray(chebvander(2 * x - 1, functions - 1) * ((p2 if shear else 1) / energy)[..., None])


def collision_matrix(gas: Gas, functions: int, points: int, shear: bool) -> Array:
    """A in the raw basis, as a sum of covariances over the direction in each pair's frame."""
    count, cut = len(gas.masses), 50 + 5 * functions
    matrix = np.zeros((count * functions,) * 2)
    root, d_root = (a[:, None, None] for a in gauss(points, np.sqrt(cut)))
    share, d_share = (a[None, :, None] for a in gauss(points, 1))
    angle, d_angle = gauss(points, np.pi)
    c, d_c = np.cos(angle), np.sin(angle) * d_angle / 2
    for i in range(count):
        for j in range(i + 1):
            m1, m2 = gas.masses[i], gas.masses[j]
            mass = m1 + m2 + root**2
            k = np.sqrt(root**2 * (mass + m1 + m2) * (mass**2 - (m1 - m2) ** 2)) / (2 * mass)
            last = np.arccosh(1 + (cut - root**2) / mass)
            y = share * last
            rate = np.exp(-mass * np.cosh(y)) * mass**3 * k**2 * np.sinh(y) ** 2 * 2 * root * d_root * d_share * last
            rate *= (
                gas.degeneracies[i] * gas.degeneracies[j] * gas.cross_sections[i, j] / (4 * np.pi**4 * (1 + (i == j)))
            )
            weight, parts = d_c * np.ones_like(rate), []
            for n, side in ((i, 1), (j, -1)):
                along = np.hypot(k, gas.masses[n]) * np.sinh(y) + side * k * c * np.cosh(y)
                across = side * k * np.sin(angle)
                p2 = along**2 + across**2
                if gas.signs[n]:
                    weight = weight / (1 - gas.signs[n] * np.exp(-np.sqrt(p2 + gas.masses[n] ** 2)))
                b = raw_basis(p2, gas.masses[n], functions, shear)
                tensor = [along**2 - across**2 / 2, np.sqrt(3) * along * across, np.sqrt(3) / 2 * across**2]
                parts.append([b * (t / p2)[..., None] for t in tensor] if shear else [b])
            total = weight.sum(axis=2, keepdims=True)
            rows = np.concatenate([np.arange(functions) + n * functions for n in (i, j)])
            for h, both in enumerate(zip(*parts, strict=True)):
                phi = np.concatenate(both, axis=-1)
                if h == 0:
                    phi -= np.einsum("abc,abck->abk", weight / total, phi)[:, :, None]
                phi = (phi * np.sqrt(rate * total * weight)[..., None]).reshape(-1, 2 * functions)
                np.add.at(matrix, np.ix_(rows, rows), phi.T @ phi)
    return matrix


def viscosity(gas: Gas, functions: int, points: int, shear: bool) -> float:
    """η or ζ in units of T³."""
    count = len(gas.masses)
    root, d_root = gauss(400, 16)
    p, masses = root**2, gas.masses[:, None]
    energy = np.hypot(p, masses)
    f = 1 / (np.exp(energy) - gas.signs[:, None])
    measure = np.sqrt(gas.degeneracies[:, None] * f * (1 + gas.signs[:, None] * f) * p**2 * root * d_root / np.pi**2)
    # Columns hold functions times the root of the measure, so that integrals are dot products.
    basis, change = np.zeros((count, len(p), count * functions)), np.zeros((count * functions,) * 2)
    for n in range(count):
        own = slice(n * functions, (n + 1) * functions)
        basis[n, :, own], triangle = np.linalg.qr(
            raw_basis(p**2, gas.masses[n], functions, shear) * measure[n, :, None]
        )
        change[own, own] = np.linalg.inv(triangle)
    columns = basis.reshape(-1, count * functions)
    matrix = change.T @ collision_matrix(gas, functions, points, shear) @ change
    source = (p**2 / energy * measure).ravel()
    if not shear:
        numbers = [(measure * (np.arange(count) == n)[:, None]).ravel() for n in range(count)]
        modes = np.linalg.qr(np.stack([*numbers, (energy * measure).ravel()], axis=1))[0]
        source = (source - modes @ (modes.T @ source)) / 3
        matrix += np.diag(matrix).mean() * (columns.T @ modes) @ (modes.T @ columns)
    overlaps = columns.T @ source
    return float(overlaps @ np.linalg.solve(matrix, overlaps)) / (15 if shear else 1)


def hadron_gas(path: Path, temperature: float, millibarns: float) -> Gas:
    """The hadrons of a pdg-*.dat list with their antibaryons, merged by mass, with Boltzmann statistics."""
    states: dict[float, float] = {}
    for fields in map(str.split, path.read_text().splitlines()):
        if len(fields) == 12 and (mass := float(fields[2])) > 0:
            states[mass] = states.get(mass, 0) + float(fields[4]) * (1 + abs(int(fields[5])))
    sigma = np.full((len(states),) * 2, 0.1 * millibarns * (temperature / HBAR_C) ** 2)
    return Gas(np.array(list(states)) / temperature, np.array(list(states.values())), np.zeros(len(states)), sigma)


def triskele_run(gas_table: str, tolerance: float) -> dict[str, float]:
    """The summary of a run of this gas, with its time."""
    with tempfile.TemporaryDirectory() as folder:
        run_file = Path(folder) / "gas.toml"
        run_file.write_text(f'problem = "deltaf"\n[solver]\ntolerance = {tolerance}\n[gas]\n{gas_table}')
        summary = triskele("run", run_file, "--out", Path(folder) / "out")
    return {"eta": summary["eta"], "zeta": summary["zeta"], "seconds": summary["timings"]["total"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hadrons", type=Path, nargs="?", help="a pdg-*.dat list to time at T = 0.15 GeV and 30 mb")
    hadrons = parser.parse_args().hadrons

    sigma = np.array([[3.0, 5.0], [5.0, 2.0]]) * (0.165 / HBAR_C) ** 2
    for statistics, signs in (("boltzmann", [0.0, 0.0]), ("quantum", [1.0, -1.0])):
        gas = Gas(np.array([0.14, 0.94]) / 0.165, np.array([3.0, 4.0]), np.array(signs), sigma)
        ours = triskele_run(
            f'temperature = 0.165\nstatistics = "{statistics}"\ncross_section = [[30, 50], [50, 20]]\nspecies = ['
            '{name = "pion", mass = 0.14, degeneracy = 3, kind = "boson"},'
            '{name = "nucleon", mass = 0.94, degeneracy = 4, kind = "fermion"}]',
            1e-11,
        )
        for name in ("eta", "zeta"):
            theirs = viscosity(gas, 18, 64, name == "eta") * (0.165 / HBAR_C) ** 3
            print(f"pions and nucleons, {statistics:<9} {name:<4}  NumPy {theirs:.11e}   Triskele {ours[name]:.11e}")
            assert abs(theirs / ours[name] - 1) < 1e-9
    if hadrons is None:
        return

    gas = hadron_gas(hadrons, 0.15, 30)
    ours = triskele_run(
        f"temperature = 0.15\nstatistics = 'boltzmann'\ncross_section = 30\nhadrons = '{hadrons.resolve()}'", 1e-8
    )
    start = time.perf_counter()
    # The smallest bases and grids that give eight digits.
    for name, functions, points in (("eta", 8, 24), ("zeta", 10, 28)):
        theirs = viscosity(gas, functions, points, name == "eta") * (0.15 / HBAR_C) ** 3
        seconds = time.perf_counter() - start
        print(
            f"{len(gas.masses)} masses, {name:<4}  NumPy {theirs:.10e} by {seconds:.1f} s   Triskele {ours[name]:.10e}"
        )
    report("shear and bulk to eight digits", "NumPy", time.perf_counter() - start, ours["seconds"], "s")


if __name__ == "__main__":
    main()
