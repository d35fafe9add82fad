"""Starts dangle's hook in any interpreter that has this folder on its module path.

Then it runs the sitecustomize module that it hides, if there is one.
"""

import os
import sys


def _start() -> None:
    folder = os.path.dirname(__file__)
    if sys.version_info >= (3, 9) and "DANGLE_REPORTS" in os.environ:
        __import__("dangle_hook").install()
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    sys.path_importer_cache.pop(folder, None)
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


_start()
