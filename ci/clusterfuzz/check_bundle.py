"""Tests the folder that .clusterfuzzlite/build.sh filled. ci/check-clusterfuzz runs this."""

import configparser
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from clusterfuzz.stacktraces import StackParser  # type: ignore[import-not-found]

HERE = Path(__file__).resolve().parent
SANITIZER = os.environ["SANITIZER"]
NOBODY = 65534
# ClusterFuzz allows an input 25 s, but this check must not depend on the machine's load.
LIMITS = ["-timeout=300", "-rss_limit_mb=2560"]
GLIBC = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1")
GLIBC += ("libresolv.so.2", "libutil.so.1")
ICONV_MODULES = "/usr/lib/x86_64-linux-gnu/gconv"  # Part of glibc too.
# OSS-Fuzz's build check wants at least this many calls of the sanitizer in each target.
FEWEST_CALLS = {"address": ("__asan", 1000), "undefined": ("__ubsan", 168)}[SANITIZER]


class Fault(NamedTuple):
    crash_type: str
    mark: str  # Its state has to hold this.
    steps: str
    # An action's Python, and what replaces it.
    edit: tuple[str, str]


def native(crash_type: str, function: str) -> Fault:
    call = f"ctypes.PyDLL('./planted.so').{function}()"
    return Fault(crash_type, function, "collect", ("gc.collect()", call))


FAULTS = [
    Fault("ASSERT", "stale-handle", "op.erase op=op\nop.name op=op", ("$op.erase()", "pass")),
    Fault("ASSERT", "wrong-result", "op.name op=op", ("$op.name", "$op.name.upper()")),
    Fault(
        "ASSERT", "live handle refused", "op.name op=op", ("$op.name", "$op.erase() or $op.name")
    ),
] + {
    "address": [
        native("Heap-use-after-free", "read_freed"),
        native("Heap-use-after-free", "write_freed"),
    ],
    "undefined": [
        native("Integer-overflow", "overflow_sum"),
        native("Integer-overflow", "overflow_product"),
    ],
}[SANITIZER]


def require(holds: object, problem: str) -> None:
    if not holds:
        sys.exit(f"ci/check-clusterfuzz: {problem}")


def settings(target: Path) -> tuple[list[str], dict[str, str]]:
    """The flags and the environment that ClusterFuzz derives from NAME.options."""
    options = configparser.ConfigParser()
    options.read_dict({"libfuzzer": {}, "asan": {"quarantine_size_mb": "10"}, "ubsan": {}})
    options.read_string(target.with_suffix(".options").read_text())
    options["libfuzzer"]["dict"] = str(target.with_suffix(".dict"))
    common = "allow_user_segv_handler=0:print_stacktrace=1:silence_unsigned_overflow=1"
    common += "".join(
        f":handle_{name}=2" for name in ("abort", "segv", "sigbus", "sigfpe", "sigill")
    )
    environment = {
        f"{tool.upper()}_OPTIONS": ":".join([common, *map("=".join, options[tool].items())])
        for tool in ("asan", "ubsan")
    }
    return [
        *LIMITS,
        *(f"-{key}={value}" for key, value in options["libfuzzer"].items()),
    ], environment


def run_isolated(target: Path, *arguments: str) -> None:
    """Runs a target, not as root, where there is only the bundle, glibc and an empty /tmp."""
    flags, environment = settings(target)
    box = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    box += ["--tmpfs", "/tmp", "--ro-bind", str(target.parent), str(target.parent)]
    glibc = [f"/lib/x86_64-linux-gnu/{name}" for name in GLIBC]
    for file in ["/lib64/ld-linux-x86-64.so.2", ICONV_MODULES, *glibc]:
        box += ["--ro-bind", file, file]
    with tempfile.TemporaryDirectory() as seeds:
        os.chmod(seeds, 0o755)
        with zipfile.ZipFile(f"{target}_seed_corpus.zip") as archive:
            require(archive.namelist(), f"{target.name} has no seeds")
            archive.extractall(seeds)
        box += ["--ro-bind", seeds, "/seeds", "--dir", "/tmp/new", "--chdir", "/tmp"]
        user = NOBODY if os.geteuid() == 0 else None
        done = subprocess.run(
            [*box, str(target), *flags, *arguments],
            env=environment,
            user=user,
            group=user,
            capture_output=True,
            errors="replace",
            timeout=600,
        )
    require(done.returncode == 0 and "\nDone " in done.stderr, f"{target.name}:\n{done.stderr}")


def crash_logs(bundle: Path) -> Iterator[tuple[Fault, str]]:
    """Plants each fault in a scratch copy of the bundle, and runs a program into it."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        subprocess.run(["cp", "-Rs", "--no-preserve=mode", f"{bundle}/.", work], check=True)
        # A target finds its files from its real path.
        target = work / "lifetime_fuzzer"
        target.unlink()
        shutil.copy(bundle / target.name, target)
        compiler = [os.environ["CXX"], *shlex.split(os.environ["CFLAGS"]), "-shared", "-fPIC"]
        subprocess.run([*compiler, HERE / "planted.cpp", "-o", work / "planted.so"], check=True)
        flags, environment = settings(target)
        symbolizer = f":external_symbolizer_path={shutil.which('llvm-symbolizer-22')}"
        for fault in FAULTS:
            old, new = (f'python = "{python}"' for python in fault.edit)
            for original in (bundle / "python/dangle/profiles").rglob("*.toml"):
                copy = work / original.relative_to(bundle)
                copy.unlink()
                copy.write_text(original.read_text().replace(old, new))
            (work / "input").write_text(
                "dangle-program 1\nctx = context.new\n"
                "module = module.parse context=ctx source=one\n"
                f"op = module.child module=module index=0\n{fault.steps}\n"
            )
            done = subprocess.run(
                [target, *flags, "input"],
                env={name: value + symbolizer for name, value in environment.items()},
                cwd=work,
                capture_output=True,
                errors="replace",
                timeout=600,
            )
            yield fault, done.stderr


def sanitizer_calls(target: Path) -> int:
    code = subprocess.check_output(["llvm-objdump-22", "--disassemble", target], text=True)
    return len(re.findall(rf"callq?\s+\w+ <{FEWEST_CALLS[0]}", code))


def check_target(target: Path) -> None:
    calls = sanitizer_calls(target)
    require(calls >= FEWEST_CALLS[1], f"{target.name} has only {calls} calls of the sanitizer")
    run_isolated(target, "-seed=1337", "-runs=4")
    run_isolated(target, "-runs=0", "/tmp/new", "/seeds")
    print(
        f"{target.name}: has {calls} calls of the sanitizer, starts, and passes its seeds",
        flush=True,
    )


def check_states(bundle: Path) -> None:
    states = set()
    for fault, log in crash_logs(bundle):
        crash = StackParser().parse(log)
        summary = " | ".join([*crash.crash_type.splitlines(), *crash.crash_state.splitlines()])
        print(summary, flush=True)
        require(
            crash.crash_type.startswith(fault.crash_type) and fault.mark in crash.crash_state,
            f"expected {fault.crash_type} with '{fault.mark}' in its state, from:\n{log}",
        )
        require(crash.crash_state not in states, f"two causes share the state {summary}")
        states.add(crash.crash_state)


def main(bundle: Path) -> None:
    sources = sorted(HERE.parents[1].glob("fuzzers/*_fuzzer.cpp"))
    with ThreadPoolExecutor() as pool:
        checks = [pool.submit(check_states, bundle)]
        checks += [pool.submit(check_target, bundle / source.stem) for source in sources]
    for check in checks:
        check.result()
    print("ClusterFuzz bundle: clean")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
