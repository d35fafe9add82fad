"""Cuts lines out of a recorded text, since every step on a large object is slow under the fence."""

from __future__ import annotations

import gzip
import itertools
import zlib
from collections.abc import Iterator
from typing import Callable

SMALL_ENOUGH, MOST_TRIES, LONGEST_RUN = 3000, 40, 6


def _without_long_runs(lines: list[bytes]) -> list[bytes]:
    """Rows of a table have a like number of words, and the first few stand for all."""
    runs = itertools.groupby(lines, lambda line: len(line.split()))
    return [line for _, run in runs for line in itertools.islice(run, LONGEST_RUN)]


def _paragraphs(lines: list[bytes]) -> list[bytes]:
    """Parts between lines that hold next to nothing, as those between blocks do."""
    parts = [b""]
    for line in lines:
        parts[-1] += line
        if len(line.strip()) < 2:
            parts.append(b"")
    return parts


def shrink(data: bytes, still_works: Callable[[bytes], bool]) -> Iterator[bytes]:
    """Yields ever smaller data that works. Only text is cut, which may be compressed by gzip."""
    try:
        text = gzip.decompress(data)
    except (OSError, EOFError, zlib.error):
        text = data
    is_packed, tries = text is not data, MOST_TRIES
    if len(text) <= SMALL_ENOUGH or b"\0" in text:
        return

    def tried(parts: list[bytes]) -> bytes:
        nonlocal tries, text
        tries -= 1
        smaller = b"".join(parts)
        packed = gzip.compress(smaller, 1, mtime=0) if is_packed else smaller
        if not smaller or smaller == text or not still_works(packed):
            return b""
        text = smaller
        return packed

    if thinned := tried(_without_long_runs(text.splitlines(keepends=True))):
        yield thinned
    for by_paragraph in (True, False):
        lines = text.splitlines(keepends=True)
        parts = _paragraphs(lines) if by_paragraph else lines
        least_tries = MOST_TRIES // 2 if by_paragraph else 0
        # The largest range first. One that must stay is split in two.
        ranges = [range(len(parts))]
        while ranges and tries > least_tries and len(text) > SMALL_ENOUGH:
            cut = max(ranges, key=lambda each: sum(map(len, parts[each.start : each.stop])))
            ranges.remove(cut)
            fewer = [*parts[: cut.start], *[b""] * len(cut), *parts[cut.stop :]]
            if len(cut) < len(parts) and (smaller := tried(fewer)):
                parts = fewer
                yield smaller
            elif len(cut) > 1:
                ranges += [cut[len(cut) // 2 :], cut[: len(cut) // 2]]
