"""The parts of ci/benchmark that decide its figures, on a real build but without the peers."""

import subprocess

import pytest
from builds import ROOT, environment, stock
from campaigns import Run
from peers import builds, causes, ours
from peers.baseline.steps import read_steps
from peers.translate import SAFE_ACTIONS, UNSAFE_ACTIONS, translate


@pytest.fixture
def jaxlib():
    return builds.Build("jaxlib-0.10.2", stock("jaxlib-0.10.2").package)


def in_baseline(build, *arguments):
    settings = {"TRACE": "1", "MLIR_PKG": build.package, "PYTHONPATH": str(ROOT / "ci")}
    command = [build.python, "-B", *arguments]
    return subprocess.run(
        command, env={**environment(), **settings}, capture_output=True, text=True
    )


def trace_of(build, *steps):
    code = "from peers.baseline.actions import Pool; p = Pool()\n"
    code += f"for step in {steps}: p.step(*step)\np.close()"
    return in_baseline(build, "-c", code).stderr


def test_a_baseline_crash_is_shrunk_and_named_as_dangle_names_it(jaxlib, tmp_path):
    log = tmp_path / "1.log"
    steps = [("get_child", 0, 0, 0), ("verify", 0, 0, 0), ("module_op", 0, 0, 0)]
    log.write_text(trace_of(jaxlib, *steps, ("collect", 0, 0, 0), ("detach", 0, 0, 0)))
    done = in_baseline(jaxlib, "-mpeers.baseline.shrink", log)
    assert done.returncode == 0, done.stderr
    shrunk = log.with_suffix(".shrunk")
    assert [step.name for step in read_steps(shrunk.read_text())] == ["module_op", "detach"]
    assert causes.signatures_of(jaxlib, [shrunk]) == {"detach of a Module's own op"}


def test_a_trace_is_translated_into_the_actions_that_dangle_is_limited_to(jaxlib):
    names = ["get_child", "get_region", "get_block", "get_child", "get_result", "create_op"]
    names += ["make_iterator", "get_parent", "show", "clone", "insertion_point", "drop"]
    steps = read_steps(trace_of(jaxlib, *((name, 0, 0, 0) for name in names)))
    assert [step.name for step in steps] == names
    lines = translate(steps).splitlines()[1:]
    assert len(lines) == 2 + len(names) + 4  # The op is made from a location and a type.
    assert {line.split(" = ")[-1].split()[0] for line in lines} <= {*SAFE_ACTIONS, *UNSAFE_ACTIONS}


def test_signatures_of_one_missing_check_count_once():
    same = ["Value after erase", "Block after erase"]
    unexplained = ["drop after block.append", "traversal after op.move", "call of op.print"]
    distinct = ["Operation after erase", "child after Module dropped", "call of ir.MemRefType.get"]
    assert len(causes.fold(same)) == len(causes.fold(unexplained)) == 1
    assert causes.fold(distinct) == set(distinct)


def test_recorded_programs_replay_without_the_harness(jaxlib, tmp_path):
    flags = [*ours.only(SAFE_ACTIONS), f"--record={tmp_path / 'record'}"]
    with Run(tmp_path / "out", *jaxlib.flags, "--jobs=1", "--no-seeds", *flags) as run:
        run.wait_until(lambda: len(list(tmp_path.glob("record/program-*.py"))) >= 20)
    assert ours.bare_seconds(jaxlib, tmp_path / "record") > 0
