"""The reducer's side of the conversation with `dangle minimize`: a line of JSON each way."""

from __future__ import annotations

import argparse
import json
import sys
import tokenize
import warnings

from dangle.reduce import reduce_script


def ask(script: str, statements: int) -> list[int] | None:
    print(json.dumps({"script": script, "statements": statements}), flush=True)
    line = sys.stdin.readline()
    if not line:
        sys.exit()
    reply = json.loads(line)
    return list(reply["lines"]) if reply["fails"] else None


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20000)  # `ast.unparse` recurses several times for each operator.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script")
    parser.add_argument("--profile", action="append", default=[])
    options = parser.parse_args()
    sys.stdin.readline()  # The request for a first proposal.
    with tokenize.open(options.script) as file:
        source = file.read()
    reduce_script(source, ask, options.profile)
    print("{}", flush=True)
