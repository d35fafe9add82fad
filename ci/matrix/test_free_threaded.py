"""What only a free-threaded build has: races, and objects that cannot be given a page."""

from pathlib import Path

import pytest

LIMITS = "free-threaded Python: a freed object that the collector tracks"
# Correct, though its threads read containers without a lock while others replace the items.
SHARING = """\
import gc, threading, lexicon
words = lexicon.Lexicon("English")
texts = [f"text {n}" for n in range(20)]
blobs = {n: bytes(40 + n) for n in range(20)}
class Box:
    pass
def work(number):
    for n in range(1500):
        texts[n % 20], blobs[n % 20] = f"text {n}", bytes(40 + n % 20)
        assert texts[(n + number) % 20] and blobs[(n + number) % 20]
        Box.latest = [n, Box()]
        texts.append(Box.latest)
        words.define("fen", texts)
        texts.pop()
        if n % 10 == 0:
            assert all(it.word == "fen" for it in words)
            words.clear()
        if n % 500 == 0:
            gc.collect()
for _ in range(2):
    threads = [threading.Thread(target=work, args=[n]) for n in range(4)]
    for it in threads:
        it.start()
    for it in threads:
        it.join()
    work(0)
"""
READS_FREED_TEXT = """\
import ctypes, lexicon
text = bytes(bytearray(100))
address = id(text)
del text
ctypes.string_at(address + 60, 8)
"""
FREES_TWICE_AS_RAW_MEMORY = """\
import ctypes, lexicon, threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
ctypes.pythonapi.PyObject_Malloc.restype = ctypes.c_void_p
block = ctypes.c_void_p(ctypes.pythonapi.PyObject_Malloc(64))
ctypes.pythonapi.PyMem_Free(block)
ctypes.pythonapi.PyMem_Free(block)
"""


def stress(python, script, *options, flags=()):
    Path("it.py").write_text(script)
    return python.dangle("stress", "--out=out", *options, "--", python.path, *flags, "it.py")


def test_the_intact_library_has_no_race(free_threaded):
    free_threaded.mend()
    done = free_threaded.sweep()
    assert (done.returncode, free_threaded.findings()) == (0, [])
    assert not list(Path("out").glob("unconfirmed/*"))
    assert LIMITS in done.stderr
    assert "no races are looked for" not in done.stderr


@pytest.mark.parametrize("member", ["title", "clear"])
def test_a_missing_lock_is_a_race(free_threaded, member):
    free_threaded.plant(f"{member}-without-lock")
    # On a busy machine the threads of one probe can miss each other, and a second run resumes.
    assert any(free_threaded.sweep().returncode == 1 for _ in range(8))
    findings = free_threaded.findings()
    for finding in findings:
        cause = finding["diagnosis"]
        assert cause["hazard"] == "race"
        assert f"lexicon.Lexicon.{member}" in (cause["failed_in"], cause["ended_by"])
        assert finding["reproduced"]["runs"] >= 3
    surest = min(findings, key=lambda it: it["flaky"])
    script = Path("out/findings", surest["id"], "repro.py")
    assert "threading.Thread(" in script.read_text()
    done = free_threaded.dangle("repro", script)
    assert (done.returncode, ": race with lexicon.Lexicon." in done.stdout) == (1, True)
    free_threaded.mend()
    assert free_threaded.dangle("repro", script).returncode == 0


def test_fuzz_says_that_the_gil_hides_races(free_threaded):
    free_threaded.plant("title-without-lock")
    options = ["--package=lexicon", "--time=2", "--jobs=1", "--out=out"]
    done = free_threaded.run("-m", "dangle", "fuzz", *options, PYTHON_GIL="1")
    assert (done.returncode, "no races are looked for" in done.stderr) == (0, True)


@pytest.mark.parametrize("cover", ["native", "all"])
def test_threads_that_share_objects_rightly_pass(free_threaded, cover):
    free_threaded.mend()
    done = stress(free_threaded, SHARING, f"--fence={cover}")
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    assert LIMITS in done.stderr


def test_an_untracked_object_has_a_page(free_threaded):
    assert stress(free_threaded, READS_FREED_TEXT, "--fence=all").returncode == 1
    [finding] = free_threaded.findings()
    assert (finding["kind"], finding["sites"]["freed"]["line"]) == ("use-after-free", 4)


def test_an_object_that_is_freed_as_raw_memory_is_held_too(free_threaded):
    assert stress(free_threaded, FREES_TWICE_AS_RAW_MEMORY, "--fence=all").returncode == 1
    [finding] = free_threaded.findings()
    assert (finding["kind"], finding["sites"]["freed"]["line"]) == ("double-free", 5)


def test_a_second_interpreter_finds_the_allocator_wrapped(free_threaded):
    script = "import lexicon\nfrom concurrent import interpreters\ninterpreters.create().close()\n"
    done = stress(free_threaded, script)
    assert (done.returncode, "cannot be wrapped" in done.stderr) == (0, False)


def test_lines_are_named_in_another_thread(free_threaded):
    free_threaded.plant("merge-with-itself")
    script = "import lexicon, threading\ndef work():\n    words = lexicon.Lexicon('English')\n"
    script += "    words.define('fen', 'a marsh')\n    words.merge(words)\n"
    assert stress(free_threaded, script + "threading.Thread(target=work).start()\n").returncode == 1
    [finding] = free_threaded.findings()
    assert [finding["sites"][it]["line"] for it in ("allocated", "freed", "used")] == [4, 5, 5]


def test_an_allocator_that_cannot_be_wrapped_is_named(free_threaded):
    done = stress(free_threaded, "import lexicon", flags=["-Xdev"])
    assert (done.returncode, "and no Python object" in done.stderr) == (0, True)


def test_doctor_and_repro_name_the_limits(free_threaded):
    free_threaded.mend()
    Path("it.py").write_text("import lexicon\nlexicon.Lexicon('English')\n")
    assert LIMITS in free_threaded.dangle("doctor", "--package=lexicon").stdout
    assert LIMITS in free_threaded.dangle("repro", "it.py", "--runs=1").stderr
