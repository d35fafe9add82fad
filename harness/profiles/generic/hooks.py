"""What the probe asks of this profile."""

from __future__ import annotations

import os
from pathlib import Path

from dangle.inside.namespace import try_import
from dangle.inside.resolver import Resolver

from . import seeds
from .catalogue import Writer
from .explorer import Explorer
from .recordings import Recording, seed_with_recordings
from .surface import Surface

MOST_WATCHED = 400
RECORDINGS_SHARE = 0.5  # Of the time, at most.


def resolve(resolver: Resolver, with_discovery: bool) -> None:
    seconds = resolver.options["explore_seconds"]
    if not with_discovery or "DANGLE_LIBRARY" not in os.environ:
        return
    given = set(resolver.imports)
    if try_import("import numpy", resolver.namespace):
        resolver.imports["numpy"] = "import numpy"
    recordings = [Recording(Path(file)) for file in resolver.options["recordings"]]
    for name in sorted({name for each in recordings for name in each.imports()}):
        if name not in resolver.imports and try_import(f"import {name}", resolver.namespace):
            resolver.imports[name] = f"import {name}"
    surface = Surface(resolver)
    resolver.api += [*surface.api, *(name for each in surface.classes for name in each.api)]
    if earlier := set(resolver.options["baseline_api"]):
        resolver.advice.new = set(resolver.api) - earlier
        resolver.notes.append(
            f"{len(resolver.advice.new)} entry points are new since the baseline, and come first"
        )
    if not seconds:
        return
    explorer = Explorer(surface, seconds)
    try:
        complaints = seeds.seed_with_written(explorer)
        if len(resolver.profiles) == 1:  # Another profile may have actions that are meant to raise.
            resolver.notes += complaints
        if recordings:
            deadline = explorer.trials.seconds() + seconds * RECORDINGS_SHARE
            resolver.notes.append(seed_with_recordings(explorer, recordings, deadline))
        if not explorer.run():
            resolver.notes.append(
                f"exploring the API stopped at its limit of {seconds:.0f} CPU-seconds"
            )
    finally:
        explorer.trials.stop()
    Writer(resolver, explorer.known).write()
    found = explorer.known.types.values()
    resolver.api += [name for each in found if not each.path for name in each.api]
    if not resolver.advice.type_names:
        resolver.watched += [each.path for each in found if each.path and each.is_native][
            :MOST_WATCHED
        ]
    # Each module that a worker imports makes every fork slower.
    code = "\n".join([*resolver.watched, *(action.python for action in resolver.actions)])
    for name in set(resolver.imports) - given - {resolver.package}:
        if f"{name}." not in code:
            del resolver.imports[name]
