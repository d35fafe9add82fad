"""Makes a process cheap to fork."""

from __future__ import annotations

import ctypes

MADV_COLLAPSE = 25  # From Linux 6.1.
HUGE_PAGE = 2 << 20


def dense_ranges(smaps: str) -> list[tuple[int, int]]:
    """The start and size of each writable private mapping that is large, and mostly in use."""
    ranges = []
    start = size = 0
    for line in smaps.splitlines():
        first, second, *_ = *line.split(), ""
        if not first.endswith(":"):
            start, end = (int(address, 16) for address in first.split("-"))
            size = end - start if second == "rw-p" else 0
        elif first == "Anonymous:" and HUGE_PAGE <= size <= 2 * 1024 * int(second):
            ranges.append((start, size))
    return ranges


def gather_into_huge_pages() -> None:
    """A fork copies an entry for each page, and its end frees each again, which takes longer than
    most programs. A write still copies only 4 KiB. Where the system refuses, nothing changes."""
    try:
        with open("/proc/self/smaps", "rb") as file:
            smaps = file.read().decode(errors="replace")
    except OSError:
        return
    madvise = ctypes.CDLL(None).madvise
    for start, size in dense_ranges(smaps):
        madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), MADV_COLLAPSE)
