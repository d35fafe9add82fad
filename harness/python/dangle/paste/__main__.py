"""`python -m dangle.paste PACKAGE [--python]`: a paste on standard input, its scripts as JSON."""

import json
import sys
from dataclasses import asdict

from dangle.paste import read_paste

if __name__ == "__main__":
    text = sys.stdin.buffer.read().decode("utf-8", "replace")
    scripts = read_paste(text, sys.argv[1], is_python="--python" in sys.argv[2:])
    answer = json.dumps([asdict(script) for script in scripts], ensure_ascii=False)
    sys.stdout.buffer.write(answer.encode("utf-8", "replace"))
