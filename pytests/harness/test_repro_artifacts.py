"""`dangle repro` on the inputs of libFuzzer targets."""

import json
import shutil
import subprocess

import pytest
from builds import ROOT, dangle

PLANTED = """\
#include <stdlib.h>
int read_late(char* block) { return *block; }
int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  char* block = malloc(1);
  free(block);
  return size > 0 && data[0] == 0 ? read_late(block) * 0 : 0;
}
"""


def test_an_artifact_fails_on_its_target_and_its_finding_replays(tmp_path):
    compiler = shutil.which("clang-22") or pytest.skip("clang-22 is not installed")
    fuzzer, out = tmp_path / "planted_fuzzer", tmp_path / "results"
    build = [compiler, "-g", "-fsanitize=fuzzer,address", "-xc", "-", "-o", fuzzer]
    subprocess.run(build, input=PLANTED, text=True, check=True)
    artifact = tmp_path / f"crash-{'0' * 40}"
    flags = ["--fuzzer", fuzzer, "--runs", "2"]

    artifact.write_bytes(b"\1\2")
    assert dangle("repro", artifact, *flags).returncode == 0
    artifact.write_bytes(b"\0\xff")
    done = dangle("repro", artifact, *flags, "--json", "--out", out)
    finding = json.loads(done.stdout)["results"][0]["finding"]
    assert (done.returncode, finding["title"]) == (1, "use-after-free in read_late")
    assert finding["reproduced"] == {"runs": 2, "failures": 2}
    assert dangle("repro", out / "findings" / finding["id"], *flags).returncode == 1


def test_a_corpus_input_goes_to_the_target_that_its_folder_names():
    if not (ROOT / "build/asan/fuzzers/log_fuzzer").exists():
        pytest.skip("the asan preset is not built")
    done = dangle("repro", ROOT / "corpus/log_fuzzer/lsan")
    assert done.returncode == 0 and "no failure in log_fuzzer\n" in done.stdout


def test_an_unknown_target_is_refused():
    done = dangle("repro", "-", "--fuzzer", "absent", input="x")
    assert done.returncode == 2 and "no fuzz target absent" in done.stderr
