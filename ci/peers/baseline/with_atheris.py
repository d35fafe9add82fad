"""Drives actions.py with Atheris. The arguments are libFuzzer's."""

import sys

import atheris

with atheris.instrument_imports(include=["peers.baseline.actions"]):
    import peers.baseline.actions as actions

NAMES = actions.enabled()
REPORT_EVERY = 100  # Programs. libFuzzer skips atexit handlers.


def test_one_input(data: bytes) -> None:
    provider = atheris.FuzzedDataProvider(data)
    pool = actions.Pool()
    for _ in range(actions.MAX_STEPS):
        if provider.remaining_bytes() < 4:
            break
        which, a, b, c = provider.ConsumeBytes(4)
        pool.step(NAMES[which % len(NAMES)], a, b, c)
    pool.close()
    if actions.stats["programs"] % REPORT_EVERY == 0:
        actions.report(started)


atheris.Setup(sys.argv, atheris.instrument_func(test_one_input))
started = actions.start()
atheris.Fuzz()
