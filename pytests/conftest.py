"""Settings for every suite: no core dumps, and the Hypothesis profiles."""

import os
import resource

from hypothesis import HealthCheck, settings

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

settings.register_profile(
    "long", max_examples=2000, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("quick", settings.get_profile("long"), max_examples=25, derandomize=True)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
