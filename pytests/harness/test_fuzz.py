"""`dangle fuzz`, `doctor` and `prune`, from the command line."""

import json
import signal

import pytest
from builds import ROOT, SAFE_MLIR, dangle, stock
from campaigns import Run, findings_in, summary_of, wait_until

QUICK = ["--no-discovery", "--jobs", "1", "--seed", "1"]


def test_safe_mlir_is_clean_under_asan(tmp_path):
    out = tmp_path / "résultats d'hier"
    done = dangle("fuzz", "--time", 8, "--jobs", 1, "--seed", 1, "--out", out, preset="asan")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "under ASan" in done.stderr
    assert summary_of(out)["findings"] == []


def test_few_steps_of_a_mutated_program_lack_an_operand(tmp_path):
    """Without the sweeps, which go on to use handles that they expect to be refused."""
    with Run(tmp_path, *QUICK) as run:
        run.wait_until(
            lambda: (tmp_path / "summary.json").exists() and summary_of(tmp_path)["programs"] > 1000
        )
        assert run.end(signal.SIGINT) == 0
    summary = summary_of(tmp_path)
    assert summary["steps"] >= 0.85 * (summary["steps"] + summary["skipped_steps"]) > 0


def test_a_stock_build_from_first_findings_to_known_bugs(tmp_path):
    jaxlib, out, known = stock("jaxlib-0.10.2"), tmp_path / "out", tmp_path / "known.toml"
    with Run(out, *jaxlib.flags, *QUICK, "--contract", "strict") as run:
        run.wait_until(lambda: len(findings_in(out)) >= 4)
        second = dangle("fuzz", *jaxlib.flags, "--out", out)
        assert (second.returncode, "another dangle" in second.stderr) == (2, True)
        assert run.end(signal.SIGINT) == 1
        wait_until(lambda: not run.survivors(), 10)
    found = findings_in(out)
    assert sorted(finding["id"] for finding in found.values()) == summary_of(out)["findings"]

    for finding in list(found.values())[:3]:
        assert finding["triage_seconds"] > 0
        script = out / "findings" / finding["id"] / "repro.py"
        again = dangle("repro", script, *jaxlib.flags, "--json", "--runs", 1)
        assert again.returncode == 1, again.stderr
        assert json.loads(again.stdout)["results"][0]["finding"]["id"] == finding["id"]

    assert dangle("accept", out, "--known", known).returncode == 0
    dangle("fuzz", *jaxlib.flags, *QUICK, "--time", 0.01, "--known", known, "--out", out)
    for cause in found:
        resumed = findings_in(out)[cause]
        assert (resumed["status"], bool(resumed["known"])) == ("still-failing", True)


def test_a_kill_loses_nothing_and_the_corpus_can_be_pruned(tmp_path):
    corpus = tmp_path / "corpus"
    with Run(tmp_path, *QUICK) as run:
        run.wait_until(lambda: corpus.exists() and len(list(corpus.iterdir())) > 50)
        run.end(signal.SIGKILL)
        wait_until(lambda: not run.survivors(), 10)
    before = {file.name: file.read_text() for file in corpus.glob("[!.]*")}
    assert all(text.startswith("dangle-program 1\n") for text in before.values())

    assert dangle("fuzz", *QUICK, "--time", 1, "--out", tmp_path).returncode == 0
    assert all((corpus / name).read_text() == text for name, text in before.items())

    twin = corpus / "twin"
    twin.write_text(max(before.values(), key=len) + "# The same steps, in a longer file.\n" * 99)
    assert dangle("prune", tmp_path).returncode == 0
    assert not twin.exists()
    assert any(corpus.iterdir())


def test_a_finding_is_fixed_then_back_again_and_known_ones_do_not_fail(tmp_path):
    switch, actions, out = tmp_path / "broken", tmp_path / "actions.toml", tmp_path / "out"
    actions.write_text(
        '[imports]\nos = "import os"\n[[action]]\nname = "trip"\nweight = 500\n'
        f"python = '''os.path.exists({str(switch)!r}) and os.abort()'''\n"
    )
    flags = [*QUICK, "--actions", actions]

    def resume(*more):
        done = dangle("fuzz", *flags, "--time", 0.01, "--out", out, *more)
        return done.returncode, findings_in(out)["call of trip"]["status"]

    switch.touch()
    with Run(out, *flags) as run:
        run.wait_until(lambda: "call of trip" in findings_in(out))
        assert run.end(signal.SIGINT) == 1
    switch.unlink()
    assert resume() == (0, "fixed")
    switch.touch()
    assert resume() == (1, "back-again")
    assert dangle("accept", out, "--known", tmp_path / "known.toml").returncode == 0
    assert resume("--known", tmp_path / "known.toml") == (0, "still-failing")


def test_only_the_chosen_actions_are_drawn_and_recorded(tmp_path):
    out, record = tmp_path / "out", tmp_path / "record"
    only = ["--only", "context.new", "--only", "location.u*", "--no-seeds", "--record", record]
    with Run(out, *QUICK, *only) as run:
        run.wait_until(lambda: len(list(record.glob("program-*.py"))) >= 3)
        assert run.end(signal.SIGINT) == 0
    steps = [line for file in out.glob("corpus/*") for line in file.read_text().splitlines()[1:]]
    assert {step.split()[2] for step in steps} == {"context.new", "location.unknown"}
    assert any("ir.Location.unknown(" in file.read_text() for file in record.iterdir())


def test_every_fuzz_target_gets_a_turn(tmp_path):
    done = dangle("fuzz", "--all-targets", "--time", 1, *QUICK, "--out", tmp_path, preset="asan")
    assert done.returncode == 0, done.stdout + done.stderr
    targets = {file.stem for file in (ROOT / "fuzzers").glob("*_fuzzer.cpp")}
    assert {folder.name for folder in (tmp_path / "target-corpus").iterdir()} == targets


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--python", "/no/such/python"], "no Python interpreter at /no/such/python"),
        (["--python", "/bin/true"], "not a working Python interpreter"),
        (["--package", "no_such_package"], "has no package no_such_package"),
        (["--out", "/proc/results"], "/proc/results"),
        (["--jobs", "0"], "--jobs must be from 1"),
        (["--time", "-1"], "negative"),
        (["--known", "/no/such.toml"], "/no/such.toml"),
        (["--no-discovery", "--only", "op.frob*"], "'op.frob*' matches the name of no action"),
        (["--no-discovery", "--only", "op.erase"], "add one that takes no handle"),
    ],
)
def test_a_broken_set_up_is_status_2(tmp_path, arguments, message):
    done = dangle("fuzz", *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("name", ["mlir-19.1.7", "jaxlib-0.1.75", "jaxlib-0.10.2", "iree"])
def test_doctor_arms_the_fence_and_discovers_actions(name):
    done = dangle("doctor", *stock(name).flags, "--list")
    assert done.returncode == 0, done.stderr
    assert "fence: it caught a planted use-after-free" in done.stdout
    assert "ir.IntegerType.width/read" in done.stdout
    assert ".dump/" not in done.stdout


def test_safe_mlir_has_every_action():
    done = dangle("doctor", *SAFE_MLIR.flags, "--no-discovery")
    assert (done.returncode, "\noff " in done.stdout) == (0, False), done.stdout
