"""`dangle fuzz` and the Hypothesis machine on libraries that they are told nothing about."""

import json
import re
import signal
import socket
import subprocess

import pytest
from builds import dangle
from campaigns import Run, findings_in, summary_of
from dangle.machine import BindingFailure, BindingMachine
from extensions.packages import FAULTS, TECHNOLOGIES, add_source, faults_of, install
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test

# These faults share a group with another cause, and either may give the finding its title.
GROUPED = ("depot.Shelf.stock", "depot.Audit.__exit__", "depot.Crate.__setstate__", "depot.Gate.")
# Part of the title of each fault's finding.
TITLES = {
    "jukebox": [
        "jukebox.Track from jukebox.Playlist.__getitem__: owner dropped",
        "jukebox.TrackIterator from jukebox.Playlist.__iter__: owner dropped",
        "jukebox.Player: argument of jukebox.Player.__init__ dropped",
        "jukebox.Cover from jukebox.Playlist.cover: member replaced by jukebox.Playlist.cover",
        "jukebox.Progress from jukebox.Player.play: freed as that call returned",
        "pybind11 instance whose constructor never ran",
    ],
    "terrain": [
        "terrain.Station from terrain.Survey.__getitem__: storage moved by terrain.Survey.measure",
        "memoryview from terrain.Relief.shades: owner dropped",
        "terrain.Station from terrain.Survey.check: owner dropped",
        "terrain.Level: argument of terrain.Level.aim dropped",
        "terrain.Survey.find: one reference too few",
        "reference count drift in terrain.Survey.count",
    ],
    "ledger": [
        "storage moved by ledger.Account.post",
        "ledger.Account.audit: freed inside the call",
        "ledger.Account.correct: freed inside the call",
        "ledger.Budget: constructor ran twice",
        "ledger.Account.attach: error path of a refused allocation",
        "leak in ledger.Account.statement",
    ],
    "lexicon": [
        "lexicon.EntryIterator from lexicon.Lexicon.__iter__: owner dropped",
        "lexicon.Lexicon.merge: freed inside the call",
        "lexicon.Entry.meaning: one reference too few",
        "lexicon.Lexicon: ",  # It is unbuilt both if __init__ is skipped and if that raises.
        "lexicon.Speller: dies without clearing its weak references",
        "lexicon.Speller: used after its constructor raised",
        "lexicon.Speller.__init__: error path of a refused allocation",
    ],
    "depot": [
        " depot.Shelf.stock",
        "depot.Total from depot.Shelf.total: storage moved by depot.Shelf.recount",
        "depot.Shelf: still points to what depot.Shelf.rebrand freed",
        "depot.Ticket from depot.Shelf.reserve: owner dropped",
        " in depot.Shelf.watch",
        "generator from depot.Label.letters: storage moved by depot.Label.append",
        " depot.Crate.__setstate__",
        "leak in depot.Label.check",
        "depot.Crate.note",
        "depot.Dock.latest",
        "depot.Gate: argument of depot.Gate.__init__ dropped",
        "depot.Gate.tally",  # Its script shrinks to the one above, if a drop is left out.
        " depot.Audit.__exit__",
        " in depot.Scale.weigh",
        "depot.Seal: its module still points to it after its death",
        "depot.Dock.matches: freed inside the call",
        "depot.Roster.length_of: freed inside the call",
        "depot.Roster.notice_width: freed inside the call",
        "leak in depot.Roster.count",
    ],
}


def sweep(build, out):
    options = ["--sweeps-only", "--time", 600, "--jobs", 1, "--out", out]
    done = dangle("fuzz", *build.flags, *options)
    summary = summary_of(out)
    assert summary["probes_done"] == summary["probes"] > 0, done.stderr
    return done.returncode


@pytest.mark.parametrize("library", TECHNOLOGIES)
def test_the_sweeps_name_each_fault(tmp_path, library):
    faults = [fault.name for fault in faults_of(library) if not fault.needs_walk]
    assert sweep(install(tmp_path, library, faults), tmp_path / "out") == 1
    findings = findings_in(tmp_path / "out").values()
    names = [it["title"] for it in findings]
    names += [name for it in findings for name in it["also_in"] if any(g in name for g in GROUPED)]
    assert [each for each in TITLES[library] if not any(each in it for it in names)] == [], names
    assert len(TITLES[library]) == len(faults) >= len(findings)


@pytest.mark.parametrize("fault", [it for it in FAULTS if it.needs_walk], ids=lambda it: it.name)
def test_a_walk_finds_what_no_sweep_holds(tmp_path, fault):
    build, out = install(tmp_path, fault.library, [fault.name]), tmp_path / "out"
    with Run(out, *build.flags, "--jobs", 1, "--seed", 1) as run:
        run.wait_until(lambda: findings_in(out))
        assert run.end(signal.SIGINT) == 1
    [title] = findings_in(out)
    assert fault.entry_point in title


def test_a_constructor_that_ignores_its_arguments_gets_none(tmp_path):
    listed = dangle("doctor", *install(tmp_path, "depot").flags, "--list").stdout
    assert set(re.findall(r"\$out = depot\.Crate\(.*", listed)) == {"$out = depot.Crate()"}
    assert "$self.pause()" in listed


def test_a_named_tuple_gets_no_hostile_arguments(tmp_path):
    build = install(tmp_path, "ledger")
    add_source(build, "import collections\nPair = collections.namedtuple('Pair', 'left right')\n")
    listed = dangle("doctor", *build.flags, "--list").stdout.splitlines()
    assert any("$out = ledger.Pair(" in line for line in listed)
    assert [line for line in listed if "ledger.Pair(" in line and "Hostile" in line] == []


