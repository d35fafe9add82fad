"""Writes the catalogue of one build: the definitions resolved, with what the profiles discover."""

from __future__ import annotations

import json
import os
import sys

from . import tapping
from .entries import DefinitionError
from .namespace import call_hooks
from .resolver import Resolver


def resolve(definitions: str) -> str:
    request = json.loads(definitions)
    notes: list[str] = []
    tap = tapping.start(request["package"], notes)
    resolver = Resolver(request)
    call_hooks(resolver.profiles, "resolve", resolver, resolver.options["discover"])
    resolved = {
        "package": resolver.package,
        "profiles": resolver.profiles,
        **resolver.promises,
        "imports": resolver.imports,
        "setup": resolver.setup,
        "watched": resolver.watched,
        "technology": tap.technology() if tap and tap.packages else "",
        "notes": notes + resolver.notes,
        "nodes": resolver.nodes,
        "specimens": resolver.specimens,
        "api": list(dict.fromkeys(resolver.api)),
        "types": resolver.types.all,
        "actions": resolver.actions,
    }
    return json.dumps(resolved, default=vars)


def main(definitions_file: str, out_file: str) -> None:
    with open(definitions_file, encoding="utf-8") as file:
        definitions = file.read()
    try:
        resolved = resolve(definitions)
    except DefinitionError as error:
        sys.exit(str(error))
    except SystemExit as error:
        sys.exit(f"the package exits as it is imported, with status {error.code!r}")
    with open(out_file, "w", encoding="utf-8") as file:
        file.write(resolved)
    os._exit(0)
