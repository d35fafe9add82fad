"""Signatures in the style of C, as Cython puts them into docstrings."""

from types import SimpleNamespace

import pytest
from dangle.inside.signatures import signatures_of


@pytest.mark.parametrize(
    ("doc", "expected"),
    [
        ("Spring(Body a, Body b, double k=1.0)", [("a", "Body"), ("b", "Body"), ("k", "double")]),
        ("seek(unsigned long long offset)", [("offset", "long")]),
        ("join(self, Body other not None)", [("self", ""), ("other", "Body")]),
        ("load(const char *name, const char[:] data)", [("name", "bytes"), ("data", "bytes")]),
        ("fit(float[:, ::1] grid)", [("grid", "ndarray['dtype=float32, shape=(*, *)']")]),
        ("plain(a: int, b: str = 'x') -> None", [("a", "int"), ("b", "str")]),
    ],
)
def test_each_parameter_has_its_type(doc, expected):
    [signature] = signatures_of(SimpleNamespace(__doc__=doc))
    assert [(it.name, it.annotation) for it in signature.parameters] == expected
