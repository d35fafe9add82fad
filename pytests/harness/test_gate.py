"""`dangle fuzz` as a gate: red only for a regression, and green only for what was checked."""

import json
import resource
import shutil
import signal
from pathlib import Path

import pytest
from builds import dangle, stock
from campaigns import Run, findings_in, summary_of
from extensions.packages import FAULTS, add_source, install

SCRIPTS = {fault.name: fault.script for fault in FAULTS}
TRACK, ITERATOR, PLAYER = (f"{it}-outlives-playlist" for it in ("track", "iterator", "player"))
TRACK_CAUSE = "jukebox.Playlist.__getitem__ owner-dropped"
ITERATOR_CAUSE = "jukebox.Playlist.__iter__ owner-dropped"
# One harmless action, so that a run does little but replay what its folder holds.
IDLE = """\
format = 1

[types]
Cover = {}

[[action]]
name = "idle"
gives = "Cover"
python = "$out = jukebox.Cover('blank')"
"""


def package_of(build):
    (folder,) = Path(build.python).parent.parent.glob(f"lib/*/site-packages/{build.package}")
    return folder


class Gate:
    """A result folder that holds the finding of one fault of jukebox."""

    def __init__(self, tmp_path, fault=TRACK, script=None, flags=()):
        self.tmp_path, self.out = tmp_path, tmp_path / "out"
        self.faulty = install(tmp_path, "jukebox", [fault])
        flags = [*self.faulty.flags, "--runs", "1", "--out", self.out, *flags]
        assert dangle("repro", "-", *flags, input=script or SCRIPTS[fault]).returncode == 1
        (self.script,) = self.out.glob("findings/*/repro.py")

    def run(self, build, *flags, **options):
        """The exit status, and the finding's status with its reason."""
        actions = self.tmp_path / "idle.toml"
        actions.write_text(IDLE)
        idle = ["--actions", actions, "--no-discovery", "--time", "0.05", "--jobs", "1"]
        self.done = dangle("fuzz", *build.flags, *idle, "--out", self.out, *flags, **options)
        (finding,) = findings_in(self.out).values()
        return self.done.returncode, finding["status"], finding["status_reason"]


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture
def intact(tmp_path):
    return install(tmp_path, "jukebox")


def test_a_bug_of_the_baseline_does_not_fail_the_run(gate, tmp_path):
    baseline = install(tmp_path, "jukebox", [TRACK])
    assert gate.run(gate.faulty, "--baseline", baseline.python) == (0, "in-baseline", "")
    assert dangle("report", gate.out, "--check").returncode == 0
    assert gate.run(gate.faulty) == (1, "still-failing", "")


def test_a_bug_that_the_baseline_lacks_fails_the_run_and_says_so(gate, intact):
    reason = "it passes on the baseline"
    assert gate.run(gate.faulty, "--baseline", intact.python) == (1, "still-failing", reason)
    assert reason in gate.done.stdout
    assert gate.run(gate.faulty, "--baseline", intact.python, "--fail-on", "leak,inherited")[0] == 0
    assert gate.run(gate.faulty, "--baseline", intact.python, "--fail-on", "lifetime")[0] == 1


def test_a_bug_in_api_that_the_baseline_lacks_fails_the_run_and_says_so(tmp_path):
    gate, baseline = Gate(tmp_path, PLAYER), install(tmp_path, "jukebox", [PLAYER])
    add_source(baseline, "del Player\n")
    status, _, reason = gate.run(gate.faulty, "--baseline", baseline.python)
    assert status == 1
    assert "lack its API: AttributeError: module 'jukebox' has no attribute 'Player'" in reason


def test_another_failure_of_the_baseline_excuses_nothing(gate, tmp_path):
    detour = "tracks = iter(jukebox.Playlist('empty'))\nlist(tracks)\n"
    gate.script.write_text(SCRIPTS[TRACK].replace("del playlist", detour + "del playlist"))
    baseline = install(tmp_path, "jukebox", [ITERATOR])
    status, _, reason = gate.run(gate.faulty, "--baseline", baseline.python)
    assert (status, reason.partition(":")[0]) == (1, "the baseline fails in another way")


def test_a_baseline_without_the_package_is_refused(gate, tmp_path):
    other = install(tmp_path, "ledger")
    assert gate.run(gate.faulty, "--baseline", other.python)[0] == 2
    assert f"{other.python} has no package jukebox" in gate.done.stderr


def test_a_search_finds_a_new_bug_beside_an_old_one_of_the_same_kind(tmp_path):
    """Both need the playlist to be dropped."""
    build = install(tmp_path, "jukebox", [TRACK, ITERATOR])
    baseline, out = install(tmp_path, "jukebox", [TRACK]), tmp_path / "out"
    add_source(baseline, "del Player, _native.Player\n__all__.remove('Player')\n")
    flags = ["--baseline", baseline.python, "--jobs", "1", "--seed", "1"]
    with Run(out, *build.flags, *flags) as run:
        run.wait_until(lambda: findings_in(out).keys() >= {TRACK_CAUSE, ITERATOR_CAUSE})
        assert run.end(signal.SIGINT) == 1
    statuses = {cause: finding["status"] for cause, finding in findings_in(out).items()}
    assert statuses == {TRACK_CAUSE: "in-baseline", ITERATOR_CAUSE: "new"}
    assert "entry points are new since the baseline, and come first" in run.err
    assert summary_of(out)["total_cpu_seconds"] > summary_of(out)["cpu_seconds"] > 0


