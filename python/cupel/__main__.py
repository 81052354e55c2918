"""The `cupel` command, which is the program inside this package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("_bundle") / "bin/cupel"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the program inherits.
    os.execv(program, ["cupel", *sys.argv[1:]])


if __name__ == "__main__":
    main()
