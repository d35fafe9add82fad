"""Reads a paste from standard input, and writes its scripts as JSON."""

import argparse
import json
import sys
from dataclasses import asdict

from dangle.paste import Target, read_paste

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--package", required=True)
    parser.add_argument("--registrar")
    parser.add_argument("--is-python", action="store_true")
    options = parser.parse_args()
    text = sys.stdin.buffer.read().decode("utf-8", "replace")
    scripts = read_paste(text, Target(options.package, options.registrar), options.is_python)
    answer = json.dumps([asdict(script) for script in scripts], ensure_ascii=False)
    sys.stdout.buffer.write(answer.encode("utf-8", "replace"))
