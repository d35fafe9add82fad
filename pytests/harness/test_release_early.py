"""`--release early`: which variables are dropped and when, and what comes of it."""

import ast
import textwrap

import pytest
from dangle.hook.dangle_release import release_early
from suites import Project

# Each calls see(), which notes the names of the Things that are alive.
FUNCTIONS = {
    "after the last use": (
        "a = Thing('a'); b = Thing('b'); see(); a.x; see(); b.x; see()",
        "ab b -",
    ),
    "never read": ("a = Thing('a'); see()", "-"),
    "assigned again": ("a = Thing('a'); a.x; see(); a = Thing('b'); see(); a.x", "- b"),
    "read by a later turn": ("a = Thing('a')\nfor _ in 'xy':\n a.x; see()\nsee()", "a a -"),
    "read by a loop's head": ("a = Thing('a')\nfor _ in a.x * 2:\n see()", "- -"),
    "carried round a loop": ("a = None\nfor n in 'xy':\n see(); a and a.x; a = Thing(n)", "- x"),
    "read by a condition": ("a = Thing('a')\nwhile a.x:\n a.x.pop(); see()\nsee()", "a -"),
    "past a break": ("a = Thing('a')\nfor _ in 'x':\n a.x; see(); break; a = 0\na.x", "a"),
    "read by a handler": (
        "a = Thing('a')\ntry:\n a.x; 1 / 0; a = 0\nexcept Exception:\n a.x; see()",
        "-",
    ),
    "read by finally": ("a = Thing('a')\ntry:\n a.x; see()\nfinally:\n a.x", "a"),
    "read in one branch": ("a = Thing('a'); a.x; see()\nif not see: a = 0\na.x", "a"),
    "augmented": ("a = [Thing('a')]; len(a); see(); a += []", "a"),
    "deleted later": ("a = Thing('a'); see(); del a", "-"),
    "captured": ("a = Thing('a'); later = lambda: a.x; see(); later()", "a"),
    "in a generator": ("a = Thing('a'); later = (a.x for _ in 'x'); see(); list(later)", "a"),
    "seen through locals": ("a = Thing('a'); see(); locals()['a'].x", "a"),
    "a comprehension's name": ("[see for see in 'x']; see()", "-"),
    "global": ("global a\na = Thing('a'); see()", "a"),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_variable_lives_as_long_as_it_may_be_read(name):
    body, expected = FUNCTIONS[name]
    alive, seen = set(), []

    class Thing:
        def __init__(self, name):
            self.name, self.x = name, [0]
            alive.add(name)

        def __del__(self):
            alive.remove(self.name)

    tree = ast.parse(f"def f():\n{textwrap.indent(body, ' ')}\nf()")
    code = compile(release_early(tree, is_main=False, is_switched=False), name, "exec")
    exec(code, {"Thing": Thing, "see": lambda: seen.append("".join(sorted(alive)) or "-")})
    assert " ".join(seen) == expected


SCRIPT = """\
    "A script that passes today."
    from __future__ import annotations
    import jukebox, sys, helper
    assert (__name__, __spec__, sys.argv[1:]) == ("__main__", None, []) and __doc__
    playlist = jukebox.Playlist("road trip")
    playlist.add("Overture", 215)
    player = jukebox.Player(playlist)
    print(player.duration())
"""


def test_finds_a_missing_keep_alive_in_a_script_that_passes(tmp_path):
    project = Project(tmp_path, "jukebox", ["player-outlives-playlist"])
    project.write(play=SCRIPT, helper="")
    assert project.stress(command=[project.python, "play.py"]).returncode == 0
    done = project.stress("--release", "early", command=[project.python, "play.py"])
    assert done.returncode == 1, done.stderr
    [finding] = project.findings()
    assert finding["diagnosis"]["hazard"] == "argument-dropped"
    assert [finding["sites"][role]["line"] for role in ("freed", "used")] == [7, 8]
    # Its script has the release written out.
    (project.folder / "again.py").write_bytes((finding["folder"] / "repro.py").read_bytes())
    assert finding["id"] in project.stress(command=[project.python, "again.py"]).stdout


NEEDS_ITS_VARIABLE = """
    import jukebox, pytest, tempfile, os, unittest
    def test_needs_its_variable():
        folder = tempfile.TemporaryDirectory()
        name = folder.name
        assert os.path.exists(name)
    class TestCase(unittest.TestCase):
        def test_too(self): test_needs_its_variable()
    @pytest.fixture(scope="module")
    def shared():
        folder = tempfile.TemporaryDirectory()
        name = folder.name
        yield name
    def test_with_a_wide_fixture(shared): assert os.path.exists(shared)
"""
HIDES_A_BUG = """
    def test_first_track(tmp_path):
        playlist = jukebox.Playlist("road trip")
        playlist.add("Overture", 215)
        track = playlist[0]
        assert track.title == "Overture"
"""


def test_a_test_that_fails_in_an_ordinary_way_runs_again_and_is_counted_apart(tmp_path):
    project = Project(tmp_path, "jukebox")
    project.write(test_it=NEEDS_ITS_VARIABLE + HIDES_A_BUG)
    done = project.stress("--release", "early", command=project.pytest)
    assert (done.returncode, "4 passed" in done.stdout) == (0, True), done.stdout + done.stderr
    assert "2 tests failed in an ordinary way" in done.stderr
    assert "test_it.py::test_needs_its_variable" in done.stderr

    project.write(test_it=NEEDS_ITS_VARIABLE + "    def test_wrong(): assert False")
    done = project.stress("--release", "early", command=project.pytest)
    assert (done.returncode, done.stdout.count("1 failed, 3 passed")) == (2, 1)


def test_a_script_that_fails_in_an_ordinary_way_runs_again(tmp_path):
    project = Project(tmp_path, "jukebox")
    project.write(script=NEEDS_ITS_VARIABLE + "    test_needs_its_variable()")
    done = project.stress("--release", "early", command=[project.python, "script.py"])
    assert (done.returncode, "and passed without" in done.stderr) == (0, True), done.stderr


@pytest.mark.parametrize("options", [[], ["-p", "xdist.plugin", "-n", "1"]], ids=["alone", "xdist"])
def test_the_plugin_releases_early(tmp_path, options):
    project = Project(tmp_path, "jukebox", ["track-outlives-playlist"])
    project.write(test_it=NEEDS_ITS_VARIABLE + HIDES_A_BUG)
    done = project.with_plugin("--dangle-release", "early", *options)
    assert (done.returncode, "1 failed, 3 passed" in done.stdout) == (1, True), done.stdout
    assert "Playlist.__getitem__: owner dropped" in done.stdout
    assert "2 tests failed in an ordinary way" in done.stdout
