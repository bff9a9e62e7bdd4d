"""The commands, run files and Python of the README and the manual, at reduced size."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytest

import triskele
from triskele import _core

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]

# What builds, installs or tests the project is `.ci/run`'s own work. Long validations and batch jobs are left out too.
LEFT_OUT = re.compile(
    r"^(\w+=\S+ )*(cargo (?!run --release --)|pip|git|sbatch|srun|\.ci/|(python )?(validation|benches)/)"
)

# Short runs of holes have spheres so near that the waves pass them.
NEAR = ["time.end=21", "time.step=0.3", "waves.radii=[6]", "waves.l_max=2", "output.horizons=false"]

PARAMETERS = """\
InitCondFile galaxy_littleendian.dat
TimeBegin 0
TimeMax 3
ComovingIntegrationOn 0
SofteningHalo 1.0
SofteningDisk 0.4
"""


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language: str) -> list[str]:
    return [str(page.relative_to(TOP)) for page in PAGES if blocks(page, language)]


def reductions(words: list[str]) -> list[str]:
    """The options that make a documented `run` or `check` short."""
    if words[0] not in ("run", "check"):
        return []
    text = Path(next(word for word in words if word.endswith(".toml"))).read_text()
    settings = tomllib.loads(text)
    sets = next((sets.split() for _, _, known, sets in _core.examples() if known.strip() == text.strip()), None)
    if sets is None:
        sets = {"nbody": ["time.end=0.001"], "deltaf": [], "relativity": ["grid.resolution=0.5", "time.end=0"]}[
            settings["problem"]
        ]
    elif "binary" in settings:
        sets += NEAR
    return [word for one in sets for word in ("--set", one)]


@pytest.fixture
def files_of_the_manual(data: Path) -> None:
    """Puts the files that the pages name into the working folder."""
    Path("examples").symlink_to(TOP / "examples")
    for path in (*data.glob("nbody/*"), *data.glob("particlization/hadrons/*"), data / "relativity/amss/input.par"):
        Path(path.name).symlink_to(path)
    shutil.copytree(data / "particlization/surfaces/music_2d", ".", dirs_exist_ok=True)
    Path("box.std").symlink_to("cube300.tbin")
    Path("param.txt").write_text(PARAMETERS)


@pytest.mark.parametrize("page", pages_with("sh"))
def test_the_commands_of_a_page_work_in_their_order(page: str, files_of_the_manual: None) -> None:
    lines = [line for block in blocks(TOP / page, "sh") for line in block.replace("\\\n", " ").splitlines()]
    script = "\n".join(line for line in lines if not LEFT_OUT.match(line)).replace("cargo run --release --", "triskele")
    script = re.sub(r"mpirun( -\S+( \d+)?)* ", "mpirun --oversubscribe -n 2 ", script)
    short = Path("bin/triskele")
    short.parent.mkdir()
    short.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{__file__}" "$@"\n')
    short.chmod(0o755)
    subprocess.run(["bash", "-euxc", f'PATH="$PWD/bin:$PATH"\n{script}'], check=True)


@pytest.mark.parametrize("page", pages_with("toml"))
def test_the_run_files_of_a_page_are_sound(page: str, files_of_the_manual: None) -> None:
    for settings in map(tomllib.loads, blocks(TOP / page, "toml")):
        if "problem" in settings:
            assert triskele.check(settings)["problem"] == settings["problem"]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_of_a_page_runs(page: str) -> None:
    exec("\n".join(blocks(TOP / page, "python")), {})


@cache
def usage(*words: str) -> str:
    return subprocess.run(["triskele", *words, "--help"], capture_output=True, text=True, check=True).stdout


def commands(*words: str) -> Iterator[tuple[str, ...]]:
    """All commands that start with these words."""
    listed = re.findall(
        r"^  (?!help)([a-z]+)", usage(*words).partition("Commands:")[2].partition("\n\n")[0], re.MULTILINE
    )
    yield from (command for word in listed for command in commands(*words, word)) if listed else [words]


def test_each_command_in_the_text_exists_with_its_options() -> None:
    known = {command[:length] for command in commands() for length in (1, 2)}
    for span in {span for page in PAGES for span in re.findall(r"`triskele ([a-z][^`]*)`", page.read_text())}:
        words = tuple(span.split())
        is_group = words[:1] not in set(commands()) and len(words) > 1 and words[1].isalpha()
        command = words[: 1 + is_group]
        assert command in known, span
        assert [option for option in re.findall(r"--[\w-]+", span) if option not in usage(*command)] == [], span


def test_every_command_runs(files_of_the_manual: None, collision: triskele.Result) -> None:
    box = "cube300_z0_pkdgrav3.tipsy --omega-lambda 0.7"
    lines = f"""
        example
        check examples/plummer.toml --set initial.count=500
        run examples/plummer.toml --set initial.count=500 --set time.end=0.1 --out a
        resume a --set time.end=0.2
        report a
        devices --verify --device cpu
        bench relativity/initial
        nbody info {box}
        nbody convert {box} --out box.hdf5
        nbody forces a/snapshot_000.hdf5 --out forces.hdf5
        nbody power box.hdf5
        nbody halos box.hdf5
        nbody profile box.hdf5
        nbody image box.hdf5 --out box_image.png
        nbody import param.txt
        relativity import input.par
        run {collision.folder}/run.toml --set grid.resolution=0.35 --out coarser
        relativity waves coarser
        relativity converge coarser {collision.folder}
        relativity export coarser --format amss
    """
    ran = [tuple(line.split()) for line in lines.strip().splitlines()]
    for words in ran:
        assert json.loads(subprocess.run(["triskele", *words, "--json"], stdout=subprocess.PIPE, check=True).stdout)
    script = "source <(triskele completions bash); COMP_WORDS=(triskele res) COMP_CWORD=1; _triskele triskele res"
    script += "; echo $COMPREPLY"
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout == "resume\n"
    assert set(commands()) - {words[:length] for words in ran for length in (1, 2)} == {("completions",)}


if __name__ == "__main__":
    sys.exit(_core.command(["triskele", *sys.argv[1:], *reductions(sys.argv[1:])]))
