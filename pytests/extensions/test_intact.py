"""The scripts of faults.toml are correct programs: only the planted fault makes one fail."""

import subprocess

import pytest
from extensions.packages import TECHNOLOGIES, faults_of, install


@pytest.mark.parametrize("library", TECHNOLOGIES)
def test_every_script_passes_on_the_intact_library(tmp_path, library):
    python = install(tmp_path, library).python
    assert faults_of(library)
    for fault in faults_of(library):
        command = [python, "-X", "dev", "-c", fault.script]
        done = subprocess.run(command, env={}, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), fault.name
