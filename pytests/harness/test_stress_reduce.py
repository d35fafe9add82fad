"""`stress --reduce`, and `minimize` on the finding of a whole command."""

import ast

from suites import Project

HELPER = """
    import jukebox
    KEPT = []
    def playlist(*titles):
        made = jukebox.Playlist("road trip")
        for title in titles:
            made.add(title, 215)
        return made
"""
FILLER = "".join(
    f"def test_{n}(): assert helper.playlist('a', 'b')[1].title == 'b'\n" for n in range(40)
)


def two_files(first, second):
    return {
        "helper": HELPER,
        "test_a": f"import helper, jukebox\n{FILLER}def test_first(): {first}\n",
        "test_b": f"import helper\nfrom helper import KEPT\n{FILLER}def test_second(): {second}\n",
    }


ACROSS_TESTS = two_files("helper.KEPT.append(helper.playlist('x', 'y')[1])", "KEPT[0].title")


def check_standalone(project, script, finding, most_statements):
    """Returns the modules that it imports."""
    tree = ast.parse(script.read_text())
    assert sum(isinstance(node, ast.stmt) for node in ast.walk(tree)) <= most_statements
    for file in project.folder.glob("*.py"):
        file.unlink()
    again = project.dangle("stress", "--", project.python, script)
    assert (again.returncode, f"id {finding['id']}" in again.stdout) == (1, True), again.stdout
    return {each.name for n in ast.walk(tree) if isinstance(n, ast.Import) for each in n.names}


def test_a_bug_across_two_tests_becomes_a_few_calls(tmp_path):
    project = Project(tmp_path, "jukebox", ["track-outlives-playlist"])
    project.write(**ACROSS_TESTS)
    done = project.stress("--reduce", command=project.pytest)
    assert (done.returncode, "of the binding's calls" in done.stdout) == (1, True), done.stderr
    [finding] = project.findings()
    assert finding["sites"]["freed"]["source"].startswith("del ")
    assert check_standalone(project, finding["folder"] / "repro.py", finding, 7) == {"jukebox"}


def test_minimize_runs_only_a_command_that_this_user_ran(tmp_path):
    project = Project(tmp_path, "jukebox", ["track-outlives-playlist"])
    project.write(**ACROSS_TESTS)
    project.stress(command=project.pytest)
    [finding] = project.findings()
    small = tmp_path / "small.py"
    ours, project.env["XDG_CACHE_HOME"] = project.env["XDG_CACHE_HOME"], str(tmp_path / "other")
    refused = project.dangle("minimize", finding["folder"], "-o", small)
    assert (refused.returncode, "--sandbox off" in refused.stderr) == (2, True)
    project.env["XDG_CACHE_HOME"] = ours
    done = project.dangle("minimize", finding["folder"], "-o", small)
    assert done.returncode == 1, done.stderr
    assert check_standalone(project, small, finding, 7) == {"jukebox"}

    project.write(test_a="def test_fine(): pass")
    mended = project.dangle("minimize", finding["folder"], "-o", small)
    assert (mended.returncode, "Does not fail" in mended.stdout) == (0, True)


def test_a_view_and_an_early_release_are_written_out(tmp_path):
    project = Project(tmp_path, "terrain", ["shades-outlive-relief"])
    project.write(
        test_it="""
        import terrain
        def test_shades():
            survey = terrain.Survey("north ridge")
            survey.measure("cairn", 120.0)
            relief = survey.relief()
            shades = relief.shades()
            assert shades[0] >= 0
        """
    )
    done = project.stress("--release", "early", "--reduce", command=project.pytest)
    assert "of the binding's calls" in done.stdout, done.stdout + done.stderr
    [finding] = project.findings()
    assert check_standalone(project, finding["folder"] / "repro.py", finding, 7) == {"terrain"}


def test_what_calls_cannot_express_is_reduced_as_source_across_files(tmp_path):
    project = Project(tmp_path, "jukebox", ["progress-outlives-callback"])
    files = two_files(
        "jukebox.Player(helper.playlist('x')).play(helper.KEPT.append)", "KEPT[0].elapsed"
    )
    project.write(**files)
    done = project.stress("--reduce", command=project.pytest)
    assert "statements of your source" in done.stdout, done.stdout + done.stderr
    [finding] = project.findings()
    assert check_standalone(project, finding["folder"] / "repro.py", finding, 12) == {"jukebox"}


def test_otherwise_the_set_of_tests_is_reduced_and_it_says_so(tmp_path):
    project = Project(tmp_path, "jukebox", ["progress-outlives-callback"])
    project.write(
        test_it="""
        import jukebox
        heard, switches = [], []
        def test_idle(): pass
        def test_switch_on(monkeypatch): switches.append(monkeypatch)
        def test_idle_again(): pass
        def test_plays():
            playlist = jukebox.Playlist("road trip")
            playlist.add("Overture", 215)
            jukebox.Player(playlist).play(heard.append)
            assert not switches or heard[0].elapsed
        """
    )
    done = project.stress("--reduce", command=project.pytest)
    assert "Not standalone" in done.stdout, done.stdout + done.stderr
    [finding] = project.findings()
    again = project.dangle("stress", "--", project.python, finding["folder"] / "repro.py")
    assert (again.returncode, "test_it.py ." in again.stdout) == (1, True)
    script = (finding["folder"] / "repro.py").read_text()
    assert ("test_switch_on" in script, "test_idle" in script) == (True, False)


def test_reduce_needs_a_folder(tmp_path):
    done = Project(tmp_path, "jukebox").dangle("stress", "--reduce", "--", "true")
    assert (done.returncode, "needs --out" in done.stderr) == (2, True)
