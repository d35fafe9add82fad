"""The GitHub Action in .github/actions/gate, and the recipe that docs/ci.md gives for it."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest
from builds import ROOT, command, dangle, environment
from extensions.packages import FAULTS, install

ACTION = ROOT / ".github/actions/gate"
FAULT = next(fault for fault in FAULTS if fault.name == "iterator-outlives-lexicon")


def run_action(folder, **inputs):
    """The step that fuzzes, with the variables that action.yml makes of the inputs."""
    wiring = re.findall(r"(GATE_\w+): \${{ inputs\.([\w-]+)", (ACTION / "action.yml").read_text())
    inputs = {"dangle": command(), "time": "0.1", "out": "my results", **inputs}
    assert inputs.keys() <= {name for _, name in wiring}
    files = {name: folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.write_text("")
    variables = {variable: inputs.get(name, "") for variable, name in wiring}
    variables = environment() | variables | files
    done = subprocess.run([ACTION / "fuzz"], cwd=folder, env=variables, capture_output=True)
    outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
    assert outputs["status"] == str(done.returncode), done.stderr
    return outputs, files["GITHUB_STEP_SUMMARY"].read_text()


def test_the_step_fails_on_a_regression_and_still_reports(tmp_path):
    build, intact = install(tmp_path, "lexicon", [FAULT.name]), install(tmp_path, "lexicon")
    flags = [*build.flags, "--runs", "1", "--out", tmp_path / "my results"]
    dangle("repro", "-", *flags, input=FAULT.script)  # So that the short search needs no luck.
    inputs = {"python": build.python, "package": "lexicon", "arguments": "--jobs=1\r\n--seed\n1\n"}

    outputs, summary = run_action(tmp_path, **inputs, baseline=intact.python)
    assert (outputs["status"], "it passes on the baseline" in summary) == ("1", True)
    (run,) = json.loads((tmp_path / outputs["reports"] / "report.sarif").read_text())["runs"]
    assert [result["level"] for result in run["results"]] == ["error"]

    outputs, summary = run_action(tmp_path, **inputs, baseline=build.python)
    assert (outputs["status"], "1 in-baseline" in summary) == ("0", True)

    outputs, summary = run_action(tmp_path, **inputs, **{"fail-on": "no such label"})
    assert outputs == {"status": "2"} and "in-baseline" not in summary


def run_install(folder, wheel):
    variables = environment() | {"GITHUB_OUTPUT": folder / "output"}
    script = [ACTION / "install", folder / "tool", wheel]
    return subprocess.run(script, cwd=folder, env=variables, capture_output=True, text=True)


def test_a_wheel_is_installed_in_place_of_a_build(tmp_path):
    with zipfile.ZipFile(tmp_path / "dangle-9-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "def main(): print('from the wheel')")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: dangle\nVersion: 9\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\ndangle = tiny:main\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"dangle-9.dist-info/{name}", text)
    done = run_install(tmp_path, "dangle-*.whl")
    assert done.returncode == 0, done.stderr
    installed = (tmp_path / "output").read_text().strip().removeprefix("dangle=")
    assert subprocess.check_output([installed], text=True) == "from the wheel\n"


def test_a_wheel_that_is_missing_is_named(tmp_path):
    done = run_install(tmp_path, "dist/*.whl")
    message = "::error::the input wheel must fit one file, and dist/*.whl fits 0\n"
    assert (done.returncode, done.stdout) == (2, message)


def test_actionlint_accepts_the_recipe(tmp_path):
    actionlint = shutil.which("actionlint") or shutil.which(ROOT / "build/tools/bin/actionlint")
    if not actionlint:
        pytest.skip("actionlint is not installed: see docs/ci.md")
    (recipe,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    recipe = recipe.replace("OWNER/dangle/", "./").replace("@REF", "")
    shutil.copytree(ACTION, tmp_path / ACTION.relative_to(ROOT))
    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir()

    def complaints(text):
        (tmp_path / ".github/workflows/gate.yml").write_text(text)
        done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert complaints(recipe) == ""
    assert 'input "basline" is not defined' in complaints(recipe.replace("baseline:", "basline:"))
