// Writes a finding's script as a pytest file.
#include <fmt/core.h>

#include <cctype>

#include "repro/reduce.h"

namespace dangle {
namespace {

constexpr const char* kTemplate = R"py("""Regression test for {title}."""

import os
import re
import shutil
import subprocess
import sys

SCRIPT = """\
{script}"""

# An exception at the hazard is a safe answer.
REFUSAL = re.compile(r"^(RuntimeError|ValueError|ReferenceError): ", re.MULTILINE)


def test_{name}(tmp_path):
    """The script gets a process of its own, so that its crash fails only this test."""
    script = tmp_path / "repro.py"
    script.write_text(SCRIPT, encoding="utf-8")
    dangle = shutil.which("dangle")
    if dangle:
        command = [dangle, "repro", script, "--python", sys.executable, "--package", "{package}"]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert result.returncode == 0, result.stdout + result.stderr
        return
    # Without dangle's detectors, glibc's filling of freed memory makes most such errors crash.
    detector = {{
        "MALLOC_PERTURB_": "165",
        "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
        "PYTHONMALLOC": "mimalloc_debug" if "t" in sys.abiflags else "malloc",
    }}
    options = {{"capture_output": True, "text": True, "errors": "replace", "timeout": 60}}
    plain = subprocess.run([sys.executable, script], **options)
    filled = subprocess.run([sys.executable, script], env={{**os.environ, **detector}}, **options)
    # An exception that only the filling brings about is no refusal.
    refused = all(run.returncode == 1 and REFUSAL.search(run.stderr) for run in (plain, filled))
    assert plain.returncode == filled.returncode == 0 or refused, plain.stderr + filled.stderr
)py";

// For the inside of a string in triple double quotes, where no quote follows it.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '\\' || (c == '"' && out.ends_with("\"\""))) out += '\\';
    out += c;
  }
  return out;
}

std::string identifier(std::string_view text) {
  std::string name;
  for (const uint8_t c : text) {
    if (std::isalnum(c) != 0) {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return name;
}

}  // namespace

std::string regression_test(const Finding& finding) {
  const std::string end = finding.script.ends_with('\n') ? "" : "\n";
  return fmt::format(kTemplate, fmt::arg("title", escaped(one_line(finding.title))),
                     fmt::arg("script", escaped(finding.script) + end),
                     fmt::arg("name", identifier(finding.cause)),
                     fmt::arg("package", finding.package));
}

}  // namespace dangle
