"""The `triskele` command."""

import signal
import sys

from triskele import _core


def main() -> int:
    """Does what the command line asks, and returns the exit status."""
    # The command catches Ctrl-C itself, once it has something to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(["triskele", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
