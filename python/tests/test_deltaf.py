"""Viscosities, spectra and events, against known results and the files of runs."""

import numpy as np
import pytest
from conftest import Reduced

import triskele
from triskele import deltaf

HBAR_C = 0.1973269804


def test_a_massless_gas_has_de_groots_viscosity() -> None:
    species = [{"name": "parton", "mass": 0, "degeneracy": 1}]
    gas = {"temperature": 0.2, "statistics": "boltzmann", "cross_section": 10, "species": species}
    found = deltaf.viscosities(gas=gas)
    assert found.eta == pytest.approx(1.2676 * 0.2 / HBAR_C, rel=1e-4) and found.zeta == 0
    assert found.chi_shear.shape == (1, 0)


def test_chi_is_that_of_the_runs_table(reduced: Reduced) -> None:
    run = reduced("pions-and-nucleons")
    table = run.table("chi")
    found = deltaf.viscosities(run.folder / "run.toml", momenta=table["p"][table["species"] == "pion"])
    assert (found.species, found.eta, found.zeta) == (["pion", "nucleon"], run.summary["eta"], run.summary["zeta"])
    np.testing.assert_array_equal(found.chi_shear.ravel(), table["chi_shear"])
    np.testing.assert_array_equal(found.chi_bulk.ravel(), table["chi_bulk"])


def test_chemical_potentials_and_formulas_count(reduced: Reduced) -> None:
    settings = triskele.example("viscosity-scan") | {"scan": None}
    found = deltaf.viscosities(settings, gas={"temperature": 0.12, "chemical_potentials": {"baryon": 0.2}})
    assert found.zeta == reduced("viscosity-scan").table("scan")["zeta"][0]


def test_events_are_those_that_the_run_wrote(reduced: Reduced) -> None:
    run = reduced("blast-wave-events")
    events, written = deltaf.sample(run.settings), np.loadtxt(run.folder / "particles.oscar")
    all_of = events.particles
    np.testing.assert_array_equal(np.c_[all_of.position, all_of.mass, all_of.momentum, all_of.pdg], written[:, :10])
    np.testing.assert_array_equal(all_of.charge, written[:, 11])
    np.testing.assert_array_equal(np.concatenate([np.arange(len(event)) for event in events]), written[:, 10])
    later = deltaf.sample(run.settings, first=2, sample={"events": 1})
    np.testing.assert_array_equal(later[0].momentum, events[-1].momentum)


def test_events_follow_the_spectra() -> None:
    settings = {"gas": {"temperature": 0.15}, "surface": {"blast_wave": {}}, "correction": {"shear": "grad"}}
    pions = deltaf.spectra(settings, spectra={"pdg": [211], "decays": False})[211]
    particles = deltaf.sample(settings, sample={"events": 200, "decays": False}).particles
    pt = np.hypot(*particles.momentum[particles.pdg == 211, 1:3].T)
    assert len(pt) == pytest.approx(200 * pions.dn_dy, abs=4 * len(pt) ** 0.5)
    assert pt.mean() == pytest.approx(pions.mean_pt, abs=4 * pt.std() / len(pt) ** 0.5)
    assert pions.pt.shape == pions.v2.shape == pions.spectrum.shape


def test_what_is_missing_is_named() -> None:
    gas = {"temperature": 0.15}
    with pytest.raises(triskele.InputError, match=r"needs a \[surface\]"):
        deltaf.sample(gas=gas)
    with pytest.raises(triskele.InputError, match="above 0"):
        deltaf.viscosities(gas=gas, momenta=[0, 1])
    with pytest.raises(triskele.InputError, match="one state"):
        deltaf.viscosities(triskele.example("viscosity-scan"))
