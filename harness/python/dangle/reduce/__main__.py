"""The reducer's side of the conversation with `dangle minimize`: a line of JSON each way."""

from __future__ import annotations

import json
import sys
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
    reduce_script(json.loads(sys.stdin.readline())["script"], ask)
    print("{}", flush=True)
