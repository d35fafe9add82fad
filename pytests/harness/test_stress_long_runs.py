"""`dangle stress` late in a program, when only some blocks can have a page."""

import textwrap

import pytest
from extensions.packages import FAULTS, install
from extensions.stressing import HAZARDS, stress

FAULT = {fault.name: fault for fault in FAULTS}
# Calls the entry points of the faults below, correctly, far more often than there are pages.
BUSY = """\
import jukebox
def play():
    playlist = jukebox.Playlist("road trip")
    playlist.add("Overture", 215)
    jukebox.Player(playlist).duration(), playlist[0].title, [t.title for t in playlist]
for _ in range(20000):
    play()
"""


def assert_found(done, fault):
    assert done.returncode == 1, done.stderr
    [finding] = done.findings
    assert (finding["kind"], finding["diagnosis"]["hazard"]) == (fault.kind, HAZARDS[fault.ended])
    return finding


@pytest.mark.parametrize("name", ["iterator-outlives-playlist", "player-outlives-playlist"])
def test_a_new_line_gets_pages_after_a_busy_loop(tmp_path, name):
    done = stress(tmp_path, install(tmp_path, "jukebox", [name]), BUSY + FAULT[name].script)
    assert "of a freed block" in assert_found(done, FAULT[name])["detail"]


def test_a_cycle_is_collected_after_a_busy_loop(tmp_path):
    fault = FAULT["player-outlives-playlist"]
    late = fault.script.replace(
        "del playlist", "ring = [playlist]\nring.append(ring)\ndel playlist, ring"
    )
    source = "import gc\ngc.set_threshold(0)\n" + BUSY.replace("20000", "5000") + late
    assert_found(stress(tmp_path, install(tmp_path, "jukebox", [fault.name]), source), fault)


@pytest.mark.parametrize("use", ["track.title", "track.title = 'Coda'"], ids=["length", "pointer"])
def test_one_bad_turn_of_a_busy_loop_is_seen_without_a_page(tmp_path, use):
    fault = FAULT["track-outlives-playlist"]
    source = f"""\
        import jukebox
        for turn in range(60000):
            playlist = jukebox.Playlist("road trip")
            playlist.add("Overture", 215)
            track = playlist[0]
            if turn == 54321:
                del playlist
            {use}
            del track
    """
    done = stress(tmp_path, install(tmp_path, "jukebox", [fault.name]), textwrap.dedent(source))
    assert assert_found(done, fault)["sites"]["freed"]["source"].strip() == "del playlist"


def test_a_write_to_a_freed_block_is_seen_without_a_page(tmp_path):
    source = """\
        import ctypes, jukebox
        for turn in range(90000):
            playlist = jukebox.Playlist("road trip")
            address = id(playlist)
            del playlist
            if turn == 54321:
                ctypes.memset(address + 24, 0, 1)
    """
    done = stress(tmp_path, install(tmp_path, "jukebox"), textwrap.dedent(source))
    [finding] = done.findings
    assert (finding["kind"], finding["detail"].split()[0]) == ("use-after-free", "write")
    assert finding["sites"]["freed"]["source"].strip() == "del playlist"


def test_a_correct_busy_loop_passes_and_says_what_was_left_out(tmp_path):
    done = stress(tmp_path, install(tmp_path, "jukebox"), BUSY)
    assert (done.returncode, done.findings) == (0, [])
    assert "--fence all gives every one a page" in done.stderr
