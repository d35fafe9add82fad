"""Lists, dictionaries and tuples are freed under the fence, though Python would keep them."""

import json

import pytest
from builds import dangle
from extensions.packages import install

CONTAINERS = {"list": "[1, 2]", "dict": "dict(a=1)", "tuple": "tuple([1, 2])"}


def repro(build, script):
    done = dangle("repro", "-", "--python", build.python, "--json", "--runs", 1, input=script)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)["results"][0]["finding"]


@pytest.mark.parametrize(("name", "value"), CONTAINERS.items())
def test_a_use_of_a_dead_container_is_stopped_at_once(tmp_path, name, value):
    build = install(tmp_path, "depot", ["default-borrowed"])
    script = f"import depot\nvalue = {value}\ndepot.Dock().latest(value)\nlen(value)\ngo_on = 1\n"
    finding = repro(build, script)
    assert finding["title"] == f"depot.Dock.latest: one reference too few to {name}"
    assert finding["sites"]["used"]["line"] == 4


def test_deeply_nested_containers_still_die_without_recursion(tmp_path):
    script = """\
import threading
import depot
depot.Dock()
threading.stack_size(1 << 18)
for wrap in (lambda it: [it], lambda it: (it,), lambda it: {0: it}):
    nested = None
    for _ in range(30000):
        nested = wrap(nested)
    held = [nested]
    del nested
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
"""
    assert repro(install(tmp_path, "depot"), script) is None
