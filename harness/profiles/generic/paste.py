"""What reporters take for granted with any binding."""

from __future__ import annotations

from dangle.paste.advice import Advice
from dangle.paste.target import Target

_IMPORTS = {"np": "import numpy as np", "numpy": "import numpy"}


class _UsualNames(Advice):
    def import_for(self, name: str) -> str | None:
        return _IMPORTS.get(name)


def advise(target: Target, text: str) -> Advice:
    return _UsualNames()
