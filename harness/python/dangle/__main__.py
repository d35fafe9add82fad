"""Starts the native `dangle` command with this interpreter as its own."""

import os
import sys
from pathlib import Path

COMMAND = Path(__file__).parent / "native" / "dangle"


def main() -> None:
    os.execve(COMMAND, ["dangle", *sys.argv[1:]], {**os.environ, "DANGLE_PYTHON": sys.executable})


if __name__ == "__main__":
    main()
