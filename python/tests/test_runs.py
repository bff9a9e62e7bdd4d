"""Whole runs, and living among Python's threads, signals and processes."""

import json
import multiprocessing
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import Reduced

import triskele
from triskele import deltaf, nbody, relativity

CLUSTER: dict[str, Any] = {
    "problem": "nbody",
    "initial": {"model": "plummer", "count": 500},
    "gravity": {"softening": 0.05},
    "time": {"end": 1, "step": 0.125},
}


def command(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["triskele", *words], capture_output=True, text=True)


def test_a_dict_a_file_and_the_command_give_the_same_run() -> None:
    settings = CLUSTER | {"output": {"times": np.array([0.5], "f4"), "interval": None}}
    first = triskele.run(settings, "first")
    second = triskele.run(Path("first/run.toml"))
    printed = json.loads(command("run", "first/run.toml", "--out", "third", "--json").stdout)
    assert first.summary["final"] == second.summary["final"] == printed["final"]
    assert second.folder == Path("runs/run").absolute() and (second.folder / "report.html").exists()
    energy = np.genfromtxt("third/energy.csv", delimiter=",", names=True)
    np.testing.assert_array_equal(first.table("energy")["kinetic"], energy["kinetic"])
    assert [first.snapshot(number).time for number in (0, 1, -1)] == [0, 0.5, 1]


def test_keywords_override_keys_and_leave_the_others() -> None:
    run = triskele.run(triskele.example("pions-and-nucleons"), gas={"species": {1: {"name": 'ν, "heavy"'}}})
    assert run.summary["eta"] == pytest.approx(0.31958494, rel=1e-8)
    assert set(run.table("chi.csv")["species"]) == {"pion", 'ν, "heavy"'}


def test_errors_are_ordinary_exceptions_and_leave_nothing() -> None:
    with pytest.raises(ValueError, match="did you mean `tolerance`"):
        triskele.run(CLUSTER, gravity={"tolerence": 1e-4})
    with pytest.raises(triskele.InputError, match="cannot read missing.toml"):
        triskele.check("missing.toml")
    assert not any(Path().iterdir())
    triskele.run(CLUSTER, "out")
    with pytest.raises(triskele.InputError, match="not an empty folder"):
        triskele.run(CLUSTER, "out")
    assert triskele.run(CLUSTER, "out", overwrite=True, time={"end": 0}).summary["steps"] == 0
    with pytest.raises(triskele.InputError, match="use one of energy"):
        triskele.Result("out").table("energies")
    assert (command("run", "missing.toml").returncode, command("--version").returncode) == (2, 0)


def test_notes_are_logged_and_progress_is_passed_on(caplog: pytest.LogCaptureFixture) -> None:
    heard = []
    triskele.run(CLUSTER, progress=lambda done, words: heard.append((done, words)))
    assert "G = 1" in caplog.text and heard[-1][0] == 1 and "t = 1" in heard[-1][1]


def test_a_run_that_has_stopped_is_resumed_to_the_same_result() -> None:
    with pytest.raises(triskele.Stopped, match="time limit"):
        triskele.run(CLUSTER, "cut", time_limit=0)
    assert triskele.Result("cut").summary == {} and "has not finished" in triskele.Result("cut").report().read_text()
    assert triskele.resume("cut").summary["final"] == triskele.run(CLUSTER).summary["final"]
    assert triskele.resume("cut", time={"end": 2}).summary["time"] == 2


@pytest.fixture(autouse=True)
def hears_ctrl_c() -> None:
    """A shell's background jobs start with the signal ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def endless_run() -> None:
    triskele.run(CLUSTER, "endless", time={"end": 1e9})


def endless_wave() -> None:
    relativity.Simulation(triskele.example("gauge-wave")).advance(1e9)


@pytest.mark.parametrize(
    "work",
    [
        endless_run,
        endless_wave,
        lambda: nbody.Simulation(CLUSTER).advance(1e9),
        lambda: nbody.forces(np.random.default_rng(0).random((2_000_000, 3)), 1, method="direct"),
        lambda: deltaf.sample(triskele.example("blast-wave-events"), sample={"events": 1e9, "rapidity": [0, 1e-3]}),
        lambda: triskele.run(triskele.example("viscosity-scan"), scan={"temperature": np.linspace(0.1, 0.2, 30_000)}),
    ],
)
def test_another_thread_runs_meanwhile_and_its_ctrl_c_ends_work_that_would_take_hours(
    work: Callable[[], object],
) -> None:
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        work()
    timer.join()


def test_ctrl_c_leaves_a_checkpoint() -> None:
    def interrupt(done: float, words: str) -> None:
        if Path("endless/energy.csv").read_text().count("\n") > 4:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        triskele.run(CLUSTER, "endless", time={"end": 1e9}, progress=interrupt)
    assert Path("endless/checkpoint").exists()


def test_the_command_stops_at_ctrl_c_with_its_own_status() -> None:
    Path("long.toml").write_text(command("example", "gauge-wave").stdout)
    words = ["triskele", "run", "long.toml", "--set", "time.end=1e4", "--out", "long", "--checkpoint-every", "0s"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        while not Path("long/checkpoint").exists():
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 1 and "triskele resume" in errors and "Traceback" not in errors


def potential_energy(count: int) -> float:
    return float(nbody.forces(nbody.sphere("plummer", count).positions, 1 / count)[1].mean() / 2)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_processes_have_threads_of_their_own() -> None:
    counts = [100, 20_000]
    expected = [potential_energy(count) for count in counts]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(potential_energy, counts).get(timeout=600) == expected
    assert expected[1] == pytest.approx(-3 * np.pi / 32, rel=0.02)


def test_the_number_of_threads_can_be_set(reduced: Reduced) -> None:
    usual = reduced("plummer")
    triskele.set_threads(3)
    try:
        summary = triskele.run(usual.settings).summary
    finally:
        triskele.set_threads(None)
    assert (summary["threads"], summary["final"]) == (3, usual.summary["final"])
    assert summary["device"] in triskele.devices()


def test_the_command_does_not_wait_for_numpy() -> None:
    check = "import sys, triskele.__main__; assert 'numpy' not in sys.modules; triskele.nbody.forces"
    subprocess.run([sys.executable, "-c", check], check=True)
