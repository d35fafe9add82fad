"""Runs a script on a test library under `dangle stress`."""

import json

from builds import dangle

# By how a fault of faults.toml ended its object.
HAZARDS = {
    "owner dropped": "owner-dropped",
    "argument dropped": "argument-dropped",
    "member replaced by a call": "member-replaced",
    "forgotten by a call": "erased",
    "forgotten by a constructor": "member-replaced",
    "storage moved by a call": "storage-moved",
    "freed inside the call": "freed-inside-call",
    "one reference too few": "reference-too-few",
    "weak references left": "weak-reference-left",
    "remembered after its death": "remembered-dead",
    "constructor never ran": "never-constructed",
    "constructor raised": "constructor-raised",
    "callback returned": "call-returned",
    "constructor ran twice": "member-replaced",
}


def stress(tmp_path, build, source, *options, **more):
    script, out = tmp_path / "script.py", tmp_path / "out"
    script.write_text(source)
    done = dangle("stress", "--out", out, *options, "--", build.python, script, **more)
    done.findings = [json.loads(path.read_text()) for path in out.glob("*/*/finding.json")]
    return done
