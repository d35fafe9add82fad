"""Runs inside the program under test: arms the detectors, and adopts each extension module.

It is set up by arm_program in worker/detectors.cpp, and calls the functions of fence/hook.h.
"""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import machinery

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType, TracebackType
    from typing import Any, Callable

    from dangle.hook import dangle_extensions, dangle_tap
    from dangle.hook.dangle_limits import IS_FREE_THREADED, limits
    from dangle.hook.dangle_notes import add_to_note, chosen_tests, leave_note, setting
    from dangle.hook.dangle_versions import REFUSAL
else:  # This folder is on the module path; the package dangle may not be.
    import dangle_extensions
    from dangle_limits import IS_FREE_THREADED, limits
    from dangle_notes import add_to_note, chosen_tests, leave_note, setting
    from dangle_versions import REFUSAL

INSTALLED, MACHINERY, HIDDEN = 1, 2, 3  # Ranks of files; the user's own have 0.
TEST_RUNNERS = ("_pytest", "pytest", "pluggy", "xdist", "execnet", "hypothesis", "dangle")
STARTED_DESCRIPTOR = 9  # kStarted in worker/script.cpp
FREE_COLLECTION_SECONDS, COLLECTION_SHARE = 1.0, 0.05
# The kinds with which the checks in dangle's own scripts begin their messages.
CHECKS = ("stale-handle: ", "wrong-result: ", "leak: ", "refcount: ")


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
    def __init__(self, fence: Any, tap: dangle_tap.Tap) -> None:
        self.fence, self.tap = fence, tap
        self.test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
        self.collect = setting("GC")
        self.has_adopted = self.has_run_a_test = False
        self.started_at = os.times().elapsed
        self.collection_seconds = 0.0
        self.calls_of_imports = 0
        self.recorder: Any = None
        self.tracer: Any = None
        self.suppliers: set[str] = set()
        self.chosen_tests = chosen_tests()

    def adopt(self, module: ModuleType, name: str, file: str) -> None:
        code = dangle_extensions.code_of(name, file)
        for path in code:
            self.fence.dangle_hook_check(os.fsencode(path))
        self.rank(code[0], MACHINERY)
        self.tap.adopt_extension(module, name)
        asan = "asan" if "asan" in os.path.basename(setting("LIBRARY")) else ""
        version = sys.version.split()[0]
        leave_note(f"{name}.checked", f"{sys.executable}\n{version}\n{file}\n{asan}\n")
        if not self.has_adopted:
            self.has_adopted = True
            self.raise_pressure()

    def adopt_supplier(self, module: ModuleType, name: str, file: str) -> None:
        """Another package may make what the recorded one takes, such as a capsule."""
        top, package = name.partition(".")[0], setting("PACKAGE")
        is_other = top not in (package.partition(".")[0], "numpy", *TEST_RUNNERS)
        if is_other and not dangle_extensions.is_wanted(name, file, package):
            self.suppliers.add(top)
            self.tap.adopt_extension(module, name)

    def listen(self, listener: Callable[..., Any], package: str) -> Any:
        """Makes the recorder or the tracer. Without a package, only native calls are seen."""
        made = listener(self.fence, self.tap.packages, self.suppliers)
        dangle_extensions.follow("", self.adopt_supplier)
        if package:
            layer = __import__("dangle_layer").Layer(package, made.calls)
            sys.meta_path.insert(0, ImportWatcher(layer.action_for))
        return made

    def degrade(self, reason: str) -> None:
        self.fence.dangle_hook_degraded(reason.encode(errors="replace"))

    def rank(self, prefix: str, rank: int) -> None:
        self.fence.dangle_hook_rank(os.fsencode(prefix), rank)

    def arm(self) -> None:
        import site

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
        leave_note("armed" if self.fence.dangle_hook_cover(0) else "unarmed")
        # Any other allocator either calls malloc for each object, or cannot be wrapped.
        is_default = os.environ.get("PYTHONMALLOC", "") in ("", "default", "pymalloc")
        if IS_FREE_THREADED:
            add_to_note("limits", limits(self.fence.dangle_hook_wrap_python_heap()))
        elif is_default and not (sys.flags.dev_mode or sys.abiflags.strip("m")):
            self.fence.dangle_hook_wrap_python_heap()
        atexit.register(self.sum_up)

    def sum_up(self) -> None:
        self.enter_test("")
        if self.recorder:
            self.recorder.flush()
        if self.fence.dangle_tap_calls() > self.calls_of_imports:
            leave_note("called")
        if (share := self.fence.dangle_hook_share_fenced()) < 1:
            leave_note(f"{os.getpid()}.thinned", f"{share}")

    def raise_pressure(self) -> None:
        if setting("SWITCH"):
            sys.setswitchinterval(1e-6)
        if self.collect != "off":
            self.freeze()
            atexit.register(gc.unfreeze)
            gc.callbacks.append(self.resume_collecting)
            atexit.register(gc.callbacks.remove, self.resume_collecting)
            if setting("SEED") or self.collect == "always":
                gc.set_threshold(300 + int(setting("SEED") or 0) % 200, 5, 5)
            self.resume_collecting()

    @staticmethod
    def freeze() -> None:
        """What imports have made holds few handles, and would make every collection slow."""
        gc.collect()
        gc.freeze()

    def resume_collecting(self, phase: str = "stop", details: object = None) -> None:
        if phase == "stop" and self.collect != "always" and self.fence.dangle_hook_is_starting_up():
            gc.freeze()
        # A debugger or a coverage tool keeps its place.
        if phase == "stop" and sys.gettrace() is None:
            self.fence.dangle_hook_collect(self.collect == "always")

    def fence_everything_but_imports(self) -> None:
        """An import makes a great many objects, and nearly all of them stay."""
        depth = 0

        def unfenced(load: Callable[..., object]) -> Callable[..., object]:
            def load_unfenced(*arguments: object) -> object:
                nonlocal depth
                depth += 1
                before = self.fence.dangle_tap_calls()
                self.fence.dangle_hook_cover(0)
                try:
                    return load(*arguments)
                finally:
                    depth -= 1
                    if depth == 0:
                        self.calls_of_imports += self.fence.dangle_tap_calls() - before
                    self.fence.dangle_hook_cover(depth == 0)

            return load_unfenced

        for loader, method in (
            (machinery.SourceFileLoader, "exec_module"),
            (machinery.ExtensionFileLoader, "create_module"),
            (machinery.ExtensionFileLoader, "exec_module"),
        ):
            setattr(loader, method, unfenced(getattr(loader, method)))
        self.fence.dangle_hook_cover(1)

    def enter_test(self, name: str) -> None:
        if name == self.test:
            return
        ended, self.test = self.test, name
        if self.has_adopted and self.collect != "off" and not self.has_run_a_test:
            self.has_run_a_test = True
            self.freeze()
        # So that a test's garbage is freed in that test's name.
        if ended and self.has_adopted and self.collect != "off":
            start = os.times().elapsed
            allowed = FREE_COLLECTION_SECONDS + COLLECTION_SHARE * (start - self.started_at)
            gc.collect(2 if self.collect == "always" or self.collection_seconds < allowed else 1)
            self.collection_seconds += os.times().elapsed - start
        if self.recorder and self.recorder.programs:  # A crash must not lose them.
            self.recorder.flush()
        if self.tracer and name:
            self.tracer.write("test", name)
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
                if self.chosen_tests and case.id() not in self.chosen_tests:
                    return None
                self.enter_test(case.id())
            return run(case, *arguments, **options)

        module.TestCase.run = follow_and_run

    def follow_sources(self) -> None:
        def on_load(name: str, path: str) -> None:
            if self.tracer:
                self.tracer.write("file", name, os.path.abspath(path))

        __import__("dangle_sources").follow(on_load)

    @staticmethod
    def plug_into_pytest(module: Any) -> None:
        spec = machinery.PathFinder.find_spec("dangle_pytest", [os.path.dirname(__file__)])
        assert spec and spec.loader
        plugin = sys.modules[spec.name] = __import__("importlib.util").util.module_from_spec(spec)
        spec.loader.exec_module(plugin)
        plugin.plug_in()

    def follow_exceptions(self, script: str) -> None:
        """Notes an uncaught one in `script`, and reports a check of dangle's that failed."""
        show = sys.excepthook

        def on_uncaught(kind: Any, error: BaseException, trace: TracebackType | None) -> None:
            self.fence.dangle_hook_cover(0)
            line = (error.lineno or 0) if isinstance(error, SyntaxError) else 0
            entry = trace
            while entry:
                if entry.tb_frame.f_code.co_filename == script:
                    line = entry.tb_lineno
                entry = entry.tb_next
            name = "AssertionError" if isinstance(error, AssertionError) else kind.__name__
            if script:
                leave_note("exception", f"{name}\n{line}\n{error!s:.4000}")
            show(kind, error, trace)
            if name == "AssertionError" and str(error).startswith(CHECKS):
                sys.stderr.flush()
                self.fence.dangle_hook_report(*str(error).encode(errors="replace").split(b": ", 1))
                os._exit(1)

        sys.excepthook = on_uncaught

    def start_script(self, seconds: float) -> None:
        """For run_script: imports the binding, and starts the clock."""
        del os.environ["DANGLE_SCRIPT_SECONDS"]
        try:
            if setting("PACKAGE"):
                __import__(setting("PACKAGE"))
        except BaseException as error:
            leave_note("unimportable", f"{type(error).__name__}: {error}")
            os._exit(1)
        if os.environ.pop("DANGLE_SCRIPT_FORKS", ""):
            seconds = __import__("dangle_forks").serve(sys.argv[0])
        self.calls_of_imports = self.fence.dangle_tap_calls()
        os.write(STARTED_DESCRIPTOR, b"\n")
        os.close(STARTED_DESCRIPTOR)
        self.fence.dangle_hook_deadline(seconds)


