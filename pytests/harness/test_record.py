"""`dangle record`, through to a campaign that starts from the recordings."""

import gzip
import re
import signal
import subprocess

import pytest
from builds import ROOT, dangle, stock
from campaigns import Run, findings_in
from dangle.inside.shrink import SMALL_ENOUGH, shrink
from extensions.packages import add_source
from suites import Project

PLAYLIST = """
    import jukebox
    def test_first_track():
        playlist = jukebox.Playlist("v7 $road trip")
        playlist.add("Ouvertüre", 215)
        track = playlist[0]
        assert track.title == "Ouvertüre"
        del track
        playlist.cover = jukebox.Cover("sunset")
        try:
            playlist[5]
        except IndexError:
            pass
"""
RECORDED = """\
# dangle-recording 1
import contextlib
import jukebox

v0 = jukebox.Playlist('v7 $road trip')
v0.add('Ouvert\\xfcre', 215)
v1 = v0[0]
v1.title
del v1
v2 = jukebox.Cover('sunset')
v0.cover = v2
del v2
with contextlib.suppress(Exception):
    v0[5]
"""


def record(project, *command):
    arguments = ["--package", project.build.package, "--out", project.out]
    return project.dangle("record", *arguments, "--", *command)


def recordings(project):
    return [path.read_text() for path in sorted(project.out.glob("recordings/*.py"))]


def test_stores_calls_as_plain_python_and_drops_repeats(tmp_path):
    project = Project(tmp_path, "jukebox")
    project.write(test_it=PLAYLIST)
    done = record(project, *project.pytest)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stderr
    assert "7 calls were recorded, and 1 new programs" in done.stdout
    assert "100.0% of the calls" in done.stdout
    assert recordings(project) == [RECORDED]
    assert "0 new programs" in record(project, *project.pytest).stdout


@pytest.mark.parametrize("options", [[], ["-p", "xdist.plugin", "-n", "1"]], ids=["alone", "xdist"])
def test_the_plugin_records_the_same(tmp_path, options):
    project = Project(tmp_path, "jukebox")
    project.write(test_it=PLAYLIST)
    done = project.with_plugin("--dangle-record", project.out, *options)
    assert (done.returncode, "7 calls were recorded" in done.stdout) == (0, True), done.stdout
    assert recordings(project) == [RECORDED]


def test_keeps_no_object_alive_and_follows_forks_and_subprocesses(tmp_path):
    project = Project(tmp_path, "ledger")
    project.write(
        script="""
        import ledger, multiprocessing, subprocess, sys
        account, memo = ledger.Account("Ada"), bytearray(b"rent")
        before = sys.getrefcount(account), sys.getrefcount(memo)
        account.post(1250), memoryview(account).release(), len(account)
        try:
            account.post(memo)
        except TypeError:
            pass
        assert (sys.getrefcount(account), sys.getrefcount(memo)) == before
        fork = multiprocessing.get_context("fork").Process(target=account.statement)
        fork.start(), fork.join()
        subprocess.run([sys.executable, "-c", "import ledger; ledger.Account('Bo').clear()"])
        """
    )
    done = record(project, project.python, "script.py")
    assert done.returncode == 0, done.stderr
    text = "".join(recordings(project))
    for call in ("ledger.Account('Ada')", "memoryview(v0)", "v0.statement()", "v0.clear()"):
        assert call in text
    assert "__init__" not in text and "__new__" not in text


def test_says_what_it_could_not_express(tmp_path):
    project = Project(tmp_path, "lexicon")
    project.write(
        script="import lexicon, sys\nlexicon.Lexicon('a').define('b', sys.flags.__hash__)"
    )
    done = record(project, project.python, "script.py")
    assert "50.0% of the calls" in done.stdout
    assert re.search(
        r"1 calls could not be expressed.*\n +1  an object of type method", done.stdout
    )


def test_a_failing_command_is_recorded_and_one_without_calls_is_an_error(tmp_path):
    project = Project(tmp_path, "jukebox")
    for code, words in (("pass", "no process was seen"), ("import jukebox", "never called")):
        done = record(project, project.python, "-c", code)
        assert (done.returncode, words in done.stderr) == (2, True)
    done = record(project, project.python, "-c", "import jukebox; jukebox.Cover('a'); 1 / 0")
    assert (done.returncode, len(recordings(project))) == (2, 1)


