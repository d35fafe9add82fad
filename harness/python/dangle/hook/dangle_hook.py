"""Runs inside the program under test, and starts the detectors when it imports a binding.

It is set up by arm_program in worker/detectors.cpp, and calls the functions of fence/hook.h.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType, TracebackType
    from typing import Any, Callable

    from dangle.hook import dangle_calibration
else:
    import dangle_calibration  # This folder is on the module path; the package dangle may not be.

INSTALLED, MACHINERY, HIDDEN = 1, 2, 3  # Ranks of files; the user's own have 0.
TEST_RUNNERS = ("_pytest", "pytest", "pluggy", "xdist", "execnet", "hypothesis", "dangle")
STARTED_DESCRIPTOR = 9  # kStarted in worker/script.cpp
FREE_COLLECTION_SECONDS, COLLECTION_SHARE = 5.0, 0.2


def setting(name: str, environment: dict[str, str] = dict(os.environ)) -> str:  # noqa: B006
    """Reads from a copy, since the program may change its environment."""
    return environment.get("DANGLE_" + name, "")


def leave_note(name: str, text: str = "") -> None:
    try:
        with open(os.path.join(setting("REPORTS"), name), "wb") as file:
            file.write(text.encode(errors="replace"))
    except OSError:
        pass  # dangle has ended, and this process outlived it.


class ImportWatcher:
    """A finder that lets the others find a module, and acts once that module has run."""

    def __init__(self, action_for: Callable[[str], Callable[[Any], None] | None]) -> None:
        self.action_for = action_for

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        action = self.action_for(name)
        if action is None:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader = ActingLoader(spec.loader, action)  # type: ignore[assignment]
                return spec
        return None


class ActingLoader:
    def __init__(self, loader: Any, action: Callable[[Any], None]) -> None:
        self.loader, self.action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "loader"), name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.action(module)


class Hook:
    def __init__(self) -> None:
        self.fence: Any = None  # Until a binding is imported.
        self.bindings: dict[str, Any] = {}
        self.test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
        self.collect = setting("GC")
        self.learns = setting("COVER") == "ir" and bool(setting("GUARD"))
        self.started_at = os.times().elapsed
        self.collection_seconds = 0.0

    def action_for(self, name: str) -> Callable[[Any], None] | None:
        package, _, last = name.rpartition(".")
        if name == "unittest.case":
            return self.follow_unittest
        if package and setting("PACKAGE") in ("", package):
            return {"ir": self.adopt_ir, "passmanager": self.adopt_pass_manager}.get(last)
        return None

    def adopt_ir(self, ir: ModuleType) -> None:
        if not all(hasattr(ir, name) for name in ("Context", "Module", "InsertionPoint")):
            return
        if any(other.Context is ir.Context for other in self.bindings.values()):
            return
        first = self.fence is None
        if first and not self.connect():
            return
        package = ir.__name__.rpartition(".")[0]
        self.bindings[package] = ir
        asan = "asan" if "asan" in os.path.basename(setting("LIBRARY")) else ""
        leave_note("binding", f"{sys.executable}\n{package}\n{asan}\n")
        leave_note(f"{os.getpid()}.checked")
        for folder in sys.modules[package].__path__:
            self.rank(folder + os.sep, MACHINERY)
        if self.learns:
            self.teach(dangle_calibration.teach_ir, ir)
        if first:
            self.raise_pressure()

    def adopt_pass_manager(self, module: ModuleType) -> None:
        package = module.__name__.rpartition(".")[0]
        if self.learns and package + "._mlir_libs" in sys.modules:
            __import__(package + ".ir")
        if self.learns and package in self.bindings:
            self.teach(dangle_calibration.teach_pass_manager, self.bindings[package], module)

    def teach(self, lesson: Callable[..., None], *modules: ModuleType) -> None:
        try:
            lesson(self.fence, *modules)
        except Exception as error:
            self.degrade(f"the fence could not study {modules[-1].__name__}: {error!r:.200}")

    def degrade(self, reason: str) -> None:
        self.fence.dangle_hook_degraded(reason.encode(errors="replace"))

    def rank(self, prefix: str, rank: int) -> None:
        self.fence.dangle_hook_rank(os.fsencode(prefix), rank)

    def connect(self) -> bool:
        import site

        # Loading it now would be no use, so ask only for a library that was preloaded.
        try:
            import ctypes

            self.fence = ctypes.PyDLL(setting("LIBRARY"), mode=os.RTLD_NOLOAD)
        except (ImportError, OSError):
            leave_note("hook.degraded", "a Python without ctypes or LD_PRELOAD ran unchecked")
            return False
        self.fence.dangle_hook_deadline.argtypes = [ctypes.c_double]
        self.rank(os.path.dirname(__file__) + os.sep, HIDDEN)
        self.rank("<frozen ", HIDDEN)
        self.rank("<shim>", HIDDEN)
        self.rank(os.path.dirname(os.path.dirname(__file__)) + os.sep, MACHINERY)
        self.rank(os.path.dirname(os.__file__) + os.sep, MACHINERY)
        self.rank(os.path.join(sys.prefix, "bin", ""), MACHINERY)
        installed = {*site.getsitepackages(), site.getusersitepackages()}
        for folder in installed.union(p for p in sys.path if p.endswith("-packages")):
            self.rank(folder + os.sep, INSTALLED)
            for name in TEST_RUNNERS:
                self.rank(os.path.join(folder, name, ""), MACHINERY)
        if os.path.basename(sys.argv[0]) in ("pytest", "py.test"):
            self.rank(os.path.abspath(sys.argv[0]), MACHINERY)
        self.fence.dangle_hook_watch()
        if self.fence.dangle_hook_lines() != sys._getframe().f_lineno:
            self.degrade(f"Python lines are not available in Python {sys.version.split()[0]}")
        self.fence.dangle_hook_test(self.test.encode(errors="replace"))
        self.fence.dangle_hook_cover(0)
        return True

    def raise_pressure(self) -> None:
        if setting("SWITCH"):
            sys.setswitchinterval(1e-6)
        if self.collect != "off":
            # What exists by now holds no IR, and would make every collection slow.
            gc.collect()
            gc.freeze()
            atexit.register(gc.unfreeze)
            gc.set_threshold(300 + int(setting("SEED") or 0) % 200, 5, 5)
            gc.callbacks.append(self.resume_collecting)
            atexit.register(gc.callbacks.remove, self.resume_collecting)
            self.resume_collecting()
        atexit.register(self.enter_test, "")
        if setting("COVER") == "all" and setting("GUARD"):
            self.fence_everything_but_imports()

    def resume_collecting(self, phase: str = "stop", details: object = None) -> None:
        # A debugger or a coverage tool keeps its place.
        if phase == "stop" and sys.gettrace() is None:
            self.fence.dangle_hook_collect(self.collect == "always")

    def fence_everything_but_imports(self) -> None:
        """An import makes a great many objects, and nearly all of them stay."""
        machinery: Any = sys.modules["_frozen_importlib"]
        load, depth = machinery._find_and_load_unlocked, 0

        def load_unfenced(*arguments: object) -> object:
            nonlocal depth
            depth += 1
            self.fence.dangle_hook_cover(0)
            try:
                return load(*arguments)
            finally:
                depth -= 1
                self.fence.dangle_hook_cover(depth == 0)

        machinery._find_and_load_unlocked = load_unfenced
        self.fence.dangle_hook_cover(1)

    def enter_test(self, name: str) -> None:
        if name == self.test:
            return
        ended, self.test = self.test, name
        if self.fence is None:
            return
        # So that a test's garbage is freed in that test's name.
        if ended and self.collect != "off":
            start = os.times().elapsed
            allowed = FREE_COLLECTION_SECONDS + COLLECTION_SHARE * (start - self.started_at)
            gc.collect(2 if self.collect == "always" or self.collection_seconds < allowed else 1)
            self.collection_seconds += os.times().elapsed - start
        self.fence.dangle_hook_test(name.encode(errors="replace"))

    def follow_pytest(self) -> None:
        """pytest announces each test in a documented environment variable."""
        putenv = os.putenv

        def put_and_follow(name: Any, value: Any) -> None:
            putenv(name, value)
            if name == b"PYTEST_CURRENT_TEST":
                self.enter_test(os.fsdecode(value).rpartition(" (")[0])

        os.putenv = put_and_follow

    def follow_unittest(self, module: Any) -> None:
        run = module.TestCase.run

        def follow_and_run(case: Any, *arguments: object, **options: object) -> object:
            if "PYTEST_CURRENT_TEST" not in os.environ:
                self.enter_test(case.id())
            return run(case, *arguments, **options)

        module.TestCase.run = follow_and_run

    def start_script(self, seconds: float) -> None:
        """For run_script: imports the binding, starts the clock and records an uncaught error."""
        del os.environ["DANGLE_SCRIPT_SECONDS"]
        script = os.path.abspath(sys.argv[0])

        def record(kind: Any, error: BaseException, trace: TracebackType | None) -> None:
            if self.fence:
                self.fence.dangle_hook_cover(0)
            line = (error.lineno or 0) if isinstance(error, SyntaxError) else 0
            entry = trace
            while entry:
                if entry.tb_frame.f_code.co_filename == script:
                    line = entry.tb_lineno
                entry = entry.tb_next
            name = "AssertionError" if isinstance(error, AssertionError) else kind.__name__
            leave_note("exception", f"{name}\n{line}\n{error!s:.4000}")
            sys.__excepthook__(kind, error, trace)

        sys.excepthook = record
        try:
            __import__(setting("PACKAGE") + ".ir")
        except Exception as error:
            leave_note("unimportable", f"{type(error).__name__}: {error}")
            os._exit(1)
        os.write(STARTED_DESCRIPTOR, b"\n")
        os.close(STARTED_DESCRIPTOR)
        if self.fence:
            self.fence.dangle_hook_deadline(seconds)


def install() -> None:
    hook = Hook()
    sys.meta_path.insert(0, ImportWatcher(hook.action_for))
    hook.follow_pytest()
    if setting("SCRIPT_SECONDS"):
        hook.start_script(float(setting("SCRIPT_SECONDS")))
