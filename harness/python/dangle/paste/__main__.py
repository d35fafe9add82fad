"""Reads a paste from standard input. Writes a line of JSON on its scripts, and then their bytes."""

import argparse
import json
import sys

from dangle.paste import Target, read_paste

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--package", "--home", "--python", "--python-path"):
        parser.add_argument(name, default="")
    parser.add_argument("--profile", dest="profiles", action="append", default=[])
    parser.add_argument("--folder", dest="folders", action="append", default=[])
    parser.add_argument("--is-python", action="store_true")
    options = vars(parser.parse_args())
    is_python = options.pop("is_python")
    scripts = read_paste(sys.stdin.buffer.read(), Target(**options), is_python)
    facts = [
        {"size": len(it.content), "notes": it.notes, "problem": it.problem, "verbatim": it.verbatim}
        for it in scripts
    ]
    line = json.dumps(facts, ensure_ascii=False).encode(errors="replace")
    sys.stdout.buffer.write(b"".join([line, b"\n", *(it.content for it in scripts)]))