# What no signature could supply: a Python class around a native one, that needs a file with a key.
LIBRARY = """
_makers = [Playlist]
del Playlist, _native.Playlist
DEFAULT = Cover('made by the import')
class Library:
    def __init__(self, path):
        self._playlist = _makers[0]("all")
        with open(path) as file:
            if file.readline() != "#LIBRARY 7731\\n":
                raise ValueError
            for line in file:
                self._playlist.add(line.split()[0], int(line.split()[1]))
        self.cover = Cover("front")
    def __enter__(self): return self
    def __exit__(self, *error): pass
    @property
    def first(self): return self._playlist[0]
"""
USES_THE_LIBRARY = """
    import jukebox
    def test_library(tmp_path):
        path = tmp_path / "music.txt"
        path.write_text("#LIBRARY 7731\\n" + "".join(f"song{n} {n}\\n" for n in range(1, 2000)))
        with jukebox.Library(path) as library:
            assert (library.first.title, library.cover.caption) == ("song1", "front")
"""


def with_a_python_layer(tmp_path, faults=()):
    project = Project(tmp_path, "jukebox", faults)
    add_source(project.build, LIBRARY + "__all__ = [n for n in dir() if n[0] != '_']\n")
    project.write(test_it=USES_THE_LIBRARY)
    assert record(project, *project.pytest).returncode == 0
    return project


def test_a_packages_python_stands_for_its_calls_and_a_file_comes_along_cut_short(tmp_path):
    project = with_a_python_layer(tmp_path)
    [text] = recordings(project)
    for call in ("v0 = jukebox.Library('music.txt')", "= v0.cover", "= v0.first", ".caption"):
        assert call in text
    assert "Playlist" not in text and "made by the import" not in text
    [data] = project.out.glob("recordings/files/*")
    assert data.read_text().startswith("#LIBRARY 7731\nsong1 1\n")
    assert data.stat().st_size < SMALL_ENOUGH
    [script] = project.out.glob("recordings/*.py")
    assert subprocess.run([project.python, script], cwd=tmp_path).returncode == 0


def test_a_campaign_starts_from_the_recordings(tmp_path):
    project = with_a_python_layer(tmp_path, ["track-outlives-playlist"])
    with Run(project.out, *project.build.flags, "--jobs", 1, "--seed", 1) as run:
        run.wait_until(lambda: findings_in(project.out))
        assert run.end(signal.SIGINT) == 1
    assert re.search(r"(\d+) of \1 calls replayed, in 1 of 1 recordings", run.err), run.err
    [script, *_] = project.out.glob("findings/*/repro.py")
    assert "#LIBRARY 7731" in script.read_text()


def test_a_damaged_recording_is_named(tmp_path):
    project = with_a_python_layer(tmp_path)
    [data] = project.out.glob("recordings/files/*")
    data.unlink()
    done = project.dangle("fuzz", *project.build.flags, "--out", project.out, "--time", 1)
    assert (done.returncode, f"needs files/{data.name}" in done.stderr) == (2, True)


def test_calls_from_inside_a_framework_replay(tmp_path):
    python = stock("jaxlib-0.10.2").python
    workload = ROOT / "ci/bench/stress_workloads/jax_lowering.py"
    done = dangle(
        "record", "--package", "jaxlib.mlir", "--out", tmp_path, "--", python, workload, 1
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"([\d.]+)% of the calls", done.stdout)[1]) >= 80
    text = "".join(path.read_text() for path in tmp_path.glob("recordings/*.py"))
    assert re.search(r"with v\d+, v\d+, v\d+:\n +v\d+ = jaxlib.mlir.dialects.stablehlo\.", text)


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_shrinking_keeps_the_lines_that_are_needed(pack):
    def unpacked(data):
        return data if pack is bytes else gzip.decompress(data)

    def works(data):
        return b"row 1234 x\n" in unpacked(data) and unpacked(data).startswith(b"head\n")

    whole = pack(b"head\n" + b"".join(b"row %d x\n" % number for number in range(5000)))
    *_, least = shrink(whole, works)
    assert works(least) and len(unpacked(least)) <= SMALL_ENOUGH
    assert list(shrink(b"\0" + unpacked(whole), lambda data: True)) == []