def connect() -> Hook | None:
    if REFUSAL:
        leave_note("refused", f"{sys.executable} is {REFUSAL}")
        return None
    # Loading the library now would be no use, so ask only for one that was preloaded.
    try:
        import ctypes

        fence = ctypes.PyDLL(setting("LIBRARY"), mode=os.RTLD_NOLOAD)
        tap = __import__("dangle_tap").Tap(fence)
    except (ImportError, OSError):
        leave_note("unarmed")
        leave_note("hook.degraded", "a Python without ctypes or LD_PRELOAD ran unchecked")
        return None
    fence.dangle_hook_deadline.argtypes = [ctypes.c_double]
    fence.dangle_hook_share_fenced.restype = ctypes.c_double
    return Hook(fence, tap)


def install() -> None:
    hook = connect()
    if hook is None:
        return
    hook.arm()
    actions = {"unittest.case": hook.follow_unittest}
    if setting("TRACE"):
        hook.tracer = hook.listen(__import__("dangle_trace").Tracer, setting("TRACED"))
    if setting("RELEASE") or hook.tracer or hook.chosen_tests:
        hook.follow_sources()
        actions["pytest"] = hook.plug_into_pytest
    sys.meta_path.insert(0, ImportWatcher(actions.get))
    hook.follow_pytest()
    if setting("RECORD"):
        hook.recorder = hook.listen(__import__("dangle_record").Recorder, setting("PACKAGE"))
    dangle_extensions.follow(setting("PACKAGE"), hook.adopt)
    is_script = bool(setting("SCRIPT_SECONDS"))
    hook.follow_exceptions(os.path.abspath(sys.argv[0]) if is_script else "")
    if is_script:
        hook.start_script(float(setting("SCRIPT_SECONDS")))
    if setting("COVER") == "all" and setting("GUARD"):
        hook.fence_everything_but_imports()
