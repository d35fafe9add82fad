"""Runs the JIT's property test until it fails. Arguments: the folder pytests, and a seed."""

import importlib
import sys
import traceback

import hypothesis

folder, seed = sys.argv[1:]
sys.path.insert(0, folder)
hypothesis.settings.register_profile(
    "endless",
    max_examples=10**9,
    database=None,
    deadline=None,
    phases=[hypothesis.Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("endless")
test = importlib.import_module("lib.test_jit_properties").test_results_and_frees
try:
    hypothesis.seed(int(seed))(test)()
except AssertionError as failure:
    print("Falsified:", traceback.extract_tb(failure.__traceback__)[-1].line)
