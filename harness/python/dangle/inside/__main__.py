"""Entry point of the probe and the fork server, run by path so that nothing need be installed."""

import importlib
import importlib.util
import os
import sys


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    if sys.path and os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    # Putting dangle's folder on the path would show the target all of dangle's own environment.
    start = os.path.join(os.path.dirname(here), "__init__.py")
    spec = importlib.util.spec_from_file_location("dangle", start)
    assert spec is not None
    sys.modules["dangle"] = importlib.util.module_from_spec(spec)
    importlib.import_module("dangle.inside." + sys.argv[1]).main(*sys.argv[2:])


if __name__ == "__main__":
    main()