def test_two_jobs_share_the_sweeps_and_end_with_them(tmp_path):
    build, out = install(tmp_path, "terrain", ["station-after-growth"]), tmp_path / "out"
    done = dangle("fuzz", *build.flags, "--sweeps-only", "--time=0", "--jobs=2", "--out", out)
    assert done.returncode == 1, done.stderr
    assert list(findings_in(out)) == ["terrain.Station after terrain.Survey.measure"]
    assert summary_of(out)["probes_done"] == summary_of(out)["probes"]


@pytest.mark.parametrize("option", ["--only=*", "--all-targets"])
def test_sweeps_alone_are_refused_where_there_are_none(tmp_path, option):
    done = dangle("fuzz", "--sweeps-only", option, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "have no sweeps" in done.stderr


@pytest.mark.parametrize("library", TECHNOLOGIES)
def test_an_intact_library_is_clean_and_wholly_reached(tmp_path, library):
    assert sweep(install(tmp_path, library), tmp_path / "out") == 0
    summary = summary_of(tmp_path / "out")
    assert summary["findings"] == []
    # jukebox refuses to be pickled.
    assert [it for it in summary["api_not_reached"] if not it.endswith(".__reduce__")] == []
    assert not list(tmp_path.glob("out/unconfirmed/*"))


@pytest.mark.parametrize(("library", "technology"), TECHNOLOGIES.items())
def test_doctor_names_the_profile_and_the_technology(tmp_path, library, technology):
    done = dangle("doctor", *install(tmp_path, library).flags)
    rows = dict(line.split(maxsplit=1) for line in done.stdout.splitlines())
    assert (done.returncode, rows["profile"]) == (0, "generic"), done.stderr
    assert technology in rows["binding"]


def test_a_class_that_is_never_released_is_one_finding_and_hides_no_leak(tmp_path):
    build = install(tmp_path, "ledger", ["statement-leaks-text"])
    add_source(
        build,
        """
import ctypes
def open_account():
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(Account))
    return Account("opened")
""",
    )
    assert sweep(build, tmp_path / "out") == 1
    assert sorted(findings_in(tmp_path / "out")) == [
        "instances never release their class: ledger.Account",
        "leak in ledger.Account.statement",
    ]


def test_a_bounded_cache_is_no_leak(tmp_path):
    build = install(tmp_path, "ledger")
    add_source(
        build,
        """
import collections
_latest = collections.deque(maxlen=200)
def open_account():
    _latest.append(Account("opened"))
_log = []
def log_account():
    _log.append(Account("logged"))
    if len(_log) > 133:
        del _log[:33]
""",
    )
    assert sweep(build, tmp_path / "out") == 0
    reached = summary_of(tmp_path / "out")["api_reached"]
    assert {"ledger.open_account", "ledger.log_account"} <= set(reached)


def test_the_raw_module_of_swig_is_left_to_its_proxies(tmp_path):
    build = install(tmp_path, "lexicon")
    add_source(build, "\ndel Speller\n")
    assert "Speller.__init__" in dangle("doctor", *build.flags, "--list").stdout
    add_source(build, "from . import _native\n_native.Speller_swigregister = len\n")
    after = dangle("doctor", *build.flags, "--list").stdout
    assert "Speller.__init__" not in after
    assert "Lexicon.__init__" in after


def test_an_unknown_api_can_neither_delete_a_file_nor_connect(tmp_path):
    build, precious = install(tmp_path, "lexicon"), tmp_path / "precious"
    precious.write_text("kept")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        add_source(
            build,
            f"""
import contextlib, os, socket
def tidy():
    with contextlib.suppress(OSError):
        os.remove({str(precious)!r})
    with contextlib.suppress(OSError):
        socket.create_connection({server.getsockname()}).close()
    return Lexicon("tidied")
""",
        )
        assert sweep(build, tmp_path / "out") == 0
        assert "lexicon.tidy" in summary_of(tmp_path / "out")["api_reached"]
        assert precious.read_text() == "kept"
        with pytest.raises(BlockingIOError):
            server.accept()
        # Unconfined, the same call does both.
        subprocess.run([build.python, "-c", "import lexicon; lexicon.tidy()"], check=True)
        assert not precious.exists()
        server.accept()[0].close()


@pytest.mark.parametrize("library", ["jukebox", "ledger"])
def test_the_same_script_has_the_same_id_under_stress(tmp_path, library):
    build = install(tmp_path, library, [fault.name for fault in faults_of(library)])
    assert sweep(build, tmp_path / "out") == 1
    for finding in findings_in(tmp_path / "out").values():
        lines = (tmp_path / "out/findings" / finding["id"] / "repro.py").read_text().splitlines()
        script, out = tmp_path / "script.py", tmp_path / finding["id"]
        script.write_text("\n".join(line for line in lines if not line.startswith("#")))
        dangle("stress", "--out", out, "--", build.python, script)
        assert json.loads((out / "summary.json").read_text())["findings"] == [finding["id"]]


@pytest.mark.parametrize("faults", [[], ["level-outlives-survey"]])
def test_the_machine_takes_any_package(tmp_path, faults):
    build = install(tmp_path, "terrain", faults)
    machine = type("Aimed", (BindingMachine,), {"python": build.python, "package": build.package})
    causes = []
    try:
        run_state_machine_as_test(
            machine, settings=settings(stateful_step_count=10, phases=[Phase.generate])
        )
        assert machine.statistics().steps > 0
    except BindingFailure as failure:
        causes.append(failure.cause)
    finally:
        BindingMachine.stop_workers()
    assert causes == ["terrain.Level.aim argument-dropped"] * len(faults)
