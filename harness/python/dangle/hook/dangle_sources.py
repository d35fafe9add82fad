"""Sees each of the user's own files as it is loaded, and may have it compiled differently."""

from __future__ import annotations

import ast
import builtins
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable

    from dangle.hook.dangle_notes import add_to_note, leave_note, setting
    from dangle.hook.dangle_release import SWITCH, release_early
else:
    from dangle_notes import add_to_note, leave_note, setting
    from dangle_release import SWITCH, release_early

NOT_THE_USERS = (os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(__file__)))


def is_the_users(name: str, path: str) -> bool:
    """A binding's own Python is not, though its tests are, wherever they are installed."""
    if (
        path.startswith(tuple(folder + os.sep for folder in NOT_THE_USERS))
        and "-packages" not in path
    ):
        return False
    if any(word.startswith("test_") or word == "tests" for word in name.split(".")):
        return True
    top = setting("PACKAGE").partition(".")[0]
    return f"-packages{os.sep}" not in path and name.partition(".")[0] != top


def allow_releases(are_allowed: bool) -> None:
    setattr(builtins, SWITCH, are_allowed)


class MainFinder:
    """Python compiles its script by itself, unless a path hook claims it as it would a zip file."""

    def __init__(self, script: str) -> None:
        self.script = script

    def claim(self, path: str) -> MainFinder:
        if os.path.abspath(path) != self.script:
            raise ImportError
        sys.path_hooks.remove(self.claim)
        return self

    def find_spec(self, name: str, target: Any = None) -> ModuleSpec | None:
        if name != "__main__":
            return None
        sys.path_importer_cache.pop(sys.path[0], None)
        is_safe = getattr(sys.flags, "safe_path", False)
        sys.path[:1] = [] if is_safe else [os.path.dirname(os.path.realpath(self.script))]
        return ModuleSpec(name, SourceFileLoader(name, self.script), origin=self.script)


def _compile(source: bytes, path: str, name: str, is_main: bool) -> CodeType:
    tree = release_early(ast.parse(source, path), is_main)
    add_to_note("released-files", path)
    if name == "__main__":
        copy = release_early(ast.parse(source, path), True, is_switched=False)
        leave_note("released.py", ast.unparse(copy) + "\n")
        # As for any script, so that multiprocessing finds it by its path.
        at = sum(getattr(each, "module", "") == "__future__" for each in tree.body)
        at += ast.get_docstring(tree) is not None
        tree.body[at:at] = ast.parse("__spec__ = __package__ = None").body
    return compile(tree, path, "exec", dont_inherit=True)


def follow(on_load: Callable[[str, str], None]) -> None:
    """Calls on_load(name, path); the name of what runs as the program is __main__."""
    get_code, releases = SourceFileLoader.get_code, bool(setting("RELEASE"))

    def get_users_code(loader: Any, name: str) -> CodeType | None:
        if not is_the_users(name, loader.path):
            return get_code(loader, name)
        is_main = sys._getframe(1).f_globals.get("__name__") == "runpy"
        on_load("__main__" if is_main else name, loader.path)
        if not releases:
            return get_code(loader, name)
        try:
            return _compile(loader.get_data(loader.path), loader.path, name, is_main)
        except RecursionError:
            return get_code(loader, name)

    SourceFileLoader.get_code = get_users_code  # type: ignore[method-assign,assignment]
    allow_releases(releases)
    script = os.path.abspath(sys.argv[0])
    if script.endswith(".py") and os.path.isfile(script) and is_the_users("__main__", script):
        if releases:
            sys.path_hooks.insert(0, MainFinder(script).claim)
        else:
            on_load("__main__", script)
