"""N-body gravity, numerical relativity and viscous corrections, on CPUs and GPUs.

`run` does any run from a file or a dict. `nbody`, `relativity`, `deltaf` and `cubature` work on arrays. Settings have
the names of a run file's keys everywhere. Notes, such as the units that were assumed, go to the logger "triskele".
"""

import importlib
from typing import TYPE_CHECKING

from triskele._core import VERSION, InputError, RunError, Stopped
from triskele._runs import Result, check, devices, example, examples, resume, run, set_threads

if TYPE_CHECKING:
    from triskele import cubature, deltaf, nbody, relativity
else:

    def __getattr__(name: str) -> object:
        # These import NumPy, which would take most of a short command's time.
        if name in ("cubature", "deltaf", "nbody", "relativity"):
            return importlib.import_module(f"triskele.{name}")
        raise AttributeError(f"module 'triskele' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__version__ = VERSION
__all__ = [
    "InputError",
    "Result",
    "RunError",
    "Stopped",
    "check",
    "cubature",
    "deltaf",
    "devices",
    "example",
    "examples",
    "nbody",
    "relativity",
    "resume",
    "run",
    "set_threads",
]
