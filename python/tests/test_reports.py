"""Reports in a real browser, wide and narrow. Chromium must be on the path."""

import re
import shutil
from collections.abc import Iterator

import numpy as np
import pytest
from conftest import Reduced
from playwright.sync_api import Browser, Page, sync_playwright

import triskele

N_BODY = ["Projected density at", "Energy"]
HOLES = ["Orbits", "Lapse at", "Hamiltonian constraint"]
FIGURES = {
    "plummer": N_BODY,
    "merger": [*N_BODY, "Density profile"],
    "stream": N_BODY,
    "cosmological-box": [*N_BODY, "Power spectrum", "Mass function"],
    "gauge-wave": ["The wave along the x axis", "Hamiltonian constraint"],
    "head-on": [*HOLES, "Horizon masses"],
    "binary": HOLES,
    "pions-and-nucleons": ["Shear correction against Grad's", "Bulk correction"],
    "viscosity-scan": ["Shear viscosity", "Bulk viscosity"],
    "elliptic-flow": ["Spectra", "Elliptic flow", "Shear correction against Grad's"],
    "blast-wave-events": ["Sampled hadrons"],
}

SOUND = """async () => {
    for (const image of document.querySelectorAll("svg image")) {
        await Object.assign(new Image(), { src: image.getAttribute("href") }).decode();
    }
    const inside = (label) => {
        const [own, frame] = [label, label.closest("svg")].map((one) => one.getBoundingClientRect());
        const beyond = [frame.left - own.left, own.right - frame.right, frame.top - own.top, own.bottom - frame.bottom];
        return Math.max(...beyond) < 2;
    };
    const cut = [...document.querySelectorAll("svg text")].filter((label) => !inside(label));
    return { overflow: document.documentElement.scrollWidth > innerWidth, cut: cut.map((label) => label.textContent) };
}"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that must load nothing but itself, and raise no error."""
    faults: list[object] = []
    with browser.new_page() as page:
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: None if request.is_navigation_request() else faults.append(request.url))
        yield page
    assert not faults


def look(page: Page, run: triskele.Result, figures: list[str]) -> None:
    page.goto((run.folder / "report.html").as_uri())
    titles = page.locator("figure h3").all_inner_texts()
    assert [figure for figure in figures if not any(title.startswith(figure) for title in titles)] == []
    assert not re.search(r"\b(NaN|inf|null)\b", "\n".join(page.locator("figure, table").all_inner_texts()))
    for width in (1400, 340):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(SOUND) == {"overflow": False, "cut": []}


@pytest.mark.parametrize("name", triskele.examples())
def test_each_example_has_its_pictures_and_tables(name: str, reduced: Reduced, page: Page) -> None:
    look(page, reduced(name), FIGURES.get(name, []))
    assert page.locator("figure").count() > 0
    assert {"Results", "Accuracy", "Where the time went", "Settings"} <= set(page.locator("h2").all_inner_texts())


def test_a_merger_shows_its_waves(collision: triskele.Result, page: Page) -> None:
    look(page, collision, [*HOLES, "Horizon masses", "Strain", "Waveform", "Modes"])


def points(page: Page, title: str) -> list[list[int]]:
    """The pixels of the last curve in a figure."""
    curve = page.locator("figure", has_text=title).locator("polyline[stroke-width='2']").last
    return [[int(x) for x in point.split(",")] for point in (curve.get_attribute("points") or "").split()]


@pytest.mark.parametrize("format", ["hdf5", "gadget", "tipsy"])
def test_a_box_that_asks_for_no_analysis_has_the_pictures_of_one_that_does(
    format: str, reduced: Reduced, page: Page
) -> None:
    asked = reduced("cosmological-box")
    look(page, asked, [])
    expected = points(page, "Mass function")
    plain = triskele.run(asked.settings | {"analysis": None}, output={"format": format})
    look(page, plain, FIGURES["cosmological-box"])
    assert page.locator("svg image").count() == len(plain.summary["output_times"])
    if format == "hdf5":
        np.testing.assert_allclose(points(page, "Mass function"), expected, atol=30)
        assert "x (Mpc/h)" in (page.locator("svg").first.text_content() or "")


def test_a_large_snapshot_is_thinned_to_the_same_density(page: Page) -> None:
    sphere = {"problem": "nbody", "initial": {"model": "plummer", "count": 1_000_000}, "time": {"end": 0}}
    look(page, triskele.run(sphere, gravity={"softening": 0.01, "tolerance": 0.1}), N_BODY)
    brightest = float(page.locator(".bar").inner_text().split()[-1])
    assert brightest == pytest.approx(1 / np.pi, rel=0.25)


def test_a_users_text_stays_text_in_the_report_of_an_unfinished_run(page: Page) -> None:
    name = "<img src=x onerror=console.log(1)> & </pre>"
    run = triskele.run(triskele.example("pions-and-nucleons"), "<i>" + "a" * 80, gas={"species": {0: {"name": name}}})
    (run.folder / "summary.json").unlink()
    run.report()
    look(page, run, FIGURES["pions-and-nucleons"])
    assert page.locator(".key").first.inner_text() == name and page.locator("h1").inner_text() == run.folder.name
