"""One bug has one id, whatever shows it, and two bugs have two. See testdata/causes/README.md."""

import json
from pathlib import Path

import pytest
from builds import STOCK_PACKAGES, dangle, stock
from campaigns import findings_in
from extensions.packages import FAULTS, faults_of, install

CAUSES = Path(__file__).parent / "testdata" / "causes"
MISUSE = {"value-after-erase-2ea6c1b6"}
TRACK = CAUSES / "jukebox/jukebox-playlist-getitem-owner-dropped-f3dfbfaa/title-read.py"
# How each ending of faults.toml reads in a title. A failed assertion is titled by its message.
ENDINGS = {
    "argument dropped": ": argument of {entry} dropped",
    "owner dropped": " from {entry}: owner dropped",
    "storage moved by a call": ": storage moved by {ender}",
    "member replaced by a call": ": member replaced by {ender}",
    "forgotten by a call": ": still points to what {ender} freed",
    "forgotten by a constructor": ": still points to what {ender} freed",
    "constructor ran twice": ": constructor ran twice",
    "callback returned": " from {entry}: freed as that call returned",
    "freed inside the call": "{entry}: freed inside the call",
    "one reference too few": "{entry}: one reference too few",
    "weak references left": "{entry}: dies without clearing its weak references",
    "remembered after its death": "{entry}: its module still points to it after its death",
    "constructor never ran": " constructor never ran",
    "constructor raised": ": used after its constructor raised",
}


def build_named(name, tmp_path):
    if name in STOCK_PACKAGES:
        return stock(name)
    return install(tmp_path, name, [fault.name for fault in faults_of(name)])


def under_repro(build, script, **options):
    done = dangle("repro", script, "--python", build.python, "--json", "--runs", "1", **options)
    assert done.returncode == 1, done.stdout + done.stderr
    return json.loads(done.stdout)["results"][0]["finding"]


def under_stress(out, *command, **options):
    done = dangle("stress", "--out", out, "--", *command, **options)
    assert done.returncode == 1, done.stdout + done.stderr
    (finding,) = findings_in(out).values()
    return finding


@pytest.mark.parametrize(
    "script", sorted(CAUSES.glob("*/*/*.py")), ids=lambda it: str(it.relative_to(CAUSES))
)
def test_a_script_gets_the_id_of_its_folder(tmp_path, script):
    build, id = build_named(script.parent.parent.name, tmp_path), script.parent.name
    expected = (id, "misuse" if id in MISUSE else "bug")
    for finding in under_repro(build, script), under_stress(tmp_path / "out", build.python, script):
        assert (finding["id"], finding["verdict"]) == expected


@pytest.mark.parametrize(
    "fault",
    [fault for fault in FAULTS if "assert " not in fault.script],
    ids=lambda fault: f"{fault.library}-{fault.name}",
)
def test_a_title_says_what_happened(tmp_path, fault):
    build = install(tmp_path, fault.library, [fault.name])
    finding = under_repro(build, "-", input=fault.script)
    names = {"entry": fault.entry_point, "ender": fault.ended_by}
    names = {role: f"{fault.library}.{name}" for role, name in names.items()}
    assert ENDINGS[fault.ended].format(**names) in finding["title"]
    assert (finding["kind"], finding["class"]) == (fault.kind, fault.class_)
    assert finding["package"] == fault.library
    assert finding["environment"]["python"] and finding["environment"]["dangle"]


def test_an_id_needs_no_source_lines(tmp_path):
    build, text = build_named("jukebox", tmp_path), TRACK.read_text()
    findings = [
        under_repro(build, "-", input=text),
        under_stress(tmp_path / "input", build.python, "-", input=text),
        under_stress(tmp_path / "argument", build.python, "-c", text),
    ]
    assert [finding["id"] for finding in findings] == [TRACK.parent.name] * 3
    assert findings[1]["sites"]["used"]["source"] == ""


def test_an_id_outlasts_a_degraded_fence(tmp_path):
    """The script holds more large blocks than the fence has room for, and never touches them."""
    build = build_named("jukebox", tmp_path)
    ballast = "import ctypes\n[ctypes.CDLL(None).calloc(1, 300_000) for _ in range(4200)]\n"
    script = tmp_path / "heavy.py"
    script.write_text(TRACK.read_text().replace("del playlist", ballast + "del playlist"))
    done = dangle("repro", script, *build.flags, "--runs", "1")
    assert "degraded: the fence" in done.stderr
    assert f"id {TRACK.parent.name}\n" in done.stdout


def test_accepting_one_bug_leaves_its_lookalike_failing(tmp_path):
    build, known = stock("jaxlib-0.10.2"), tmp_path / "known.toml"
    first, second = (next(CAUSES.glob(f"*/*/{it}-op-erased.py")) for it in ("used", "module"))
    under_stress(tmp_path / "out", build.python, first)
    dangle("accept", tmp_path / "out", "--known", known)
    runs = [dangle("stress", "--known", known, "--", build.python, it) for it in (first, second)]
    assert [done.returncode for done in runs] == [0, 1]