def test_a_finding_is_fixed_when_its_script_passes_and_can_come_back(gate, intact):
    assert gate.run(intact) == (0, "fixed", "")
    assert gate.run(gate.faulty) == (1, "back-again", "")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("import jukebox", "import jukebox, gone", "ModuleNotFoundError: No module named 'gone'"),
        ("playlist.add", "playlist.renamed", "AttributeError: "),
        (", 215", "", "TypeError: "),
        ("215", "-1", "ValueError: a track cannot have a negative length, at line 3"),
        ("del playlist", "raise SystemExit(3)", "it exited by itself with status 3"),
        (".title)\n", "", "SyntaxError: "),
        ("print(track.title)\n", "", "its script no longer has the line that failed"),
        (SCRIPTS[TRACK], "import jukebox\n", "it never called the binding"),
        (SCRIPTS[TRACK], "", "its script is missing or empty"),
    ],
    ids=range(9),
)
def test_a_script_that_misses_its_hazard_proves_no_fix(gate, intact, old, new, reason):
    gate.script.write_text(SCRIPTS[TRACK].replace(old, new))
    status, state, why = gate.run(intact)
    assert (status, state, why[: len(reason)]) == (1, "cannot-run", reason)
    assert why in gate.done.stdout


def test_a_missing_script_proves_no_fix(gate, intact):
    gate.script.unlink()
    assert gate.run(intact) == (1, "cannot-run", "its script is missing or empty")


def test_a_script_that_only_waits_for_a_while_does_not_hang(intact, tmp_path):
    script = "import jukebox, time\njukebox.Playlist('a')\ntime.sleep(1.6)\n"
    gate = Gate(tmp_path, script=script, flags=["--timeout", "0.4"])
    assert [finding["kind"] for finding in findings_in(gate.out).values()] == ["hang"]
    assert gate.run(intact) == (0, "fixed", "")


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (4_000_000 << 10,) * 2)


def test_without_room_for_the_fence_nothing_passes(gate, intact):
    status, state, reason = gate.run(intact, preexec_fn=limit_address_space)
    assert (status, state, "ulimit -v" in reason) == (1, "cannot-run", True)
    for command in ["doctor"], ["repro", gate.script]:
        done = dangle(*command, *intact.flags, preexec_fn=limit_address_space)
        assert (done.returncode, "ulimit -v" in done.stderr) == (2, True), done.stderr


def test_a_search_that_cannot_confirm_what_it_finds_is_a_broken_set_up(gate, tmp_path):
    flags = [*gate.faulty.flags, "--jobs", "1", "--seed", "1", "--out", tmp_path / "fresh"]
    done = dangle("fuzz", *flags, "--time", "200", preexec_fn=limit_address_space)
    assert (done.returncode, "ulimit -v" in done.stderr) == (2, True), done.stderr


def test_a_stored_script_is_mapped_to_the_build(tmp_path):
    """It imports jaxlib's MLIR, and the build has upstream's."""
    released = Path(__file__).parent / "testdata/released/0.1.0/results"
    name = "findings/erase-of-a-module-s-own-op-8fced6dc"
    shutil.copytree(released / name, tmp_path / name)
    idle = ["--time", "0.1", "--jobs", "1", "--no-discovery", "--no-seeds", "--only", "context.new"]
    done = dangle("fuzz", *stock("mlir-19.1.7").flags, *idle, "--out", tmp_path)
    finding = json.loads((tmp_path / name / "finding.json").read_text())
    assert (done.returncode, finding["status"]) == (1, "still-failing")


@pytest.mark.parametrize("command", ["fuzz", "doctor"])
def test_the_default_package_is_refused_beside_another_binding(tmp_path, command):
    done = dangle(command, "--python", stock("jaxlib-0.10.2").python, cwd=tmp_path)
    assert (done.returncode, "give --package jaxlib.mlir" in done.stderr) == (2, True), done.stderr


def test_a_search_with_nothing_to_call_does_not_pass(intact, tmp_path):
    (package_of(intact).parent / "pure.py").write_text("def twice(x: int): return 2 * x\n")
    for flags, complaint in [
        (["--package", "pure"], "pure imports no extension module"),
        (["--package", "jukebox", "--no-discovery"], "no action can make a first call of jukebox"),
    ]:
        out = tmp_path / flags[1]
        done = dangle("fuzz", "--python", intact.python, *flags, "--time", "1", "--out", out)
        assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
        assert dangle("report", out, "--check").returncode == 2
